"""Choosing a feature space and a penalty by cross-validation, with no labels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from ._data import Sets, normalised
from ._design import Design
from ._estimates import HeldOut, Priors
from ._lbfgs import Solution
from ._losses import LOSSES
from ._solver import Solver
from ._spaces import Menu, Space
from ._typing import Array

#: Groups of penalties. Each group is solved as one batch, starting from where the last one ended.
ALPHAS = ((1e-2, 2e-3, 4e-4), (8e-5, 1.6e-5, 3e-6))
#: A shorter list, for the logistic models that only prepare a fit.
FEW_ALPHAS = ((1.5e-3, 1.2e-4, 1e-5),)
# A narrower kernel is worth a try while the last one was within this risk of the best.
_NEAR_BEST = 0.005
# Flexible models win by luck more often, so each narrower kernel and each e-fold weaker penalty
# must gain these multiples of the held-out noise.
_WIDTH_COST, _ALPHA_COST = 0.5, 0.2

T = TypeVar("T")


def training_masks(sets: Sets, n_folds: int) -> list[Array]:
    """For each set, mark the rows that each fold trains on: shape (n_folds, n_rows)."""
    n_folds = min(n_folds, max(sets.sizes))
    return [fold != np.arange(n_folds)[:, None] for fold in sets.folds(n_folds)]


def masked_weights(sets: Sets, masks: list[Array], negativity: Array | None = None) -> list[Array]:
    """Return each problem's row weights. With `negativity`, U_tr stands for the negatives."""
    weights = [mask * w for mask, w in zip(masks, sets.weights, strict=True)]
    if negativity is not None:
        weights[1] = weights[1] * negativity
    return [normalised(w) for w in weights]


def out_of_fold(scores: Array, mask: Array) -> Array:
    """Pick for each row the score of the fold that left it out."""
    return np.where(mask, 0, scores).sum(axis=0)


@dataclass(frozen=True)
class Candidate:
    """One space and penalty: each fold's solution, and how they did on the rows left out."""

    space: Space
    alpha: float
    folds: Solution
    held_out: HeldOut
    risk: float


@dataclass(frozen=True)
class Trial:
    """One risk to be cross-validated: its solver, its folds and their row weights."""

    solver: Solver
    priors: Priors
    masks: list[Array]
    weights: list[Array]
    alphas: Sequence[Sequence[float]] = ALPHAS
    judge: Callable[[HeldOut], float] = HeldOut.ranking_risk
    #: The rows of P and of U_tr to judge on, as in `HeldOut.within`; by default all.
    region: list[Array] | None = None
    prefer_simple: bool = True

    def run(self, space: Space, design: Design) -> list[Candidate]:
        """Fit every fold at every penalty."""
        solver, n_folds = self.solver.rough, len(self.masks[0])
        candidates = []
        last: Array | None = None
        groups, flat = self.alphas, [alpha for group in self.alphas for alpha in group]
        if space.handicap:
            # A long shot, and a costly one: it gets every third penalty.
            groups = [flat[1::3] or flat]
        for group in groups:
            weights = [np.tile(w, (len(group), 1)) for w in self.weights]
            alphas = np.repeat(group, n_folds)
            start = None if last is None else np.tile(last, (len(group), 1))
            solution = solver.convex_start(design, weights, alphas, start)
            last = solution.x[-n_folds:]
            if not LOSSES[solver.risk.loss].convex:
                solution = solver.descend(design, weights, alphas, solution.x)
            scores = [design.scores(s, solution.x) for s in range(len(self.masks))]
            for i, alpha in enumerate(group):
                folds = slice(i * n_folds, (i + 1) * n_folds)
                values = [out_of_fold(g[folds], m) for g, m in zip(scores, self.masks, strict=True)]
                held_out = HeldOut(values, design.sets.weights, self.priors)
                held_out = held_out if self.region is None else held_out.within(self.region)
                risk = self.judge(held_out) + space.handicap
                if self.prefer_simple:
                    weakness = np.log(flat[0] / alpha) if alpha else 0.0
                    cost = _WIDTH_COST * space.narrowness + _ALPHA_COST * weakness
                    risk += held_out.noise * cost
                candidates.append(Candidate(space, alpha, solution.part(folds), held_out, risk))
        return candidates


def best_of(candidates: Sequence[Candidate]) -> Candidate:
    """Return the candidate of least held-out risk."""
    return min(candidates, key=lambda candidate: candidate.risk)


def explore(
    menu: Menu, attempt: Callable[[Space], tuple[float, T]], n_jobs: int | None = None
) -> Iterator[tuple[float, T]]:
    """Yield the risk and the result of `attempt` on each space that is worth it."""
    parallel = Parallel(n_jobs, require="sharedmem", return_as="generator")
    risks = []
    for risk, result in parallel(delayed(attempt)(space) for space in menu.usual):
        risks.append(risk)
        yield risk, result
    if menu.narrower:
        risk = risks[int(np.argmax([space.gamma or 0 for space in menu.usual]))]
        for space in menu.narrower:
            if risk > min(risks) + _NEAR_BEST:
                break
            risk, result = attempt(space)
            risks.append(risk)
            yield risk, result


def search(
    menu: Menu, trial: Trial, n_jobs: int | None = None, report: Callable[[str], Any] | None = None
) -> tuple[Candidate, Design]:
    """Return the best candidate of all, with its design on the pilot."""

    def attempt(space: Space) -> tuple[float, tuple[Candidate, Design]]:
        design = space.design(menu.pilot)
        best = best_of(trial.run(space, design))
        if report is not None:
            report(f"{space}: held-out risk {best.risk:.4f} at alpha={best.alpha:.2g}")
        return best.risk, (best, design)

    return min(explore(menu, attempt, n_jobs), key=lambda outcome: outcome[0])[1]

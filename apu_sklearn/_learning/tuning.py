"""Choosing a feature space and a penalty by cross-validation, with no labels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from .._estimates.held_out import HeldOut
from .._models.design import Design
from .._models.feature_grid import FeatureCandidate, FeatureGrid
from .._sets.folds import Folds
from .._sets.named import Named
from .._solver.lbfgs import Solution
from .._solver.solver import Solver
from .._utils.typing import Array
from ..risks._losses import LOSSES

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


@dataclass(frozen=True)
class Candidate:
    """One space and penalty: each fold's solution, and how they did on the rows left out."""

    space: FeatureCandidate
    alpha: float
    solution: Solution
    scores: Named[Array]
    risk: float


@dataclass(frozen=True)
class CrossValidation:
    """One risk to be cross-validated: its solver, its folds and their row weights."""

    solver: Solver
    folds: Folds
    weights: Named[Array]
    #: Gives the risk of held-out scores.
    judge: Callable[[Named[Array]], float]
    #: The sampling variance of that risk, which sets the price of flexibility.
    noise: float = 0.0
    alphas: Sequence[Sequence[float]] = ALPHAS

    @classmethod
    def on_target(
        cls,
        solver: Solver,
        folds: Folds,
        weights: Named[Array],
        blank: HeldOut,
        alphas: Sequence[Sequence[float]] = ALPHAS,
    ) -> "CrossValidation":
        """Judge by the target's ranking risk, under the row weights and priors of `blank`."""
        return cls(
            solver,
            folds,
            weights,
            lambda g: blank.with_values(g).ranking_risk(),
            blank.noise,
            alphas,
        )

    def run(self, space: FeatureCandidate, design: Design) -> list[Candidate]:
        """Fit every fold at every penalty."""
        solver, n_folds = self.solver.rough, len(self.folds)
        candidates = []
        last: Array | None = None
        groups, flat = self.alphas, [alpha for group in self.alphas for alpha in group]
        if space.is_long_shot:
            groups = [flat[1::3] or flat]
        for group in groups:
            weights = self.weights.map(partial(np.tile, reps=(len(group), 1)))
            alphas = np.repeat(group, n_folds)
            start = None if last is None else np.tile(last, (len(group), 1))
            solution = solver.convex_start(design, weights, alphas, start)
            last = solution.x[-n_folds:]
            if not LOSSES[solver.risk.loss].convex:
                solution = solver.descend(design, weights, alphas, solution.x)
            scores = weights.map_names(partial(design.scores, x=solution.x))
            for i, alpha in enumerate(group):
                part = slice(i * n_folds, (i + 1) * n_folds)
                values = Named(**{k: self.folds.out_of_fold(k, g[part]) for k, g in scores.items()})
                weakness = np.log(flat[0] / alpha) if alpha else 0.0
                cost = _WIDTH_COST * space.narrowness + _ALPHA_COST * weakness
                risk = self.judge(values) + space.handicap + self.noise * cost
                candidates.append(Candidate(space, alpha, solution.part(part), values, risk))
        return candidates


def best_of(candidates: Sequence[Candidate]) -> Candidate:
    """Return the candidate of least held-out risk."""
    return min(candidates, key=lambda candidate: candidate.risk)


def explore(
    grid: FeatureGrid,
    attempt: Callable[[FeatureCandidate], tuple[float, T]],
    n_jobs: int | None = None,
) -> Iterator[tuple[float, T]]:
    """Yield the risk and the result of `attempt` on each space that is worth it."""
    parallel = Parallel(n_jobs, require="sharedmem", return_as="generator")
    risks = []
    for risk, result in parallel(delayed(attempt)(space) for space in grid.usual):
        risks.append(risk)
        yield risk, result
    if grid.narrower:
        risk = risks[int(np.argmax([space.gamma or 0 for space in grid.usual]))]
        for space in grid.narrower:
            if risk > min(risks) + _NEAR_BEST:
                break
            risk, result = attempt(space)
            risks.append(risk)
            yield risk, result


def search(
    grid: FeatureGrid,
    trial: CrossValidation,
    n_jobs: int | None = None,
    report: Callable[[str], Any] | None = None,
) -> tuple[Candidate, Design]:
    """Return the best candidate of all, with its design on the tuning sample."""

    def attempt(space: FeatureCandidate) -> tuple[float, tuple[Candidate, Design]]:
        design = space.design(grid.tuning_sample)
        best = best_of(trial.run(space, design))
        if report is not None:
            report(f"{space}: held-out risk {best.risk:.4f} at alpha={best.alpha:.2g}")
        return best.risk, (best, design)

    return min(explore(grid, attempt, n_jobs), key=lambda outcome: outcome[0])[1]

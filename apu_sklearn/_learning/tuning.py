"""Choosing a feature space and a penalty by cross-validation, with no labels."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np
from scipy.special import softmax

from .._estimates.held_out import HeldOut
from .._models.design import Design
from .._models.feature_grid import FeatureCandidate, FeatureGrid
from .._sets.folds import Folds
from .._solver.lbfgs import Solution
from .._solver.solver import Solver
from .._utils.named import Named
from .._utils.threads import side_by_side
from .._utils.typing import Array
from ..risks._losses import LOSSES

#: Groups of penalties. Each group is solved as one batch, starting from where the last one ended.
ALPHAS = ((1e-2, 2e-3, 4e-4), (8e-5, 1.6e-5, 3e-6))
#: A shorter list, for the logistic models that only prepare a fit.
FEW_ALPHAS = ((1.5e-3, 1.2e-4, 1e-5),)
# The gap in risk, as a multiple of the held-out noise, at which a weight falls by a factor e.
_TEMPERATURE = 0.5
# Spaces are compared on this many features each, and only the best get all of theirs.
_SKETCH = 300
# A narrower kernel is worth a try while the last one was within this risk of the best.
_NEAR_BEST = 0.005
# Flexible models win by luck more often, so each narrower kernel and each e-fold weaker penalty
# must gain these multiples of the held-out noise.
_WIDTH_COST, _ALPHA_COST = 0.5, 0.2
# The graph is slow to predict with, and where it gains little on held-out rows it loses on new
# ones. So it must gain this multiple of the held-out noise, and this much risk on any rows.
_GRAPH_COST, _LEAST_GRAPH_GAIN = 1.5, 0.003
# A graph that trails by less than this risk on a sample may still win on all the rows.
_GRAPH_SLACK = 0.01

T = TypeVar("T")


def scaled(alphas: Sequence[Sequence[float]], factor: float) -> list[list[float]]:
    """Multiply every penalty."""
    return [[factor * alpha for alpha in group] for group in alphas]


@dataclass(frozen=True)
class Candidate:
    """One space and penalty: each fold's solution, and how they did on the rows left out."""

    space: FeatureCandidate
    alpha: float
    solution: Solution
    scores: Named[Array]
    risk: float
    #: Which formula it minimises, if the risk has several.
    method: int = 0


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
        unscored: HeldOut,
        alphas: Sequence[Sequence[float]] = ALPHAS,
    ) -> "CrossValidation":
        """Judge by the target's ranking risk, under the row weights and priors of `unscored`."""
        return cls(
            solver,
            folds,
            weights,
            lambda g: unscored.with_values(g).ranking_risk(),
            unscored.noise,
            alphas,
        )

    @property
    def graph_margin(self) -> float:
        """By how much the graph kernel's risk must beat another space's."""
        return max(_GRAPH_COST * self.noise, _LEAST_GRAPH_GAIN * self.solver.scale)

    def run(self, space: FeatureCandidate, design: Design) -> list[Candidate]:
        """Fit every fold at every penalty."""
        solver, n_folds, n_problems = self.solver.rough, len(self.folds), len(self.weights.U_tr)
        candidates = []
        last: Array | None = None
        groups, flat = self.alphas, [alpha for group in self.alphas for alpha in group]
        if space.is_long_shot:
            groups = [flat[1::3] or flat]
        for group in groups:
            weights = self.weights.map(partial(np.tile, reps=(len(group), 1)))
            alphas = np.repeat(group, n_problems)
            start = None if last is None else np.tile(last, (len(group), 1))
            solution = solver.convex_start(design, weights, alphas, start)
            last = solution.x[-n_problems:]
            if not LOSSES[solver.risk.loss].convex:
                solution = solver.descend(design, weights, alphas, solution.x)
            scores = self.folds.sets.map_names(partial(design.scores, x=solution.x))
            methods = range(n_problems // n_folds)
            for i, (alpha, method) in enumerate(itertools.product(group, methods)):
                part = slice(i * n_folds, (i + 1) * n_folds)
                values = self._held_out(scores, part)
                weakness = np.log(flat[0] / alpha) if alpha else 0.0
                cost = _WIDTH_COST * space.narrowness + _ALPHA_COST * weakness
                risk = self.judge(values) + space.handicap + self.noise * cost
                candidates.append(
                    Candidate(space, alpha, solution.part(part), values, risk, method)
                )
        return candidates

    def refit(self, chosen: list[Candidate], design: Design) -> list[Candidate]:
        """Carry one candidate of each method on from a sample to these folds' rows."""
        n_folds = len(self.folds)
        alphas, start = (
            np.repeat([c.alpha for c in chosen], n_folds),
            np.vstack([c.solution.x for c in chosen]),
        )
        solution = self.solver.rough.descend(design, self.weights, alphas, start)
        scores = self.folds.sets.map_names(partial(design.scores, x=solution.x))
        parts = (slice(i * n_folds, (i + 1) * n_folds) for i in range(len(chosen)))
        return [
            replace(c, solution=solution.part(part), scores=self._held_out(scores, part))
            for c, part in zip(chosen, parts, strict=True)
        ]

    def _held_out(self, scores: Named[Array], part: slice) -> Named[Array]:
        return scores.map_names(lambda name: self.folds.out_of_fold(name, scores[name][part]))


def best_of(candidates: Sequence[Candidate]) -> Candidate:
    """Return the candidate of least held-out risk."""
    return min(candidates, key=lambda candidate: candidate.risk)


def explore(
    grid: FeatureGrid,
    attempt: Callable[[FeatureCandidate], tuple[float, T]],
    n_jobs: int | None = None,
    scale: float = 1.0,
) -> Iterator[tuple[float, T]]:
    """Yield the risk and the result of `attempt` on each space that is worth it."""
    spaces = [*(path[1] for path in grid.kernel_paths), *grid.others]
    found = side_by_side(attempt, ((space,) for space in spaces), n_jobs, require="sharedmem")
    yield from found
    risks = [risk for risk, _ in found]
    if not grid.kernel_paths:
        return
    # Only the best embedding has its other widths tried.
    middle = min(risks[: len(grid.kernel_paths)])
    wider, _, *narrower = grid.kernel_paths[risks.index(middle)]
    narrower_risks = []
    for space in narrower:
        risk, result = attempt(space)
        narrower_risks.append(risk)
        yield risk, result
        if risk > min(risks + narrower_risks) + scale * _NEAR_BEST:
            break
    if narrower_risks[0] > middle - scale * _NEAR_BEST:
        yield attempt(wider)


def search(
    grid: FeatureGrid,
    trial: CrossValidation,
    quick: CrossValidation,
    n_jobs: int | None = None,
    report: Callable[[str], Any] | None = None,
) -> tuple[list[Candidate], Design]:
    """Return the candidates of the best space, and its design. `quick` ranks the spaces."""

    def run(trial: CrossValidation, space: FeatureCandidate, design: Design) -> list[Candidate]:
        candidates = trial.run(space, design)
        if report is not None:
            best, size = best_of(candidates), len(design.basis.variances)
            report(
                f"{space}, {size} features: held-out risk {best.risk:.4f} at alpha={best.alpha:.2g}"
            )
        return candidates

    def sketch(space: FeatureCandidate) -> tuple[float, FeatureCandidate]:
        return best_of(run(quick, space, space.sketch(quick.folds.sets, _SKETCH))).risk, space

    finalists = grid.usual
    if len(finalists) > 1:
        risks, ranked = zip(
            *sorted(explore(grid, sketch, n_jobs, trial.solver.scale), key=itemgetter(0)),
            strict=True,
        )
        # A kernel gains more from its other landmarks than a linear model from its other axes.
        is_kernel = [space.features.landmarks is not None for space in ranked]
        finalists = [ranked[i] for i in sorted({0, int(np.argmax(is_kernel))})]
        if grid.graph is not None:
            few, graph_risk = quick.folds.sets, sketch(grid.graph)[0] + quick.graph_margin
            plain_risk, kernel = risks[0], finalists[-1]
            # Many rows make each finalist dear. The graph gains most from them, so it runs alone
            # if on the sample it beats the best kernel even with all of that kernel's landmarks.
            if few.is_subsample and graph_risk < plain_risk:
                plain_risk = min(plain_risk, best_of(run(quick, kernel, kernel.design(few))).risk)
                finalists = [] if graph_risk < plain_risk else finalists
            slack = _GRAPH_SLACK * trial.solver.scale if few.is_subsample else 0.0
            if graph_risk < plain_risk + slack:
                finalists.append(grid.graph)

    def final_risk(outcome: tuple[list[Candidate], Design]) -> float:
        best = best_of(outcome[0])
        return best.risk + (trial.graph_margin if best.space is grid.graph else 0)

    designs = ((space, space.design(grid.tuning_sample)) for space in finalists)
    return min(((run(trial, space, d), d) for space, d in designs), key=final_risk)


def near_best(risks: Array, noise: float) -> Array:
    """Return weights that share out among the candidates that cannot be told from the best."""
    return softmax(-risks / (_TEMPERATURE * noise))

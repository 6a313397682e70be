"""From sets and a risk to a fitted model: its feature map and penalty by cross-validation."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy.special import softmax

from .._utils.checks import is_auto
from .._utils.compute import RANKING_ROWS, normalised, side_by_side
from .._utils.types import Array, Named
from .._validation.folds import Folds
from .._validation.sets import Sets
from ..risks._formulas import LOSSES
from .design import Design
from .feature_maps import FeatureCandidate, FeatureGrid
from .fitted import LinearScore
from .held_out import HeldOut, Priors
from .solver import Solution, Solver

# --------------------------------------------------------------------------------------------------
# Choosing a feature map and a penalty by cross-validation, with no labels.
# --------------------------------------------------------------------------------------------------

#: Groups of penalties. Each group is solved as one batch, starting from where the last one ended.
ALPHAS = ((1e-2, 2e-3, 4e-4), (8e-5, 1.6e-5, 3e-6))
#: A shorter list, for the logistic models that only prepare a fit.
FEW_ALPHAS = ((1.5e-3, 1.2e-4, 1e-5),)
# The gap in risk, as a multiple of the held-out noise, at which a weight falls by a factor e.
_TEMPERATURE = 0.5
# Feature maps are compared on this many features each, and only the best get all of theirs.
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
    """One feature map and penalty: each fold's solution, and how they did on the rows left out."""

    feature_map: FeatureCandidate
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
        """By how much the graph kernel's risk must beat another feature map's."""
        return max(_GRAPH_COST * self.noise, _LEAST_GRAPH_GAIN * self.solver.scale)

    def run(self, feature_map: FeatureCandidate, design: Design) -> list[Candidate]:
        """Fit every fold at every penalty."""
        solver, n_folds, n_problems = self.solver.rough, len(self.folds), len(self.weights.U_tr)
        candidates = []
        last: Array | None = None
        groups, flat = self.alphas, [alpha for group in self.alphas for alpha in group]
        if feature_map.is_long_shot:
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
                cost = _WIDTH_COST * feature_map.narrowness + _ALPHA_COST * weakness
                risk = self.judge(values) + feature_map.handicap + self.noise * cost
                candidates.append(
                    Candidate(feature_map, alpha, solution.part(part), values, risk, method)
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
    """Yield the risk and the result of `attempt` on each feature map that is worth it."""
    feature_maps = [*(path[1] for path in grid.kernel_paths), *grid.others]
    found = side_by_side(
        attempt, ((feature_map,) for feature_map in feature_maps), n_jobs, require="sharedmem"
    )
    yield from found
    risks = [risk for risk, _ in found]
    if not grid.kernel_paths:
        return
    # Only the best embedding has its other widths tried.
    middle = min(risks[: len(grid.kernel_paths)])
    wider, _, *narrower = grid.kernel_paths[risks.index(middle)]
    narrower_risks = []
    for feature_map in narrower:
        risk, result = attempt(feature_map)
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
    """Return the candidates of the best feature map, and its design. `quick` ranks the maps."""

    def run(
        trial: CrossValidation, feature_map: FeatureCandidate, design: Design
    ) -> list[Candidate]:
        candidates = trial.run(feature_map, design)
        if report is not None:
            best, size = best_of(candidates), len(design.basis.variances)
            report(
                f"{feature_map}, {size} features: held-out risk {best.risk:.4f} "
                f"at alpha={best.alpha:.2g}"
            )
        return candidates

    def sketch(feature_map: FeatureCandidate) -> tuple[float, FeatureCandidate]:
        return best_of(
            run(quick, feature_map, feature_map.sketch(quick.folds.sets, _SKETCH))
        ).risk, feature_map

    finalists = grid.usual
    if len(finalists) > 1:
        risks, ranked = zip(
            *sorted(explore(grid, sketch, n_jobs, trial.solver.scale), key=itemgetter(0)),
            strict=True,
        )
        # A kernel gains more from its other landmarks than a linear model from its other axes.
        is_kernel = [feature_map.features.landmarks is not None for feature_map in ranked]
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
        return best.risk + (trial.graph_margin if best.feature_map is grid.graph else 0)

    designs = ((feature_map, feature_map.design(grid.tuning_sample)) for feature_map in finalists)
    return min(((run(trial, feature_map, d), d) for feature_map, d in designs), key=final_risk)


def near_best(risks: Array, noise: float) -> Array:
    """Return weights that share out among the candidates that cannot be told from the best."""
    return softmax(-risks / (_TEMPERATURE * noise))


# --------------------------------------------------------------------------------------------------
# From sets and a risk to a fitted score function, with held-out scores to calibrate it.
# --------------------------------------------------------------------------------------------------

#: Returns for each fold the chance that each row of U_tr is negative, over the negatives' share of
#: U_tr. It is learnt from that fold's training rows alone.
NegativeWeights = Callable[[Folds], Array]


# Penalties on one feature map give much the same model, so more of them are averaged than in the
# blend.
_TOLERANCE = 4
# Feature maps differ so much that this many steps of the solver rank them.
_SKETCH_STEPS = 15
# With this many rows of each set for each coefficient, training rows score like held-out ones.
_ROWS_PER_COEFFICIENT = 200


class Fit(NamedTuple):
    """An uncalibrated model and the record of its fit."""

    model: LinearScore
    feature_map: FeatureCandidate
    alpha: float
    held_out: HeldOut | None
    solution: Solution


def _average(candidates: list[Candidate], unscored: HeldOut) -> Candidate:
    """Return the best candidate, with its solution averaged over the near-best penalties."""
    best = best_of(candidates)
    spreads = np.array([unscored.with_values(c.scores).moments()[1] or 1 for c in candidates])
    shares = (
        near_best(np.array([c.risk for c in candidates]), _TOLERANCE * unscored.noise) / spreads
    )
    shares = (shares / shares.sum()).astype(best.solution.x.dtype)
    x = np.tensordot(shares, [c.solution.x for c in candidates], 1)
    scores = best.scores.map_names(lambda name: shares @ [c.scores[name] for c in candidates])
    return replace(best, solution=best.solution._replace(x=x), scores=scores)


@dataclass(frozen=True)
class RiskMinimiser:
    """Minimises one risk over the models that the estimators' parameters leave open."""

    solver: Solver
    priors: Priors
    kernel: Any = "auto"
    alpha: Any = "auto"
    gamma: Any = "auto"
    n_components: Any = "auto"
    cv: int = 5
    n_jobs: int | None = None
    negative_weights: NegativeWeights | None = None
    report: Callable[[str], Any] | None = None
    alphas: Sequence[Sequence[float]] = ALPHAS

    def _weights(self, folds: Folds) -> Named[Array]:
        return folds.weights(
            None if self.negative_weights is None else self.negative_weights(folds)
        )

    def grid(self, sets: Sets) -> FeatureGrid:
        """List the feature maps to choose among."""
        return FeatureGrid.build(sets, self.kernel, self.gamma, self.n_components)

    def choose(self, grid: FeatureGrid) -> tuple[Candidate, Design]:
        """Return the best candidate by cross-validation on the tuning sample, and its design."""
        folds = Folds.split(grid.tuning_sample, self.cv)
        alphas = (
            scaled(self.alphas, self.solver.scale) if is_auto(self.alpha) else [[float(self.alpha)]]
        )
        unscored = HeldOut.unscored(folds.sets, self.priors)
        weights = self._weights(folds)
        trial = CrossValidation.on_target(self.solver, folds, weights, unscored, alphas)
        # The scale is small for rare positives, which need more rows.
        few = folds.sets.as_whole().sample(round(RANKING_ROWS / self.solver.scale))
        quick = CrossValidation.on_target(
            replace(self.solver, max_iter=min(self.solver.max_iter, _SKETCH_STEPS)),
            folds.on(few),
            weights.map(
                lambda w, part: normalised(part.part_of(w)) * w.sum(axis=1, keepdims=True), few
            ),
            HeldOut.unscored(few, self.priors),
            [[alpha for group in alphas for alpha in group][1::2] or alphas[0]],
        )
        candidates, design = search(grid, trial, quick, self.n_jobs, self.report)
        return _average(candidates, unscored), design

    def fit(self, sets: Sets, hold_out: bool = True) -> Fit:
        """Fit the best model to sets of finite numbers, each of shape (n_samples, n_features).

        Without `hold_out`, held-out scores come only if they are free.
        """
        grid = self.grid(sets)
        # Labels need a held-out score for every row.
        if (
            len(grid.usual) == 1
            and not is_auto(self.alpha)
            and not (hold_out and len(sets.target.labeled))
        ):
            feature_map = grid.usual[0]
            return self._fit_one(
                sets,
                feature_map,
                feature_map.design_for_one(grid.tuning_sample),
                float(self.alpha),
                hold_out,
            )
        best, design = self.choose(grid)
        if grid.tuning_sample.is_subsample:
            return self._fit_one(sets, best.feature_map, design, best.alpha, hold_out)
        # The folds' average costs nothing, and is more accurate than one fit to all the rows.
        model = design.model(best.solution.x.mean(axis=0))
        return Fit(
            model,
            best.feature_map,
            best.alpha,
            HeldOut(best.scores, sets, self.priors),
            best.solution,
        )

    def _fit_one(
        self,
        sets: Sets,
        feature_map: FeatureCandidate,
        design: Design,
        alpha: float,
        hold_out: bool,
    ) -> Fit:
        """Fit one feature map and penalty to all the rows. `design` is on the tuning sample."""
        alphas, start, held_out = np.array([alpha]), None, None
        folds = Folds.hold_out(sets) if hold_out else Folds.whole(sets)
        if design.sets.is_subsample:
            # Starting from the tuning sample's solution saves most passes over the data.
            whole = Design(sets, design.features, design.basis)
            # Where a larger sample comes next, the last digits of this one's solution are wasted.
            first = self.solver if whole.sample is None else self.solver.rough
            start = first.solve(design, self._weights(folds.on(design.sets)), alphas).x
            design = whole

        def solve(solver: Solver, folds: Folds) -> Solution:
            if start is None:
                return solver.solve(design, self._weights(folds), alphas)
            return solver.descend(design, self._weights(folds), alphas, start)

        is_tall = (
            start is not None
            and min(s.effective_size for s in sets) > _ROWS_PER_COEFFICIENT * start.size
        )
        if is_tall or not hold_out:
            solution = solve(self.solver, Folds.whole(sets))
        else:
            solution = solve(self.solver.rough, folds)
        if hold_out:
            left_out = folds.left_out()
            if start is None:
                # The design holds every row's features, which are dear to compute again.
                scores = sets.map_names(lambda name: design.scores(name, solution.x)[0])
                scores = scores.map(lambda g, mask: g[~mask[0]], folds.masks)
            else:
                scores = (
                    left_out.floats().map(design.basis.bounded).map(design.model(solution.x[0]))
                )
            held_out = HeldOut(scores, left_out, self.priors)
        if hold_out and not is_tall:
            start = solution.x
            solution = solve(self.solver, Folds.whole(sets))
        return Fit(design.model(solution.x[0]), feature_map, alpha, held_out, solution)

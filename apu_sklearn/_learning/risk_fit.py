"""From sets and a risk to a fitted score function, with held-out scores to calibrate it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._estimates.held_out import HeldOut, Priors
from .._models.design import Design
from .._models.feature_grid import FeatureCandidate, FeatureGrid
from .._models.fitted import LinearScore
from .._sets.folds import Folds
from .._sets.sets import Sets
from .._solver.lbfgs import Solution
from .._solver.solver import Solver
from .._utils.blocks import normalised
from .._utils.checks import is_auto
from .._utils.named import Named
from .._utils.row_limits import RANKING_ROWS
from .._utils.typing import Array
from .tuning import ALPHAS, Candidate, CrossValidation, best_of, near_best, scaled, search

#: Returns for each fold the chance that each row of U_tr is negative, over the negatives' share of
#: U_tr. It is learnt from that fold's training rows alone.
NegativeWeights = Callable[[Folds], Array]


# Penalties on one space give much the same model, so more of them are averaged than in the blend.
_TOLERANCE = 4
# Feature spaces differ so much that this many steps of the solver rank them.
_SKETCH_STEPS = 15
# With this many rows of each set for each coefficient, training rows score like held-out ones.
_ROWS_PER_COEFFICIENT = 200


class Fit(NamedTuple):
    """An uncalibrated model and the record of its fit."""

    model: LinearScore
    space: FeatureCandidate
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
        """List the spaces to choose among."""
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
        """Fit the best model to sets of finite numbers, each of shape (n_rows, n_columns).

        Without `hold_out`, held-out scores come only if they are free.
        """
        grid = self.grid(sets)
        # Labels need a held-out score for every row.
        if (
            len(grid.usual) == 1
            and not is_auto(self.alpha)
            and not (hold_out and len(sets.target.labeled))
        ):
            space = grid.usual[0]
            return self._fit_one(
                sets, space, space.design_for_one(grid.tuning_sample), float(self.alpha), hold_out
            )
        best, design = self.choose(grid)
        if grid.tuning_sample.is_subsample:
            return self._fit_one(sets, best.space, design, best.alpha, hold_out)
        # The folds' average costs nothing, and is more accurate than one fit to all the rows.
        model = design.model(best.solution.x.mean(axis=0))
        return Fit(
            model, best.space, best.alpha, HeldOut(best.scores, sets, self.priors), best.solution
        )

    def _fit_one(
        self, sets: Sets, space: FeatureCandidate, design: Design, alpha: float, hold_out: bool
    ) -> Fit:
        """Fit one space and penalty to all the rows. `design` is on the tuning sample."""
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
        return Fit(design.model(solution.x[0]), space, alpha, held_out, solution)

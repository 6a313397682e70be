"""From sets and a risk to a fitted score function, with held-out scores to calibrate it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ._data import Sets
from ._design import Design
from ._estimates import HeldOut, Priors
from ._lbfgs import Solution
from ._models import LinearScore
from ._params import is_auto
from ._solver import Solver
from ._spaces import PILOT_ROWS, Menu, Space
from ._tuning import ALPHAS, Candidate, Trial, masked_weights, search, training_masks
from ._typing import Array

#: Given rows of each set (None for all) and training masks over them, returns for each mask the
#: chance that each row of U_tr is negative, learnt from that mask's rows alone.
Negativity = Callable[[list[Array] | None, list[Array]], Array]

# Where the hold-out is at most this share of every set, fitting again on it would change nothing.
_NEGLIGIBLE = 1 / 20


class Fit(NamedTuple):
    """An uncalibrated model and the record of its fit."""

    model: LinearScore
    space: Space
    alpha: float
    held_out: HeldOut | None
    solution: Solution


def _hold_out_masks(sets: Sets) -> list[Array]:
    """Leave out a quarter of a small set, and 1,000 to 5,000 rows of a large one."""
    masks = []
    for n in sets.sizes:
        size = min(max(n // 4, 1), int(np.clip(n * _NEGLIGIBLE, 1000, 5000)))
        mask = np.ones((1, n), bool)
        mask[0, np.random.default_rng([sets.seed, 4]).choice(n, size, replace=False)] = False
        masks.append(mask)
    return masks


def every_row(sets: Sets) -> list[Array]:
    """Return the masks of one problem that trains on everything."""
    return [np.ones((1, n), bool) for n in sets.sizes]


@dataclass(frozen=True)
class Learner:
    """Minimises one risk over the models that the estimators' parameters leave open."""

    solver: Solver
    priors: Priors
    kernel: Any = "auto"
    alpha: Any = "auto"
    gamma: Any = "auto"
    n_components: Any = "auto"
    cv: int = 5
    n_jobs: int | None = None
    negativity: Negativity | None = None
    report: Callable[[str], Any] | None = None
    alphas: Sequence[Sequence[float]] = ALPHAS

    def _weights(self, sets: Sets, masks: list[Array], rows: list[Array] | None) -> list[Array]:
        negativity = None if self.negativity is None else self.negativity(rows, masks)
        return masked_weights(sets, masks, negativity)

    def menu(self, sets: Sets) -> Menu:
        """List the spaces to choose among."""
        return Menu.build(sets, self.kernel, self.gamma, self.n_components)

    def choose(self, sets: Sets, menu: Menu) -> tuple[Candidate, Design]:
        """Return the best candidate by cross-validation on the pilot, and its design."""
        masks = training_masks(menu.pilot, self.cv)
        rows = None if menu.pilot is sets else sets.sample_rows(PILOT_ROWS)
        alphas = self.alphas if is_auto(self.alpha) else [[float(self.alpha)]]
        weights = self._weights(menu.pilot, masks, rows)
        trial = Trial(self.solver, self.priors, masks, weights, alphas)
        return search(menu, trial, self.n_jobs, self.report)

    def fit(self, sets: Sets, hold_out: bool = True) -> Fit:
        """Fit the best model. Without `hold_out`, held-out scores come only if they are free."""
        menu = self.menu(sets)
        if len(menu.usual) == 1 and not is_auto(self.alpha):
            space = menu.usual[0]
            return self._fit_one(sets, space, space.design(menu.pilot), float(self.alpha), hold_out)
        best, design = self.choose(sets, menu)
        if menu.pilot is not sets:
            return self._fit_one(sets, best.space, design, best.alpha, hold_out)
        # The folds' average costs nothing, and is more accurate than one fit to all the rows.
        model = design.model(best.folds.x.mean(axis=0))
        return Fit(model, best.space, best.alpha, best.held_out, best.folds)

    def _fit_one(
        self, sets: Sets, space: Space, design: Design, alpha: float, hold_out: bool
    ) -> Fit:
        """Fit one space and penalty to all the rows. `design` is the space's, on the pilot."""
        alphas, start, held_out = np.array([alpha]), None, None
        masks = _hold_out_masks(sets) if hold_out else every_row(sets)
        if design.sets is not sets:
            # Starting from the pilot's solution saves most passes over the data.
            rows = sets.sample_rows(PILOT_ROWS)
            pilot_masks = [mask[:, r] for mask, r in zip(masks, rows, strict=True)]
            start = self.solver.solve(
                design, self._weights(design.sets, pilot_masks, rows), alphas
            ).x
            design = Design(sets, design.features, design.basis)

        def solve(solver: Solver, masks: list[Array]) -> Solution:
            weights = self._weights(sets, masks, None)
            if start is None:
                return solver.solve(design, weights, alphas)
            return solver.descend(design, weights, alphas, start)

        is_last = all(1 - mask.mean() <= _NEGLIGIBLE + 1e-9 for mask in masks)
        solution = solve(self.solver if is_last else self.solver.rough, masks)
        if hold_out:
            left_out = sets.take([np.flatnonzero(~mask[0]) for mask in masks])
            scores = [design.model(solution.x[0])(X) for X in left_out.X]
            held_out = HeldOut(scores, left_out.weights, self.priors)
        if not is_last:
            start = solution.x
            solution = solve(self.solver, every_row(sets))
        return Fit(design.model(solution.x[0]), space, alpha, held_out, solution)

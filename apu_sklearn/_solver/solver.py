"""Minimising ``risk + (alpha/2)·‖w‖²`` over a design, for many weightings and alphas at once."""

from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np

from .._models.design import Design
from .._utils.named import Named
from .._utils.typing import Array
from ..risks._formulas import Risk
from ..risks._losses import LOSSES
from . import lbfgs
from .anchored import minimize_anchored
from .objective import Objective

# The optimum often lies on a correction's kink, so |v| is rounded to sqrt(v² + ε²).
_SMOOTHING = 1e-3
# A rounder kink takes far fewer steps. It serves for starting points and for comparing models.
_ROUGH_SMOOTHING = 1e-2
# A starting point needs the right direction, which these steps give, and not the last digits.
_START_STEPS = 12
# The losses' typical second derivative, for the preconditioner.
_CURVATURE = 0.2
# Problems are solved in batches whose L-BFGS memory stays below this many numbers.
_BATCH_NUMBERS = 2**25


@dataclass(frozen=True)
class Solver:
    """Minimises one risk. `weights` holds an array of shape (n_problems, n_rows) for each set."""

    risk: Risk
    max_iter: int = 500
    tol: float = 1e-4
    is_rough: bool = False
    #: The size of the risk, against that of balanced classes: see `Priors.rarity`.
    scale: float = 1.0

    @property
    def rough(self) -> "Solver":
        """A solver that is only as exact as comparing models requires."""
        return replace(self, is_rough=True)

    def convex_start(
        self, design: Design, weights: Named[Array], alphas: Array, start: Array | None = None
    ) -> lbfgs.Solution:
        """Return a rough solution under a convex loss.

        From anywhere else, the sigmoid risk may settle on a constant classifier.
        """
        if start is None:
            start = np.zeros((len(alphas), len(design.basis.variances) + 1), design.sets.dtype)
        convex = self.rough
        if not LOSSES[self.risk.loss].convex:
            risk = replace(self.risk, loss="logistic")
            convex = replace(convex, risk=risk, max_iter=min(self.max_iter, _START_STEPS))
        return convex.descend(design, weights, alphas, start)

    def descend(
        self, design: Design, weights: Named[Array], alphas: Array, start: Array
    ) -> lbfgs.Solution:
        """Minimise from the given points."""
        curvature = _CURVATURE * np.append(design.basis.variances, 1) + alphas[:, None] + 1e-9
        curvature[:, -1] = _CURVATURE
        diagonal = (1 / curvature).astype(start.dtype)
        size = max(1, _BATCH_NUMBERS // (25 * start.shape[1]))
        smoothing, tol = (
            (_ROUGH_SMOOTHING, 10 * self.tol) if self.is_rough else (_SMOOTHING, self.tol)
        )
        minimize = lbfgs.minimize if design.sample is None else minimize_anchored
        parts = []
        for batch in (slice(i, i + size) for i in range(0, len(start), size)):
            batch_weights = weights.map(itemgetter(batch))
            risk = self.risk.of(np.arange(len(start))[batch])
            objective = Objective(
                design, risk, batch_weights, alphas[batch], smoothing * self.scale
            )
            parts.append(
                minimize(objective, start[batch], diagonal[batch], max_iter=self.max_iter, tol=tol)
            )
        return lbfgs.Solution(
            np.vstack([part.x for part in parts]),
            np.concatenate([part.converged for part in parts]),
            [trace for part in parts for trace in part.traces],
        )

    def solve(self, design: Design, weights: Named[Array], alphas: Array) -> lbfgs.Solution:
        """Minimise from scratch."""
        first = self.convex_start(design, weights, alphas)
        if self.is_rough and LOSSES[self.risk.loss].convex:
            return first
        return self.descend(design, weights, alphas, first.x)

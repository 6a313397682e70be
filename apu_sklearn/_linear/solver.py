"""Minimising the objective by L-BFGS, for many weightings and penalties at once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from .._utils.types import Array, Named
from ..risks._formulas import LOSSES, Risk
from .design import Design
from .objective import Objective, Passes

# --------------------------------------------------------------------------------------------------
# L-BFGS on many independent problems at once.
#
# scipy's optimisers take one problem at a time. Here every fold and penalty advances in step, so
# that one matrix product serves them all, while each keeps its own curvature and line search.
# --------------------------------------------------------------------------------------------------

#: Maps points (k, d) and the problems they belong to (k,) to the objective (k,), its
#: gradient (k, d) and a figure to record in the trace (k,).
Function = Callable[[Array, Array], tuple[Array, Array, Array]]

_MEMORY = 10
_ARMIJO = 1e-4
# One short step is usual beside a kink; several in a row mean that the descent is over.
PATIENCE = 3
# Twenty rejections shorten a step a millionfold: rounding then hides any descent.
_MAX_REJECTIONS = 20
# Progress is judged relative to the objective, but no objective counts as smaller than this.
_VALUE_FLOOR = 0.05


class Solution(NamedTuple):
    """For each problem: the minimiser, whether it converged, and its trace from the start on."""

    x: Array
    converged: Array
    traces: list[list[float]]

    def part(self, problems: slice) -> "Solution":
        """Return some of the problems."""
        return Solution(self.x[problems], self.converged[problems], self.traces[problems])

    def mean_trace(self) -> Array:
        """Average the traces, holding each at its last figure once it has ended."""
        length = max(map(len, self.traces))
        return np.mean([np.pad(t, (0, length - len(t)), mode="edge") for t in self.traces], axis=0)


def _dot(a: Array, b: Array) -> Array:
    return np.einsum("...d,...d->...", a, b)


class _Curvature:
    """Each problem's latest steps and changes of gradient, in a ring."""

    def __init__(self, diagonal: Array) -> None:
        self.diagonal = diagonal
        self.steps = np.zeros((len(diagonal), _MEMORY, diagonal.shape[1]), diagonal.dtype)
        self.changes = np.zeros_like(self.steps)
        self.inverse_products = np.zeros((len(diagonal), _MEMORY), diagonal.dtype)
        self.scale = np.ones(len(diagonal), diagonal.dtype)
        self.count = np.zeros(len(diagonal), int)

    def update(self, which: Array, step: Array, change: Array) -> Array:
        """Store the pairs that show positive curvature, and return a mask of them."""
        product = _dot(step, change)
        norm = _dot(change, self.diagonal[which] * change)
        is_curved = (product > 1e-14) & (norm > 1e-20)
        which, product = which[is_curved], product[is_curved]
        slot = self.count[which] % _MEMORY
        self.steps[which, slot] = step[is_curved]
        self.changes[which, slot] = change[is_curved]
        self.inverse_products[which, slot] = 1 / product
        self.scale[which] = product / norm[is_curved]
        self.count[which] += 1
        return is_curved

    def direction(self, which: Array, gradient: Array) -> Array:
        """Return the quasi-Newton direction, by the two-loop recursion."""
        count = self.count[which]
        q, history = -gradient, []
        for age in range(min(_MEMORY, count.max())):
            # A lone problem is indexed by slices, which copy nothing: it may be very wide.
            slot = (count - 1 - age) % _MEMORY
            at = (slice(which[0], which[0] + 1), slot[0]) if len(which) == 1 else (which, slot)
            step, change, inverse = self.steps[at], self.changes[at], self.inverse_products[at]
            share = inverse * _dot(step, q)
            q -= share[:, None] * change
            history.append((step, change, inverse, share))
        q *= self.scale[which, None] * self.diagonal[which]
        for step, change, inverse, share in reversed(history):
            q += (share - inverse * _dot(change, q))[:, None] * step
        return q


def negligible(gain: Array, value: Array, tol: float) -> Array:
    """Tell which gains are within `tol` of their objective's value."""
    return gain <= tol * np.maximum(np.abs(value), _VALUE_FLOOR)


def minimize(
    function: Function, start: Array, diagonal: Array, *, max_iter: int, tol: float
) -> Solution:
    """Minimise one problem from each row of `start`.

    `diagonal`, of the same shape, approximates each inverse Hessian. A problem has converged once
    a few steps in a row have each lowered its objective by less than `tol` of its value.
    """
    x, active = start.copy(), np.arange(len(start))
    value, gradient, recorded = function(x, active)
    traces = [[float(figure)] for figure in recorded]
    curvature = _Curvature(diagonal)
    direction = curvature.direction(active, gradient)
    length = np.ones(len(x), x.dtype)
    n_iter, stalls, rejections = np.zeros((3, len(x)), int)
    ended, finite = np.zeros((2, len(x)), bool)

    while len(active):
        step = length[active, None] * direction[active]
        trial, trial_gradient, recorded = function(x[active] + step, active)
        gain, promised = value[active] - trial, -_dot(gradient[active], step)
        finite[active] = np.isfinite(gain) & np.isfinite(trial_gradient).all(axis=1)
        accepted = finite[active] & (gain >= _ARMIJO * np.maximum(promised, 0))

        failed = active[~accepted]
        with np.errstate(divide="ignore", invalid="ignore"):
            parabola = (promised / (2 * (promised - gain)))[~accepted]
        length[failed] *= np.clip(np.nan_to_num(parabola), 0.1, 0.5)
        rejections[failed] += 1

        moved = active[accepted]
        if len(moved):
            step, trial_gradient = step[accepted], trial_gradient[accepted]
            curved = curvature.update(moved, step, trial_gradient - gradient[moved])
            x[moved] += step
            value[moved], gradient[moved] = trial[accepted], trial_gradient
            direction[moved] = curvature.direction(moved, trial_gradient)
            # Where the objective is concave there is no curvature to learn: stride further.
            length[moved] = np.where(curved, 1, np.minimum(2 * length[moved], 1e3))
            small = negligible(gain[accepted], value[moved], tol)
            stalls[moved] = np.where(small, stalls[moved] + 1, 0)
            rejections[moved] = 0
            n_iter[moved] += 1
            for problem, figure in zip(moved, recorded[accepted], strict=True):
                traces[problem].append(float(figure))

        ended = (stalls >= PATIENCE) | (rejections >= _MAX_REJECTIONS)
        active = np.flatnonzero(~ended & (n_iter < max_iter))
    return Solution(x, ended & finite, traces)


# --------------------------------------------------------------------------------------------------
# Minimising over very many rows, in a few passes.
#
# The steps are taken on a sample. Its mean losses are corrected so that, at an anchor point, they
# and their gradients equal those of all the rows. Only moving the anchor costs a pass, and an
# anchor that the corrected problem does not improve on is a minimum of the full one.
# --------------------------------------------------------------------------------------------------

# A representative sample needs about three.
_MAX_ANCHORS = 8
# The sample misjudges the flattest directions, so this share of the typical curvature is added:
# more after a step that gains under half of what it promised, and less after one that gains more.
_DAMPING = 0.05


def _corrected(
    full: Objective, sample: Objective, anchor: Array, exact: Passes, stiffness: Array
) -> Function:
    rough = sample.passes(anchor, np.arange(len(anchor)))
    gaps = [(v - u, g - f) for (v, g), (u, f) in zip(exact, rough, strict=True)]

    def function(x: Array, problems: Array) -> tuple[Array, Array, Array]:
        step = x - anchor[problems]
        passes = [
            (value + gap[problems] + (step * tilt[problems]).sum(axis=1), slope + tilt[problems])
            for (value, slope), (gap, tilt) in zip(sample.passes(x, problems), gaps, strict=True)
        ]
        value, gradient, risk = full.combine(passes, x, problems)
        pull = stiffness[problems] * step
        return value + (pull * step).sum(axis=1) / 2, gradient + pull, risk

    return function


def minimize_anchored(
    full: Objective, start: Array, diagonal: Array, *, max_iter: int, tol: float
) -> Solution:
    """Like `minimize`. The traces hold the steps on the sample, then a figure for each anchor."""
    descend = partial(minimize, diagonal=diagonal, max_iter=max_iter, tol=tol)
    # L-BFGS likewise forgoes the gain of a few short steps.
    tol *= PATIENCE
    sample, every, damping = full.on_sample(), np.arange(len(start)), _DAMPING
    x, _, traces = descend(sample, start)
    exact = full.passes(x, every)
    for _ in range(_MAX_ANCHORS):
        value, _, risks = full.combine(exact, x, every)
        traces = [[*trace, float(risk)] for trace, risk in zip(traces, risks, strict=True)]
        corrected = _corrected(full, sample, x, exact, damping / diagonal)
        found = descend(corrected, x)
        promised = value - corrected(found.x, every)[0]
        if negligible(promised, value, tol).all():
            return Solution(x, found.converged, traces)
        passes = full.passes(found.x, every)
        gain = (value - full.combine(passes, found.x, every)[0]).sum()
        if gain > 0:
            x, exact = found.x, passes
        if gain < promised.sum() / 2:
            if not full.design.overflows:
                # Where passes are cheap, a second try costs more than it may save.
                break
            damping *= 3
        elif gain > promised.sum():
            damping /= 4
    # The sample misleads, as it can when a few rows hold most of the weight.
    return descend(full, x)


# --------------------------------------------------------------------------------------------------
# Minimising ``risk + (alpha/2)·‖w‖²`` over a design, for many weightings and alphas at once.
# --------------------------------------------------------------------------------------------------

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
    """Minimises one risk. `weights` holds an array (n_problems, n_samples) for each set."""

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
    ) -> Solution:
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
    ) -> Solution:
        """Minimise from the given points."""
        curvature = _CURVATURE * np.append(design.basis.variances, 1) + alphas[:, None] + 1e-9
        curvature[:, -1] = _CURVATURE
        diagonal = (1 / curvature).astype(start.dtype)
        size = max(1, _BATCH_NUMBERS // (25 * start.shape[1]))
        smoothing, tol = (
            (_ROUGH_SMOOTHING, 10 * self.tol) if self.is_rough else (_SMOOTHING, self.tol)
        )
        method = minimize if design.sample is None else minimize_anchored
        parts = []
        for batch in (slice(i, i + size) for i in range(0, len(start), size)):
            batch_weights = weights.map(itemgetter(batch))
            risk = self.risk.of(np.arange(len(start))[batch])
            objective = Objective(
                design, risk, batch_weights, alphas[batch], smoothing * self.scale
            )
            parts.append(
                method(objective, start[batch], diagonal[batch], max_iter=self.max_iter, tol=tol)
            )
        return Solution(
            np.vstack([part.x for part in parts]),
            np.concatenate([part.converged for part in parts]),
            [trace for part in parts for trace in part.traces],
        )

    def solve(self, design: Design, weights: Named[Array], alphas: Array) -> Solution:
        """Minimise from scratch."""
        first = self.convex_start(design, weights, alphas)
        if self.is_rough and LOSSES[self.risk.loss].convex:
            return first
        return self.descend(design, weights, alphas, first.x)

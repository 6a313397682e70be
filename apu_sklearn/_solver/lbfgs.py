"""L-BFGS on many independent problems at once.

scipy's optimisers take one problem at a time. Here every fold and penalty advances in step, so
that one matrix product serves them all, while each keeps its own curvature and line search.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._utils.typing import Array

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

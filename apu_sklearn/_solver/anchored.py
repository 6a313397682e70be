"""Minimising over very many rows, in a few passes.

The steps are taken on a sample. Its mean losses are corrected so that, at an anchor point, they
and their gradients equal those of all the rows. Only moving the anchor costs a pass, and an anchor
that the corrected problem does not improve on is a minimum of the full one.
"""

from functools import partial

import numpy as np

from .._utils.typing import Array
from .lbfgs import PATIENCE, Function, Solution, minimize, negligible
from .objective import Objective, Passes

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

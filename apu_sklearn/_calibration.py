"""Turning scores into log-odds with no labels."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from ._estimates import HeldOut, match_share
from ._typing import Array

# The slope on standardised scores is drawn towards e, which is typical, with a force that grows
# with the sampling noise. The threshold is likewise drawn towards the model's own.
_LOG_SLOPE, _SLOPE_PULL, _THRESHOLD_PULL = 1.0, 0.5, 8.0
_LOG_SLOPE_RANGE = (-3.0, 3.5)
# The probabilities should average to the prior; but a hard constraint would pass every error in
# the prior on to the predictions.
_SHARE_PULL = 3.0


def calibrate(
    held_out: HeldOut, threshold: float | None = None, trust: float = 1.0
) -> tuple[float, float]:
    """Return the slope and offset that minimise the Brier risk of ``expit(slope·s + offset)``.

    With `threshold`, the score at which the probability is one half is given. Otherwise it
    is drawn towards 0 with a force that `trust` multiplies.
    """
    b, noise = held_out.priors.b, held_out.noise
    mean, spread = held_out.moments()
    if spread <= 1e-6 * abs(mean) or not spread:
        return 0.0, float(logit(b))
    z = held_out.standardised()
    own_cut = ((threshold or 0.0) - mean) / spread
    # A model that puts nearly every row on one side has no threshold worth keeping.
    trusted = b / 2 < held_out.target_mean([z[-1] > own_cut]) < (1 + b) / 2

    def offset_of(point: Array) -> float:
        return float(point[1] if threshold is None else -np.exp(point[0]) * own_cut)

    def objective(point: Array) -> float:
        slope, offset = np.exp(point[0]), offset_of(point)
        h = [expit(slope * v + offset) for v in z]
        pull = _SLOPE_PULL * (point[0] - _LOG_SLOPE) ** 2
        pull += trusted * trust * _THRESHOLD_PULL * (offset / slope + own_cut) ** 2
        return held_out.brier(h) + noise * pull + _SHARE_PULL * (held_out.target_mean(h) - b) ** 2

    start = [_LOG_SLOPE, match_share(np.exp(_LOG_SLOPE) * z[-1], held_out.weights[-1], b)]
    bounds = [_LOG_SLOPE_RANGE, (None, None)]
    # Scaled by b·(1 − b), the constant's risk, so that the tolerances suit rare classes too.
    point = minimize(lambda p: objective(p) / (b * (1 - b)), start, bounds=bounds).x
    slope = float(np.exp(point[0]) / spread)
    return slope, offset_of(point) - slope * mean

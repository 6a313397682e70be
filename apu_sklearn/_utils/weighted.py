"""Ranks and quantiles of weighted values."""

from typing import Any

import numpy as np

from .typing import Array


def share_below(points: Array, scores: Array, weights: Array, ties: float = 0.5) -> Array:
    """Return the weight of the scores below each point, plus `ties` times that of equal ones."""
    order = np.argsort(scores)
    ranked, mass = scores[order], np.r_[0, np.cumsum(weights[order])]
    below, up_to = np.searchsorted(ranked, points), np.searchsorted(ranked, points, "right")
    return (1 - ties) * mass[below] + ties * mass[up_to]


def quantile(scores: Array, weights: Array, share: Any) -> Any:
    """Return the least score at or below which that share of the weight lies."""
    order = np.argsort(scores)
    return quantile_of_sorted(scores[order], weights[order], share)


def quantile_of_sorted(scores: Array, weights: Array, share: Any) -> Any:
    """Return `quantile` of scores that ascend."""
    mass = np.cumsum(weights)
    # The margin keeps rounding from deciding between two entries.
    return scores[np.searchsorted(mass, (share - 1e-9) * mass[-1])]

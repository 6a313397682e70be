"""Target metrics from the share of each set that a classifier flags."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ._estimates import HeldOut, Priors
from ._typing import Array

Z95 = 1.959964


@dataclass(frozen=True)
class Estimate:
    """A value with the ends of its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f}  [{self.low:.3f}, {self.high:.3f}]"

    @classmethod
    def of_share(cls, value: float, deviation: float) -> "Estimate":
        """Build the normal interval around `value`, and clip all three into [0, 1]."""
        if np.isnan(value):
            return cls(np.nan, 0.0, 1.0)
        margin = Z95 * deviation
        # An impossible value must not collapse the interval into a point.
        low, high = min(value - margin, 1 - margin / 2), max(value + margin, margin / 2)
        return cls(*np.clip([value, low, high], 0, 1).tolist())


class Confusion(NamedTuple):
    """The target's true and false positives, as shares of all its rows, and its prior."""

    tp: Array
    fp: Array
    b: float

    @classmethod
    def from_shares(cls, q: Array, priors: Priors) -> "Confusion":
        """Unmix the flagged shares q of P, U_tr and the target, which lie along the first axis."""
        a, b = priors
        fp = (1 - b) * (q[1] - a * q[0]) / (1 - a)
        return cls(q[-1] - fp, fp, b)


def _ratio(top: Array, bottom: Array) -> Array:
    return np.where(bottom > 0, top / np.where(bottom > 0, bottom, 1), np.nan)


RATES: dict[str, Callable[[Confusion], Array]] = {
    "error": lambda c: c.b - c.tp + c.fp,
    "accuracy": lambda c: 1 - (c.b - c.tp + c.fp),
    "balanced_accuracy": lambda c: (c.tp / c.b + 1 - c.fp / (1 - c.b)) / 2,
    "precision": lambda c: _ratio(c.tp, c.tp + c.fp),
    "recall": lambda c: c.tp / c.b,
    "f1": lambda c: 2 * c.tp / (c.tp + c.fp + c.b),
    "false_positive_rate": lambda c: c.fp / (1 - c.b),
}


def flagged_shares(flags: HeldOut) -> Array:
    """Return the share of each set whose value is 1."""
    return np.array([h @ w for h, w in zip(flags.values, flags.weights, strict=True)])


def rate(name: str, q: Array, priors: Priors) -> Array:
    """Return a metric of `RATES`, unclipped, from the flagged shares q."""
    return RATES[name](Confusion.from_shares(q, priors))


def rate_deviation(name: str, q: Array, sizes: Sequence[float], priors: Priors) -> Array:
    """Return the standard error of `rate` by the delta method, for independent rows."""
    variance = np.zeros(q.shape[1:])
    for s, n in enumerate(sizes):
        nudged = q.astype(float)
        nudged[s] += 1e-7
        slope = (rate(name, nudged, priors) - rate(name, q, priors)) / 1e-7
        # As in Agresti and Coull's interval, so that a share of 0 or 1 is not taken as certain.
        share = (q[s] * n + 1) / (n + 2)
        variance = variance + slope**2 * share * (1 - share) / n
    return np.sqrt(variance)


def share_below(points: Array, scores: Array, weights: Array, ties: float = 0.5) -> Array:
    """Return the weight of the scores below each point, plus `ties` times that of equal ones."""
    order = np.argsort(scores)
    ranked, mass = scores[order], np.r_[0, np.cumsum(weights[order])]
    below, up_to = np.searchsorted(ranked, points), np.searchsorted(ranked, points, "right")
    return (1 - ties) * mass[below] + ties * mass[up_to]


def shares_above(scores: list[Array], weights: list[Array], thresholds: Array) -> Array:
    """Return the share of each set at or above each threshold: shape (n_sets, n_thresholds)."""
    pairs = zip(scores, weights, strict=True)
    return np.array([share_below(-thresholds, -s, w, ties=1) for s, w in pairs]).clip(0, 1)


def roc_auc(scores: HeldOut) -> tuple[float, float]:
    """Return the target's AUC, unclipped, and its standard error by DeLong's method."""
    (a, b), g, w = scores.priors, scores.values, scores.weights
    above_P, above_U = (share_below(g[-1], g[s], w[s]) for s in (0, 1))
    above_negatives = (above_U - a * above_P) / (1 - a)
    influences = [
        a / (1 - a) * share_below(g[0], g[-1], w[-1]),
        share_below(g[1], g[-1], w[-1]) / (1 - a),
        above_negatives,
    ]
    variance = sum(v.var() / len(v) for v in influences)
    return float((above_negatives @ w[-1] - (1 - b) / 2) / b), float(np.sqrt(variance) / b)

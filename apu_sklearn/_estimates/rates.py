"""Target metrics from the share of each set that a classifier flags."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._sets.sets import Sample
from .._utils.named import Named
from .._utils.typing import Array
from .._utils.weighted import share_below
from .held_out import HeldOut, Priors

Z95 = 1.959964


@dataclass(frozen=True)
class Estimate:
    """A value with the ends of its 95% interval.

    Examples
    --------
    >>> from apu_sklearn import Estimate
    >>> print(Estimate(value=82, low=66, high=124))
    82  [66, 124]
    """

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        # Shares have decimals, and counts none.
        form = ",.0f" if self.high >= 2 else ".3f"
        return f"{self.value:{form}}  [{self.low:{form}}, {self.high:{form}}]"

    @property
    def deviation(self) -> float:
        """The standard error that the interval's longer side implies."""
        return max(self.high - self.value, self.value - self.low) / Z95

    @classmethod
    def exactly(cls, value: float) -> "Estimate":
        """Return a value that is taken as known."""
        return cls(float(value), float(value), float(value))

    @classmethod
    def from_deviation(cls, value: float, deviation: float) -> "Estimate":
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
    b: Any

    @classmethod
    def from_shares(cls, q: Named[Any], priors: Priors) -> "Confusion":
        """Unmix the flagged shares q of P, U_tr and the target."""
        a, b = priors
        fp = (1 - b) * (q.U_tr - a * q.P) / (1 - a)
        return cls(q.target - fp, fp, b)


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


def flagged_shares(flags: HeldOut) -> Named[Any]:
    """Return the share of each set whose value is 1."""
    return flags.samples.map(lambda sample, h: h @ sample.weights, flags.values)


def rate(name: str, q: Named[Any], priors: Priors) -> Array:
    """Return a metric of `RATES`, unclipped, from the flagged shares q."""
    return RATES[name](Confusion.from_shares(q, priors))


def rate_deviation(name: str, q: Named[Any], samples: Named[Sample], priors: Priors) -> Array:
    """Return the standard error of `rate` by the delta method, for independent rows."""
    variance = np.zeros(np.shape(q.P))
    for key, sample in samples.items():
        n, nudged = sample.effective_size, q.updated(**{key: q[key] + 1e-7})
        slope = (rate(name, nudged, priors) - rate(name, q, priors)) / 1e-7
        # As in Agresti and Coull's interval, so that a share of 0 or 1 is not taken as certain.
        share = (q[key] * n + 1) / (n + 2)
        variance = variance + slope**2 * share * (1 - share) / n
    return np.sqrt(variance)


def shares_above(scores: Named[Array], samples: Named[Sample], thresholds: Array) -> Named[Array]:
    """Return the share of each set at or above each threshold."""
    return scores.map(
        lambda g, s: share_below(-thresholds, -g, s.weights, ties=1).clip(0, 1), samples
    )


def roc_auc(scores: HeldOut) -> tuple[float, float]:
    """Return the target's AUC, unclipped, and its standard error by DeLong's method."""
    (a, b), g, samples = scores.priors, scores.values, scores.samples
    w = samples.map(lambda sample: sample.weights)
    above_P, above_U = share_below(g.target, g.P, w.P), share_below(g.target, g.U_tr, w.U_tr)
    above_negatives = (above_U - a * above_P) / (1 - a)
    variance = (
        samples.P.variance(a / (1 - a) * share_below(g.P, g.target, w.target))
        + samples.U_tr.variance(share_below(g.U_tr, g.target, w.target) / (1 - a))
        + samples.target.variance(above_negatives)
    )
    return (samples.target.mean(above_negatives) - (1 - b) / 2) / b, float(np.sqrt(variance) / b)

"""What held-out scores say about the target domain with no labels: its risks and its rates."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from .._utils.types import Array, Named
from .._validation.sets import Sample, Samples, share_below

# --------------------------------------------------------------------------------------------------
# What held-out scores say about the target domain, with no labels.
# --------------------------------------------------------------------------------------------------

# Standardised scores of decent classifiers calibrate with slopes of about 1.5 to 6.
_COMPARISON_SLOPE = 2.0


class Priors(NamedTuple):
    """The shares of positives in U_tr and in U_te."""

    a: float
    b: float

    @property
    def rarity(self) -> float:
        """The factor by which a rare class shrinks the risk: no error need exceed its share."""
        return min(1.0, 4 * self.b, 4 * (1 - self.b))


def match_share(scores: Array, weights: Array, share: float) -> float:
    """Return the offset that makes the weighted mean of ``expit(scores + offset)`` `share`."""
    low, high = logit(share) - scores.max() - 1, logit(share) - scores.min() + 1
    return float(brentq(lambda offset: weights @ expit(scores + offset) - share, low, high))


@dataclass(frozen=True)
class HeldOut:
    """A value for each row of P, U_tr and perhaps U_te, from models that never saw that row."""

    values: Named[Array]
    samples: Named[Sample]
    priors: Priors

    def with_values(self, values: Named[Array]) -> "HeldOut":
        """Return other values for the same rows."""
        return replace(self, values=values)

    @classmethod
    def unscored(cls, samples: Named[Sample], priors: Priors) -> "HeldOut":
        """Return the rows and priors alone, for `with_values` to fill."""
        return cls(Named(), samples, priors)

    def rescaled(self, slope: float, offset: float) -> "HeldOut":
        """Return ``slope·value + offset`` for the same rows."""
        return self.with_values(self.values.map(lambda v: slope * v + offset))

    def on(self, subsample: Samples) -> "HeldOut":
        """Return the part that belongs to some of the rows."""
        if not subsample.is_subsample:
            return self
        samples = subsample.map(
            lambda part, whole: replace(whole, X=None).cut_like(part), self.samples
        )
        return HeldOut(
            self.values.map(lambda v, part: part.part_of(v), subsample), samples, self.priors
        )

    def within(self, kept: Named[Array]) -> "HeldOut":
        """Ignore the rows of P and U_tr outside a region that holds all the negatives.

        Elsewhere U_tr's positives and P cancel only on average, so those rows only add noise.
        """
        P, U_tr = self.samples.P.weights * kept.P, self.samples.U_tr.weights * kept.U_tr
        a, b = self.priors
        if U_tr.sum() - a * P.sum() < (1 - a) / 2:
            return self
        samples = self.samples.updated(
            P=replace(self.samples.P, weights=P / (P.sum() or 1)),
            U_tr=replace(self.samples.U_tr, weights=U_tr / U_tr.sum()),
        )
        return HeldOut(self.values, samples, Priors(a * P.sum() / U_tr.sum(), b))

    def target_mean(self, values: Named[Array]) -> float:
        """Average over the target."""
        return self.samples.target.mean(values.target)

    def negative_mean(self, values: Named[Array]) -> float:
        """Average over the negatives: what is left of U_tr once its positives are taken out."""
        a = self.priors.a
        return (self.samples.U_tr.mean(values.U_tr) - self.samples.P.mean(a * values.P)) / (1 - a)

    @property
    def noise(self) -> float:
        """The sampling variance of the estimates below, up to a factor of about 4."""
        (a, b), unit = self.priors, self.samples.map(lambda sample: sample.unit_variance)
        target = unit.U_te if unit.has_target else 0
        return (2 * (1 - b) / (1 - a)) ** 2 * (a * a * unit.P + unit.U_tr) + target

    def error(self) -> float:
        """Estimate the target error of predicting 1 where the value is positive."""
        h, b = self.values.map(lambda v: v > 0), self.priors.b
        return b - self.target_mean(h) + 2 * (1 - b) * self.negative_mean(h)

    def brier(self, h: Named[Array]) -> float:
        """Estimate the target's mean of (h − y)² for probabilities h."""
        misses = self.samples.target.mean((1 - h.target) ** 2)
        return misses + (1 - self.priors.b) * (2 * self.negative_mean(h) - 1)

    def moments(self) -> tuple[float, float]:
        """Return the values' mean and standard deviation on the target."""
        mean = self.target_mean(self.values)
        return mean, float(np.sqrt(self.samples.target.mean((self.values.target - mean) ** 2)))

    def standardised(self) -> Named[Array]:
        """Return the values with mean 0 and variance 1 on the target, or zeros if constant."""
        mean, spread = self.moments()
        return self.values.map(lambda v: (v.astype(float) - mean) / (spread or np.inf))

    def ranking_risk(self, caution: float = 0.0) -> float:
        """Return the Brier risk of the values at a fixed spread and the right mean.

        It judges their order more than their scale, and is less noisy than the error. `caution`
        adds that many standard errors of the negatives' part.
        """
        z = self.standardised().map(lambda v: _COMPARISON_SLOPE * v)
        offset = match_share(z.target, self.samples.target.weights, self.priors.b)
        h, (a, b) = z.map(lambda v: expit(v + offset)), self.priors
        P, U_tr = self.samples.P.variance(h.P), self.samples.U_tr.variance(h.U_tr)
        return self.brier(h) + caution * 2 * (1 - b) / (1 - a) * float(np.sqrt(a * a * P + U_tr))


# --------------------------------------------------------------------------------------------------
# Target metrics from the share of each set that a classifier flags.
# --------------------------------------------------------------------------------------------------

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

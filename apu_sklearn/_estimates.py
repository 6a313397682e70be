"""What held-out scores say about the target domain, with no labels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from ._typing import Array

# Standardised scores of decent classifiers calibrate with slopes of about 1.5 to 6.
_COMPARISON_SLOPE = 2.0


class Priors(NamedTuple):
    """The shares of positives in U_tr and in U_te."""

    a: float
    b: float


def match_share(scores: Array, weights: Array, share: float) -> float:
    """Return the offset that makes the weighted mean of ``expit(scores + offset)`` `share`."""
    low, high = logit(share) - scores.max() - 1, logit(share) - scores.min() + 1
    return float(brentq(lambda offset: weights @ expit(scores + offset) - share, low, high))


def variance_of_mean(values: Array, weights: Array) -> float:
    """Return the sampling variance of ``values @ weights``, for weights that sum to 1."""
    return float((values - values @ weights) ** 2 @ weights**2)


@dataclass(frozen=True)
class HeldOut:
    """A value for each row of P, U_tr and perhaps U_te, from models that never saw that row.

    The last set is the target, so two sets describe ordinary PU data. Weights sum to 1 in each.
    """

    values: list[Array]
    weights: list[Array]
    priors: Priors

    def with_values(self, values: list[Array]) -> "HeldOut":
        """Return other values for the same rows."""
        return HeldOut(values, self.weights, self.priors)

    def rescaled(self, slope: float, offset: float) -> "HeldOut":
        """Return ``slope·value + offset`` for the same rows."""
        return self.with_values([slope * v + offset for v in self.values])

    def within(self, kept: list[Array]) -> "HeldOut":
        """Ignore the rows of P and U_tr outside a region that holds all the negatives.

        Elsewhere U_tr's positives and P cancel only on average, so those rows only add noise.
        """
        P, U_tr = (w * rows for w, rows in zip(self.weights, kept, strict=False))
        a, b = self.priors
        if U_tr.sum() - a * P.sum() < (1 - a) / 2:
            return self
        weights = [P / (P.sum() or 1), U_tr / U_tr.sum(), self.weights[2]]
        return HeldOut(self.values, weights, Priors(a * P.sum() / U_tr.sum(), b))

    def target_mean(self, values: list[Array]) -> float:
        """Average over the target."""
        return float(values[-1] @ self.weights[-1])

    def negative_mean(self, values: list[Array]) -> float:
        """Average over the negatives: what is left of U_tr once its positives are taken out."""
        a = self.priors.a
        return float((values[1] @ self.weights[1] - a * values[0] @ self.weights[0]) / (1 - a))

    @property
    def noise(self) -> float:
        """The sampling variance of the estimates below, up to a factor of about 4."""
        a, b = self.priors
        P, U_tr, *U_te = (float(w @ w) for w in self.weights)
        return (2 * (1 - b) / (1 - a)) ** 2 * (a * a * P + U_tr) + sum(U_te)

    def error(self) -> float:
        """Estimate the target error of predicting 1 where the value is positive."""
        h, b = [v > 0 for v in self.values], self.priors.b
        return b - self.target_mean(h) + 2 * (1 - b) * self.negative_mean(h)

    def brier(self, h: list[Array]) -> float:
        """Estimate the target's mean of (h − y)² for probabilities h."""
        misses = float((1 - h[-1]) ** 2 @ self.weights[-1])
        return misses + (1 - self.priors.b) * (2 * self.negative_mean(h) - 1)

    def moments(self) -> tuple[float, float]:
        """Return the values' mean and standard deviation on the target."""
        mean = self.target_mean(self.values)
        return mean, float(np.sqrt((self.values[-1] - mean) ** 2 @ self.weights[-1]))

    def standardised(self) -> list[Array]:
        """Return the values with mean 0 and variance 1 on the target, or zeros if constant."""
        mean, spread = self.moments()
        return [(v.astype(float) - mean) / (spread or np.inf) for v in self.values]

    def ranking_risk(self, caution: float = 0.0) -> float:
        """Return the Brier risk of the values at a fixed spread and the right mean.

        It judges their order more than their scale, and is less noisy than the error. `caution`
        adds that many standard errors of the negatives' part.
        """
        z = [_COMPARISON_SLOPE * v for v in self.standardised()]
        offset = match_share(z[-1], self.weights[-1], self.priors.b)
        h, (a, b) = [expit(v + offset) for v in z], self.priors
        P, U_tr = map(variance_of_mean, h[:2], self.weights)
        return self.brier(h) + caution * 2 * (1 - b) / (1 - a) * float(np.sqrt(a * a * P + U_tr))

"""Noticing that the negatives have moved, from scores of U_te against the source's negatives.

Below the score under which a share u of the negatives lies, U_te has a share ``(1 − b)·u`` if
nothing but negatives lies there. Solving for b at each u gives the curve b(u). It is flat if the
negatives stayed, falls if some kinds of them grew, and stays near 1 if all of U_te is new.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from .._estimates.rates import Estimate
from .._sets.sets import Sample, Samples, Sets
from .._utils.findings import EVIDENCE
from .._utils.named import Named
from .._utils.typing import Array
from .._utils.weighted import quantile, share_below
from .tails import SLACK

#: The curve's height is read in the middle of the negatives. Above this share of them, only true
#: positives are left, even after a change of mix.
TOP = 0.95
#: Classes that overlap make the curve fall too, by up to this multiple of the source's `overlap`.
OVERLAP_EFFECT = 1.6
# Rebalancing is capped at this quantile of the ratio, above which positives inflate it.
_CAP = 0.9


@dataclass(frozen=True)
class Curve:
    """The curve b(u), from held-out scores."""

    negative_scores: Array
    negatives: Sample
    target_scores: Array
    target: Sample

    def threshold(self, u: Any) -> Any:
        """Return the score under which a share u of the negatives lies."""
        return quantile(self.negative_scores, self.negatives.weights, u)

    def __call__(self, u: Any) -> Any:
        """Return ``b(u) = 1 − F_te(t)/F_neg(t)``, where t is the negatives' u-quantile."""
        cut = self.threshold(u)
        below = share_below(cut, self.target_scores, self.target.weights, ties=1)
        return 1 - below / share_below(cut, self.negative_scores, self.negatives.weights, ties=1)

    def deviation(self, u: Any) -> Any:
        """Return the standard error of b(u)."""
        share = np.clip(1 - self(u), 1 / len(self.target), 1)
        variance = share**2 * (1 - u) * self.negatives.unit_variance
        return np.sqrt((variance + share * (1 - share * u) * self.target.unit_variance) / u)

    @property
    def height(self) -> Estimate:
        """The most that the positives' share can be, if the classes are apart."""
        return Estimate.from_deviation(float(self(0.5)), float(self.deviation(0.5)))

    def shift(self, overlap: float, stated: float | None = None) -> str:
        """Return "none", "remixed" or "new". A `stated` prior may explain a high curve."""
        height = float(np.clip(self(0.5), 0, 1))
        if stated is not None and height < stated + EVIDENCE * self.deviation(0.5) + SLACK:
            return "none"
        if self(TOP) > TOP:
            return "new"
        # Overlap bends the curve only as far as U_te holds both classes.
        from_overlap = OVERLAP_EFFECT * overlap * 4 * height * (1 - height)
        # The two shares are nested, so b(1/2) − b(TOP) has the variance noise·(2 − 1/TOP).
        share = 1 - height
        noise = share**2 * self.negatives.unit_variance + share * self.target.unit_variance
        allowed = from_overlap + EVIDENCE * np.sqrt(noise * (2 - 1 / TOP)) + SLACK
        return "remixed" if height - self(TOP) > allowed else "none"


def overlap_of(scores: Named[Array], P: Sample, negatives: Sample) -> float:
    """Return the share of P that step 1's scores leave among the bulk of the negatives."""
    return P.mean(quantile(scores.U_tr, negatives.weights, TOP) >= scores.P)


def shift_evidence(chances: Named[Array], source_scores: Named[Array], sets: Samples) -> float:
    """Return by how many standard errors U_te holds something that P and U_tr do not explain.

    If nothing has shifted, U_te and U_tr differ only in their shares of rows like P, which the
    held-out `source_scores` of P against U_tr measure. So the held-out `chances` of a model that
    learnt from U_te are regressed on a smooth function of those scores. With r the residual,

        z = (mean of r in U_te − mean of r in U_tr) / its standard error.
    """
    names = "U_te", "U_tr"
    h, g, pair = chances.pick(*names), source_scores.pick(*names), sets.pick(*names)
    # The second sigmoid bends further up, where rare positives begin.
    basis = g.map(lambda s: np.column_stack([np.ones(len(s)), s, expit(s), expit(s - 2)]))
    roots = np.sqrt(np.concatenate([sample.weights * sample.effective_size for sample in pair]))
    X, y = np.vstack(list(basis)), np.concatenate(list(h))
    coefficients = np.linalg.lstsq(X * roots[:, None], y * roots, rcond=None)[0]
    residuals = h.map(lambda chance, columns: chance - columns @ coefficients, basis)
    means, variances = pair.map(Sample.mean, residuals), pair.map(Sample.variance, residuals)
    return float((means.first - means.second) / np.sqrt(sum(variances) + 1e-18))


def rebalanced(
    sets: Sets, log_ratios: Named[Array], negatives: Sample, a: float
) -> tuple[Sets, float]:
    """Weigh the source by ``p_te / p_neg``, so that its negatives have the target's mix.

    P is weighed too, so that it still cancels U_tr's positives. With r the capped ratio, their
    new share is ``a·E_P[r] / (a·E_P[r] + (1 − a)·E_neg[r])``, which is returned too.
    """
    cap = quantile(log_ratios.U_tr, negatives.weights, _CAP)
    P, U_tr = (
        np.exp(np.clip(g - cap, -20, 0).astype(float)) for g in (log_ratios.P, log_ratios.U_tr)
    )
    positive, negative = a * sets.P.mean(P), (1 - a) * negatives.mean(U_tr)
    samples = sets.updated(P=sets.P.reweighted(P), U_tr=sets.U_tr.reweighted(U_tr))
    return Sets(samples, sets.seed), positive / (positive + negative)

"""Showing and undoing a change in the negatives' mix, from the scores of what grew.

Below the score under which a share u of the negatives lies, U_te has a share ``(1 − b)·u`` if
nothing but negatives lies there. Solving for b at each u gives the curve b(u). It is flat if the
negatives stayed, falls if some kinds of them grew, and stays near 1 if all of U_te is new.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._utils.types import Array, Named
from .._validation.sets import Sample, Sets, quantile, share_below

#: Above this share of the negatives' scores, only positives are left, even after a change of mix.
TOP = 0.95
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

"""From the posterior to each target row's probability, where not all that grew is positive.

f is the probability of a known kind of positive, from P against U_tr. h is that of a model of what
grew in U_te. They are joined as

    p = f + (1 − f)·w·h,    with the mean of p over U_te at prior_te.

So rows like P stay on top, and growth counts only as far as positives can explain it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from .._linear.fitted import DecisionFunction, Either
from .._linear.held_out import Z95, match_share
from .._utils.compute import ESTIMATION_ROWS, normalised
from .._utils.types import Array, Named
from .._validation.sets import Sets
from ._estimation import PriorEstimation
from ._posterior import Posterior
from ._shares import narrow_share

# The known kinds' share of U_te is an upper bound, so at least this share of its positives is taken
# to be new.
_LEAST_NEW = 0.1
# After a change of mix, new positives lie where the growth is steepest, so it counts for this much
# more than their share. Otherwise one grown row is as likely to be positive as the next.
_STEEPNESS = 0.5
# A share of rows like P that is as small as this may be chance.
_FEW = 0.01


def _slope(posterior: Posterior) -> float:
    """Return ``1/(1 + σ)`` after drift, where σ is the posterior deviation of logit(prior_te).

    f and h are calibrated to one value of the priors, as if the negatives had stayed. The less is
    then known of the positives' share, the less is known of each row.
    """
    if posterior.shift == "none":
        return 1.0
    low, high = logit([posterior.prior_te.low, posterior.prior_te.high])
    return float(1 / (1 + (high - low) / (2 * Z95)))


class Split(NamedTuple):
    """How the target's positives are dealt between f and h."""

    prior_te: float
    #: The mean of f over U_te.
    known_share: float
    #: w, the most that growth alone can make a row's probability.
    growth_weight: float
    #: The factor on the log-odds of f and h.
    slope: float

    @classmethod
    def of(cls, estimation: PriorEstimation, noise: float = 0.0) -> "Split":
        """Rely on f in full where half of the growth is negatives, or where `noise` reaches 1."""
        (a, b), posterior, U_te = estimation.priors, estimation.posterior, estimation.sets.U_te
        slope = _slope(posterior)
        if estimation.shift == "new":
            return cls(b, b, 0.0, slope)
        scores, w = estimation.source.scores, posterior.positive_share
        # The rows that are surely like P count as far as they are positive in the source.
        sure = narrow_share(scores, estimation.sets, "P", "U_te").value
        sure *= min((a + _FEW) / (estimation.source.bound.value + _FEW), 1)
        # Drift can move the known positives to lower scores, so then those count too.
        likely = max(sure, U_te.mean(estimation.known.U_te))
        shares = np.clip([likely, sure], _LEAST_NEW * b, (1 - _LEAST_NEW) * b)
        known = float(np.max(shares * np.minimum([2 * (1 - w), noise], 1)))
        new = (b - known) / (b / w - known)
        return cls(b, known, min((1 + _STEEPNESS * posterior.drift) * new, 1), slope)

    def offsets(self, f: Array, h: Array, weights: Array) -> tuple[float, float]:
        """Return what to add to `slope` times U_te's log-odds f and h, for the right means.

        All three have the shape (n_samples,).
        """
        f, h = self.slope * f, self.slope * h
        f_offset = match_share(f, weights, self.known_share)
        if not self.growth_weight:
            return f_offset, 0.0
        rest = weights * expit(-f - f_offset)
        share = (self.prior_te - self.known_share) / (self.growth_weight * rest.sum())
        return f_offset, match_share(h, normalised(rest), min(share, 1 - 1e-6))


def known_log_odds(estimation: PriorEstimation) -> Array:
    """Return those of f for the scored rows of U_te, up to an offset."""
    if not estimation.priors.a:
        return estimation.source.scores.U_te.astype(float)
    return logit(estimation.known.U_te.clip(1e-9, 1 - 1e-9))


def as_soft_labels(estimation: PriorEstimation, log_odds: DecisionFunction, sets: Sets) -> Sets:
    """Return U_te twice: weighted by p as P, and by 1 − p as U_tr.

    `log_odds` gives h for the rows of `sets`. A classifier that tells the two apart learns p.
    """
    split, U_te = Split.of(estimation), sets.sample(ESTIMATION_ROWS).U_te
    f, h = known_log_odds(estimation), log_odds(U_te.X).astype(float)
    f_offset, h_offset = split.offsets(f, h, U_te.weights)
    grown = split.growth_weight * expit(split.slope * h + h_offset)
    p = expit(Either.of(split.slope * f + f_offset, grown))
    p[U_te.labeled] = U_te.classes
    p = p.clip(1e-6, 1 - 1e-6)
    return Sets(Named(P=U_te.reweighted(p), U_tr=U_te.reweighted(1 - p)), sets.seed).as_whole()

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
from .._linear.held_out import Z95, HeldOut, match_share
from .._utils.checks import is_open
from .._utils.compute import ESTIMATION_ROWS, normalised
from .._utils.types import Array, Named
from .._validation.sets import Sets
from ._estimation import PriorEstimation
from ._posterior import Posterior
from ._shares import narrow_share

# The known kinds' share of U_te is an upper bound, so at least this share of its positives is taken
# to be new.
_LEAST_NEW = 0.2
# After a change of mix, new positives lie where the growth is steepest, so it counts for this much
# more than their share. Otherwise one grown row is as likely to be positive as the next.
_STEEPNESS = 0.5
# In a U_te that is too small to learn from, a kind of negative can grow unnoticed. So the most
# that growth can give a row is drawn this far from 1 to prior_te, and rows like P stay above it.
_DOUBT = 0.25
# A share of rows like P that is as small as this may be chance. They also keep this share of the
# positives, since no offset gives f a mean of 0.
_FEW = 0.01
# If the known kinds are a smaller share of the positives, f is not worth the time that it takes.
_LEAST_KNOWN = 0.15


def _slope(posterior: Posterior) -> float:
    """Return ``1/(1 + σ)`` after drift, where σ is the posterior deviation of logit(prior_te).

    f and h are calibrated to one value of the priors, as if the negatives had stayed. The less is
    then known of the positives' share, the less is known of each row.
    """
    if posterior.shift == "none":
        return 1.0
    low, high = logit([posterior.prior_te.low, posterior.prior_te.high])
    return float(1 / (1 + (high - low) / (2 * Z95)))


def _noise(estimation: PriorEstimation) -> float:
    """Return a held-out risk's variance over b², up to 1: then U_te is too small to learn from."""
    if estimation.is_one_table:
        return 0.0
    variance = 4 * HeldOut.unscored(estimation.sets, estimation.priors).noise
    return min(variance / estimation.priors.b**2, 1)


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
    def of(cls, estimation: PriorEstimation) -> "Split":
        """Rely on f in full where half of the growth is negatives, or where the noise reaches 1."""
        (a, b), posterior, U_te = estimation.priors, estimation.posterior, estimation.sets.U_te
        slope, noise = _slope(posterior), _noise(estimation)
        if estimation.shift == "new":
            return cls(b, b, 0.0, slope)
        scores, w = estimation.source.scores, posterior.positive_share
        # The rows that are surely like P count as far as they are positive in the source.
        sure = narrow_share(scores, estimation.sets, "P", "U_te").value
        sure *= min((a + _FEW) / (estimation.source.bound.value + _FEW), 1)
        # Drift can move the known positives to lower scores, so then those count too.
        likely = max(sure, U_te.mean(estimation.known.U_te))
        shares = np.clip([likely, sure], _FEW * b, (1 - _LEAST_NEW) * b)
        known = float(np.max(shares * [min(2 * (1 - w), 1), noise]))
        new = (1 + _STEEPNESS * posterior.drift) * (b - known) / (b / w - known)
        return cls(b, known, min(new, 1 - _DOUBT * noise * (1 - b)), slope)

    @property
    def has_known(self) -> bool:
        """Whether f accounts for enough of the positives to be worth a model."""
        return self.known_share > _LEAST_KNOWN * self.prior_te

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


def needs_soft_labels(estimation: PriorEstimation) -> bool:
    """Tell whether a model of the growth alone would rank U_te wrongly.

    It does where much of the growth is negatives. It also does where an estimate of prior_tr that
    is too low leaves positives among the negatives: if fewer of them are in U_te, they seem to have
    shrunk. The sign of that is that f counts for some of U_te's positives, and h runs against it.
    """
    if estimation.posterior.is_growth_misleading:
        return True
    if not (estimation.has_own_target and is_open(estimation.source.given)):
        return False
    f, h = estimation.known.U_te, estimation.target.scores.U_te
    is_reversed = np.cov(f, h, aweights=estimation.sets.U_te.weights, ddof=0)[0, 1] < 0
    return bool(is_reversed) and Split.of(estimation).has_known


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

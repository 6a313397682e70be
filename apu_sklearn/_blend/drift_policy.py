"""How much the blend relies on U_te. No other step asks about drift.

Two models give a row's probability. f is that of a known kind of positive, from P against the
unlabeled rows. h is the stacked members', which rests on what grew in U_te. They are joined as

    p = f + (1 − f)·growth_weight·h

So rows like P stay on top, and growth counts for less when U_te holds more of it than the positives
can explain. Where U_te shows no shift, h has only noise to add, and the log-odds fall back to

    (1 − fallback)·logit(p) + fallback·logit(f).
"""

from dataclasses import dataclass, replace

import numpy as np

from .._diagnosis.drift import TOP
from .._diagnosis.shares import narrow_share
from .._diagnosis.survey import Survey
from .._diagnosis.tails import SLACK
from .._estimates.held_out import HeldOut
from .._utils.findings import EVIDENCE

#: What the user is told of the rule.
HANDLING = "The model keeps rows like P on top and trusts growth less, but may flag some negatives."
# The known kinds' share of U_te is an upper bound, so at least this share of its positives is taken
# to be new.
_LEAST_NEW = 0.1
# New positives lie where the growth is steepest, so it counts for this multiple of their share.
_STEEPNESS = 2.0
# The members were stacked on the rows that test for a shift, which inflates the test. So U_te
# counts for nothing up to the first of these standard errors, and in full from the second.
_SHIFT_EVIDENCE = (EVIDENCE, EVIDENCE + 2)
# A smaller fallback is not worth the time that the model of the known kinds takes.
_LEAST_FALLBACK = 0.1


@dataclass(frozen=True)
class DriftPolicy:
    """The choices that follow from a survey."""

    #: If so, the source's negatives are weighed to the target's mix.
    has_drifted: bool
    #: The mean of f over U_te. At 0, p is h.
    known_share: float
    #: The share of U_te's growth that is taken to be positive.
    growth_weight: float
    #: The mean of h over U_te, if it is not prior_te.
    growth_share: float | None = None
    #: The weight, within f, of a model whose unlabeled rows include U_te.
    pooled_weight: float = 0.0
    #: The share of the members' weight that is dealt equally, and not by their held-out risk.
    even_share: float = 0.0
    #: The weight of f alone in the final log-odds.
    fallback: float = 0.0
    #: Whether U_te lies outside the source, so that f must extrapolate.
    extrapolates: bool = False

    @property
    def needs_known(self) -> bool:
        """Whether f has any part in the result."""
        return bool(self.known_share or self.fallback)


def _even_share(positives: float, grown: float) -> float:
    """Return 0 if all the growth is positive, rising to 1 where half of it is negatives.

    The held-out risk takes all growth for positives, so it rewards a member for finding the drift.
    """
    return min(2 * (1 - positives / max(grown, positives)), 1.0)


def _for_remixed(survey: Survey, like_P: float) -> DriftPolicy:
    """Split U_te's growth into known positives, new positives and negatives."""
    assert survey.curve is not None
    (a, b), grown = survey.priors, float(survey.curve(TOP))
    like_P_before = max(survey.source.bound.value, 0.0)
    # Growth that the known kinds do not explain is mostly negatives, and some of them may resemble
    # P. Only a model that sees U_te as unlabeled can mark those down.
    explained = max(like_P_before, min(like_P, b))
    pooled = (1 - explained / grown) ** 2 if grown > explained else 0.0
    if not (survey.target.is_stated or survey.target.is_labeled):
        known = min(like_P, b)
        expected = max(a, known) or b
        weight, even = expected / max(grown, expected), _even_share(expected, grown)
        return DriftPolicy(True, known, weight, pooled_weight=pooled, even_share=even)
    # Overlap inflates the share of rows like P in U_te as much as in U_tr, where a is the truth.
    known = min(like_P * min((a + SLACK) / (like_P_before + SLACK), 1), b)
    new, grown = max(b - known, _LEAST_NEW * b), max(min(grown, TOP), b)
    weight = _STEEPNESS * new / max(grown - known, _STEEPNESS * new)
    # The members were calibrated to b, but what they have learnt is all of the growth.
    return DriftPolicy(True, known, weight, grown, pooled, _even_share(b, grown))


def _relative_noise(survey: Survey, b: float) -> float:
    """Return the variance of the held-out risk beside b²: near 1, it cannot rank the members."""
    noise = 2 * HeldOut.unscored(survey.sets, survey.priors).noise
    return noise / max(b**2, noise)


def choose_policy(survey: Survey) -> DriftPolicy:
    """Rely on the known kinds as far as U_te is misleading or noisy."""
    a, b = survey.priors
    if survey.shift == "new":
        # All of U_te has grown, so growth says nothing of a row's class.
        return DriftPolicy(True, b, 0.0, extrapolates=True)
    like_P = narrow_share(survey.source.scores, survey.sets, "P", "U_te").value
    if survey.shift == "remixed":
        return _for_remixed(survey, like_P)
    like_P = min(like_P, b)
    if survey.is_prior_te_inflated:
        return DriftPolicy(False, like_P, max(a, like_P) / b)
    noise = _relative_noise(survey, b)
    is_needed = noise > 1 / 4 and not survey.is_one_table
    return DriftPolicy(False, like_P * noise * is_needed, 1.0)


def with_fallback(policy: DriftPolicy, survey: Survey, evidence: float) -> DriftPolicy:
    """Fall back to P against all the unlabeled rows, as far as `evidence` of a shift is lacking.

    With many positives the members learn that model themselves, and the held-out risk finds it. So
    the fallback also needs that risk to be noisy, at the least prior_te that the data allows.
    """
    if policy.has_drifted or survey.is_one_table:
        return policy
    lacking = float(np.interp(evidence, _SHIFT_EVIDENCE, (1, 0)))
    fallback = lacking * _relative_noise(survey, survey.target.prior.low)
    if fallback < _LEAST_FALLBACK:
        return policy
    return replace(policy, fallback=fallback, pooled_weight=1 / 2)

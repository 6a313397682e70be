"""How the blend treats drift. No other step asks about it.

The final probability of a row is

    p = f + (1 − f)·growth_weight·h

where f is the probability of a known kind of positive, from a model of P against U_tr, and h is
the stacked members' probability, which rests on what grew in U_te. So rows like P stay on top, and
growth counts for less when U_te holds more of it than the positives can explain.
"""

from dataclasses import dataclass

from .._diagnosis.drift import TOP
from .._diagnosis.shares import narrow_share
from .._diagnosis.survey import Survey
from .._estimates.held_out import HeldOut

#: What the user is told of the rule.
HANDLING = "The model keeps rows like P on top and trusts growth less, but may flag some negatives."


@dataclass(frozen=True)
class DriftPolicy:
    """The choices that follow from a survey."""

    #: If so, the source's negatives are weighed to the target's mix.
    has_drifted: bool
    #: The mean of f over U_te. At 0, no model of the known kinds is fitted.
    known_share: float
    #: The share of U_te's growth that is taken to be positive.
    growth_weight: float


def choose_policy(survey: Survey) -> DriftPolicy:
    """Rely on the known kinds as far as U_te is misleading or noisy."""
    (a, b), sets = survey.priors, survey.sets
    like_P = min(narrow_share(survey.source.scores, sets, "P", "U_te").value, b)
    if survey.shift != "none" and survey.curve is not None:
        is_given = survey.target.is_stated or survey.target.is_labeled
        expected = b if is_given else max(a, like_P)
        return DriftPolicy(True, like_P, expected / max(float(survey.curve(TOP)), expected))
    if survey.is_prior_te_inflated:
        return DriftPolicy(False, like_P, max(a, like_P) / b)
    # The held-out risk ranks the members well unless its variance is large beside b².
    relative_noise = min(2 * HeldOut.unscored(sets, survey.priors).noise / b**2, 1)
    is_needed = relative_noise > 1 / 4 and not survey.is_one_table
    return DriftPolicy(False, like_P * relative_noise * is_needed, 1.0)

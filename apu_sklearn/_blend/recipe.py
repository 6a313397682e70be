"""The one rule for drift. No other step asks about it.

    chance = known + (1 − known)·trust·blend

A row that looks like P stays on top, and growth counts for less where there is too much of it.
"""

from dataclasses import dataclass

from .._diagnosis.drift import TOP
from .._diagnosis.shares import narrow_share
from .._diagnosis.survey import Survey
from .._estimates.held_out import HeldOut

#: What the user is told of the rule.
HANDLING = "The model keeps rows like P on top and trusts growth less, but may flag some negatives."


@dataclass(frozen=True)
class Recipe:
    """The choices that follow from a survey."""

    #: If so, the source's negatives are weighed to the target's mix.
    has_drifted: bool
    #: The mean of `known` over U_te.
    known: float
    trust: float


def choose_recipe(survey: Survey) -> Recipe:
    """Rely on the known kinds as far as what U_te teaches is in doubt."""
    (a, b), sets = survey.priors, survey.sets
    alike = min(narrow_share(survey.source.scores, sets, "P", "U_te").value, b)
    if survey.shift != "none" and survey.curve is not None:
        expected = b if survey.target.is_stated or survey.target.is_labeled else max(a, alike)
        return Recipe(True, alike, expected / max(float(survey.curve(TOP)), expected))
    if survey.is_swollen:
        return Recipe(False, alike, max(a, alike) / b)
    # The held-out risk judges the members well, unless the positives are few beside its noise.
    doubt = min(2 * HeldOut.unscored(sets, survey.priors).noise / b**2, 1)
    is_worth_it = doubt > 1 / 4 and not survey.is_one_table
    return Recipe(False, alike * doubt * is_worth_it, 1.0)

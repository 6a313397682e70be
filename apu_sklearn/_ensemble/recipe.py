"""What the blend will do about drift. No other step asks."""

from dataclasses import dataclass

from .._survey.drift import TOP
from .._survey.survey import Survey

#: What the user is told of the recipe, after each kind of shift.
HANDLING = {
    "none": "",
    "remixed": "The model has rebalanced them, but may still flag rare kinds that grew.",
    "new": "The model falls back on the source alone, and will miss positives that are unlike P.",
}


@dataclass(frozen=True)
class Recipe:
    """The choices that follow from a survey."""

    has_drifted: bool = False
    #: Whether the source's negatives are weighed to the target's mix.
    rebalances: bool = False
    learns_from_target: bool = True
    #: The weight that goes to members which learn nothing from U_te.
    lean: float = 0.0


def choose_recipe(survey: Survey) -> Recipe:
    """Answer the survey's verdict on the negatives."""
    if survey.shift == "none" or survey.curve is None:
        return Recipe()
    if survey.shift == "new":
        return Recipe(has_drifted=True, learns_from_target=False)
    b = survey.priors.b
    # Beyond b, all that learns from U_te flags more drifted negatives than positives.
    excess = max(float(survey.curve(TOP)) - b, b)
    return Recipe(
        has_drifted=True,
        rebalances=True,
        lean=1 - (b / excess) ** 2,
    )

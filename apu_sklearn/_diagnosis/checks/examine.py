"""A survey and its checks with no model of the target, for the functions that only report."""

from typing import Any, NamedTuple

from ..._sets.arguments import FitInput
from ..._utils.checks import check_prior, draw_seed
from ..._utils.findings import Finding
from ..entry import encode
from ..survey import Survey, take_survey
from .ordered import check_survey
from .sizes import check_sizes


class Examination(NamedTuple):
    """A survey of raw tables, with the findings on their form and then on their content."""

    inputs: FitInput
    survey: Survey
    on_input: list[Finding]
    on_survey: list[Finding]


def examine(
    inputs: FitInput, prior_tr: Any, prior_te: Any, random_state: Any, handling: str
) -> Examination:
    """Encode, survey and check three raw sets, as the blend does before it learns."""
    check_prior("prior_tr", prior_tr, auto=True)
    check_prior("prior_te", prior_te, auto=True)
    _, inputs, sets, findings = encode(inputs, draw_seed(random_state))
    survey = take_survey(sets, prior_tr, prior_te)
    on_survey = check_survey(survey, inputs, sets, handling)
    return Examination(inputs, survey, [*findings, *check_sizes(sets)], on_survey)

"""All the checks of a survey."""

from ..._sets.arguments import FitInput
from ..._sets.sets import Sets
from ..._utils.findings import Finding, gravest_first
from ..survey import Survey
from .drift import HANDLING, check_giveaway, check_shift
from .priors import check_loose, check_prior_te, check_prior_tr
from .signal import check_separation
from .sizes import check_negatives
from .source import check_source


def check_survey(
    survey: Survey, inputs: FitInput, sets: Sets, handling: str = HANDLING
) -> list[Finding]:
    """Find what is wrong with the sets or the priors, the gravest first.

    The survey holds scores (n_rows,) for `sets`, or for some of their rows. `handling` says what is
    done about drift.
    """
    source, target, a = survey.source, survey.target, survey.priors.a
    known_a, from_labels = None if source.is_guess else a, inputs.classes is not None
    findings = list(check_source(source.scores, survey.sets, known_a, from_labels))
    if survey.curve is not None and not survey.is_one_table:
        if target.is_guess:
            handling += " To be surer, state prior_te or a range, or label some random rows (y_te)."
        findings += check_shift(survey, inputs.column_names, handling)
        findings += [] if target.is_labeled else check_prior_te(survey)
        # The search for a column is slow, so it runs only once another check has failed.
        if findings:
            findings += check_giveaway(sets, inputs.column_names, a, handling)
        findings += [*target.findings, *check_loose(target, "te")]
    if source.is_guess:
        findings += check_separation(source.scores, survey.sets)
    findings += [*source.findings, *check_prior_tr(source), *check_loose(source, "tr")]
    return gravest_first([*findings, *check_negatives(sets, a)])

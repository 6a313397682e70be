"""The checks of a survey, in the order of cause and effect."""

from ..._sets.arguments import FitInput
from ..._sets.sets import Sets
from ..._utils.findings import Finding
from ..survey import Survey
from .drift import check_giveaway, check_shift
from .priors import check_estimates, check_prior_te, check_prior_tr
from .signal import check_separation
from .sizes import check_negatives
from .source import check_source


def check_survey(survey: Survey, inputs: FitInput, sets: Sets, handling: str) -> list[Finding]:
    """Find what is wrong with the sets or the priors, causes before their effects.

    The survey holds scores (n_rows,) for `sets`, or for some of their rows. `handling` says what is
    done about drift.
    """
    source, has_labels = survey.source, survey.target.is_labeled
    a = source.prior.value if source.is_stated or source.is_labeled else None
    faults = list(check_source(source.scores, survey.sets, a, inputs.classes is not None))
    target_faults = list(check_prior_te(survey)) if sets.has_target and not has_labels else []
    if survey.shift != "none" and not (survey.target.is_stated or has_labels):
        handling += (
            " The estimate of prior_te may be far too high: state it, or label some random "
            "rows (y_te)."
        )
    # The search for a column is slow, so it runs only once another check has failed.
    is_suspect = faults or survey.shift != "none" or "prior_te" in (f.kind for f in target_faults)
    return [
        *source.findings,
        *(survey.target.findings if sets.has_target else ()),
        *(fault for fault in faults if fault.kind == "swapped"),
        *(check_separation(source.scores, survey.sets) if a is None else ()),
        *check_negatives(sets, survey.priors.a),
        *(
            check_giveaway(sets, inputs.column_names, survey.priors.a, handling)
            if is_suspect
            else ()
        ),
        *(fault for fault in faults if fault.kind != "swapped"),
        *check_shift(survey, inputs.column_names, handling),
        *check_prior_tr(survey, a),
        *target_faults,
        *check_estimates(survey),
    ]

"""How much the blend relies on U_te: all of it follows from the posterior's share w."""

from dataclasses import dataclass

from .._diagnosis.growth import Split
from .._diagnosis.survey import Survey
from .._estimates.held_out import HeldOut

# A smaller share of the positives is not worth the time that the model of the known kinds takes.
_LEAST_KNOWN = 0.15


@dataclass(frozen=True)
class DriftPolicy:
    """The choices that follow from a survey."""

    split: Split
    #: If so, the source's negatives are weighed to the target's mix.
    has_drifted: bool
    #: The weight, within f, of a model whose unlabeled rows include U_te. Only that one can mark
    #: down the negatives that grew beside P.
    pooled_weight: float
    #: The share of the members' weight that is dealt equally. Their held-out risk takes all growth
    #: for positives, so it rewards a member for finding the drift.
    even_share: float
    #: Whether f has any part in the result.
    needs_known: bool


def choose_policy(survey: Survey) -> DriftPolicy:
    """Rely on the known kinds as far as U_te is misleading, or too small to rank the members."""
    variance = 4 * HeldOut.unscored(survey.sets, survey.priors).noise
    noise = 0.0 if survey.is_one_table else variance / survey.priors.b**2
    negative = 1 - survey.posterior.positive_share
    split = Split.of(survey, noise)
    is_worth_it = split.known_share > _LEAST_KNOWN * split.prior_te
    return DriftPolicy(
        split,
        has_drifted=survey.shift != "none",
        # Where all of U_te is new, a model that has seen it only learns that.
        pooled_weight=negative**2 * (survey.shift != "new"),
        even_share=min(2 * negative, 1),
        needs_known=is_worth_it or survey.posterior.is_growth_misleading,
    )

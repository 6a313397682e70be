"""Priors that the data contradicts, or cannot measure."""

from collections.abc import Iterator

from .._estimates.held_out import HeldOut
from .._survey.survey import Survey
from .._survey.tails import SLACK, lacks_negatives
from .._utils.findings import COUNTS, Finding
from .signal import check_signal


def check_prior_tr(survey: Survey, a: float | None) -> Iterator[Finding]:
    """Find a U_tr with no positives, or with more than the prior `a`, if that is known."""
    if a is None and survey.source.bound.low <= 0:
        yield Finding(
            "no_positives",
            "U_tr seems to hold no positives like P, or too few to measure. State the prior: 0 if "
            "U_tr holds confirmed negatives.",
            COUNTS,
        )
    elif a is not None and a < survey.source.found.low - 2 * SLACK:
        yield Finding(
            "prior_tr_low",
            f"The stated prior of U_tr, {a:.2f}, looks too low: about "
            f'{survey.source.found.value:.2f} of U_tr is like P. Raise it, or leave it "auto".',
        )


def check_prior_te(survey: Survey) -> Iterator[Finding]:
    """Find a U_te with no positives, or with another share than the stated one."""
    found, (_, b) = survey.target.found, survey.priors
    held_out = HeldOut(survey.target.scores, survey.sets, survey.priors)
    if not survey.target.is_stated:
        if any(finding.kind == "noise" for finding in check_signal(held_out)):
            yield Finding(
                "no_positives",
                "U_te seems to hold no positives, or too few to measure: it looks like the "
                "source's negatives. State prior_te if you know better.",
            )
    elif lacks_negatives(held_out):
        yield Finding(
            "prior_te",
            f"The stated prior_te, {b:.2f}, is too low: about {found.value:.2f} of U_te is unlike "
            'the source\'s negatives. Raise it or leave it "auto"; if it is right, the rest are '
            "new negatives.",
        )
    elif b > found.high + 4 * SLACK:
        yield Finding(
            "prior_te_high",
            f"The stated prior_te, {b:.2f}, looks too high: only about {found.value:.2f} of U_te "
            'is unlike the source\'s negatives. Lower it, or leave it "auto".',
            COUNTS,
        )

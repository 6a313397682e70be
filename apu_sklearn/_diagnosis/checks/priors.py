"""Priors that the data contradicts, or cannot measure."""

from collections.abc import Iterator

from ..._estimates.held_out import HeldOut
from ..._estimates.rates import Z95
from ..._utils.findings import COUNTS, EVIDENCE, Finding
from ..survey import PriorEvidence, Survey
from ..tails import SLACK, lacks_negatives
from .signal import check_signal

# An estimate is loose if an end of its interval is more than this factor away from it.
_LOOSE = 3


def check_prior_tr(survey: Survey, a: float | None) -> Iterator[Finding]:
    """Find a U_tr with no positives, or with more than the prior `a`, if that is known."""
    if a is None and survey.source.bound.low <= 0:
        yield Finding(
            "no_positives",
            "U_tr seems to hold no positives like P, or too few to measure. State the prior (0 if "
            "U_tr holds confirmed negatives), or label some random rows (y_tr).",
            COUNTS,
        )
    elif a is not None and a < survey.source.found.low - 2 * SLACK:
        yield Finding(
            "prior_tr_low",
            f"The stated prior of U_tr, {a:.2f}, looks too low: about "
            f'{survey.source.found.value:.2f} of U_tr is like P. Raise it, or leave it "auto".',
        )


def _check_loose(side: PriorEvidence, suffix: str) -> Iterator[Finding]:
    """Find an estimate of prior_tr or prior_te that cannot be told within a factor of `_LOOSE`."""
    value, low, high = side.prior.value, side.prior.low, side.prior.high
    if not (side.is_stated or side.is_labeled) and (low < value / _LOOSE or high > value * _LOOSE):
        yield Finding(
            "loose_prior",
            f"The share of positives in U_{suffix} cannot be told within a factor of {_LOOSE}: it "
            f"is estimated at {value:.2f}, but may lie anywhere from {low:.2f} to {high:.2f}. The "
            "ranking may still be good, but predict may flag several times too many rows, or too "
            f"few. State the prior, or label some random rows (y_{suffix}).",
            COUNTS,
        )


def check_estimates(survey: Survey) -> Iterator[Finding]:
    """Find estimated priors that are only upper bounds, or else are loose."""
    source, (a, b) = survey.source, survey.priors
    error = (source.bound.value - source.bound.low) / Z95
    # Negatives that pass for positives hide much of the overlap. Positives are seldom the majority,
    # so an estimate that says they are makes any overlap suspect.
    allowed = SLACK if a - EVIDENCE * error > 1 / 2 else 1 / 4
    is_upper_bound = not (source.is_stated or source.is_labeled) and source.overlap > allowed
    if is_upper_bound:
        yield Finding(
            "upper_bound",
            f"P overlaps the rest of U_tr, so its estimated share of positives, {a:.2f}, is an "
            "upper bound, and the model may take many negatives for positives. State the prior, or "
            "label some random rows (y_tr).",
        )
    if survey.is_prior_te_inflated:
        yield Finding(
            "upper_bound",
            f"The estimate of prior_te, {b:.2f}, is over twice prior_tr, {a:.2f}. Negatives that "
            "grew count in it too, so it is an upper bound. State it, or label some random rows "
            "(y_te).",
            COUNTS,
        )
    elif survey.sets.has_target and not survey.is_one_table:
        yield from _check_loose(survey.target, "te")
    # It comes last because only the first finding is warned of, and `predict` follows prior_te.
    if not is_upper_bound:
        yield from _check_loose(source, "tr")


def check_prior_te(survey: Survey) -> Iterator[Finding]:
    """Find a U_te with no positives, or with another share than the stated one."""
    found, (_, b) = survey.target.found, survey.priors
    held_out = HeldOut(survey.target.scores, survey.sets, survey.priors)
    if not survey.target.is_stated:
        if any(finding.kind == "noise" for finding in check_signal(held_out)):
            yield Finding(
                "no_positives",
                "U_te seems to hold no positives, or too few to measure: it looks like the "
                "source's negatives. State prior_te if you know better, or label some random rows "
                "(y_te).",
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

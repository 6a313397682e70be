"""Priors that the data contradicts, or cannot measure."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._estimates.held_out import HeldOut
from ..._utils.checks import is_auto, is_range
from ..._utils.findings import COUNTS, Finding
from ..survey import PriorEvidence, Survey
from ..tails import SLACK, lacks_negatives
from .signal import check_signal

# An estimate is loose if its interval spans more than this factor to either side of its middle.
_LOOSE = 3


def as_given(prior: Any) -> str:
    """Write a stated prior or a range."""
    return f"{prior[0]:g} to {prior[1]:g}" if is_range(prior) else f"{prior:.2f}"


def check_prior_tr(source: PriorEvidence) -> Iterator[Finding]:
    """Find a U_tr with no positives, or with more rows like P than the user's prior allows."""
    if source.is_guess and source.bound.low <= 0:
        yield Finding(
            "no_positives",
            "U_tr seems to hold no positives like P, or too few to measure. State the prior (0 if "
            "U_tr holds confirmed negatives), or label some random rows (y_tr).",
            COUNTS,
        )
    elif not is_auto(source.given) and np.max(source.given) < source.found.low - 2 * SLACK:
        yield Finding(
            "prior_tr_low",
            f"About {source.found.value:.2f} of U_tr is like P, which is more than its stated "
            f"prior, {as_given(source.given)}, so the model takes the rest for negatives. If you "
            "measured the prior, keep it. If you guessed it, label some random rows (y_tr).",
        )


def check_loose(side: PriorEvidence, suffix: str) -> Iterator[Finding]:
    """Find an estimate of prior_tr or prior_te that cannot be told within a factor of `_LOOSE`."""
    value, low, high = side.prior.value, side.prior.low, side.prior.high
    if side.is_guess and high > _LOOSE**2 * low:
        yield Finding(
            "loose_prior",
            f"The share of positives in U_{suffix} cannot be told within a factor of {_LOOSE}: it "
            f"is estimated at {value:.2f}, but may lie anywhere from {low:.2f} to {high:.2f}. The "
            "ranking may still be good, but predict may flag several times too many rows, or too "
            f"few. State the prior or a range for it, or label some random rows (y_{suffix}).",
            COUNTS,
        )


def check_prior_te(survey: Survey) -> Iterator[Finding]:
    """Find a U_te with no positives, or with another share than the user's prior allows."""
    given, found = survey.target.given, survey.target.found
    held_out = HeldOut(survey.target.scores, survey.sets, survey.priors)
    if is_auto(given):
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
            f"About {survey.target.bound.value:.2f} of U_te is unlike the source's negatives, "
            f"which is more than the stated prior_te, {as_given(given)}, so the model takes the "
            "rest for new negatives. If you measured prior_te, keep it. If you guessed it, label "
            "some random rows (y_te).",
        )
    elif np.min(given) > found.high + 4 * SLACK:
        yield Finding(
            "prior_te_high",
            f"The stated prior_te, {as_given(given)}, looks too high: only about "
            f"{found.value:.2f} of U_te is unlike the source's negatives. If you measured it, the "
            "columns miss many positives. If you guessed it, lower it.",
            COUNTS,
        )

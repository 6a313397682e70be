"""What is wrong with a review loop's table or its counts, in words that a manager can read."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..._diagnosis.shares import separation
from ..._estimates.rates import Estimate
from ..._sets.sets import FEW_ROWS, Sample
from ..._utils.findings import COUNTS, EVIDENCE, RANKING, Finding
from ..._utils.named import Named
from ..._utils.typing import Array

# An interval whose ends are further apart than this factor gives no order of magnitude.
_WIDE = 5
# With this share of hits, the reviews have met next to no harmless row.
_SATURATED = 0.95
# The share of the draws that may lie beyond a stated rate, on either side, before it is doubted.
_RARE = 0.002


def check_backtest(scores: Array, is_found: Array, counts: Array) -> Iterator[Finding]:
    """Find held-out scores (n_rows,) that do not tell the known cases from the other rows."""
    sides = Named(first=is_found, second=~is_found)
    if all(map(np.any, sides)):
        pair = sides.map(lambda rows: Sample(None, counts[rows] / counts[rows].sum()))
        if separation(sides.map(scores.__getitem__), pair) < EVIDENCE:
            yield Finding(
                "noise",
                "The model ranks the known cases of recent periods no better than chance would. "
                "Add columns that describe the cases, or more periods.",
                RANKING,
            )


def check_dating(columns: Sequence[Any]) -> Iterator[Finding]:
    """Name the columns that were kept out of the search for new kinds."""
    if columns:
        yield Finding(
            "date",
            "The values of "
            f"{', '.join(map(repr, columns[:5]))}{' and others' * (len(columns) > 5)} "
            "mostly tell a row's period, so they were left out of the search for new kinds. Drop a "
            "column that is a date or a counter, and convert one whose unit has changed.",
            RANKING,
            tuple(columns),
        )


def check_rate(stated: float, draws: Array) -> Iterator[Finding]:
    """Find a stated confirmation rate far outside the draws that the verdicts give."""
    low, middle, high = np.quantile(draws, [_RARE, 0.5, 1 - _RARE])
    # No verdicts can tell a rate of 1 from one just below it.
    if not low <= min(stated, 0.9) <= high:
        said = f"{stated:.0%}, but the verdicts put it near {middle:.0%}."
        yield Finding(
            "confirmation_rate",
            f"The stated confirmation_rate is {said} The counts rest on the stated rate: correct "
            'it, or leave it "auto".',
            COUNTS,
            plain=f"The counts take the share of cases that get confirmed to be {said}",
        )


def check_tips(n_tips: int) -> Iterator[Finding]:
    """Say that some verdicts were taken for tip-offs."""
    if n_tips:
        yield Finding(
            "tips",
            f"{n_tips:,} of this period's reviewed cases look like tip-offs, since hardly any "
            "harmless rows like them were reviewed. They count as found, but say nothing of how "
            "many cases there are. If they came from the queue, an audit would show that.",
            COUNTS,
        )


def lie_apart(one: Estimate, other: Estimate) -> bool:
    """Tell whether two intervals have no value in common."""
    return one.low > other.high or one.high < other.low


def check_audit(model: Estimate, audited: Estimate | None, joint: Estimate) -> Iterator[Finding]:
    """Find a model's count that the audit contradicts, or that their `joint` count has left."""
    if audited and (lie_apart(audited, model) or not model.low <= joint.value <= model.high):
        yield Finding(
            "audit",
            f"The audit puts this period's cases at {audited.low:,.0f} to {audited.high:,.0f}, and "
            f"the model at {model.low:,.0f} to {model.high:,.0f}. The count follows the audit: the "
            "confirmed cases are probably not typical of all cases.",
            COUNTS,
            plain="By the audit, the confirmed cases are probably not typical of all cases.",
        )


def check_saturation(is_hit: Array, n_open: int) -> Iterator[Finding]:
    """Find reviews (n_reviewed,) that nearly all hit, and so have not shown where the cases end."""
    if n_open and len(is_hit) >= FEW_ROWS and is_hit.mean() >= _SATURATED:
        yield Finding(
            "saturated",
            f"{is_hit.sum():,} of {len(is_hit):,} reviews found a case, so they have not reached "
            "the end of the cases, and the count of the rest is least sure. Review on until the "
            "hits thin out, or audit some random rows.",
            COUNTS,
        )


def check_width(
    cases: Estimate, has_audit: bool, has_verdicts: bool, is_stated: bool
) -> Iterator[Finding]:
    """Find a count that cannot be told closely, and say what would narrow it."""
    is_unfounded = not (has_verdicts or is_stated) and cases.high > cases.low + 1
    if cases.high > _WIDE * max(cases.low, 1) or is_unfounded:
        said = (
            f"The number of cases cannot be told closely: it may be {cases.low:,.0f} to "
            f"{cases.high:,.0f}. What would narrow it: "
            f"{'more verdicts' if has_verdicts else 'verdicts on the top of the queue'}, or "
            f"{'a larger audit' if has_audit else 'an audit of random rows'}"
        )
        rate = ", or a stated confirmation_rate" * (not is_stated)
        yield Finding("wide", f"{said}{rate}.", COUNTS, plain=f"{said}.")

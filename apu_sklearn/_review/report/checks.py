"""What is wrong with a review loop's table or its counts, in words that a manager can read."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..._diagnosis.shares import separation
from ..._estimates.rates import Estimate
from ..._sets.sets import Sample
from ..._utils.findings import COUNTS, EVIDENCE, RANKING, Finding
from ..._utils.named import Named
from ..._utils.typing import Array

# An interval whose ends are further apart than this factor gives no order of magnitude.
_WIDE = 5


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


def check_rate(stated: float, found: Estimate) -> Iterator[Finding]:
    """Find a stated confirmation rate outside the interval that the verdicts give."""
    if not found.low <= min(stated, 0.95) <= found.high:
        yield Finding(
            "confirmation_rate",
            f"The stated confirmation_rate is {stated:.0%}, but the verdicts put it near "
            f"{found.value:.0%}. The counts rest on the stated rate: correct it, or leave it "
            '"auto".',
            COUNTS,
        )


def check_counts(
    cases: Estimate, audited: Estimate | None, has_verdicts: bool, is_stated: bool
) -> Iterator[Finding]:
    """Find a count that the audit contradicts, or that cannot be known."""
    if audited and (audited.low > cases.high or audited.high < cases.low):
        yield Finding(
            "audit",
            f"The audit puts this period's cases at {audited.low:,.0f} to {audited.high:,.0f}, and "
            f"the model at {cases.low:,.0f} to {cases.high:,.0f}. Trust the audit: the confirmed "
            "cases are probably not typical of all cases.",
            COUNTS,
        )
    if cases.high > _WIDE * max(cases.low, 1) or not (has_verdicts or is_stated):
        remedies = [
            "more verdicts" if has_verdicts else "verdicts on the top of the queue",
            *([] if is_stated else ["a stated confirmation_rate"]),
            "a larger audit" if audited else "an audit of random rows",
        ]
        yield Finding(
            "wide",
            f"The number of cases cannot be told closely: it may be {cases.low:,.0f} to "
            f"{cases.high:,.0f}. What would narrow it: {', or '.join(remedies)}.",
            COUNTS,
        )

"""When each confirmation came, and so what was known at each period's close."""

from dataclasses import dataclass

import numpy as np

from ..._utils.findings import COUNTS, Finding
from ..._utils.typing import Array
from ...preprocessing._cells import DAY


@dataclass(frozen=True)
class Confirmations:
    """The confirmations that have come, with a vector (n_confirmed,) for each field."""

    #: Their rows' positions in X, ascending.
    rows: Array
    #: Their dates. One that had none has the table's latest.
    dates: Array
    #: Marks those whose date is their own.
    is_dated: Array
    findings: tuple[Finding, ...] = ()


def check_dated_rows(y: Array, confirmed_at: Array, is_filled: Array) -> None:
    """Require that only confirmed rows have a date."""
    if (clash := is_filled & ~y & ~np.isnan(confirmed_at)).any():
        raise ValueError(
            f"confirmed_at has a date at row {np.argmax(clash)}, where y is 0, and at "
            f"{clash.sum() - 1:,} more such rows. Set y to 1 wherever there is a date, or empty "
            "those cells."
        )


def confirmations_before(
    now: float, y: Array, times: Array, confirmed_at: Array, latest: float
) -> Confirmations:
    """Return the confirmations that came before `now`, of the rows marked in y.

    All times are seconds on one clock, and `latest` is the table's latest.
    """
    rows = np.flatnonzero(y & (times < now))
    own, stated = times[rows], confirmed_at[rows]
    # A date with no time of day may lie up to a day before its row.
    is_dated = stated >= own - DAY
    dates = np.where(is_dated, np.maximum(stated, own), latest)
    has_come = dates < now
    faults = {
        "have no date in confirmed_at, so they count from the table's latest date": np.isnan(
            stated
        ),
        "are dated up to a day before their rows, so they count from the row's time": is_dated
        & (stated < own),
        "are dated over a day before their rows, so they count as undated": stated < own - DAY,
    }
    findings = tuple(
        Finding(
            "dates",
            f"{marks.sum():,} confirmation(s), as at row {rows[np.argmax(marks)]}, {fault}. "
            "Correct their dates if you can.",
            COUNTS,
        )
        for fault, all_marks in faults.items()
        if (marks := all_marks & has_come).any()
    )
    return Confirmations(rows[has_come], dates[has_come], is_dated[has_come], findings)

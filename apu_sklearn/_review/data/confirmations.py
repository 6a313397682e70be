"""When each confirmation came, and so what was known at each period's close."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from ..._utils.findings import COUNTS, Finding
from ..._utils.types import Array
from ...preprocessing._cells import DAY

# Confirmations have stopped if a smaller share than this comes of those that their pace foretells,
# and chance would give so few this seldom.
_TRICKLE, _SIGNIFICANCE = 0.1, 1e-3
# Their pace is measured on so many of them, and over a period at least.
_PACE_SAMPLES = 20
# A pause no longer than this needs no remark.
_WEEKEND = 4 * DAY


@dataclass(frozen=True)
class Confirmations:
    """The confirmations that have come, with a vector (n_confirmed,) for each field."""

    #: Their rows' positions in X, ascending.
    rows: Array
    #: Their dates. One that had none has the table's latest.
    dates: Array
    #: Marks those whose date is their own.
    is_dated: Array
    #: The moment up to which they have kept coming.
    horizon: float
    findings: tuple[Finding, ...] = ()


def check_dated_rows(y: Array, confirmed_at: Array, is_filled: Array) -> None:
    """Require that only confirmed rows have a date."""
    if (clash := is_filled & ~y & ~np.isnan(confirmed_at)).any():
        raise ValueError(
            f"confirmed_at has a date at row {np.argmax(clash)}, where y is 0, and at "
            f"{clash.sum() - 1:,} more such rows. Set y to 1 wherever there is a date, or empty "
            "those cells."
        )


def horizon_of(dates: Array, now: float, period: float) -> float:
    """Return the moment after which confirmations stop but for a few strays, or else `now`.

    After each of the dates, the number that has come is tested against a Poisson distribution at
    the pace before it. `period` is the length of one.
    """
    dates = np.sort(dates[dates <= now])
    places, n_until = np.arange(len(dates)), np.searchsorted(dates, dates, "right")
    starts = np.minimum(dates[(places - _PACE_SAMPLES).clip(0)], dates - period)
    pace = (n_until - np.searchsorted(dates, starts, "right")) / (dates - starts)
    while True:
        expected, seen = pace * (now - dates), np.searchsorted(dates, now, "right") - n_until
        stops = np.flatnonzero((expected > 0) & (seen <= _TRICKLE * expected))
        stops = stops[stats.poisson.cdf(seen[stops], expected[stops]) < _SIGNIFICANCE]
        if not len(stops):
            return now
        now = float(dates[stops[-1]])


def confirmations_before(
    now: float, y: Array, times: Array, confirmed_at: Array, last_row: float, period: float
) -> Confirmations:
    """Return the confirmations that came before `now`, of the rows marked in y.

    All times are seconds on one clock, and `last_row` is that of the table's latest row.
    """
    end = np.max(confirmed_at, where=~np.isnan(confirmed_at), initial=last_row)
    latest = max(horizon_of(confirmed_at, float(end), period), last_row)
    rows = np.flatnonzero(y & (times < now))
    own, stated = times[rows], confirmed_at[rows]
    # A date with no time of day may lie up to a day before its row.
    is_dated = stated >= own - DAY
    dates = np.where(is_dated, np.maximum(stated, own), latest)
    has_come = dates < now
    horizon = horizon_of(dates[is_dated & has_come], now if now < np.inf else end, period)
    # Long after the last row, confirmations thin out by themselves.
    is_stray = stated > (
        horizon if horizon < last_row + period else 2 * horizon - own.min(initial=horizon)
    )
    faults = {
        "have no date in confirmed_at, so they count from the table's latest date": np.isnan(
            stated
        ),
        "are dated up to a day before their rows, so they count from the row's time": is_dated
        & (stated < own),
        "are dated over a day before their rows, so they count as undated": stated < own - DAY,
        "are dated long after the others stop, so they count as undated": is_stray,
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
    if min(last_row, now) - horizon > max(period, _WEEKEND):
        said = (
            f"Confirmations stop on {np.datetime64(int(horizon // DAY), 'D')}, for old rows too. "
            "The counts take the later ones to be held up, and not the cases to have stopped."
        )
        findings += (Finding("dates", f"{said} Add them if they have come.", COUNTS, plain=said),)
    is_dated &= dates <= horizon
    return Confirmations(rows[has_come], dates[has_come], is_dated[has_come], horizon, findings)

"""Cutting the rows' times into periods, which are numbered along the calendar."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._utils.compute import row_blocks
from ..._utils.findings import Finding
from ..._utils.types import Array
from ...preprocessing._cells import DAY
from .times import Times

#: From the shortest to the longest.
PERIODS = ("day", "week", "month", "quarter")
# NumPy's unit of each period, and how many of those it has.
_LENGTHS = {"day": ("D", 1), "week": ("D", 7), "month": ("M", 1), "quarter": ("M", 3)}
# Values that leave fewer rows than this to a period are moments, not periods.
_LEAST_ROWS = 3
# After so many empty periods nothing is remembered, so a longer gap counts as this long.
_LONGEST_GAP = 100
# The quarters, months and weeks that a year may have.
_CYCLES = (4, 12, 52, 53)


@dataclass(frozen=True)
class Periods:
    """Each row's period. A period with no rows has a number too."""

    #: From 0; −1 for a row that is left out. (n_samples,)
    numbers: Array
    #: None for a period with no rows.
    names: list[Any]
    #: For dates: each period's first moment, and then the end of the last. (n_periods + 1,)
    edges: Array | None
    #: One of `PERIODS`, or "period".
    unit: str
    findings: tuple[Finding, ...] = ()


def _seconds(moments: Array) -> Array:
    return moments.astype("M8[s]").astype(float)


def _moments(seconds: Array) -> Array:
    return np.floor(seconds).astype(np.int64).astype("M8[s]")


def _calendar_starts(first: float, last: float, period: str) -> Array:
    """Return the first day or month of each period from one moment to another, and of the next."""
    unit, length = _LENGTHS[period]
    start, end = _moments(np.array([first, last])).astype(f"M8[{unit}]").astype(int)
    # 1 January 1970 was a Thursday, and weeks start on Monday.
    start -= (start + 3 * (period == "week")) % length
    return np.arange(start, end + length + 1, length).astype(f"M8[{unit}]")


def _numbered(times: Array, starts: Array, numbers: Array, is_kept: Array) -> Array:
    """Give each kept row the number of the latest start that is not after its time."""
    found = np.empty(len(times), np.int32)
    for rows in row_blocks(len(times), 32):
        places = np.searchsorted(starts, times[rows], "right") - 1
        found[rows] = np.where(is_kept[rows], numbers[places], -1)
    return found


def _cut(times: Array, period: str, is_kept: Array) -> Periods:
    first = np.min(times, where=is_kept, initial=np.inf)
    starts = _calendar_starts(first, np.max(times, where=is_kept, initial=first), period)
    numbers = _numbered(times, _seconds(starts), np.arange(len(starts)), is_kept)
    sizes = np.bincount(numbers[is_kept], minlength=len(starts) - 1)
    # The last empty period that is kept of a long gap lasts until the next rows.
    places = np.arange(len(sizes))
    kept = np.flatnonzero(places - np.maximum.accumulate(places * (sizes > 0)) < _LONGEST_GAP)
    names = [str(starts[k]) if sizes[k] else None for k in kept]
    if len(kept) < len(sizes):
        numbers[is_kept] = np.searchsorted(kept, numbers[is_kept])
    return Periods(numbers, names, _seconds(starts[np.r_[kept, -1]]), period)


def _unwrapped(values: Array, in_order: Array) -> tuple[Array, tuple[Finding, ...]]:
    """Continue months or weeks past the turn of a year. `in_order` are the rows' own values."""
    cycle = next((cycle for cycle in _CYCLES if values[-1] == cycle), None)
    if cycle is None or values[0] != 1 or (values != np.round(values)).any():
        return values, ()
    steps = np.diff(in_order)
    if (np.diff(values) > 1).sum() == 1 and np.diff(values).max() > cycle / 4:
        first = values[np.argmax(np.diff(values)) + 1]
    elif (steps < 0).sum() == 1 and steps.min() == 1 - cycle and in_order[0] > in_order[-1]:
        first = in_order[0]
    else:
        return values, ()
    message = (
        f"The numbers in periods seem to start again at the turn of a year, so {first:g} is taken "
        f"for the first period and {values[values < first][-1]:g} for the last. To be sure, add "
        "the year, as in '2024-03' or '2024-W09'."
    )
    return np.where(values < first, values + cycle, values), (Finding("dates", message),)


def _counted_from_years(values: Array) -> Array:
    """Put numbers such as 202312 and 202401, or 20231231 and 20240101, on an even scale."""
    digits = values.astype(np.int64)
    for scale in (10, 100, 10_000) if (digits == values).all() else ():
        year, part = np.divmod(digits, scale)
        if 1900 <= year[0] <= year[-1] < 2200 and part.all():
            if scale < 10_000:
                return year * part.max() + part
            months = (12 * (year - 1970) + part // 100 - 1).astype("M8[M]")
            return months.astype("M8[D]").astype(int) + part % 100
    return values


def _distinct(times: Times, is_kept: Array) -> Periods:
    """Take each distinct time for a period. A longer step than the usual one holds empty ones."""
    kept = times.values[is_kept]
    values = np.unique(kept)
    if len(values) > max(len(kept) / _LEAST_ROWS, 2):
        raise ValueError(
            f"periods has {len(values):,} distinct values for {len(kept):,} rows. If they are "
            f"dates, set period to one of {list(PERIODS)}; otherwise group them."
        )
    places = values
    findings: tuple[Finding, ...] = ()
    if times.style is None and times.names is None:
        places, findings = _unwrapped(_counted_from_years(values), kept)
    order = np.argsort(places)
    steps = np.diff(places[order])
    usual = np.quantile(steps, 0.25, method="lower") if len(steps) else 0.0
    numbers = np.r_[0, np.cumsum(np.round(steps / usual).clip(1, _LONGEST_GAP))].astype(int)

    names: list[Any] = [None] * (numbers[-1] + 1)
    for number, name in zip(numbers, _names(values[order], times), strict=True):
        names[number] = name
    edges, unit = None, times.unit or "period"
    if times.style is not None:
        # A single period has no step, and lasts as long as the longest that can be stated.
        end = values[-1] + (usual or 92 * DAY)
        edges = np.interp(range(len(names) + 1), np.r_[numbers, len(names)], np.r_[values, end])
    by_row = _numbered(times.values, values, numbers[np.argsort(order)], is_kept)
    return Periods(by_row, names, edges, unit, findings)


def _names(values: Array, times: Times) -> list[Any]:
    if times.names is not None:
        return [times.names[value] for value in values.tolist()]
    if times.style is not None:
        return list(map(str, _moments(values).astype("M8[s]" if (values % DAY).any() else "M8[D]")))
    return (values.astype(np.int64) if (values == np.round(values)).all() else values).tolist()


def cut_periods(times: Times, period: str | None, is_kept: Array) -> Periods:
    """Cut dates by the parameter `period`, or else take each distinct time for a period."""
    if period is None:
        return _distinct(times, is_kept)
    if times.style is None:
        raise ValueError(
            f"period={period!r} cuts dates, but periods holds numbers. Pass dates, or set "
            "period=None."
        )
    if times.unit is None or PERIODS.index(period) > PERIODS.index(times.unit):
        return _cut(times.values, period, is_kept)
    found = _distinct(times, is_kept)
    if period == times.unit:
        return found
    message = (
        f"period={period!r} cannot cut periods, which holds whole {times.unit}s, so those are the "
        "periods. Pass the rows' dates, or set period=None."
    )
    return replace(found, findings=(Finding("dates", message),))

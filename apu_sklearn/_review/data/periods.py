"""Putting the rows' periods in order of time."""

import re
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ..._utils.typing import Array
from ...preprocessing._columns import Column
from ...preprocessing._kinds import reading_of
from ...preprocessing._styles import read

PERIODS = ("day", "week", "month", "quarter")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# A year with a month, a quarter or a week, either way round.
_YEAR, _PART = r"(?P<year>[12]\d{3})", r"(?P<unit>[qwm]?)(?P<part>\d\d?|[a-z]{3,9})"
_FORMS = (re.compile(rf"{_YEAR}(?:\W+|(?=[a-z])){_PART}"), re.compile(rf"{_PART}\W+{_YEAR}"))
# Values that leave fewer rows than this to a period are moments, not periods.
_LEAST_ROWS = 3


def _year_and_part(cell: Any) -> str | None:
    """Spell "03/2024", "Mar 2024" or "Q1 2024" so that it sorts in order of time."""
    for form in _FORMS:
        if match := form.fullmatch(str(cell)):
            unit, part = match["unit"], match["part"]
            if part.isdigit():
                digits = 1 if unit == "q" else 2
                return f"{match['year']}-{unit.strip('m').upper()}{int(part):0{digits}}"
            if (month := (unit + part)[:3]) in _MONTHS:
                return f"{match['year']}-{_MONTHS.index(month) + 1:02}"
    return None


def _cut(seconds: Array, period: str | None) -> Array:
    """Return the start of each moment's period."""
    moments = np.floor(seconds).astype(np.int64).astype("M8[s]")
    days, months = moments.astype("M8[D]"), moments.astype("M8[M]")
    if period == "week":
        # 1 January 1970 was a Thursday, and weeks start on Monday.
        return days - ((days.astype(int) + 3) % 7).astype("m8[D]")
    if period == "quarter":
        return months - (months.astype(int) % 3).astype("m8[M]")
    if period == "month":
        return months
    return days if period == "day" or (days == moments).all() else moments


def _sortable(column: Column, period: str | None) -> Array:
    if column.cells is not None and all(map(_year_and_part, column.cells)):
        keys = column.each(_year_and_part, str)
        is_month = all(key[5:].isdigit() and int(key[5:]) <= 12 for key in set(keys.tolist()))
        if is_month and period in ("month", "quarter"):
            return _cut(keys.astype("M8[s]").astype(float), period)
        return keys
    kind, style, _ = reading_of(column)
    values = read(column, style)[0] if style else np.full(len(column.values), np.nan)
    if not np.isfinite(values).all():
        cell = column.each(lambda cell: cell)[np.argmin(np.isfinite(values))]
        raise ValueError(
            f"periods holds {cell!r}, whose place in time is not clear. Use dates, numbers, "
            "months with their year such as '2024-03', or an ordered categorical."
        )
    if kind == "date":
        return _cut(values, period)
    if period is not None:
        raise ValueError(
            f"period={period!r} cuts dates, but periods holds numbers. Pass dates, or set "
            "period=None."
        )
    return values.astype(np.int64) if (values == np.round(values)).all() else values


def read_periods(periods: Any, period: str | None, filled: Array) -> tuple[Array, list[Any]]:
    """Return each row's period, counted from 0 in order of time, and the periods' names.

    `periods` and `filled` have the shape (n_rows,). An empty row is in period −1.
    """
    series = nw.from_native(periods, series_only=True, pass_through=True)
    order = None
    if isinstance(series, nw.Series):
        if nw.is_ordered_categorical(series):
            order = series.cat.get_categories().to_list()
        # Categories of dates or numbers are read as those.
        column = Column.from_series(series)
        column = replace(column, declared=None) if column.cells else column
    else:
        column = Column.from_array("periods", np.asarray(periods))
    if (gaps := column.gaps & filled).any():
        raise ValueError(
            f"periods has a gap at row {np.argmax(gaps)}, and {gaps.sum()} in all. Give every row "
            "its period, or drop those rows."
        )
    if order is not None and period is None:
        places = {level: place for place, level in enumerate(order)}
        keys = np.array([places[level] for level in series.filter(filled.tolist()).to_list()])
    else:
        column = column.take(np.flatnonzero(filled))
        keys, order = _sortable(column, period), None
    distinct, codes = np.unique(keys, return_inverse=True)
    if len(distinct) > max(len(codes) / _LEAST_ROWS, 2):
        raise ValueError(
            f"periods has {len(distinct):,} distinct values for {len(codes):,} rows. If they are "
            f"dates, set period to one of {list(PERIODS)}; otherwise group them."
        )
    numbers = np.full(len(filled), -1, np.int32)
    numbers[filled] = codes
    if order is not None:
        return numbers, [str(order[key]) for key in distinct]
    return numbers, (distinct.astype(str) if distinct.dtype.kind == "M" else distinct).tolist()

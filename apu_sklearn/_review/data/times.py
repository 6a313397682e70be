"""Reading times: dates, labels such as "Q1 2024", numbers and ordered categories."""

import datetime as dt
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._utils.findings import Finding
from ..._utils.types import Array
from ...preprocessing._cells import DAY
from ...preprocessing._columns import Column, is_missing
from ...preprocessing._kinds import reading_of
from ...preprocessing._styles import Style, read
from .vectors import as_column, cell_at

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# A year with a month, a quarter or a week, either way round.
_YEAR, _PART = r"(?P<year>[12]\d{3})", r"(?P<unit>[qwm]?)(?P<part>\d\d?|[a-z]{3,9})"
_LABELS = re.compile(rf"{_YEAR}(?:\W+|(?=[a-z])){_PART}"), re.compile(rf"{_PART}\W+{_YEAR}")
# pandas writes a week as its first and its last day.
_DAYS = re.compile(r"(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d")


@dataclass(frozen=True)
class Times:
    """A time for each row, which is NaN for a gap."""

    #: For dates, the seconds since 1970 on the clock of the `style`. Otherwise any numbers.
    values: Array
    #: None unless they are dates.
    style: Style | None = None
    #: For labels: the "week", "month" or "quarter" that each stands for, by its first moment.
    unit: str | None = None
    #: For labels and ordered categories: what each value is called.
    names: dict[float, str] | None = None
    findings: tuple[Finding, ...] = ()


def _parts_of(cell: Any) -> tuple[int, str, int] | None:
    """Return the year, the unit's letter if there is one, and the number of a label."""
    for form in _LABELS:
        if match := form.fullmatch(str(cell)):
            if match["part"].isdigit():
                return int(match["year"]), match["unit"], int(match["part"])
            if (month := (match["unit"] + match["part"])[:3]) in _MONTHS:
                return int(match["year"]), "m", _MONTHS.index(month) + 1
    return None


def _label(cell: Any, plain_unit: str) -> tuple[dt.date, str, str] | None:
    """Return a label's first day, its unit and its name. "2024-03" is in the `plain_unit`."""
    if days := _DAYS.fullmatch(str(cell)):
        return dt.date.fromisoformat(days[1]), "week", days[1]
    if (parts := _parts_of(cell)) is None:
        return None
    year, letter, number = parts
    unit = {"": plain_unit, "w": "week", "m": "month", "q": "quarter"}[letter]
    name = f"{year}-{letter.strip('m').upper()}{number:0{1 if unit == 'quarter' else 2}}"
    if unit == "week" and number <= 53:
        # Some calendars have a week 0 or a week 53, which are cut off at the turn of the year.
        monday = dt.date.fromisocalendar(year, 1, 1) + dt.timedelta(weeks=number - 1)
        return monday, unit, name
    month = 3 * number - 2 if unit == "quarter" else number
    return (dt.date(year, month, 1), unit, name) if 1 <= month <= 12 and unit != "week" else None


def _read_labels(column: Column, plain_unit: str | None = None) -> Times | None:
    """Read a column that holds nothing but labels of weeks, months or quarters."""
    cells = [cell for cell in column.cells or () if not is_missing(cell)]
    if not (cells and all(_parts_of(cell) or _DAYS.fullmatch(str(cell)) for cell in cells)):
        return None
    numbers = (parts[2] for cell in cells if (parts := _parts_of(cell)))
    plain_unit = plain_unit or ("week" if max(numbers, default=0) > 12 else "month")
    labels = {cell: found for cell in cells if (found := _label(cell, plain_unit))}
    if len(labels) < len(cells):
        return None
    epoch = dt.date(1970, 1, 1)
    seconds = {cell: float((day - epoch).days * DAY) for cell, (day, _, _) in labels.items()}
    return Times(
        column.each(lambda cell: seconds.get(cell, np.nan), float),
        Style("date"),
        labels[cells[0]][1],
        {seconds[cell]: name for cell, (_, _, name) in labels.items()},
    )


def _refuse_unread(column: Column, values: Array, wanted: str) -> None:
    if (is_unread := ~np.isfinite(values) & ~column.gaps).any():
        row = int(np.argmax(is_unread))
        cell = cell_at(column, row)
        place = f" at row {row}" if len(values) > 1 else ""
        raise ValueError(
            f"{column.name} holds {cell!r}{place}, whose place in time is not clear. Use {wanted}."
        )


def _as_findings(column: Column, warning: str) -> tuple[Finding, ...]:
    return (Finding("dates", f"{column.name} {warning}"),) if warning else ()


def read_times(values: Any, need_dates: bool) -> Times:
    """Read the argument `periods`. Ordered categories keep their order, unless dates are needed."""
    column = as_column(values, "periods")
    if column.order is not None and not need_dates:
        places = {cell: float(place) for place, cell in enumerate(column.order)}
        spelt = zip(column.cells or (), column.spellings or (), strict=True)
        names = {places[cell]: name for cell, name in spelt if cell in places}
        return Times(column.each(lambda cell: places.get(cell, np.nan), float), names=names)
    if labels := _read_labels(column):
        return labels
    kind, style, warning = reading_of(column)
    times = read(column, style)[0] if style else np.full(len(column.values), np.nan)
    wanted = "dates, numbers, months with their year such as '2024-03', or an ordered categorical"
    _refuse_unread(column, times, wanted)
    return Times(times, style if kind == "date" else None, findings=_as_findings(column, warning))


def read_dates(values: Any, name: str, clock: Times) -> Times:
    """Read more dates, on the clock of the rows' own."""
    column, own = as_column(values, name), clock.style or Style("date")
    if column.gaps.all():
        return Times(np.full(len(column.values), np.nan), own)
    if labels := _read_labels(column, clock.unit):
        return labels
    try:
        kind, style, warning = reading_of(column)
    except ValueError:
        # A few dates may not show whether the day comes first, and the rows' own dates do.
        if not own.spelling:
            raise
        kind, style, warning = "date", own._replace(zone=None), ""
    if kind != "date" or style is None:
        style = own._replace(zone=None)
    if (style.zone is None) != (own.zone is None) and name != "now" and clock.unit is None:
        warning = warning or (
            "and periods do not both have a time zone, so they are taken to be on one clock. If "
            "they are not, give both their zones."
        )
    style = style._replace(zone=own.zone or style.zone)
    is_numbers = column.cells is None and column.declared != "date"
    times = np.full(len(column.values), np.nan) if is_numbers else read(column, style)[0]
    _refuse_unread(column, times, "dates as periods holds them, and a gap where there is none")
    return Times(times, style, findings=_as_findings(column, warning))


def read_now(now: Any, clock: Times) -> float:
    """Read one moment, in the terms of the rows' times."""
    if np.ndim(now):
        raise ValueError("now must be one moment, but holds several. Pass a date or a period.")
    cells = np.array([now]) if isinstance(now, np.generic) else [now]
    if clock.style is not None:
        moment = float(read_dates(cells, "now", clock).values[0])
    else:
        column = replace(as_column(cells, "now"), declared=None).as_cells()
        places = {name.casefold(): place for place, name in (clock.names or {}).items()}
        number = read(column, Style("number", "."))[0][0]
        moment = places.get(str(now).strip().casefold(), np.nan) if places else number
    if np.isnan(moment):
        raise ValueError(f"now={now!r} is not a time like those of periods. Pass one that is.")
    return moment

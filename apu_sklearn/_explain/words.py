"""Numbers, dates and cells as a reader would write them."""

import calendar
import datetime as dt
from typing import Any

import numpy as np

from .._utils.types import Array
from ..preprocessing._cells import DAY, is_clock, is_span
from ..preprocessing._columns import Column, is_missing
from ..preprocessing._styles import Style, read
from ..preprocessing._zones import zone_in_words

#: What stands for a missing value.
EMPTY = "empty"
# A longer cell would crowd out the other reasons.
_LONGEST = 60
_UNITS = {"day": DAY, "hour": 3600, "minute": 60, "second": 1}


def rounded(values: Array, spread: float) -> Array:
    """Keep two digits of each value, or more where a column's `spread` is smaller than that."""
    sizes = np.minimum(np.abs(values), spread or np.inf)
    digits = 1 - np.floor(np.log10(np.where(sizes > 0, sizes, 1))).astype(int)
    return np.array([round(v, d) for v, d in zip(values.tolist(), digits.tolist(), strict=True)])


def trimmed(value: float, distance: float, digits: int = 6) -> float:
    """Keep so many digits and any cents, or more to tell a value from one at this `distance`."""
    if not np.isfinite(value) or round(value, 2) == value:
        return value
    sizes = [(abs(value), digits), (distance, 2)]
    return round(
        value, max(0, *(n - 1 - int(np.floor(np.log10(x))) for x, n in sizes if 0 < x < np.inf))
    )


def short(cell: Any) -> str:
    """Return a cell's text on one line of bounded length."""
    text = " ".join(str(cell).split())
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 1]}…"


def name_in_words(name: Any) -> str:
    """Write a column's name, which may be a position or have several levels."""
    if isinstance(name, tuple):
        return short(" ".join(map(str, name)))
    return short(name) if isinstance(name, str) else f"column {name}"


def role_of(column: Column) -> str:
    """Tell whether a column's numbers are the seconds of a "span" or a "clock", or any "number"."""
    cell = next((cell for cell in column.cells or () if not is_missing(cell)), None)
    return "clock" if is_clock(cell) else "span" if column.is_span or is_span(cell) else "number"


def unit_of(seconds: float) -> tuple[str, int]:
    """Return the name and the seconds of the largest unit that a time span has two of."""
    return next((unit for unit in _UNITS.items() if abs(seconds) >= 2 * unit[1]), ("second", 1))


def in_words(value: float, role: str = "number") -> str:
    """Write one of the encoder's numbers, by the `role` of its output or its column."""
    if not np.isfinite(value):
        return str(value)
    if role == "days":
        moment = str(np.datetime64(round(value * DAY), "s"))
        return moment.removesuffix(":00").removesuffix("T00:00").replace("T", " ")
    if role == "weekday":
        return calendar.day_name[round(value)]
    if role in ("hour", "clock"):
        minutes = 60 * value if role == "hour" else value / 60
        return "{:02}:{:02}".format(*divmod(round(minutes), 60))
    if role == "span":
        unit, seconds = unit_of(value)
        return f"{in_words(value / seconds)} {unit}{'' if value == seconds else 's'}"
    # A number of few digits was typed or rounded so. Any other ends in noise.
    if abs(value) < 1e13 and float(f"{value:.13g}") == value:
        return f"{value + 0:,.13g}"
    return f"{value:,.0f}" if 1e5 <= abs(value) < 1e18 else f"{value + 0:,.6g}"


def number_in_words(value: float, role: str, distance: float) -> str:
    """Write a row's number, with the digits that tell it from another at this `distance`."""
    if role != "span":
        return in_words(trimmed(value, distance), role)
    seconds = unit_of(value)[1]
    return in_words(seconds * trimmed(value / seconds, distance / seconds, 3), role)


def cell_in_words(
    column: Column, row: int, style: Style | None = None, distance: float = np.inf
) -> str:
    """Write one cell as the user typed it; but a time with a zone, on the clock that the fit saw.

    `style` is the fit's, and `distance` is a number's from the usual ones.
    """
    zone: dt.tzinfo | None = (style and style.zone) or column.zone
    if style and zone and np.isfinite(clock := read(column.take(np.array([row])), style)[0][0]):
        return f"{in_words(clock / DAY, 'days')} {zone_in_words(zone)}"
    if column.spellings is not None:
        return short(column.spellings[column.values[row]]) or EMPTY
    if column.gaps[row]:
        return EMPTY
    if column.exact is not None:
        return str(column.exact[row])
    value = float(column.values[row])
    if column.declared == "date":
        return in_words(value / DAY, "days")
    return number_in_words(value, role_of(column), distance)

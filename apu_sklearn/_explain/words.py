"""Numbers, dates and cells as a reader would write them."""

import calendar
from typing import Any

import numpy as np

from .._utils.typing import Array
from ..preprocessing._cells import DAY
from ..preprocessing._columns import Column

#: What stands for a gap.
EMPTY = "empty"
# A longer cell would crowd out the other reasons.
_LONGEST = 60


def rounded(values: Array, spread: float) -> Array:
    """Keep two digits of each value, or more where a column's `spread` is smaller than that."""
    sizes = np.minimum(np.abs(values), spread or np.inf)
    digits = 1 - np.floor(np.log10(np.where(sizes > 0, sizes, 1))).astype(int)
    return np.array([round(v, d) for v, d in zip(values.tolist(), digits.tolist(), strict=True)])


def short(cell: Any) -> str:
    """Return a cell's text on one line of bounded length."""
    text = " ".join(str(cell).split())
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 1]}…"


def in_words(value: float, role: str = "number") -> str:
    """Write one of the encoder's numbers, by the `role` of its output."""
    if role == "days" and np.isfinite(value):
        moment = str(np.datetime64(round(value * DAY / 60), "m"))
        return moment.removesuffix("T00:00").replace("T", " ")
    if role == "weekday":
        return calendar.day_name[round(value)]
    if role == "hour":
        return "{:02}:{:02}".format(*divmod(round(60 * value), 60))
    return f"{value:,.0f}" if 1e5 <= abs(value) < 1e18 else f"{value + 0:,.6g}"


def cell_in_words(column: Column, row: int) -> str:
    """Write one cell as the user typed it."""
    if column.spellings is not None:
        return short(column.spellings[column.values[row]]) or EMPTY
    if column.gaps[row]:
        return EMPTY
    value = float(column.values[row])
    return in_words(value / DAY, "days") if column.declared == "date" else in_words(value)

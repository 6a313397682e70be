"""Reading one cell as a number or a date, however it was typed. A misfit reads as NaN."""

import datetime as dt
import re
import unicodedata
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from .._sets.tables import is_gap, tidy

_GAPS = {"", "?", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>"}
_TRUTHS = {"true": 1.0, "false": 0.0}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE = re.compile(
    r"(?:[a-z]{3,9},? (?=[a-z]|\d+ [a-z]))??"
    r"(\d{4}|\d\d?|[a-z]{3,9})[-/., ]+(\d\d?|[a-z]{3,9})[-/., ]+(\d{1,4})"
    r"(?:[t, ]+(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)? ?(?:z|utc|gmt|[-+]\d\d:?\d\d)?)?"
)
_SPAN = re.compile(r"(?:(-?\d+) days?,? \+?)?(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?")
_EPOCH = dt.datetime(1970, 1, 1)
DAY = 86_400


def clean(cell: Any) -> Any:
    """Return None for a gap, and text without its case and stray spaces."""
    if not isinstance(cell, Real | Decimal | dt.date | dt.time | dt.timedelta):
        cell = tidy(cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell))
        return None if cell in _GAPS else cell
    return None if is_gap(cell) else cell


def as_number(cell: Any, decimal: str = ".") -> float:
    """Read a number, a truth value, or a time span or time of day in seconds."""
    if isinstance(cell, Real | Decimal):
        return float(cell)
    if isinstance(cell, dt.timedelta):
        return cell.total_seconds()
    text = unicodedata.normalize("NFKC", str(cell))
    if text in _TRUTHS:
        return _TRUTHS[text]
    if span := _SPAN.fullmatch(text):
        return float(np.array(span.groups("0"), float) @ [DAY, 3600, 60, 1])
    text = re.sub(r"^([-+]?)[$€£] ?| ?[$€£%]$", r"\1", text.replace("−", "-"))
    mark = "[, ']" if decimal == "." else "[. ']"
    whole = rf"[1-9]\d{{0,2}}(?:{mark}\d{{3}})+|\d+"
    if re.fullmatch(
        rf"[-+]?(?:(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?|inf)", text
    ):
        return float(re.sub(mark, "", text).replace(",", "."))
    return np.nan


def as_date(cell: Any, order: str = "dmy") -> float:
    """Read the local date and time, as seconds since 1970. `order` settles 01/02/2024."""
    if not (match := _DATE.fullmatch(str(cell))):
        return np.nan
    first, second, third, hour, minute, seconds, half = match.groups("0")
    year, month, day = third, second, first
    if first.isdigit() and len(first) == 4:
        year, day = first, third
    elif first.isalpha() or (order == "mdy" and second.isdigit() and "." not in match[0][:3]):
        month, day = first, second
    try:
        number = int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
        date = dt.datetime.strptime(
            f"{year} {number} {day}", "%y %m %d" if len(year) == 2 else "%Y %m %d"
        )
    except ValueError:
        return np.nan
    hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half == "pm")
    return (date - _EPOCH).total_seconds() + 3600 * hours + 60 * int(minute) + float(seconds)


def as_word(cell: Any) -> str:
    """Read a category, so that 1, 1.0 and "1" are one. A gap is the empty word."""
    number = as_number(cell)
    word = "" if cell is None else unicodedata.normalize("NFKC", str(cell))
    return word if np.isnan(number) else f"{number:.15g}"

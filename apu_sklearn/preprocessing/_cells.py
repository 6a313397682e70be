"""Reading one cell as a number or a date, in a given style. A misfit reads as NaN."""

import datetime as dt
import re
import unicodedata
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any

from dateutil.parser import parse
from numpy import nan

from ._zones import has_zone, with_plain_offset, zone_named

DAY = 86_400
#: Longer text is no number and no date. So no parser's time grows with a cell's length.
LONGEST = 100
_TRUTHS = {"true": 1.0, "false": 0.0}
_SPAN = re.compile(r"(?:(-?\d+) days?,? \+?)?(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?")
# A sign of currency or per cent at either end, beside the number's own sign.
_UNIT = re.compile(r"^([-+(]?)[a-z]{0,3}\$ ?| ?(?:[a-z]{0,3}\$|%)([-)]?)$")
# Thousands go in threes, but for India's lakhs and crores.
_NUMBERS = {
    point: re.compile(
        rf"[-+]?(?:(?:(?:[1-9]\d{{0,2}}(?:,\d\d)*(?:[{mark} '’]\d{{3}})+|\d+)(?:[{point}]\d*)?"
        rf"|[{point}]\d+)(?:e[-+]?\d+)?|inf)"
    )
    for point, mark in (".,", ",.")
}
# dateutil would also take "10-20" and "1.2.3", so a date must spell three fields with a year.
_DATE = re.compile(r"(\d{4})(?:\W+\w+\W+\d|\d{4}t)|(\d\d?)([-/. ])\d\d?\3\d\d|.*[a-z]{3}.*\b\d\d")


def as_number(cell: Any, point: str = ".") -> float:
    """Read a number, a truth value, or a time span or time of day in seconds."""
    if isinstance(cell, Real | Decimal | dt.timedelta):
        return cell.total_seconds() if isinstance(cell, dt.timedelta) else float(cell)
    if len(text := str(cell)) > LONGEST:
        return nan
    text = "".join("$" if unicodedata.category(c) == "Sc" else c for c in text)
    text = _UNIT.sub(r"\1\2", unicodedata.normalize("NFKC", text).replace("−", "-"))
    if span := _SPAN.fullmatch(text):
        return sum(float(n) * k for n, k in zip(span.groups("0"), (DAY, 3600, 60, 1), strict=True))
    text = re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", text)
    if _NUMBERS[point].fullmatch(text):
        return float(re.sub(rf"[^-+\w{point}]", "", text).replace(",", "."))
    return _TRUTHS.get(text, nan)


def is_span(cell: Any) -> bool:
    """Tell a time span, or a time of day, that `as_number` reads in seconds."""
    if isinstance(cell, str):
        return len(cell) <= LONGEST and bool(_SPAN.fullmatch(cell))
    return isinstance(cell, dt.timedelta | dt.time)


def is_clock(cell: Any) -> bool:
    """Tell one of those that is written as on a clock, with no days."""
    return is_span(cell) and not isinstance(cell, dt.timedelta) and "day" not in str(cell)


def as_moment(cell: Any, order: str = "dmy") -> dt.datetime | None:
    """Read a date with its time and its offset. `order` decides 01/02/2024, or is "ymd"."""
    if isinstance(cell, dt.date):
        return cell if isinstance(cell, dt.datetime) else dt.datetime.combine(cell, dt.time())
    if not (isinstance(cell, str) and len(cell) <= LONGEST and (found := _DATE.match(cell))):
        return None
    # The form that programs write is read fifty times as fast.
    with suppress(ValueError):
        return dt.datetime.fromisoformat(cell.upper())
    is_year_first = order == "ymd"
    is_day_first = not (found[1] or is_year_first) and (order == "dmy" or found[3] == ".")
    try:
        moment = parse(
            with_plain_offset(cell.upper()),
            dayfirst=is_day_first,
            yearfirst=is_year_first,
            default=dt.datetime.min,
            tzinfos=zone_named,
        )
        if f"{moment.year:04}" not in cell:
            # The default's year is left where the cell has none.
            if moment.year == dt.MINYEAR:
                return None
            # dateutil's own century moves with today's date.
            moment = moment.replace(year=1969 + (moment.year - 69) % 100)
    except (ValueError, OverflowError):
        return None
    # It also swaps the fields where the order asked for is impossible.
    first = moment.year % 100 if is_year_first else moment.day if is_day_first else moment.month
    is_whole = f"{moment.year % 100:02}" in cell and len(re.findall(r"\d+", cell)) > 1
    return moment if is_whole and int(found[2] or first) == first else None


def as_date(cell: Any, order: str = "dmy", zone: dt.tzinfo | None = None) -> float:
    """Return the seconds since 1970 on the clock of `zone`, or else on the cell's own."""
    if (moment := as_moment(cell, order)) is None:
        return nan
    if zone and has_zone(moment):
        # The years 1 and 9999, which stand for "never", may have no room to move.
        with suppress(OverflowError):
            moment = moment.astimezone(zone)
    return moment.replace(tzinfo=dt.timezone.utc).timestamp()

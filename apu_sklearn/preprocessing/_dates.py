"""What is inferred from a whole column of dates: the place of the year, and the clock.

A warning is in words that follow the column's name, and is empty if there is none.
"""

import datetime as dt
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._cells import LONGEST, as_moment
from ._zones import UnknownZone, has_zone, zone_in_words

# The first and last fields of a date that may have its year at either end.
_SHORT = re.compile(r"(\d\d)([-/. ])(0?[1-9]|1[0-2]|[a-z]{3})\2(\d\d?)(?![\d:])")
# Numbers up to 31 that lie so far apart are the days of a month, since few tables span 26 years.
_MONTH_SPAN = 26
# So many cells show a column's usual offsets and centuries.
_SAMPLE = 500
_ZEROS = str.maketrans("123456789", "0" * 9)
_FOUR_DIGITS = "Write years in four digits, or convert it with pandas.to_datetime and a format."


def place_of_year(cells: Sequence[Any]) -> tuple[bool, str]:
    """Tell whether the likes of 24/03/15 start with their year, and any warning about that."""
    texts = [cell for cell in cells if isinstance(cell, str) and cell[:2].isdigit()]
    found = [match for cell in texts if (match := _SHORT.match(cell))]
    if 2 * len(found) <= len(texts):
        return False, ""
    ends = np.array([(int(match[1]), int(match[4])) for match in found])
    # A few slips of the hand prove nothing.
    may_be_day = ((ends >= 1) & (ends <= 31)).mean(axis=0) > 0.95
    fills_month = np.ptp(np.where(ends <= 31, ends, np.median(ends, axis=0)), axis=0) >= _MONTH_SPAN
    first_is_day, last_is_day = may_be_day & fills_month
    # 03/25/24 has no month in its middle.
    if not may_be_day[1] or len(found) < 0.95 * len(texts) or (first_is_day and not last_is_day):
        return False, ""
    cell = found[0].string
    if not may_be_day[0] or (last_is_day and not first_is_day):
        return True, f"holds {cell!r}, which is read with its year first. {_FOUR_DIGITS}"
    # 15-Mar-24 is how spreadsheets write a date.
    if found[0][3].isalpha():
        return False, ""
    return (
        False,
        f"holds {cell!r}, which is read with its year last, but may have it first. {_FOUR_DIGITS}",
    )


def some_moments(cells: Sequence[Any], order: str, n: int = _SAMPLE) -> dict[Any, dt.datetime]:
    """Read about n of the cells, and one in each form that any cell has."""
    forms = {
        cell[:LONGEST].translate(_ZEROS)
        if isinstance(cell, str)
        else str(getattr(cell, "tzinfo", None)): cell
        for cell in cells
    }
    some = dict.fromkeys([*cells[:: len(cells) // n + 1], *forms.values()])
    return {cell: moment for cell in some if (moment := as_moment(cell, order or "dmy"))}


def century_warning(moments: dict[Any, dt.datetime]) -> str:
    """Find a two-digit year that is read as over ten years ahead, where little is dated."""
    for cell, moment in moments.items():
        if moment.year > dt.date.today().year + 10 and str(moment.year) not in str(cell):
            return f"holds {cell!r}, which is read as {moment.year}. Write years in four digits."
    return ""


def zone_warning(moments: dict[Any, dt.datetime], zone: dt.tzinfo | None) -> str:
    """Find a time that cannot be put on the column's clock, which is that of any `zone`."""
    for cell, moment in moments.items():
        if isinstance(moment.tzinfo, UnknownZone):
            return (
                f"holds {cell!r}, whose time zone {moment.tzname()} is unknown or has several "
                "meanings, so its clock is read as it stands. Write an offset such as +05:30."
            )
        if has_zone(moment) != (zone is not None):
            return other_clock(f"holds {str(cell)!r}, which has", zone)
    return ""


def other_clock(subject: str, zone: dt.tzinfo | None) -> str:
    """Say that times have a zone where the column has none, or the reverse."""
    if zone is None:
        return (
            f"{subject} a time zone, but fit found none, so the clock is read as it stands. "
            "Convert the times to the clock that fit saw, and drop their zone."
        )
    return (
        f"{subject} no time zone, so the clock is taken to be that of {zone_in_words(zone)}. "
        "Give every time its zone, for instance with tz_localize."
    )

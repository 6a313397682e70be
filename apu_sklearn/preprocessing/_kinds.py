"""What kind of thing a column holds, and what the user should hear of it."""

import re
from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from dateutil.parser import parserinfo

from .._utils.types import Array
from .._validation.joining import mixed_types
from .._validation.sets import FEW_ROWS
from .._validation.tables import LONG
from ._categories import LOST_DIGITS, has_lost_digits, is_long
from ._columns import Column, is_missing
from ._dates import century_warning, place_of_year, some_moments, zone_warning
from ._styles import SLIPS, STYLES, Style, both_ways, infer_spelling
from ._text import count_words
from ._zones import common_zone

# Among fewer rows, values may all differ by chance; and a person would list no more levels.
_MANY = 50
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index|key|nbr|row|unnamed)($|[\W_]))|[a-z]I[dD]$")
# Such as a diagnosis: V57 beside 428.
_CODE = re.compile(r"[a-z]+-?\d[\w.]*|\d+[a-z]\w*")
_MONTHS = "|".join(name.lower() for names in parserinfo.MONTHS for name in names)
# A number with a unit in letters, a year with a day, or a day with no year.
_UNREAD = re.compile(
    r"[^\W\d]{1,4}(\.? \W?|\.)[\d.,' ]+|[\d.,' ]+ [^\W\d]{1,4}\.?|\D{0,4}\d+[.,]\d\d\D{0,4}"
    r"|(?=.{6,40}$)(?=.*(?<!\d)(19|20)\d\d(?!\d)).*(?<!\d)\d\d?(?!\d).*"
    rf"|(?=.*\d)(.*\W)?({_MONTHS})(\W.*)?"
    r"|\d\d?[-/.]\d\d?\.?,? \d\d?:\d\d.*"
)
_DECLARE = "Convert it, or give it a categorical type if that is right."


class Reading(NamedTuple):
    """A column's kind: a number, a date, a category or text."""

    kind: str
    style: Style | None = None
    #: What may be wrong with that, in words that follow the column's name.
    warning: str = ""


def _dates_reading(cells: list[Any], style: Style, warning: str) -> Reading:
    """Add the clock on which the cells are read, and any warning about it or their century."""
    moments = some_moments(cells, style.spelling)
    zone = common_zone(list(moments.values()))
    warnings = warning or century_warning(moments), zone_warning(moments, zone)
    return Reading("date", style._replace(zone=zone), " It also ".join(filter(None, warnings)))


def _typed_reading(column: Column, kind: str) -> Reading | None:
    """Read a column as numbers or dates, if most of its rows are."""
    cells, rows = column.cells or [], column.values[~column.gaps]
    is_year_first, warning = place_of_year(cells) if kind == "date" else (False, "")
    style = Style(kind, "ymd" if is_year_first else "")
    # A look at some rows spares the parsers a column of names.
    some = [both_ways(cells[i], style) for i in rows[:: len(rows) // _MANY + 1]]
    if np.isnan(some).all():
        return None
    found = np.array([both_ways(cell, style) for cell in cells])
    is_stray = np.isnan(found).all(axis=1)
    if is_stray[rows].mean() >= 1 / 2:
        return None
    strays = [str(cells[i]) for i in np.unique(rows[is_stray[rows]])]
    is_coded = sum(bool(_CODE.fullmatch(cell)) for cell in strays) > max(len(strays) / 2, 3)
    is_level = 4 * len(strays) > len(np.unique(rows)) and is_stray[rows].mean() > SLIPS
    if is_coded or is_level:
        warning = f"is mostly {kind}s, but is read as categories for the likes of {strays[0]!r}."
        return Reading("category", None, f"{warning} {_DECLARE}")
    style = Style(kind, style.spelling or infer_spelling(column, kind, found), bool(strays))
    return _dates_reading(cells, style, warning) if kind == "date" else Reading(kind, style)


def _holds_long_ids(column: Column) -> bool:
    """Tell integers of 16 digits or more that are labels, from those that measure time or size."""
    if column.exact is not None:
        exact, numbers = column.exact[~column.gaps], column.values[~column.gaps]
        if np.mean(np.abs(numbers) >= LONG) < 1 / 2:
            return False
    else:
        # A look at some rows spares the other columns a look at every cell.
        some = column.values[:: len(column.values) // (20 * _MANY) + 1]
        if column.cells is None or not any(is_long(column.cells[i]) for i in np.unique(some)):
            return False
        if (are_long := column.each(is_long, bool))[~column.gaps].mean() < 1 / 2:
            return False
        exact = column.each(lambda cell: int(cell) if is_long(cell) else 0)[are_long]
        numbers = exact.astype(float)
    # Times in nanoseconds are mostly round, and else seldom repeat.
    if not (exact % 1000).any():
        return is_named_as_id(column)
    return is_named_as_id(column) or len(np.unique(numbers)) < (1 - SLIPS) * len(numbers)


def reading_of(column: Column) -> Reading:
    """Decide from its type and its cells what a column holds."""
    if column.cells is not None and column.declared:
        return Reading(column.declared)
    if _holds_long_ids(column):
        return Reading("category")
    if column.cells is None:
        kind = column.declared or "number"
        is_rounded = is_named_as_id(column) and has_lost_digits(column)
        return Reading(kind, Style(kind, zone=column.zone), LOST_DIGITS * is_rounded)
    if column.gaps.all():
        return Reading("number", Style("number"))
    for kind in STYLES:
        if found := _typed_reading(column, kind):
            return found
    cells = [str(cell) for cell in column.cells if not is_missing(cell)]
    some, warning = cells[:500], ""
    unread = [cell for cell in some if len(cell) <= 40 and _UNREAD.fullmatch(cell)]
    if len(unread) > max(len(some) / 2, FEW_ROWS):
        warning = (
            f"holds the likes of {unread[0]!r}, which are not read as numbers or dates. {_DECLARE}"
        )
    n_words = np.median([count_words(cell) for cell in some])
    # Labels repeat, whereas sentences seldom do.
    is_varied = len(cells) > max(len(column.values) / 10, 2) or (len(cells) > _MANY and n_words > 3)
    return Reading("text" if n_words >= 2 and is_varied else "category", None, warning)


def is_named_as_id(column: Column) -> bool:
    """Tell whether a column's name says that its numbers are labels."""
    return bool(_ID_NAME.search(str(column.name)))


def identifies_rows(
    column: Column, numbers: Array | None, sets: Array, n_distinct: Callable[[], int], thinning: int
) -> bool:
    """Tell a column of categories, or of `numbers`, that only names the `n_distinct` rows."""
    values = column.values if numbers is None else numbers
    values, sets = values[~column.gaps], sets[~column.gaps]
    if len(values) < _MANY or (values != np.round(values)).any():
        return False
    if len(distinct := np.unique(values)) < _MANY / 3:
        return False
    # Numbers may start again in each set. A few rows may share a name by mistake.
    count = sum(len(np.unique(values[sets == s])) for s in np.unique(sets))
    if count < max(_MANY, len(values) / 10) or count < 0.95 * min(len(values), n_distinct()):
        return False
    # Amounts can all differ too, but are not consecutive.
    return bool(
        numbers is None or np.median(np.diff(distinct)) <= thinning or is_named_as_id(column)
    )


def marks_the_target(seconds: Array, sets: Array) -> bool:
    """Tell whether enough of U_te is dated outside the span of U_tr to pass for rare positives."""
    source, target = (seconds[(sets == name) & ~np.isnan(seconds)] for name in ("U_tr", "U_te"))
    if min(len(source), len(target)) < 10:
        return False
    # By chance alone, 2 / len(source) of it lies outside.
    allowed = min(0.02 + 10 / len(source) + 1 / len(target), 0.5)
    return bool(np.mean((target < source.min()) | (target > source.max())) > allowed)


def check_one_type(column: Column, sets: Array) -> None:
    """Raise if the column holds numbers in one set and text in another."""
    if not any(isinstance(cell, Real) for cell in column.cells or ()):
        return
    is_text = column.each(lambda cell: isinstance(cell, str), bool)
    shares = {
        name: is_text[rows].mean()
        for name in np.unique(sets).tolist()
        if (rows := (sets == name) & ~column.gaps).any()
    }
    numeric, text = ([name for name in shares if shares[name] == share] for share in (0, 1))
    if numeric and text:
        words = column.each(lambda cell: cell)[is_text & (sets == text[0])]
        raise mixed_types(column.name, numeric[0], text[0], words.tolist())

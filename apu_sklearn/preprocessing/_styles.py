"""Inferring once how a column spells its numbers or dates, and then holding each cell to that."""

import datetime as dt
import re
from typing import Any, NamedTuple

import numpy as np

from .._utils.types import Array
from ._cells import as_date, as_number
from ._columns import Column, is_missing

STYLES = {"number": (".", ","), "date": ("dmy", "mdy")}
#: More of a column than this is no slip of the hand.
SLIPS = 0.05


class Style(NamedTuple):
    """How to read a column of numbers or dates. Saved models name its fields."""

    kind: str
    #: One of its `STYLES`, or "ymd" for 24/03/15; or "" if no cell has told them apart.
    spelling: str = ""
    #: Whether the fit met words among them. If not, a word in new rows is an error.
    has_strays: bool = False
    zone: dt.tzinfo | None = None


def both_ways(cell: Any, style: Style) -> tuple[float, float]:
    """Read a cell in each of its kind's spellings."""
    text = cell if isinstance(cell, str) else ""
    if style.kind == "number":
        first = as_number(cell, ".")
        return first, as_number(cell, ",") if "," in text or "." in text else first
    if style.spelling == "ymd":
        return (as_date(cell, "ymd", style.zone),) * 2
    first = as_date(cell, "dmy", style.zone)
    return first, as_date(cell, "mdy", style.zone) if re.match(r"\d\d?\W", text) else first


def infer_spelling(column: Column, kind: str, found: Array) -> str:
    """Return the spelling that the rows prove, from their cells read both ways (n_cells, 2)."""
    cells, fits = column.cells or [], ~np.isnan(found)
    proof = fits & ~fits[:, ::-1]
    rows = np.bincount(column.values, minlength=len(cells)) @ proof
    if rows.min() > max(SLIPS * len(column.values), 1):
        one, other = (cells[i] for i in proof.argmax(axis=0))
        fault = f"holds {one!r} and {other!r}, which spell {kind}s in two ways"
    elif rows[0] != rows[1]:
        return STYLES[kind][np.argmax(rows)]
    elif not (
        doubtful := [
            cells[i] for i in np.flatnonzero(np.ptp(found.clip(-1e300, 1e300), axis=1) > 0)
        ]
    ):
        return ""
    elif len(doubtful) == fits.any(axis=1).sum() and all(map(_is_literal, doubtful)):
        return "."
    else:
        fault = f"holds {doubtful[0]!r}, which can be read as two different {kind}s"
    remedy = "pandas.to_datetime" if kind == "date" else "read_csv's decimal= or thousands="
    raise ValueError(
        f"Column {column.name!r} {fault}. Convert it first, for instance with {remedy}."
    )


def _is_literal(cell: Any) -> bool:
    """Tell a number as programs write it."""
    return bool(re.fullmatch(r"[-+]?\d+\.\d+", str(cell)))


def _read_cell(cell: Any, style: Style) -> tuple[float, bool]:
    """Return a cell's value, and whether it is of the kind at all."""
    if is_missing(cell):
        return np.nan, True
    found = both_ways(cell, style)
    known = {value for value in found if value == value}
    if spelling := style.spelling or "." * _is_literal(cell):
        return found[spelling in (",", "mdy")], bool(known)
    return (*known, np.nan)[0] if len(known) < 2 else np.nan, bool(known)


def read(column: Column, style: Style) -> tuple[Array, list[Any], list[Any]]:
    """Return each row's value, the cells in another spelling, and those of another kind."""
    if column.cells is not None:
        values, is_kind = np.transpose([_read_cell(cell, style) for cell in column.cells])
        lost = [
            (cell, ok) for cell, v, ok in zip(column.cells, values, is_kind, strict=True) if v != v
        ]
        misfits = [cell for cell, ok in lost if ok and not is_missing(cell)]
        return values[column.values], misfits, [cell for cell, ok in lost if not ok]
    if column.zone is None:
        return column.values, [], []
    # Clocks change on the quarter hour.
    starts, codes = np.unique(np.nan_to_num(column.values) // 900 * 900, return_inverse=True)
    utc, zone = dt.timezone.utc, style.zone or column.zone
    offsets = [as_date(dt.datetime.fromtimestamp(t, utc), zone=zone) - t for t in starts.tolist()]
    return column.values + np.array(offsets)[codes], [], []

"""A raw table's columns, and what kind of thing each holds."""

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from .._sets.groups import codes_of
from .._sets.joining import mixed_types
from .._sets.numeric import check_matrix, series_as_floats
from .._sets.tables import is_frame, is_gap
from .._utils.typing import Array, Table
from ._cells import as_date, as_number, clean

#: The ways to read a column of each kind, the usual one first.
READERS: dict[str, Callable[[Any, str], float]] = {"number": as_number, "date": as_date}
_STYLES = {"number": (".", ","), "date": ("dmy", "mdy")}
# A column of numbers or dates may hold this many other words, such as "unknown", as gaps.
_STRAY_WORDS = 3
# Among fewer rows, values may all differ by chance.
_IDENTIFYING_ROWS = 50
# More levels than a person would list.
_MANY_LEVELS = 50
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index|key|nbr|row|unnamed)($|[\W_]))|[a-z]I[dD]$")
_WORD = re.compile(r"\b[^\W\d_]{2,}\b|[\u3040-\u9fff]")


@dataclass(frozen=True, eq=False)
class Column:
    """One column: a number for each row, or else each row's index into the distinct `cells`.

    Saved models name its fields.
    """

    name: Any
    values: Array
    cells: list[Any] | None = None
    #: The kind that the column's type declares, if any.
    declared: str | None = None
    #: Each of the cells as the user first spelt it.
    spellings: list[Any] | None = None

    @classmethod
    def from_objects(
        cls, name: Any, values: Sequence[Any], declared: str | None = None
    ) -> "Column":
        """Read cells of any type."""
        codes = codes_of(value if isinstance(value, Hashable) else str(value) for value in values)
        typed = [values[i] for i in np.unique(codes, return_index=True)[1]]
        cells = list(map(clean, typed))
        first = np.unique(same := codes_of(cells), return_index=True)[1]
        spellings = ["" if is_gap(typed[i]) else str(typed[i]) for i in first]
        return cls(name, same[codes], [cells[i] for i in first], declared, spellings)

    @classmethod
    def from_array(cls, name: Any, values: Array) -> "Column":
        """Read a vector, which may be masked."""
        kind, gaps = values.dtype.kind, np.ma.getmaskarray(values)
        if kind not in "biufmM":
            return cls.from_objects(name, values.tolist())
        values = np.ma.getdata(values)
        if kind in "mM":
            values = (values - np.datetime64(0, "s") if kind == "M" else values) / np.timedelta64(
                1, "s"
            )
        return cls(
            name,
            np.where(gaps, np.nan, values.astype(float)),
            None,
            "date" if kind == "M" else "number",
        )

    @classmethod
    def from_series(cls, series: Any) -> "Column":
        """Read a narwhals series."""
        dtype = series.dtype
        if dtype == nw.Datetime:
            series = series.dt.replace_time_zone(None)
        elif dtype.is_numeric() or dtype == nw.Boolean:
            return cls.from_array(series.name, series_as_floats(series))
        if dtype in (nw.Datetime, nw.Duration):
            return cls.from_array(series.name, series.to_numpy())
        return cls.from_objects(
            series.name,
            series.to_list(),
            "category" if dtype in (nw.Categorical, nw.Enum) else None,
        )

    def each(self, function: Callable[[Any], Any], dtype: Any = object) -> Array:
        """Apply a function to each row's cell, once for each distinct one."""
        column = (
            self if self.cells is not None else Column.from_objects(self.name, self.values.tolist())
        )
        return np.array([function(cell) for cell in column.cells or ()], dtype)[column.values]

    @cached_property
    def gaps(self) -> Array:
        """Mark the rows with no value."""
        return np.isnan(self.values) if self.cells is None else self.each(lambda c: c is None, bool)

    def take(self, rows: Array) -> "Column":
        """Return the given rows."""
        if self.cells is None or self.spellings is None:
            return replace(self, values=self.values[rows])
        kept, values = np.unique(self.values[rows], return_inverse=True)
        cells, spellings = ([each[i] for i in kept] for each in (self.cells, self.spellings))
        return Column(self.name, values, cells, self.declared, spellings)

    def read(self, kind: str, style: str) -> Array:
        """Return numbers or dates, with NaN for a gap or a misfit."""
        if self.cells is None:
            return self.values
        return self.each(lambda cell: READERS[kind](cell, style), float)


def columns_of(table: Table, name: str) -> list[Column]:
    """Split a dense table into columns. A list of strings is one column of text."""
    if is_frame(table):
        return [
            Column.from_series(s) for s in nw.from_native(table, eager_only=True).iter_columns()
        ]
    array = table if np.ma.isMaskedArray(table) else np.asarray(table)
    if array.ndim == 1 and any(isinstance(cell, str | bytes) for cell in array):
        return [Column.from_objects(0, array.tolist(), "text")]
    if array.ndim != 2 or array.dtype.kind == "c" or not array.size:
        # This raises, and names the fault.
        check_matrix(array, name)
    return [Column.from_array(j, values) for j, values in enumerate(array.T)]


def filled_rows(columns: list[Column]) -> Array:
    """Mark the rows that hold something. With one column, a gap is a value like any other."""
    return ~np.all([column.gaps for column in columns], axis=0) | (len(columns) == 1)


def filled_table_rows(table: Table) -> Array:
    """Mark the rows of any table that hold something, reading no more columns than that takes."""
    filled = np.full(table.shape[0], sparse.issparse(table) or table.shape[1:] in ((), (0,), (1,)))
    for j in range(table.shape[1] if len(table.shape) == 2 else 0):
        if filled.all():
            break
        part = nw.from_native(table)[:, [j]].to_native() if is_frame(table) else table[:, [j]]
        filled |= ~columns_of(part, "X")[0].gaps
    if not filled.any():
        raise ValueError("Every cell of X is empty. Check how the table was read.")
    return filled


class Reading(NamedTuple):
    """How to read a column: as a number, a date, a category, text, or not at all."""

    kind: str
    style: str = ""
    #: The words that count as gaps among numbers or dates.
    strays: tuple[Any, ...] = ()


def _typed_reading(column: Column, cells: list[Any], kind: str) -> Reading | None:
    """Return the style in which nearly all the cells are of this kind, if there is one."""
    read, styles = READERS[kind], _STYLES[kind]
    if all(np.isnan(read(cell, style)) for cell in cells[: _STRAY_WORDS + 1] for style in styles):
        return None
    found = np.array([[read(cell, style) for cell in cells] for style in styles])
    misfits = np.isnan(found).sum(axis=1)
    best = int(np.argmin(misfits))
    if misfits[best] > _STRAY_WORDS or 4 * misfits[best] > len(cells):
        return None
    for cell, one, other in zip(cells, *found, strict=True) if misfits[0] == misfits[1] else ():
        if abs(one - other) > 0 and (kind == "date" or "," in cell):
            remedy = (
                "pandas.to_datetime and dayfirst="
                if kind == "date"
                else "read_csv's decimal= or thousands="
            )
            raise ValueError(
                f"Column {column.name!r} holds {cell!r}, which can be read as two different "
                f"{kind}s. Convert the column first, for instance with {remedy}."
            )
    return Reading(
        kind, styles[best], tuple(cells[i] for i in np.flatnonzero(np.isnan(found[best])))
    )


def reading_of(column: Column) -> Reading:
    """Decide from its type and its cells what a column holds."""
    if column.cells is None or column.declared == "text":
        return Reading(column.declared or "number", _STYLES.get(column.declared or "", ("",))[0])
    cells = [cell for cell in column.cells if cell is not None]
    if column.declared is None:
        for kind in READERS:
            if found := _typed_reading(column, cells, kind):
                return found
    some = [str(cell) for cell in cells[:500]]
    n_words = np.median([len(_WORD.findall(cell)) for cell in some]) if some else 0
    # Labels repeat, whereas sentences seldom do.
    is_varied = len(cells) > max(len(column.values) / 10, 2) or (
        len(cells) > _MANY_LEVELS and n_words > 3
    )
    return Reading("text" if n_words >= 2 and is_varied else "category")


def identifies_rows(
    column: Column, reading: Reading, sets: Array, n_distinct: Callable[[], int], thinning: int
) -> bool:
    """Tell a column that only names or numbers the rows. `n_distinct` counts those."""
    if reading.kind not in ("number", "category"):
        return False
    values = column.read("number", reading.style) if reading.kind == "number" else column.values
    values, sets = values[~column.gaps], sets[~column.gaps]
    if len(values) < _IDENTIFYING_ROWS or (values != np.round(values)).any():
        return False
    distinct = np.unique(values)
    # Numbers may start again in each set. A few rows may share a name by mistake.
    count = sum(len(np.unique(values[sets == s])) for s in np.unique(sets))
    if count < max(_IDENTIFYING_ROWS, len(values) / 10) or count < 0.95 * min(
        len(values), n_distinct()
    ):
        return False
    if reading.kind == "category":
        return True
    # Amounts can all differ too, but are not consecutive.
    return bool(np.median(np.diff(distinct)) <= thinning or _ID_NAME.search(str(column.name)))


def check_one_type(column: Column, sets: Array) -> None:
    """Raise if the column holds numbers in one set and text in another."""
    is_text = column.each(lambda cell: isinstance(cell, str), bool)
    shares = {
        name: is_text[rows].mean()
        for name in np.unique(sets).tolist()
        if (rows := (sets == name) & ~column.gaps).any()
    }
    numeric, text = ([name for name in shares if shares[name] == share] for share in (0, 1))
    if numeric and text and any(isinstance(cell, Real) for cell in column.cells or ()):
        words = column.each(lambda cell: cell)[is_text & (sets == text[0])]
        raise mixed_types(column.name, numeric[0], text[0], words.tolist())


def read_strictly(column: Column, reading: Reading, name: str) -> Array:
    """Read numbers or dates, and raise for any other cell that is not a known gap."""
    kind, style, strays = reading
    if column.cells is None:
        if column.declared != kind and not column.gaps.all():
            raise ValueError(
                f"Column {column.name!r} of {name} holds {column.declared}s, but held {kind}s "
                "during fit. Convert it to the same type."
            )
        return column.values
    expected = column.each(lambda cell: cell not in (None, *strays), bool)
    values = column.read(kind, style)
    if not style or np.isnan(values[expected]).any():
        # These rows may have been saved by another program, in the other style.
        other = _typed_reading(column, [c for c in column.cells if c not in (None, *strays)], kind)
        values = column.read(kind, other.style) if other else values
    if (misfits := column.values[expected & np.isnan(values)]).size:
        raise ValueError(
            f"Column {column.name!r} of {name} holds text such as {column.cells[misfits[0]]!r}, "
            f"but held {kind}s during fit. Correct such cells, or leave them empty."
        )
    return values

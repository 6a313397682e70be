"""A raw table's columns, each as its distinct cells."""

import datetime as dt
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._utils.types import Array, Table
from .._validation.tables import (
    GAP_WORDS,
    check_matrix,
    has_long_integers,
    has_long_numbers,
    is_frame,
    is_gap,
    series_as_floats,
    tidy,
)

# Normalising a run of accents takes quadratic time, and no script piles up as many as this.
_MOST_MARKS = 1000
_MARKS = re.compile(r"[^\w\x00-\x7f]+")


def _decoded(cell: bytes) -> str:
    """Return bytes as text if they are that, and else in hexadecimal, which keeps IDs apart."""
    text = cell.decode(errors="replace")
    is_text = "\ufffd" not in text and "".join(text.split()).isprintable() and not text.isspace()
    return text if is_text else f"0x{cell.hex()}"


def _clean(cell: Any) -> Any:
    """Return None for a missing value, and text without its case and stray spaces."""
    if isinstance(cell, str) or not (
        cell is None or isinstance(cell, Real | Decimal | dt.date | dt.time | dt.timedelta)
    ):
        text = tidy(_decoded(cell) if isinstance(cell, bytes) else str(cell))
        if len(text) > _MOST_MARKS:
            text = _MARKS.sub(lambda run: run[0][:_MOST_MARKS], text)
        return None if text in ("", "<na>") else text
    return None if is_gap(cell) else cell


def is_missing(cell: Any) -> bool:
    """Do as `is_blank` for one of a `Column`'s cells, which need no second tidying."""
    return cell is None or cell in GAP_WORDS


def _exact(series: Any) -> Array:
    """Return a narwhals series of long integers or decimals with every digit, and 0 if missing."""
    if series.dtype in (nw.Int64, nw.UInt64):
        return np.array(series.fill_null(0).to_numpy())
    return np.array([0 if is_gap(cell) else cell for cell in series.to_list()], object)


def _order_of(series: Any) -> list[Any] | None:
    """Return the levels of a narwhals series of categories, if they have an order."""
    if isinstance(series.dtype, nw.Enum):
        return list(map(_clean, series.dtype.categories))
    if series.implementation.is_pandas_like():
        # Ordered categories that are no `Enum` are pyarrow's own, which pandas cannot list.
        if not hasattr(series.to_native().dtype, "pyarrow_dtype"):
            return None
        series = nw.from_arrow(series.alias("levels").to_frame(), backend="pyarrow")["levels"]
    is_ordered = nw.is_ordered_categorical(series)
    return list(map(_clean, series.cat.get_categories().to_list())) if is_ordered else None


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
    spellings: list[str] | None = None
    #: For dates of a declared time zone, which the values give as seconds since 1970 in UTC.
    zone: dt.tzinfo | None = None
    #: For integers of 16 digits or more, which the values round: each row's own, and 0 for a
    #: missing value.
    exact: Array | None = None
    #: Whether the values are the seconds of time spans.
    is_span: bool = False
    #: For an ordered categorical, all its levels as cells, from the lowest up.
    order: list[Any] | None = None

    @classmethod
    def from_objects(
        cls, name: Any, values: Sequence[Any], declared: str | None = None
    ) -> "Column":
        """Read cells of any type."""
        try:
            distinct = dict.fromkeys(values, 0)
        except TypeError:
            return cls.from_objects(
                name,
                [
                    v if isinstance(v, Hashable) and not isinstance(v, tuple) else str(v)
                    for v in values
                ],
                declared,
            )
        places: dict[Any, int] = {}
        spellings: list[str] = []
        for value in distinct:
            distinct[value] = places.setdefault(cell := _clean(value), len(places))
            if len(places) > len(spellings):
                spellings.append("" if cell is None else str(value))
        codes = np.fromiter(map(distinct.__getitem__, values), np.intp, len(values))
        return cls(name, codes, list(places), declared, spellings)

    @classmethod
    def from_array(cls, name: Any, values: Array) -> "Column":
        """Read a vector, which may be masked."""
        if (kind := values.dtype.kind) not in "biufmM":
            return cls.from_objects(name, values.tolist())
        if kind in "mM":
            spans = values - np.datetime64(0, "s") if kind == "M" else values
            values = spans / np.timedelta64(1, "s")
        numbers = np.ma.filled(values.astype(float), np.nan)
        exact = np.ma.filled(values, 0).copy() if has_long_integers(np.asarray(values)) else None
        declared = "date" if kind == "M" else "number"
        return cls(name, numbers, None, declared, exact=exact, is_span=kind == "m")

    @classmethod
    def from_series(cls, series: Any) -> "Column":
        """Read a narwhals series."""
        dtype = series.dtype
        if dtype.is_numeric() or isinstance(dtype, nw.Boolean):
            numbers = series_as_floats(series)
            is_long = not dtype.is_float() and has_long_numbers(numbers)
            return cls(
                series.name, numbers, None, "number", exact=_exact(series) if is_long else None
            )
        if isinstance(dtype, nw.Datetime) and dtype.time_zone and len(known := series.drop_nulls()):
            seconds = series_as_floats(series.dt.timestamp("us")) / 1e6
            return cls(series.name, seconds, None, "date", zone=known.item(0).tzinfo)
        if isinstance(dtype, nw.Datetime | nw.Duration):
            return cls.from_array(series.name, series.to_numpy())
        is_declared = isinstance(dtype, nw.Categorical | nw.Enum)
        found = cls.from_objects(series.name, series.to_list(), "category" if is_declared else None)
        return replace(found, order=_order_of(series)) if is_declared else found

    def as_cells(self) -> "Column":
        """Return the column as distinct cells, even if it holds numbers."""
        if self.cells is not None:
            return self
        if self.exact is None:
            distinct, codes = np.unique(self.values, return_inverse=True)
            cells = distinct.tolist()
        else:
            distinct, codes = np.unique(self.exact[~self.gaps], return_inverse=True)
            cells = distinct.tolist() + ([None] if self.gaps.any() else [])
            codes, filled = np.full(len(self.values), len(distinct)), codes
            codes[~self.gaps] = filled
        found = Column.from_objects(self.name, cells)
        spellings = [text.removesuffix(".0") for text in found.spellings or ()]
        return replace(found, values=found.values[codes], spellings=spellings)

    def each(self, function: Callable[[Any], Any], dtype: Any = object) -> Array:
        """Apply a function to each row's cell, once for each distinct one."""
        column = self.as_cells()
        return np.array([function(cell) for cell in column.cells or ()], dtype)[column.values]

    @cached_property
    def gaps(self) -> Array:
        """Mark the rows with no value. A declared category such as "NA" is one."""
        if self.cells is None:
            return np.isnan(self.values)
        words = () if self.declared == "category" else GAP_WORDS
        return self.each(lambda cell: cell is None or cell in words, bool)

    def take(self, rows: Array) -> "Column":
        """Return the given rows, and keep no other row's cell."""
        if self.cells is None or self.spellings is None:
            exact = None if self.exact is None else self.exact[rows]
            return replace(self, values=self.values[rows], exact=exact)
        kept, values = np.unique(self.values[rows], return_inverse=True)
        cells, spellings = ([each[i] for i in kept] for each in (self.cells, self.spellings))
        return Column(self.name, values, cells, self.declared, spellings, order=self.order)


def columns_of(table: Table, name: str) -> list[Column]:
    """Split a dense table into columns. A list of strings is one column of text."""
    if is_frame(table):
        frame = nw.from_native(table, eager_only=True)
        return [Column.from_series(series) for series in frame.iter_columns()]
    array = table if np.ma.isMaskedArray(table) else np.asarray(table)
    if array.ndim == 1 and any(isinstance(cell, str | bytes) for cell in array):
        return [Column.from_objects(0, array.tolist(), "text")]
    if array.ndim != 2 or array.dtype.kind == "c" or not array.size:
        # This raises, and names the fault.
        check_matrix(array, name)
    return [Column.from_array(j, values) for j, values in enumerate(array.T)]

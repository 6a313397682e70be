"""Blank cells and empty rows, as every fit, pipeline, metric and threshold sees them."""

from collections.abc import Iterator
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._utils.typing import Array, Table
from .tables import as_table, is_frame, is_gap, is_sparse, n_rows, tidy

#: How people and programs write a gap.
GAP_WORDS = frozenset(["", "?", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>"])


def is_blank(value: Any) -> bool:
    """Tell whether a cell is a gap, or a word for one."""
    return (
        tidy(value) in GAP_WORDS
        if isinstance(value, str)
        else np.ndim(value) == 0 and is_gap(value)
    )


def _blanks(values: Array) -> Array:
    if values.dtype.kind in "biufmM":
        return np.ma.getmaskarray(values) | np.ma.getdata(values != values)
    return np.array([is_blank(value) for value in values.tolist()], bool)


def _blanks_at(column: Any, rows: Array) -> Array:
    """Mark the blank cells among some rows of an array or of a narwhals series."""
    some = column if len(rows) == len(column) else column[rows]
    if not isinstance(some, nw.Series):
        return _blanks(some)
    if some.dtype.is_numeric() and not some.dtype.is_float():
        return np.asarray(some.is_null().to_numpy(), bool)
    return _blanks(some.to_numpy())


def _columns(table: Table) -> Iterator[Any]:
    """Yield the columns, and first those of numbers, whose gaps are quick to find."""
    if not is_frame(table):
        yield from (table if np.ma.isMA(table) else np.asarray(table)).T
        return
    frame = nw.from_native(table, eager_only=True)
    schema = frame.schema
    yield from map(frame.get_column, sorted(schema, key=lambda name: not schema[name].is_numeric()))


def filled_rows(table: Table) -> Array:
    """Mark the rows that hold something. With one column, a gap is a value like any other."""
    filled = np.ones(table.shape[0], bool)
    if len(table.shape) != 2 or table.shape[1] < 2 or is_sparse(table):
        return filled
    # The first column settles nearly all the rows.
    columns, empty = _columns(table), np.arange(len(filled))
    while len(empty) and (column := next(columns, None)) is not None:
        empty = empty[_blanks_at(column, empty)]
    filled[empty] = False
    return filled


def filled_rows_of(X: Any, n: int) -> Array:
    """Do the same for whatever a pipeline's first step takes, of which only tables are read."""
    is_table = hasattr(X, "shape") or isinstance(X, list | tuple)
    return (
        filled_rows(table)
        if is_table and n_rows(table := as_table(X, "X")) == n
        else np.ones(n, bool)
    )


def check_filled(filled: Array, name: str) -> Array:
    """Require that some row is marked as filled."""
    if not filled.any():
        raise ValueError(f"Every cell of {name} is empty. Check how the table was read.")
    return filled

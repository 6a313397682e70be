"""Blank cells and empty rows, as every fit, pipeline, metric and threshold sees them."""

from collections.abc import Iterator
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from .._utils.typing import Array, Table
from .tables import as_table, is_frame, is_gap, n_rows, tidy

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


def _columns(table: Table) -> Iterator[Array]:
    """Yield each column's cells. Those of numbers only say whether they are gaps."""
    if not is_frame(table):
        yield from table.T
        return
    for series in nw.from_native(table, eager_only=True).iter_columns():
        if series.dtype.is_numeric() and not series.dtype.is_float():
            yield np.where(series.is_null().to_numpy(), np.nan, 0)
        else:
            yield series.to_numpy()


def filled_rows(table: Table) -> Array:
    """Mark the rows that hold something. With one column, a gap is a value like any other."""
    filled = np.ones(table.shape[0], bool)
    if len(table.shape) != 2 or table.shape[1] < 2 or sparse.issparse(table):
        return filled
    columns = _columns(table if is_frame(table) or np.ma.isMA(table) else np.asarray(table))
    # The first column settles nearly all the rows.
    empty = np.flatnonzero(_blanks(next(columns)))
    while len(empty) and (column := next(columns, None)) is not None:
        empty = empty[_blanks(column[empty])]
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

"""The arguments of `fit` that hold a value for each row, or name a column of X."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ..._utils.findings import warn
from ..._utils.types import Array, Table
from ..._validation.tables import column_names, index_of, is_frame, is_gap, tidy
from ...preprocessing._columns import Column

# Cells that NumPy holds as they are.
_NUMERIC = Real | np.datetime64


def is_name(argument: Any) -> bool:
    """Tell a column's name, which may have several levels, from a vector."""
    is_tuple = isinstance(argument, tuple) and len(argument) < 5
    return np.isscalar(argument) or (is_tuple and all(isinstance(part, str) for part in argument))


def find_column(X: Table, name: Any, argument: str, by_position: bool = False) -> int:
    """Return the position of the column that an argument names, whatever its letter case."""
    names = column_names(X) if is_frame(X) else []
    found = [j for j, own in enumerate(names) if own == name]
    found = found or [j for j, own in enumerate(names) if tidy(own) == tidy(name)]
    if len(found) == 1:
        return found[0]
    width = X.shape[1] if len(X.shape) == 2 else 0
    is_position = by_position and isinstance(name, Integral) and not isinstance(name, bool)
    if is_position and -width <= name < width:
        return int(name) % width
    other = f"give a position below {width}" if by_position else "pass a value for each row"
    choice = f"one of {names[:10]}" if names else "a column of a DataFrame"
    raise ValueError(
        f"{argument}={name!r} is not the name of a column of X. Name {choice}, or {other}."
    )


def column_at(X: Table, position: int) -> Any:
    """Return a column of a dense table, as a series or an array."""
    if is_frame(X):
        return nw.from_native(X, eager_only=True).get_column(column_names(X)[position]).to_native()
    return X[:, position] if np.ma.isMaskedArray(X) else np.asarray(X)[:, position]


def cells_named(X: Table, name: Any) -> Any:
    """Return the column of this name of a frame or of a list of dicts, or None if it has none."""
    if isinstance(X, list | tuple) and all(isinstance(row, Mapping) for row in X):
        return [{tidy(key): cell for key, cell in row.items()}.get(tidy(name)) for row in X]
    names = list(map(tidy, column_names(X))) if is_frame(X) else []
    return column_at(X, names.index(tidy(name))) if tidy(name) in names else None


def without_columns(X: Table, names: list[Any]) -> Table:
    """Return a frame without those of the named columns that it has."""
    unwanted = {tidy(name) for name in names}
    dropped = [name for name in column_names(X) if tidy(name) in unwanted]
    return nw.from_native(X, eager_only=True).drop(dropped).to_native() if dropped else X


def as_column(values: Any, name: Any) -> Column:
    """Read a series, an array or a list. Categories are read as the values that they stand for."""
    series = nw.from_native(values, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        column = Column.from_series(series)
    elif isinstance(values, list | tuple) and not all(isinstance(v, _NUMERIC) for v in values):
        column = Column.from_objects(name, values)
    else:
        column = Column.from_array(name, np.ravel(np.asanyarray(values)))
    return replace(column, name=name, declared=None if column.cells else column.declared)


def cell_at(column: Column, row: int) -> Any:
    """Return one cell, to quote it in a message."""
    return column.take(np.array([row])).each(lambda cell: cell)[0]


def labels_of(index: Any) -> Array | None:
    """Return a copy of the labels of a pandas index, if there is one."""
    if hasattr(index, "step"):
        # Asked for its labels, a range would keep them all for good.
        return np.arange(index.start, index.stop, index.step)
    return None if index is None else np.array(index.to_numpy())


def _same_labels(first: Array, second: Array) -> bool:
    """Compare two indexes, in which a gap equals a gap."""
    if first.dtype.kind == "O" or second.dtype.kind == "O":
        pairs = zip(first.tolist(), second.tolist(), strict=True)
        return all(
            a is b or (is_gap(b) if is_gap(a) else not is_gap(b) and a == b) for a, b in pairs
        )
    return bool(((first == second) | ((first != first) & (second != second))).all())


def check_vector(values: Any, name: str, n: int, index: Array | None) -> None:
    """Require a value for each of the n rows of X, in X's order. `index` is X's."""
    series = nw.from_native(values, series_only=True, pass_through=True)
    shape = getattr(series, "shape", None) or np.asarray(values, dtype=object).shape
    if tuple(shape) not in ((n,), (n, 1)):
        raise ValueError(
            f"X and {name} have inconsistent numbers of samples: {name} has shape {shape}, but "
            f"must hold one value for each of the {n} rows of X, of all periods."
        )
    if index is None or (own := labels_of(index_of(values))) is None:
        return
    if not _same_labels(own, index):
        raise ValueError(
            f"The index of {name} is not that of X. Align it with {name}.reindex(X.index), or "
            f"pass {name}.to_numpy() if it is in X's order."
        )


def positions_of(labels: list[Any], name: str, n: int, index: Array | None) -> Array:
    """Return the positions of some labels of X's index. With no index, labels are positions."""
    wanted, own = set(labels), range(n) if index is None else index.tolist()
    found = [(label, row) for row, label in enumerate(own) if label in wanted]
    rows = dict(found)
    if unknown := [label for label in labels if label not in rows]:
        raise ValueError(
            f"{name} names the row {unknown[0]!r}, which X does not have. Name rows as the queue "
            "does: by X's index if it has one, and else by position."
        )
    if len(found) > len(rows):
        raise ValueError(
            f"{name} names rows by labels that the index of X repeats. Pass a value for each row "
            "of X, or fit again after reset_index(drop=True)."
        )
    return np.array([rows[label] for label in labels], np.intp)


def locate(values: Any, name: str, n: int, index: Array | None, partial: bool) -> tuple[Array, Any]:
    """Return the rows of X that a vector is about, and its cells.

    If `partial`, a dict or a pandas Series may hold only some rows, by their labels.
    """
    if partial and isinstance(values, Mapping):
        return positions_of(list(values), name, n, index), list(values.values())
    if partial and (own := labels_of(index_of(values))) is not None:
        # A whole column with a default index may be in X's order without having its labels.
        is_whole = len(own) == n and _same_labels(own, np.arange(n))
        if not is_whole and not (len(own) == n and (index is None or _same_labels(own, index))):
            return positions_of(own.tolist(), name, n, index), values
    check_vector(values, name, n, index)
    return np.arange(n), values


def warn_of_repeated_labels(index: Any) -> None:
    """Warn if X has a pandas index whose labels do not tell its rows apart."""
    if index is not None and not index.is_unique:
        row = int(np.argmax(index.duplicated()))
        warn(
            f"The index of X repeats labels, first at row {row}, so table.loc[queue.index] would "
            "reach other rows too. Go by the positions in the queue's column 'row', or call "
            "reset_index(drop=True) on the table."
        )

"""From a user's table to finite numbers, or to an error that names the fault and its remedy."""

from collections.abc import Iterator
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from .._utils.blocks import RowView, row_blocks
from .._utils.typing import Array, Matrix, Table
from .integers import has_long_integers
from .tables import as_table, column_names, is_frame, is_sparse_frame, refuse_ragged, sparse_columns

_ENCODE = (
    "For raw tables, put apu_sklearn.preprocessing.TableEncoder first in an "
    "apu_sklearn.pipeline.Pipeline, or use AutoAPUClassifier."
)


def _column_name(table: Table, j: int) -> str:
    return repr(column_names(table)[j]) if is_frame(table) else str(j)


def _columns(table: Table) -> Iterator[Array]:
    if not is_frame(table):
        return iter(np.asarray(table).T)
    return (column.to_numpy() for column in nw.from_native(table, eager_only=True).iter_columns())


def series_as_floats(series: Any) -> Array:
    """Return a narwhals series as floats, with NaN for every kind of gap."""
    if series.implementation.is_polars():
        # NumPy has no type for its longest integers.
        series = series.cast(nw.Float64)
    if (values := series.to_numpy()).dtype.kind in "biuf":
        return values.astype(float)
    values = np.full(len(series), np.nan)
    values[~series.is_null().to_numpy()] = series.drop_nulls().to_numpy()
    return values


def _frame_as_array(table: Table) -> Array:
    """Return a frame's numbers, with NaN for every kind of gap."""
    frame = nw.from_native(table, eager_only=True)
    dtypes = frame.schema.dtypes()
    if (
        set(dtypes) in ({nw.Float32()}, {nw.Float64()})
        and (X := frame.to_numpy()).dtype.kind == "f"
    ):
        return X
    X = np.empty(
        frame.shape, np.float32 if all(d == nw.Float32 for d in dtypes) else float, order="F"
    )
    for j, column in enumerate(frame.iter_columns()):
        X[:, j] = series_as_floats(column)
    return X


def _frame_as_csr(frame: Table) -> Matrix:
    """Return a sparse frame's numbers. As in scikit-learn, a cell that is not stored is 0."""
    is_stored_sparse, columns = sparse_columns(frame), []
    for j, (_, column) in enumerate(frame.items()):
        if is_stored_sparse[j]:
            columns.append((column.array.sp_values, column.array.sp_index.indices))
        else:
            values = _frame_as_array(column.to_frame())[:, 0]
            columns.append((values[values != 0], np.flatnonzero(values)))
    values, rows = map(np.concatenate, zip(*columns, strict=True))
    starts = np.cumsum([0, *(len(own) for own, _ in columns)])
    return sparse.csc_matrix((values, rows, starts), frame.shape).tocsr()


def _refuse_text(table: Table, name: str) -> None:
    """Raise for the first column that holds text or dates, if there is one."""
    for j, column in enumerate(_columns(table)):
        if column.dtype.kind in "mM" or (
            column.dtype.kind in "OUST" and any(isinstance(v, str | bytes) for v in column)
        ):
            raise ValueError(
                f"Column {_column_name(table, j)} of {name} holds text or dates, not numbers. "
                f"Drop it, or encode it (OneHotEncoder, TfidfVectorizer). {_ENCODE}"
            )


def as_matrix(table: Table, name: str) -> Matrix:
    """Return numbers, dense or CSR, which may not be finite."""
    refuse_ragged(table, name)
    if len(table.shape) != 2:
        raise ValueError(
            f"Expected a 2D array for {name}, got {len(table.shape)}D array instead. Reshape your "
            f"data with reshape(-1, 1) if it has a single feature. {_ENCODE}"
        )
    if np.ma.isMaskedArray(table) and table.dtype.kind in "biuf":
        table = np.where(table.mask, np.nan, table.data)
    if isinstance(table, RowView | np.memmap) and table.dtype.kind in "biuf":
        return table
    if is_sparse_frame(table):
        table = _frame_as_csr(table)
    if is_frame(table) or table.dtype.kind not in "biuf":
        _refuse_text(table, name)
    if is_frame(table):
        table = _frame_as_array(table)
    X = check_array(
        np.asarray(table) if isinstance(table, np.matrix) else table,
        accept_sparse="csr",
        dtype=None if table.dtype.kind in "biuf" else np.float64,
        ensure_all_finite=False,
        ensure_min_samples=0,
        input_name=name,
    )
    if sparse.issparse(X) and not X.has_canonical_format:
        # scipy would otherwise sort the user's own arrays in place.
        X = X.copy()
        X.sum_duplicates()
    return X


def _check_finite(X: Matrix, name: str, original: Table, allow_nan: bool = False) -> None:
    if X.dtype.kind != "f":
        return
    values = X.data[:, None] if sparse.issparse(X) else X
    for rows in row_blocks(values.shape[0], values.shape[1] * values.dtype.itemsize, 2**20):
        block = values[rows]
        valid = ~np.isinf(block) if allow_nan else np.isfinite(block)
        if valid.all():
            continue
        i, j = np.argwhere(~valid)[0]
        kind = "NaN" if np.isnan(block[i, j]) else "infinity"
        column = X.indices[rows.start + i] if sparse.issparse(X) else j
        raise ValueError(
            f"{name} contains {kind} in column {_column_name(original, column)}. Drop those rows "
            f"or fill them (SimpleImputer); masked cells count as NaN. {_ENCODE}"
        )


def check_matrix(table: Table, name: str, allow_nan: bool = False) -> Matrix:
    """Return finite numbers, dense or CSR. Arrays keep their dtype and are not copied."""
    table = as_table(table, name)
    X = as_matrix(table, name)
    _check_finite(X, name, table, allow_nan)
    return X


def is_finite(X: Matrix) -> bool:
    """Tell whether a matrix holds no NaN and no infinity."""
    try:
        _check_finite(X, "X", X)
    except ValueError:
        return False
    return True


def is_plain(table: Table) -> bool:
    """Tell a table of numbers that need not be taken apart."""
    if isinstance(table, np.ndarray) and has_long_integers(np.asarray(table)):
        return False
    is_array = sparse.issparse(table) or isinstance(table, np.ndarray | RowView)
    return is_array and len(table.shape) == 2 and table.dtype.kind in "biuf"

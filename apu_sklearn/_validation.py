"""From a user's table to finite numbers, or to an error that names the fault and its remedy."""

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from ._data import RowView, row_blocks
from ._tables import as_table, is_frame
from ._typing import Matrix, Table


def _column_name(table: Table, j: int) -> str:
    return repr(list(table.columns)[j]) if is_frame(table) else str(j)


def _refuse_text(table: Table, name: str) -> None:
    """Raise for the first column that holds text or dates, if there is one."""
    for j in range(table.shape[1]):
        column = np.asarray(table.iloc[:, j] if hasattr(table, "iloc") else table[:, j])
        if column.dtype.kind in "mM" or (
            column.dtype.kind in "OUST" and any(isinstance(v, str | bytes) for v in column)
        ):
            raise ValueError(
                f"Column {_column_name(table, j)} of {name} holds text or dates, not numbers. "
                "Drop it, or encode it (OneHotEncoder, TfidfVectorizer) in an "
                "apu_sklearn.pipeline.Pipeline."
            )


def _as_matrix(table: Table, name: str) -> Matrix:
    if len(table.shape) != 2:
        raise ValueError(
            f"Expected a 2D array for {name}, got {len(table.shape)}D array instead. Reshape your "
            "data with reshape(-1, 1) if it has a single feature. Text needs a vectorizer in an "
            "apu_sklearn.pipeline.Pipeline."
        )
    if isinstance(table, RowView | np.memmap) and table.dtype.kind in "biuf":
        return table
    if is_frame(table) or table.dtype.kind not in "biuf":
        _refuse_text(table, name)
    keep = not is_frame(table) and table.dtype.kind in "biuf"
    single = is_frame(table) and all(str(d).lower() == "float32" for d in table.dtypes)
    if hasattr(table, "iloc") and any(dtype == "object" for dtype in table.dtypes):
        table = table.where(table.notna(), np.nan)
    X = check_array(
        np.asarray(table) if isinstance(table, np.matrix) else table,
        accept_sparse="csr",
        dtype=None if keep else np.float32 if single else np.float64,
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
            "or fill them, for instance with SimpleImputer in an apu_sklearn.pipeline.Pipeline."
        )


def check_matrix(table: Table, name: str, allow_nan: bool = False) -> Matrix:
    """Return finite numbers, dense or CSR. Arrays keep their dtype and are not copied."""
    table = as_table(table, name)
    X = _as_matrix(table, name)
    _check_finite(X, name, table, allow_nan)
    return X

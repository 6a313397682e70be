"""Passes over matrices in blocks of rows."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config

from .typing import Array, Matrix

#: Beyond any real value in common units, yet sums of its square still fit in float32.
HUGE = 1e15


class RowView:
    """Scattered rows of a memory-mapped array, read only when they are indexed."""

    def __init__(self, array: Array, rows: Array) -> None:
        self.array, self.rows = array, rows
        self.shape, self.dtype = (len(rows), array.shape[1]), array.dtype

    def __getitem__(self, index: Any) -> Array:
        return self.array[self.rows[index]]

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.asarray(self[:], dtype=dtype)


def float_dtype(matrices: Sequence[Matrix]) -> np.dtype:
    """Return float32 if all the matrices are, else float64."""
    return np.dtype(np.float32 if all(X.dtype == np.float32 for X in matrices) else np.float64)


def normalised(weights: Array) -> Array:
    """Scale each row of weights to a sum of 1."""
    return weights / np.maximum(weights.sum(axis=-1, keepdims=True), np.finfo(float).tiny)


def working_bytes() -> int:
    """Return scikit-learn's `working_memory` in bytes."""
    return int(get_config()["working_memory"] * 2**20)


def row_blocks(n: int, row_bytes: int, block_bytes: int = 2**24) -> Iterator[slice]:
    """Cut n rows into slices of at most `block_bytes`, and well within `working_memory`."""
    # A block and its temporaries take a few times the block's own size.
    size = max(1, min(block_bytes, working_bytes() // 4) // max(row_bytes, 1))
    return (slice(start, min(start + size, n)) for start in range(0, n, size))


def read(X: Matrix, rows: slice, dtype: Any) -> Matrix:
    """Return a block of rows as floats, with no copy where none is needed."""
    whole = sparse.issparse(X) and rows.stop - rows.start == X.shape[0]
    return (X if whole else X[rows]).astype(dtype, copy=False)


def join(blocks: Sequence[Matrix]) -> Matrix:
    """Stack blocks that are all dense or all sparse."""
    if sparse.issparse(blocks[0]):
        return sparse.vstack(blocks, format="csr")
    return np.concatenate(blocks)


def dense(X: Matrix) -> Array:
    """Return a small matrix as an array."""
    return np.asarray(X.toarray() if sparse.issparse(X) else X)


def as_csr(X: Matrix) -> Matrix:
    """Return a dense matrix as a sparse one, and a sparse one as it is."""
    if sparse.issparse(X):
        return X
    array = np.asarray(X)
    # scipy.sparse has no half precision.
    return sparse.csr_matrix(array.astype(np.float32) if array.dtype == np.float16 else array)

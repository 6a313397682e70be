"""Products of a few rows with a large block, which are most of the solver's work.

BLAS first copies both factors of a large product into a layout of its own. With so few rows, that
takes longer than the arithmetic. It can multiply small matrices in place, so the block goes to it
in tiles.
"""

import numpy as np
from scipy import sparse

from .._utils.threads import blas_threads
from .._utils.typing import Array, Matrix

# For up to this many rows, BLAS is faster with one matrix-vector product each.
_VECTOR_ROWS = 3
# The most multiplications that OpenBLAS does in place.
_TILE_WORK = 10**6
# A tile fits a core's own cache, and its rows fill whole vector registers.
_TILE_BYTES, _ROW_MULTIPLE = 2**19, 16
# Tiles run on one thread at about twice the speed, so a larger team does better without them.
_MAX_THREADS = 2


def _tile_rows(n_few: int, X: Array) -> int:
    """Return how many rows of X make a tile, or 0 if tiles would not pay."""
    if not X.flags.c_contiguous or not X.size or blas_threads() > _MAX_THREADS:
        return 0
    rows = min(_TILE_WORK // n_few, _TILE_BYTES // X.itemsize) // X.shape[1]
    return rows - rows % _ROW_MULTIPLE if rows < len(X) else 0


def row_scores(coef: Array, X: Matrix) -> Array:
    """Return ``coef @ X.T``, of shape (n_few, n_rows)."""
    if sparse.issparse(X):
        return (X @ coef.T).T
    if len(coef) <= _VECTOR_ROWS:
        return np.array([X @ row for row in coef])
    if not (size := _tile_rows(len(coef), X)):
        return np.ascontiguousarray((X @ coef.T).T)
    columns, end = np.ascontiguousarray(coef.T), len(X) - len(X) % size
    tiled = X[:end].reshape(-1, size, X.shape[1]) @ columns
    scores = np.empty((len(coef), len(X)), tiled.dtype)
    scores[:, :end], scores[:, end:] = tiled.reshape(end, -1).T, (X[end:] @ columns).T
    return scores


def row_sums(weights: Array, X: Matrix) -> Array:
    """Return ``weights @ X``, of shape (n_few, n_columns)."""
    if sparse.issparse(X):
        return (X.T @ weights.T).T
    if len(weights) <= _VECTOR_ROWS:
        return np.array([row @ X for row in weights])
    if not (size := _tile_rows(len(weights), X)):
        # BLAS is faster when the large matrix is read in the order of its memory.
        return weights @ X if X.flags.c_contiguous else np.ascontiguousarray((X.T @ weights.T).T)
    sums = weights[:, :size] @ X[:size]
    for start in range(size, len(X), size):
        sums += weights[:, start : start + size] @ X[start : start + size]
    return sums

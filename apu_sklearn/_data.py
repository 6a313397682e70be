"""Validated sets, their folds and subsamples, and passes over them in blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config

from ._tables import n_rows, take
from ._typing import Array, Matrix, Table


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


@dataclass(frozen=True)
class Sets:
    """The rows of P, U_tr and perhaps U_te, with positive weights that sum to 1 in each set.

    Random choices depend on the seed and the set's size alone. So when one table serves as both
    unlabeled sets, a row held out of one is held out of the other.
    """

    X: list[Table]
    weights: list[Array]
    seed: int

    @property
    def sizes(self) -> list[int]:
        """The number of rows in each set."""
        return [n_rows(X) for X in self.X]

    @property
    def dtype(self) -> np.dtype:
        """The precision to compute in."""
        return float_dtype(self.X)

    @property
    def source(self) -> "Sets":
        """P and U_tr alone."""
        return Sets(self.X[:2], self.weights[:2], self.seed)

    def take(self, rows: Sequence[Array] | None) -> "Sets":
        """Return the given rows of each set, or all of them for None."""
        if rows is None:
            return self
        rows = rows[: len(self.X)]
        weights = [w[r] / w[r].sum() for w, r in zip(self.weights, rows, strict=True)]
        return Sets([take(X, r) for X, r in zip(self.X, rows, strict=True)], weights, self.seed)

    def folds(self, n_folds: int) -> list[Array]:
        """Assign each row to a shuffled fold of its set."""
        return [np.random.default_rng([self.seed, 0]).permutation(n) % n_folds for n in self.sizes]

    def sample_rows(self, limit: int) -> list[Array]:
        """Choose at most `limit` rows of each set, in order."""
        return [
            np.sort(np.random.default_rng([self.seed, 1]).choice(n, limit, replace=False))
            if n > limit
            else np.arange(n)
            for n in self.sizes
        ]

    def sample(self, limit: int) -> "Sets":
        """Return at most `limit` rows of each set."""
        return self if max(self.sizes) <= limit else self.take(self.sample_rows(limit))

    def pooled(self) -> tuple[Matrix, Array]:
        """Return a copy of all the rows as floats, and weights that give each set equal mass."""
        blocks = [read(X, slice(0, n_rows(X)), self.dtype) for X in self.X]
        return join(blocks), np.concatenate(self.weights) / len(self.X)

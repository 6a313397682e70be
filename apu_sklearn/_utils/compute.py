"""Limits on the work: blocks of rows, the rows that a step reads, and threads."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np
from joblib import effective_n_jobs
from scipy import sparse
from sklearn import get_config
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

from .types import Array, Matrix

# --------------------------------------------------------------------------------------------------
# Passes over matrices in blocks of rows.
# --------------------------------------------------------------------------------------------------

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


# --------------------------------------------------------------------------------------------------
# Products of a few rows with a large block, which are most of the solver's work.
#
# BLAS first copies both factors of a large product into a layout of its own. With so few rows, that
# takes as long as the arithmetic. It multiplies small matrices in place, so the block goes to it in
# tiles, which halves the time in single precision.
# --------------------------------------------------------------------------------------------------

# The most multiplications that OpenBLAS does in place.
_TILE_WORK = 10**6
# With more rows than these, the copy costs less than the tiles.
_FEW_ROWS = 24
# A tile fits a core's own cache, and its rows fill whole vector registers.
_TILE_CELLS, _ROW_MULTIPLE = 2**17, 16


def _tiles(n_few: int, X: Matrix) -> tuple[Array, int]:
    """Return X's first rows as a view (n_tiles, tile_rows, n_features), and their number."""
    size = min(_TILE_WORK // n_few, _TILE_CELLS) // X.shape[1] // _ROW_MULTIPLE * _ROW_MULTIPLE
    is_plain = isinstance(X, np.ndarray) and X.flags.c_contiguous
    if not (is_plain and 1 < n_few <= _FEW_ROWS and 0 < size < len(X)):
        return np.empty(0), 0
    end = len(X) - len(X) % size
    return X[:end].reshape(-1, size, X.shape[1]), end


def row_scores(coef: Array, X: Matrix) -> Array:
    """Return ``coef @ X.T``, of shape (n_few, n_samples)."""
    tiles, end = _tiles(len(coef), X)
    if not end:
        return np.asarray(coef @ X.T)
    tiled = tiles @ np.ascontiguousarray(coef.T)
    return np.ascontiguousarray(np.vstack([tiled.reshape(end, -1), X[end:] @ coef.T]).T)


def row_sums(weights: Array, X: Matrix) -> Array:
    """Return ``weights @ X``, of shape (n_few, n_features)."""
    tiles, end = _tiles(len(weights), X)
    if not end:
        return np.asarray(weights @ X)
    by_tile = weights[:, :end].reshape(len(weights), len(tiles), -1).swapaxes(0, 1)
    return np.asarray((by_tile @ tiles).sum(axis=0) + weights[:, end:] @ X[end:])


# --------------------------------------------------------------------------------------------------
# The most rows of each set that a step reads. Past these, more rows cost time and change little.
#
# The limits differ because the steps measure different things. A quantile or a ranking of
# candidates settles within a few thousand rows, but the share of a rare class needs many more.
# --------------------------------------------------------------------------------------------------

#: Finding each column's centre, spread and ranks.
QUANTILE_ROWS = 1500
#: Ranking candidates that differ widely: feature maps by their risk, or columns by their drift.
RANKING_ROWS = 2000
#: The model of novelty, which needs to see only the larger new kinds.
NOVELTY_ROWS = 3000
#: Estimating the priors and looking for drift, which rest on the tails of the scores.
ESTIMATION_ROWS = 16_000
#: The nodes of the neighbours' graph, from all the sets together. Each row is compared with all.
GRAPH_ROWS = 20_000
#: Weighing and calibrating the blend's base estimators, which reads only their scores.
STACKING_ROWS = 100_000


# --------------------------------------------------------------------------------------------------
# One BLAS and OpenMP thread for small work, and for work that already runs side by side.
#
# A team of threads spins between short tasks. That gains nothing on an idle machine, and on a busy
# one each task waits for a member that has lost its core. Limits are only ever lowered.
# --------------------------------------------------------------------------------------------------

# Below both, a product or a split of a tree lasts about a millisecond or less: shorter than the
# wait for a core on a busy machine.
_MANY_ROWS, _MANY_CELLS = 100_000, 5_000_000

Params = ParamSpec("Params")
T = TypeVar("T")


# Held between reading a limit and lowering it, so that no thread saves another's limit of 1.
_LOWERING = threading.Lock()


@cache
def _pools() -> list[ThreadpoolController]:
    """Return a controller for each loaded library. Finding them takes milliseconds."""
    found = ThreadpoolController()
    return [found.select(filepath=library["filepath"]) for library in found.info()]


@contextmanager
def one_thread() -> Iterator[None]:
    """Run a block with one thread in each pool. It may be nested, and entered by many threads.

    OpenMP's limit is each thread's own, while OpenBLAS has one for the process. Each caller puts
    back only what it lowered, so the user's limits return in whatever order the callers leave.
    """
    with ExitStack() as undo:
        with _LOWERING:
            for pool in _pools():
                if (pool.info()[0]["num_threads"] or 1) > 1:
                    undo.enter_context(pool.limit(limits=1))
        yield


def _size(table: Any) -> tuple[int, int]:
    """Return the rows and the stored cells of a table not yet checked. Anything else has none."""
    if sparse.issparse(table):
        return table.shape[0], table.nnz
    if isinstance(table, list | tuple):
        first = table[0] if table else None
        width = len(first) if isinstance(first, list | tuple | dict) else getattr(first, "size", 1)
        return len(table), len(table) * width
    shape = getattr(table, "shape", None)
    if not (isinstance(shape, tuple) and shape and all(isinstance(n, int) for n in shape)):
        return 0, 0
    return shape[0], shape[0] * (shape[1] if len(shape) > 1 else 1)


def threads_for(*tables: Any) -> AbstractContextManager[None]:
    """Return a context with one thread if the tables are small, and the user's limits if not."""
    sizes = [_size(table) for table in tables]
    # Labels and weights repeat a table's rows, so rows are not added up.
    has_many_rows = any(rows >= _MANY_ROWS for rows, _ in sizes)
    is_large = has_many_rows or sum(cells for _, cells in sizes) >= _MANY_CELLS
    return nullcontext() if is_large else one_thread()


def one_thread_if_small(function: Callable[Params, T]) -> Callable[Params, T]:
    """Decorate an entry point, so that it runs under `threads_for` its arguments."""

    @wraps(function)
    def limited(*args: Params.args, **kwargs: Params.kwargs) -> T:
        with threads_for(*args, *kwargs.values()):
            return function(*args, **kwargs)

    return limited


def _with_one_thread(function: Callable[..., T], *args: Any) -> T:
    with one_thread():
        return function(*args)


def side_by_side(
    function: Callable[..., T],
    tasks: Iterable[tuple[Any, ...]],
    n_jobs: int | None,
    **options: Any,
) -> list[T]:
    """Call a function on each tuple of arguments, by `Parallel(n_jobs, **options)`.

    If several calls run at once, each gets one thread.
    """
    if effective_n_jobs(n_jobs) == 1:
        return [function(*task) for task in tasks]
    # The caller holds the process's limits for all the tasks, and each lowers its thread's own.
    with one_thread():
        calls = (delayed(_with_one_thread)(function, *task) for task in tasks)
        return list(Parallel(n_jobs, **options)(calls))

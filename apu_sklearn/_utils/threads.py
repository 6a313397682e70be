"""One BLAS and OpenMP thread for small work, and for work that already runs side by side.

A team of threads spins between short tasks. That gains nothing on an idle machine, and on a busy
one each task waits for a member that has lost its core. Limits are only ever lowered.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

from joblib import effective_n_jobs
from scipy import sparse
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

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


def blas_threads() -> int:
    """Return how many threads a matrix product may use now."""
    libraries = (pool.lib_controllers[0] for pool in _pools())
    return max((lib.num_threads or 1 for lib in libraries if lib.user_api == "blas"), default=1)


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

"""An order of the rows that does not depend on the one in which they came."""

from collections.abc import Iterator

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from ..._sets.tables import is_frame, take
from ..._utils.typing import Array, Table
from .cells import read_cells
from .keys import joint_keys
from .log import Arguments


def _slices(X: Table) -> Iterator[Table]:
    """Yield each column as a table of its own. A sparse table, or one of text alone, is one."""
    if sparse.issparse(X) or len(X.shape) != 2:
        yield X
        return
    for j in range(X.shape[1]):
        yield nw.from_native(X)[:, j : j + 1].to_native() if is_frame(X) else X[:, j : j + 1]


def _repeated(keys: Array) -> Array:
    _, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return np.asarray(counts[places] > 1)


def by_time_and_cells(arguments: Arguments, rows: Array, confirmed_in: Array) -> Array:
    """Sort some positions in X by their times, and those of one time by a hash of their cells.

    Reading is slow, so each column is read only for the rows that those before it leave tied.
    Exact copies go by `confirmed_in` (n_rows of X,), which a later confirmation only refines.
    """
    times = arguments.times.values[rows]
    keys, tied = times.view(np.int64).copy(), np.arange(len(rows))
    for j, column in enumerate(_slices(arguments.X)):
        if not len(tied := tied[_repeated(keys[tied])]):
            break
        entities = [0] if j in arguments.entities else []
        cells = read_cells(take(column, rows[tied]), entities, lambda _: False, may_hide=False)
        keys[tied] = joint_keys(keys[tied], cells.row_keys())
    return rows[np.lexsort((confirmed_in[rows], keys, times))]

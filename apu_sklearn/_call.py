"""The arguments of `fit`, from either form of call to validated sets."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ._data import RowView, Sets
from ._sets import SET_NAMES, missing_set, read_labels, separate_sets, stacked_rows
from ._tables import as_table, check_alike, is_frame, n_rows, take
from ._typing import Array, Table
from ._validation import check_matrix
from ._warnings import warn

# Nested folds leave out two rows of a set and must still have one to learn from.
_MIN_ROWS = 3
_FEW_ROWS = 10


def _select(X: Table, rows: Array) -> Table:
    """Return the given ascending rows, as a view where that is possible."""
    if len(rows) == n_rows(X):
        return X
    if isinstance(X, np.ndarray) and len(rows) and rows[-1] - rows[0] + 1 == len(rows):
        return X[rows[0] : rows[-1] + 1]
    if isinstance(X, np.memmap) and X.ndim == 2:
        return RowView(X, rows)
    return take(X, rows)


def check_weights(sample_weight: Any, rows: Sequence[Array]) -> list[Array]:
    """Return each set's part of `sample_weight`."""
    if sample_weight is None:
        return [np.ones(len(r)) for r in rows]
    n = sum(map(len, rows))
    wanted = f"one vector of {n} numbers: a weight for each row of every set, in stack order"
    try:
        weights = np.asarray(sample_weight, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must be {wanted}.") from error
    if weights.shape != (n,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but must be {wanted}.")
    for name, r in zip(SET_NAMES, rows, strict=False):
        if not (np.isfinite(weights[r]) & (weights[r] >= 0)).all():
            raise ValueError(
                f"sample_weight is negative, NaN or infinite for rows of {name}. Use weights of 0 "
                "or more."
            )
        if not weights[r].any():
            raise ValueError(
                f"sample_weight is zero for all of {name}, which leaves one class only. Give each "
                "set some non-zero weights."
            )
    return [weights[r] for r in rows]


class Call(NamedTuple):
    """The arguments of `fit`, in one form."""

    #: Each set's rows in the user's own container, those of zero weight included.
    given: list[Table]
    weights: list[Array]
    #: The two classes, if y held ordinary labels.
    labels: Array | None
    #: The same rows as finite numbers, once they have been checked.
    matrices: list[Table] | None = None

    @property
    def tables(self) -> list[Table]:
        """The rows to work on."""
        return self.matrices or self.given

    @property
    def template(self) -> Table:
        """A table to read the columns from."""
        return next(filter(is_frame, self.given), self.given[0])

    def numeric(self) -> "Call":
        """Return the call with its rows as finite numbers, all dense or all CSR."""
        if self.matrices is not None:
            return self
        X = [check_matrix(table, name) for name, table in zip(SET_NAMES, self.given, strict=False)]
        if any(map(sparse.issparse, X)):
            X = [part if sparse.issparse(part) else sparse.csr_matrix(part) for part in X]
        return self._replace(matrices=X)

    def as_given(self) -> "Call":
        """Return the call with its rows in the user's containers."""
        return self._replace(matrices=None)

    def sets(self, seed: int, n_sets: int) -> Sets:
        """Return the rows that carry weight. After two labels, U serves as both unlabeled sets."""
        X, weights = [], []
        for name, table, w in zip(SET_NAMES[:n_sets], self.tables, self.weights, strict=False):
            kept = np.flatnonzero(w)
            _check_size(name, len(kept))
            X.append(_select(table, kept))
            weights.append(w[kept] / w.sum())
        if len(X) < n_sets:
            X, weights = [*X, X[1]], [*weights, weights[1]]
        return Sets(X, weights, seed)


def _check_size(name: str, n: int) -> None:
    if n < _MIN_ROWS:
        raise ValueError(
            f"{name} is too small: it has {n} sample(s) of non-zero weight, and needs at least "
            f"{_MIN_ROWS} rows. Collect more; useful results take dozens."
        )
    if n < _FEW_ROWS:
        warn(f"{name} has only {n} rows, so the result is mostly noise. Collect more.")


def read_call(
    X: Table, y: Any, rest: Sequence[Table], sample_weight: Any = None, *, need_target: bool = True
) -> Call:
    """Find the sets in either form of call, and check all but their entries."""
    given, labels = separate_sets(X, y, rest), None
    if given is None:
        X = as_table(X, "X")
        rows, labels = read_labels(y, n_rows(X))
        X = X.tocsr() if sparse.issparse(X) and X.ndim == 2 else X
        tables = [_select(X, r) for r in rows]
    else:
        named = {name: as_table(t, name) for name, t in zip(SET_NAMES, given, strict=False)}
        check_alike(named)
        tables = list(named.values())
        rows = stacked_rows([n_rows(table) for table in tables])
    if need_target and labels is None and len(tables) < 3:
        raise missing_set("U_te")
    return Call(tables, check_weights(sample_weight, rows), labels)

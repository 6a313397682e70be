"""The arguments of `fit`, from either form of call to validated sets."""

from collections.abc import Sequence
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._utils.blocks import RowView, as_csr, normalised
from .._utils.named import Named
from .._utils.typing import Array, Table
from .gaps import check_filled, filled_rows
from .groups import check_groups, find_groups
from .indexes import check_indexes, check_stacked_indexes
from .labels import merge_labels
from .numeric import check_matrix
from .sets import Sample, Sets
from .splits import fold_numbers, keeping_groups
from .stacking import missing_set, read_labels, separate_sets, stacked_rows
from .tables import as_table, as_tables, column_names, is_frame, n_rows, take

# Nested folds leave out two rows of a set and must still have one to learn from.
_MIN_ROWS = 3


def _select(X: Table, rows: Array) -> Table:
    """Return the given ascending rows, as a view where that is possible."""
    if len(rows) == n_rows(X):
        return X
    if isinstance(X, np.ndarray) and len(rows) and rows[-1] - rows[0] + 1 == len(rows):
        return X[rows[0] : rows[-1] + 1]
    if isinstance(X, np.memmap) and X.ndim == 2:
        return RowView(X, rows)
    return take(X, rows)


def check_weights(sample_weight: Any, rows: Named[Array], filled: Named[Array]) -> Named[Array]:
    """Return each set's part of `sample_weight`, with 0 for the rows that are not `filled`."""
    weights = stated_weights(sample_weight, rows)
    return weights.map_names(lambda name: weights[name] * check_filled(filled[name], name))


def stated_weights(sample_weight: Any, rows: Named[Array]) -> Named[Array]:
    """Return each set's part of `sample_weight`, or ones."""
    if sample_weight is None:
        return rows.map(lambda r: np.ones(len(r)))
    n = sum(map(len, rows))
    wanted = f"one vector of {n} numbers: a weight for each row of every set, in stack order"
    try:
        weights = np.asarray(sample_weight, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must be {wanted}.") from error
    if weights.shape != (n,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but must be {wanted}.")
    for name, r in rows.items():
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
    return rows.map(weights.take)


class FitInput(NamedTuple):
    """The arguments of `fit`, in one form."""

    #: Each set's rows in the user's own container, those of zero weight included.
    given: Named[Table]
    weights: Named[Array]
    #: The two classes, if y held ordinary labels.
    classes: Array | None
    groups: Named[Array] | None
    #: For each set that has any: 1, 0 or `UNKNOWN` for each row.
    labels: dict[str, Array]
    #: Each set's row numbers in the stack.
    rows: Named[Array]
    #: Each row's fold, if `cv` is more than a number.
    folds: Named[Array] | None = None
    #: The same rows as finite numbers, once they have been checked.
    matrices: Named[Table] | None = None
    #: For each of their columns the user's own, if an encoder or a pipeline came between.
    origins: list[Any] | None = None

    @property
    def tables(self) -> Named[Table]:
        """The rows to work on."""
        return self.matrices or self.given

    @property
    def template(self) -> Table:
        """A table to read the columns from."""
        return next(filter(is_frame, self.given), self.given.P)

    @property
    def column_names(self) -> list[Any] | None:
        """What the user calls each column of the rows to work on, if they have names."""
        return self.origins or (column_names(self.template) if is_frame(self.template) else None)

    def numeric(self) -> "FitInput":
        """Return the input with its rows as finite numbers, all dense or all CSR."""
        if self.matrices is not None:
            return self
        X = self.given.map_names(lambda name: check_matrix(self.given[name], name))
        if any(map(sparse.issparse, X)):
            X = X.map(as_csr)
        return self._replace(matrices=X)

    def as_given(self) -> "FitInput":
        """Return the input with its rows in the user's containers."""
        return self._replace(matrices=None, origins=None)

    def split_by(self, cv: Any) -> tuple["FitInput", int]:
        """Return the input with the folds of a splitter or a list of splits, and their number."""
        if isinstance(cv, Integral):
            return self, int(cv)
        folds = fold_numbers(cv, self.given, self.rows, self.groups)
        return self._replace(folds=folds), int(max(map(np.max, folds))) + 1

    def sets(self, seed: int, n_sets: int) -> Sets:
        """Return the rows that carry weight. After two labels, U serves as both unlabeled sets."""
        names = self.given.names[:n_sets]
        kept = Named(**{name: np.flatnonzero(self.weights[name]) for name in names})
        for name, rows in kept.items():
            _check_size(name, len(rows))
        tables = kept.map(lambda rows, table: _select(table, rows), self.tables)
        stated = self.groups and kept.map(lambda rows, groups: groups[rows], self.groups)
        groups = find_groups(tables, stated, self.matrices is not None, trusts_P=False)
        folds = self.folds and keeping_groups(
            kept.map(lambda rows, folds: folds[rows], self.folds), groups
        )

        def sample(name: str) -> Sample:
            weights = normalised(self.weights[name][kept[name]])
            labels = self.labels[name][kept[name]] if name in self.labels else None
            own_groups, own_folds = (None if v is None else v[name] for v in (groups, folds))
            return Sample(tables[name], weights, own_groups, labels, folds=own_folds)

        samples = kept.map_names(sample)
        return Sets(samples.updated(U_te=samples.U_tr) if len(names) < n_sets else samples, seed)


def _check_size(name: str, n: int) -> None:
    if n < _MIN_ROWS:
        raise ValueError(
            f"{name} is too small: it has {n} sample(s) of non-zero weight, and needs at least "
            f"{_MIN_ROWS} rows. Collect more; useful results take dozens."
        )


def read_fit_input(
    X: Table,
    y: Any,
    rest: Sequence[Table],
    sample_weight: Any = None,
    *,
    groups: Any = None,
    y_tr: Any = None,
    y_te: Any = None,
    need_target: bool = True,
) -> FitInput:
    """Find the sets in either form of call, and check all but their entries."""
    marked: dict[str, Array] = {}
    given, classes = separate_sets(X, y, rest), None
    by_row = {"sample_weight": sample_weight, "groups": groups, "y_tr": y_tr, "y_te": y_te}
    if given is None:
        X = as_table(X, "X")
        rows, classes, marked = read_labels(y, n_rows(X))
        check_stacked_indexes(X, rows, by_row)
        X = X.tocsr() if sparse.issparse(X) and X.ndim == 2 else X
        tables, filled = rows.map(partial(_select, X)), rows.map(filled_rows(X).take)
    else:
        tables = as_tables(given)
        rows, filled = stacked_rows(tables.map(n_rows)), tables.map(filled_rows)
        check_indexes(given, by_row)
    if need_target and classes is None and not tables.has_target:
        raise missing_set("U_te")
    return FitInput(
        tables,
        check_weights(sample_weight, rows, filled),
        classes,
        check_groups(groups, rows),
        merge_labels(rows, marked, y_tr, y_te),
        rows,
    )

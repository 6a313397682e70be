"""The arguments of `fit`, from either form of call to validated sets."""

from collections.abc import Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import column_or_1d

from .._utils.compute import RowView, as_csr, normalised
from .._utils.docstrings import document
from .._utils.types import SET_NAMES, Array, Named, Table
from .folds import check_groups, find_groups, fold_numbers, keeping_groups
from .joining import concatenate
from .sets import LABEL_ARGUMENTS, UNKNOWN, Sample, Sets, merge_labels
from .tables import (
    as_table,
    as_tables,
    check_filled,
    check_matrix,
    column_names,
    filled_rows,
    index_of,
    is_frame,
    n_rows,
    stacked_rows,
    take,
)

# --------------------------------------------------------------------------------------------------
# Refusing a Series that would be read by position, though its index says otherwise.
# --------------------------------------------------------------------------------------------------


def _check_index(argument: str, values: Any, owner: str, expected: Any) -> None:
    own = index_of(values)
    if own is None or expected is None or len(own) != len(expected) or own.equals(expected):
        return
    # Aligning could be as wrong as not: a new Series' 0, 1, 2, … may match the labels by accident.
    if own.nlevels == expected.nlevels and own.isin(expected).all():
        raise ValueError(
            f"{argument} has the index of {owner} in another order. Put it in the rows' order "
            f"with .loc, or pass {argument}.to_numpy() if it is in that order already."
        )


def check_indexes(tables: Named[Table], arguments: Mapping[str, Any]) -> None:
    """Hold each Series among the `arguments` to the index of its set, or of all the sets."""
    indexes = tables.map(index_of)
    first, *others = indexes
    whole = None if any(index is None for index in indexes) else first.append(others)
    _check_all(indexes, whole, "the sets", arguments)


def check_stacked_indexes(X: Table, rows: Named[Array], arguments: Mapping[str, Any]) -> None:
    """Do the same for the sets' `rows` of one table."""
    if (whole := index_of(X)) is not None:
        _check_all(rows.map(whole.take), whole, "X", arguments)


def _check_all(indexes: Named[Any], whole: Any, owner: str, arguments: Mapping[str, Any]) -> None:
    labeled = {argument: name for name, argument in LABEL_ARGUMENTS.items()}
    for argument, values in arguments.items():
        if argument not in labeled:
            _check_index(argument, values, owner, whole)
        elif (name := labeled[argument]) in indexes.names:
            _check_index(argument, values, name, indexes[name])


# --------------------------------------------------------------------------------------------------
# The two ways to pass the sets, one by one or stacked, and the conversions between them.
# --------------------------------------------------------------------------------------------------

_MARKED_NAMES = (*SET_NAMES, "U_tr+", "U_tr-", "U_te+", "U_te-")


@document
def stack(
    P: Table, U_tr: Table, U_te: Table | None = None, *, y_tr: Any = None, y_te: Any = None
) -> tuple[Table, Array]:
    """Join the sets into the ``(X, y)`` that stock scikit-learn tools expect.

    Parameters
    ----------
    P, U_tr, U_te : array, sparse matrix, DataFrame or list of str
        Source positives, unlabeled source rows and unlabeled target rows, with the same columns.
        Leave out `U_te` for the estimators that fit two sets.
    {labels}

    Returns
    -------
    X : array, sparse matrix, DataFrame or list of str
        A copy of the rows, in the order given. A DataFrame gets a new index, and each
        categorical column gets the categories of all the sets.
    sets : ndarray of shape (n_samples,)
        ``"P"``, ``"U_tr"`` or ``"U_te"`` for each row. That of a labeled row ends in ``+`` or
        ``-``, so scikit-learn's tools carry the labels along.

    Examples
    --------
    >>> from apu_sklearn import stack
    >>> X, sets = stack([[1, 2]], [[3, 4], [5, 6]], [[7, 8]])
    >>> X.shape, sets.tolist()
    ((4, 2), ['P', 'U_tr', 'U_tr', 'U_te'])
    """
    given = (P, U_tr) if U_te is None else (P, U_tr, U_te)
    tables = as_tables(Named.in_stack_order(given))
    sizes = tables.map(n_rows)
    check_indexes(tables, {"y_tr": y_tr, "y_te": y_te})
    return concatenate(tables), with_labels(np.repeat(sizes.names, list(sizes)), y_tr, y_te)


def with_labels(y: Any, y_tr: Any, y_te: Any) -> Any:
    """Write labels into set names."""
    if y_tr is None and y_te is None:
        return y
    rows, classes, marked = read_labels(y, 0 if y is None else len(y))
    if classes is not None:
        raise ValueError("y_tr and y_te need the sets (P, U_tr, U_te), or their names as y.")
    names = set_names(y).astype("U5")
    for name, labels in merge_labels(rows, marked, y_tr, y_te).items():
        names[rows[name]] = np.array([f"{name}-", f"{name}+", name])[labels]
    return names


def holds_set_names(y: Any) -> bool:
    """Tell whether the labels `y` name sets, as opposed to classes."""
    y = np.asarray(y)
    return y.dtype.kind in "UOT" and bool(np.isin(y.astype(str), _MARKED_NAMES).any())


def set_names(y: Any) -> Array:
    """Return the set of each row of a stack."""
    return np.char.rstrip(np.asarray(y).ravel().astype(str), "+-")


def _is_second_set(X: Table, y: Any) -> bool:
    """Tell whether the second of two arguments holds rows, as opposed to labels."""
    y = as_table(y, "the second argument")
    if sparse.issparse(y) or (len(y.shape) > 1 and y.shape[1:] != (1,)):
        return True
    values = np.asarray(y).ravel()
    # X may be anything that a pipeline's first step takes, so it is read only if y leaves doubt.
    if len(y.shape) == 1 and (values.dtype.kind in "biuf" or str(values[0]) in _MARKED_NAMES):
        return False
    X = as_table(X, "X")
    if len(y.shape) == 1 and len(X.shape) > 1:
        return False
    # What is left is one column, or documents beside documents.
    if n_rows(X) != len(values) or not all(map(np.isscalar, values[:1])):
        return True
    distinct = set(values.tolist())
    return not (len(distinct) <= 2 or distinct <= set(_MARKED_NAMES))


def separate_sets(X: Table, y: Any, rest: Sequence[Table]) -> Named[Table] | None:
    """Return the sets of a call that passed them one by one, or None for ``(X, y)``."""
    if len(rest) > 1:
        raise TypeError(
            f"Expected at most three sets, (P, U_tr, U_te), but got {2 + len(rest)} positional "
            "arguments. Pass sample_weight by keyword."
        )
    if rest:
        for name, table in zip(SET_NAMES, (X, y, *rest), strict=True):
            if table is None:
                raise ValueError(f"{name} is None. Pass all three sets: (P, U_tr, U_te).")
        return Named.in_stack_order((X, y, *rest))
    return Named(P=X, U_tr=y) if y is not None and _is_second_set(X, y) else None


def stacked_with_labels(
    X: Table, y: Any, rest: Sequence[Table], params: dict[str, Any]
) -> tuple[Table, Any, dict[str, Any]]:
    """Return either form of call as ``(X, y)``, with `y_tr` and `y_te` moved into the set names."""
    y_tr, y_te = params.get("y_tr"), params.get("y_te")
    if (tables := separate_sets(X, y, rest)) is not None:
        check_indexes(tables, params)
        X, y = stack(*tables, y_tr=y_tr, y_te=y_te)
    else:
        if params and holds_set_names(y) and index_of(X) is not None:
            check_stacked_indexes(X, read_labels(y, len(X)).rows, params)
        y = with_labels(y, y_tr, y_te)
    # Their index has been checked, and no longer matches that of a new stack.
    others = {
        key: value if tables is None or index_of(value) is None else value.reset_index(drop=True)
        for key, value in params.items()
        if key not in ("y_tr", "y_te")
    }
    return X, y, others


def missing_set(name: str) -> ValueError:
    """Return the error for a call that lacks a set."""
    remedy = " For data with no shift, use PUClassifier." if name == "U_te" else ""
    return ValueError(
        f"{name} is missing. Pass the three sets (P, U_tr, U_te), or the (X, sets) that "
        f"apu_sklearn.stack(P, U_tr, U_te) returns.{remedy}"
    )


class Membership(NamedTuple):
    """The row numbers of each set in a stack, and the two classes if `y` held ordinary labels."""

    rows: Named[Array]
    classes: Array | None
    #: For each set some of whose names end in + or -: its rows' labels.
    marked: dict[str, Array]


def read_labels(y: Any, n_expected: int) -> Membership:
    """Find P, U_tr and, if present, U_te among the stacked rows that `y` describes."""
    if y is None:
        raise ValueError(
            "This estimator requires y to be passed, but the target y is None. Pass the sets "
            "(P, U_tr, U_te), or the (X, sets) that apu_sklearn.stack returns."
        )
    y = np.asarray(y)
    y = column_or_1d(y, warn=not holds_set_names(y[:1]))
    if len(y) != n_expected:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {n_expected} and {len(y)}. y needs one "
            "set name per row. If it was meant as U_tr, give it two dimensions like P."
        )
    if holds_set_names(y):
        return _find_sets(y.astype(str, copy=False))
    lesser, greater = classes = _two_labels(y)
    return Membership(
        Named(P=np.flatnonzero(y == greater), U_tr=np.flatnonzero(y == lesser)), classes, {}
    )


def _find_sets(y: Array) -> Membership:
    if len(unknown := y[~np.isin(y, _MARKED_NAMES)]):
        raise ValueError(
            f"y holds the unknown set name {str(unknown[0])!r}. Use only {SET_NAMES}, as "
            "apu_sklearn.stack does."
        )
    rows = Named.in_stack_order(np.flatnonzero(np.char.startswith(y, name)) for name in SET_NAMES)
    for name in ("P", "U_tr"):
        if not len(rows[name]):
            raise missing_set(name)
    marked = {
        name: np.select([own == f"{name}+", own == f"{name}-"], [1, 0], UNKNOWN)
        for name in LABEL_ARGUMENTS
        if ((own := y[rows[name]]) != name).any()
    }
    return Membership(rows if len(rows.U_te) else Named(P=rows.P, U_tr=rows.U_tr), None, marked)


def _two_labels(y: Array) -> Array:
    remedy = "Pass the sets (P, U_tr, U_te), or the set names that apu_sklearn.stack returns."
    if y.dtype.kind == "f" and not np.isfinite(y).all():
        raise ValueError(f"y contains NaN or infinity. {remedy}")
    kind = type_of_target(y, input_name="y")
    if kind not in ("binary", "multiclass"):
        raise ValueError(f"Unknown label type: y is {kind}. {remedy}")
    labels = np.unique(y)
    if len(labels) < 2:
        raise ValueError(f"y holds one class only, but both P and U are needed. {remedy}")
    if len(labels) > 2:
        encoded = labels.tolist() == [0, 1, 2]
        cause = " A wrapper's label encoding of the set names is a likely cause." if encoded else ""
        raise ValueError(
            f"Only binary classification is supported, but y holds {len(labels)} classes.{cause} "
            f"{remedy}"
        )
    return labels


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

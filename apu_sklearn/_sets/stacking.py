"""The two ways to pass the sets, one by one or stacked, and the conversions between them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import column_or_1d

from .._utils.docstrings import document
from .._utils.named import SET_NAMES, Named
from .._utils.typing import Array, Table
from .indexes import check_indexes, check_stacked_indexes
from .joining import concatenate
from .labels import LABEL_ARGUMENTS, UNKNOWN, merge_labels
from .tables import as_table, as_tables, index_of, n_rows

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
    sets : ndarray of shape (n_rows,)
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


def stacked_rows(sizes: Named[int]) -> Named[Array]:
    """Return the row numbers that sets of these sizes have in a stack."""
    return Named.in_stack_order(np.split(np.arange(sum(sizes)), np.cumsum(list(sizes))[:-1]))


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

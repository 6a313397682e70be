"""From scikit-learn's splitters and lists of splits to a fold for each row."""

import warnings
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from .._utils.checks import check_count
from .._utils.named import Named
from .._utils.typing import Array, Table
from .groups import scramble
from .joining import concatenate
from .tables import take

_STRATIFY = "Pass a number of folds, or StratifiedKFold or StratifiedGroupKFold."


def check_splitter(name: str, cv: Any) -> None:
    """Require a number of folds, a splitter or a list of splits."""
    if isinstance(cv, Integral):
        check_count(name, cv, 2)
    elif isinstance(cv, str | type) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise ValueError(
            f"{name} must be an integer of at least 2, a splitter or a list of splits, but is "
            f"{cv!r}."
        )


def _in_call_order(parts: Named[Any], rows: Named[Array]) -> Any:
    return take(concatenate(parts), np.argsort(np.concatenate(list(rows))))


def fold_numbers(
    cv: Any, tables: Named[Table], rows: Named[Array], groups: Named[Array] | None
) -> Named[Array]:
    """Return the split that tests each row. The splitter gets the stack, with set names as y."""
    names = _in_call_order(rows.map_names(lambda name: np.full(len(rows[name]), name)), rows)
    with warnings.catch_warnings():
        # They are not ignored, since `keeping_groups` sees to them.
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        X, stated = _in_call_order(tables, rows), groups and _in_call_order(groups, rows)
        splits = list(check_cv(cv).split(X, np.asarray(names, str), stated))
    every, folds = np.arange(len(names)), np.full(len(names), -1)
    sides = [
        [np.flatnonzero(side) if side.dtype == bool else side for side in map(np.asarray, split)]
        for split in splits
    ]
    covers = [[test for _, test in sides], *sides]
    if len(sides) < 2 or not all(np.array_equal(np.sort(np.hstack(c)), every) for c in covers):
        raise ValueError(
            f"cv must test each of the {len(names)} stacked rows once, and train on all the "
            f"others, since every row needs a held-out score. {_STRATIFY}"
        )
    for k, (_, test) in enumerate(sides):
        folds[test] = k
    for name, own in rows.items():
        if len(np.unique(folds[own])) < 2:
            raise ValueError(f"cv leaves a split no rows of {name} to train on. {_STRATIFY}")
    return rows.map(folds.take)


def keeping_groups(folds: Named[Array], groups: Named[Array] | None) -> Named[Array]:
    """Move each group whole into the fold of one of its rows, which is picked as if by chance."""
    if groups is None:
        return folds
    codes, stated = np.concatenate(list(groups)), np.concatenate(list(folds))
    order = np.argsort(scramble(np.arange(len(codes), dtype=np.uint64)))
    distinct, first = np.unique(codes[order], return_index=True)
    return groups.map(lambda own: stated[order[first]][np.searchsorted(distinct, own)])

"""Remembering a fit's columns, and holding new rows to them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from .._utils.typing import Array, Table
from .tables import check_rows, check_same_names, column_names, is_frame, tidy, with_spelling


def record_columns(estimator: Any, table: Table) -> None:
    """Set scikit-learn's attributes, and keep the names that it ignores for not being strings."""
    if len(table.shape) == 2:
        validate_data(estimator, table, skip_check_array=True)
    estimator._columns_ = column_names(table) if is_frame(table) else None


def check_columns(estimator: Any, table: Table) -> None:
    """Raise unless the table has the columns that `record_columns` saw."""
    expected = getattr(estimator, "_columns_", None) if is_frame(table) else None
    if expected is not None and column_names(with_spelling(table, expected)) == expected:
        return
    try:
        validate_data(estimator, table, reset=False, skip_check_array=True)
    except ValueError as error:
        raise ValueError(f"{error}\nPass the columns that fit saw, in the same order.") from None
    if expected is not None:
        # scikit-learn reads only names that are strings, and not from every kind of frame.
        check_same_names("X", column_names(table), "the training sets", expected)


def _from_records(records: Sequence[Any], names: list[Any]) -> Array:
    """Pick each dict's cells by name."""
    table = np.empty((len(records), len(names)), object)
    for i, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise ValueError(
                f"Row {i} of X is not a dict, as the first is. Give all rows one form."
            )
        if not all(name in record for name in names):
            record = {tidy(str(key)): value for key, value in record.items()} | dict(record)
        for j, name in enumerate(names):
            if (key := name if name in record else tidy(str(name))) not in record:
                raise ValueError(f"Row {i} of X lacks the key {name!r}. Give it a value, or None.")
            table[i, j] = record[key]
    return table


def checked_rows(estimator: Any, X: Table) -> Table:
    """Return new rows as a table of the fitted columns. Dicts are read by name, if it had names."""
    names = getattr(estimator, "_columns_", None)
    if names and isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        return _from_records(X, names)
    if len((table := check_rows(X)).shape) == 2:
        check_columns(estimator, table)
    return table


def input_names(estimator: Any, given: Any) -> list[str]:
    """Return the names of the fitted columns, for `get_feature_names_out`."""
    check_is_fitted(estimator)
    count = getattr(estimator, "n_features_in_", 1)
    if given is None:
        return [
            str(name)
            for name in getattr(estimator, "_columns_", None) or (f"x{j}" for j in range(count))
        ]
    if list(given) != list(getattr(estimator, "feature_names_in_", given)):
        raise ValueError("input_features is not equal to feature_names_in_.")
    if len(given) != count:
        raise ValueError("input_features should have length equal to n_features_in_.")
    return list(given)

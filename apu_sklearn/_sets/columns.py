"""Remembering a fit's columns, and holding new rows to them."""

from typing import Any

from sklearn.utils.validation import check_is_fitted, validate_data

from .._utils.typing import Table
from .tables import check_same_names, column_names, is_frame, with_spelling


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

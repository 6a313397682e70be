"""Refusing a Series that would be read by position, though its index says otherwise."""

from collections.abc import Mapping
from typing import Any

from .._utils.named import Named
from .._utils.typing import Array, Table
from .labels import LABEL_ARGUMENTS
from .tables import index_of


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

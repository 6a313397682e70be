"""What the user knows of each row, from the arguments of `fit` and `update`."""

from dataclasses import dataclass, replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import column_or_1d

from ..._sets.gaps import check_filled, filled_rows
from ..._sets.groups import group_codes
from ..._sets.labels import UNKNOWN, check_labels
from ..._sets.tables import column_names, index_of, is_frame, is_gap, n_rows, tidy
from ..._utils.typing import Array, Table
from ...preprocessing._columns import Column
from ...preprocessing._styles import Style, read
from .periods import read_periods


@dataclass(frozen=True, eq=False)
class Labels:
    """A vector (n_rows,) for each thing known of X's rows. Saved models name its fields."""

    #: From 0, in order of time; −1 for an empty row.
    period: Array
    names: list[Any]
    confirmed: Array
    #: 1, 0 or `UNKNOWN`.
    verdicts: Array
    #: NaN outside an audit.
    draw_chances: Array
    #: The labels of a pandas index, and its levels' names.
    index: Array | None = None
    index_names: tuple[Any, ...] = ()

    @property
    def now(self) -> Array:
        """The positions of the last period's rows."""
        return np.flatnonzero(self.period == len(self.names) - 1)

    @property
    def found(self) -> Array:
        """Marks the known positives."""
        return self.confirmed | (self.verdicts == 1)

    @property
    def is_open(self) -> Array:
        """Marks the rows that have no verdict and are not confirmed."""
        return ~self.confirmed & (self.verdicts == UNKNOWN)

    def with_verdicts(self, verdicts: Any, draw_chances: Any) -> "Labels":
        """Check both columns, and return labels that hold them."""
        n = len(self.period)
        known, chances = np.full(n, UNKNOWN, np.int8), np.full(n, np.nan, np.float32)
        if verdicts is not None:
            _check_vector(verdicts, "verdicts", n, self.index)
            known = check_labels(verdicts, "verdicts", "X", n)
        if (clash := self.confirmed & (known == 0)).any():
            raise ValueError(
                f"Row {np.argmax(clash)} is confirmed in y but has 0 in verdicts, as do "
                f"{clash.sum() - 1} more. Change the verdict to 1 or to unknown, or correct y."
            )
        if draw_chances is not None:
            _check_vector(draw_chances, "draw_chances", n, self.index)
            column = Column.from_array("draw_chances", np.ravel(draw_chances))
            chances = read(column, Style("number", "."))[0].astype(np.float32)
            if (bad := ~column.gaps & ~((chances > 0) & (chances <= 1))).any():
                raise ValueError(
                    f"draw_chances holds {np.ravel(draw_chances)[np.argmax(bad)]} at row "
                    f"{np.argmax(bad)}. Give the audit's rows their draw_chance, above 0 and at "
                    "most 1, and all other rows NaN."
                )
        return replace(self, verdicts=known, draw_chances=chances)


def _check_vector(values: Any, name: str, n: int, index: Array | None) -> None:
    """Require a value for each row of X, in X's order."""
    if (shape := np.asarray(values).shape) not in ((n,), (n, 1)):
        raise ValueError(
            f"X and {name} have inconsistent numbers of samples: {name} has shape {shape}, but "
            f"must hold one value for each of the {n} rows of X, of all periods."
        )
    own = index_of(values)
    if index is not None and own is not None and not np.array_equal(own.to_numpy(), index):
        raise ValueError(
            f"The index of {name} is not that of X. Align it with {name}.reindex(X.index), or "
            f"pass {name}.to_numpy() if it is in X's order."
        )


def _refuse_own_column(X: Table, values: Any, name: str) -> None:
    """Raise if X still holds the column that an argument was taken from."""
    label = getattr(values, "name", None)
    if is_frame(X) and label in column_names(X):
        own = nw.from_native(X, eager_only=True).get_column(label).to_native()
        if np.array_equal(np.asarray(own).astype(str), np.asarray(values).astype(str)):
            raise ValueError(
                f"X holds the column {label!r}, which is {name} itself, so the model would learn "
                "nothing else. Drop it from X."
            )


def _read_confirmed(y: Any) -> tuple[Array, Array]:
    """Return which rows are confirmed, and the two classes."""
    remedy = "Use 1 for the rows that are confirmed from outside, and 0 for all others."
    y = column_or_1d(y, warn=True)
    if y.dtype.kind in "fO" and any(is_gap(v) or v in (np.inf, -np.inf) for v in set(y.tolist())):
        raise ValueError(f"y contains NaN or infinity. {remedy}")
    if y.dtype.kind == "O" and not isinstance(y[0], str):
        y = np.array(y.tolist())
    if (kind := type_of_target(y, input_name="y")) not in ("binary", "multiclass"):
        raise ValueError(f"Unknown label type: y is {kind}. {remedy}")
    labels, codes = np.unique(y, return_inverse=True)
    words, first, same = np.unique(
        [tidy(label) for label in labels.tolist()], return_index=True, return_inverse=True
    )
    if len(words) > 2:
        raise ValueError(
            f"Only binary classification is supported, but y holds {len(words)} classes. {remedy}"
        )
    if len(words) == 2:
        return same[codes] == 1, labels[first]
    if words[0] not in (0, "0", "no", "false"):
        raise ValueError(f"y holds one class only, {labels[0]}. {remedy}")
    return np.zeros(len(y), bool), np.array([0, 1]).astype(bool if y.dtype == bool else int)


def split_periods(X: Table, periods: Any) -> tuple[Table, Any, Any]:
    """Return the features, the periods as a vector, and the name of their column if X had one."""
    if periods is None or not np.isscalar(periods):
        return X, periods, None
    names = column_names(X) if is_frame(X) else []
    found = [name for name in names if name == periods] or [
        name for name in names if tidy(name) == tidy(periods)
    ]
    if len(found) != 1:
        raise ValueError(
            f"periods={periods!r} is not the name of a column of X. Name one of a DataFrame's "
            "columns, or pass a vector with each row's period."
        )
    frame = nw.from_native(X, eager_only=True)
    return frame.drop(found).to_native(), frame.get_column(found[0]).to_native(), found[0]


def read_labels(
    X: Table,
    y: Any,
    periods: Any,
    period: str | None,
    verdicts: Any,
    draw_chances: Any,
    groups: Any,
) -> tuple[Labels, Array, Array | None]:
    """Check the vectors of `fit` against X. Return them, the two classes and each row's group."""
    if y is None:
        raise ValueError(
            "This estimator requires y to be passed, but the target y is None. Pass 1 for the rows "
            "that are confirmed from outside, and 0 for all others."
        )
    if periods is None and period is not None:
        raise ValueError(f"period={period!r} needs the rows' dates. Pass them to fit as periods.")
    n, index = n_rows(X), index_of(X)
    index_labels = None if index is None else index.to_numpy().copy()
    for name, values in (("y", y), ("periods", periods), ("groups", groups)):
        if values is not None:
            _check_vector(values, name, n, index_labels)
    for name, values in (("y", y), ("verdicts", verdicts)):
        _refuse_own_column(X, values, name)
    filled = check_filled(filled_rows(X), "X")
    numbers, names = read_periods(np.zeros(n) if periods is None else periods, period, filled)
    confirmed = np.zeros(n, bool)
    confirmed[filled], classes = _read_confirmed(np.asarray(y)[filled])
    blank = Labels(
        numbers,
        names,
        confirmed,
        confirmed,
        confirmed,
        index_labels,
        tuple(() if index is None else index.names),
    )
    labels = blank.with_verdicts(verdicts, draw_chances)
    if not labels.found.any():
        raise ValueError(
            "There is no known positive to learn from: y holds one class only, and verdicts has "
            "no 1. Mark the confirmed rows in y, or review some rows and pass their verdicts."
        )
    return labels, classes, None if groups is None else group_codes(np.ravel(groups))

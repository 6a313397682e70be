"""What is known of each row: its period, its confirmation and its verdict."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import column_or_1d

from ..._sets.labels import UNKNOWN, check_labels
from ..._sets.tables import is_gap, tidy
from ..._utils.typing import Array
from ...preprocessing._styles import Style, read
from .vectors import as_column, check_vector


@dataclass(frozen=True, eq=False)
class Labels:
    """A vector (n_rows,) for each thing known of X's rows at the moment of the fit."""

    #: From 0, along the calendar; −1 for a row that is empty, or later than the fit.
    period: Array
    #: Each period's, or None if it has no rows.
    names: list[Any]
    confirmed: Array
    #: 1, 0 or `UNKNOWN`.
    verdicts: Array
    #: NaN outside an audit.
    draw_chances: Array
    #: The labels of a pandas index, and its levels' names.
    index: Array | None = None
    index_names: tuple[Any, ...] = ()
    #: What a period is called.
    unit: str = "period"

    @property
    def last(self) -> int:
        """The number of the period under review."""
        return len(self.names) - 1

    @cached_property
    def now(self) -> Array:
        """The positions of that period's rows."""
        return np.flatnonzero(self.period == self.last)

    @property
    def found(self) -> Array:
        """Marks the known cases. A confirmation outweighs a verdict of 0."""
        return self.confirmed | (self.verdicts == 1)

    @property
    def is_open(self) -> Array:
        """Marks the rows that have no verdict and are not confirmed."""
        return ~self.confirmed & (self.verdicts == UNKNOWN)

    def count(self, marked: Array | bool = True) -> Array:
        """Return the number of marked rows in each period."""
        return np.bincount(self.period[marked & (self.period >= 0)], minlength=len(self.names))

    def with_verdicts(self, verdicts: Any, draw_chances: Any) -> "Labels":
        """Check both columns, and return labels that hold them. With None, an audit is kept."""
        n = len(self.period)
        known, chances = np.full(n, UNKNOWN, np.int8), self.draw_chances
        if verdicts is not None:
            check_vector(verdicts, "verdicts", n, self.index)
            known = np.where(self.period < 0, known, check_labels(verdicts, "verdicts", "X", n))
        if draw_chances is not None:
            check_vector(draw_chances, "draw_chances", n, self.index)
            chances = np.where(self.period < 0, np.nan, _read_draw_chances(draw_chances))
        return replace(self, verdicts=known, draw_chances=chances)

    def read_skip(self, skip: Any) -> Array:
        """Check the argument `skip` of `queue`, and return it as booleans."""
        check_vector(skip, "skip", len(self.period), self.index)
        return check_labels(skip, "skip", "X", len(self.period)) == 1


def _read_draw_chances(values: Any) -> Array:
    column = as_column(values, "draw_chances")
    chances = read(column, Style("number", "."))[0].astype(np.float32)
    if (bad := ~column.gaps & ~((chances > 0) & (chances <= 1))).any():
        raise ValueError(
            f"draw_chances holds {np.ravel(values)[np.argmax(bad)]} at row {np.argmax(bad)}. Give "
            "the audit's rows their draw_chance, above 0 and at most 1, and all other rows NaN."
        )
    return chances


def read_confirmed(y: Any) -> tuple[Array, Array]:
    """Return which rows are confirmed, and the two classes."""
    remedy = "Use 1 for the rows that are confirmed from outside, and 0 for all others."
    y = column_or_1d(y, warn=True)
    if y.dtype.kind in "fO":
        distinct = np.unique(y) if y.dtype.kind == "f" else set(y.tolist())
        if any(is_gap(v) or v in (np.inf, -np.inf) for v in distinct):
            raise ValueError(f"y contains NaN or infinity. {remedy}")
    if y.dtype.kind == "O" and not isinstance(y[0], str):
        y = np.array(y.tolist())
    labels = np.unique(y)
    if (kind := type_of_target(labels, input_name="y")) not in ("binary", "multiclass"):
        raise ValueError(f"Unknown label type: y is {kind}. {remedy}")
    words, first, same = np.unique(
        [tidy(label) for label in labels.tolist()], return_index=True, return_inverse=True
    )
    if len(words) > 2:
        raise ValueError(
            f"Only binary classification is supported, but y holds {len(words)} classes. {remedy}"
        )
    if len(words) == 2:
        return np.isin(y, labels[same == 1]), labels[first]
    if words[0] not in (0, "0", "no", "false"):
        raise ValueError(f"y holds one class only, {labels[0]}. {remedy}")
    return np.zeros(len(y), bool), np.array([0, 1]).astype(bool if y.dtype == bool else int)

"""What is known of each row: its period, its confirmation and its verdict."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import column_or_1d

from ..._utils.types import Array
from ..._validation.sets import UNKNOWN, check_labels
from ..._validation.tables import index_of, is_gap, tidy
from ...preprocessing._styles import Style, read
from .vectors import as_column, locate, positions_of

# Confirmed rows are a minority. A label with a greater share than this is that of the others.
_MOST_CONFIRMED, _LEAST_ROWS = 0.75, 100


@dataclass(frozen=True, eq=False)
class Labels:
    """A vector (n_samples,) for each thing known of X's rows at the moment of the fit."""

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
    #: Whether the period under review has not ended yet.
    is_running: bool = False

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

    def with_verdicts(self, verdicts: Any, draw_chances: Any, partial: bool = False) -> "Labels":
        """Add the known entries of two columns. If `partial`, they may hold only some rows."""
        known, chances = self.verdicts, self.draw_chances
        if verdicts is not None:
            rows, cells = locate(verdicts, "verdicts", len(known), self.index, partial)
            given = check_labels(cells, "verdicts", "X", len(cells))
            known = self._merged(known, rows, given, given != UNKNOWN)
        if draw_chances is not None:
            rows, cells = locate(draw_chances, "draw_chances", len(known), self.index, partial)
            given = _read_draw_chances(cells)
            chances = self._merged(chances, rows, given, ~np.isnan(given))
        return replace(self, verdicts=known, draw_chances=chances)

    def _merged(self, column: Array, rows: Array, given: Array, is_known: Array) -> Array:
        merged, is_used = column.copy(), is_known & (self.period[rows] >= 0)
        merged[rows[is_used]] = given[is_used]
        return merged

    def read_skip(self, skip: Any) -> Array:
        """Return the positions that `queue`'s `skip` marks with booleans, or lists by label."""
        n, cells = len(self.period), np.asarray(skip)
        is_mask = cells.dtype == bool or isinstance(skip, Mapping) or index_of(skip) is not None
        if not is_mask and cells.shape[:1] != (n,):
            return positions_of(list(skip) if np.iterable(skip) else [skip], "skip", n, self.index)
        rows, cells = locate(skip, "skip", n, self.index, partial=True)
        return rows[check_labels(cells, "skip", "X", len(cells)) == 1]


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
        confirmed = np.isin(y, labels[same == 1])
        if len(y) >= _LEAST_ROWS and confirmed.mean() > _MOST_CONFIRMED:
            raise ValueError(
                f"The labels in y look swapped: {labels[first[1]]} sorts last, so it marks the "
                f"confirmed rows, but {confirmed.mean():.0%} of the rows have it. {remedy}"
            )
        return confirmed, labels[first]
    if words[0] not in (0, "0", "no", "false"):
        raise ValueError(f"y holds one class only, {labels[0]}. {remedy}")
    return np.zeros(len(y), bool), np.array([0, 1]).astype(bool if y.dtype == bool else int)

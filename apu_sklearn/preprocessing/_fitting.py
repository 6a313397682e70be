"""Learning what each column of a table holds."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .._utils.findings import RANKING, Finding
from .._utils.types import SET_NAMES, Array, Named
from .._validation.folds import find_groups, scramble
from ._categories import FOLDS, LEAST_ROWS, MOST_LEVELS, fit_levels, fit_ranks, fit_ratios
from ._columns import Column
from ._kinds import check_one_type, identifies_rows, is_named_as_id, marks_the_target, reading_of
from ._steps import Step, lost_cells, measures_of
from ._styles import read
from ._text import documents_of, fit_topics

# Counts are cut so that the repeated table stays about this long, which is quick to fit.
_MOST_REPEATS = 100_000


def repeats_of(weights: Array, sets: Array) -> Array:
    """Return how many rows each one counts as.

    A set's weights are counts if they are whole numbers, or whole multiples of their least. Others
    say nothing of how often a value was seen, so their rows count once, or not at all for a 0.
    """
    repeats = (weights > 0).astype(np.intp)
    most = max(_MOST_REPEATS // max(repeats.sum(), 1), LEAST_ROWS)
    for name in np.unique(sets[weights > 0]):
        own = (sets == name) & (weights > 0)
        counts = weights[own] / min(weights[own].min(), 1)
        if np.allclose(counts, counts.round(), rtol=0, atol=1e-6):
            repeats[own] = np.minimum(counts.round(), most)
    return repeats


@dataclass
class Fitting:
    """One fit to the columns of a table that has no empty row."""

    columns: list[Column]
    #: Each row's set, and any group that the user gave it.
    sets: Array
    groups: Array | None = None
    #: The number of the table's rows that each of these stands for.
    thinning: int = 1
    #: Off where the caller learns from categories of many values in its own way.
    learns_ratios: bool = True
    findings: list[Finding] = field(default_factory=list)
    #: By column: its numbers as read, and its cross-fitted ratios.
    numbers: dict[int, Array] = field(default_factory=dict)
    ratios: dict[int, Array] = field(default_factory=dict)

    @cached_property
    def _rows(self) -> Array:
        return np.nan_to_num([column.values for column in self.columns], posinf=0, neginf=0).T

    @cached_property
    def _n_distinct(self) -> int:
        # Copies of a row share its name.
        return len(np.unique(self._rows, axis=0))

    @cached_property
    def _folds(self) -> Array:
        """Deal the rows into folds, with each group and each row's copies in one."""
        rows = Named.in_stack_order(
            np.flatnonzero(self.sets == name) for name in SET_NAMES if name in self.sets
        )
        stated = None if self.groups is None else rows.map(self.groups.take)
        groups = find_groups(rows.map(self._rows.__getitem__), stated, True, "P" not in self.sets)
        keys = np.arange(len(self.sets))
        if groups is not None:
            keys[np.concatenate(list(rows))] = np.concatenate(list(groups))
        return (scramble(keys.astype(np.uint64)) % np.uint64(FOLDS)).astype(np.intp)

    def keep(self, rows: Array) -> None:
        """Keep what was read and cross-fitted for these rows only, once the steps are learnt."""
        self.columns = [column.take(rows) for column in self.columns]
        self.numbers = {j: numbers[rows] for j, numbers in self.numbers.items()}
        self.ratios = {j: ratios[rows] for j, ratios in self.ratios.items()}

    def _note(self, kind: str, column: Column, text: str) -> None:
        """Add a finding. The last sentence of `text` is the programmer's remedy."""
        message = f"Column {column.name!r} {text}"
        plain = f"{message.rpartition('. ')[0]}."
        self.findings.append(Finding(kind, message, RANKING, (column.name,), plain))

    def _ratios(self, j: int) -> Any:
        """Learn a column's ratios, if it has many values and most rows share theirs."""
        if not self.learns_ratios:
            return None
        column = self.columns[j].as_cells()
        counts = np.bincount(column.values)
        if len(counts) <= MOST_LEVELS or np.median(counts[column.values]) < 2:
            return None
        if "U_tr" not in self.sets:
            is_rare = np.sort(counts)[:-MOST_LEVELS].sum() > len(self.sets) / 2
            if is_rare and self.columns[j].cells is not None:
                self._note(
                    "many_values",
                    column,
                    f"has {len(counts):,} values, and most rows have a rare one. Pass y, as a "
                    "pipeline does, so that the encoder can learn from those too.",
                )
            return None
        ratios, values = fit_ratios(column, self.sets, self._folds)
        if not ratios.names:
            return None
        self.ratios[j] = values
        return ratios

    def step(self, j: int) -> Step:
        """Learn how to encode one column."""
        column = self.columns[j]
        check_one_type(column, self.sets)
        kind, style, warning = reading_of(column)
        if warning:
            self._note("stray_cells", column, warning)
        if kind == "category":
            column = column.as_cells()
        numbers, topics = None, fit_topics(documents_of(column)) if kind == "text" else None
        if style is not None:
            numbers, misfits, strays = read(column, style)
            if misfits or strays:
                self._note("stray_cells", column, lost_cells([*strays, *misfits], style))
        if (kind == "text" and topics is None) or (
            kind in ("number", "category")
            and identifies_rows(column, numbers, self.sets, lambda: self._n_distinct, self.thinning)
        ):
            text = "identifies rows, so it is left out. Drop it to silence this warning."
            self._note("identifier", column, text)
            return Step("dropped")
        if numbers is None:
            levels = fit_levels(column, self.groups) if kind == "category" else None
            return Step(
                kind, levels=levels, topics=topics, ratios=self._ratios(j), ranks=fit_ranks(column)
            )
        if kind == "date" and marks_the_target(numbers, self.sets):
            kind = "calendar"
            self._note(
                "date",
                column,
                "dates U_te apart from U_tr, so only its weekday and hour are used. Drop it, or "
                "replace it by a time span such as an age.",
            )
        self.numbers[j], measures = numbers, measures_of(numbers, kind)
        is_known = np.isfinite(numbers)
        medians = (
            np.median(measures[is_known], axis=0) if is_known.any() else np.zeros(measures.shape[1])
        )
        ratios = self._ratios(j) if kind == "number" and is_named_as_id(column) else None
        return Step(
            kind, style if is_known.any() else None, medians, not is_known.all(), ratios=ratios
        )

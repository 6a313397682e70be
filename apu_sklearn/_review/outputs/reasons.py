"""Reasons that can name an entity's history and a row's time, beside the user's own columns."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

from ..._explain.reasons import Explainer
from ..._explain.usual import Usual
from ..._explain.words import cell_in_words, in_words, name_in_words, rounded
from ..._utils.types import Array, Matrix
from ...preprocessing._columns import Column
from ...preprocessing._outputs import Output
from ...preprocessing._table_steps import TableSteps
from ..data.derived import Derived
from ..data.entities import History
from ..data.history import Sums


def _counted(count: float, noun: str) -> str:
    whole = round(float(count))
    return f"{whole:,} {noun}{'s' * (whole != 1)}" if whole else f"no {noun}s"


def _figure(number: float) -> str:
    return in_words(float(rounded(np.array([round(float(number), 2)]), 0)[0]))


def history_in_words(history: History, aspect: str, sums: Sums, value: float) -> tuple[str, str]:
    """Say what one row's `sums` hold of an aspect, and what would be usual. `value` is its own."""
    if aspect == "cases":
        # The half-life under which the history stands out most.
        k = np.argmax((sums.known[0] + 0.5) / (sums.expected[0] + 0.5))
        when = ("in this period", "lately", "over time")[k]
        # A case of long ago has a small weight, but is still one.
        count = _counted(np.ceil(sums.known[0, k] - 0.05), "confirmed case")
        return f"{count} {when}", _figure(sums.expected[0, k])
    if aspect == "activity":
        # The rows before the period or those in it, whichever lie further from the median row's.
        own, median = history.close.activity(sums)[0], np.median(history.close.activities, axis=0)
        half = np.array([0.5, 0.5, 0])
        now, before, growth = np.abs(np.log((own + half) / (median + half)))
        if before >= max(now, growth):
            return _counted(np.ceil(own[1] - 0.05), "earlier row"), _figure(median[1])
        usual = history.close.usual_rows(sums)[0] if growth > now else median[0]
        return f"{_counted(own[0], 'other row')} in this period", _figure(usual)
    return f"a value of {in_words(value)}", _figure(
        np.expm1(history.close.usual_log_value(sums)[0])
    )


@dataclass(frozen=True)
class HistoryExplainer(Explainer):
    """Explains a score of the encoder's numbers followed by the derived columns."""

    derived: Derived
    #: From the rows' keys to what this period's verdicts add for each entity.
    entity_effects: Callable[[Array], Array]

    @classmethod
    def of(
        cls,
        steps: TableSteps,
        score: Callable[[Matrix, Array], Array],
        usual: Usual,
        derived: Derived,
        entity_effects: Callable[[Array], Array],
    ) -> "HistoryExplainer":
        """Take a score of the two parts apart."""
        width = len(steps.outputs())
        return cls(
            steps, lambda X: score(X[:, :width], X[:, width:]), usual, derived, entity_effects
        )

    def outputs(self) -> list[Output]:
        """Describe the numbers and the derived columns."""
        return [*super().outputs(), *self.derived.outputs(len(self.steps.by_column))]

    def names(self) -> list[Any]:
        """Return the user's columns' names, and that of the time if it is used."""
        return [*super().names(), *([self.derived.time_column] if self.derived.time_step else [])]

    def describe(self, X: Array, j: int, cells: Column | None) -> tuple[list[str], list[str]]:
        """Write a column's own values. An entity's many names have none."""
        if j < len(self.steps.by_column):
            is_dropped = self.steps.by_column[j].kind == "dropped"
            return ([""] * len(X),) * 2 if is_dropped else super().describe(X, j, cells)
        own = np.arange(X.shape[1])[-2:]
        times = [
            f"{in_words(day, 'weekday')} {in_words(hour, 'hour')}"
            for day, hour in X[:, own].tolist()
        ]
        return times, [self.usual.in_words(self.outputs(), own, row) for row in X]

    def _part_effects(self, X: Array) -> tuple[Array, Array]:
        """Return the effects of the user's columns, and of each aspect of each history.

        They are (n_samples, n_features) and (n_samples, n_histories · n_aspects).
        """
        derived, n_columns = self.derived, len(self.names())
        aspects = list(dict.fromkeys(derived.aspects))
        parts = [
            n_columns + len(aspects) * k + aspects.index(aspect)
            for k in range(len(derived.histories))
            for aspect in derived.aspects
        ]
        origins = np.array([output.column for output in self.outputs()])
        origins[len(self.steps.outputs()) :][: len(parts)] = parts
        effects = self.effects(X, origins)
        return effects[:, :n_columns], effects[:, n_columns:]

    def _whose(self, history: History, cell: Column) -> str:
        """Name a history's entity, with its role there if that is not the row's own."""
        link, who = history.link, cell_in_words(cell.as_cells(), 0)
        if link.includes_row:
            return who
        role = name_in_words(self.names()[link.past[0]])
        return f"{who} as {role} of the same pair" if len(link.own) > 1 else f"{who} as {role}"

    def _tell_histories(
        self, lines: dict[str, Array], X: Array, columns: list[Column], is_known: Array | None
    ) -> Array:
        """Reword and mark each line in which an entity's history counts for more than its name."""
        derived, names = self.derived, [str(name) for name in self.names()]
        parts = list(product(derived.histories, dict.fromkeys(derived.aspects)))
        sums = {history: derived.sums(history, columns, is_known) for history in derived.histories}
        log_values = derived.log_values(columns)
        column_effects, part_effects = self._part_effects(X)
        for k, (history, aspect) in enumerate(parts):
            if aspect == "cases":
                # A clean record is no reason to give to a reviewer.
                has_excess = (sums[history].known > sums[history].expected).any(axis=1)
                part_effects[~has_excess, k] = -np.inf

        values, usuals = lines["value"].tolist(), lines["usual"].tolist()
        is_history = np.zeros(len(values), bool)
        for line, (row, name) in enumerate(zip(lines["row"], lines["column"], strict=True)):
            j, own = names.index(str(name)), np.array([row])
            choices = [k for k, (history, _) in enumerate(parts) if history.link.own[0] == j]
            if not choices:
                continue
            best = choices[np.argmax(part_effects[row, choices])]
            if values[line] and column_effects[row, j] >= part_effects[row, best]:
                continue
            history, aspect = parts[best]
            value = 0.0 if log_values is None else round(float(np.expm1(log_values[row])), 2)
            said, usuals[line] = history_in_words(history, aspect, sums[history].take(own), value)
            values[line] = f"{self._whose(history, columns[j].take(own))}: {said}"
            is_history[line] = True
        lines["value"], lines["usual"] = np.array(values, str), np.array(usuals, str)
        return is_history

    def _tell_verdicts(
        self, lines: dict[str, Array], is_history: Array, columns: list[Column], entities: Array
    ) -> tuple[dict[str, Array], Array]:
        """Add what this period's verdicts say of each row's entities, and sort its lines again."""
        effects, names = self.entity_effects(entities), self.names()
        lines |= {key: lines[key].astype(object) for key in ("value", "usual")}
        for row, k in zip(*np.nonzero(effects > 0), strict=True):
            j, own = self.derived.entity_columns[k], np.flatnonzero(lines["row"] == row)
            named = [line for line in own if str(lines["column"][line]) == str(names[j])]
            # An entity that has no line yet may take the place of the weakest.
            line = named[0] if named else own[np.argmin(lines["effect"][own])]
            if effects[row, k] > lines["effect"][line]:
                who = cell_in_words(columns[j].take(np.array([row])).as_cells(), 0)
                lines["value"][line] = f"{who}: a case found by this period's reviews"
                lines["column"][line], lines["usual"][line] = names[j], "none"
                lines["effect"][line] = effects[row, k] + lines["effect"][line] * bool(named)
                is_history[line] = True
            elif named:
                lines["effect"][line] += effects[row, k]
        lines |= {key: lines[key].astype(str) for key in ("value", "usual")}
        order = np.lexsort((-lines["effect"], lines["row"]))
        return {key: vector[order] for key, vector in lines.items()}, is_history[order]

    def explain_rows(
        self,
        numbers: Matrix,
        cells: list[Column] | Matrix,
        times: Array,
        is_known: Array | None,
        n: int,
    ) -> tuple[dict[str, Array], Array]:
        """Return n lines for each row, and marks on those that tell a history.

        `is_known` is as for `History.of_rows`.
        """
        columns = None if sparse.issparse(cells) else cells
        X, derived = numbers, self.derived.of_rows(columns or [], times, is_known)
        if derived.size:
            X = np.c_[numbers, derived]
        # The time comes after the user's columns.
        lines = self.explain(X, columns and [*columns, Column(None, times)], n)
        if columns is None or (entities := self.derived.entities(columns)) is None:
            return lines, np.zeros(len(lines["row"]), bool)
        is_history = self._tell_histories(lines, X, columns, is_known)
        return self._tell_verdicts(lines, is_history, columns, entities)

"""Which of the user's columns raise a row's chance.

A column's effect is the mean of two changes in the log-odds: that from the usual value to the row's
own, once in the row itself and once in an ordinary row. The first alone would miss a column that
another one repeats, and the second one that matters only beside others.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._linear.fitted import DecisionFunction
from .._utils.compute import dense, row_blocks
from .._utils.types import Array, Matrix
from ..preprocessing._columns import Column
from ..preprocessing._outputs import Output
from ..preprocessing._steps import Step
from ..preprocessing._table_steps import TableSteps
from .usual import Usual, as_remark
from .words import cell_in_words, name_in_words, number_in_words, role_of, short

# A long text is judged by its first so many distinct words, of which a few are named.
_WORDS_TRIED, _WORDS_NAMED = 60, 3
# A smaller effect changes the odds by under 5%.
_LEAST_EFFECT = 0.05


@dataclass(frozen=True)
class Explainer:
    """A model of encoded rows, with the way back to the user's columns."""

    steps: TableSteps
    score: DecisionFunction
    usual: Usual

    def outputs(self) -> list[Output]:
        """Describe each of the numbers that `score` takes."""
        return self.steps.outputs()

    def names(self) -> list[Any]:
        """Return the names of the columns that those come from."""
        return self.steps.names()

    def effects(self, X: Array, origins: Array) -> Array:
        """Return the effect (n_samples, n_origins) of the numbers that share each of the `origins`.

        Only cells that are not usual are tried.
        """
        usual, effects = self.usual.row, np.zeros((len(X), origins.max() + 1))
        rows, outputs = np.nonzero(usual != X)
        rows, columns = np.unique([rows, origins[outputs]], axis=1)
        gaps = self.score(X) - self.score(usual[None])
        for block in row_blocks(len(rows), 16 * X.shape[1]) if len(rows) else ():
            own, is_swapped = X[rows[block]], origins == columns[block, None]
            alone = self.score(np.where(is_swapped, own, usual))
            without = self.score(np.where(is_swapped, usual, own))
            effects[rows[block], columns[block]] = (gaps[rows[block]] + alone - without) / 2
        return effects

    def _words(self, X: Array, step: Step, cells: Column, is_own: Array) -> list[str]:
        """Name the words of a text column that most raise each row's chance."""
        documents = step.known_words(cells)
        tried = [list(dict.fromkeys(words))[:_WORDS_TRIED] for words in documents]
        rows = np.repeat(range(len(X)), list(map(len, tried)))
        if not len(rows):
            return [cell_in_words(cells, i) for i in range(len(X))]

        def scores(texts: list[str]) -> Array:
            changed = X[rows]
            changed[:, is_own] = step.topics_of(texts)
            return self.score(changed)

        pairs = [(word, documents[i]) for i, words in enumerate(tried) for word in words]
        effects = scores([word for word, _ in pairs]) - scores(
            [" ".join(other for other in words if other != word) for word, words in pairs]
        )
        named = []
        for i, words in enumerate(tried):
            best = np.argsort(-effects[rows == i], kind="stable")[:_WORDS_NAMED]
            named.append(", ".join(f'"{short(words[k])}"' for k in best) or cell_in_words(cells, i))
        return named

    def _values(self, X: Array, j: int, cells: Column | None, is_own: Array) -> list[str]:
        """Write what each of these rows holds in the column j, whose outputs are `is_own`."""
        step, first = self.steps.by_column[j], int(np.argmax(is_own))
        distances = [self.usual.distance(first, row) for row in X]
        if cells is None:
            return [
                number_in_words(x, "number", d)
                for x, d in zip(X[:, first].tolist(), distances, strict=True)
            ]
        if step.topics and not step.ratios:
            return self._words(X, step, cells, is_own)
        # A label has no separators of thousands.
        cells = cells.as_cells() if step.ratios or step.levels else cells
        return [cell_in_words(cells, i, step.style, d) for i, d in enumerate(distances)]

    def describe(self, X: Array, j: int, cells: Column | None) -> tuple[list[str], list[str]]:
        """Write what each of these rows holds in the column j, and what is usual there."""
        outputs = self.steps.outputs()
        own = np.flatnonzero([output.column == j for output in outputs])
        role = "number" if cells is None else role_of(cells)
        is_own = np.isin(np.arange(X.shape[1]), own)
        usual = [self.usual.in_words(outputs, own, row, role) for row in X]
        return self._values(X, j, cells, is_own), usual

    def _explain_block(self, X: Array, columns: list[Column] | None, n: int) -> dict[str, Array]:
        origins = np.array([output.column for output in self.outputs()])
        used = np.unique(origins)
        effects = self.effects(X, origins)
        named = used[np.argsort(-effects[:, used], axis=1, kind="stable")[:, :n]]
        rows, named = np.repeat(range(len(X)), named.shape[1]), named.ravel()
        values, usual = np.empty((2, len(rows)), object)
        for j in np.unique(named):
            places = rows[named == j]
            cells = None if columns is None else columns[j].take(places)
            values[named == j], usual[named == j] = self.describe(X[places], j, cells)
        return {
            "row": rows,
            "column": _as_vector(self.names())[named],
            "value": values.astype(str),
            "usual": usual.astype(str),
            "effect": effects[rows, named],
        }

    def explain(self, X: Matrix, columns: list[Column] | None, n: int) -> dict[str, Array]:
        """Return n lines for each encoded row of X, whose cells are `columns` if it is dense."""
        parts = []
        for block in row_blocks(X.shape[0], 8 * _WORDS_TRIED * X.shape[1]):
            rows = np.arange(X.shape[0])[block]
            cells = columns and [column.take(rows) for column in columns]
            part = self._explain_block(dense(X[block]).astype(float), cells, n)
            parts.append(part | {"row": rows[part["row"]]})
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _as_vector(names: list[Any]) -> Array:
    """Keep a name of several levels in one cell."""
    has_levels = any(isinstance(name, tuple) for name in names)
    return np.fromiter(names, object, len(names)) if has_levels else np.array(names)


def as_reasons(lines: dict[str, Array], n_rows: int, is_history: Array | None = None) -> Array:
    """Join each row's lines from `explain` into one reason. Some may tell an entity's history."""
    reasons: list[list[str]] = [[] for _ in range(n_rows)]
    is_history = np.zeros(len(lines["row"]), bool) if is_history is None else is_history
    for row, column, value, usual, effect, in_full in zip(*lines.values(), is_history, strict=True):
        remark = f", where {usual} would be usual" if in_full else f" ({as_remark(usual)})"
        if effect >= _LEAST_EFFECT:
            reasons[row].append(f"{name_in_words(column)} {value}{remark}")
    return np.array(["; ".join(parts) or "no column stands out" for parts in reasons], str)

"""Which of the user's columns raise a row's chance.

A column's effect is the mean of two changes in the log-odds: that from the usual value to the row's
own, once in the row itself and once in an ordinary row. The first alone would miss a column that
another one repeats, and the second one that matters only beside others.
"""

from dataclasses import dataclass

import numpy as np

from .._models.fitted import DecisionFunction
from .._utils.blocks import dense, row_blocks
from .._utils.typing import Array, Matrix
from ..preprocessing._columns import Column
from ..preprocessing._encoder import TableEncoder
from ..preprocessing._steps import Step
from .usual import Usual
from .words import cell_in_words, in_words, short

# A long text is judged by its first so many distinct words, of which a few are named.
_WORDS_TRIED, _WORDS_NAMED = 60, 3
# A smaller effect changes the odds by under 5%.
_LEAST_EFFECT = 0.05


@dataclass(frozen=True)
class Explainer:
    """A model of encoded rows, with the way back to the user's columns."""

    encoder: TableEncoder
    score: DecisionFunction
    usual: Usual

    def _effects(self, X: Array, origins: Array) -> Array:
        """Return the effects (n_rows, n_columns). Only cells that are not usual are tried."""
        usual, effects = self.usual.row, np.zeros((len(X), len(self.encoder.kinds_)))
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

    def _explain_block(self, X: Array, columns: list[Column] | None, n: int) -> dict[str, Array]:
        outputs, origins = self.encoder._outputs(), self.encoder._origins()
        used = np.unique(origins)
        effects = self._effects(X, origins)
        named = used[np.argsort(-effects[:, used], axis=1, kind="stable")[:, :n]]
        rows, named = np.repeat(range(len(X)), named.shape[1]), named.ravel()
        values, usual = np.empty((2, len(rows)), object)
        for j in np.unique(named):
            own, places = np.flatnonzero(origins == j), rows[named == j]
            usual[named == j] = [self.usual.in_words(outputs, own, X[i]) for i in places]
            if columns is None:
                values[named == j] = [in_words(X[i, own[0]]) for i in places]
            elif (step := self.encoder._by_column_[j]).topics and not step.ratios:
                values[named == j] = self._words(
                    X[places], step, columns[j].take(places), origins == j
                )
            else:
                values[named == j] = [cell_in_words(columns[j], i) for i in places]
        return {
            "row": rows,
            "column": np.array(self.encoder._input_names())[named],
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


def as_reasons(lines: dict[str, Array], n_rows: int) -> Array:
    """Join each row's lines from `explain` into one reason."""
    reasons: list[list[str]] = [[] for _ in range(n_rows)]
    for row, column, value, usual, effect in zip(*lines.values(), strict=True):
        if effect >= _LEAST_EFFECT:
            name = short(column) if isinstance(column, str) else f"column {column}"
            reasons[row].append(f"{name} {value} (usual {usual})")
    return np.array(["; ".join(parts) or "no column stands out" for parts in reasons], str)

"""The conditions that a rule may be made of, in the user's own columns."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._explain.words import EMPTY, in_words, name_in_words, role_of, rounded, short
from ..._utils.compute import dense
from ..._utils.types import Array, Matrix
from ...preprocessing._columns import Column
from ...preprocessing._kinds import is_named_as_id
from ...preprocessing._table_steps import TableSteps

# New kinds are small, so the thresholds crowd towards both ends.
_LOWER = np.array([0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.35])
_LEVELS = np.r_[_LOWER, 0.5, 1 - _LOWER]
# Of a wider table, or of a text's words, so many are searched: those that have moved most.
_WIDTH = 200


class Condition(NamedTuple):
    """``low < value ≤ high``, for one vector (n_samples,) in which a gap is NaN."""

    words: str
    values: Array
    low: float = -np.inf
    high: float = np.inf

    def holds(self, rows: Array | slice = slice(None)) -> Array:
        """Mark those of the rows that meet it."""
        values = self.values[rows]
        return (self.low < values) & (values <= self.high)


def _most_moved(X: Matrix, signed: Array) -> Array:
    """Return the columns whose means differ most between the rows of each sign of weight."""
    if X.shape[1] <= _WIDTH:
        return np.arange(X.shape[1])
    mass, squares = np.abs(signed) / 2, X.multiply(X) if sparse.issparse(X) else X * X
    variance = (mass @ squares - (mass @ X) ** 2).clip(1e-12)
    return np.sort(np.argsort(-((signed @ X) ** 2) / variance, kind="stable")[:_WIDTH])


def _either(values: Array, present: str, absent: str) -> list[Condition]:
    return [Condition(present, values, low=0), Condition(absent, values, high=0)]


def _thresholds(name: str, role: str, values: Array, shown: Array) -> Iterator[Condition]:
    """Cut a measure at round numbers near the quantiles of its `shown` values."""
    shown = shown[~np.isnan(shown)]
    if not len(shown):
        return
    cuts = np.quantile(shown, _LEVELS, method="nearest")
    is_amount = role in ("number", "span")
    cuts = rounded(cuts, np.ptp(cuts)) if is_amount else np.floor(cuts)
    over, under = ("is over", "is at most") if is_amount else ("is after", "is no later than")
    for cut in np.unique(cuts):
        yield Condition(f"{name} {over} {in_words(cut, role)}", values, low=cut)
        yield Condition(f"{name} {under} {in_words(cut, role)}", values, high=cut)


def list_conditions(
    steps: TableSteps,
    X: Matrix,
    columns: list[Column] | None,
    signed: Array,
    left_out: Collection[int],
) -> Iterator[Condition]:
    """List conditions on the encoded rows X, on all the user's columns but those `left_out`.

    `signed` (n_samples,) sums to 1 over some of the period's rows, and to −1 over some earlier
    ones. No other row has a say in the choice.
    """
    outputs = steps.outputs()
    names = [name_in_words(name) for name in steps.names()]
    for j, step in enumerate(steps.by_column):
        if j in left_out or columns is None:
            continue
        name, column, kind = names[j], columns[j], step.kind
        if kind == "text":
            counts, words = step.word_counts(column)
            for k in _most_moved(counts, signed):
                has = dense(counts[:, [k]]).ravel()
                yield Condition(f'{name} has the word "{short(words[k])}"', has, low=0)
        elif kind == "category" or (kind == "number" and is_named_as_id(column)):
            column = column.as_cells()
            assert column.spellings is not None
            # The cells themselves, since a value that is new may have no output of its own.
            shares = np.bincount(column.values, signed, len(column.spellings))
            for k in np.argsort(-np.abs(shares), kind="stable")[: _WIDTH // 4]:
                level = short(column.spellings[k]) or EMPTY
                yield from _either(
                    column.values == k, f"{name} is {level}", f"{name} is not {level}"
                )
        elif kind != "dropped" and column.gaps.any():
            yield from _either(column.gaps, f"{name} is {EMPTY}", f"{name} is filled")
    measures = np.flatnonzero([o.is_measure and o.column not in left_out for o in outputs])
    for i in measures[_most_moved(X[:, measures], signed)]:
        j, role, values = outputs[i].column, outputs[i].role, dense(X[:, [i]]).ravel()
        if columns is not None:
            values = np.where(columns[j].gaps, np.nan, values)
            role = role_of(columns[j]) if role == "number" else role
        if role == "weekday":
            for day in range(7):
                yield Condition(f"{names[j]} is a {in_words(day, role)}", values, day - 1, day)
        else:
            yield from _thresholds(names[j], role, values, values[signed > 0])

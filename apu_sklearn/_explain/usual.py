"""What an ordinary row looks like."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._utils.compute import dense
from .._utils.types import Array, Matrix
from .._validation.tables import take
from ..preprocessing._outputs import MEASURES, Output
from .words import EMPTY, in_words, number_in_words, rounded, short, unit_of

# The quantiles of the usual range, and enough rows to settle them.
_RANGE, _ROWS = (0.1, 0.5, 0.9), 1000
_RARE = "a rare value"


def _share_in_words(share: float) -> str:
    if share < 0.001:
        return "in under 0.1% of rows"
    if share > 0.99:
        return "in over 99% of rows"
    return f"in {share:.{int(share < 0.0095)}%} of rows"


def as_remark(usual: str) -> str:
    """Return what `Usual.in_words` said, as it reads after a row's value."""
    return usual if usual == _RARE or "% of rows" in usual else f"usual {usual}"


@dataclass(frozen=True, eq=False)
class Usual:
    """An ordinary row and the range around it, (n_outputs,) each. Saved models name its fields."""

    low: Array
    row: Array
    high: Array
    #: For a 0/1 output, the share of all the rows that have it.
    shares: Array

    def in_words(
        self, outputs: Sequence[Output], own: Array, values: Array, role: str = "number"
    ) -> str:
        """Say how rare a row's `values` are in the outputs `own` of one column, or what is usual.

        `role` is that of the column's numbers.
        """
        if rarity := self._rarity(outputs, own, values):
            return rarity
        roles = {outputs[i].role: i for i in own if self.row[i] or outputs[i].is_measure}
        if "gap" in roles:
            return EMPTY
        if "level" in roles:
            return short(outputs[roles["level"]].level) or EMPTY
        measures = [i for i in own if outputs[i].is_measure]
        if not measures or outputs[own[-1]].role == "ratio":
            return "other words" if outputs[own[-1]].role == "topic" else "other values"
        # Of a date's parts, the one that lies farthest out.
        beyond = np.maximum(self.low - values, values - self.high)[measures]
        i = measures[np.argmax(beyond / ((self.high - self.low)[measures] + 1e-9))]
        role = role if outputs[i].role == "number" else outputs[i].role
        if self.low[i] == self.high[i] and role in ("number", "span"):
            return number_in_words(float(self.low[i]), role, self.distance(i, values))
        ends = _round_ends(np.array([self.low[i], self.high[i]]), role)
        return " to ".join(dict.fromkeys(in_words(end, role) for end in ends))

    def _rarity(self, outputs: Sequence[Output], own: Array, values: Array) -> str:
        """Say how common a row's category is, or its being missing, or filled where few are."""
        levels = [i for i in own if outputs[i].role == "level"]
        if levels or outputs[own[0]].role == "rare":
            mine = [i for i in levels if values[i]]
            said = _share_in_words(self.shares[mine[0]]) if mine else _RARE
            most = [i for i in levels if self.shares[i] > 1 / 2 and not values[i]]
            if most and mine:
                said += f", most are {short(outputs[most[0]].level) or EMPTY}"
            return said
        for i in (i for i in own if outputs[i].role == "gap"):
            if values[i]:
                return _share_in_words(self.shares[i])
            if self.row[i]:
                return f"filled {_share_in_words(1 - self.shares[i])}"
        return ""

    def distance(self, i: int, values: Array) -> float:
        """Return how far a row's output i lies from the nearer end of the range, if on neither."""
        gaps = np.abs([self.low[i] - values[i], self.high[i] - values[i]])
        return float(gaps[gaps > 0].min(initial=np.inf))


def _round_ends(ends: Array, role: str) -> Array:
    """Round the two ends of a range, as far as they stay apart."""
    if role in ("days", "weekday"):
        return np.floor(ends)
    if role in ("hour", "clock"):
        hour = 1 if role == "hour" else 3600
        step = hour / (4 if np.ptp(ends) >= 2 * hour else 60)
        return np.round(ends / step) * step
    units = np.array([unit_of(end)[1] if role == "span" else 1 for end in ends])
    return np.array([u * rounded(ends / u, np.ptp(ends) / u)[k] for k, u in enumerate(units)])


def find_usual(X: Matrix, scores: Array, share: float, outputs: Sequence[Output]) -> Usual:
    """Describe the encoded rows (n_samples, n_outputs), but for the `share` with the top scores."""
    ordinary = np.flatnonzero(scores <= np.quantile(scores, 1 - share))
    some = take(X, np.sort(np.random.default_rng(0).permutation(ordinary)[:_ROWS]))
    # In a column that is filled in fewer rows, every quantile of the range is 0.
    filled = np.flatnonzero(np.ravel((some != 0).mean(axis=0)) >= _RANGE[0])
    low, row, high = ends = np.zeros((3, X.shape[1]))
    ends[:, filled] = np.quantile(dense(some[:, filled]), _RANGE, axis=0, method="nearest")
    if sparse.issparse(X):
        return Usual(low, row, high, np.zeros_like(row))
    means, columns = some.mean(axis=0), np.array([output.column for output in outputs])
    roles = np.array([output.role for output in outputs])
    row[roles == "topic"] = means[roles == "topic"]
    is_level = np.isin(roles, ("level", "rare"))
    for j in np.unique(columns[is_level]):
        own = np.flatnonzero(is_level & (columns == j))
        row[own] = own == (most := own[np.argmax(means[own])])
        rank = (roles == "rank") & (columns == j)
        row[rank] = some[np.argmax(some[:, most]), rank]
    # The medians that fill the missing values would narrow a range.
    for i in np.flatnonzero(roles == "gap"):
        own = np.flatnonzero((columns == columns[i]) & np.isin(roles, MEASURES))
        if len(known := some[np.ix_(some[:, i] == 0, own)]):
            low[own], _, high[own] = np.quantile(known, _RANGE, axis=0, method="nearest")
    shares = np.zeros(X.shape[1])
    if (marks := is_level | (roles == "gap")).any():
        shares[marks] = np.asarray(X).mean(axis=0, dtype=float)[marks]
    return Usual(low, row, high, shares)

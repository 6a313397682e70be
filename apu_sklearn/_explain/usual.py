"""What an ordinary row looks like."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._sets.tables import take
from .._utils.blocks import dense
from .._utils.typing import Array, Matrix
from ..preprocessing._outputs import Output
from .words import EMPTY, in_words, rounded, short

# The quantiles of the usual range, and enough rows to settle them.
_RANGE, _ROWS = (0.1, 0.5, 0.9), 1000


@dataclass(frozen=True, eq=False)
class Usual:
    """An ordinary row and the range around it, (n_outputs,) each. Saved models name its fields."""

    low: Array
    row: Array
    high: Array

    def in_words(self, outputs: Sequence[Output], own: Array, values: Array) -> str:
        """Say what is usual in the outputs `own` of one column, beside a row's `values`."""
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
        ends = np.array([self.low[i], self.row[i], self.high[i]])
        is_count = outputs[i].role != "number"
        low, middle, high = (
            in_words(end, outputs[i].role)
            for end in (np.floor(ends) if is_count else rounded(ends, np.ptp(ends)))
        )
        if low == high:
            return low
        return f"{low} to {high}" if beyond.max() > 0 else f"about {middle}"


def find_usual(X: Matrix, scores: Array, share: float, outputs: Sequence[Output]) -> Usual:
    """Describe the encoded rows (n_rows, n_outputs), but for the `share` with the top scores."""
    ordinary = np.flatnonzero(scores <= np.quantile(scores, 1 - share))
    X = take(X, np.sort(np.random.default_rng(0).permutation(ordinary)[:_ROWS]))
    # In a column that is filled in fewer rows, every quantile of the range is 0.
    filled = np.flatnonzero(np.ravel((X != 0).mean(axis=0)) >= _RANGE[0])
    low, row, high = ends = np.zeros((3, X.shape[1]))
    ends[:, filled] = np.quantile(dense(X[:, filled]), _RANGE, axis=0, method="nearest")
    if not sparse.issparse(X):
        means, columns = X.mean(axis=0), np.array([output.column for output in outputs])
        roles = np.array([output.role for output in outputs])
        row[roles == "topic"] = means[roles == "topic"]
        is_level = np.isin(roles, ("level", "rare"))
        for j in np.unique(columns[is_level]):
            own = np.flatnonzero(is_level & (columns == j))
            row[own] = own == own[np.argmax(means[own])]
    return Usual(low, row, high)

"""Which of the user's columns differ between two samples."""

from typing import Any

import numpy as np

from .._sets.sets import Pair
from .._utils.blocks import dense
from .._utils.findings import EVIDENCE
from .._utils.row_limits import RANKING_ROWS
from .._utils.typing import Array
from .._utils.weighted import share_below

# Text has tens of thousands of columns, so only this many of the most filled are compared.
_COLUMNS = 1000


def _gap(first: Array, second: Array, pair: Pair) -> float:
    """Return the most by which two samples' shares differ in any range of values (Kuiper's V)."""
    points = np.unique(np.r_[first, second])
    gaps = share_below(points, first, pair.first.weights, 1) - share_below(
        points, second, pair.second.weights, 1
    )
    return float(np.ptp(gaps))


def moved_columns(pair: Pair, names: list[Any] | None) -> dict[Any, float]:
    """Return the columns that differ beyond chance, each with its gap, strongest first."""
    pair = pair.sample(RANKING_ROWS)
    X, columns = pair.floats(), np.arange(pair.n_columns)
    if len(columns) > _COLUMNS:
        filled = X.map(lambda rows, w: np.ravel(w @ (rows != 0)), pair.weights)
        columns = np.argsort(-(filled.first + filled.second))[:_COLUMNS]
    first, second = (dense(rows[:, columns]).T for rows in X)
    chance = EVIDENCE * np.sqrt(sum(sample.unit_variance for sample in pair))
    found: dict[Any, float] = {}
    for gap, j in sorted(
        ((_gap(u, v, pair), j) for u, v, j in zip(first, second, columns.tolist(), strict=True)),
        reverse=True,
    ):
        if gap > chance:
            found.setdefault(j if names is None else names[j], gap)
    return found

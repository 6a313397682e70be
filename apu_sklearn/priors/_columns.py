"""Which of the user's columns differ between two samples."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._utils.compute import RANKING_ROWS, dense
from .._utils.findings import EVIDENCE
from .._utils.types import Array
from .._validation.sets import Pair, Sample, share_below

# Text has tens of thousands of columns, so only this many of the most filled are compared.
_COLUMNS = 1000


def _gap(first: Array, second: Array, pair: Pair) -> float:
    """Return the most by which two samples' shares differ in any range of values (Kuiper's V)."""
    points = np.unique(np.r_[first, second])
    gaps = share_below(points, first, pair.first.weights, 1) - share_below(
        points, second, pair.second.weights, 1
    )
    return float(np.ptp(gaps))


def _unseen_share(values: Array, sample: Sample, others: Array, other: Sample) -> float:
    """Return the share of `other` whose values `sample` lacks, less what chance would give.

    By chance, that is the share of `sample` whose value occurs in only one of its rows or groups
    (Good and Turing's estimate). So a column of measurements that never repeat gives 0.
    """
    distinct, codes = np.unique(values, return_inverse=True)
    groups = np.arange(len(values)) if sample.groups is None else sample.groups
    occurrences = np.bincount(
        np.unique(groups.astype(np.int64) * len(distinct) + codes) % len(distinct)
    )
    return other.mean(~np.isin(others, distinct)) - sample.mean(occurrences[codes] == 1)


def _gap_or_new_values(first: Array, second: Array, pair: Pair) -> float:
    return max(_gap(first, second, pair), _unseen_share(first, pair.first, second, pair.second))


def moved_columns(pair: Pair, names: list[Any] | None) -> dict[Any, float]:
    """Return the columns that differ beyond chance, each with its gap, strongest first."""
    return _ranked_columns(pair, names, _gap)


def drifted_columns(pair: Pair, names: list[Any] | None) -> dict[Any, float]:
    """Do as `moved_columns`, but also count values that only the second sample has.

    New prices or rates give a period away even if they lie between the old ones.
    """
    return _ranked_columns(pair, names, _gap_or_new_values)


def _ranked_columns(
    pair: Pair, names: list[Any] | None, measure: Callable[[Array, Array, Pair], float]
) -> dict[Any, float]:
    pair = pair.sample(RANKING_ROWS)
    X, columns = pair.floats(), np.arange(pair.n_columns)
    if len(columns) > _COLUMNS:
        filled = X.map(lambda rows, w: np.ravel(w @ (rows != 0)), pair.weights)
        columns = np.argsort(-(filled.first + filled.second))[:_COLUMNS]
    first, second = (dense(rows[:, columns]).T for rows in X)
    chance = EVIDENCE * np.sqrt(sum(sample.unit_variance for sample in pair))
    found: dict[Any, float] = {}
    for gap, j in sorted(
        ((measure(u, v, pair), j) for u, v, j in zip(first, second, columns.tolist(), strict=True)),
        reverse=True,
    ):
        if gap > chance:
            found.setdefault(j if names is None else names[j], gap)
    return found

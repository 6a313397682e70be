"""Scores for the periods before the backtest, which are needed only to count their cases."""

import numpy as np
from scipy.special import expit

from ..._learning.histograms import strongest_columns
from ..._learning.trees import boosting
from ..._learning.wrapped import fit_ratio
from ..._models.fitted import Bounded
from ..._sets.labels import UNKNOWN
from ..._sets.sets import FEW_ROWS, Pair
from ..._utils.typing import Array
from ..data.log import NEVER
from ..data.sample import LogRows, as_sample

# The open rows, and the labeled ones, that stand for all these periods; but each keeps some.
_ROWS, _LEAST_PERIOD_ROWS = 8000, 100


def thinned_counts(rows: LogRows, is_audit: Array) -> Array:
    """Return how many of X's rows each stands for in a smaller sample, or 0 if it is left out."""
    counts, is_open = rows.counts, rows.labels == UNKNOWN
    for sort in (is_open, ~is_open):
        own = np.flatnonzero(sort & (counts > 0) & ~is_audit)
        sizes = np.bincount(rows.period[own])[rows.period[own]]
        shares = np.maximum(_ROWS / max(len(own), 1), _LEAST_PERIOD_ROWS / sizes).clip(max=1)
        counts[own] *= (rows.draws[own] * counts[own] < shares) / shares
    return counts


def cross_fitted_ratios(
    Z: Array, is_first: Array, is_second: Array, counts: Array, half: Array, seed: int
) -> Array:
    """Return each row's log ratio of two sorts of row, from trees on the other half."""
    scores = np.zeros(len(Z))
    for own in (half, ~half):
        sides = is_first & ~own, is_second & ~own
        if own.any() and 2 * min(side.sum() for side in sides) >= FEW_ROWS:
            first, second = (as_sample(Z, side, counts, None) for side in sides)
            pair = Pair.of(first, second, seed)
            columns, mass = strongest_columns(pair), pair.first.effective_size
            trees = boosting(20).set_params(
                learning_rate=0.25, max_leaf_nodes=8, l2_regularization=1
            )
            X = pair.X.map(lambda rows, columns=columns: rows[:, columns])
            scores[own] = fit_ratio(trees, X, pair.weights, seed, (mass, 3 * mass))(
                Z[own][:, columns]
            )
    return scores


def older_scores(rows: LogRows, Z: Array, counts: Array, seed: int) -> tuple[Array, Array]:
    """Return each row's held-out log ratio of cases to other rows, and its share of a new kind.

    A new kind is known by its cases, which reviews found and nothing confirmed. With r the ratio of
    such cases to the confirmed ones, the share is ``max(0, (r − 1) / (r + 1))``.
    """
    is_confirmed, is_case = rows.confirmed_in != NEVER, rows.labels == 1
    units = rows.units(is_case)
    units = np.arange(len(rows)) if units is None else units
    half = np.random.default_rng(seed).random(units.max() + 1)[units] < 0.5
    cases = cross_fitted_ratios(Z, is_case, ~is_case, counts, half, seed)
    unconfirmed = cross_fitted_ratios(Z, is_case & ~is_confirmed, is_confirmed, counts, half, seed)
    # Far from any case, the second ratio means nothing.
    return Bounded.of(cases), np.tanh(unconfirmed / 2).clip(0) * expit(cases)

"""New kinds: where a period holds more rows than the earlier negatives account for.

This is the paper's step 2. With r the density ratio of the period to those negatives, the excess
``e = max(0, 1 − 1/r)`` is the share of the rows at a point that the negatives leave unexplained.
"""

from typing import NamedTuple, cast

import numpy as np
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit

from ..._diagnosis.columns import moved_columns
from ..._estimates.held_out import Priors
from ..._learning.contrast import Contrast, wrapped_contrast
from ..._learning.trees import boosting, default_forest, importances_of
from ..._models.feature_grid import FeatureCandidate, default_rbf
from ..._models.fitted import (
    Blend,
    DecisionFunction,
    Embedding,
    FeatureMap,
    LogRatio,
    TargetShare,
    Zero,
)
from ..._sets.folds import Folds
from ..._sets.sets import Pair
from ..._solver.solver import Solver
from ..._utils.named import Named
from ..._utils.typing import Array
from ...risks._formulas import Risk, wuu

# A column whose values have moved in more than this share of the rows tells their date.
_DATING_SHARE = 0.5
# Growth beyond this share of a period is drift, so only the steepest growth counts.
_MOST_GROWTH = 0.05
# The ratio is measured in bins of the score that double in size, from this many rows at the top.
_TOP_ROWS = 12
# The chance that a bin's bound on the ratio is too high.
_SIGNIFICANCE = 0.05
# More of any of these costs time, and finds no more.
_FOLDS, _TREES, _LANDMARKS, _ROWS = 3, 12, 300, 10_000
# The shares of a forest, which sees a kind that a few columns mark together; of boosted trees, for
# the far end of one column; and of a kernel, for a kind that differs a little in many.
_LEARNER_WEIGHTS = (0.3, 0.5, 0.2)
# So few rows lie in a kind that only a weak penalty lets it show.
_ALPHA = 1e-5


class Growth(NamedTuple):
    """A score of how much a row's kind has grown, and the way from it to the excess."""

    score: DecisionFunction
    #: The held-out scores of the period's rows, (n_rows,).
    held_out: Array
    #: Scores and their excess, (2, n_knots), to interpolate between.
    knots: Array
    #: How much the score uses each column, (n_columns,).
    importances: Array


def no_growth(n_rows: int, n_columns: int) -> Growth:
    """Return the result for a period that has nothing to be compared with."""
    return Growth(TargetShare(Zero()), np.full(n_rows, 0.5), np.zeros((2, 1)), np.zeros(n_columns))


def dating_columns(pair: Pair, origins: Array, is_one_hot: Array) -> Array:
    """Mark the columns of a pair that only date its rows. `origins` gives the user's for each."""
    gaps = np.zeros(pair.n_columns)
    moved = moved_columns(pair, None)
    gaps[list(moved)] = list(moved.values())
    # The rows that one category gains, the others lose.
    gaps = np.where(is_one_hot, np.bincount(origins, gaps * is_one_hot)[origins] / 2, gaps)
    return np.isin(origins, origins[gaps > _DATING_SHARE])


def excess_knots(scores: Named[Array], pair: Pair) -> Array:
    """Return the excess that a pair's held-out scores prove, as knots (2, n_knots) over the score.

    In each bin of the score, r is Clopper and Pearson's lower bound on the period's share of the
    bin, as a density ratio. The excess is ``max(0, 1 − d/r)``, with r made to rise with the score.
    The drift d is 1, or else what brings the mean excess down to `_MOST_GROWTH`.
    """
    n = pair.map(lambda sample: sample.effective_size)
    ranked = np.sort(scores.first)[::-1]
    depths = _TOP_ROWS * (2 ** np.arange(1, 32) - 1)
    edges = np.unique(np.r_[-np.inf, ranked[depths[depths < len(ranked)] - 1]])
    bins = scores.map(lambda g: np.digitize(g, edges[1:]))
    now, before = bins.map(lambda b, w, size: size * np.bincount(b, w, len(edges)), pair.weights, n)
    share = stats.beta.ppf(_SIGNIFICANCE, now + 1e-9, before + 1)
    ratio = np.maximum(share / (1 - share) * n.second / n.first, 1)
    filled = np.unique(bins.first)
    middles = np.array([np.median(scores.first[bins.first == b]) for b in filled])
    ratio = np.maximum.accumulate(ratio[filled])

    def excess(drift: float) -> Array:
        return np.maximum(1 - drift / ratio, 0)

    def surplus(drift: float) -> float:
        return pair.first.mean(np.interp(scores.first, middles, excess(drift))) - _MOST_GROWTH

    return np.array([middles, excess(brentq(surplus, 1, ratio.max()) if surplus(1) > 0 else 1)])


def _wuu(folds: Folds) -> Contrast:
    """Minimise the paper's wUU risk over a kernel, for the largest new kind that can count."""
    pair, b = folds.sets, _MOST_GROWTH
    landmarks, scale = pair.sample(_LANDMARKS).first.X, Priors(0, b).rarity
    kernel = default_rbf(landmarks)
    design = FeatureCandidate(kernel, "rbf").design(pair)
    # The risk does not read P.
    risk = Risk(lambda c, first, second: wuu(c, second, second, first, b=b), "sigmoid", "abs")
    solver, alphas = Solver(risk, 30, scale=scale).rough, np.full(len(folds), _ALPHA * scale)
    x = solver.solve(design, folds.weights(), alphas).x
    scores = pair.map_names(lambda name: folds.out_of_fold(name, design.scores(name, x)))
    return Contrast([design.model(x.mean(axis=0))], scores, "wUU")


def fit_growth(pair: Pair, columns: Array, n_jobs: int | None) -> Growth:
    """Tell a period, the pair's first sample, from the negatives, on some of the trees' columns."""
    kept = FeatureMap(
        Embedding(columns, np.zeros(len(columns), np.float32), np.ones(len(columns), np.float32))
    )
    whole = pair.with_rows(pair.X.map(kept.transform))
    sample = whole.sample(_ROWS)
    folds = Folds.split(sample, _FOLDS)
    # A new kind is small and shows in few columns, so each split looks at twice the usual number.
    width = int(np.ceil(min(0.3 * len(columns), 2 * len(columns) ** 0.5)))
    forest = default_forest(_TREES).set_params(min_samples_leaf=_TOP_ROWS // 2, max_features=width)
    trees = boosting(15).set_params(learning_rate=0.3, max_leaf_nodes=6, l2_regularization=3)
    task = folds, folds.weights(), ("first", "second"), n_jobs
    parts = [wrapped_contrast(forest, *task), wrapped_contrast(trees, *task), _wuu(folds)]

    def mixed(first: Contrast, *others: Contrast) -> Named[Array]:
        return first.scores.map(lambda *g: _LEARNER_WEIGHTS @ expit(g), *(c.scores for c in others))

    knots = excess_knots(mixed(*parts), Pair(sample, pair.seed))
    scores = mixed(*(c.extended(sample, whole) if sample.is_subsample else c for c in parts))
    importances = np.zeros(pair.n_columns)
    importances[columns] = np.mean(
        [importances_of(cast(LogRatio, m).estimator) for m in parts[0].models], axis=0
    )
    models = tuple(TargetShare(model) for part in parts for model in part.models)
    sizes = [len(part.models) for part in parts]
    score = Blend(models, np.repeat(np.divide(_LEARNER_WEIGHTS, sizes), sizes), features=kept)
    return Growth(score, scores.first, knots, importances)

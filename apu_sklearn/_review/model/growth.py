"""New kinds: where a period holds more rows than the earlier negatives account for.

This is the paper's step 2. With r the density ratio of the period to those negatives, the excess
``e = max(0, 1 − 1/r)`` is the share of the rows at a point that the negatives leave unexplained.
"""

from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit

from ..._linear.feature_maps import FeatureCandidate, default_rbf
from ..._linear.fitted import Blend, DecisionFunction, TargetShare, Zero
from ..._linear.held_out import Priors
from ..._linear.solver import Solver
from ..._ratios.cross_validated import DensityRatio
from ..._ratios.trees import (
    boosting,
    default_forest,
    importances_of,
    selection,
    shares_below,
    strongest_columns,
)
from ..._ratios.wrapped import fit_ratio
from ..._utils.compute import side_by_side
from ..._utils.findings import EVIDENCE
from ..._utils.types import Array, Named
from ..._validation.folds import Folds
from ..._validation.sets import Pair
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
_FOLDS, _TREES, _ROUNDS, _LANDMARKS, _STEPS, _ROWS = 3, 8, 12, 200, 20, 6000
# The shares of a forest, which sees a kind that a few columns mark together; of boosted trees, for
# the far end of one column; and of a kernel, for a kind that differs a little in many.
_FOREST, _BOOSTING, _KERNEL = 0.3, 0.5, 0.2
# A new kind is small and shows in few columns, so each of the forest's splits looks at many.
_SPLIT_SHARE = 0.3
# So few rows lie in a kind that only a weak penalty lets it show.
_ALPHA = 1e-5


class Growth(NamedTuple):
    """A score of how much a row's kind has grown, and the way from it to the excess."""

    score: DecisionFunction
    #: The held-out scores of the period's rows, (n_samples,).
    held_out: Array
    #: Scores and their excess, (2, n_knots), to interpolate between.
    knots: Array
    #: How much the score uses each column, (n_features,).
    importances: Array


def no_growth(n_rows: int, n_columns: int) -> Growth:
    """Return the result for a period that has nothing to be compared with."""
    return Growth(TargetShare(Zero()), np.full(n_rows, 0.5), np.zeros((2, 1)), np.zeros(n_columns))


def dating_columns(pair: Pair, origins: Array, is_one_hot: Array) -> Array:
    """Mark the columns of a pair that only date its rows. `origins` gives the user's for each."""
    # The most by which the two shares differ in any range of a column (Kuiper's V).
    gaps = np.ptp(shares_below(pair.first) - shares_below(pair.second), axis=1)
    gaps *= gaps > EVIDENCE * np.sqrt(sum(sample.unit_variance for sample in pair))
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


def _wuu(folds: Folds) -> DensityRatio:
    """Minimise the paper's wUU risk over a kernel, for the largest new kind that can count."""
    pair, b = folds.sets, _MOST_GROWTH
    landmarks, scale = pair.sample(_LANDMARKS).first.X, Priors(0, b).rarity
    kernel = default_rbf(landmarks)
    design = FeatureCandidate(kernel, "rbf").design(pair)
    # The risk does not read P.
    risk = Risk(lambda c, first, second: wuu(c, second, second, first, b=b), "sigmoid", "abs")
    solver, alphas = Solver(risk, _STEPS, scale=scale).rough, np.full(len(folds), _ALPHA * scale)
    x = solver.solve(design, folds.weights(), alphas).x
    scores = pair.map_names(lambda name: folds.out_of_fold(name, design.scores(name, x)))
    return DensityRatio([design.model(x.mean(axis=0))], scores, "wUU")


def _trees(pair: Pair) -> tuple[Blend, Array]:
    """Fit a forest and boosted trees. Return their weighted score, and each column's importance."""
    columns = strongest_columns(pair)
    X = pair.X.map(lambda Z: Z[:, columns])
    width = int(np.ceil(_SPLIT_SHARE * len(columns)))
    learners = (
        default_forest(_TREES).set_params(min_samples_leaf=_TOP_ROWS // 2, max_features=width),
        boosting(_ROUNDS, learning_rate=0.35, n_leaves=6, penalty=3),
    )
    forest, trees = (fit_ratio(learner, X, pair.weights, pair.seed) for learner in learners)
    parts, weights = (TargetShare(forest), TargetShare(trees)), np.array([_FOREST, _BOOSTING])
    importances = np.bincount(columns, importances_of(forest.estimator), pair.n_columns)
    return Blend(parts, weights, features=selection(columns)), importances


def fit_growth(pair: Pair, columns: Array, n_jobs: int | None) -> Growth:
    """Tell a period, the pair's first sample, from the negatives, on some of the trees' columns."""
    whole = pair.with_rows(pair.X.map(lambda Z: Z[:, columns]))
    sample = whole.sample(_ROWS)
    folds = Folds.split(sample, _FOLDS)
    training = (
        Pair(sample.with_weights(folds.weights().map(itemgetter(k))), pair.seed + k)
        for k in range(len(folds))
    )
    fits = side_by_side(_trees, zip(training), n_jobs, prefer="threads")
    trees, kernel = [model for model, _ in fits], _wuu(folds)
    held_out = folds.held_out_scores(trees).map(lambda t, k: t + _KERNEL * expit(k), kernel.scores)

    def with_kernel(models: Sequence[DecisionFunction]) -> Blend:
        parts: tuple[DecisionFunction, ...] = *models, TargetShare(kernel.models[0])
        return Blend(parts, np.r_[np.full(len(models), 1 / len(models)), _KERNEL])

    scores = held_out.first
    if sample.is_subsample:
        # One fold's model scores the other rows, so that they are as noisy as the held-out ones.
        scores = with_kernel(trees[:1])(whole.first.X)
        scores[sample.first.origin] = held_out.first
    importances = np.bincount(columns, np.mean([own for _, own in fits], axis=0), pair.n_columns)
    score = replace(with_kernel(trees), features=selection(columns))
    return Growth(score, scores, excess_knots(held_out, Pair(sample, pair.seed)), importances)

"""Tree models of the density ratio between two sets, and the columns that they get."""

from dataclasses import replace

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier

from .._linear.feature_maps import Embeddings
from .._linear.fitted import Embedding, FeatureMap
from .._linear.scaling import discriminative_columns, fit_ranks, fit_topics, g_statistic
from .._utils.compute import dense, row_blocks
from .._utils.types import Array
from .._validation.sets import Pair, Sample

# --------------------------------------------------------------------------------------------------
# Tree models of the ratio between two sets.
# --------------------------------------------------------------------------------------------------

# Trees split one column at a time, which is slow and weak on wide measurements such as pixels. Past
# this width, they get this many singular vectors and the discriminative columns.
_WIDTH, _COMPONENTS = 300, 50
# Boosting makes no smaller leaf, so it cannot use a column that varies in fewer rows.
_LEAF_ROWS = 10
# Columns from −1 to 1 are rounded to this, which saves boosting most of its time for binning.
_STEP = 0.025


def default_forest(n_trees: int = 100) -> ExtraTreesClassifier:
    """Return extra trees whose leaves are too large to memorise the negatives within U_te."""
    return ExtraTreesClassifier(n_trees, min_samples_leaf=3)


def importances_of(forest: ExtraTreesClassifier) -> Array:
    """Return each column's share (n_features,) of a forest's gain, or zeros if it has none."""
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(forest.feature_importances_)


def _spread_out(knots: Array, limit: float) -> Array:
    """Return knots (2, n_knots) from a column's values to its position between −1 and 1.

    Ranks alone would squeeze a thin tail beside a heavy tie, and close the gap before a far
    cluster.
    """
    values, ranks = knots
    clipped = values.clip(-limit, limit)
    linear = 2 * (clipped - clipped[0]) / (np.ptp(clipped) or 1) - 1
    return np.array([values, (ranks + np.linspace(-1, 1, len(ranks)) + 2 * linear) / 4])


def _ranks_for_trees(ranks: Embedding, kept: Array, limit: float) -> Embedding:
    """Return the columns at the positions `kept` of `ranks`, spread out and rounded."""
    assert ranks.knots is not None
    knots = tuple(_spread_out(ranks.knots[j], limit) for j in kept)
    return Embedding(
        ranks.columns[kept], ranks.center[kept], ranks.scale[kept], knots=knots, step=_STEP
    )


def _with_discriminative_columns(topics: Embedding, found: Embeddings) -> Embedding:
    """Put beside the singular vectors the columns that tell the sets apart.

    The vectors follow what many columns share, so they lose a signal that lies in a few.
    """
    units, beside = found.units, None
    if len(kept := discriminative_columns(found.sets, units.columns, found.text_like)):
        chosen = Embedding(units.columns[kept], units.center[kept], units.scale[kept])
        ranks, _ = fit_ranks(found.sets, chosen)
        beside = _ranks_for_trees(ranks, np.arange(len(kept)), units.limit)
    return replace(topics, step=_STEP, beside=beside)


def tree_embedding(found: Embeddings) -> Embedding:
    """Return the columns that trees get: ranks, so that skewed ones split well.

    Text and wide tables give their leading singular vectors, and the ranks of discriminative
    columns only.
    """
    if found.text_like:
        topics = found.topics
        assert topics.components is not None
        leading = replace(topics, components=topics.components[:, :_COMPONENTS].copy())
        return _with_discriminative_columns(leading, found)
    ranks, _ = found.ranks
    assert ranks.knots is not None
    if sum(knots.shape[1] > 2 for knots in ranks.knots) > _WIDTH:
        return _with_discriminative_columns(fit_topics(found.sets, found.units, _COMPONENTS), found)
    varying = sum(
        (dense(X[:, ranks.columns]) != ranks.center).sum(axis=0) for X in found.sets.floats()
    )
    kept = np.flatnonzero(varying >= min(2 * _LEAF_ROWS, np.max(varying)))
    return _ranks_for_trees(ranks, kept, found.units.limit)


def boosting(
    n_rounds: int, learning_rate: float, n_leaves: int, penalty: float = 10
) -> HistGradientBoostingClassifier:
    """Return small, well-penalised boosted trees."""
    return HistGradientBoostingClassifier(
        learning_rate=learning_rate,
        max_iter=n_rounds,
        max_leaf_nodes=n_leaves,
        min_samples_leaf=_LEAF_ROWS,
        max_features=0.3,
        l2_regularization=penalty,
        max_bins=round(2 / _STEP) + 2,
        categorical_features=None,
        early_stopping=False,
    )


# --------------------------------------------------------------------------------------------------
# Comparing two samples of the trees' columns, which take few values, by their histograms.
# --------------------------------------------------------------------------------------------------

# The columns lie between −1 and 1, and are counted in this many even bins.
_BINS = 81
# A tree's cost grows with its columns. Small trees use few, and those show in a single cut.
_TREE_COLUMNS = 40


def shares_below(sample: Sample) -> Array:
    """Return each column's share of the weight up to each bin, (n_features, n_bins)."""
    width, shares = sample.X.shape[1], np.zeros(sample.X.shape[1] * _BINS)
    for rows in row_blocks(len(sample), 16 * width, 2**20):
        bins = ((sample.X[rows].clip(-1, 1) + 1) * (_BINS // 2) + 0.5).astype(np.intp)
        bins += _BINS * np.arange(width)
        shares += np.bincount(bins.ravel(), np.repeat(sample.weights[rows], width), len(shares))
    return shares.reshape(width, _BINS).cumsum(axis=1).clip(0, 1)


def strongest_columns(pair: Pair) -> Array:
    """Return the columns with the best single cuts between a pair, in ascending order."""
    if pair.n_columns <= _TREE_COLUMNS:
        return np.arange(pair.n_columns)
    G = g_statistic(list(pair.map(shares_below)), [sample.effective_size for sample in pair])
    return np.sort(np.argsort(-np.max(G, axis=1), kind="stable")[:_TREE_COLUMNS])


def selection(columns: Array) -> FeatureMap:
    """Return the map that picks some columns."""
    zeros = np.zeros(len(columns), np.float32)
    return FeatureMap(Embedding(columns, zeros, zeros + 1))

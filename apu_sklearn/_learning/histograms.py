"""Comparing two samples of the trees' columns, which take few values, by their histograms."""

import numpy as np

from .._models.fitted import Embedding, FeatureMap
from .._models.screening import g_statistic
from .._sets.sets import Pair, Sample
from .._utils.blocks import row_blocks
from .._utils.typing import Array

# The columns lie between −1 and 1, and are counted in this many even bins.
_BINS = 81
# A tree's cost grows with its columns. Small trees use few, and those show in a single cut.
_TREE_COLUMNS = 40


def shares_below(sample: Sample) -> Array:
    """Return each column's share of the weight up to each bin, (n_columns, n_bins)."""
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

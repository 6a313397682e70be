"""Putting columns on a common footing, whatever their units."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from .._sets.blocks import dense
from .._sets.sets import Samples
from .._utils.typing import Array, Matrix
from .fitted import Embedding

# Quantiles settle long before this many rows of each set.
_QUANTILE_ROWS = 1500
# Data with more columns in use than this, and a smaller share of non-zeros, is treated like text.
_TEXT_WIDTH, _TEXT_DENSITY = 500, 0.05
_TEXT_COMPONENTS = 100


def _quantiles(by_column: Array, weights: Array, share: float) -> Array:
    """Return each row's weighted quantile, which is the same as if entries were repeated."""
    order = np.argsort(by_column, axis=1)
    mass = np.cumsum(np.take_along_axis(weights, order, axis=1), axis=1)
    # The margin keeps rounding from deciding between two entries.
    position = np.argmax(mass >= (share - 1e-9) * mass[:, -1:], axis=1)
    index = np.arange(len(by_column))
    return by_column[index, order[index, position]]


def _robust_units(sets: Samples, columns: Array, ranges: Array) -> Embedding:
    """Divide each column by a large one among its deviations from the median, zeros left out.

    A Gaussian column is divided by two standard deviations, and a 0/1 column by 1 however rare it
    is. So units do not matter, outliers do not count, and rare events are not magnified.
    """
    X, w = sets.sample(_QUANTILE_ROWS).pooled()
    by_column = np.ascontiguousarray(dense(X[:, columns]).T)
    center = _quantiles(by_column, np.broadcast_to(w, by_column.shape), 0.5)
    deviation = np.abs(by_column - center[:, None])
    spread = _quantiles(deviation, w * (deviation > 0), 0.95)
    return Embedding(columns, center, 1 / np.where(spread > 0, spread, ranges))


def _shared_units(X: Matrix, w: Array, columns: Array) -> Embedding:
    """Keep the relative sizes of word-like columns, but bring far-off columns into their range."""
    X = sparse.csr_matrix(X)[:, columns].astype(float)
    share, mean, square = w @ (X != 0), w @ X, w @ X.power(2)
    # A column that is hardly ever zero is a measurement: its origin is arbitrary.
    center = np.where(share > 0.95, mean, 0)
    size = np.sqrt(np.maximum(square - center**2, 1e-14 * square) / share)
    typical = np.median(size)
    scale = np.clip(size / typical, 1 / 4, 4) / size
    return Embedding(columns, center, scale)


def fit_units(sets: Samples) -> tuple[Embedding, bool]:
    """Return a scaling of the columns that vary, and whether the data looks like text."""
    X, w = sets.pooled()
    high, low = dense(X.max(axis=0)).ravel(), dense(X.min(axis=0)).ravel()
    # A range of a few units in the last place is rounding, not signal.
    columns = np.flatnonzero(high - low > 2 * np.spacing(np.maximum(abs(high), abs(low))))
    if not len(columns):
        return Embedding(np.zeros(1, int), high[:1], np.zeros(1, X.dtype)), False
    if len(columns) > _TEXT_WIDTH:
        filled = X.count_nonzero() if sparse.issparse(X) else np.count_nonzero(X)
        if filled < _TEXT_DENSITY * X.shape[0] * len(columns):
            return _shared_units(X, w, columns), True
    return _robust_units(sets, columns, (high - low)[columns]), False


def fit_topics(sets: Samples, units: Embedding, rank: int = _TEXT_COMPONENTS) -> Embedding:
    """Add to `units` the leading singular vectors, since models of raw text overfit."""
    X = sets.pooled()[0][:, units.columns]
    # A word that occurs once says nothing about any other row.
    kept = np.flatnonzero(np.asarray((X != 0).sum(axis=0)).ravel() > 1)
    kept = kept if len(kept) > 1 else np.arange(X.shape[1])
    center, scale = units.center[kept].astype(X.dtype), units.scale[kept].astype(X.dtype)
    if sparse.issparse(X):
        ones = sparse.csr_matrix(np.ones((X.shape[0], 1), X.dtype))
        X = (X[:, kept] - ones @ sparse.csr_matrix(center)) @ sparse.diags(scale)
    else:
        X = (X[:, kept] - center) * scale
    vectors = randomized_svd(normalize(X), min(rank, *X.shape), n_iter=4, random_state=sets.seed)[2]
    return Embedding(units.columns[kept], center, scale, np.ascontiguousarray(vectors.T))

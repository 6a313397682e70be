"""Putting columns on a common footing, and finding those that tell the sets apart."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy import sparse
from scipy.special import rel_entr
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from .._utils.compute import HUGE, QUANTILE_ROWS, dense
from .._utils.types import Array, Matrix
from .._validation.folds import TUNING_ROWS
from .._validation.sets import Sample, Samples, Sets, quantile_of_sorted
from .fitted import Embedding, FeatureMap, NoData

# --------------------------------------------------------------------------------------------------
# Putting columns on a common footing, whatever their units.
# --------------------------------------------------------------------------------------------------

# Data with more columns in use than this, and a smaller share of non-zeros, is treated like text.
_TEXT_WIDTH, _TEXT_DENSITY = 500, 0.05
_TEXT_COMPONENTS = 100
# Cells are clipped at this many spreads, which is eight standard deviations of a Gaussian.
_LIMIT = 4.0
# Ranks are interpolated between about twice this many values of a column.
_KNOTS = 48


def _distributions(by_column: Array, weights: Array) -> Iterator[tuple[Array, Array]]:
    """Yield each column's distinct values, ascending, and the weight of each."""
    is_even = bool((weights == weights[0]).all())
    for column in by_column:
        if is_even:
            ranked, masses = np.sort(column), weights
        else:
            # Counts, pixels and indicators are mostly at their least, which needs no sorting.
            is_least = column == column.min()
            others = np.flatnonzero(~is_least)
            order = np.concatenate([np.flatnonzero(is_least), others[np.argsort(column[others])]])
            ranked, masses = column[order], weights[order]
        starts = np.flatnonzero(np.concatenate([[True], ranked[1:] != ranked[:-1]]))
        yield ranked[starts], np.add.reduceat(masses, starts)


def _sample_columns(sets: Samples, columns: Array) -> tuple[Array, Array]:
    # Among very many columns, each one's last digit matters less.
    X, w = sets.sample(QUANTILE_ROWS // (3 if len(columns) > _TEXT_WIDTH else 1)).pooled()
    return np.ascontiguousarray(dense(X[:, columns]).T), w


def _robust_units(sets: Samples, columns: Array, ranges: Array) -> Embedding:
    """Divide each column by a large one among its deviations from the median, zeros left out.

    A Gaussian column is divided by two standard deviations, and a 0/1 column by 1 however rare it
    is. So units do not matter, outliers do not count, and rare events are not magnified.
    """
    center, spread = np.zeros_like(ranges), ranges.copy()
    for j, (values, masses) in enumerate(_distributions(*_sample_columns(sets, columns))):
        center[j] = quantile_of_sorted(values, masses, 0.5)
        deviations = np.abs(values - center[j])
        # The first is the median's own. The others form two runs, which a stable sort just merges.
        order = np.argsort(deviations, kind="stable")[1:]
        if len(order):
            # A sentinel such as -999 may fill many rows, but is only one of the distinct values.
            ceiling = 3 * float(deviations[order[3 * (len(order) - 1) // 4]])
            spread[j] = min(
                float(quantile_of_sorted(deviations[order], masses[order], 0.95)), ceiling
            )
    return Embedding(
        columns, center, 1 / np.maximum(spread, np.finfo(spread.dtype).tiny), limit=_LIMIT
    )


def fit_ranks(sets: Samples, units: Embedding) -> tuple[Embedding, float]:
    """Return each column's rank, from −1 to 1, and how much `units` hides of the ranks.

    Ties share their middle rank, so a 0/1 column keeps its step of 1. The figure is the greatest
    share of a full range of ranks that a straight line in one column leaves unexplained.
    """
    by_column, w = _sample_columns(sets, units.columns)
    with np.errstate(over="ignore"):
        by_column = ((by_column - units.center[:, None]) * units.scale[:, None]).clip(-HUGE, HUGE)
    knots, hidden = [], 0.0
    for values, masses in _distributions(by_column, w):
        if len(values) == 1:
            # The sample lacks the rows in which this column varies.
            knots.append(np.array([[-1.0, 1.0], [-1.0, 1.0]]))
            continue
        ranks = 2 * np.cumsum(masses) - masses - 1
        # Spaced by both weight and count, to follow heavy ties and thin tails alike.
        way = ranks + np.linspace(-1, 1, len(values))
        found = np.searchsorted(way, np.linspace(way[0], way[-1], _KNOTS))
        kept = np.unique(np.r_[found - 1, found].clip(0, len(values) - 1))
        knots.append(np.array([values[kept], ranks[kept]]))
        z = values.clip(-units.limit, units.limit).astype(float)
        z -= z @ masses
        hidden = max(
            hidden, 3 * (ranks**2 @ masses - ((z * ranks) @ masses) ** 2 / (z**2 @ masses))
        )
    return Embedding(units.columns, units.center, units.scale, knots=tuple(knots)), hidden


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
    ranges = 2 * np.minimum(high / 2 - low / 2, np.finfo(X.dtype).max / 2)
    columns = np.flatnonzero(ranges > 2 * np.finfo(X.dtype).eps * np.maximum(abs(high), abs(low)))
    if not len(columns):
        return Embedding(np.zeros(1, int), high[:1], np.zeros(1, X.dtype)), False
    if len(columns) > _TEXT_WIDTH:
        filled = X.count_nonzero() if sparse.issparse(X) else np.count_nonzero(X)
        if filled < _TEXT_DENSITY * X.shape[0] * len(columns):
            return _shared_units(X, w, columns), True
    return _robust_units(sets, columns, ranges[columns]), False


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


def fit_principal_axes(sets: Samples, units: Embedding, rank: int) -> Embedding:
    """Return the leading principal components of the columns, each divided by its range.

    Columns of one kind, such as pixels, share their range but not their spread. Dividing by that
    would distort the distances between rows.
    """
    Z = units.transform(sets.sample(QUANTILE_ROWS).pooled()[0])
    mean, ranges = Z.mean(axis=0), np.maximum(np.ptp(Z, axis=0), 1)
    vectors = randomized_svd((Z - mean) / ranges, rank, n_iter=3, random_state=sets.seed)[2]
    center, scale = units.center + mean / units.scale, units.scale / ranges
    return Embedding(units.columns, center, scale, np.ascontiguousarray(vectors.T))


def in_single_precision(sets: Sets) -> tuple[Sets, FeatureMap]:
    """Return the sets in float32, which halves the time, and the map to apply to new rows.

    Dense columns are moved to their medians first, so that a large offset costs no digits.
    """
    features = FeatureMap()
    if sets.dtype != np.float32 and not sparse.issparse(sets.P.X):
        rows = sets.sample(QUANTILE_ROWS // 10).pooled()[0]
        center = np.quantile(rows, 0.5, axis=0, method="lower")
        size = np.quantile(np.abs(rows - center), 0.9, axis=0)
        # Only a column whose size float32 cannot square is rescaled.
        scale = 1 / np.where((size > HUGE**0.5) | ((size > 0) & (size < HUGE**-0.5)), size, 1)
        features = FeatureMap(Embedding(np.arange(sets.n_columns), center, scale))
    return as_single(sets, features), features


def as_single(sets: Sets, features: FeatureMap) -> Sets:
    """Apply the map of `in_single_precision`."""
    if sets.dtype == np.float32:
        return sets
    if features.is_identity:
        return sets.with_rows(
            sets.X.map(lambda X: X.astype(float).minimum(HUGE).maximum(-HUGE).astype(np.float32))
        )
    return sets.with_rows(sets.X.map(partial(features.transform_all, dtype=np.float32)))


# --------------------------------------------------------------------------------------------------
# Finding the columns that tell the sets apart, and those that do not.
# --------------------------------------------------------------------------------------------------

# Columns are cut at these quantiles. They reach far into the tails, where a small kind shows.
_LEVELS = (0.002, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.99, 0.998)
# The most columns that are kept for each pair of sets. If many more differ, they vary together, and
# the table's singular vectors hold that difference.
_KEPT = 25
# Text has tens of thousands of columns, so only this many of the most filled are screened.
_SPARSE_COLUMNS = 1000
# Columns are made dense this many at a time.
_BLOCK = 250
# A cell is far out beyond this many spreads, which is four standard deviations of a Gaussian.
_FAR = 2.0
# Chance gives one column in a few hundred a G above the first at one of its cuts. The far cells
# are one test, and may be a small new kind, so the second bar is lower.
_TELLING_COLUMN, _TELLING_FAR_CELLS = 15.0, 7.0


def g_statistic(shares: Sequence[Array], sizes: Sequence[float]) -> Array:
    """Return ``G = 2·Σ n·KL(p, q)`` for each cut. By chance it is χ² with one degree of freedom.

    p are two samples' `shares` on one side of the cut, n their effective `sizes`, and q the pooled
    share.
    """
    q = np.average(shares, axis=0, weights=sizes).clip(1e-12, 1 - 1e-12)
    terms = (
        n * (rel_entr(p, q) + rel_entr(1 - p, 1 - q)) for n, p in zip(sizes, shares, strict=True)
    )
    return np.asarray(2 * sum(terms))


def _split_statistics(sample: Sample, reference: Sample, columns: Array) -> Array:
    """Return for each column the greatest G statistic of a single cut between two samples."""
    first, second = dense(sample.X[:, columns]), dense(reference.X[:, columns])
    cuts = np.quantile(second[:: -(-len(second) // QUANTILE_ROWS)], _LEVELS, axis=0, method="lower")
    shares = [
        np.array([w @ (cut < X) for cut in cuts]).clip(0, 1)
        for X, w in ((first, sample.weights), (second, reference.weights))
    ]
    return g_statistic(shares, [sample.effective_size, reference.effective_size]).max(axis=0)


def _reference(sets: Samples) -> str:
    """Name the set that the others are compared with."""
    return "U_tr" if "U_tr" in sets.names else sets.names[-1]


def fit_no_data(sets: Samples, units: Embedding) -> NoData | None:
    """Return the rule that ignores far cells in the columns that tell no set from another.

    There such a cell says nothing of the class, yet it would carry its row away from all others.
    """
    reach, reference = _FAR / np.maximum(units.scale, 1e-30), _reference(sets)
    cells = sets.floats().map(NoData(units.columns, units.center, reach).find)
    far = cells.map(lambda at, w: np.bincount(at[1], w[at[0]], len(reach)).clip(0, 1), sets.weights)
    few = sets.sample(QUANTILE_ROWS // (3 if len(reach) > _BLOCK else 1))
    few, idle = few.with_rows(few.floats()), np.arange(len(reach))
    for name in (name for name in sets.names if name != reference):
        sizes = [sets[name].effective_size, sets[reference].effective_size]
        idle = idle[g_statistic([far[name], far[reference]], sizes)[idle] < _TELLING_FAR_CELLS]
        G = _split_statistics(few[name], few[reference], units.columns[idle])
        idle = idle[G < _TELLING_COLUMN]
    return NoData(units.columns[idle], units.center[idle], reach[idle]) if len(idle) else None


def discriminative_columns(sets: Samples, columns: Array, is_text: bool) -> Array:
    """Return the positions in `columns` of those that tell any set from U_tr, in ascending order.

    Without U_tr, the last set takes its place. A column must reach ``G > 2·log(n_features)``, which
    only a few do by chance however wide the table is. Keeping a fixed number of the best would keep
    noise that happens to part these very rows, and so flatter every held-out score.
    """
    sets = sets.sample(TUNING_ROWS)
    sets = sets.with_rows(sets.floats().map(lambda X: X.tocsc() if sparse.issparse(X) else X))
    positions = np.arange(len(columns))
    if is_text:
        filled = sum(np.ravel(s.weights @ (s.X[:, columns] != 0)) for s in sets)
        positions = np.argsort(-filled, kind="stable")[:_SPARSE_COLUMNS]
    blocks = np.array_split(columns[positions], -(-len(positions) // _BLOCK))
    reference = _reference(sets)
    kept = [positions[:0]]
    for name, sample in sets.items():
        if name != reference:
            G = np.concatenate([_split_statistics(sample, sets[reference], b) for b in blocks])
            best = np.argsort(-G, kind="stable")[:_KEPT]
            kept.append(positions[best[G[best] > 2 * np.log(len(positions))]])
    return np.unique(np.concatenate(kept))

"""Finding the columns that tell the sets apart, and those that do not."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.special import rel_entr

from .._sets.folds import TUNING_ROWS
from .._sets.sets import Sample, Samples
from .._utils.blocks import dense
from .._utils.row_limits import QUANTILE_ROWS
from .._utils.typing import Array
from .fitted import Embedding, NoData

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


def telling_columns(sets: Samples, columns: Array, is_text: bool) -> Array:
    """Return the positions in `columns` of those that tell any set from U_tr, in ascending order.

    Without U_tr, the last set takes its place. A column must reach ``G > 2·log(n_columns)``, which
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

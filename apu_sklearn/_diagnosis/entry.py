"""The one way in for raw tables: the blend, the priors and the diagnostics all take it."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._sets.arguments import FitInput
from .._sets.joining import concatenate
from .._sets.numeric import as_matrix, is_plain
from .._sets.sets import Sets
from .._sets.stacking import stacked_rows
from .._sets.tables import as_table, is_sparse_frame, n_rows
from .._utils.blocks import as_csr
from .._utils.findings import Finding
from .._utils.typing import Array
from ..preprocessing._encoder import TableEncoder

# Plain numbers need only their medians, so large arrays are not copied whole.
_NUMERIC_ROWS = 20_000


class Encoded(NamedTuple):
    """Raw tables as numbers."""

    encoder: TableEncoder
    inputs: FitInput
    sets: Sets
    findings: list[Finding]


def encode(inputs: FitInput, seed: int, n_sets: int = 3) -> Encoded:
    """Fit one encoder to tables of shape (n_rows, n_columns) or (n_rows,), and apply it.

    Each cell is read once.
    """
    tables, encoder = inputs.given, TableEncoder()
    is_numbers = all(is_plain(table) or is_sparse_frame(table) for table in tables)
    shown, weights, thinning, groups = tables, inputs.weights, 1, None
    if is_numbers:
        tables = tables.map_names(lambda name: as_matrix(inputs.given[name], name))
        rows = weights.map(partial(_some_rows, seed=seed))
        thinning = -(-int(max(weights.map(np.count_nonzero))) // _NUMERIC_ROWS)
        shown = tables.map(lambda X, own: X if len(own) == n_rows(X) else X[own], rows)
        weights = weights.map(np.take, rows)
    elif inputs.groups:
        groups = np.concatenate(list(inputs.groups))
    X, sizes = as_table(concatenate(shown), "X"), shown.map(n_rows)
    sets = np.repeat(shown.names, list(sizes))
    _, whole, findings = encoder._fit(
        X, sets, groups, thinning, encode=not is_numbers, weights=np.concatenate(list(weights))
    )
    if whole is None:
        matrices = tables.map_names(lambda name: encoder._encode(tables[name], name))
    else:
        matrices = stacked_rows(sizes).map(lambda rows: whole[rows[0] : rows[-1] + 1])
    if any(map(sparse.issparse, matrices)):
        matrices = matrices.map(as_csr)
    own = inputs.column_names or range(len(encoder.kinds_))
    inputs = inputs._replace(matrices=matrices, origins=[own[j] for j in encoder._origins()])
    return Encoded(encoder, inputs, inputs.sets(seed, n_sets), findings)


def _some_rows(weights: Array, seed: int) -> Array:
    rows = np.flatnonzero(weights)
    if len(rows) <= _NUMERIC_ROWS:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, _NUMERIC_ROWS, replace=False))

"""The one way in for raw tables: the blend, the priors and the diagnostics all take it."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._sets.arguments import FitInput
from .._sets.joining import concatenate
from .._sets.numeric import as_matrix, is_finite, is_plain
from .._sets.sets import Sets
from .._sets.stacking import stacked_rows
from .._sets.tables import as_table, n_rows
from .._utils.blocks import as_csr
from .._utils.findings import Finding
from .._utils.typing import Array, Matrix
from ..preprocessing._columns import columns_of, filled_rows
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

    Each cell is read once. Empty rows lose their weight.
    """
    tables, encoder = inputs.given, TableEncoder()
    is_numbers = all(map(is_plain, tables))
    shown, thinning = tables, 1
    if is_numbers:
        tables = tables.map_names(lambda name: as_matrix(inputs.given[name], name))
        shown = tables.map(partial(_some_rows, seed=seed))
        thinning = -(-max(tables.map(n_rows)) // _NUMERIC_ROWS)
    X, sizes = as_table(concatenate(shown), "X"), shown.map(n_rows)
    columns = None if sparse.issparse(X) else columns_of(X, "X")
    findings = encoder._fit(X, columns, np.repeat(shown.names, list(sizes)), thinning)
    if is_numbers or columns is None:
        matrices = tables.map_names(lambda name: encoder._encode(tables[name], name))
        filled = tables.map(_filled_numbers)
    else:
        whole, rows = encoder._encode(X, "X", columns), stacked_rows(sizes)
        matrices = rows.map(lambda r: whole[r[0] : r[-1] + 1])
        filled = rows.map(filled_rows(columns).take)
    if any(map(sparse.issparse, matrices)):
        matrices = matrices.map(as_csr)
    own = inputs.column_names or range(len(encoder.kinds_))
    origins = [own[j] for j in encoder._origins()]
    weights = inputs.weights.map(np.multiply, filled)
    inputs = inputs._replace(matrices=matrices, weights=weights, origins=origins)
    return Encoded(encoder, inputs, inputs.sets(seed, n_sets), findings)


def _some_rows(X: Matrix, seed: int) -> Matrix:
    if n_rows(X) <= _NUMERIC_ROWS:
        return X
    return X[np.sort(np.random.default_rng(seed).choice(n_rows(X), _NUMERIC_ROWS, replace=False))]


def _filled_numbers(X: Matrix) -> Array | bool:
    """Mark the rows that hold something, without taking clean numbers apart."""
    is_clean = sparse.issparse(X) or (is_plain(X) and is_finite(X))
    return is_clean or filled_rows(columns_of(X, "X"))

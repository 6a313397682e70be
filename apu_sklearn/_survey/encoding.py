"""The one step by which the blend, the priors and the diagnostics take raw tables."""

import numpy as np
from scipy import sparse

from .._sets.arguments import FitInput
from .._sets.columns import record_columns
from .._sets.joining import concatenate
from .._sets.numeric import as_matrix, is_finite, is_plain
from .._sets.tables import as_table, n_rows
from .._utils.blocks import as_csr
from .._utils.findings import Finding
from ..preprocessing._columns import columns_of, filled_rows
from ..preprocessing._encoder import TableEncoder

# Plain numbers need only their medians, so large arrays are not copied whole.
_NUMERIC_ROWS = 20_000


def encode(inputs: FitInput) -> tuple[TableEncoder, FitInput, list[Finding]]:
    """Fit an encoder to all the sets, and return them as numbers. Empty rows lose their weight."""
    tables, weights = inputs.given, inputs.weights
    if all(map(is_plain, tables)):
        tables = tables.map_names(lambda name: as_matrix(inputs.given[name], name))
        shown = tables.map(lambda X: X[:: -(-X.shape[0] // _NUMERIC_ROWS)])
    else:
        shown = tables
    X, names = concatenate(shown), np.repeat(shown.names, list(shown.map(n_rows)))
    encoder = TableEncoder()
    record_columns(encoder, X := as_table(X, "X"))
    findings = encoder._fit(X, names)
    for name, table in tables.items():
        if not (sparse.issparse(table) or (is_plain(table) and is_finite(table))):
            filled = weights[name] * filled_rows(columns_of(table, name))
            weights = weights.updated(**{name: filled})
    matrices = tables.map_names(lambda name: encoder._encode(tables[name], name))
    if any(map(sparse.issparse, matrices)):
        matrices = matrices.map(as_csr)
    own = inputs.column_names or range(len(encoder.kinds_))
    origins = [own[j] for j, _ in encoder._outputs(list(map(str, own)))]
    return encoder, inputs._replace(matrices=matrices, weights=weights, origins=origins), findings

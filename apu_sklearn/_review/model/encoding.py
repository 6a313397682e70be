"""From the rows' cells and derived columns to the columns that the models get."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..._linear.feature_maps import Embeddings
from ..._linear.fitted import FeatureMap
from ..._ratios.trees import tree_embedding
from ..._utils.findings import Finding
from ..._utils.types import Array, Matrix, Named, Table
from ..._validation.folds import TUNING_ROWS
from ..._validation.sets import Samples
from ..._validation.tables import column_names, is_frame, record_columns
from ...preprocessing._columns import Column
from ...preprocessing._encoder import TableEncoder, fit_encoder, steps_of, with_steps
from ...preprocessing._fitting import Fitting
from ...preprocessing._styles import Style
from ...preprocessing._table_steps import TableSteps
from ..data.cells import NAMES
from ..data.sample import LogRows, as_sample


@dataclass(frozen=True, eq=False)
class Encoding:
    """Cells become numbers, and those and the derived columns become the trees' columns Z."""

    encoder: TableEncoder
    #: Either is None if it has no column to map.
    features: FeatureMap | None
    derived_features: FeatureMap | None = None
    #: The columns of a sparse table that the encoder takes. The others were empty.
    filled: Array | None = None

    @property
    def steps(self) -> TableSteps:
        """Those of the encoder."""
        return steps_of(self.encoder)

    def numbers(self, cells: list[Column] | Matrix) -> Matrix:
        """Return the encoder's output (n_samples, n_outputs)."""
        if not isinstance(cells, list):
            return self.steps.encode(cells if self.filled is None else cells[:, self.filled], "X")
        return self.steps.encode_columns(cells, "X")

    def tree_columns(self, numbers: Matrix, derived: Array) -> Array:
        """Return Z (n_samples, n_features), which lies between −1 and 1."""
        parts = (self.features, numbers), (self.derived_features, derived)
        return np.hstack([own.transform_all(X, np.float32) for own, X in parts if own is not None])

    def for_users_table(self, X: Table, styles: list[Style | None]) -> "Encoding":
        """Return an encoding that takes tables like X, whose cells have not been parsed."""
        if self.filled is not None:
            return self
        encoder, steps = TableEncoder(), list(self.steps.by_column)
        for j, style in enumerate(styles):
            steps[j] = replace(steps[j], style=style) if steps[j].style else steps[j]
        record_columns(encoder, X)
        names = column_names(X) if is_frame(X) else None
        return replace(self, encoder=with_steps(encoder, TableSteps(steps, names)))


class Encoded(NamedTuple):
    """A new encoding, and what it makes of the rows that it was fitted to."""

    encoding: Encoding
    Z: Array
    #: For each of Z's columns: the user's column that it comes from, and whether it marks a
    #: category. A topic or a derived column has a number of its own, past the user's.
    origins: Array
    is_one_hot: Array
    findings: list[Finding]


def _tree_features(X: Matrix, sets: Array, seed: int) -> FeatureMap | None:
    """Fit the trees' map. The known cases weigh as much as the rest, to resolve their tail."""
    if not X.shape[1]:
        return None
    rng = np.random.default_rng(seed)
    rows = {name: np.flatnonzero(sets == name) for name in ("P", "U_tr", "U_te") if name in sets}
    some = Named(**rows).map(lambda own: np.sort(rng.permutation(own)[:TUNING_ROWS]))
    samples = some.map(lambda own: as_sample(X, own, np.ones(len(sets)), None))
    return FeatureMap(tree_embedding(Embeddings(Samples(samples, seed))))


def fit_encoding(rows: LogRows, sets: Array, seed: int) -> Encoded:
    """Fit an encoding to some rows, of which `sets` says whether they are P, U_tr or U_te."""
    encoder, filled = TableEncoder(), None
    if not isinstance(rows.cells, list):
        filled = np.union1d(rows.cells.nonzero()[1], [0])
        numbers, findings = fit_encoder(encoder, rows.cells[:, filled], sets)
        steps = replace(steps_of(encoder), frame_names=filled.tolist())
    else:
        fitting = Fitting(rows.cells, sets, learns_ratios=False)
        steps = TableSteps.fit(
            fitting, [j for j, c in enumerate(rows.cells) if c.declared == NAMES]
        )
        numbers, findings = steps.encode_columns(rows.cells, "X", float, fitting), fitting.findings
    features, derived = (_tree_features(X, sets, seed) for X in (numbers, rows.derived))
    encoding = Encoding(with_steps(encoder, steps), features, derived, filled)
    Z = encoding.tree_columns(numbers, rows.derived)

    origins, is_one_hot = len(encoder.kinds_) + np.arange(Z.shape[1]), np.zeros(Z.shape[1], bool)
    embedding, start = features.embedding if features else None, 0
    if embedding and embedding.components is not None:
        # A wide table has its singular vectors first, and then its discriminative columns.
        start = embedding.components.shape[1]
        embedding = embedding.beside
    outputs = steps.outputs()
    for k, i in enumerate(embedding.columns if embedding else (), start):
        origins[k], is_one_hot[k] = outputs[i].column, outputs[i].role in ("level", "rare")
    return Encoded(encoding, Z, origins, is_one_hot, findings)

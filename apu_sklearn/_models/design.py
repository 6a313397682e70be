"""Rows as the solver sees them: centred features of total variance 1, served in blocks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from .._sets.sets import Samples
from .._utils.blocks import read, row_blocks, working_bytes
from .._utils.named import Named
from .._utils.typing import Array, Matrix
from .fitted import FeatureMap, LinearScore, NoData

# Small enough for a block to stay in the processor's cache between its two products.
_BLOCK_BYTES = 2**22
# The solver steps on a sample of each set where passes are costly. Kernel features that overflow
# `working_memory` are computed anew in each pass, so a larger sample pays for them.
_SAMPLE_ROWS, _KEPT_SAMPLE_ROWS = 32_000, 16_000
# Features that are kept need this many times the sample's rows before its steps cost less than the
# passes that they save.
_PASS_IN_SAMPLES = 10
# With fewer rows of each set for each coordinate, a sample misjudges the curvature.
_ROWS_PER_COORDINATE = 40


@dataclass(frozen=True)
class Basis:
    """The solver's coordinates, ``(features − mean) @ axes``, and their variances."""

    axes: Matrix
    mean: Array
    variances: Array
    #: For a linear model, the least and greatest value of each column that training sees.
    bounds: tuple[Array, Array] | None = None
    #: For a linear model, the cells that it ignores in new rows.
    no_data: NoData | None = None

    def bounded(self, block: Matrix) -> Matrix:
        """Clip outliers, which would otherwise steer a linear model. Copy only if there are any."""
        if self.bounds is None:
            return block
        low, high = self.bounds
        if sparse.issparse(block):
            low, high = np.minimum(low, 0)[block.indices], np.maximum(high, 0)[block.indices]
            return type(block)(
                (block.data.clip(low, high), block.indices, block.indptr), block.shape
            )
        # Where the columns share a scale, two quick passes settle it.
        if low.max() <= block.min() and block.max() <= high.min():
            return block
        return block if ((low <= block) & (block <= high)).all() else block.clip(low, high)

    def to_coefficients(self, x: Array) -> tuple[Array, Array]:
        """Turn points, each with its intercept last, into coefficients on the features."""
        coef = (self.axes @ x[:, :-1].T).T
        return coef, x[:, -1] - coef @ self.mean

    def to_gradient(self, weighted_sum: Array, total: Array) -> Array:
        """Turn Σ v·features and Σ v into the gradient of Σ v·score in the coordinates."""
        centred = weighted_sum - total[:, None] * self.mean
        return np.column_stack([(self.axes.T @ centred.T).T, total])


def _views(Z: Array) -> Iterator[tuple[slice, Array]]:
    for rows in row_blocks(len(Z), Z.shape[1] * Z.itemsize, _BLOCK_BYTES):
        yield rows, Z[rows]


class Design:
    """Serves the features of each set, keeping as many blocks as `working_memory` allows."""

    def __init__(self, sets: Samples, features: FeatureMap, basis: Basis) -> None:
        self.sets, self.features, self.basis = sets, features, basis
        self._kept: dict[tuple[str, int], Matrix] = {}
        self._room = working_bytes()
        #: Some rows of each set and their design, if passes over all the rows are costly.
        self.sample: tuple[Named[Array], Design] | None = None
        n_landmarks = 0 if features.landmarks is None else features.landmarks.shape[0]
        overflows = sum(sets.sizes) * n_landmarks * sets.dtype.itemsize > self._room
        #: Whether the kernel features are too many to keep.
        self.overflows = overflows
        limit, times = (_SAMPLE_ROWS, 2) if overflows else (_KEPT_SAMPLE_ROWS, _PASS_IN_SAMPLES)
        is_long = sum(sets.sizes) > times * sum(min(n, limit) for n in sets.sizes)
        if is_long and (overflows or _ROWS_PER_COORDINATE * len(basis.variances) <= limit):
            rows = sets.sample_rows(limit)
            self.sample = rows, Design(sets.take(rows), features, basis)
            self._room = 0 if overflows else self._room

    def blocks(self, name: str) -> Iterator[tuple[slice, Matrix]]:
        """Yield the rows and the features of one set."""
        X = self.sets[name].X
        plain_sparse = self.features.is_identity and sparse.issparse(X)
        row_bytes = 0 if plain_sparse else self.features.row_bytes(X)
        for rows in row_blocks(X.shape[0], row_bytes, 2**31 if plain_sparse else _BLOCK_BYTES):
            block = self._kept.get((name, rows.start))
            if block is None:
                raw = read(X, rows, self.sets.dtype)
                block = self.basis.bounded(self.features.transform(raw))
                size = block.data.nbytes if sparse.issparse(block) else block.nbytes
                if block is raw:
                    # A view of the user's rows costs nothing to keep, and saves checking it again.
                    if isinstance(X, np.ndarray) and X.dtype == raw.dtype:
                        self._kept[name, rows.start] = block
                elif size <= self._room:
                    self._kept[name, rows.start] = block
                    self._room -= size
            yield rows, block

    def coefficients(self, x: Array) -> tuple[Array, Array]:
        """Return the coefficients and intercepts that act on the blocks."""
        return self.basis.to_coefficients(x)

    def gradient(self, weighted_sum: Array, total: Array) -> Array:
        """Carry sums over the blocks back to the solver's coordinates."""
        return self.basis.to_gradient(weighted_sum, total)

    def scored_blocks(self, name: str, x: Array) -> Iterator[tuple[slice, Matrix, Array]]:
        """Yield each block with its scores, of shape (n_points, n_rows)."""
        coef, intercept = self.coefficients(x)
        for rows, block in self.blocks(name):
            yield rows, block, coef @ block.T + intercept[:, None]

    def scores(self, name: str, x: Array) -> Array:
        """Return the scores of a whole set, of shape (n_points, n_rows)."""
        return np.hstack([scores for _, _, scores in self.scored_blocks(name, x)])

    def weighted_sum(self, name: str, weights: Array) -> Array:
        """Return the gradient of a set's weighted sum of scores, for each row of `weights`."""
        total = sum(weights[:, rows] @ block for rows, block in self.blocks(name))
        return self.gradient(np.asarray(total), weights.sum(axis=1))

    def model(self, x: Array) -> LinearScore:
        """Return the score function of one point, which holds no reference to the sets."""
        coef, intercept = self.basis.to_coefficients(x[None].astype(float))
        no_data = self.basis.no_data
        features = self.features if no_data is None else FeatureMap(no_data=no_data)
        return features.linear_score(coef[0], float(intercept[0]))


class HeldDesign(Design):
    """A design small enough to be held whole, already in the solver's coordinates."""

    def __init__(self, sets: Samples, features: FeatureMap, basis: Basis, Z: Named[Array]) -> None:
        super().__init__(sets, features, basis)
        self.Z = Z

    def blocks(self, name: str) -> Iterator[tuple[slice, Matrix]]:
        """Yield views of one set's coordinates."""
        return _views(self.Z[name])

    def coefficients(self, x: Array) -> tuple[Array, Array]:
        """Split off the intercepts."""
        return x[:, :-1], x[:, -1]

    def gradient(self, weighted_sum: Array, total: Array) -> Array:
        """Append the intercepts' part."""
        return np.column_stack([weighted_sum, total])

    def leading(self, count: int) -> "HeldDesign":
        """Return the design on the coordinates of greatest variance."""
        kept, basis = np.argsort(-self.basis.variances)[:count], self.basis
        basis = replace(basis, axes=basis.axes[:, kept], variances=basis.variances[kept])
        return HeldDesign(
            self.sets, self.features, basis, self.Z.map(lambda z: z.take(kept, axis=1))
        )


class CentredDesign(Design):
    """A design that holds its centred features, not yet turned to the solver's coordinates."""

    def __init__(self, sets: Samples, features: FeatureMap, basis: Basis, K: Named[Array]) -> None:
        super().__init__(sets, features, basis)
        self._centred = K

    def blocks(self, name: str) -> Iterator[tuple[slice, Matrix]]:
        """Yield views of one set's features."""
        return _views(self._centred[name])

    def coefficients(self, x: Array) -> tuple[Array, Array]:
        """Turn the points to the features."""
        return x[:, :-1] @ self.basis.axes.T, x[:, -1]

    def gradient(self, weighted_sum: Array, total: Array) -> Array:
        """Turn the sums to the coordinates, and append the intercepts' part."""
        return np.column_stack([weighted_sum @ self.basis.axes, total])


class SparseDesign(Design):
    """A sparse linear design, held on only the columns that are in use."""

    def __init__(self, sets: Samples, basis: Basis) -> None:
        super().__init__(sets, FeatureMap(), basis)
        self._scaled = sets.floats().map(lambda X: basis.bounded(X) @ basis.axes)
        self._mean = basis.axes.T @ basis.mean

    def blocks(self, name: str) -> Iterator[tuple[slice, Matrix]]:
        """Yield the whole set as one block, scaled but not centred."""
        yield slice(None), self._scaled[name]

    def coefficients(self, x: Array) -> tuple[Array, Array]:
        """Move the centring into the intercepts."""
        return x[:, :-1], x[:, -1] - x[:, :-1] @ self._mean

    def gradient(self, weighted_sum: Array, total: Array) -> Array:
        """Centre the sums, and append the intercepts' part."""
        return np.column_stack([weighted_sum - total[:, None] * self._mean, total])

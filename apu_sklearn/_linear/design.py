"""Rows as the solver sees them: centred features of total variance 1, served in blocks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, sparse

from .._utils.compute import HUGE, dense, read, row_blocks, row_scores, row_sums, working_bytes
from .._utils.types import Array, Matrix, Named
from .._validation.sets import Samples
from .fitted import Embedding, FeatureMap, LinearScore, NoData
from .graph import fit_graph_features
from .kernels import kernel_matrix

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
        """Yield each block with its scores, of shape (n_points, n_samples)."""
        coef, intercept = self.coefficients(x)
        for rows, block in self.blocks(name):
            yield rows, block, row_scores(coef, block) + intercept[:, None]

    def scores(self, name: str, x: Array) -> Array:
        """Return the scores of a whole set, of shape (n_points, n_samples)."""
        return np.hstack([scores for _, _, scores in self.scored_blocks(name, x)])

    def weighted_sum(self, name: str, weights: Array) -> Array:
        """Return the gradient of a set's weighted sum of scores, for each row of `weights`."""
        total = sum(row_sums(weights[:, rows], block) for rows, block in self.blocks(name))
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


# --------------------------------------------------------------------------------------------------
# From a feature map to a design: centring, scaling and principal axes.
# --------------------------------------------------------------------------------------------------

# Above this many columns, finding the principal axes costs more than it saves.
MAX_ROTATED = 1024
# This many rows of each set give the total variance, which scales the penalty, to a few percent.
_VARIANCE_ROWS = 500


def _pooled_mean(sets: Samples, blocks: Named[Matrix]) -> Array:
    means = [w.astype(B.dtype) @ B for w, B in zip(sets.weights, blocks, strict=True)]
    return np.mean(means, axis=0)


def _variances(sets: Samples, Z: Named[Array]) -> Array:
    squares = [
        np.einsum("i,ij,ij->j", w.astype(z.dtype), z, z)
        for w, z in zip(sets.weights, Z, strict=True)
    ]
    return np.mean(squares, axis=0)


def nystroem_axes(features: FeatureMap) -> Array:
    """Return the map from kernel values to orthonormal coordinates of the kernel's feature map.

    The Gram matrix is centred: with a free intercept that loses nothing, and its eigenvectors are
    then close to the data's principal axes.
    """
    gram = kernel_matrix(features.landmarks, features.landmarks, features.kernel, features.gamma)
    if not np.isfinite(gram).all():
        raise ValueError("The kernel overflows on this data. Lower gamma, or scale the columns.")
    if len(gram) == 1:
        return np.ones_like(gram)
    noise = np.finfo(gram.dtype).eps * np.abs(gram).max()
    means = gram.mean(axis=0, dtype=float)
    gram = (gram - means - means[:, None] + means.mean()).astype(gram.dtype)
    values, vectors = linalg.eigh(gram, driver="evd", overwrite_a=True, check_finite=False)
    # Smaller eigenvalues are rounding noise, or negative in a kernel that is not definite.
    kept = values > max(100 * noise, max(1e-7, 10 * np.finfo(gram.dtype).eps) * values[-1])
    if not kept.any():
        return np.zeros((len(gram), 1), gram.dtype)
    # Rounding leaves a trace of the constant direction, whose variance would drown all the others.
    vectors = vectors[:, kept]
    return (vectors - vectors.mean(axis=0)) / np.sqrt(values[kept])


def held_design(
    sets: Samples, features: FeatureMap, axes: Array | None, column_scale: Array | None = None
) -> HeldDesign:
    """Materialise the features along `axes`, or else along their own principal axes."""
    Z = sets.floats().map(lambda X: dense(features.transform(X)))
    return _turned(sets, features, Z, axes, column_scale)


def graph_design(sets: Samples, rbf: FeatureMap, coordinates: FeatureMap) -> HeldDesign:
    """Materialise the features `rbf`, smoothed over the graph of these sets' `coordinates`."""
    features, Z = fit_graph_features(sets, rbf, coordinates)
    # Smoothing moves the principal axes, which the solver's preconditioner relies on.
    axes = nystroem_axes(rbf)
    some = np.vstack(list(Z.map(lambda z, rows: z[rows], sets.sample_rows(_VARIANCE_ROWS))))
    some = (some - some.mean(axis=0)) @ axes
    return _turned(sets, features, Z, axes @ linalg.eigh(some.T @ some, driver="evd")[1])


def _turned(
    sets: Samples,
    features: FeatureMap,
    Z: Named[Array],
    axes: Array | None,
    column_scale: Array | None = None,
) -> HeldDesign:
    """Centre each set's features Z, turn them to the axes, and give them a total variance of 1."""
    mean = _pooled_mean(sets, Z)
    Z = Z.map(lambda z: z - mean if features.is_identity else np.subtract(z, mean, out=z))
    if axes is None:
        scale = np.ones_like(mean) if column_scale is None else column_scale
        roots = [np.sqrt(w, dtype=sets.dtype)[:, None] for w in sets.weights]
        scaled = (z * scale * root for z, root in zip(Z, roots, strict=True))
        axes = scale[:, None] * linalg.eigh(sum(z.T @ z for z in scaled), driver="evd")[1]
    for name in Z.names:
        Z = Z.updated(**{name: Z[name] @ axes})
    variances = _variances(sets, Z)
    spread = float(np.sqrt(variances.sum())) or 1.0
    for z in Z:
        z /= spread
    return HeldDesign(sets, features, Basis(axes / spread, mean, variances / spread**2), Z)


def unrotated_design(sets: Samples, features: FeatureMap, axes: Array) -> Design:
    """Materialise the features, and apply `axes` to each point rather than to all the rows.

    That suits a single problem, whose whole descent costs less than turning the rows.
    """
    K = sets.floats().map(features.transform)
    mean = _pooled_mean(sets, K)
    for block in K:
        block -= mean
    rows = sets.sample_rows(_VARIANCE_ROWS)
    variances = _variances(sets.take(rows), K.map(lambda block, r: block[r] @ axes, rows))
    spread = float(np.sqrt(variances.sum())) or 1.0
    return CentredDesign(sets, features, Basis(axes / spread, mean, variances / spread**2), K)


def _bounds(sets: Samples, units: Embedding) -> tuple[Array, Array] | None:
    """Return the limits of `units` in the user's own units."""
    if units.limit >= HUGE or not units.scale.all():
        return None
    center, reach = np.zeros(sets.n_columns), np.full(sets.n_columns, HUGE)
    center[units.columns], reach[units.columns] = units.center, units.limit / units.scale
    return (center - reach).astype(sets.dtype), (center + reach).astype(sets.dtype)


def linear_design(sets: Samples, units: Embedding, no_data: NoData | None = None) -> Design:
    """Serve the columns themselves, penalised in the given units."""
    width, limits = sets.n_columns, Basis(None, np.empty(0), np.empty(0), _bounds(sets, units))
    clipped = sets.with_rows(sets.floats().map(limits.bounded))
    if width <= MAX_ROTATED and not any(map(sparse.issparse, sets.X)):
        scale = np.zeros(width, sets.dtype)
        scale[units.columns] = units.scale
        held = held_design(clipped, FeatureMap(), None, scale)
        basis = replace(held.basis, bounds=limits.bounds, no_data=no_data)
        return HeldDesign(sets, held.features, basis, held.Z)
    X, w = clipped.pooled()
    X = X.astype(float)
    mean = w @ X
    spreads = w @ X.power(2) - mean**2 if sparse.issparse(X) else w @ (X - mean) ** 2
    variances = np.maximum(spreads[units.columns], 0) * units.scale**2
    total = variances.sum() or 1.0
    entries = (units.scale / np.sqrt(total), (units.columns, np.arange(len(units.columns))))
    axes = sparse.csr_matrix(entries, shape=(width, len(units.columns)), dtype=sets.dtype)
    # A column that the sample lacks is rare, not absent: count it like the rarest ones seen.
    floor = np.quantile(variances[variances > 0], 0.1) if variances.any() else 1.0
    variances = np.where(variances > 0, variances, floor)
    basis = Basis(axes, mean.astype(sets.dtype), variances / total, limits.bounds, no_data)
    return SparseDesign(sets, basis) if sparse.issparse(X) else Design(sets, FeatureMap(), basis)

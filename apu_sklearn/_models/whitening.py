"""From a feature map to a design: centring, scaling and principal axes."""

from dataclasses import replace

import numpy as np
from scipy import linalg, sparse

from .._sets.sets import Samples
from .._utils.blocks import HUGE, dense
from .._utils.named import Named
from .._utils.typing import Array, Matrix
from .design import Basis, CentredDesign, Design, HeldDesign, SparseDesign
from .fitted import Embedding, FeatureMap, NoData
from .graph import fit_graph_features
from .kernels import kernel_matrix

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
    """Return the map from kernel values to orthonormal coordinates of the kernel's space.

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

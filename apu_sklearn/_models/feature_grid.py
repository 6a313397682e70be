"""The feature spaces that a fit may choose among, and how each becomes a design."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import linalg, sparse

from .._sets.blocks import dense
from .._sets.folds import TUNING_ROWS
from .._sets.named import Named
from .._sets.sets import Samples
from .._utils.checks import is_auto
from .._utils.typing import Array, Matrix
from .design import Basis, Design, HeldDesign
from .fitted import Embedding, FeatureMap
from .kernels import RADIAL, kernel_matrix, takes_gamma, typical_scales
from .landmarks import draw_landmarks
from .scaling import fit_topics, fit_units

# Multiples of 1 / (typical squared distance). The narrow ones are tried until the held-out risk
# stops falling.
_WIDTHS, _NARROW_WIDTHS = (0.5, 1.5, 4.5), (13.5, 40.0, 120.0)
# Above this many columns, finding the principal axes costs more than it saves.
_MAX_ROTATED = 1024
# On text, a linear model of the raw words that wins narrowly has usually won by luck.
_RAW_TEXT_HANDICAP = 0.015


@dataclass(frozen=True)
class FeatureCandidate:
    """A feature map, with the kernel's name and gamma as the user is shown them."""

    features: FeatureMap
    kernel: Any
    gamma: float | None = None
    #: For a linear model: the column scaling, which is folded into the coefficients.
    units: Embedding | None = None
    #: By how much its held-out risk must beat the other spaces'.
    handicap: float = 0.0
    #: Whether it is unlikely to win and costly to try, so that a few penalties must do.
    is_long_shot: bool = False
    #: The number of wider kernels on the grid.
    narrowness: int = 0

    def __str__(self) -> str:
        name = getattr(self.kernel, "__name__", self.kernel)
        return f"{name}" if self.gamma is None else f"{name}(gamma={self.gamma:.3g})"

    def design(self, tuning_sample: Samples) -> Design:
        """Centre and scale the tuning sample's features, and turn them to their principal axes."""
        if self.units is not None:
            return _linear_design(tuning_sample, self.units)
        axes = None if self.features.landmarks is None else _nystroem_axes(self.features)
        return _held_design(tuning_sample, self.features, axes)


def _pooled_mean(tuning_sample: Samples, blocks: Named[Matrix]) -> Array:
    means = [w.astype(B.dtype) @ B for w, B in zip(tuning_sample.weights, blocks, strict=True)]
    return np.mean(means, axis=0)


def _nystroem_axes(features: FeatureMap) -> Array:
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
    gram = gram - gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    values, vectors = linalg.eigh(gram, driver="evd", overwrite_a=True, check_finite=False)
    # Smaller eigenvalues are rounding noise, or negative in a kernel that is not definite.
    kept = values > max(100 * noise, max(1e-7, 10 * np.finfo(gram.dtype).eps) * values[-1])
    if not kept.any():
        return np.zeros((len(gram), 1), gram.dtype)
    return vectors[:, kept] / np.sqrt(values[kept])


def _held_design(
    tuning_sample: Samples,
    features: FeatureMap,
    axes: Array | None,
    column_scale: Array | None = None,
) -> HeldDesign:
    """Materialise the features along `axes`, or else along their own principal axes."""
    Z = tuning_sample.floats().map(lambda X: dense(features.transform(X)))
    mean = _pooled_mean(tuning_sample, Z)
    Z = Z.map(lambda z: z - mean if features.is_identity else np.subtract(z, mean, out=z))
    if axes is None:
        scale = np.ones_like(mean) if column_scale is None else column_scale
        roots = [np.sqrt(w, dtype=tuning_sample.dtype)[:, None] for w in tuning_sample.weights]
        scaled = (z * scale * root for z, root in zip(Z, roots, strict=True))
        axes = scale[:, None] * linalg.eigh(sum(z.T @ z for z in scaled), driver="evd")[1]
    for name in Z.names:
        Z = Z.updated(**{name: Z[name] @ axes})
    variances = np.mean(
        [
            np.einsum("i,ij,ij->j", w.astype(z.dtype), z, z)
            for w, z in zip(tuning_sample.weights, Z, strict=True)
        ],
        axis=0,
    )
    spread = float(np.sqrt(variances.sum())) or 1.0
    for z in Z:
        z /= spread
    return HeldDesign(tuning_sample, features, Basis(axes / spread, mean, variances / spread**2), Z)


def _linear_design(tuning_sample: Samples, units: Embedding) -> Design:
    width = tuning_sample.n_columns
    if width <= _MAX_ROTATED and not any(map(sparse.issparse, tuning_sample.X)):
        scale = np.zeros(width, tuning_sample.dtype)
        scale[units.columns] = units.scale
        return _held_design(tuning_sample, FeatureMap(), None, scale)
    X, w = tuning_sample.pooled()
    X = X.astype(float)
    mean = w @ X
    spreads = w @ X.power(2) - mean**2 if sparse.issparse(X) else w @ (X - mean) ** 2
    variances = np.maximum(spreads[units.columns], 0) * units.scale**2
    total = variances.sum() or 1.0
    entries = (units.scale / np.sqrt(total), (units.columns, np.arange(len(units.columns))))
    axes = sparse.csr_matrix(entries, shape=(width, len(units.columns)), dtype=tuning_sample.dtype)
    # A column that the sample lacks is rare, not absent: count it like the rarest ones seen.
    floor = np.quantile(variances[variances > 0], 0.1) if variances.any() else 1.0
    variances = np.where(variances > 0, variances, floor)
    return Design(
        tuning_sample,
        FeatureMap(),
        Basis(axes, mean.astype(tuning_sample.dtype), variances / total),
    )


def _with_unseen_columns(units: Embedding, tuning_sample: Samples) -> Embedding:
    """Give the typical scale to the words that the tuning sample happens to lack."""
    width = tuning_sample.n_columns
    unseen = np.asarray(tuning_sample.pooled()[0].sum(axis=0)).ravel() == 0
    scale = np.where(unseen, np.median(units.scale), 0.0)
    scale[units.columns] = units.scale
    return Embedding(np.arange(width), np.zeros(width), scale)


@dataclass
class FeatureGrid:
    """The spaces that the parameters leave open: `usual` ones, and ever `narrower` kernels."""

    tuning_sample: Samples
    usual: list[FeatureCandidate] = field(default_factory=list)
    narrower: list[FeatureCandidate] = field(default_factory=list)

    @classmethod
    def build(
        cls,
        sets: Samples,
        kernel: Any = "auto",
        gamma: Any = "auto",
        n_components: Any = "auto",
        tuning_rows: int = TUNING_ROWS,
    ) -> "FeatureGrid":
        """List the spaces for the estimators' parameters of the same names."""
        grid = cls(sets.sample(tuning_rows))
        tuning_sample, named = grid.tuning_sample, "rbf" if is_auto(kernel) else kernel
        landmarks = None if named == "linear" else draw_landmarks(sets, n_components)
        if named in ("chi2", "additive_chi2"):
            landmarks = dense(landmarks)
        if named != "linear" and not (takes_gamma(named) and is_auto(gamma)):
            gamma = float(gamma) if takes_gamma(named) else None
            grid.usual.append(
                FeatureCandidate(FeatureMap(None, landmarks, named, gamma), named, gamma)
            )
            return grid

        units, text_like = fit_units(tuning_sample)
        embedding = fit_topics(tuning_sample, units) if text_like and named in RADIAL else units
        if named != "linear":
            grid._add_widths(named, landmarks, embedding)
        if is_auto(kernel) and text_like:
            grid.usual.append(FeatureCandidate(FeatureMap(embedding), "cosine"))
        if is_auto(kernel) or named == "linear":
            if text_like and tuning_sample.is_subsample:
                units = _with_unseen_columns(units, tuning_sample)
            raw_text = text_like and is_auto(kernel)
            grid.usual.append(
                FeatureCandidate(
                    FeatureMap(),
                    "linear",
                    units=units,
                    handicap=raw_text * _RAW_TEXT_HANDICAP,
                    is_long_shot=raw_text,
                )
            )
        return grid

    def _add_widths(self, kernel: str, rows: Matrix, embedding: Embedding) -> None:
        if kernel == "chi2":
            embedding = Embedding(embedding.columns, 0 * embedding.center, embedding.scale)
        landmarks = embedding.transform(rows)
        typical, nearest = typical_scales(landmarks, kernel)
        # gamma_ is shown in the user's units, which is exact if all columns share one scale.
        shown = typical
        if embedding.components is None:
            shown = typical_scales(dense(rows[:, embedding.columns]), kernel)[0]
        for i, width in enumerate((*_WIDTHS, *_NARROW_WIDTHS)):
            features = FeatureMap(embedding, landmarks, kernel, width / typical)
            space = FeatureCandidate(features, kernel, width / shown, narrowness=i)
            if width in _WIDTHS:
                self.usual.append(space)
            elif width * nearest < 2 * typical:
                # Any narrower, and a row would hardly see its nearest landmark.
                self.narrower.append(space)

"""The feature spaces that a fit may choose among, and how each becomes a design."""

import itertools
import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import linalg, sparse

from ._columns import fit_topics, fit_units
from ._data import Sets, dense, join, read
from ._design import Basis, Design, HeldDesign
from ._kernels import RADIAL, kernel_matrix, takes_gamma, typical_scales
from ._models import Embedding, FeatureMap
from ._params import is_auto
from ._typing import Array, Matrix

#: Choices are made on at most this many rows of each set, the pilot. The last fit uses all rows.
PILOT_ROWS = 8000
# Multiples of 1 / (typical squared distance). The narrow ones are tried while they pay.
_WIDTHS, _NARROW_WIDTHS = (0.5, 1.5, 4.5), (13.5, 40.0, 120.0)
# Above this many columns, finding the principal axes costs more than it saves.
_MAX_ROTATED = 1024
_LANDMARKS = 1000
# On text, a linear model of the raw words that wins narrowly has usually won by luck.
_RAW_TEXT_HANDICAP = 0.015


@dataclass(frozen=True)
class Space:
    """A feature map, with the kernel's name and gamma as the user is shown them."""

    features: FeatureMap
    kernel: Any
    gamma: float | None = None
    #: For a linear model: the column scaling, which is folded into the coefficients.
    units: Embedding | None = None
    #: By how much its held-out risk must beat the other spaces'.
    handicap: float = 0.0
    #: The number of wider kernels on the menu.
    narrowness: int = 0

    def __str__(self) -> str:
        name = getattr(self.kernel, "__name__", self.kernel)
        return f"{name}" if self.gamma is None else f"{name}(gamma={self.gamma:.3g})"

    def design(self, pilot: Sets) -> Design:
        """Centre and scale the pilot's features, and turn them to their principal axes."""
        if self.units is not None:
            return _linear_design(pilot, self.units)
        axes = None if self.features.landmarks is None else _nystroem_axes(self.features)
        return _held_design(pilot, self.features, axes)


def _pooled_mean(pilot: Sets, blocks: list[Matrix]) -> Array:
    means = [w.astype(B.dtype) @ B for w, B in zip(pilot.weights, blocks, strict=True)]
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
    pilot: Sets, features: FeatureMap, axes: Array | None, column_scale: Array | None = None
) -> HeldDesign:
    """Materialise the features along `axes`, or else along their own principal axes."""
    Z = [dense(features.transform(read(X, slice(0, X.shape[0]), pilot.dtype))) for X in pilot.X]
    mean = _pooled_mean(pilot, Z)
    Z = [z - mean if features.is_identity else np.subtract(z, mean, out=z) for z in Z]
    if axes is None:
        scale = np.ones_like(mean) if column_scale is None else column_scale
        roots = [np.sqrt(w, dtype=pilot.dtype)[:, None] for w in pilot.weights]
        scaled = (z * scale * root for z, root in zip(Z, roots, strict=True))
        axes = scale[:, None] * linalg.eigh(sum(z.T @ z for z in scaled), driver="evd")[1]
    for s, z in enumerate(Z):
        Z[s] = z @ axes
    variances = np.mean(
        [
            np.einsum("i,ij,ij->j", w.astype(z.dtype), z, z)
            for w, z in zip(pilot.weights, Z, strict=True)
        ],
        axis=0,
    )
    spread = float(np.sqrt(variances.sum())) or 1.0
    for z in Z:
        z /= spread
    return HeldDesign(pilot, features, Basis(axes / spread, mean, variances / spread**2), Z)


def _linear_design(pilot: Sets, units: Embedding) -> Design:
    width = pilot.X[0].shape[1]
    if width <= _MAX_ROTATED and not sparse.issparse(pilot.X[0]):
        scale = np.zeros(width, pilot.dtype)
        scale[units.columns] = units.scale
        return _held_design(pilot, FeatureMap(), None, scale)
    X, w = pilot.pooled()
    X = X.astype(float)
    mean = w @ X
    spreads = w @ X.power(2) - mean**2 if sparse.issparse(X) else w @ (X - mean) ** 2
    variances = np.maximum(spreads[units.columns], 0) * units.scale**2
    total = variances.sum() or 1.0
    entries = (units.scale / np.sqrt(total), (units.columns, np.arange(len(units.columns))))
    axes = sparse.csr_matrix(entries, shape=(width, len(units.columns)), dtype=pilot.dtype)
    # A column that the pilot lacks is rare, not absent: count it like the rarest ones seen.
    floor = np.quantile(variances[variances > 0], 0.1) if variances.any() else 1.0
    variances = np.where(variances > 0, variances, floor)
    return Design(pilot, FeatureMap(), Basis(axes, mean.astype(pilot.dtype), variances / total))


def _count_landmarks(sets: Sets, n_components: Any) -> int:
    return min(sum(sets.sizes), _LANDMARKS if is_auto(n_components) else int(n_components))


def check_landmark_memory(sets: Sets, kernel: Any, n_components: Any) -> None:
    """Refuse a kernel model that cannot fit in this machine's memory."""
    count = 0 if kernel == "linear" else _count_landmarks(sets, n_components)
    pilot_rows = sum(min(n, PILOT_ROWS) for n in sets.sizes)
    # The Gram matrix, its eigenvectors and their workspace; then the pilot's features, twice.
    needed = count * (4 * count + 2 * pilot_rows) * sets.dtype.itemsize
    try:
        present = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    except (AttributeError, ValueError):
        present = 2**38
    if needed > present:
        raise ValueError(
            f"n_components={n_components} would need {needed / 1e9:,.0f} GB of memory, more than "
            "this machine has. Lower n_components; a few thousand are almost always enough."
        )


def draw_landmarks(sets: Sets, n_components: Any) -> Matrix:
    """Choose rows at random from all the sets, in random order."""
    check_landmark_memory(sets, "rbf", n_components)
    total, count = sum(sets.sizes), _count_landmarks(sets, n_components)
    chosen = np.sort(np.random.default_rng([sets.seed, 2]).choice(total, count, replace=False))
    starts = np.cumsum([0, *sets.sizes])
    rows = [chosen[(chosen >= a) & (chosen < b)] - a for a, b in itertools.pairwise(starts)]
    landmarks = join([X[r].astype(sets.dtype) for X, r in zip(sets.X, rows, strict=True)])
    return landmarks[np.random.default_rng([sets.seed, 3]).permutation(count)]


def _with_unseen_columns(units: Embedding, pilot: Sets) -> Embedding:
    """Give the typical scale to the columns of text-like data that the pilot happens to lack."""
    width = pilot.X[0].shape[1]
    unseen = np.asarray(pilot.pooled()[0].sum(axis=0)).ravel() == 0
    scale = np.where(unseen, np.median(units.scale), 0.0)
    scale[units.columns] = units.scale
    return Embedding(np.arange(width), np.zeros(width), scale)


@dataclass
class Menu:
    """The spaces that the parameters leave open: `usual` ones, and ever `narrower` kernels."""

    pilot: Sets
    usual: list[Space] = field(default_factory=list)
    narrower: list[Space] = field(default_factory=list)

    @classmethod
    def build(
        cls,
        sets: Sets,
        kernel: Any = "auto",
        gamma: Any = "auto",
        n_components: Any = "auto",
        pilot_rows: int = PILOT_ROWS,
    ) -> "Menu":
        """List the spaces for the estimators' parameters of the same names."""
        menu = cls(sets.sample(pilot_rows))
        pilot, named = menu.pilot, "rbf" if is_auto(kernel) else kernel
        landmarks = None if named == "linear" else draw_landmarks(sets, n_components)
        if named in ("chi2", "additive_chi2"):
            landmarks = dense(landmarks)
        if named != "linear" and not (takes_gamma(named) and is_auto(gamma)):
            gamma = float(gamma) if takes_gamma(named) else None
            menu.usual.append(Space(FeatureMap(None, landmarks, named, gamma), named, gamma))
            return menu

        units, text_like = fit_units(pilot)
        embedding = fit_topics(pilot, units) if text_like and named in RADIAL else units
        if named != "linear":
            menu._add_widths(named, landmarks, embedding)
        if is_auto(kernel) and text_like:
            menu.usual.append(Space(FeatureMap(embedding), "cosine"))
        if is_auto(kernel) or named == "linear":
            if text_like and pilot is not sets:
                units = _with_unseen_columns(units, pilot)
            handicap = _RAW_TEXT_HANDICAP if text_like and is_auto(kernel) else 0.0
            menu.usual.append(Space(FeatureMap(), "linear", units=units, handicap=handicap))
        return menu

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
            space = Space(features, kernel, width / shown, narrowness=i)
            if width in _WIDTHS:
                self.usual.append(space)
            elif width * nearest < 2 * typical:
                # Any narrower, and a row would hardly see its nearest landmark.
                self.narrower.append(space)

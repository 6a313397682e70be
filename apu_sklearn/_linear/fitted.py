"""Fitted score functions: all that a saved estimator holds besides arrays and numbers.

Saved models name these classes and their fields. A field may not change meaning, and a new one
needs a default. A class that moves needs an entry in `_compat`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit, logit
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.preprocessing import normalize

from .._utils.compute import HUGE, dense, float_dtype, read, row_blocks
from .._utils.types import Array, Matrix, Table
from .kernels import kernel_matrix

#: Maps rows to one number each.
DecisionFunction = Callable[[Table], Array]


@dataclass(frozen=True, eq=False)
class Embedding:
    """Rows in common units: ``(X[:, columns] − center)·scale``, clipped at ±`limit`.

    With `knots`, each column is then interpolated between its own pair of inputs and outputs. With
    `components`, the row is projected onto them and brought to unit length. With `step`, the result
    is rounded to multiples of it. The columns of `beside`, another embedding of X, come last.
    """

    columns: Array
    center: Array
    scale: Array
    components: Array | None = None
    limit: float = HUGE
    knots: tuple[Array, ...] | None = None
    step: float | None = None
    beside: "Embedding | None" = None

    def transform(self, X: Matrix) -> Array:
        """Embed a block of float rows."""
        Z = self._exact(X)
        Z = Z if self.step is None else np.round(Z / self.step) * self.step
        return Z if self.beside is None else np.hstack([Z, self.beside.transform(X)])

    def _exact(self, X: Matrix) -> Array:
        X = X[:, self.columns] if sparse.issparse(X) else np.take(X, self.columns, axis=1)
        if self.components is not None:
            # A dense product's rounding depends on the batch, and in float32 it would show.
            scaled = (
                X @ sparse.diags(self.scale)
                if sparse.issparse(X)
                else np.multiply(X, self.scale, dtype=float)
            )
            projected = scaled @ self.components - (self.center * self.scale) @ self.components
            return normalize(np.nan_to_num(projected).clip(-HUGE, HUGE)).astype(X.dtype, copy=False)
        with np.errstate(over="ignore"):
            Z = dense(X) - self.center
            Z *= self.scale
        np.clip(Z, -self.limit, self.limit, out=Z)
        if self.knots is not None:
            Z = np.array(
                [np.interp(z, *pair) for z, pair in zip(Z.T, self.knots, strict=True)], X.dtype
            ).T
        return Z.astype(X.dtype, copy=False)


@dataclass(frozen=True, eq=False)
class NoData:
    """Reads a cell of `columns` as its `center` if it is over `reach` away, as -999 would be."""

    columns: Array
    center: Array
    reach: Array

    def find(self, X: Matrix) -> tuple[Array, Array]:
        """Return the rows of those cells in a block of floats, and their positions in `columns`."""
        cells = dense(X[:, self.columns]) if sparse.issparse(X) else X.take(self.columns, axis=1)
        is_far = (cells < self.center - self.reach) | (cells > self.center + self.reach)
        return np.divmod(np.flatnonzero(is_far), len(self.columns))

    def transform(self, X: Matrix) -> Matrix:
        """Return a block of float rows with those cells replaced, or X itself if it has none."""
        rows, positions = self.find(X)
        if not len(rows):
            return X
        filled = dense(X).copy()
        filled[rows, self.columns[positions]] = self.center[positions]
        return filled


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """No-data values are filled, rows embedded, and a kernel taken. Any step may be absent."""

    embedding: Embedding | None = None
    landmarks: Matrix | None = None
    kernel: Any = None
    gamma: float | None = None
    no_data: NoData | None = None

    @property
    def is_identity(self) -> bool:
        """Whether the features are the user's own columns."""
        return self.embedding is None and self.landmarks is None

    def row_bytes(self, X: Matrix) -> int:
        """Estimate the memory that one row of X takes on its way through."""
        stays_sparse = sparse.issparse(X) and self.no_data is None
        width = X.nnz // max(X.shape[0], 1) + 1 if stays_sparse else X.shape[1]
        if self.embedding is not None:
            components = self.embedding.components
            width += len(self.embedding.columns) if components is None else components.shape[1]
            width += 0 if self.embedding.beside is None else len(self.embedding.beside.columns)
        if self.landmarks is not None:
            width += self.landmarks.shape[0]
            width += 0 if sparse.issparse(self.landmarks) else self.landmarks.shape[1]
        return int(width * float_dtype([X]).itemsize)

    def embed(self, X: Matrix) -> Matrix:
        """Return a block of float rows as the kernel gets them."""
        if self.no_data is not None:
            X = self.no_data.transform(X)
        return X if self.embedding is None else self.embedding.transform(X)

    def transform(self, X: Matrix, dtype: Any = None) -> Matrix:
        """Return the features of a block of float rows. `dtype` is the kernel's, by default X's."""
        X = self.embed(X)
        if self.landmarks is not None:
            X = X.astype(dtype or X.dtype, copy=False)
            X = kernel_matrix(X, self.landmarks, self.kernel, self.gamma)
        return X

    def transform_all(self, X: Matrix, dtype: Any) -> Array:
        """Return the dense features of all the rows, computed block by block."""
        blocks = (
            read(X, rows, float_dtype([X])) for rows in row_blocks(X.shape[0], self.row_bytes(X))
        )
        return np.concatenate([self.transform(block).astype(dtype, copy=False) for block in blocks])

    def then(self, score: DecisionFunction) -> "Blend":
        """Return the function that applies `score` to these features."""
        return Blend((score,), np.ones(1), features=self)

    def linear_score(self, coef: Array, intercept: float) -> "LinearScore":
        """Return the function ``features(X) @ coef + intercept``."""
        return LinearScore(self, coef, intercept)

    def apply(self, score: DecisionFunction, X: Matrix) -> Array:
        """Score the features of validated rows, block by block. The scores have X's precision.

        The kernel is computed in float64. BLAS rounds a row's products differently in each batch,
        and a model's large coefficients of both signs would magnify that in float32.
        """
        return self.in_blocks(lambda block: score(self.transform(block, float)), X)

    def in_blocks(self, score: DecisionFunction, X: Matrix) -> Array:
        """Score validated rows as floats, in blocks whose features fit in memory."""
        scores = np.empty(X.shape[0], float_dtype([X]))
        for rows in row_blocks(X.shape[0], self.row_bytes(X)):
            # Cells near the end of the floats' range overflow, and must not leave NaN behind.
            with np.errstate(over="ignore", invalid="ignore"):
                found = score(read(X, rows, scores.dtype))
            scores[rows] = np.nan_to_num(found).clip(-HUGE, HUGE)
        return scores


@dataclass(frozen=True, eq=False)
class LinearScore:
    """``features(X) @ coef + intercept``."""

    features: FeatureMap
    coef: Array
    intercept: float

    def __call__(self, X: Matrix) -> Array:
        """Score validated rows, block by block."""
        # coef is float64: in float32 the sum would lose the digits that its terms cancel.
        return self.features.apply(lambda Z: Z @ self.coef + self.intercept, X)

    def rescaled(self, slope: float, offset: float) -> "LinearScore":
        """Return the function ``slope·self + offset``."""
        return replace(self, coef=slope * self.coef, intercept=slope * self.intercept + offset)


def _is_one_finite_row(X: Table) -> bool:
    is_row = isinstance(X, np.ndarray) and len(X) == 1 and X.dtype.kind == "f"
    return is_row and bool((np.abs(X) <= HUGE).all())


@dataclass(frozen=True, eq=False)
class LogRatio:
    """The log density ratio of two sets, from a classifier that was trained to tell them apart.

    `log_balance` is the log ratio of the two sets' total weights in that training.
    """

    estimator: Any
    log_balance: float

    def __call__(self, X: Table) -> Array:
        """Score rows of any kind that the classifier takes."""
        model = self.estimator
        if type(model) is ExtraTreesClassifier and _is_one_finite_row(X):
            # On one row, the forest spends most of its time on handing out the trees.
            row = np.ascontiguousarray(X, np.float32)
            p = np.mean(
                [tree.predict_proba(row, False)[:, 1] for tree in model.estimators_], axis=0
            )
        else:
            p = np.asarray(model.predict_proba(X)[:, 1], dtype=float)
        return logit(np.clip(p, 1e-12, 1 - 1e-12)) - self.log_balance


@dataclass(frozen=True, eq=False)
class TargetShare:
    """``p_te / (p_te + p_neg)``: a bounded score, from the log of ``p_te / p_neg``."""

    log_ratio: DecisionFunction

    def __call__(self, X: Table) -> Array:
        """Score rows."""
        return expit(self.log_ratio(X))


@dataclass(frozen=True, eq=False)
class Bounded:
    """A log ratio that levels off at about ±4, since forests give shares of 0 and 1."""

    log_ratio: DecisionFunction

    @staticmethod
    def of(g: Array) -> Array:
        """Bound log ratios."""
        return np.log((expit(g) + 0.015) / (expit(-g) + 0.015))

    def __call__(self, X: Table) -> Array:
        """Score rows."""
        return self.of(self.log_ratio(X))


@dataclass(frozen=True, eq=False)
class Either:
    """The log-odds of being a known kind, or else a new one: ``f + (1 − f)·trust·h``.

    `known` gives the log-odds of f, and `new` those of h.
    """

    known: DecisionFunction
    new: DecisionFunction
    trust: float

    @staticmethod
    def of(known: Array, chance: Array) -> Array:
        """Return the log-odds of ``f + (1 − f)·chance``, from those of f."""
        chance = chance.clip(1e-300, 1 - 1e-15)
        return np.logaddexp(known, np.log(chance)) - np.log1p(-chance)

    def __call__(self, X: Table) -> Array:
        """Score rows."""
        return self.of(self.known(X), self.trust * expit(self.new(X).astype(float)))


@dataclass(frozen=True, eq=False)
class Zero:
    """The score of a model that had nothing to learn."""

    def __call__(self, X: Table) -> Array:
        """Score rows."""
        return np.zeros(X.shape[0])


@dataclass(frozen=True, eq=False)
class PlugInOdds:
    """The log-odds of ``1 − (1−b)·p_neg / p_te``, from the log of ``p_te / p_neg``."""

    log_ratio: DecisionFunction
    prior_te: float

    def __call__(self, X: Table) -> Array:
        """Score rows."""
        negative = (1 - self.prior_te) * np.exp(-self.log_ratio(X))
        return -logit(np.clip(negative, 1e-12, 1 - 1e-12))


@dataclass(frozen=True, eq=False)
class Blend:
    """``Σ weight·part(features(X)) + offset``. With no `features`, the parts get X itself."""

    parts: tuple[DecisionFunction, ...]
    weights: Array
    offset: float = 0.0
    features: FeatureMap | None = None

    def _sum(self, X: Table) -> Array:
        terms = (float(w) * part(X) for w, part in zip(self.weights, self.parts, strict=True))
        return np.asarray(sum(terms, start=self.offset))

    def __call__(self, X: Table) -> Array:
        """Score rows."""
        return self._sum(X) if self.features is None else self.features.apply(self._sum, X)

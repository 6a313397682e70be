"""Kernel matrices, and the scale on which each kernel's gamma lives."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise

from .._utils.compute import HUGE, dense, row_blocks
from .._utils.types import Array, Matrix

KERNEL_NAMES = tuple(sorted([*pairwise.kernel_metrics(), "graph"]))
#: The kernels that fall with a distance, and so do not mind where the origin lies.
RADIAL = ("rbf", "laplacian")
_WITH_GAMMA = (*RADIAL, "chi2", "poly", "polynomial", "sigmoid")
# A block of rows and its kernel values stay in the processor's cache from one step to the next.
_BLOCK_BYTES = 2**23


def takes_gamma(kernel: Any) -> bool:
    """Tell whether the kernel has a gamma."""
    return isinstance(kernel, str) and kernel in _WITH_GAMMA


def _extended(rows: Array, origin: Array, gamma: float, column: int) -> Array:
    """Move and scale the rows, and add two columns: −|row|²/2 in `column`, and 1 in the other."""
    extended = np.empty((len(rows), rows.shape[1] + 2), rows.dtype)
    scaled = np.subtract(rows, origin, out=extended[:, :-2])
    extended[:, -2:] = 0
    extended *= (2 * gamma) ** 0.5
    np.clip(extended, -HUGE, HUGE, out=extended)
    extended[:, -2:] = 1
    extended[:, column] = -0.5 * np.einsum("ij,ij->i", scaled, scaled)
    return extended


def _dense_rbf(X: Array, landmarks: Array, gamma: float) -> Array:
    # scikit-learn computes float32 distances in float64, at three times the cost. Moving the
    # origin among the landmarks keeps float32 accurate enough.
    # A few of them give a median, which no outlier can drag away.
    origin = np.median(landmarks[:31], axis=0)
    # The two further columns let one product give x·l − |x|²/2 − |l|²/2, which saves two passes.
    right = _extended(landmarks, origin, gamma, -2)
    K = np.empty((len(X), len(landmarks)), X.dtype)
    for rows in row_blocks(len(X), sum(right.shape) * X.itemsize, _BLOCK_BYTES):
        exponent = np.matmul(_extended(X[rows], origin, gamma, -1), right.T, out=K[rows])
        # The floor keeps exp and later products away from subnormal numbers, which are slow.
        np.exp(np.clip(exponent, -40, 0, out=exponent), out=exponent)
    return K


def _takes_matrices(kernel: Any, landmarks: Matrix) -> bool:
    """Tell a callable in SVC's style, on two matrices, from one in Nystroem's, on two rows."""
    # Neither count is the number of columns, so no product of rows has this shape by accident.
    m, n = (4, 5) if landmarks.shape[1] < 4 else (2, 3)
    try:
        return np.shape(kernel(landmarks[[0] * m], landmarks[[0] * n])) == (m, n)
    except Exception:
        # If the fault is the kernel's own, the call on two rows raises it again.
        return False


def kernel_matrix(X: Matrix, landmarks: Matrix, kernel: Any, gamma: float | None) -> Array:
    """Return the kernel between each row and each landmark, in the precision of X."""
    if not sparse.issparse(landmarks):
        X = dense(X)
        if kernel == "rbf" and gamma is not None:
            return _dense_rbf(X, landmarks.astype(X.dtype, copy=False), gamma)
    if callable(kernel) and _takes_matrices(kernel, landmarks):
        K = kernel(X, landmarks)
    else:
        options = {} if gamma is None else {"gamma": gamma}
        # chi2's compiled loop refuses read-only input.
        writable = X.copy() if kernel in ("chi2", "additive_chi2") else X
        K = pairwise.pairwise_kernels(writable, landmarks, metric=kernel, **options)
    return dense(K).astype(X.dtype, copy=False)


def typical_scales(landmarks: Array, kernel: str) -> tuple[float, float]:
    """Return what gamma multiplies, for a typical pair of landmarks and for nearest neighbours."""
    some = landmarks[:300].astype(float)
    if kernel == "chi2":
        spans = -pairwise.additive_chi2_kernel(some, landmarks.astype(float))
    elif kernel == "laplacian":
        spans = pairwise.manhattan_distances(some, landmarks)
    elif kernel == "rbf":
        spans = pairwise.euclidean_distances(some, landmarks, squared=True)
    else:
        return float(np.mean(some * some) * some.shape[1]) or 1.0, np.inf
    apart = spans > 1e-9 * np.median(spans)
    if not apart.any():
        return 1.0, np.inf
    nearest = np.where(apart, spans, np.inf).min(axis=1)
    return float(np.median(spans[apart])), float(np.median(nearest))

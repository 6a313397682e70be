"""RuLSIF (Yamada et al., 2011): the ratio ``p_te / (η·p_te + (1−η)·p_tr)`` by least squares."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from .._models.fitted import FeatureMap, LinearScore
from .._models.kernels import typical_scales
from .._models.landmarks import draw_landmarks
from .._models.scaling import fit_topics, fit_units
from .._sets.folds import Folds
from .._sets.sets import Pair, Samples, Sets
from .._utils.named import Named
from .._utils.typing import Array

_CENTERS = 100
_WIDTHS = (0.25, 1.0, 4.0, 16.0)
_PENALTIES = (1e-3, 1e-2, 1e-1, 1.0)


def _solve(H: Array, h: Array, penalty: float) -> Array:
    return linalg.solve(H + penalty * np.eye(len(H)), h, assume_a="pos")


def fit_relative_ratios(sets: Sets, etas: Sequence[float], cv: int) -> list[LinearScore]:
    """Return a model of the ratio for each η, tuned by its own held-out squared error.

    The models are not bounded below, so clip their values at 0.
    """
    units, text_like = fit_units(sets)
    embedding = fit_topics(sets, units) if text_like else units
    pair = Pair.of(sets.U_tr, sets.U_te, sets.seed)
    centers = embedding.transform(
        draw_landmarks(Samples(Named(U_te=sets.U_te), sets.seed), _CENTERS)
    )
    typical = typical_scales(centers, "rbf")[0]
    folds = Folds.split(pair, min(cv, *pair.sizes))
    # The problems: each fold's training rows, each fold's held-out rows, and all the rows.
    weights = Folds(pair, folds.masks.map(lambda m: np.vstack([m, ~m, m[:1] | True]))).weights()
    n_folds = len(folds)
    best: dict[float, tuple[float, LinearScore]] = {}
    for width in _WIDTHS:
        features = FeatureMap(embedding, centers, "rbf", width / typical)
        K = pair.X.map(lambda X: X[:].astype(float)).map(features.transform)
        source, target = (
            np.array([(k.T * w) @ k for w in ws]) for k, ws in zip(K, weights, strict=True)
        )
        h = weights.second @ K.second
        for eta in etas:
            H = eta * target + (1 - eta) * source
            for penalty in _PENALTIES:
                loss = 0.0
                for fold in range(n_folds):
                    coef, left_out = _solve(H[fold], h[fold], penalty), n_folds + fold
                    loss += coef @ H[left_out] @ coef / 2 - h[left_out] @ coef
                if eta not in best or loss < best[eta][0]:
                    best[eta] = loss, LinearScore(features, _solve(H[-1], h[-1], penalty), 0.0)
    return [best[eta][1] for eta in etas]

"""The public risk functions."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._utils.checks import check_fraction, check_option, check_prior
from .._utils.docstrings import document
from .._utils.types import Array
from . import _formulas
from ._formulas import LOSSES


def _evaluate(
    formula: Callable[..., Array],
    loss: str,
    correction: str,
    scores: dict[str, Any],
    negative_weights: ArrayLike | None = None,
    prior_tr: float = 0.0,
) -> tuple[float, Array]:
    check_option("loss", loss, LOSSES)
    check_option("correction", correction, _formulas.CORRECTIONS)
    g = {name: np.asarray(values, dtype=float) for name, values in scores.items()}
    for name, values in g.items():
        if values.ndim != 1 or not len(values) or not np.isfinite(values).all():
            raise ValueError(f"The scores of {name} must be a non-empty vector of finite numbers.")
    weights = {name: np.full(len(values), 1 / len(values)) for name, values in g.items()}
    if negative_weights is not None:
        check_prior("prior_tr", prior_tr)
        w = np.asarray(negative_weights, dtype=float)
        if w.shape != g["U_tr"].shape or not (np.isfinite(w) & (w >= 0)).all():
            raise ValueError("weights must hold one non-negative number for each score of U_tr.")
        weights["U_tr"] *= w / (1 - prior_tr)

    sums, slopes = [], []
    for values, w in zip(g.values(), weights.values(), strict=True):
        losses, slope = LOSSES[loss].value_and_slope(values)
        sums.append([[w @ losses], [w @ values], [w.sum()]])
        slopes.append(slope)
    loss_sums, score_sums, masses = np.swapaxes(sums, 0, 1)
    risk = _formulas.Risk(formula, loss, correction)
    value, by_loss, by_score = risk.combine(loss_sums, score_sums, masses)
    gradient = [w * (by_loss[s] * slopes[s] + by_score[s]) for s, w in enumerate(weights.values())]
    return float(value[0]), np.concatenate(gradient)


@document
def pu_risk(
    P: ArrayLike, U: ArrayLike, *, prior: float, loss: str = "sigmoid", correction: str = "abs"
) -> tuple[float, Array]:
    """Compute the PU risk, ``a·P+ + c(U- − a·P-)``.

    This is abs-PU, nnPU or uPU for a `correction` of ``"abs"``, ``"nn"`` or ``"none"``.

    Parameters
    ----------
    P, U : array-like of shape (n_samples,)
        The scores of the positives and of the unlabeled rows.
    prior : float
        The share of positives in U.
    {risk}

    {risk_returns}

    Examples
    --------
    >>> from apu_sklearn.risks import pu_risk
    >>> value, gradient = pu_risk([0.0], [0.0, 0.0], prior=0.5)
    >>> value, gradient.tolist()
    (0.5, [-0.25, 0.125, 0.125])
    """
    check_prior("prior", prior)
    return _evaluate(partial(_formulas.pu, a=prior), loss, correction, {"P": P, "U": U})


@document
def purr_risk(
    P: ArrayLike,
    U_tr: ArrayLike,
    U_te: ArrayLike,
    *,
    prior_tr: float,
    prior_te: float,
    loss: str = "sigmoid",
    correction: str = "abs",
) -> tuple[float, Array]:
    """Compute the PURR risk, ``c(Ute+ − (1−b)·c(N+)) + (1−b)·c(N-)``.

    ``N± = (Utr± − a·P±) / (1 − a)`` is the negatives' mean loss.

    Parameters
    ----------
    P, U_tr, U_te : array-like of shape (n_samples,)
        Each set's scores.
    {stated_priors}
    {risk}

    {risk_returns}

    Examples
    --------
    >>> from apu_sklearn.risks import purr_risk
    >>> purr_risk([0.0], [0.0], [0.0], prior_tr=0.5, prior_te=0.25)[0]
    0.5
    """
    check_prior("prior_tr", prior_tr)
    check_prior("prior_te", prior_te)
    formula = partial(_formulas.purr, a=prior_tr, b=prior_te)
    return _evaluate(formula, loss, correction, {"P": P, "U_tr": U_tr, "U_te": U_te})


@document
def wuu_risk(
    U_tr: ArrayLike,
    U_te: ArrayLike,
    *,
    weights: ArrayLike,
    prior_tr: float,
    prior_te: float,
    loss: str = "sigmoid",
    correction: str = "abs",
) -> tuple[float, Array]:
    """Compute the wUU risk, ``c(Ute+ − (1−b)·Ñ+) + (1−b)·Ñ-``.

    ``Ñ±`` is the mean over U_tr of ``weights·l(±g) / (1 − a)``.

    Parameters
    ----------
    U_tr, U_te : array-like of shape (n_samples,)
        Each set's scores.
    {negative_weights}
    {stated_priors}
    {risk}

    {risk_returns}

    Examples
    --------
    >>> from apu_sklearn.risks import wuu_risk
    >>> wuu_risk([0.0, 0.0], [0.0], weights=[1, 0], prior_tr=0.5, prior_te=0.25)[0]
    0.5
    """
    check_prior("prior_te", prior_te)
    formula = partial(_formulas.wuu, b=prior_te)
    # The formula takes P's means, as all three-set formulas do, but does not read them.
    scores = {"P": [0.0], "U_tr": U_tr, "U_te": U_te}
    value, gradient = _evaluate(formula, loss, correction, scores, weights, prior_tr)
    return value, gradient[1:]


@document
def apnu_risk(
    P: ArrayLike,
    U_tr: ArrayLike,
    U_te: ArrayLike,
    *,
    weights: ArrayLike,
    prior_tr: float,
    prior_te: float,
    rho: float = 0.5,
    loss: str = "sigmoid",
    correction: str = "abs",
) -> tuple[float, Array]:
    """Compute the aPNU risk, ``(1−ρ)·b·P+ + (1−b)·Ñ- + ρ·c(Ute+ − (1−b)·Ñ+)``.

    ``Ñ±`` is the mean over U_tr of ``weights·l(±g) / (1 − a)``.

    Parameters
    ----------
    P, U_tr, U_te : array-like of shape (n_samples,)
        Each set's scores.
    {negative_weights}
    {stated_priors}
    {rho}
    {risk}

    {risk_returns}

    Examples
    --------
    >>> from apu_sklearn.risks import apnu_risk
    >>> apnu_risk([0.0], [0.0, 0.0], [0.0], weights=[1, 0], prior_tr=0.5, prior_te=0.25)[0]
    0.5
    """
    check_prior("prior_te", prior_te)
    check_fraction("rho", rho)
    formula = partial(_formulas.apnu, b=prior_te, rho=rho)
    scores = {"P": P, "U_tr": U_tr, "U_te": U_te}
    return _evaluate(formula, loss, correction, scores, weights, prior_tr)

"""Classifiers of ordinary PU data: positives and one unlabeled set."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._base.classifier import RiskClassifier
from .._linear.calibration import calibrate
from .._linear.held_out import Priors
from .._linear.tuning import Fit
from .._utils.docstrings import document
from .._utils.types import Array, Prior
from .._validation.sets import Sets
from ..risks import _formulas


class _TwoSetClassifier(RiskClassifier):
    _n_sets = 2
    prior: Any

    def _stated_priors(self) -> tuple[Any, Any]:
        return self.prior, self.prior

    def _fitted_priors(self) -> Priors:
        return Priors(self.prior_, self.prior_)

    def _formula(self, priors: Priors) -> Callable[..., Array]:
        return partial(_formulas.pu, a=priors.a)


@document
class PUClassifier(_TwoSetClassifier):
    """Ordinary PU learning: minimise ``a·P+ + c(U- − a·P-)``.

    ``fit(P, U)`` assumes that P is a random sample of the positives in U. This is abs-PU, nnPU or
    uPU for a `correction` of ``"abs"``, ``"nn"`` or ``"none"``.

    Parameters
    ----------
    {prior}
    {model}
    {risk}
    {cv}
    {calibration}
    {solver}
    {n_jobs}
    {random_state}
    {verbose}

    Attributes
    ----------
    prior_ : float
        The prior used, stated or estimated.
    {model_attributes}
    {fit_attributes}
    {input_attributes}

    Examples
    --------
    >>> from apu_sklearn import PUClassifier
    >>> from apu_sklearn.datasets import make_positive_shift
    >>> task = make_positive_shift(300, random_state=0)
    >>> clf = PUClassifier(prior=0.5, random_state=0)
    >>> clf.fit(task.P, task.U_tr).predict([[6, 0], [2, 0]]).tolist()
    [1, 0]
    """

    def __init__(
        self,
        *,
        prior: Prior = "auto",
        kernel: Any = "auto",
        alpha: float | str = "auto",
        gamma: float | str = "auto",
        n_components: int | str = "auto",
        loss: str = "sigmoid",
        correction: str = "abs",
        cv: Any = 5,
        calibration: str | None = "auto",
        max_iter: int = 500,
        tol: float = 1e-4,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.prior = prior
        self.kernel = kernel
        self.alpha = alpha
        self.gamma = gamma
        self.n_components = n_components
        self.loss = loss
        self.correction = correction
        self.cv = cv
        self.calibration = calibration
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose


@document
class PUSBClassifier(_TwoSetClassifier):
    """PU learning with a selection bias (Kato, Teshima and Honda, 2019).

    ``fit(P, U)`` allows clear positives to be over-represented in P, as long as that keeps the
    order of the posterior. It learns a score by logistic nnPU, and puts the threshold where the
    share `prior` of U lies above it. Calibration fits the slope alone, and does not undo the bias.

    Parameters
    ----------
    {prior}
    {model}
    loss : {"sigmoid", "logistic", "squared"}, default="logistic"
        As in :class:`PUClassifier`.
    correction : {"abs", "nn", "none"}, default="nn"
        As in :class:`PUClassifier`.
    {cv}
    {calibration}
    {solver}
    {n_jobs}
    {random_state}
    {verbose}

    Attributes
    ----------
    prior_ : float
        The prior used, stated or estimated.
    {model_attributes}
    {fit_attributes}
    {input_attributes}

    Examples
    --------
    >>> from apu_sklearn import PUSBClassifier
    >>> from apu_sklearn.datasets import make_positive_shift
    >>> task = make_positive_shift(300, random_state=0)
    >>> clf = PUSBClassifier(prior=0.5, random_state=0)
    >>> clf.fit(task.P, task.U_tr).predict([[6, 0], [2, 0]]).tolist()
    [1, 0]
    """

    def __init__(
        self,
        *,
        prior: Prior = "auto",
        kernel: Any = "auto",
        alpha: float | str = "auto",
        gamma: float | str = "auto",
        n_components: int | str = "auto",
        loss: str = "logistic",
        correction: str = "nn",
        cv: Any = 5,
        calibration: str | None = "auto",
        max_iter: int = 500,
        tol: float = 1e-4,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.prior = prior
        self.kernel = kernel
        self.alpha = alpha
        self.gamma = gamma
        self.n_components = n_components
        self.loss = loss
        self.correction = correction
        self.cv = cv
        self.calibration = calibration
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    # The threshold follows the prior here, and not the mean.
    _matches_prior = False

    def _link(self, fit: Fit, sets: Sets) -> tuple[float, float]:
        scores = fit.model(sets.U_tr.X)
        order = np.argsort(scores)
        w = sets.U_tr.weights[order]
        threshold = float(np.interp(1 - self.prior_, np.cumsum(w) - w / 2, scores[order]))
        if self.calibration is None or fit.held_out is None:
            return 1.0, -threshold
        return calibrate(fit.held_out, threshold)

"""Hammoudeh and Lowd's three classifiers for arbitrary positive shift."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

from ._base.classifier import RiskClassifier
from ._baselines._pu import PUClassifier
from ._linear.held_out import Priors
from ._linear.tuning import NegativeWeights
from ._utils.checks import is_auto
from ._utils.docstrings import document
from ._utils.types import Array, Prior
from ._validation.arguments import FitInput
from ._validation.sets import Sets
from ._validation.tables import record_columns
from ._weighter import ReusedStepOne, SurrogateNegativeWeighter, fit_weighter
from .priors._estimation import EstimationModels, PriorEstimation
from .risks import _formulas

# Step 1 only ranks the source, and should not take as long as step 2.
_STEP_ONE_LANDMARKS = 500


@document
class PURRClassifier(RiskClassifier):
    """Classifier for positive-unlabeled data under positive shift, by the PURR risk [1]_.

    ``fit(P, U_tr, U_te)`` takes the source's positives, and unlabeled rows of the source and of the
    target. It assumes only that the negatives are alike in both. In one step, it minimises::

        c(Ute+ − (1−b)·c(N+)) + (1−b)·c(N-),    N± = (Utr± − a·P±) / (1 − a)

    {symbols}

    Parameters
    ----------
    {prior_tr}
    {prior_te}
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
    {prior_attributes}
    {findings}
    {model_attributes}
    {fit_attributes}
    {input_attributes}

    {references}

    Examples
    --------
    >>> from apu_sklearn import PURRClassifier
    >>> from apu_sklearn.datasets import make_positive_shift
    >>> task = make_positive_shift(300, random_state=0)
    >>> clf = PURRClassifier(prior_tr=0.5, prior_te=0.5, random_state=0)
    >>> clf.fit(task.P, task.U_tr, task.U_te).predict([[-2, 0], [2, 0]]).tolist()
    [1, 0]
    """

    def __init__(
        self,
        *,
        prior_tr: Prior = "auto",
        prior_te: Prior = "auto",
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
        self.prior_tr = prior_tr
        self.prior_te = prior_te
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

    def _formula(self, priors: Priors) -> Callable[..., Array]:
        return partial(_formulas.purr, a=priors.a, b=priors.b)


class _TwoStepClassifier(RiskClassifier):
    _default_method: ClassVar[str]
    weighter: Any

    def _negative_weights(
        self, inputs: FitInput, sets: Sets, estimation: PriorEstimation | None
    ) -> NegativeWeights:
        weighter = self.weighter
        if weighter is None and estimation is not None and self.prior_tr_:
            return self._reuse_step_one(inputs, sets, estimation.models)
        if weighter is None:
            model = PUClassifier(
                loss="logistic",
                kernel=self.kernel,
                gamma=self.gamma,
                n_components=_STEP_ONE_LANDMARKS
                if is_auto(self.n_components)
                else self.n_components,
            )
            weighter = SurrogateNegativeWeighter(model, method=self._default_method, cv=self.cv)
        self.weighter_, negative_weights = fit_weighter(
            weighter, inputs, sets, self.prior_tr_, self.n_jobs
        )
        return negative_weights

    def _reuse_step_one(
        self, inputs: FitInput, sets: Sets, models: EstimationModels
    ) -> NegativeWeights:
        """Make the weighter from the priors' estimate, which has told P from U_tr already."""
        a, method = self.prior_tr_, self._default_method
        step = ReusedStepOne(sets.source, models.source, models.folds, models.features, a, method)
        self.weighter_ = weighter = SurrogateNegativeWeighter(prior_tr=a, method=method, cv=self.cv)
        record_columns(weighter, inputs.template)
        weighter._findings_ = []
        weighter._keep(step, inputs)
        return step.negative_weights


@document
class PU2wUUClassifier(_TwoStepClassifier):
    """Two-step classifier for positive-unlabeled data under positive shift, by the wUU risk [1]_.

    In ``fit(P, U_tr, U_te)``, step 1 gives each row of U_tr its probability w of being negative.
    Step 2 has no more use for P, and minimises::

        c(Ute+ − (1−b)·Ñ+) + (1−b)·Ñ-,    Ñ± = the mean of w·l(±g) over U_tr, / (1 − a)

    {symbols}

    By default step 1 is a logistic abs-PU model with this classifier's `kernel`, `gamma` and stated
    `n_components`. If a prior is estimated, that estimate's model of P against U_tr serves instead.
    Its weights are top-k, since any weight left on a positive would teach that it is negative.

    Parameters
    ----------
    {prior_tr}
    {prior_te}
    {weighter}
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
    {prior_attributes}
    {findings}
    weighter_ : SurrogateNegativeWeighter
        The fitted step 1.
    {model_attributes}
    {fit_attributes}
    {input_attributes}

    {references}

    Examples
    --------
    >>> from apu_sklearn import PU2wUUClassifier
    >>> from apu_sklearn.datasets import make_positive_shift
    >>> task = make_positive_shift(300, random_state=0)
    >>> clf = PU2wUUClassifier(prior_tr=0.5, prior_te=0.5, random_state=0)
    >>> clf.fit(task.P, task.U_tr, task.U_te).predict([[-2, 0], [2, 0]]).tolist()
    [1, 0]
    """

    _default_method = "top_k"

    def __init__(
        self,
        *,
        prior_tr: Prior = "auto",
        prior_te: Prior = "auto",
        weighter: Any = None,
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
        self.prior_tr = prior_tr
        self.prior_te = prior_te
        self.weighter = weighter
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

    def _formula(self, priors: Priors) -> Callable[..., Array]:
        return partial(_formulas.wuu, b=priors.b)


@document
class PU2aPNUClassifier(_TwoStepClassifier):
    """Two-step classifier for positive-unlabeled data under positive shift, by the aPNU risk [1]_.

    In ``fit(P, U_tr, U_te)``, step 1 gives each row of U_tr its probability w of being negative.
    Step 2 learns from P as well as from U_te, so it gains where the target's positives resemble P,
    and loses where they do not. With ρ for `rho`, it minimises::

        (1−ρ)·b·P+ + (1−b)·Ñ- + ρ·c(Ute+ − (1−b)·Ñ+)
        Ñ± = the mean of w·l(±g) over U_tr, / (1 − a)

    {symbols}

    Step 1 is as in :class:`PU2wUUClassifier`, but its weights are soft.

    Parameters
    ----------
    {prior_tr}
    {prior_te}
    {rho}
    {weighter}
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
    {prior_attributes}
    {findings}
    weighter_ : SurrogateNegativeWeighter
        The fitted step 1.
    {model_attributes}
    {fit_attributes}
    {input_attributes}

    {references}

    Examples
    --------
    >>> from apu_sklearn import PU2aPNUClassifier
    >>> from apu_sklearn.datasets import make_positive_shift
    >>> task = make_positive_shift(300, random_state=0)
    >>> clf = PU2aPNUClassifier(prior_tr=0.5, prior_te=0.5, random_state=0)
    >>> clf.fit(task.P, task.U_tr, task.U_te).predict([[-2, 0], [2, 0]]).tolist()
    [1, 0]
    """

    _default_method = "soft"

    def __init__(
        self,
        *,
        prior_tr: Prior = "auto",
        prior_te: Prior = "auto",
        rho: float = 0.5,
        weighter: Any = None,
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
        self.prior_tr = prior_tr
        self.prior_te = prior_te
        self.rho = rho
        self.weighter = weighter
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

    def _formula(self, priors: Priors) -> Callable[..., Array]:
        return partial(_formulas.apnu, b=priors.b, rho=self.rho)

    def _own_remedy(self) -> str:
        return " If the target's positives are unlike P, raise rho." if self.rho < 1 else ""

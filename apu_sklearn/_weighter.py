"""Step 1 as a transformer, and the way the two-step classifiers use it."""

from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.base import TransformerMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import ClassifierTags, Tags, get_tags

from ._base.callers import check_callers
from ._base.constraints import check_params
from ._base.estimator import SetsEstimator
from ._base.settling import settle_priors
from ._estimates.held_out import Priors
from ._learning.risk_fit import NegativeWeights
from ._learning.step_one import NoStepOne, OwnStepOne, StepOne, WrappedStepOne
from ._learning.tuning import FEW_ALPHAS
from ._pu import PUClassifier
from ._sets.arguments import FitInput
from ._sets.columns import input_names, record_columns
from ._sets.sets import Sets
from ._sets.stacking import read_labels, stacked_with_labels
from ._sets.tables import is_frame, take
from ._utils.checks import draw_seed, is_auto
from ._utils.docstrings import document
from ._utils.typing import Array, Table

_DEFAULTS = PUClassifier()
# Unless the user sets max_iter: the weights depend on the scores' order, not on their last digits.
_STEPS = 30


def _agreed(name: str, own: Any, inner_name: str, inner: Any, default: Any) -> Any:
    """Return the value that the weighter or its PUClassifier states, so that neither is ignored."""
    stated = [value for value in (own, inner) if repr(value) != repr(default)]
    if len(stated) == 2 and repr(own) != repr(inner) and not np.array_equal(own, inner):
        raise ValueError(
            f"The weighter has {name}={own!r}, but its PUClassifier has {inner_name}={inner!r}. "
            "Set only one of them."
        )
    return stated[0] if stated else default


def own_step_one(
    model: PUClassifier | None, source: Sets, prior: float, method: str, cv: int, n_jobs: int | None
) -> OwnStepOne:
    """Run step 1 with the model and the risk that a PUClassifier's parameters describe."""
    model = model or PUClassifier(loss="logistic")
    learner = model._learner(Priors(prior, prior))
    learner = replace(learner, cv=cv, alphas=FEW_ALPHAS, n_jobs=model.n_jobs or n_jobs)
    if model.max_iter == _DEFAULTS.max_iter:
        learner = replace(learner, solver=replace(learner.solver, max_iter=_STEPS))
    step = OwnStepOne(source, learner, method)
    if model.calibration is None:
        step._finish(method, is_ratio=False, slope=1.0)
    return step


@document
class SurrogateNegativeWeighter(TransformerMixin, SetsEstimator):
    """Weigh source rows by ``1 − Pr_tr[y=1 | x]``, so that U_tr stands for the negatives.

    ``fit(P, U_tr)`` learns the weights. It also takes three sets, and uses those two. To train on
    the weights, pass it as the `weighter` of a two-step classifier. In a pipeline, it comes last.

    Parameters
    ----------
    estimator : classifier, default=None
        None stands for ``PUClassifier(loss="logistic")``; pass a :class:`PUClassifier` to change
        its model or its risk. Its `prior` and `cv` count as the weighter's own, so state each in
        one place. Any other classifier with `predict_proba` is trained to tell P from U_tr, on rows
        as you gave them, and its odds are converted into the posterior.
    {prior_tr}
    method : {"soft", "hard", "top_k"}, default="soft"
        ``"soft"`` gives the probability of being negative, and ``"hard"`` rounds it. ``"top_k"``
        gives 0 to the share `prior_tr` of U_tr that is most like P, and 1 to the rest.
    {cv}
    {random_state}

    Attributes
    ----------
    weights_ : ndarray of shape (n_rows of U_tr,)
        The weights of the fitted U_tr, each from a model that did not see that row. For those
        rows, prefer this to `transform`.
    prior_tr_ : float
        The prior used, stated or estimated.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if they had any.

    Examples
    --------
    >>> from apu_sklearn import SurrogateNegativeWeighter
    >>> from apu_sklearn.datasets import make_positive_shift
    >>> task = make_positive_shift(300, random_state=0)
    >>> weighter = SurrogateNegativeWeighter(prior_tr=0.5, random_state=0).fit(task.P, task.U_tr)
    >>> weighter.sample_weight([[2, 0], [7, 0]]).round().tolist()
    [1.0, 0.0]
    """

    _n_sets = 2

    def __init__(
        self,
        estimator: Any = None,
        *,
        prior_tr: float | str = "auto",
        method: str = "soft",
        cv: int = 5,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.prior_tr = prior_tr
        self.method = method
        self.cv = cv
        self.random_state = random_state

    def _wrapped(self) -> Any:
        return None if isinstance(self.estimator, PUClassifier) else self.estimator

    def _stated(self) -> tuple[Any, Any]:
        """Return the prior and the folds."""
        if not isinstance(model := self.estimator, PUClassifier):
            return self.prior_tr, self.cv
        check_params(model.get_params(deep=False))
        return (
            _agreed("prior_tr", self.prior_tr, "prior", model.prior, _DEFAULTS.prior),
            _agreed("cv", self.cv, "cv", model.cv, _DEFAULTS.cv),
        )

    def _fit(self, inputs: FitInput, seed: int) -> None:
        self._fit_step(self._read_sets(inputs, seed)[0], seed)

    def _fit_step(self, inputs: FitInput, seed: int, n_jobs: int | None = None) -> StepOne:
        """Fit, and return the means to fit again inside folds."""
        step: StepOne
        stated, cv = self._stated()
        inputs, cv = inputs.split_by(cv)
        if isinstance(self.estimator, PUClassifier) and self.estimator.random_state is not None:
            inner = draw_seed(self.estimator.random_state)
            seed = inner if self.random_state is None else (seed + inner) % 2**31
        sets = inputs.sets(seed, 2)
        settled = settle_priors(inputs, sets, stated, stated, self._wrapped(), cv)
        self._note(settled.findings)
        a = settled.priors.a
        if not a:
            step = NoStepOne(sets)
        elif self._wrapped() is None:
            step = own_step_one(self.estimator, sets, a, self.method, cv, n_jobs)
        else:
            step = WrappedStepOne(sets, self.estimator, a, self.method, cv, n_jobs)
        self._keep(step, inputs)
        return step

    def _keep(self, step: StepOne, inputs: FitInput) -> None:
        """Store the model, the rule and the weights, and nothing that holds the sets."""
        self.prior_tr_, self._score_, self._rule_ = step.prior, step.score, step.rule
        # Rows of zero weight took no part in the fit, so the final model has not seen them.
        used = inputs.weights.U_tr > 0
        self.weights_ = np.empty(len(used))
        self.weights_[used] = step.weights
        if not used.all():
            self.weights_[~used] = step.rule(
                step.score(take(inputs.tables.U_tr, np.flatnonzero(~used)))
            )

    def sample_weight(self, X: Table) -> Array:
        """Return the weights of source rows, in the shape that a classifier's `fit` takes.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame
            Rows with the columns that `fit` saw.

        Returns
        -------
        weights : ndarray of shape (n_rows,)
            Between 0 and 1.
        """
        scores = self._scores(X)
        return self._rule_(scores)

    def transform(self, X: Table) -> Array:
        """Return the weights of source rows, as one column.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame
            Rows with the columns that `fit` saw.

        Returns
        -------
        weights : ndarray of shape (n_rows, 1)
            Between 0 and 1.
        """
        return self.sample_weight(X)[:, None]

    def fit_transform(self, X: Table, y: Any = None, *U_te: Table, **params: Any) -> Table:
        """Fit, then transform the rows of all the sets.

        The rows of U_tr get their held-out `weights_`, so for those the result differs from
        ``fit(X, y).transform(X)``, as that of scikit-learn's ``TargetEncoder`` does.

        Parameters
        ----------
        X, y, *U_te, **params : object
            As for `fit`.

        Returns
        -------
        weights : ndarray of shape (n_rows, 1)
            In stack order.
        """
        check_callers(X, y, U_te)
        X, y, params = stacked_with_labels(X, y, U_te, params)
        found: Table = self.fit(X, y, **params).transform(X)
        weights = np.array(found)
        weights[read_labels(np.asarray(y).ravel(), len(weights)).rows.U_tr, 0] = self.weights_
        if not is_frame(found):
            return weights
        # Under `set_output`, an array would be given the index of P alone.
        frame = nw.from_native(found, eager_only=True)
        column = nw.new_series(frame.columns[0], weights[:, 0], backend=frame.implementation)
        return frame.with_columns(column).to_native()

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the name of the one output column.

        Parameters
        ----------
        input_features : array-like of str, default=None
            If given, the names of the columns that `fit` saw.

        Returns
        -------
        names : ndarray of shape (1,)
            ``["negative_weight"]``.
        """
        input_names(self, input_features)
        return np.array(["negative_weight"], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # This tells scikit-learn's checks that y may hold two labels and no more.
        tags.classifier_tags = ClassifierTags(multi_class=False)
        if self._wrapped() is None:
            tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        else:
            inner = get_tags(self.estimator).input_tags
            tags.input_tags.sparse, tags.input_tags.allow_nan = inner.sparse, inner.allow_nan
        return tags


def fit_weighter(
    weighter: Any, inputs: FitInput, sets: Sets, prior_tr: float, n_jobs: int | None
) -> tuple[Any, NegativeWeights]:
    """Run step 1 for a classifier. Return the fitted weighter, and its weights for any folds."""
    inner = weighter.estimator if isinstance(weighter, FrozenEstimator) else weighter
    if not isinstance(inner, SurrogateNegativeWeighter):
        raise ValueError(
            f"weighter must be a SurrogateNegativeWeighter, but is {weighter!r}. To use a "
            "classifier for step 1, pass SurrogateNegativeWeighter(estimator=classifier)."
        )
    if inner is not weighter:
        fixed = inner.sample_weight(inputs.as_given().sets(sets.seed, 2).U_tr.X) / (
            1 - inner.prior_tr_
        )
        return weighter, lambda folds: folds.sets.U_tr.part_of(fixed)

    check_params(weighter.get_params(deep=False))
    fitted = clone(weighter)
    if is_auto(fitted._stated()[0]):
        fitted.prior_tr = prior_tr
    seed = sets.seed if fitted.random_state is None else draw_seed(fitted.random_state)
    inputs = inputs.numeric() if fitted._wrapped() is None else inputs.as_given()
    record_columns(fitted, inputs.template)
    fitted._findings_ = []
    return fitted, fitted._fit_step(inputs, seed, n_jobs).negative_weights

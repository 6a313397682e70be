"""What the estimators share: the rules for their parameters, and one way into `fit`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, ClassVar, TypeVar

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from .._linear.fitted import DecisionFunction
from .._linear.kernels import KERNEL_NAMES
from .._ratios.wrapped import check_probabilistic
from .._utils.checks import (
    check_count,
    check_fraction,
    check_n_jobs,
    check_option,
    check_positive,
    check_prior,
    draw_seed,
    is_auto,
    is_open,
    unfitted_copy,
)
from .._utils.compute import one_thread_if_small
from .._utils.docstrings import document
from .._utils.findings import Finding, warn, warn_of
from .._utils.saving import SavedFormatMixin
from .._utils.types import Array, Named, Table
from .._validation.arguments import FitInput, read_fit_input
from .._validation.folds import check_splitter
from .._validation.sets import Sets
from .._validation.tables import check_matrix, checked_rows, n_rows, record_columns
from ..priors._checks import check_label_order, check_sizes
from ..priors._inference import InferredPriors, infer_priors
from ..risks._formulas import CORRECTIONS, LOSSES
from .callers import check_callers, names_from_pipeline

# --------------------------------------------------------------------------------------------------
# The rule for each estimator parameter, which means the same wherever its name appears.
# --------------------------------------------------------------------------------------------------

# Beyond these, a fit takes many times as long as at the defaults.
_MANY_FOLDS, _MANY_LANDMARKS = 20, 2000


def _check_kernel(name: str, value: Any) -> None:
    if not callable(value):
        check_option(name, value, ("auto", *KERNEL_NAMES))


def _check_rate(name: str, value: Any) -> None:
    check_fraction(name, value, auto=True)
    check_positive(name, value, auto=True)


_RULES: dict[str, Callable[[str, Any], None]] = {
    "alpha": partial(check_positive, auto=True, zero=True),
    "calibration": partial(check_option, options=("auto", None)),
    "confirmation_rate": _check_rate,
    "correction": partial(check_option, options=CORRECTIONS),
    "cv": check_splitter,
    "estimator": lambda _, value: None if value is None else check_probabilistic(value),
    "eta": partial(check_fraction, auto=True),
    "gamma": partial(check_positive, auto=True),
    "kernel": _check_kernel,
    "loss": partial(check_option, options=LOSSES),
    "max_iter": partial(check_count, least=1),
    "method": partial(check_option, options=("soft", "hard", "top_k")),
    "n_components": partial(check_count, least=1, auto=True),
    "n_jobs": lambda _, value: check_n_jobs(value),
    "negative_shift": partial(check_option, options=("auto", None)),
    "period": partial(check_option, options=(None, "day", "week", "month", "quarter")),
    "prior": partial(check_prior, auto=True),
    "prior_te": partial(check_prior, auto=True),
    "prior_tr": partial(check_prior, auto=True),
    "rho": check_fraction,
    "tol": partial(check_positive, zero=True),
    "verbose": partial(check_count, least=0),
}


def check_params(params: dict[str, Any]) -> None:
    """Raise a ValueError for the first parameter that breaks its rule."""
    for name, value in params.items():
        if name in _RULES:
            _RULES[name](name, value)


def check_effort(params: dict[str, Any], inputs: FitInput) -> None:
    """Stop a request that is out of proportion to the rows before it has taken minutes."""
    sizes, cv, count = (
        inputs.given.map(n_rows),
        params.get("cv", 0),
        params.get("n_components", "auto"),
    )
    if cv > max(min(sizes), _MANY_FOLDS):
        raise ValueError(
            f"cv={cv} is more folds than the smallest set has rows, {min(sizes)}. Use 3 to 10."
        )
    if cv > _MANY_FOLDS:
        warn(f"cv={cv} will be slow, and is no more accurate than 10 folds. Lower cv.")
    if not is_auto(count) and params["kernel"] != "linear" and count > sum(sizes) > _MANY_LANDMARKS:
        warn(
            f"n_components={count} is more than the {sum(sizes)} rows, so every row becomes a "
            "landmark and the fit will be slow. Lower n_components; 1,000 usually do."
        )


# --------------------------------------------------------------------------------------------------
# What all the estimators share: findings, progress, and one way to score new rows.
# --------------------------------------------------------------------------------------------------


class RowsEstimator(SavedFormatMixin, BaseEstimator):
    """An estimator that holds new rows to the columns of its fit."""

    _findings_: list[Finding]

    def _note(self, findings: Iterable[Finding]) -> None:
        """Keep each new finding. `fit` warns of them once it is done."""
        self._findings_ = list(dict.fromkeys([*self._findings_, *findings]))

    def _prepare_new(self, table: Table) -> Table:
        """Return new rows in the form that the fitted model takes."""
        raise NotImplementedError

    def _checked(self, X: Table) -> Table:
        """Check new rows against the fitted columns."""
        check_is_fitted(self)
        return checked_rows(self, X)

    def _new_rows(self, X: Table) -> Table:
        return self._prepare_new(self._checked(X))

    def _reporter(self) -> Callable[[str], None] | None:
        """Return a function that prints progress, if the user wants that."""
        return partial(print, f"[{type(self).__name__}]") if getattr(self, "verbose", 0) else None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags


class LogOddsMixin(ClassifierMixin):
    """The way from the log-odds that `_scores` gives to a probability and a class."""

    _scores: Callable[[Table], Array]

    def decision_function(self, X: Table) -> Array:
        """Return the log-odds that each row is positive in the target domain.

        Parameters
        ----------
        X : array, sparse matrix, DataFrame or list of dict
            Rows with the columns that `fit` saw. Dicts are read by name, and other keys ignored.

        Returns
        -------
        scores : ndarray of shape (n_samples,)
            Above 0 where the prediction is positive.
        """
        return self._scores(X)

    def predict_proba(self, X: Table) -> Array:
        """Return each class's probability in the target domain.

        Parameters
        ----------
        X : array, sparse matrix, DataFrame or list of dict
            Rows with the columns that `fit` saw. Dicts are read by name, and other keys ignored.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, 2)
            Of the negative class, then of the positive one.
        """
        scores = self.decision_function(X)
        return np.column_stack([expit(-scores), expit(scores)])

    def predict(self, X: Table) -> Array:
        """Return each row's more probable class.

        Parameters
        ----------
        X : array, sparse matrix, DataFrame or list of dict
            Rows with the columns that `fit` saw. Dicts are read by name, and other keys ignored.

        Returns
        -------
        classes : ndarray of shape (n_samples,)
            Entries of `classes_`.
        """
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(np.intp)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        # The checks' labels are true classes, which these estimators read as P and U.
        tags.classifier_tags.poor_score = True
        return tags


# --------------------------------------------------------------------------------------------------
# What the estimators of sets share: one way into `fit`.
# --------------------------------------------------------------------------------------------------

Self = TypeVar("Self", bound="SetsEstimator")


@contextmanager
def naming_bad_input(estimator: Any, tables: Named[Table]) -> Iterator[None]:
    """If a user's classifier of numbers rejects its input, name the set and column at fault."""
    try:
        yield
    except TypeError:
        # scikit-learn's error for a bad parameter is of both types, and no fault of the input.
        raise
    except ValueError as error:
        if estimator is None or isinstance(estimator, Pipeline):
            raise
        takes = get_tags(estimator).input_tags
        for name, table in () if takes.string or takes.categorical else tables.items():
            try:
                check_matrix(table, name, allow_nan=takes.allow_nan)
            except ValueError as found:
                raise ValueError(f"{found}\nThe classifier says: {error}") from error
        raise


class SetsEstimator(RowsEstimator):
    """Validates a call to `fit`, and leaves the computing to `_fit`."""

    #: How many sets the estimator learns from.
    _n_sets: ClassVar[int] = 3
    # Groups that were passed are never meant to be ignored. Labels travel in the set names.
    __metadata_request__fit: ClassVar[dict[str, Any]] = {
        "groups": True,
        "y_tr": UNUSED,
        "y_te": UNUSED,
    }
    cv: Any
    random_state: Any
    _score_: DecisionFunction

    @document
    @one_thread_if_small
    def fit(
        self: Self,
        X: Table,
        y: Any,
        *U_te: Table,
        sample_weight: Any = None,
        groups: Any = None,
        y_tr: Any = None,
        y_te: Any = None,
    ) -> Self:
        """Fit to the sets, passed one by one or as the ``(X, y)`` that `stack` returns.

        That is ``fit(P, U_tr, U_te, /)``, or ``fit(P, U, /)`` for the estimators of two sets.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame
            P, or the stacked rows of all the sets.
        y : array, sparse matrix or DataFrame
            U_tr, or the set name of each stacked row. Two ordinary labels mean PU data with no
            shift: the greater label marks P, and the other rows serve as both unlabeled sets.
        *U_te : array, sparse matrix or DataFrame
            U_te, by position only. The estimators of two sets go without.
        sample_weight : array-like of shape (n_samples,), default=None
            One weight for each row, in stack order. It is normalised within each set.
        {groups}
        {labels}

        Returns
        -------
        self : object
            The fitted estimator. If the fit fails, the estimator stays as it was.
        """
        check_params(params := self.get_params(deep=False))
        priors = (value for name, value in params.items() if name.startswith("prior"))
        check_callers(X, y, U_te, has_open_priors=any(map(is_open, priors)))
        wrapped = self._wrapped()
        inputs = read_fit_input(
            X,
            y,
            U_te,
            sample_weight,
            groups=groups,
            y_tr=y_tr,
            y_te=y_te,
            need_target=self._n_sets == 3,
        )
        if inputs.column_names is None and (names := names_from_pipeline(self)):
            inputs = inputs._replace(origins=names)
        draft = unfitted_copy(self)
        # During the fit, cv is a number, and the rows carry any splitter's folds.
        inputs, draft.cv = inputs.split_by(self.cv)
        with naming_bad_input(wrapped, inputs.tables):
            draft._fit_input(inputs, draw_seed(self.random_state))
        draft.cv = self.cv
        warn_of(draft._findings_)
        self.__dict__ = draft.__dict__
        return self

    def _fit_input(self, inputs: FitInput, seed: int) -> None:
        record_columns(self, inputs.template)
        self._findings_ = []
        check_effort(self.get_params(deep=False), inputs)
        self._note(check_label_order(inputs.classes))
        self._fit(inputs, seed)

    def _fit(self, inputs: FitInput, seed: int) -> None:
        """Set `_score_` and the public fitted attributes."""
        raise NotImplementedError

    def _infer_priors(
        self, inputs: FitInput, sets: Sets, prior_tr: Any, prior_te: Any
    ) -> InferredPriors:
        """Infer the priors, with this estimator's own folds and threads."""
        n_jobs = getattr(self, "n_jobs", None)
        return infer_priors(inputs, sets, prior_tr, prior_te, self._wrapped(), self.cv, n_jobs)

    def _wrapped(self) -> Any:
        """Return the user's classifier, if there is one. It gets rows as the user gave them."""
        return None

    def _read_sets(self, inputs: FitInput, seed: int) -> tuple[FitInput, Sets]:
        """Return the input as numbers, unless a wrapped classifier takes it, and its sets."""
        inputs = inputs.numeric() if self._wrapped() is None else inputs
        sets = inputs.sets(seed, self._n_sets)
        self._note(check_sizes(sets))
        return inputs, sets

    def _prepare_new(self, table: Table) -> Table:
        """Return new rows in the form that `_score_` takes."""
        return check_matrix(table, "X") if self._wrapped() is None else table

    @one_thread_if_small
    def _scores(self, X: Table) -> Array:
        rows = self._new_rows(X)
        with naming_bad_input(self._wrapped(), Named(X=rows)):
            return self._score_(rows)

"""What all the estimators share: one way into `fit`, and one way from a score to predictions."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, TypeVar

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._estimates.held_out import HeldOut, Priors
from .._estimates.predictions import (
    describes_sets,
    predict_on_sets,
    predicts_positive,
    warn_of_two_labels,
)
from .._estimates.rates import flagged_shares, rate
from .._learning.best_bin import priors_for
from .._learning.wrapped import naming_bad_input
from .._models.fitted import DecisionFunction
from .._sets.arguments import FitInput, read_fit_input
from .._sets.named import Named
from .._sets.numeric import check_matrix
from .._sets.sets import Sets
from .._sets.tables import as_table, is_frame, n_rows
from .._utils.checks import draw_seed, is_auto
from .._utils.typing import Array, Table
from .._utils.warnings import warn
from .constraints import check_params

Self = TypeVar("Self", bound="SetsEstimator")
_PRIOR_NAMES = ("prior", "prior_tr", "prior_te")


def _is_fitted_attribute(name: str) -> bool:
    return name.endswith("_") and not name.startswith("__")


class SetsEstimator(BaseEstimator):
    """Validates a call to `fit`, and leaves the computing to `_fit`."""

    #: How many sets the estimator learns from.
    _n_sets: ClassVar[int] = 3
    random_state: Any
    _score_: DecisionFunction

    def fit(self: Self, X: Table, y: Any, *U_te: Table, sample_weight: Any = None) -> Self:
        """Fit to the sets, as ``fit(P, U_tr, U_te, /)`` or as ``fit(*stack(P, U_tr, U_te))``.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame
            P, or the stacked rows of all the sets.
        y : array, sparse matrix or DataFrame
            U_tr, or the set name of each stacked row. Two ordinary labels mean PU data with no
            shift: the greater label marks P, and the other rows serve as both unlabeled sets.
        *U_te : array, sparse matrix or DataFrame
            U_te, by position only. The estimators of two sets go without.
        sample_weight : array-like of shape (n_rows,), default=None
            One weight for each row, in stack order. It is normalised within each set.

        Returns
        -------
        self : object
            The fitted estimator. If the fit fails, the estimator stays as it was.
        """
        check_params(self.get_params(deep=False))
        wrapped = self._wrapped()
        inputs = read_fit_input(X, y, U_te, sample_weight, need_target=self._n_sets == 3)
        inputs = inputs.numeric() if wrapped is None else inputs
        draft = self._blank()
        with naming_bad_input(wrapped, inputs.tables):
            draft._fit_input(inputs, draw_seed(self.random_state))
        self.__dict__ = draft.__dict__
        return self

    def _blank(self: Self) -> Self:
        """Return a shallow copy without the fitted state."""
        draft = copy.copy(self)
        draft.__dict__ = {k: v for k, v in vars(self).items() if not _is_fitted_attribute(k)}
        return draft

    def _fit_input(self, inputs: FitInput, seed: int) -> None:
        self._record_columns(inputs)
        self._fit(inputs, inputs.sets(seed, self._n_sets))

    def _record_columns(self, inputs: FitInput) -> None:
        if len(inputs.template.shape) == 2:
            validate_data(self, inputs.template, skip_check_array=True)

    def _fit(self, inputs: FitInput, sets: Sets) -> None:
        """Set `_score_` and the public fitted attributes."""
        raise NotImplementedError

    def _wrapped(self) -> Any:
        """Return the user's classifier, if there is one. It gets rows as the user gave them."""
        return None

    def _resolve_priors(self, inputs: FitInput, sets: Sets, prior_tr: Any, prior_te: Any) -> Priors:
        """Return the priors, estimating those that are left open."""
        return priors_for(inputs, sets, prior_tr, prior_te, self._wrapped())

    def _scores(self, X: Table) -> Array:
        """Check new rows against the fitted columns, and score them."""
        check_is_fitted(self)
        wrapped, table = self._wrapped(), as_table(X, "X")
        if not n_rows(table):
            raise ValueError("X is empty (0 samples). Pass at least one row.")
        if is_frame(table):
            self._check_columns(table)
        rows = check_matrix(table, "X") if wrapped is None else table
        if not is_frame(table) and len(table.shape) == 2:
            self._check_columns(table)
        with naming_bad_input(wrapped, Named(X=rows)):
            return self._score_(rows)

    def _check_columns(self, X: Table) -> None:
        try:
            validate_data(self, X, reset=False, skip_check_array=True)
        except ValueError as error:
            remedy = "Pass the columns that fit saw, in the same order."
            raise ValueError(f"{error}\n{remedy}") from None

    def _reporter(self) -> Callable[[str], None] | None:
        """Return a function that prints progress, if the user wants that."""
        return partial(print, f"[{type(self).__name__}]") if getattr(self, "verbose", 0) else None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags


class SetsClassifier(ClassifierMixin, SetsEstimator):
    """A classifier whose `_score_` is the log-odds of the positive class."""

    prior_tr: Any
    prior_te: Any
    _priors_changed = False

    def _fit_input(self, inputs: FitInput, seed: int) -> None:
        if self._n_sets == 2 and inputs.tables.has_target:
            raise ValueError(
                f"{type(self).__name__} learns from two sets, (P, U), and would ignore U_te. Leave "
                "it out, or use PURRClassifier to learn the target from all three."
            )
        self.classes_ = np.array([0, 1]) if inputs.classes is None else inputs.classes
        self._from_labels_ = inputs.classes is not None
        super()._fit_input(inputs, seed)

    def _fit_priors(self, inputs: FitInput, sets: Sets) -> Priors:
        """Settle the priors and record them."""
        if self._from_labels_:
            if not is_auto(self.prior_te) and self.prior_te != self.prior_tr:
                warn(
                    "y holds two labels, so there is one unlabeled set: prior_tr serves for both "
                    "and prior_te is ignored. To give a target set, use stack(P, U_tr, U_te)."
                )
            priors = self._resolve_priors(inputs, sets.source, self.prior_tr, self.prior_tr)
        else:
            priors = self._resolve_priors(inputs, sets, self.prior_tr, self.prior_te)
        self.prior_tr_, self.prior_te_ = priors
        if report := self._reporter():
            report(f"prior_tr={priors.a:.3f}, prior_te={priors.b:.3f}")
        return priors

    def _fitted_priors(self) -> Priors:
        return Priors(self.prior_tr_, self.prior_te_)

    def _own_remedy(self) -> str:
        """Return advice for a useless model that only this method's parameters allow."""
        return ""

    def _warn_if_useless(self, sets: Sets, held_out: HeldOut | None = None) -> None:
        """Warn of a constant model, or one whose calibrated held-out scores do no better."""
        causes = (
            "The priors may be wrong, the penalty too strong, the model too simple, or the columns "
            "uninformative. apu_sklearn.diagnostics.check_assumptions can tell some of these apart."
        )
        b = self._fitted_priors().b
        # Enough rows that a model which finds the positives would flag some.
        flagged = self._score_(sets.sample(max(500, int(20 / min(b, 1 - b)))).target.X) > 0
        if flagged.all() or not flagged.any():
            message = "The fitted model is constant: it gives every target row the same class."
        elif held_out is not None and held_out.error() >= min(b, 1 - b):
            message = (
                "On held-out rows, the model's estimated error is no better than a constant's."
            )
            message += self._own_remedy()
        else:
            return
        warn(f"{message} {causes}")

    def decision_function(self, X: Table) -> Array:
        """Return the log-odds that each row is positive in the target domain.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame
            Rows with the columns that `fit` saw.

        Returns
        -------
        scores : ndarray of shape (n_rows,)
            Above 0 where the prediction is positive.
        """
        return self._scores(X)

    def predict_proba(self, X: Table) -> Array:
        """Return each class's probability in the target domain.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame
            Rows with the columns that `fit` saw.

        Returns
        -------
        probabilities : ndarray of shape (n_rows, 2)
            Of the negative class, then of the positive one.
        """
        scores = self.decision_function(X)
        return np.column_stack([expit(-scores), expit(scores)])

    def predict(self, X: Table) -> Array:
        """Return each row's more probable class.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame
            Rows with the columns that `fit` saw.

        Returns
        -------
        classes : ndarray of shape (n_rows,)
            Entries of `classes_`.
        """
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(np.intp)]

    def score(self, X: Table, y: Any, *U_te: Table, sample_weight: Any = None) -> float:
        """Return the target accuracy: estimated from ``(P, U_tr, U_te, /)``, or from true labels.

        The estimate needs rows that the model was not fitted on. It uses the model's own priors,
        and is not clipped, so noise can take it above 1.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame
            P, or stacked rows, or target rows.
        y : array, sparse matrix or DataFrame
            U_tr, or the rows' set names, or their true classes.
        *U_te : array, sparse matrix or DataFrame
            U_te, by position only.
        sample_weight : array-like of shape (n_rows,), default=None
            One weight for each row, in stack order.

        Returns
        -------
        accuracy : float
            The share of target rows that are classified correctly.
        """
        check_is_fitted(self)
        if not describes_sets(X, y, U_te):
            if self._from_labels_:
                warn_of_two_labels()
            return float(accuracy_score(y, self.predict(X), sample_weight=sample_weight))
        if self._priors_changed:
            warn(
                "set_params changed a prior, as a search does, and score trusts the model's own "
                "priors. Scores under different priors cannot be compared: the most extreme would "
                "win. Pass scoring=apu_sklearn.metrics.make_apu_scorer(...), or use "
                "apu_sklearn.model_selection.GridSearchCV."
            )
        need_target = self._n_sets == 3 and not self._from_labels_
        priors = self._fitted_priors()
        flags = predict_on_sets(
            predicts_positive, self, priors, (X, y, *U_te), sample_weight, need_target
        )
        return float(rate("accuracy", flagged_shares(flags), priors))

    def set_params(self, **params: Any) -> "SetsClassifier":
        """Set parameters, as scikit-learn's estimators do.

        Parameters
        ----------
        **params : dict
            The new values.

        Returns
        -------
        self : object
            This estimator.
        """
        for name in set(params).intersection(_PRIOR_NAMES):
            if not np.array_equal(params[name], getattr(self, name, ())):
                self._priors_changed = True
        super().set_params(**params)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        # The checks' labels are true classes, which these estimators read as P and U.
        tags.classifier_tags.poor_score = True
        return tags

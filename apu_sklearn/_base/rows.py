"""What all the estimators share: findings, progress, and one way to score new rows."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._sets.columns import checked_rows
from .._utils.findings import Finding
from .._utils.saving import SavedFormatMixin
from .._utils.typing import Array, Table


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
        scores : ndarray of shape (n_rows,)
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
        probabilities : ndarray of shape (n_rows, 2)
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
        classes : ndarray of shape (n_rows,)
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

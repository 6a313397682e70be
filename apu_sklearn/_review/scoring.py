"""The `score` that scikit-learn expects of a classifier, which does not suit confirmations."""

from typing import Any

from .._base.rows import LogOddsMixin
from .._utils.typing import Table
from .._utils.warnings import warn


class WarnedScoreMixin(LogOddsMixin):
    """Gives the accuracy, with a warning."""

    def score(self, X: Table, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy against y, and warn that it misleads if y is the confirmations.

        Parameters
        ----------
        X : array, sparse matrix, DataFrame or list of dict
            Rows with the columns that `fit` saw.
        y : array-like of shape (n_rows,)
            Their labels.
        sample_weight : array-like of shape (n_rows,), default=None
            One weight for each row.

        Returns
        -------
        accuracy : float
            The share of rows whose prediction equals y.
        """
        accuracy = float(super().score(X, y, sample_weight=sample_weight))
        warn(
            "score is the accuracy against y, so each case that is found but not confirmed counts "
            "as an error. In a search or a cross-validation, pass scoring='roc_auc', which judges "
            "the ranking. If y is the whole truth, use sklearn.metrics.accuracy_score."
        )
        return accuracy

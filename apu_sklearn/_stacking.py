"""The mixin that lets scikit-learn's own meta-estimators take the sets one by one."""

from typing import Any

from ._sets import as_stacked
from ._typing import Table


class TakesSets:
    """Stacks the sets, then calls the scikit-learn class that comes next among the bases."""

    def _on_stack(self, method: str, X: Table, y: Any, rest: Any, params: dict[str, Any]) -> Any:
        return getattr(super(), method)(*as_stacked(X, y, rest), **params)

    def fit(self, X: Table, y: Any = None, *U_te: Table, **params: Any) -> Any:
        """Fit, as ``fit(P, U_tr, U_te, /)`` or as ``fit(X, sets)``.

        Parameters
        ----------
        X, y, *U_te : array, sparse matrix, DataFrame or list of str
            The sets, one by one or stacked.
        **params : dict
            As in scikit-learn. Values for each row go in stack order.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        return self._on_stack("fit", X, y, U_te, params)

    def score(self, X: Table, y: Any = None, *U_te: Table, **params: Any) -> float:
        """Score, as ``score(P, U_tr, U_te, /)``, ``score(X, sets)`` or ``score(X, true_labels)``.

        Parameters
        ----------
        X, y, *U_te : array, sparse matrix, DataFrame or list of str
            Rows that the model was not fitted on.
        **params : dict
            As in scikit-learn. Values for each row go in stack order.

        Returns
        -------
        score : float
            By default the target accuracy, estimated if sets were given.
        """
        return float(self._on_stack("score", X, y, U_te, params))

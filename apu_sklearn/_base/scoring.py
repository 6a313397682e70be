"""A classifier's accuracy on the target, with or without labels."""

from typing import Any, ClassVar

import numpy as np
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from .._estimates.contradictions import SCORES_MEAN_LITTLE, in_flags, warn_of_contradiction, worst
from .._estimates.held_out import Priors
from .._estimates.predictions import (
    describes_sets,
    predict_on_sets,
    predicts_positive,
    warn_of_two_labels,
)
from .._estimates.rates import flagged_shares, rate
from .._utils.typing import Table
from .._utils.warnings import warn
from .rows import LogOddsMixin

_PRIOR_NAMES = ("prior", "prior_tr", "prior_te")


class ScoringMixin(LogOddsMixin):
    """Adds `score` to a classifier of sets."""

    _n_sets: ClassVar[int]
    _from_labels_: bool
    _priors_changed = False

    def _fitted_priors(self) -> Priors:
        raise NotImplementedError

    def score(self, X: Table, y: Any, *U_te: Table, sample_weight: Any = None) -> float:
        """Return the target accuracy: estimated from ``(P, U_tr, U_te, /)``, or from true labels.

        The estimate needs rows that the model was not fitted on. It uses the model's own priors,
        and is not clipped, so noise can take it above 1. Beyond noise, that draws a warning.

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
        warn_of_contradiction(worst(*in_flags(flags)), SCORES_MEAN_LITTLE)
        return float(rate("accuracy", flagged_shares(flags), priors))

    def set_params(self, **params: Any) -> Any:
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

"""A classifier's accuracy on the target, with or without labels."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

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
from .._sets.arguments import read_fit_input
from .._utils.threads import one_thread_if_small
from .._utils.typing import Table
from .callers import check_callers
from .rows import LogOddsMixin
from .scoring_priors import priors_of_rows


class ScoringMixin(LogOddsMixin):
    """Adds `score` to a classifier of sets."""

    _n_sets: ClassVar[int]
    _from_labels_: bool
    _wrapped: Callable[[], Any]

    @one_thread_if_small
    def score(self, X: Table, y: Any, *U_te: Table, sample_weight: Any = None) -> float:
        """Return the target accuracy: estimated from ``(P, U_tr, U_te, /)``, or from true labels.

        The estimate needs rows that the model was not fitted on. Its priors are estimated from
        those rows, so that models with different priors can be compared. To score under priors that
        you know, use :func:`~apu_sklearn.metrics.make_apu_scorer`. It is not clipped, so noise can
        take it above 1. Beyond noise, that draws a warning.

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
        check_callers(X, y, U_te)
        if not describes_sets(X, y, U_te):
            if self._from_labels_:
                warn_of_two_labels()
            return float(accuracy_score(y, self.predict(X), sample_weight=sample_weight))
        need_target = self._n_sets == 3 and not self._from_labels_
        inputs = read_fit_input(X, y, U_te, sample_weight, need_target=need_target)
        flags = predict_on_sets(
            predicts_positive, self, Priors(0, 0), (X, y, *U_te), sample_weight, need_target
        )
        flags = replace(flags, priors=priors_of_rows(inputs, self._wrapped()))
        warn_of_contradiction(worst(*in_flags(flags)), SCORES_MEAN_LITTLE)
        return float(rate("accuracy", flagged_shares(flags), flags.priors))

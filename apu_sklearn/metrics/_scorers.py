"""Scorers for scikit-learn's model selection."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.metrics import get_scorer
from sklearn.utils.metadata_routing import MetadataRequest

from .._linear.held_out import Priors, flagged_shares, rate, roc_auc
from .._utils.checks import check_option
from .._utils.docstrings import document
from .._utils.types import Table
from ._contradictions import SCORES_MEAN_LITTLE, in_flags, in_ranking, warn_of_contradiction, worst
from ._predictions import (
    describes_sets,
    needs_target,
    predict_on_sets,
    predicts_positive,
    ranking,
    stated_priors,
)

# --------------------------------------------------------------------------------------------------
# The callable that scikit-learn's model selection takes as `scoring`.
# --------------------------------------------------------------------------------------------------

_RISKS = ("risk", "neg_risk")
METRICS = ("accuracy", "balanced_accuracy", "precision", "recall", "f1", "roc_auc", *_RISKS)


@dataclass(frozen=True)
class Scorer:
    """Estimates one target metric under fixed priors. Saved searches name this class."""

    metric: str
    priors: Priors
    #: Whether two ordinary labels are known to mark P and U, rather than the true classes.
    reads_labels: bool = False

    def __call__(
        self, estimator: Any, X: Table, y: Any, *U_te: Table, sample_weight: Any = None
    ) -> float:
        """Score a fitted classifier on sets that it was not fitted on."""
        if not (self.reads_labels or describes_sets(X, y, U_te)):
            raise ValueError(
                "This scorer needs set names as y: use apu_sklearn.stack(P, U_tr, U_te). For true "
                "labels, use scikit-learn's own scorers."
            )
        on_scores = self.metric in ("roc_auc", *_RISKS)
        response = ranking if on_scores else predicts_positive
        need_target = needs_target(estimator) and not self.reads_labels
        found = predict_on_sets(
            response, estimator, self.priors, (X, y, *U_te), sample_weight, need_target
        )
        check = in_ranking if on_scores else in_flags
        warn_of_contradiction(worst(*check(found)), SCORES_MEAN_LITTLE)
        if self.metric == "roc_auc":
            return roc_auc(found)[0]
        if on_scores:
            # The sigmoid risk is the error of flagging each row with probability expit(score).
            soft = found.with_values(found.values.map(expit))
            return -float(rate("error", flagged_shares(soft), self.priors))
        return float(np.nan_to_num(rate(self.metric, flagged_shares(found), self.priors)))

    def get_metadata_routing(self) -> MetadataRequest:
        """Ask for the weights: an estimate that ignored them would describe other data."""
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        """Answer a search with several metrics, which asks this of each when routing is off."""
        return True

    def on_true_labels(self, estimator: Any, X: Table, y: Any, sample_weight: Any = None) -> float:
        """Compute the metric that this scorer estimates."""
        if self.metric not in _RISKS:
            return float(get_scorer(self.metric)(estimator, X, y, sample_weight=sample_weight))
        signs = np.where(np.asarray(y) == estimator.classes_[1], 1, -1)
        return -float(np.average(expit(-signs * ranking(estimator, X)), weights=sample_weight))


@document
def make_apu_scorer(metric: str = "accuracy", *, prior_tr: float, prior_te: float) -> Scorer:
    """Make a scorer that estimates a target metric from stacked sets, under fixed priors.

    Use it on rows that the model was not fitted on, as cross-validation does. Its values are not
    clipped, since that would tie the best candidates; noise can take them beyond 0 or 1. It warns
    if the flagged shares contradict the priors.

    Parameters
    ----------
    metric : str, default="accuracy"
        ``"accuracy"``, ``"balanced_accuracy"``, ``"precision"``, ``"recall"``, ``"f1"``,
        ``"roc_auc"`` or ``"risk"``. The last is the uncorrected sigmoid PURR risk of the decision
        function, negated so that greater is better; ``"neg_risk"`` is the same.
    {stated_priors}

    Returns
    -------
    scorer : callable
        ``scorer(estimator, X, sets)`` or ``scorer(estimator, P, U_tr, U_te)``.

    Examples
    --------
    >>> from sklearn.model_selection import cross_val_score
    >>> from apu_sklearn import PURRClassifier, stack
    >>> from apu_sklearn.datasets import make_positive_shift
    >>> from apu_sklearn.metrics import make_apu_scorer
    >>> task = make_positive_shift(random_state=0)
    >>> clf = PURRClassifier(prior_tr=0.5, prior_te=0.5, kernel="linear", random_state=0)
    >>> scorer = make_apu_scorer("roc_auc", prior_tr=0.5, prior_te=0.5)
    >>> scores = cross_val_score(clf, *stack(task.P, task.U_tr, task.U_te), scoring=scorer)
    >>> bool(scores.mean() > 0.9)
    True
    """
    check_option("metric", metric, METRICS)
    return Scorer(metric, stated_priors(prior_tr, prior_te))

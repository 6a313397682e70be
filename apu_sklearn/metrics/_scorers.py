"""Scorers for scikit-learn's model selection."""

from .._estimates.predictions import stated_priors
from .._estimates.scorer import METRICS, Scorer
from .._utils.checks import check_option
from .._utils.docstrings import document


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

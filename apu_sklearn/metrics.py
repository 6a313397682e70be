"""Judging a target classifier with no target labels.

Everything here needs rows that the model was not fitted on, and trusts the priors it is given.
"""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ._estimates.predictions import (
    predict_on_sets,
    predicts_positive,
    probability,
    ranking,
    stated_priors,
)
from ._estimates.rates import Estimate, flagged_shares, rate, rate_deviation, roc_auc, shares_above
from ._estimates.scorer import METRICS, Scorer
from ._utils.checks import check_fraction, check_option, check_positive
from ._utils.docstrings import document
from ._utils.typing import Table

__all__ = ["choose_threshold", "evaluate", "make_apu_scorer"]


@document
def make_apu_scorer(metric: str = "accuracy", *, prior_tr: float, prior_te: float) -> Scorer:
    """Make a scorer that estimates a target metric from stacked sets, under fixed priors.

    Use it on rows that the model was not fitted on, as cross-validation does. Its values are not
    clipped, since that would tie the best candidates; noise can take them beyond 0 or 1.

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


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`."""

    error: Estimate
    precision: Estimate
    recall: Estimate
    f1: Estimate
    roc_auc: Estimate

    def __str__(self) -> str:
        rows = [f"  {field.name:10} {getattr(self, field.name)}" for field in fields(self)]
        return "\n".join(
            [
                "Estimated on the target, with 95% intervals",
                *rows,
                "This holds if the model was not fitted on these rows, the priors are right and "
                "the negatives have not shifted.",
            ]
        )


@document
def evaluate(
    estimator: Any,
    P: Table,
    U_tr: Table,
    U_te: Table,
    *,
    prior_tr: float,
    prior_te: float,
    threshold: float | None = None,
) -> Evaluation:
    """Estimate a classifier's target error, precision, recall, F1 and ROC AUC, with intervals.

    The intervals cover the sampling of independent rows. They do not cover error in the priors or
    a shift of the negatives.

    Parameters
    ----------
    {held_out_sets}
    {stated_priors}
    threshold : float, default=None
        Count a row as flagged if its probability is at least this. By default, use `predict`.

    Returns
    -------
    result : object
        Its `error`, `precision`, `recall`, `f1` and `roc_auc` each have a `value`, a `low` and a
        `high`, clipped into [0, 1]. If nothing is flagged, the precision is NaN. It prints as a
        table.

    Examples
    --------
    >>> from apu_sklearn import PURRClassifier
    >>> from apu_sklearn.datasets import make_positive_shift
    >>> from apu_sklearn.metrics import evaluate
    >>> old, new = make_positive_shift(random_state=0), make_positive_shift(random_state=1)
    >>> priors = {"prior_tr": 0.5, "prior_te": 0.5}
    >>> clf = PURRClassifier(kernel="linear", **priors).fit(old.P, old.U_tr, old.U_te)
    >>> evaluate(clf, new.P, new.U_tr, new.U_te, **priors).error.high < 0.1
    True
    """
    priors, sets = stated_priors(prior_tr, prior_te), (P, U_tr, U_te)
    if threshold is None:
        flags = predict_on_sets(predicts_positive, estimator, priors, sets)
    else:
        if threshold != np.inf:
            check_fraction("threshold", threshold)
        flags = predict_on_sets(
            lambda e, X: probability(e, X) >= threshold, estimator, priors, sets
        )
    q = flagged_shares(flags)
    rates = {
        name: Estimate.of_share(
            float(rate(name, q, priors)), float(rate_deviation(name, q, flags.samples, priors))
        )
        for name in ("error", "precision", "recall", "f1")
    }
    auc = roc_auc(predict_on_sets(ranking, estimator, priors, sets))
    return Evaluation(**rates, roc_auc=Estimate.of_share(*auc))


@document
def choose_threshold(
    estimator: Any,
    P: Table,
    U_tr: Table,
    U_te: Table,
    *,
    prior_tr: float,
    prior_te: float,
    precision: float | None = None,
    recall: float | None = None,
    cost_ratio: float | None = None,
) -> float:
    """Choose the threshold on `predict_proba` for a wanted precision, recall or cost.

    Give exactly one of the three goals. The goal is met in the estimate, so the truth falls short
    about half the time; ``evaluate(..., threshold=...)`` shows by how much it may.

    Parameters
    ----------
    {held_out_sets}
    {stated_priors}
    precision : float, default=None
        Flag as many rows as this precision allows.
    recall : float, default=None
        Flag as few rows as this recall requires.
    cost_ratio : float, default=None
        Minimise the cost, where a missed positive costs this many false alarms.

    Returns
    -------
    threshold : float
        Flag the rows with ``predict_proba(X)[:, 1] >= threshold``. It is infinite if no row
        should be flagged.

    Examples
    --------
    >>> from apu_sklearn import PURRClassifier
    >>> from apu_sklearn.datasets import make_positive_shift
    >>> from apu_sklearn.metrics import choose_threshold
    >>> old, new = make_positive_shift(random_state=0), make_positive_shift(random_state=1)
    >>> priors = {"prior_tr": 0.5, "prior_te": 0.5}
    >>> clf = PURRClassifier(kernel="linear", **priors).fit(old.P, old.U_tr, old.U_te)
    >>> choose_threshold(clf, new.P, new.U_tr, new.U_te, recall=0.8, **priors) > 0.5
    True
    """
    if sum(goal is not None for goal in (precision, recall, cost_ratio)) != 1:
        raise ValueError("Give exactly one of precision, recall and cost_ratio.")
    priors = stated_priors(prior_tr, prior_te)
    found = predict_on_sets(probability, estimator, priors, (P, U_tr, U_te))
    thresholds = np.unique(found.values.target)
    q = shares_above(found.values, found.samples, thresholds)
    if cost_ratio is not None:
        check_positive("cost_ratio", cost_ratio)
        misses = priors.b * (1 - rate("recall", q, priors))
        costs = cost_ratio * misses + (1 - priors.b) * rate("false_positive_rate", q, priors)
        if costs.min() > cost_ratio * priors.b:
            # Flagging nothing is cheapest.
            return np.inf
        return float(thresholds[np.argmin(costs)])

    wanted: Any
    name, wanted = ("recall", recall) if precision is None else ("precision", precision)
    check_fraction(name, wanted)
    reached = rate(name, q, priors)
    enough = thresholds[reached >= wanted - 1e-9]
    if not len(enough):
        raise ValueError(
            f"No threshold reaches an estimated {name} of {wanted}; the best is "
            f"{np.nanmax(reached):.3f}. Ask for less, or improve the model."
        )
    return float(enough[-1] if precision is None else enough[0])

"""Choosing a threshold for a goal."""

from typing import Any

import numpy as np

from .._estimates.contradictions import in_ranking, warn_of_contradiction, worst
from .._estimates.held_out import Priors
from .._estimates.predictions import predict_on_sets, probability
from .._estimates.thresholds import for_cost, for_goal
from .._utils.checks import check_fraction, check_positive
from .._utils.docstrings import document
from .._utils.typing import Table
from ._evaluate import with_priors


@document
def choose_threshold(
    estimator: Any,
    P: Table,
    U_tr: Table,
    U_te: Table,
    *,
    prior_tr: float | None = None,
    prior_te: float | None = None,
    precision: float | None = None,
    recall: float | None = None,
    false_positive_rate: float | None = None,
    cost_ratio: float | None = None,
    confidence: float | None = None,
    groups: Any = None,
    y_tr: Any = None,
    y_te: Any = None,
) -> float:
    """Choose the threshold on `predict_proba` for a precision, recall, false alarm rate or cost.

    Give exactly one of the four goals. Without `confidence`, the truth falls short of it about half
    the time. A promise holds for new rows like U_te, if the model was not fitted on these sets, and
    either `y_te` labels random rows, or the priors are right and the negatives have not shifted.

    Parameters
    ----------
    {held_out_sets}
    {priors_or_labels}
    precision : float, default=None
        Flag as many rows as this precision allows.
    recall : float, default=None
        Flag as few rows as this recall requires.
    false_positive_rate : float, default=None
        Flag as many rows as this share of flagged negatives allows.
    cost_ratio : float, default=None
        Minimise the cost, where a missed positive costs this many false alarms.
    confidence : float, default=None
        The chance with which the goal must truly be met, such as 0.9. Not for `cost_ratio`.
    {groups}
    {labels}

    Returns
    -------
    threshold : float
        Flag the rows with ``predict_proba(X)[:, 1] >= threshold``. It is infinite if no row
        should be flagged.

    Raises
    ------
    ValueError
        If no threshold meets the goal. The message gives the best that one does. Also if,
        with no labels, the sets contradict the priors by more than a small error in them explains.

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
    goals = {
        "precision": precision,
        "recall": recall,
        "false_positive_rate": false_positive_rate,
        "cost_ratio": cost_ratio,
    }
    given = [(name, goal) for name, goal in goals.items() if goal is not None]
    if len(given) != 1:
        raise ValueError(f"Give exactly one of {', '.join(goals)}.")
    ((name, wanted),) = given
    (check_fraction if cost_ratio is None else check_positive)(name, wanted)
    if confidence is not None:
        check_fraction("confidence", confidence)
        if cost_ratio is not None or not 0.5 <= confidence < 1:
            raise ValueError(
                "confidence must be at least 0.5 and below 1, and does not go with cost_ratio."
            )
    sets, unset = (P, U_tr, U_te), Priors(np.nan, np.nan)
    found = predict_on_sets(
        probability, estimator, unset, sets, groups=groups, y_tr=y_tr, y_te=y_te
    )
    found = with_priors(found, prior_tr, prior_te)
    if not len(found.samples.U_te.labeled):
        # A contradiction anywhere makes the whole curve suspect.
        contradiction = worst(*in_ranking(found))
        if contradiction is not None and contradiction.is_gross:
            raise ValueError(contradiction.message("no threshold can be chosen without labels"))
        warn_of_contradiction(contradiction, "the threshold may miss its goal")
    if cost_ratio is not None:
        return for_cost(wanted, found)
    return for_goal(name, wanted, found, confidence)

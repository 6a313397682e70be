"""Choosing a threshold for a goal, from held-out probabilities."""

from typing import Any

import numpy as np
from scipy import stats
from scipy.special import ndtri

from .._linear.held_out import HeldOut, Priors, rate, rate_deviation, share_below, shares_above
from .._utils.checks import check_fraction, check_positive
from .._utils.docstrings import document
from .._utils.findings import warn
from .._utils.types import Array, Table
from ._contradictions import in_ranking, warn_of_contradiction, worst
from ._evaluate import with_priors
from ._predictions import predict_on_sets, probability

# --------------------------------------------------------------------------------------------------
# Thresholds for a goal, from held-out probabilities.
# --------------------------------------------------------------------------------------------------

# The first of many thresholds to pass a test passes it by luck more often than one threshold
# would. So an estimate is lowered by up to this many standard errors, which simulations show to
# undo that.
_MANY_LOOKS = {"recall": 0.6, "precision": 0.6, "false_positive_rate": 0.2}
# From this standard error on, the curve's noise outweighs its slope and all of that is needed.
_NOISY = 0.08


def _label_free(name: str, found: HeldOut, thresholds: Array, confidence: float | None) -> Array:
    q = shares_above(found.values, found.samples, thresholds)
    value, error = rate(name, q, found.priors), rate_deviation(name, q, found.samples, found.priors)
    z = float(ndtri(confidence or 0.5))
    if name == "false_positive_rate":
        return value + (z + _MANY_LOOKS[name] * bool(confidence)) * error
    luck = _MANY_LOOKS[name] * np.minimum(error / _NOISY, 1)
    if name == "precision":
        # Even if every positive is flagged, the precision is only b over the flagged share.
        ceiling = found.priors.b / np.maximum(q.target, 1e-12)
        return np.minimum(value - (z + luck) * error, ceiling)
    if confidence is None:
        # Far beyond the positives' share only noise is left, and waiting would flag every row.
        luck = np.where(q.target > 3 * found.priors.b, 0, luck)
    # Flagging every row is certain to find every positive.
    return np.where(np.isneginf(thresholds), 1.0, value - (z + luck) * error)


def _from_labels(name: str, found: HeldOut, thresholds: Array, confidence: float | None) -> Array:
    """Return a rate among U_te's labeled rows, or its Clopper-Pearson bound."""
    target = found.samples.target
    scores, y, w = found.values.target[target.labeled], target.classes, target.label_counts
    tp, fp = (share_below(-thresholds, -scores, w * share, 1) for share in (y, 1 - y))
    hits, others = {
        "precision": (tp, fp),
        "recall": (tp, w @ y - tp),
        "false_positive_rate": (w @ (1 - y) - fp, fp),
    }[name]
    share = (
        stats.beta.ppf(1 - confidence, np.maximum(hits, 1e-9), others.clip(0) + 1)
        if confidence
        else hits / np.maximum(hits + others, 1e-9)
    )
    if name == "recall":
        return np.where(np.isneginf(thresholds), 1.0, share)
    return 1 - share if name == "false_positive_rate" else share


def _check_classes(found: HeldOut, needed: set[int]) -> None:
    if missing := needed - set(found.samples.target.classes.tolist()):
        raise ValueError(
            f"y_te holds no {min(missing)}, so its labels cannot measure this goal. Mark a "
            "positive "
            "with 1 and a negative with 0; -1 stands for unknown."
        )


def _precision_in_order(
    found: HeldOut, thresholds: Array, confidence: float, wanted: float
) -> Array:
    """Return the precisions that ascending thresholds can promise all at once.

    From each of a few starts, they are tested downwards until one fails, which needs no correction.
    The starts share the chance of a broken promise. They are tried from twice the number of labels
    that could just pass, in steps of four.
    """
    target = found.samples.target
    scores = np.sort(found.values.target[target.labeled])[::-1]
    fewest = 2 * np.log1p(-confidence) / np.log(np.clip(wanted, 0.5, 0.9999))
    depths = fewest * 4.0 ** np.arange(max(np.log(len(scores) / fewest) / np.log(4), 1))
    starts = scores[np.minimum(depths, len(scores)).astype(int) - 1]
    bounds = _from_labels("precision", found, thresholds, 1 - (1 - confidence) / len(starts))
    runs = (np.where(thresholds <= start, bounds, np.inf) for start in starts)
    return np.max(
        [np.nan_to_num(np.minimum.accumulate(r[::-1])[::-1], posinf=0) for r in runs], axis=0
    )


def for_goal(name: str, wanted: float, found: HeldOut, confidence: float | None) -> float:
    """Flag the fewest rows that a recall requires, or the most that another goal allows."""
    target = found.samples.target
    has_labels = bool(len(target.labeled))
    scores = found.values.target[target.labeled] if has_labels else found.values.target
    thresholds = np.r_[-np.inf, np.unique(scores)]
    if has_labels:
        _check_classes(found, {"recall": {1}, "precision": {0, 1}}.get(name, {0}))
    if has_labels and confidence and name == "precision":
        reached = _precision_in_order(found, thresholds, confidence, wanted)
    else:
        reached = (_from_labels if has_labels else _label_free)(name, found, thresholds, confidence)
    if name == "false_positive_rate":
        # The true rate never turns back, so a luckier estimate further down does not count.
        reached = np.maximum.accumulate(reached[::-1])[::-1]
    is_met = reached <= wanted + 1e-9 if name == "false_positive_rate" else reached >= wanted - 1e-9
    if not is_met.any():
        best = np.clip(
            np.min(reached) if name == "false_positive_rate" else np.nanmax(reached), 0, 1
        )
        claim = (
            f"can promise a {name} of {wanted} with confidence {confidence}"
            if confidence
            else f"reaches an estimated {name} of {wanted}"
        )
        raise ValueError(
            f"No threshold {claim}; the best {'that can be promised ' * bool(confidence)}is "
            f"{best:.3f}. Ask for less, or use more {'labeled' if has_labels else 'held-out'} "
            "rows."
        )
    threshold = float(thresholds[is_met].max() if name == "recall" else thresholds[is_met].min())
    if name == "recall" and threshold == -np.inf and wanted < 1:
        best = np.nanmax(reached[thresholds >= np.median(found.values.target)], initial=0)
        warn(
            f"A recall of {wanted} can be promised only by flagging every row. Flagging at most "
            f"half of them can promise {min(best, 1):.2f}. Ask for less, or use more rows."
        )
    return max(threshold, 0.0)


def for_cost(ratio: float, found: HeldOut) -> float:
    """Return the threshold of least cost, where a miss costs `ratio` false alarms."""
    target, thresholds = found.samples.target, np.r_[np.unique(found.values.target), np.inf]
    if len(target.labeled):
        _check_classes(found, {0, 1})
        b = np.average(target.classes, weights=target.label_counts)
        recall, alarms = (
            _from_labels(name, found, thresholds, None)
            for name in ("recall", "false_positive_rate")
        )
    else:
        q, b = shares_above(found.values, found.samples, thresholds), found.priors.b
        recall, alarms = (rate(name, q, found.priors) for name in ("recall", "false_positive_rate"))
    return float(thresholds[np.argmin(ratio * b * (1 - recall) + (1 - b) * alarms)])


# --------------------------------------------------------------------------------------------------
# Choosing a threshold for a goal.
# --------------------------------------------------------------------------------------------------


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

"""Thresholds for a goal, from held-out probabilities."""

import numpy as np
from scipy import stats
from scipy.special import ndtri

from .._utils.typing import Array
from .._utils.warnings import warn
from .held_out import HeldOut
from .rates import rate, rate_deviation, share_below, shares_above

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

"""A classifier's target metrics with their intervals, with labels or without."""

import numpy as np
from sklearn.metrics import roc_auc_score

from .._utils.typing import Array
from .held_out import HeldOut
from .rates import (
    RATES,
    Z95,
    Confusion,
    Estimate,
    flagged_shares,
    rate,
    rate_deviation,
    roc_auc,
)

_RATE_NAMES = ("error", "precision", "recall", "f1")
# Quantiles of a posterior are read from this many draws, at a fixed seed.
_DRAWS = 4000


def label_free_metrics(flags: HeldOut, scores: HeldOut) -> dict[str, Estimate]:
    """Estimate the metrics from the priors, keeping to what the flagged share of U_te allows."""
    q, priors = flagged_shares(flags), flags.priors
    b, flagged = priors.b, q.target
    least, most = max(0.0, flagged + b - 1), min(b, flagged)
    tp = np.array([np.clip(Confusion.from_shares(q, priors).tp, least, most)])
    feasible = Confusion(tp, flagged - tp, b)
    metrics = {}
    for name in _RATE_NAMES:
        raw, value = float(rate(name, q, priors)), RATES[name](feasible).item()
        error = float(rate_deviation(name, q, flags.samples, priors))
        # Chance takes an estimate a little out of range. Beyond that it is no guide to the
        # interval.
        found = Estimate.from_deviation(raw if abs(raw - value) < Z95 * error else value, error)
        metrics[name] = Estimate(value, min(found.low, value), max(found.high, value))
    return metrics | {"roc_auc": Estimate.from_deviation(*roc_auc(scores))}


def bounded_metrics(flags: HeldOut) -> dict[str, Estimate]:
    """Return the bounds that hold whatever has drifted, each with its middle as the value.

    If the share q of U_te is flagged and the share b is positive, the true positives lie between
    ``max(0, q + b − 1)`` and ``min(q, b)``. The ends allow for the sampling error of q. Any order
    of the rows is possible, so the AUC has no bounds.
    """
    b, target = flags.priors.b, flags.samples.target
    flagged = target.mean(flags.values.target)
    share = Estimate.from_deviation(flagged, np.sqrt(target.variance(flags.values.target)))
    q = np.array([share.low, share.value, share.high, np.clip(b, share.low, share.high)])
    tp = np.r_[np.maximum(0, q + b - 1), np.minimum(q, b)]
    extremes = Confusion(tp, np.tile(q, 2) - tp, b)
    metrics = dict.fromkeys(_RATE_NAMES, Estimate(np.nan, 0.0, 1.0))
    for name in _RATE_NAMES:
        if not np.isnan(values := RATES[name](extremes).clip(0, 1)).all():
            low, high = float(np.nanmin(values)), float(np.nanmax(values))
            metrics[name] = Estimate((low + high) / 2, low, high)
    return metrics | {"roc_auc": Estimate(0.5, 0.0, 1.0)}


def labeled_metrics(flags: HeldOut, scores: HeldOut) -> dict[str, Estimate]:
    """Estimate the metrics from U_te and its labels alone, which no drift can mislead.

    The flagged share comes from all of U_te, and the positives' share among the flagged rows and
    among the others from the labels, each under Jeffreys' prior.
    """
    target, rng = flags.samples.target, np.random.default_rng(0)
    y, w, flagged = target.classes, target.label_counts, flags.values.target[target.labeled] > 0
    q, n = target.mean(flags.values.target), target.effective_size

    def share(rows: Array) -> Array:
        hits, count = w[rows] @ y[rows], w[rows].sum()
        return np.r_[
            hits / count if count else 0.5, rng.beta(hits + 0.5, max(count - hits, 0) + 0.5, _DRAWS)
        ]

    qs = np.r_[q, rng.binomial(max(round(n), 1), np.clip(q, 0, 1), _DRAWS) / max(round(n), 1)]
    tp = qs * share(flagged)
    draws = Confusion(tp, qs - tp, np.maximum(tp + (1 - qs) * share(~flagged), 1e-12))
    metrics = {}
    for name in _RATE_NAMES:
        value, *others = RATES[name](draws).tolist()
        low, high = (
            (0.0, 1.0) if np.isnan(value) else np.nanquantile(others, [0.025, 0.975]).tolist()
        )
        metrics[name] = Estimate(value, min(low, value), max(high, value))
    return metrics | {"roc_auc": _labeled_auc(scores.values.target[target.labeled], y, w)}


def _labeled_auc(scores: Array, y: Array, w: Array) -> Estimate:
    """Return the AUC, with Hanley and McNeil's error at a value drawn a little towards one half."""
    n, m = w @ y, w @ (1 - y)
    if not (n and m):
        return Estimate(np.nan, 0.0, 1.0)
    auc = float(roc_auc_score(y, scores, sample_weight=w))
    A = (auc * min(n, m) + 1) / (min(n, m) + 2)
    variance = (
        A * (1 - A) + (n - 1) * (A / (2 - A) - A * A) + (m - 1) * (2 * A * A / (1 + A) - A * A)
    )
    return Estimate.from_deviation(auc, float(np.sqrt(max(variance, 0) / (n * m))))


def spanning(first: dict[str, Estimate], *others: dict[str, Estimate]) -> dict[str, Estimate]:
    """Keep the first values, and stretch their intervals over the others."""
    return {
        name: Estimate(
            e.value,
            min(m[name].low for m in (first, *others)),
            max(m[name].high for m in (first, *others)),
        )
        for name, e in first.items()
    }

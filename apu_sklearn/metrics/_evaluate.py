"""Metrics with intervals, on held-out rows, with labels or without."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from .._linear.held_out import (
    RATES,
    Z95,
    Confusion,
    Estimate,
    HeldOut,
    Priors,
    flagged_shares,
    rate,
    rate_deviation,
    roc_auc,
)
from .._utils.checks import check_fraction, check_prior
from .._utils.docstrings import document
from .._utils.findings import warn_of
from .._utils.types import Array, Named, Table
from .._validation.tables import filled_rows_of
from ..priors._shares import check_picked, clipped_prior, labeled_share, stated_or_labeled
from ._contradictions import in_flags, in_ranking, warn_of_contradiction, worst
from ._predictions import predict_on_sets, predicts_positive, probability, ranking

# --------------------------------------------------------------------------------------------------
# A classifier's target metrics with their intervals, with labels or without.
# --------------------------------------------------------------------------------------------------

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


# --------------------------------------------------------------------------------------------------
# Metrics with intervals, on held-out rows.
# --------------------------------------------------------------------------------------------------


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate` and `cross_evaluate`."""

    error: Estimate
    precision: Estimate
    recall: Estimate
    f1: Estimate
    roc_auc: Estimate
    #: The number of labels that the estimates rest on, or 0 if they rest on the priors.
    n_labels: int = 0
    proba_te: Array | None = field(default=None, repr=False, compare=False)
    #: Whether the sets contradict the assumptions, so that each metric has only bounds.
    contradicted: bool = False

    def __str__(self) -> str:
        def shown(found: Estimate) -> str:
            return f"{found.low:.3f} to {found.high:.3f}" if self.contradicted else str(found)

        rows = [
            f"  {f.name:10} {shown(value)}"
            for f in fields(self)
            if isinstance(value := getattr(self, f.name), Estimate)
        ]
        condition = "the priors are right and the negatives have not shifted"
        title = "Estimated on the target, with 95% intervals"
        if self.contradicted:
            title = "Only bounds: the sets contradict the assumptions. Label random rows (y_te)."
            condition = "prior_te is right"
        if self.n_labels:
            condition = f"the {self.n_labels} labeled rows were picked at random"
        held_out = "the model was not fitted on these rows, and " if self.proba_te is None else ""
        return "\n".join([title, *rows, f"This holds if {held_out}{condition}."])


def without_weak_labels(found: HeldOut, has_priors: bool = True) -> HeldOut:
    """Let the priors stand in for labels on U_te that are few, or were picked by score."""
    U_te = found.samples.U_te
    warn_of(picked := check_picked("prior_te", replace(U_te, X=None), [found.values.U_te]))
    if has_priors and (picked or not U_te.has_many_labels):
        return replace(found, samples=found.samples.updated(U_te=replace(U_te, labels=None)))
    return found


def with_priors(found: HeldOut, prior_tr: Any, prior_te: Any) -> HeldOut:
    """Attach the stated priors, or the labels' where those are missing or contradicted."""
    found = without_weak_labels(found, prior_tr is not None and prior_te is not None)
    values = []
    for name, prior, sample in (
        ("prior_tr", prior_tr, found.samples.U_tr),
        ("prior_te", prior_te, found.samples.U_te),
    ):
        if prior is None and len(sample.labeled):
            values.append(clipped_prior(labeled_share(sample)).value)
        elif prior is None and len(found.samples.U_te.labeled):
            # Labels on U_te make prior_tr needless.
            values.append(0.0)
        else:
            check_prior(name, prior)
            weighed, findings = stated_or_labeled(prior, name, sample)
            warn_of(findings)
            values.append(weighed.value)
    return replace(found, priors=Priors(*values))


def _evaluation(metrics: dict[str, Any], **details: Any) -> Evaluation:
    return Evaluation(**metrics, **details)


def evaluation_of(
    flags: HeldOut, scores: HeldOut, other_priors: Iterable[Priors] = ()
) -> Evaluation:
    """Use U_te's labels if it has any, or else the priors, with intervals that span the others."""
    if n_labels := len(flags.samples.U_te.labeled):
        return _evaluation(labeled_metrics(flags, scores), n_labels=n_labels)
    # A contradiction at any threshold shows that the assumptions fail at this one too.
    contradiction = worst(*in_flags(flags), *in_ranking(scores))
    cases = [
        (replace(flags, priors=p), replace(scores, priors=p)) for p in (flags.priors, *other_priors)
    ]
    if contradiction is not None and contradiction.is_gross:
        warn_of_contradiction(contradiction, "only the bounds that prior_te sets are given")
        bounds = spanning(*(bounded_metrics(flagged) for flagged, _ in cases))
        return _evaluation(bounds, contradicted=True)
    warn_of_contradiction(contradiction, "the estimates may be off by more than their intervals")
    return _evaluation(spanning(*(label_free_metrics(*case) for case in cases)))


def check_threshold(threshold: float | None) -> None:
    """Require None or what `choose_threshold` may return."""
    if threshold not in (None, np.inf):
        check_fraction("threshold", threshold)


def _flags(estimator: Any, threshold: float | None, X: Table) -> Array:
    """Return the predictions on the rows that are not empty."""
    flags = (
        predicts_positive(estimator, X)
        if threshold is None
        else probability(estimator, X) >= threshold
    )
    return flags[filled_rows_of(X, len(flags))]


@document
def evaluate(
    estimator: Any,
    P: Table,
    U_tr: Table,
    U_te: Table,
    *,
    prior_tr: float | None = None,
    prior_te: float | None = None,
    threshold: float | None = None,
    groups: Any = None,
    y_tr: Any = None,
    y_te: Any = None,
) -> Evaluation:
    """Estimate a classifier's target error, precision, recall, F1 and ROC AUC, with intervals.

    With `y_te`, the estimates rest on U_te and its labels alone, and hold whatever has drifted.
    Without, they rest on the priors and on unchanged negatives, and the intervals cover neither.
    If the flagged shares contradict the priors, it warns. If a small error in the priors cannot
    explain that, it gives only the bounds that follow from `prior_te` and U_te's flagged share.

    Parameters
    ----------
    {held_out_sets}
    {priors_or_labels}
    threshold : float, default=None
        Count a row as flagged if its probability is at least this. By default, use `predict`.
    {groups}
    {labels}

    Returns
    -------
    result : object
        Its `error`, `precision`, `recall`, `f1` and `roc_auc` each have a `value`, a `low` and a
        `high`, clipped into [0, 1]. If nothing is flagged, the precision is NaN. If `contradicted`
        is true, there are only bounds, and each `value` is just their middle. It prints as a table.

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
    check_threshold(threshold)
    sets, unset = (P, U_tr, U_te), Priors(np.nan, np.nan)
    scores = predict_on_sets(ranking, estimator, unset, sets, groups=groups, y_tr=y_tr, y_te=y_te)
    scores = with_priors(scores, prior_tr, prior_te)
    flags = Named.in_stack_order(sets).map(partial(_flags, estimator, threshold))
    return evaluation_of(scores.with_values(flags), scores)

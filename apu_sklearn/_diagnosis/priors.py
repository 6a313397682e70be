"""What labels on random rows say of a prior."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from .._estimates.rates import Z95, Estimate
from .._learning.labels import fit_logistic
from .._sets.numeric import is_plain
from .._sets.sets import Pair, Sample
from .._utils.findings import COUNTS, EVIDENCE, Finding
from .._utils.named import Named
from .._utils.typing import Array
from .columns import moved_columns
from .shares import clipped_prior, separation


def labeled_share(sample: Sample, scores: Sequence[Array] = ()) -> Estimate:
    """Estimate the share of positives from labels on random rows.

    A model of the labels on `scores` is averaged over all the rows, so only what it cannot predict
    adds noise. That holds whether or not the scores mean what they should.
    """
    X = np.column_stack([np.ones(len(sample)), *((g - g.mean()) / (g.std() or 1) for g in scores)])
    y, w, known = sample.classes, sample.label_counts, X[sample.labeled]
    spreads = np.r_[10.0, np.full(len(scores), 2.0)]
    c = fit_logistic(known, y, w, np.zeros(len(y)), spreads).coefficients
    h, misses, n = expit(X @ c), y - expit(known @ c), w.sum()
    # As in Agresti and Coull's interval, so that a few labels that agree are not taken as certain.
    variance = (w @ misses**2 + 1) / (n * max(n - len(scores), 1)) + sample.variance(h)
    return Estimate.from_deviation(sample.mean(h) + float(w @ misses / n), float(np.sqrt(variance)))


def check_picked(name: str, sample: Sample, scores: Sequence[Array] = ()) -> list[Finding]:
    """Find labeled rows that stand out from their set: in `scores`, or with none in a column."""
    if not len(rows := sample.labeled):
        return []
    pair = Pair.of(sample.take(rows), sample, 0)
    if scores:
        is_picked = any(
            abs(separation(Named(first=g[rows], second=g), pair)) > EVIDENCE for g in scores
        )
    else:
        is_picked = is_plain(sample.X) and bool(moved_columns(pair, None))
    message = (
        f"The labeled rows were not picked at random, so they say nothing of {name}, nor of any "
        "rate; a model still learns from them. For verdicts on a queue, use ReviewClassifier."
    )
    return [Finding("labels_picked", message, COUNTS)] * is_picked


def read_labels(
    name: str, sample: Sample, scores: Sequence[Array] = ()
) -> tuple[Estimate | None, list[Finding]]:
    """Return the labels' share of positives, if there are any and they were picked at random."""
    findings = check_picked(name, sample, scores)
    is_usable = len(sample.labeled) and not findings
    return labeled_share(sample, scores) if is_usable else None, findings


def check_against_labels(name: str, prior: Estimate, labeled: Estimate | None) -> list[Finding]:
    """Find labels that contradict a stated or estimated prior. The labels then decide."""
    if labeled is None:
        return []
    nearest_end = prior.high if labeled.value > prior.value else prior.low
    deviation = np.hypot(abs(nearest_end - prior.value) / Z95, labeled.deviation)
    if abs(labeled.value - prior.value) <= EVIDENCE * deviation:
        return []
    message = (
        f"The labels put {name} at {labeled.value:.2f}, against {prior.value:.2f} without them, so "
        "theirs is used. If the labeled rows were not picked at random, it is biased: label random "
        "rows."
    )
    return [Finding("labels_prior", message, COUNTS)]


def stated_or_labeled(prior: float, name: str, sample: Sample) -> tuple[Estimate, list[Finding]]:
    """Return a stated prior, unless labels on random rows contradict it."""
    stated, (labeled, findings) = Estimate.exactly(prior), read_labels(name, sample)
    if labeled and (conflict := check_against_labels(name, stated, labeled)):
        return clipped_prior(labeled), conflict
    return stated, findings

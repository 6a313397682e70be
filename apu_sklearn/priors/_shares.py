"""What the tails of held-out scores, and labels on random rows, say of a share."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from .._linear.calibration import fit_logistic
from .._linear.held_out import Z95, Estimate, HeldOut, shares_above
from .._utils.findings import COUNTS, EVIDENCE, Finding
from .._utils.types import Array, Named
from .._validation.sets import Pair, Sample, share_below
from .._validation.tables import is_plain
from ._columns import moved_columns

# --------------------------------------------------------------------------------------------------
# What the tails of held-out scores reveal about the share of one sample in another.
# --------------------------------------------------------------------------------------------------

# The risks divide by a prior and by its complement.
_LIMITS = (0.01, 0.99)


def separation(scores: Named[Array], pair: Named[Sample]) -> float:
    """Return the Mann-Whitney z of held-out scores: ``(AUC − 1/2) / √((1/n₁ + 1/n₂)/12)``."""
    auc = pair.first.mean(share_below(scores.first, scores.second, pair.second.weights))
    return float((auc - 0.5) / np.sqrt(sum(sample.unit_variance for sample in pair) / 12))


def mixture_share(
    scores: Named[Array], pair: Named[Sample], caution: float = 1.36, softness: float = 0.5
) -> Estimate:
    """Estimate what share of the second sample is distributed like the first.

    Let q₁(t) and q₂(t) be the samples' shares at or above a threshold t. Then q₂/q₁ is an upper
    bound for every t. Best bin estimation (Garg et al., 2021) takes the t that minimises

        (q₂ + caution·error) / q₁,    where error = 1/√n₁ + 1/√n₂.

    Averaging over the thresholds within ``softness·error`` of that minimum is less noisy.
    """
    q = shares_above(scores, pair, np.unique(scores.first[pair.first.weights > 0]))
    n = np.array([sample.effective_size for sample in pair])
    error = (n**-0.5).sum()
    bound = (q.second + caution * error) / np.maximum(q.first, 1e-12)
    closeness = np.exp((bound.min() - bound) / (softness * error))
    first, second = shares = np.array(list(q)) @ closeness / closeness.sum()
    ratio, variances = second / first, (shares * (1 - shares) + 1 / n) / n
    return Estimate.from_deviation(ratio, np.sqrt(variances @ [ratio**2, 1]) / first)


def narrow_share(scores: Named[Array], sets: Named[Sample], part: str, whole: str) -> Estimate:
    """Estimate the share of the set `whole` that is like the set `part`, whose scores are high."""
    # Rows that only overlap the part bias a wide bin upwards, so this one is kept narrow.
    return mixture_share(scores.pick(part, whole), sets.pick(part, whole), 0.75, 0.2)


def target_share(scores: Named[Array], negatives: Sample, U_te: Sample) -> Estimate:
    """Estimate the share of U_te that is unlike the negatives, from scores that are high for it."""
    # Here noise outweighs the bias of a wide bin, unlike in `narrow_share`.
    low_first = scores.pick("U_tr", "U_te").map(np.negative)
    share = mixture_share(low_first, Named(first=negatives, second=U_te), caution=2.0)
    return Estimate(1 - share.value, 1 - share.high, 1 - share.low)


def clipped_prior(estimate: Estimate) -> Estimate:
    """Keep the value away from 0 and 1, and the interval around it."""
    value = float(np.clip(estimate.value, *_LIMITS))
    return Estimate(value, min(estimate.low, value), max(estimate.high, value))


# --------------------------------------------------------------------------------------------------
# Whether a sum of the sets that should be a distribution has a tail of negative mass.
# --------------------------------------------------------------------------------------------------

#: Priors are never known exactly, and on large data any discrepancy would be significant.
SLACK = 0.025
#: The quantiles of the scores at which the sets are compared.
LEVELS = np.r_[0.005, 0.01, np.linspace(0.02, 0.98, 25), 0.99, 0.995]


def tail_mass(
    scores: Named[Array], samples: Named[Sample], **coefficients: float
) -> tuple[Array, Array]:
    """Return Σ coefficient·(a set's share above a threshold) at many thresholds, and its error."""
    thresholds = np.quantile(np.concatenate([scores[name] for name in coefficients]), LEVELS)
    q = shares_above(scores, samples, thresholds)
    unit = samples.map(lambda sample: sample.unit_variance)
    variance = sum(c**2 * (q[k] * (1 - q[k]) + unit[k]) * unit[k] for k, c in coefficients.items())
    return np.asarray(sum(c * q[k] for k, c in coefficients.items())), np.sqrt(variance)


def falls_below_zero(scores: Named[Array], samples: Named[Sample], **coefficients: float) -> bool:
    """Tell whether a sum of the sets, which should be a distribution, is negative in some tail."""
    tails = (tail_mass(g, samples, **coefficients) for g in (scores, scores.map(np.negative)))
    # Under the null hypothesis the sum is 0, so the sets with a positive coefficient hold −mass
    # more in the tail than was seen. That adds −mass·unit to the variance.
    unit = max(c * samples[name].unit_variance for name, c in coefficients.items())
    return any(
        ((mass < -SLACK) & (mass**2 > EVIDENCE**2 * (error**2 - unit * mass))).any()
        for mass, error in tails
    )


def lacks_negatives(held_out: HeldOut) -> bool:
    """Tell whether ``U_te − (1 − b)·(U_tr − a·P)/(1 − a)``, the positives, has a negative tail."""
    a, b = held_out.priors
    share = (1 - b) / (1 - a)
    return falls_below_zero(held_out.values, held_out.samples, P=a * share, U_tr=-share, U_te=1)


# --------------------------------------------------------------------------------------------------
# What labels on random rows say of a prior.
# --------------------------------------------------------------------------------------------------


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
    return [Finding("labels_picked", message, COUNTS)] if is_picked else []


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

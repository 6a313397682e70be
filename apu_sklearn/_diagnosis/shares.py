"""What the tails of held-out scores reveal about the share of one sample in another."""

import numpy as np

from .._estimates.rates import Estimate, shares_above
from .._sets.sets import Sample
from .._utils.named import Named
from .._utils.typing import Array
from .._utils.weighted import share_below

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

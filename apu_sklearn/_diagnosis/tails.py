"""Whether a sum of the sets that should be a distribution has a tail of negative mass."""

import numpy as np

from .._estimates.held_out import HeldOut
from .._estimates.rates import shares_above
from .._sets.sets import Sample
from .._utils.findings import EVIDENCE
from .._utils.named import Named
from .._utils.typing import Array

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

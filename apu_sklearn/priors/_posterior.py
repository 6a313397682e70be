"""One posterior over the two priors, and over how much of the target's growth is positive.

a and b are the shares of positives in U_tr and U_te. The model is

    a ~ the population of priors           the source's scores ~ SourceLikelihood(a)
    b ~ near K, or else that population    K = a·max(1, the growth of rows like P)
    d ~ no drift, or one of DRIFTS         the target's scores ~ target_likelihood(m, d)

The growth m is b and any new kinds of negative, which are likelier the greater the drift d. A
stated prior or a range only chooses the values that a or b may take. Labels are one more
likelihood.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.special import expit, logit, softmax, xlogy

from .._linear.held_out import Estimate
from .._utils.checks import is_auto, is_range
from .._utils.types import Array
from ._likelihoods import DRIFTS, LOG_ODDS, SHARES, SourceLikelihood

# Before any data, a prior's log-odds are normal: 10% is typical, and 0.5 to 68% is usual.
_TYPICAL_LOG_ODDS, _SPREAD = float(logit(0.1)), 1.5
# From one time or place to the next the log-odds move by about this much, a factor of 3 at most;
# but with the probability of a surge, b owes nothing to the source.
_STEP, _SURGE = 0.6, 0.2
# The prior probability that the negatives' mix has changed.
_DRIFT = 0.3
# The prior probability of a new kind of negative where the old kinds kept their mix. No data can
# tell it from positives, so the paper's assumption decides.
_HIDDEN_NEGATIVES = 0.001
# The risks divide by a prior and by its complement, so estimates stay within these.
_LIMITS = (0.002, 0.99)
# What is reported: drift from this probability on, all of U_te as new from this growth on, and the
# growth as positive from this share on.
_SURE, _ALL, _MOSTLY = 0.97, 0.95, 0.75
# The growth is integrated on this finer grid of log-odds.
_GROWTH_LOG_ODDS = np.linspace(LOG_ODDS[0], LOG_ODDS[-1], 157)


class Candidates(NamedTuple):
    """The values (n_values,) that a prior may take, and the log-likelihood of any labels."""

    values: Array
    log_likelihood: Array

    @classmethod
    def of(cls, prior: Any, labeled: Estimate | None = None) -> "Candidates":
        """Take a number, a range or "auto", and the share that labels on random rows give."""
        if is_auto(prior) or is_range(prior):
            low, high = _LIMITS if is_auto(prior) else prior
            # A range that lies beyond a limit still has values of its own.
            ends = max(low, min(_LIMITS[0], high / 2)), min(high, max(_LIMITS[1], (1 + low) / 2))
            values = expit(np.linspace(logit(ends[0]), logit(ends[1]), 150)).clip(*ends)
        else:
            values = np.array([float(prior)])
        if labeled is None:
            return cls(values, np.zeros(len(values)))
        # The binomial likelihood of as many rows as would give that interval.
        share = float(np.clip(labeled.value, *_LIMITS))
        n = share * (1 - share) / labeled.deviation**2
        return cls(values, n * (xlogy(share, values.clip(1e-9)) + xlogy(1 - share, 1 - values)))

    @property
    def log_odds(self) -> Array:
        """Those of the values, within the likelihoods' grid."""
        return logit(self.values).clip(LOG_ODDS[0], LOG_ODDS[-1])

    def estimate(self, posterior: Array) -> Estimate:
        """Return the median and the central 95% of a distribution (n_values,)."""
        below = np.cumsum(posterior) - posterior / 2
        return Estimate(*np.interp([0.5, 0.025, 0.975], below, self.values).tolist())


def _normal(x: Array, mean: Any, deviation: float) -> Array:
    return np.exp(-(((x - mean) / deviation) ** 2) / 2) / deviation


def source_posterior(a: Candidates, likelihood: SourceLikelihood) -> Array:
    """Return the probability of each candidate, (n_values,)."""
    scores = likelihood.log_likelihood(a.log_odds)
    prior = np.log(_normal(a.log_odds, _TYPICAL_LOG_ODDS, _SPREAD))
    return softmax(prior + scores + a.log_likelihood)


@cache
def _new_negatives(mean: float) -> Array:
    """Return ``Pr[m | m₀]``, (n_growths, n_growths), where m₀ is the growth that is positive.

    New negatives multiply 1 − m₀ by exp(−e), where e is exponential with that mean.
    """
    y = np.logaddexp(0, _GROWTH_LOG_ODDS)
    edges = np.r_[(y[1:] + y[:-1]) / 2, np.inf]
    return np.diff(-np.expm1(-np.maximum(edges - y[:, None], 0) / mean), prepend=0)


class GrowthSums(NamedTuple):
    """The target's likelihood given each positive growth m₀, summed over m and d: (n_growths,)."""

    total: Array
    #: Its part in which the negatives kept their mix, or changed it too little to report.
    fixed: Array
    #: With each term multiplied by m, and divided by it.
    times_growth: Array
    over_growth: Array

    @classmethod
    def of(cls, log_likelihood: Array, may_drift: bool = True) -> "GrowthSums":
        """Take the result of `target_likelihood`.

        A mix that drifts by d brings a new kind of negative with the probability d. Such kinds are
        on average as large as the drift.
        """
        m = expit(_GROWTH_LOG_ODDS)
        likelihood = np.exp(PchipInterpolator(LOG_ODDS, log_likelihood)(_GROWTH_LOG_ODDS))
        sums = []
        for d, own in zip(DRIFTS, likelihood.T, strict=True):
            terms = np.column_stack([own, own * (d <= DRIFTS[1]), own * m, own / m])
            if not may_drift:
                return cls(*terms.T)
            if d:
                terms = (1 - d) * terms + d * _new_negatives(-np.log1p(-d)) @ terms
            terms += _HIDDEN_NEGATIVES * (_new_negatives(1.0) @ terms - terms)
            sums.append(terms * (_DRIFT / (len(DRIFTS) - 1) if d else 1 - _DRIFT))
        return cls(*np.sum(sums, axis=0).T)


@dataclass(frozen=True)
class Posterior:
    """What the scores, the stated priors and the labels leave possible."""

    prior_tr: Estimate
    prior_te: Estimate
    #: The share of U_te that is unlike the source's negatives, beyond any change of their mix.
    growth: float
    #: w, the share of that growth which is positive.
    positive_share: float = 1.0
    #: The probability that the negatives' mix has changed.
    drift: float = 0.0

    @property
    def is_growth_misleading(self) -> bool:
        """Whether so much of the growth is negatives that a model of it needs correcting."""
        return self.positive_share < _MOSTLY

    @property
    def shift(self) -> str:
        """What became of the negatives: "none", "remixed" or "new"."""
        if self.growth > _ALL and self.is_growth_misleading:
            return "new"
        return "remixed" if self.drift > _SURE else "none"


def joint_posterior(
    a: Candidates,
    source: Array,
    b: Candidates,
    target: GrowthSums,
    removed: float,
    known_growth: float,
) -> Posterior:
    """Join the `source` posterior (n_a,) with what the `target` shows.

    The target was compared with U_tr less the share `removed`. So the growth that is positive is

        m₀ = 1 − (1 − b)·(1 − removed)/(1 − a).

    `known_growth` is the factor by which rows like P are more common in U_te than in U_tr.
    """
    a_values = a.values[:, None]
    K = np.clip(a_values * max(known_growth, 1), *_LIMITS)
    # Confirmed negatives say nothing of how common the positives are.
    surge = np.where(a_values > 0, _SURGE, 1)
    prior = (1 - surge) * _normal(b.log_odds, logit(K), _STEP)
    prior += surge * _normal(b.log_odds, _TYPICAL_LOG_ODDS, _SPREAD)
    prior *= source[:, None] * softmax(b.log_likelihood)

    m0 = (1 - (1 - b.values) * (1 - removed) / (1 - a_values)).clip(SHARES[0], SHARES[-1])
    sums = GrowthSums(*(prior * np.interp(logit(m0), _GROWTH_LOG_ODDS, own) for own in target))
    total = sums.total.sum()
    return Posterior(
        a.estimate(sums.total.sum(axis=1) / total),
        b.estimate(sums.total.sum(axis=0) / total),
        growth=float(sums.times_growth.sum() / total),
        positive_share=float(min((m0 * sums.over_growth).sum() / total, 1)),
        drift=float(1 - sums.fixed.sum() / total),
    )

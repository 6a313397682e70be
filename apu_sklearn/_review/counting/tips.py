"""Telling the verdicts that came from tip-offs from those that came from a queue.

A queue picks a row for its score, so its verdict shows how many rows like it are cases. A tip-off
picks a row because it is a case, and shows no such thing. Tip-offs betray themselves as cases that
were reviewed in bins where hardly any harmless row was.

In each bin of the score, a queue picks the share q of the rows. Of the cases that it leaves,
tip-offs reveal the share τ. With p the chance of a case, a row is

    reviewed and harmless    (1 − p)·q
    reviewed and a case      p·(q + (1 − q)·τ)
    not reviewed             (1 − q)·(1 − p·τ)
"""

import numpy as np
from scipy import stats
from scipy.special import expit, logsumexp, softmax, xlogy

from ..._utils.types import Array
from .strata import bins_of

# The shares of tip-offs that are tried, and the prior chance that a period has any.
_SHARES, _CHANCE = np.array([0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9]), 0.05
# A verdict that is wrongly set aside is lost to the queue too, so a period must have tip-offs
# this surely.
_CONFIDENCE = 0.95
# The chances may be off by a level and a slope. These are tried, under normal priors.
_LEVELS, _LEVEL_DEVIATION = np.linspace(-3, 3, 13), 0.7
_SLOPES, _SLOPE_DEVIATION = np.linspace(-0.6, 0.6, 5), 0.3


def queue_share(harmless: Array, cases: Array, others: Array, tips: Array | float) -> Array:
    """Return the likeliest q of each bin, from its three numbers of rows.

    With t the odds of τ, q solves ``harmless / q + cases / (q + t) = others / (1 − q)``.
    """
    odds = tips / (1 - tips)
    a, b = harmless + cases + others, (others + harmless) * odds - harmless - cases
    return ((np.sqrt(b * b + 4 * a * harmless * odds) - b) / (2 * a)).clip(0, 1)


def _log_evidence(z: Array, harmless: Array, cases: Array, others: Array, tips: float) -> float:
    """Return the bins' log likelihood at one τ, averaged over the levels and the slopes."""
    centred = z - np.average(z, weights=(harmless + cases + others) * expit(z))
    p = expit(z + _LEVELS[:, None, None] + _SLOPES[:, None] * centred)
    q = queue_share(harmless, cases, others, tips)
    terms = (
        xlogy(harmless, (1 - p) * q)
        + xlogy(cases, p * (q + (1 - q) * tips))
        + xlogy(others, (1 - q) * (1 - p * tips))
    )
    log_prior = np.add.outer(
        stats.norm.logpdf(_LEVELS, 0, _LEVEL_DEVIATION),
        stats.norm.logpdf(_SLOPES, 0, _SLOPE_DEVIATION),
    )
    # Each q that is fitted gains about one unit by chance (Akaike's correction).
    return float(logsumexp(terms.sum(axis=-1) + log_prior)) - np.count_nonzero(q > 1e-9)


def find_tips(log_odds: Array, counts: Array, is_reviewed: Array, is_case: Array) -> Array:
    """Mark the verdicts that very likely came from tip-offs.

    All vectors are (n_samples,), over the rows that could be reviewed. The log-odds have seen no
    verdict, and `counts` are the numbers of rows that each stands for.
    """
    is_hit = is_reviewed & is_case
    if not is_hit.any():
        return is_hit
    _, bins = np.unique(bins_of(log_odds), return_inverse=True)
    harmless, cases, others = (
        np.bincount(bins, counts * marks)
        for marks in (is_reviewed & ~is_case, is_hit, ~is_reviewed)
    )
    z = np.bincount(bins, counts * log_odds.clip(-20, 20)) / np.bincount(bins, counts)
    evidence = [_log_evidence(z, harmless, cases, others, share) for share in (0.0, *_SHARES)]
    prior = np.r_[1 - _CHANCE, np.full(len(_SHARES), _CHANCE / len(_SHARES))]
    posterior = softmax(np.log(prior) + evidence)
    if posterior[0] > 1 - _CONFIDENCE:
        return np.zeros_like(is_hit)
    # The chance that a reviewed case is a tip-off is (1 − q)·τ / (q + (1 − q)·τ).
    q = queue_share(harmless, cases, others, _SHARES[:, None])
    tipped = (1 - q) * _SHARES[:, None]
    return is_hit & (posterior[1:] @ (tipped / (q + tipped)) > 1 / 2)[bins]

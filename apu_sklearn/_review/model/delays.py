"""The share of the confirmations that has come by each age, learnt from their dates.

This is the actuaries' chain ladder. With F(e) the share that has come within the time e, each step
between two edges has the *reverse hazard* ``r = 1 − F(earlier) / F(later)``. It is seen in the rows
that are older than the later edge, so ``F(eₖ) = Π (1 − rⱼ)`` over the steps from k on needs no row
that is too young to show it.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..._utils.types import Array
from ..data.log import Log

# The edges rise by this ratio, from this share of a period to this multiple of the oldest age.
_RATIO, _SHORTEST, _TAIL = 2**0.5, 1 / 16, 8
# Before its own rows are seen, a step's reverse hazard is about this share of that before it, with
# the weight of so many rows. Past the oldest age that is all there is, so the tail stays uncertain.
_DECAY, _PRIOR_ROWS = 0.75, 6
_DRAWS = 400


class Delays(NamedTuple):
    """Draws of F from its posterior."""

    #: From 0, in periods: (n_edges,).
    edges: Array
    #: (n_draws, n_edges).
    shares: Array

    def at(self, ages: Array) -> Array:
        """Return the draws (n_draws, n_groups) of F's mean over each row of ages (n_groups, n)."""
        return np.array([np.interp(ages, self.edges, F).mean(axis=1) for F in self.shares])


def chain_ladder(delays: Array, ages: Array) -> Delays:
    """Learn F from the confirmed rows' delays and present ages in periods, (n_samples,) each.

    A step's reverse hazard has a beta posterior. Its trials are the rows older than the step that
    were confirmed by its end, and its successes those of them that were confirmed within it.
    """
    n_steps = np.log(_TAIL * ages.max(initial=1) / _SHORTEST) / np.log(_RATIO)
    edges = np.r_[0, _SHORTEST * _RATIO ** np.arange(np.ceil(n_steps) + 1)]
    rng, hazard = np.random.default_rng(0), np.ones(_DRAWS)
    kept = []
    for earlier, later in pairwise(edges[1:]):
        is_trial = (ages >= later) & (delays <= later)
        n_within = (is_trial & (delays > earlier)).sum()
        prior = (_DECAY * hazard).clip(1e-4)
        hazard = rng.beta(
            _PRIOR_ROWS * prior + n_within, _PRIOR_ROWS * (1 - prior) + is_trial.sum() - n_within
        )
        kept.append(1 - hazard)
    shares = np.cumprod(kept[::-1], axis=0)[::-1].T
    return Delays(edges, np.c_[np.zeros(_DRAWS), shares, np.ones(_DRAWS)])


def period_length(log: Log) -> float:
    """Return the median length of a dated log's periods, in seconds."""
    assert log.edges is not None
    return float(np.median(np.diff(log.edges)))


def learn_delays(log: Log) -> Delays | None:
    """Learn F from a log's dated confirmations, if it has any."""
    if (found := log.confirmations) is None or not found.is_dated.any():
        return None
    times = log.arguments.times.values[found.rows[found.is_dated]]
    length = period_length(log)
    delays, ages = found.dates[found.is_dated] - times, found.horizon - times
    return chain_ladder(delays / length, ages / length)

"""Which rows to review next: the likeliest, and those whose verdict would reveal others."""

from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import expit, log_expit

from ..._utils.types import Array
from ..model.posterior import Posterior, Rows

# A team reviews about this many rows in a period. A verdict is informative if it lifts other rows
# above the last of those.
_HORIZON = 100
# Only so many rows could come that far up.
_CANDIDATES = 4 * _HORIZON
# What a verdict reveals counts at this share, since later picks would reveal much of it anyway.
_EXPLORATION_WEIGHT = 0.25
# A verdict tells as much as a reading of the log-odds with the variance 1 / (p·(1 − p)), at best 4.
_VERDICT_VARIANCE = 4.0
# One review in so many may go to settling the groups.
_PROBE_INTERVAL = 5
# Chances that differ by a smaller share print alike.
_SAME_WORTH = 0.005


def information_gains(z: Array, covariance: Array, values: Array | float = 1.0) -> Array:
    """Return for each row how much more value its verdict would bring within the horizon.

    z (n_samples,) are log-odds with the `covariance` Σ. A row's worth is its chance times its
    value. With b the worth of the horizon's last row, the gain is the expected rise of ``Σⱼ
    max(worthⱼ − b, 0)``. The logistic function is close to a probit, under which the verdict ±1 on
    the row i has the chance ``Φ(±zᵢ/sᵢ)`` and moves zⱼ by ``±Σᵢⱼ·φ(zᵢ/sᵢ) / (sᵢ·Φ(±zᵢ/sᵢ))``, where
    ``sᵢ² = 8/π + Σᵢᵢ``.
    """
    worth = expit(z) * values
    bar = np.sort(worth)[::-1][:_HORIZON][-1]
    scale = np.sqrt(8 / np.pi + covariance.diagonal())
    gains = -np.maximum(worth - bar, 0).sum()
    for sign in (1, -1):
        chance = stats.norm.cdf(sign * z / scale).clip(1e-9)
        pull = sign * stats.norm.pdf(z / scale) / chance / scale
        moved = expit(z + covariance * pull[:, None]) * values
        # The row itself is reviewed by then.
        np.fill_diagonal(moved, worth)
        gains = gains + chance * np.maximum(moved - bar, 0).sum(axis=1)
    return gains.clip(0)


def greedy_order(worth: Array, gains: Array, covariance: Array, n: int) -> list[int]:
    """Pick n rows one by one, each with the greatest ``worth + weight·gain·u⁴``.

    u is the share of a row's variance that the earlier picks leave. The fourth power keeps a round
    from spending several reviews on one question.
    """
    left = np.ones(len(worth))
    # The rows of a Cholesky factor: what each pick takes from the covariance.
    factor = np.empty((0, len(worth)))
    picked: list[int] = []
    for _ in range(n):
        merit = worth + _EXPLORATION_WEIGHT * gains * left**4
        merit[picked] = -np.inf
        picked.append(best := int(np.argmax(merit)))
        column = covariance[best] - factor[:, best] @ factor
        taken = column / np.sqrt(column[best].clip(0) + _VERDICT_VARIANCE)
        factor = np.vstack([factor, taken])
        left -= taken**2 / covariance.diagonal()
    return picked


def _best_first(log_odds: Array, values: Array) -> Array:
    """Order rows by chance times value, and those that are worth nothing by their chance."""
    with np.errstate(divide="ignore"):
        return np.lexsort((-log_odds, -log_expit(log_odds) - np.log(values)))


def pick(posterior: Posterior, rows: Rows, log_odds: Array, values: Array, n: int) -> Array:
    """Return the order in which to review at most n rows, from their log-odds and values."""
    if not len(log_odds):
        return np.empty(0, np.intp)
    near = _best_first(log_odds + posterior.new_deviation(rows), values)[:_CANDIDATES]
    z, covariance = log_odds[near], posterior.covariance(rows.take(near))
    # Known kinds gain too little from being explored.
    gains = posterior.new_share(rows.take(near)) * information_gains(z, covariance, values[near])
    count = min(n, len(near), _HORIZON)
    picked = near[greedy_order(expit(z) * values[near], gains, covariance, count)]
    rest = _best_first(log_odds, values)
    return np.r_[picked, rest[~np.isin(rest, picked)]][:n]


class OpenGroup(NamedTuple):
    """A new group of rows, as the queue sees it."""

    #: Its rows among the open ones.
    rows: Array
    #: How many of its other rows have a verdict, and how many more would settle it.
    n_reviewed: int
    n_needed: int
    #: Whether its verdicts, mostly of 1, promise more than its open rows' probabilities do.
    is_doubted: bool = False


def with_probes(order: Array, log_odds: Array, groups: Sequence[OpenGroup]) -> Array:
    """Bring forward each group's likeliest rows, until enough are in the queue to settle it.

    A doubted group gives its median rows, which show whether the cases go beyond its likeliest.
    """
    queue = np.array(order, np.intp)

    def next_probe(ahead: Array) -> int | None:
        """Take a row of the unsettled group that would have the fewest verdicts."""
        choices = []
        for rows, n_reviewed, n_needed, is_doubted in groups:
            waiting = rows[~np.isin(rows, ahead)]
            n_ahead = len(rows) - len(waiting)
            if len(waiting) and n_ahead < n_needed:
                ranked = waiting[np.argsort(-log_odds[waiting], kind="stable")]
                choices.append(
                    (n_reviewed + n_ahead, ranked[len(ranked) // 2 if is_doubted else 0])
                )
        return int(min(choices, key=itemgetter(0))[1]) if choices else None

    for place in range(_PROBE_INTERVAL - 1, len(order), _PROBE_INTERVAL):
        if (probe := next_probe(queue[:place])) is None:
            break
        queue = np.insert(queue[queue != probe], place, probe)
    return queue[: len(order)]


def jumps_the_queue(order: Array, worth: Array) -> Array:
    """Mark the picks that come before some row of a clearly greater `worth` (n_samples,)."""
    best_unpicked = np.delete(worth, order).max(initial=0)
    best_behind = np.maximum.accumulate(np.r_[worth[order], best_unpicked][::-1])[::-1][1:]
    return np.asarray(worth[order] < (1 - _SAME_WORTH) * best_behind)


def settles_a_group(order: Array, groups: Sequence[OpenGroup]) -> Array:
    """Mark each group's first picks, as many as it still needs to be settled."""
    marks = np.zeros(len(order), bool)
    for group in groups:
        marks[np.flatnonzero(np.isin(order, group.rows))[: group.n_needed]] = True
    return marks

"""Which rows to review next: the likeliest, and those whose verdict would reveal others."""

from collections.abc import Sequence

import numpy as np
from scipy import stats
from scipy.special import expit

from ..._utils.typing import Array
from ..model.posterior import Belief, Rows

# A team reviews about this many rows in a period. A verdict is informative if it lifts rows above
# the last of those.
_HORIZON = 100
# The rows that could come that far up.
_CANDIDATES = 4 * _HORIZON
# What a verdict reveals counts at this share, since later picks would reveal much of it anyway.
_CURIOSITY = 0.25
# A verdict tells as much as a reading of the log-odds with this variance, 1 / (p·(1 − p)) at best.
_NOISE = 4.0
#: So many verdicts give a group a majority that one odd row cannot turn.
SETTLING = 3
# One review in so many may go to settling the groups.
_PACE = 5


def _gains(z: Array, covariance: Array) -> Array:
    """Return for each row how many more cases its verdict would bring within the horizon."""
    p = expit(z)
    bar = np.sort(p)[::-1][:_HORIZON][-1]
    # The logistic is close to a probit of this scale, for which the update has a closed form.
    scale, gains = np.sqrt(8 / np.pi + covariance.diagonal()), -np.maximum(p - bar, 0).sum()
    for sign in (1, -1):
        chance = stats.norm.cdf(sign * z / scale).clip(1e-9)
        moved = expit(z + covariance * (sign * stats.norm.pdf(z / scale) / chance / scale)[:, None])
        np.fill_diagonal(moved, p)
        gains = gains + chance * np.maximum(moved - bar, 0).sum(axis=1)
    return gains.clip(0)


def pick(belief: Belief, rows: Rows, log_odds: Array, n: int) -> Array:
    """Return the order in which to review at most n of these rows, whose log-odds are (n_rows,)."""
    if not len(log_odds):
        return np.empty(0, np.intp)
    share = belief.new_share(rows)
    near = np.argsort(-(log_odds + belief.deviation(share)), kind="stable")[:_CANDIDATES]
    covariance = belief.covariance(rows.take(near))
    # Known kinds gain too little from being explored.
    p, gains = expit(log_odds[near]), share[near] * _gains(log_odds[near], covariance)
    left, updates = np.ones(len(near)), np.empty((0, len(near)))
    picked: list[int] = []
    for _ in range(min(n, len(near), _HORIZON)):
        # The gain falls steeply with the share of a row's variance that earlier picks leave.
        worth = p + _CURIOSITY * gains * left**4
        worth[picked] = -np.inf
        picked.append(best := int(np.argmax(worth)))
        column = covariance[best] - updates[:, best] @ updates
        updates = np.vstack([updates, column / np.sqrt(column[best].clip(0) + _NOISE)])
        left -= updates[-1] ** 2 / covariance.diagonal()
    rest = np.argsort(-log_odds, kind="stable")
    return np.r_[near[picked], rest[~np.isin(rest, near[picked])]][:n]


def with_probes(order: Array, log_odds: Array, groups: Sequence[tuple[Array, int]]) -> Array:
    """Bring forward the rows that would settle each group, given as its rows and its verdicts."""
    queue = order.tolist()
    waiting = [(rows[np.argsort(-log_odds[rows], kind="stable")], done) for rows, done in groups]
    for place in range(_PACE - 1, len(order), _PACE):
        for rows, done in waiting:
            if (
                done + (is_ahead := np.isin(rows, queue[:place])).sum() < SETTLING
                and not is_ahead.all()
            ):
                probe = rows[np.argmin(is_ahead)]
                queue[place:] = [probe, *(row for row in queue[place:] if row != probe)]
                break
        else:
            break
    return np.array(queue[: len(order)], np.intp)

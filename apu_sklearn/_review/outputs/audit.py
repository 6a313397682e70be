"""A random draw of the open rows, and the count that rests on nothing but that draw."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaln, softmax, xlog1py, xlogy

from ..._linear.held_out import Estimate
from ..._utils.types import Array

# The part of the draw that is uniform. It bounds every row's weight, and with that the interval,
# where the model has missed a whole kind.
_UNIFORM = 0.8
# An audit is made to check the model, so before it the model is wrong with a fair chance.
_MODEL_WRONG = 0.25
# Enough to place the ends of the interval to within about 2%.
_DRAWS = 4000


def draw_audit(chances: Array, n: int, seed: int) -> tuple[Array, Array]:
    """Draw n rows by their chances (n_samples,). Return them and their chances of being drawn."""
    if n >= len(chances):
        return np.arange(len(chances)), np.ones(len(chances))
    # In proportion to each verdict's deviation, the draw would be best if the chances were right.
    spread = np.sqrt(chances * (1 - chances)) + 1e-12
    drawn = n * (_UNIFORM / len(chances) + (1 - _UNIFORM) * spread / spread.sum())
    while drawn.max() > 1:
        is_sure = drawn >= 1
        drawn = np.where(is_sure, 1, drawn * (n - is_sure.sum()) / drawn[~is_sure].sum())
    # At even steps through the rows in order of chance, which spreads the draw over all of them.
    rng = np.random.default_rng(seed)
    order = np.lexsort((rng.random(len(chances)), chances))
    steps = np.searchsorted(np.cumsum(drawn[order]), rng.random() + np.arange(n), "right")
    rows = rng.permutation(order[steps.clip(max=len(order) - 1)])
    return rows, drawn[rows]


class Audit(NamedTuple):
    """An audit's answered rows, with a vector (n_answered,) for each of the first fields."""

    y: Array
    #: From a model that has not seen the audit.
    chances: Array
    #: Each row's chance of being drawn and answered.
    draw_chances: Array
    #: Of all the rows that it was drawn from: their number, and the sums of their chances and of
    #: the squares of those.
    size: float
    total_chance: float
    total_squares: float

    @property
    def limits(self) -> tuple[float, float]:
        """The least and the most cases that those rows can hold."""
        return float(self.y.sum()), self.size - float((1 - self.y).sum())

    def estimate(self) -> float:
        """Return ``Σ chance + Σ (y − chance) / draw chance``, which is unbiased for any chances."""
        residuals = (self.y - self.chances) / self.draw_chances
        return float(np.clip(self.total_chance + residuals.sum(), *self.limits))

    def as_binomial(self) -> tuple[float, float]:
        """Return the hits and trials of a simple sample that would say as much (Kish's size)."""
        weights = 1 / self.draw_chances
        trials = weights.sum() ** 2 / max(weights @ (weights - 1), 1e-9)
        return trials * self.estimate() / self.size, trials


def audited_count(audit: Audit, found: float) -> Estimate:
    """Add to the cases `found` elsewhere those among the rows that an audit was drawn from.

    The interval is Gaffke's, which for plain yes/no draws is Clopper and Pearson's. The n weighted
    residuals get weights from a flat Dirichlet distribution, together with one more that has not
    been seen: a missed case for the upper end, and a false alarm for the lower. So a sample in
    which the model happens to be right does not prove that it is.
    """
    value, is_random = audit.estimate(), audit.draw_chances < 1
    if len(audit.y) >= round(audit.size):
        return Estimate.exactly(found + audit.y.sum())
    low, high = audit.limits
    if is_random.any():
        residuals = ((audit.y - audit.chances) / audit.draw_chances)[is_random]
        heaviest = 1 / audit.draw_chances.min()
        false_alarm = audit.total_squares / max(audit.total_chance, 1e-9)
        shares = np.random.default_rng(0).dirichlet(np.ones(len(residuals) + 1), _DRAWS)
        lower, upper = (
            len(residuals) * shares @ np.r_[residuals, unseen * heaviest] - residuals.sum()
            for unseen in (-false_alarm, 1)
        )
        errors = np.array([np.quantile(lower, 0.025), np.quantile(upper, 0.975)])
        # Rows that were drawn are known, so a large share of them leaves less to doubt.
        ends = value + errors * np.sqrt(1 - audit.draw_chances[is_random].min())
        low, high = np.clip(
            [np.floor(min(ends[0], value)), np.ceil(max(ends[1], value))], low, high
        )
    return Estimate(float(found + value), float(found + low), float(found + high))


def with_audit(draws: Array, audit: Audit, rng: np.random.Generator) -> Array:
    """Redraw the model's counts (n_draws,) of the audit's rows, after its verdicts.

    The prior is the model's draws; or, with some chance, any share of cases (Jeffreys' prior). The
    audit's binomial likelihood weighs both, so where the two clash the audit wins.
    """
    hits, trials = audit.as_binomial()
    shares = (draws / audit.size).clip(1e-9, 1 - 1e-9)
    if_right = np.log1p(-_MODEL_WRONG) + xlogy(hits, shares) + xlog1py(trials - hits, -shares)
    if_wrong = np.log(_MODEL_WRONG) + betaln(hits + 0.5, trials - hits + 0.5) - betaln(0.5, 0.5)
    free = audit.size * rng.beta(hits + 0.5, max(trials - hits, 0) + 0.5, len(draws))
    weights = softmax(np.r_[if_right, np.full(len(draws), if_wrong)])
    return rng.choice(np.r_[draws, free], len(draws), p=weights).round().clip(*audit.limits)

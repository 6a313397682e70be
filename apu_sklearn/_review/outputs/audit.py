"""A random draw of the open rows, and the count that rests on nothing but that draw."""

import numpy as np
from scipy import stats

from ..._estimates.rates import Estimate
from ..._utils.typing import Array

# The part of the draw that is uniform. It bounds every row's weight, and with that the interval,
# where the model has missed a whole kind.
_UNIFORM = 0.8


def draw_audit(chances: Array, n: int, seed: int) -> tuple[Array, Array]:
    """Draw n of the rows with these chances (n_rows,). Return them, and their chances of that."""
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


def audited_count(
    chances: Array, drawn: Array, y: Array, draw_chances: Array, found: int
) -> Estimate:
    """Add to the cases `found` elsewhere those among the rows that an audit was drawn from.

    `chances` (n_rows,) have not seen the audit, and `drawn` picks its rows among them, whose
    verdicts are y. The estimate is the chances' sum plus each residual over its draw chance.
    """
    size, seen = len(chances), int(y.sum())
    if len(y) == size:
        return Estimate.exactly(found + seen)
    residuals = (y - chances[drawn]) / draw_chances
    total = float(np.clip(chances.sum() + residuals.sum(), seen, size - len(y) + seen))
    variance = (1 - draw_chances) @ (residuals - residuals.mean()) ** 2
    # A normal interval fails when cases are rare. As in Jeffreys' interval, half a verdict of each
    # sort is added, at the greatest weight; and the share gets a beta distribution.
    heaviest = (1 / draw_chances).max()
    mean = (total + heaviest / 2) / (size + heaviest)
    variance = (variance + heaviest * (heaviest - 1) / 2) / (size + heaviest) ** 2
    count = max(mean * (1 - mean) / max(variance, 1e-12) - 1, 1)
    low, high = size * stats.beta.ppf([0.025, 0.975], mean * count, (1 - mean) * count)
    low, high = np.clip(
        [np.floor(min(low, total)), np.ceil(max(high, total))], seen, size - len(y) + seen
    )
    return Estimate(found + total, float(found + low), float(found + high))

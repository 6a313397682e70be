"""How much a period's cases cluster by entity, beyond what their scores foretell.

A stolen card is used several times, and an order is sent back whole. So in each period, an entity
adds its own normal effect to the log-odds of its rows. The variance of that effect says how far a
verdict on one row should move the entity's others.
"""

from typing import NamedTuple

import numpy as np

from ..._utils.types import Array
from ..data.keys import EMPTY, joint_keys

# Pairs of cases are few, so only their excess beyond so many standard errors counts.
_STANDARD_ERRORS = 2.0


def same_entity(first: Array, second: Array) -> Array:
    """Mark the pairs (n_first, n_second) of equal keys. An empty cell equals no other."""
    return np.asarray((first[:, None] == second) & (second != EMPTY))


class Past(NamedTuple):
    """Some rows of earlier periods, with a vector (n_samples,) for each field."""

    period: Array
    #: p, the chance of being a case; and y, which marks the known cases.
    chances: Array
    is_case: Array
    is_reviewed: Array
    #: w, the number of the table's rows that each stands for.
    counts: Array

    def expected(self) -> Array:
        """Return m, the chance of being a known case.

        Only a share of the cases is known, which depends on a row's period and on whether it was
        reviewed. So p is scaled to sum to the known cases within each such group.
        """
        groups = 2 * self.period + self.is_reviewed
        seen, foretold = (
            np.bincount(groups, self.counts * own) for own in (self.is_case, self.chances)
        )
        return np.minimum(self.chances * (seen / foretold.clip(1e-12))[groups], 1)


def entity_variance(keys: Array, past: Past) -> float:
    """Return the variance u of the effects of some rows' entities, from their keys (n_samples,).

    With the slope ``d = m·(1 − p)``, two rows of one entity and period have about
    ``E[(yᵢ − mᵢ)·(yⱼ − mⱼ)] = (exp(u) − 1)·dᵢ·dⱼ``. Both sides are summed over such pairs, with the
    weights wᵢ·wⱼ. With no effect, the left sum has the variance
    ``Σ wᵢ²·mᵢ·(1 − mᵢ)·wⱼ²·mⱼ·(1 − mⱼ)``.
    """
    period = past.period.astype(np.int64)
    members = np.unique(joint_keys(keys, period), return_inverse=True)[1]
    w, m = past.counts * (keys != EMPTY), past.expected()

    def over_pairs(terms: Array) -> float:
        """Return ``Σ termᵢ·termⱼ`` over each entity's pairs, as ``((Σ term)² − Σ term²) / 2``."""
        return float(np.sum(np.bincount(members, terms) ** 2 - np.bincount(members, terms**2)) / 2)

    excess = over_pairs(w * (past.is_case - m))
    noise = np.sqrt(max(over_pairs(w**2 * m * (1 - m)), 0))
    # One pair is added to the slopes' sum, so that a lone pair of unlikely cases proves little.
    slopes = over_pairs(w * m * (1 - past.chances)) + 1
    return float(np.log1p(max(excess - _STANDARD_ERRORS * noise, 0) / slopes))

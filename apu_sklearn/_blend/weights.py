"""Weighing models against each other on their held-out scores."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from scipy.optimize import minimize

from .._learning.tuning import near_best
from .._sets.sets import Samples
from .._utils.typing import Array
from .member import Ensemble, Member

# The ridge penalty that shrinks the weights towards equality, in units of the held-out noise.
_SHRINKAGE = 3.0
# A model that flags rows like P has a noisier held-out risk, and would more often win by luck. So
# a mixture is judged by its risk plus this many standard errors.
_STANDARD_ERRORS = 2.0
# A smaller weight is not worth the time that the model takes to predict.
_LEAST_WEIGHT = 0.01


def _pruned(weights: Array) -> Array:
    weights = np.where(weights >= min(_LEAST_WEIGHT, weights.max()), weights, 0)
    return weights / weights.sum()


def average_near_best(scored: Sequence[tuple[float, Member]]) -> Member:
    """Average (risk, candidate) pairs under weights that fall exponentially with the risk."""
    risks, candidates = np.array([risk for risk, _ in scored]), [member for _, member in scored]
    best = candidates[int(np.argmin(risks))]
    weights = _pruned(near_best(risks, best.held_out.noise))
    average = Ensemble([c.standardised() for c in candidates], weights).standardised()
    return replace(best, terms=average.terms, held_out=average.held_out)


def stacking_weights(members: Sequence[Member]) -> Array:
    """Return the weights w (n_members,) that minimise ``risk(Σ w·member)/noise + shrinkage·|w|²``.

    They are not negative, and sum to 1. `noise` is the sampling variance of the held-out risk.
    """
    count = len(members)

    def objective(weights: Array) -> float:
        risk = Ensemble(members, weights).held_out.ranking_risk(_STANDARD_ERRORS)
        return risk / members[0].held_out.noise + _SHRINKAGE * float(weights @ weights)

    found = minimize(
        objective,
        np.full(count, 1 / count),
        method="SLSQP",
        bounds=[(0, 1)] * count,
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
        options={"ftol": 1e-4, "eps": 1e-5},
    )
    return _pruned(found.x)


def weigh(members: Sequence[Member], validation: Samples, even_share: float) -> Ensemble:
    """Return the members' best mixture on the `validation` rows, with a variance of 1.

    Each member holds scores (n_rows,) for all the rows of each set, and the weights have the shape
    (n_members,). Members that only labels can judge get no weight yet. The share `even_share` of
    the weight goes equally to the members that learn from growth, whatever their risk.
    """
    is_stacked = np.array([not member.name.startswith("Labels") for member in members])
    stacked = [
        replace(m, held_out=m.held_out.on(validation)) for m in compress(members, is_stacked)
    ]
    weights = np.zeros(len(members))
    weights[is_stacked] = stacking_weights(stacked)
    even = is_stacked & ~np.array([member.follows_P for member in members])
    weights = (1 - even_share) * weights + even_share * even / even.sum()
    return Ensemble(members, weights).standardised()

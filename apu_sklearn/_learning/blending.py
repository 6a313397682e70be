"""Weighing models against each other on their held-out scores."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from .._estimates.held_out import HeldOut
from .._utils.typing import Array
from .learner import Member
from .tuning import near_best

# The pull of the methods' weights towards equality, as a multiple of the held-out noise.
_EVEN_PULL = 3.0
# A model that flags rows like P has a noisier held-out risk, and would more often win by luck. So
# a mixture is judged by its risk plus this many standard errors.
_CAUTION = 2.0
# A smaller weight is not worth the time that the model takes to predict.
_LEAST_WEIGHT = 0.01


def _pruned(weights: Array) -> Array:
    weights = np.where(weights >= min(_LEAST_WEIGHT, weights.max()), weights, 0)
    return weights / weights.sum()


def _weighted_sum(held_outs: Sequence[HeldOut], weights: Array) -> HeldOut:
    first, *others = (held_out.values for held_out in held_outs)
    return held_outs[0].with_values(first.map(lambda *values: weights @ np.array(values), *others))


def weighted_sum(members: Sequence[Member], weights: Array) -> Member:
    """Return the weighted sum of the members."""
    terms = [
        (w * v, model) for m, w in zip(members, weights, strict=True) if w for v, model in m.terms
    ]
    return Member(terms, _weighted_sum([m.held_out for m in members], weights))


def mix(members: Sequence[Member], weights: Array) -> Member:
    """Return the weighted sum of the members, standardised."""
    return weighted_sum(members, weights).standardised()


def average_near_best(scored: Sequence[tuple[float, Member]]) -> Member:
    """Average the candidates that their held-out risks cannot tell from the best."""
    risks, candidates = np.array([risk for risk, _ in scored]), [member for _, member in scored]
    best = candidates[int(np.argmin(risks))]
    weights = _pruned(near_best(risks, best.held_out.noise))
    average = mix([candidate.standardised() for candidate in candidates], weights)
    return replace(best, terms=average.terms, held_out=average.held_out)


def stacking_weights(held_outs: Sequence[HeldOut]) -> Array:
    """Return the convex weights whose mixture has the least held-out risk, drawn towards equal."""
    count = len(held_outs)

    def objective(weights: Array) -> float:
        risk = _weighted_sum(held_outs, weights).ranking_risk(_CAUTION)
        return risk / held_outs[0].noise + _EVEN_PULL * float(weights @ weights)

    found = minimize(
        objective,
        np.full(count, 1 / count),
        method="SLSQP",
        bounds=[(0, 1)] * count,
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
        options={"ftol": 1e-4, "eps": 1e-5},
    )
    return _pruned(found.x)

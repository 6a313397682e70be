"""Weighing models against each other on their held-out scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from ._estimates import HeldOut
from ._models import Blend, LinearScore, Score
from ._typing import Array

# Both are multiples of the held-out noise: the gap in risk at which a candidate's weight falls by
# a factor e, and the pull of the methods' weights towards equality.
_TEMPERATURE, _EVEN_PULL = 0.5, 3.0
# A model that flags rows like P has a noisier held-out risk, and would more often win by luck. So
# a mixture is judged by its risk plus this many standard errors.
_CAUTION = 2.0
# A smaller weight is not worth the time that the model takes to predict.
_LEAST_WEIGHT = 0.01


@dataclass(frozen=True)
class Scored:
    """A weighted sum of models, and the held-out scores that go with it."""

    terms: list[tuple[float, Score]]
    held_out: HeldOut

    def rescaled(self, slope: float) -> "Scored":
        """Multiply the scores by `slope`."""
        return Scored([(slope * w, m) for w, m in self.terms], self.held_out.rescaled(slope, 0))

    def standardised(self) -> "Scored":
        """Give the scores a variance of 1 on the target."""
        return self.rescaled(1 / (self.held_out.moments()[1] or 1))

    def model(self, offset: float) -> Blend:
        """Return the sum as one function, in which models of the same features are merged."""
        merged: dict[int, LinearScore] = {}
        others = []
        for weight, model in self.terms:
            if not isinstance(model, LinearScore):
                others.append((weight, model))
                continue
            part = model.rescaled(weight, 0)
            if known := merged.get(id(model.features)):
                part = LinearScore(
                    part.features, part.coef + known.coef, part.intercept + known.intercept
                )
            merged[id(model.features)] = part
        weights, parts = zip(*[(1.0, model) for model in merged.values()], *others, strict=True)
        return Blend(parts, np.array(weights), offset)


def _pruned(weights: Array) -> Array:
    weights = np.where(weights >= min(_LEAST_WEIGHT, weights.max()), weights, 0)
    return weights / weights.sum()


def _weighted_sum(held_outs: Sequence[HeldOut], weights: Array) -> HeldOut:
    by_set = zip(*(held_out.values for held_out in held_outs), strict=True)
    return held_outs[0].with_values([weights @ np.array(values) for values in by_set])


def mix(members: Sequence[Scored], weights: Array) -> Scored:
    """Return the weighted sum of the members, standardised."""
    terms = [t for m, w in zip(members, weights, strict=True) if w for t in m.rescaled(w).terms]
    return Scored(terms, _weighted_sum([m.held_out for m in members], weights)).standardised()


def average_near_best(candidates: Sequence[Scored], risks: Array) -> Scored:
    """Average the candidates that the held-out risk cannot tell from the best."""
    weights = _pruned(softmax(-risks / (_TEMPERATURE * candidates[0].held_out.noise)))
    return mix([candidate.standardised() for candidate in candidates], weights)


def stacking_weights(members: Sequence[Scored]) -> Array:
    """Return the convex weights whose mixture has the least held-out risk, drawn towards equal."""
    held_outs, count = [member.held_out for member in members], len(members)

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

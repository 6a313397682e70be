"""The base estimators with their held-out scores, and the weights of their sum."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from scipy.optimize import minimize

from .._linear.fitted import Blend, DecisionFunction, LinearScore
from .._linear.held_out import HeldOut
from .._linear.tuning import near_best
from .._utils.types import Array
from .._validation.sets import Samples

# --------------------------------------------------------------------------------------------------
# The blend's base estimators, and their weighted sum.
# --------------------------------------------------------------------------------------------------

#: A sum of models, each with its factor.
Terms = list[tuple[float, DecisionFunction]]


@dataclass(frozen=True)
class Learner:
    """One method's model, and the held-out scores that go with it."""

    #: Unique within a blend.
    name: str
    terms: Terms
    held_out: HeldOut
    #: Its best model and that model's penalty, as the user is shown them.
    description: str = ""
    alpha: float = np.nan
    #: Whether it learns mostly from P, and not from what grew in U_te.
    follows_P: bool = False
    #: Whether it learns from U_te's labels, so that only those can judge it.
    is_supervised: bool = False

    def standardised(self) -> "Learner":
        """Give the scores a variance of 1 on the target."""
        slope = 1 / (self.held_out.moments()[1] or 1)
        terms = [(slope * w, model) for w, model in self.terms]
        return replace(self, terms=terms, held_out=self.held_out.rescaled(slope, 0))


@dataclass(frozen=True)
class Ensemble:
    """``Σ weight·learner + offset``. The learners stay apart, so any step can weigh them again."""

    learners: Sequence[Learner]
    weights: Array
    offset: float = 0.0

    @property
    def held_out(self) -> HeldOut:
        """The sum's held-out scores."""
        first, *others = (learner.held_out.values for learner in self.learners)
        values = first.map(lambda *each: self.weights @ np.array(each) + self.offset, *others)
        return self.learners[0].held_out.with_values(values)

    @property
    def terms(self) -> Terms:
        """The models of the base estimators that carry weight."""
        weighted = zip(self.weights, self.learners, strict=True)
        return [(w * v, model) for w, learner in weighted if w for v, model in learner.terms]

    def rescaled(self, slope: float, offset: float = 0.0) -> "Ensemble":
        """Return ``slope·self + offset``."""
        return Ensemble(self.learners, slope * self.weights, slope * self.offset + offset)

    def plus(self, learners: Sequence[Learner], weights: Array) -> "Ensemble":
        """Add weight to some base estimators, which may be new ones."""
        named = {learner.name: learner for learner in (*self.learners, *learners)}
        total = dict.fromkeys(named, 0.0)
        for learner, weight in zip(
            (*self.learners, *learners), (*self.weights, *weights), strict=True
        ):
            total[learner.name] += weight
        return Ensemble(list(named.values()), np.array(list(total.values())), self.offset)

    def standardised(self) -> "Ensemble":
        """Give the sum a variance of 1 on the target."""
        return self.rescaled(1 / (self.held_out.moments()[1] or 1))

    def model(self) -> Blend:
        """Return the function to save. Models of the same features are merged, for speed."""
        merged: dict[int, LinearScore] = {}
        others = []
        for weight, model in self.terms:
            if not isinstance(model, LinearScore):
                others.append((weight, model))
                continue
            part = model.rescaled(weight, 0)
            if known := merged.get(id(model.features)):
                part = replace(
                    part, coef=part.coef + known.coef, intercept=part.intercept + known.intercept
                )
            merged[id(model.features)] = part
        terms: Terms = [*((1.0, model) for model in merged.values()), *others]
        return Blend(tuple(m for _, m in terms), np.array([w for w, _ in terms]), self.offset)


# --------------------------------------------------------------------------------------------------
# Weighing models against each other on their held-out scores.
# --------------------------------------------------------------------------------------------------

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


def average_near_best(scored: Sequence[tuple[float, Learner]]) -> Learner:
    """Average (risk, candidate) pairs under weights that fall exponentially with the risk."""
    risks, candidates = np.array([risk for risk, _ in scored]), [learner for _, learner in scored]
    best = candidates[int(np.argmin(risks))]
    weights = _pruned(near_best(risks, best.held_out.noise))
    average = Ensemble([c.standardised() for c in candidates], weights).standardised()
    return replace(best, terms=average.terms, held_out=average.held_out)


def stacking_weights(learners: Sequence[Learner]) -> Array:
    """Return the w (n_learners,) that minimises ``risk(Σ w·learner)/noise + shrinkage·|w|²``.

    They are not negative, and sum to 1. `noise` is the sampling variance of the held-out risk.
    """
    count = len(learners)

    def objective(weights: Array) -> float:
        risk = Ensemble(learners, weights).held_out.ranking_risk(_STANDARD_ERRORS)
        return risk / learners[0].held_out.noise + _SHRINKAGE * float(weights @ weights)

    found = minimize(
        objective,
        np.full(count, 1 / count),
        method="SLSQP",
        bounds=[(0, 1)] * count,
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
        options={"ftol": 1e-4, "eps": 1e-5},
    )
    return _pruned(found.x)


def weigh(learners: Sequence[Learner], validation: Samples, even_share: float) -> Ensemble:
    """Return the base estimators' best mixture on the `validation` rows, with a variance of 1.

    Each base estimator holds scores (n_samples,) for all the rows of each set, and the weights have
    the shape (n_learners,). Base estimators that only labels can judge get no weight yet. The share
    `even_share` of the weight goes equally to the base estimators that learn from growth, whatever
    their risk.
    """
    is_stacked = np.array([not learner.is_supervised for learner in learners])
    stacked = [
        replace(m, held_out=m.held_out.on(validation)) for m in compress(learners, is_stacked)
    ]
    weights = np.zeros(len(learners))
    weights[is_stacked] = stacking_weights(stacked)
    even = is_stacked & ~np.array([learner.follows_P for learner in learners])
    weights = (1 - even_share) * weights + even_share * even / even.sum()
    return Ensemble(learners, weights).standardised()

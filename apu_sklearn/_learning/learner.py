"""The protocol of everything that can join the blend."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from .._estimates.held_out import HeldOut
from .._models.fitted import Blend, DecisionFunction, LinearScore
from .._sets.folds import Folds
from .._utils.typing import Array


@dataclass(frozen=True)
class Member:
    """A weighted sum of models, and the held-out scores that go with it."""

    terms: list[tuple[float, DecisionFunction]]
    held_out: HeldOut
    #: The method, its best model and that model's penalty, as the user is shown them.
    method: str = ""
    description: str = ""
    alpha: float = np.nan

    def rescaled(self, slope: float) -> "Member":
        """Multiply the scores by `slope`."""
        terms = [(slope * w, model) for w, model in self.terms]
        return replace(self, terms=terms, held_out=self.held_out.rescaled(slope, 0))

    def standardised(self) -> "Member":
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


class Learner(Protocol):
    """A way to learn the target."""

    def learn(self, folds: Folds, negative_weights: Array, blank: HeldOut) -> list[Member]:
        """Return models with their held-out scores, on the rows and priors of `blank`.

        `negative_weights` makes U_tr stand for the negatives in each fold.
        """

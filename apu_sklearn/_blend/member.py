"""The blend's members, and their weighted sum."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._estimates.held_out import HeldOut
from .._models.fitted import Blend, DecisionFunction, LinearScore
from .._utils.typing import Array

#: A sum of models, each with its factor.
Terms = list[tuple[float, DecisionFunction]]


@dataclass(frozen=True)
class Member:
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

    def standardised(self) -> "Member":
        """Give the scores a variance of 1 on the target."""
        slope = 1 / (self.held_out.moments()[1] or 1)
        terms = [(slope * w, model) for w, model in self.terms]
        return replace(self, terms=terms, held_out=self.held_out.rescaled(slope, 0))


@dataclass(frozen=True)
class Ensemble:
    """``Σ weight·member + offset``. The members stay apart, so any step can weigh them again."""

    members: Sequence[Member]
    weights: Array
    offset: float = 0.0

    @property
    def held_out(self) -> HeldOut:
        """The sum's held-out scores."""
        first, *others = (member.held_out.values for member in self.members)
        values = first.map(lambda *each: self.weights @ np.array(each) + self.offset, *others)
        return self.members[0].held_out.with_values(values)

    @property
    def terms(self) -> Terms:
        """The models of the members that carry weight."""
        weighted = zip(self.weights, self.members, strict=True)
        return [(w * v, model) for w, member in weighted if w for v, model in member.terms]

    def rescaled(self, slope: float, offset: float = 0.0) -> "Ensemble":
        """Return ``slope·self + offset``."""
        return Ensemble(self.members, slope * self.weights, slope * self.offset + offset)

    def plus(self, members: Sequence[Member], weights: Array) -> "Ensemble":
        """Add weight to some members, which may be new ones."""
        named = {member.name: member for member in (*self.members, *members)}
        total = dict.fromkeys(named, 0.0)
        for member, weight in zip(
            (*self.members, *members), (*self.weights, *weights), strict=True
        ):
            total[member.name] += weight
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

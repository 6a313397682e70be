"""A row's chance of being a case, from its scores and the parameters.

    p = f + (1 − f)·π·e

f is the chance of being a case of a known kind, and is logistic in the base estimators' scores.
e is the excess: the share of such rows that earlier periods do not account for. π is the share of
the excess that is cases.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..._linear.fitted import Either
from ..._utils.types import Array
from .laplace import TINY


class Scores(NamedTuple):
    """What the models say of some rows."""

    #: The log ratios of the known kinds' models, and then of growth: (n_samples, n_estimators).
    members: Array
    #: e, (n_samples,).
    excess: Array

    def take(self, rows: Array | slice) -> "Scores":
        """Return some of the rows."""
        return Scores(self.members[rows], self.excess[rows])

    @classmethod
    def joined(cls, parts: Iterable["Scores"]) -> "Scores":
        """Return the rows of several, one after another."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Coefficients(NamedTuple):
    """The parameters of one window of periods. Each chance among them is held as its log-odds."""

    #: ``logit f = level + base estimators' scores @ weights``.
    level: Array
    known_weights: Array
    growth_weight: Array
    #: π.
    case_share: Array

    @classmethod
    def from_vector(cls, theta: Array) -> "Coefficients":
        """Name the entries of a vector (n_parameters,), which lie in the order of the fields."""
        level, *known, growth, share = theta
        return cls(level, np.array(known), growth, share)

    @property
    def weights(self) -> Array:
        """All the base estimators' weights, (n_estimators,)."""
        return np.append(self.known_weights, self.growth_weight)


def known_log_odds(parameters: Coefficients, scores: Scores) -> Array:
    """Return ``logit f = level + members @ weights``, (n_samples,)."""
    return parameters.level + scores.members @ parameters.weights


def log_odds(parameters: Coefficients, scores: Scores) -> Array:
    """Return ``logit p``, (n_samples,)."""
    new = expit(parameters.case_share) * scores.excess
    return Either.of(known_log_odds(parameters, scores), new)


def known_share(parameters: Coefficients, scores: Scores) -> Array:
    """Return ``f / p``: the part of each row's chance that the known kinds give."""
    f = expit(known_log_odds(parameters, scores))
    return f / np.maximum(f + (1 - f) * expit(parameters.case_share) * scores.excess, TINY)


def log_odds_gradient(parameters: Coefficients, scores: Scores) -> Array:
    """Return the gradient (n_samples, n_parameters) of ``logit p``.

    ``∂/∂ logit f = f / p``, and ``∂/∂ logit π = π·e·(1 − π) / (p·(1 − π·e))``.
    """
    f, share = expit(known_log_odds(parameters, scores)), expit(parameters.case_share)
    new = share * scores.excess
    p = np.maximum(f + (1 - f) * new, TINY)
    by_level = f / p
    by_share = new * (1 - share) / (p * (1 - new))
    return np.column_stack([by_level, scores.members * by_level[:, None], by_share])

"""Laplace's approximation to the posterior of a model of yes/no outcomes.

A model gives each outcome's chance as a function of a few named *predictors*, each of which is
linear in the parameters. Its formula is all that a model has to supply.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.special import xlog1py, xlogy

from ..._utils.types import Array, Matrix

#: Keeps chances off 0 and 1, where their logarithms are infinite.
TINY = 1e-9
#: The deviation of a parameter that is taken as known. For a rate, it is about a percentage point.
FIXED = 0.03
# The step of the forward differences. Predictors are log-odds, so one step suits them all.
_STEP = 1e-5
# Scoring takes about ten steps. A gain in log density under the tolerance moves no result.
_MAX_STEPS, _TOLERANCE = 50, 1e-3


@dataclass(frozen=True, eq=False)
class Gaussian:
    """A normal distribution: `mean` is (n,), and `covariance` (n, n)."""

    mean: Array
    covariance: Array

    def draws(self, count: int, seed: int = 0) -> Array:
        """Return random points (count, n), in pairs around the mean."""
        noise = np.random.default_rng(seed).normal(size=(count // 2, len(self.mean)))
        return self.mean + np.r_[noise, -noise] @ self.root.T

    @cached_property
    def root(self) -> Array:
        """The symmetric R with ``R @ R.T`` equal to the covariance."""
        values, vectors = linalg.eigh(self.covariance)
        return vectors * np.sqrt(values.clip(0)) @ vectors.T


@dataclass(frozen=True)
class Outcomes:
    """Observed outcomes, and how their chances depend on the parameters θ (n_parameters,)."""

    #: Takes the predictors (n_samples,) by name, and returns the chance of a yes for each row, or
    #: for each of several outcomes of each row: (n_samples,) or (n_outcomes, n_samples). It works
    #: elementwise, so the predictors may have a further axis before the rows.
    formula: Callable[..., Array]
    #: For each predictor, the sparse matrix D (n_samples, n_parameters) that gives it as D @ θ.
    designs: dict[str, Matrix]
    #: The share of yes in each outcome, and the number of rows that it stands for.
    y: Array
    counts: Array

    def predictors(self, theta: Array) -> dict[str, Array]:
        """Return D @ θ for each design."""
        return {name: design @ theta for name, design in self.designs.items()}

    def _chances(self, predictors: dict[str, Array]) -> Array:
        return TINY + (1 - 2 * TINY) * self.formula(**predictors)

    def log_likelihood(self, theta: Array) -> float:
        """Return ``Σ count·(y·log p + (1 − y)·log(1 − p))``."""
        p = self._chances(self.predictors(theta))
        return float(np.sum(self.counts * (xlogy(self.y, p) + xlog1py(1 - self.y, -p))))

    def _chances_and_slopes(self, theta: Array) -> tuple[Array, dict[str, Array]]:
        """Return p, and its forward difference in each predictor, from one call of the formula."""
        # The first line moves no predictor, and each of the others moves one.
        steps = _STEP * np.eye(len(self.designs) + 1)[1:, :, None]
        moved = {
            name: values + step
            for (name, values), step in zip(self.predictors(theta).items(), steps, strict=True)
        }
        p, *others = np.moveaxis(self._chances(moved), -2, 0)
        return p, {name: (own - p) / _STEP for name, own in zip(moved, others, strict=True)}

    def gradient_and_information(self, theta: Array) -> tuple[Array, Array]:
        """Return the log likelihood's gradient ``Jᵀ·w·(y − p)``, and Fisher's ``Jᵀ·w·J``.

        J is ∂p/∂θ, with a row for each outcome, and ``w = count / (p·(1 − p))``.
        """
        p, slopes = self._chances_and_slopes(theta)
        jacobian = np.zeros((*p.shape, len(theta)))
        for name, (rows, columns, values) in self._entries.items():
            jacobian[..., rows, columns] += slopes[name][..., rows] * values
        is_seen = self.counts > 0
        J, p, y = jacobian[is_seen], p[is_seen], self.y[is_seen]
        weights = self.counts[is_seen] / (p * (1 - p))
        return J.T @ (weights * (y - p)), (J.T * weights) @ J

    @cached_property
    def _entries(self) -> dict[str, tuple[Array, Array, Array]]:
        entries = {name: design.tocoo() for name, design in self.designs.items()}
        return {
            name: (found.row, found.col, found.data) for name, found in entries.items() if found.nnz
        }


class Approximation(NamedTuple):
    """A posterior, and the log probability of the outcomes with the parameters integrated out."""

    posterior: Gaussian
    log_evidence: float


def approximate_posterior(outcomes: Outcomes, prior: Gaussian, start: Array) -> Approximation:
    """Find the mode by Fisher's scoring from `start`, and invert the curvature H there.

    The log evidence is ``−loss(mode) − ½·log det(prior covariance · H)``.
    """
    precision = linalg.inv(prior.covariance)

    def loss(theta: Array) -> float:
        gap = theta - prior.mean
        return float(gap @ precision @ gap / 2 - outcomes.log_likelihood(theta))

    theta, after = start, loss(start)
    for _ in range(_MAX_STEPS):
        gradient, information = outcomes.gradient_and_information(theta)
        curvature = precision + information
        step = linalg.solve(curvature, gradient - precision @ (theta - prior.mean), assume_a="pos")
        # The quadratic approximation holds for about one unit of log-odds.
        step /= max(np.abs(step).max(), 1)
        before = after
        while (after := loss(theta + step)) > before and np.abs(step).max() > 1e-6:
            step /= 2
        theta = theta + step
        if before - after < _TOLERANCE:
            break
    log_determinant = np.linalg.slogdet(prior.covariance)[1] + np.linalg.slogdet(curvature)[1]
    return Approximation(Gaussian(theta, linalg.inv(curvature)), -after - log_determinant / 2)

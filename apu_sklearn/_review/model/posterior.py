"""Learning from the verdicts of the period under review.

A row's log-odds are those of the backtest, made linear in its parameters θ, plus a Gaussian process
g that spreads each verdict to similar rows, and to those of the same entities, plus a random
effect b of each new group of rows:

    z(x) = z₀(x) + ∇z₀(x)·(θ − θ₀) + b(group of x) + g(x)

With θ, b and g written in standard normal coefficients w, that is the logistic regression
``z = z₀ + F @ w``, where F are the `features`.
"""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg
from scipy.special import expit

from ..._linear.calibration import fit_logistic
from ..._linear.kernels import kernel_matrix
from ..._utils.compute import row_blocks
from ..._utils.types import Array
from . import chances
from .chances import Coefficients, Scores
from .clusters import same_entity
from .laplace import Gaussian

# The process's deviation in log-odds where the whole chance comes from the excess. A new kind is
# mostly all cases or all harmless, so a few verdicts should settle it.
_NEW_KIND_DEVIATION = 2.5
# A new group may be mostly cases even if its rows look ordinary: log-odds of 1 lie two deviations
# above its own. But one that is larger than this share of the period is more likely drift.
SMALL_GROUP = 0.05
# Rows with useless scores still differ, so the known kinds' process keeps at least this variance.
_LEAST_VARIANCE = 1 / 3
# The process is exact for this many verdicts. Any others act through them.
_LANDMARKS = 400


class Rows(NamedTuple):
    """Rows as the posterior sees them."""

    #: The trees' columns, (n_samples, n_features).
    Z: Array
    scores: Scores
    #: The keys of their entities, (n_samples, n_entities). None stands for entities never seen.
    entities: Array | None = None
    #: The number of each row's new group, or −1. None stands for no group.
    groups: Array | None = None

    def take(self, rows: Array | slice) -> "Rows":
        """Return some of the rows."""
        keys = (None if own is None else own[rows] for own in (self.entities, self.groups))
        return Rows(self.Z[rows], self.scores.take(rows), *keys)


def column_scales(importances: Array, Z: Array) -> Array:
    """Return ``√(importance / Σ importance·variance)``, of the shape (n_kernels, n_features).

    The mean squared distance of two rows of Z is then 2, and their correlation about exp(−2).
    """
    weights = importances.clip(0)
    return np.sqrt(weights / np.maximum(weights @ Z.var(axis=0), 1e-12)[:, None])


@dataclass(frozen=True, eq=False)
class Posterior:
    """The distribution of the log-odds of the period under review."""

    #: That of the `Coefficients`, before this period's verdicts.
    prior: Gaussian
    #: Each column's scale in the distances among known kinds, and among new ones: (2, n_features).
    scales: Array
    #: The rows with verdicts, and the map from their kernel to independent features.
    landmarks: Rows
    whitening: Array
    #: That of w.
    coefficients: Gaussian
    #: The variance of an entity's own effect, for each column of entities (see `clusters`).
    entity_variances: Array = field(default_factory=lambda: np.empty(0))
    #: ``log(1 − c·F₀)``: what is added to a row's log-odds if it is not confirmed so far.
    unconfirmed_offset: float = 0.0
    #: The prior deviation of each new group's effect.
    group_deviations: tuple[float, ...] = ()

    @classmethod
    def before_verdicts(
        cls, prior: Gaussian, scales: Array, rows: Rows, **fields: Any
    ) -> "Posterior":
        """Return the backtest's own result for the period's `rows`."""
        z = chances.log_odds(Coefficients.from_vector(prior.mean), rows.scores)
        n_groups = 0 if rows.groups is None else rows.groups.max() + 1
        fields["group_deviations"] = tuple(
            max(1 - z[own].mean(), 1) / 2 * min(SMALL_GROUP / own.mean(), 1) ** 0.5
            for own in (np.asarray(rows.groups) == number for number in range(n_groups))
        )
        size = len(prior.mean) + n_groups
        standard = Gaussian(np.zeros(size), np.eye(size))
        return cls(prior, scales, rows.take(slice(0)), np.empty((0, 0)), standard, **fields)

    @property
    def prior_mean(self) -> Coefficients:
        """θ₀."""
        return Coefficients.from_vector(self.prior.mean)

    @property
    def _n_linear(self) -> int:
        return len(self.prior.mean) + len(self.group_deviations)

    @property
    def known_variance(self) -> float:
        """The known kinds' process's variance: their total weight, which magnifies their errors."""
        return max(float(self.prior_mean.known_weights.sum()), _LEAST_VARIANCE)

    def new_share(self, rows: Rows) -> Array:
        """Return ``1 − f / p``: the part of each row's chance that comes from the excess."""
        return 1 - chances.known_share(self.prior_mean, rows.scores)

    def new_deviation(self, rows: Rows) -> Array:
        """Return the deviation s of the new kinds' process at each row."""
        return _NEW_KIND_DEVIATION * self.new_share(rows)

    def _correlations(self, first: Rows, second: Rows) -> list[Array]:
        return [kernel_matrix(first.Z * s, second.Z * s, "rbf", 1.0) for s in self.scales]

    def _entity_kernels(self, first: Array | None, second: Array | None) -> dict[int, Array]:
        """Return ``u·[same entity]`` (n_first, n_second) for each column with a variance u."""
        if first is None or second is None:
            return {}
        return {
            j: variance * same_entity(first[:, j], second[:, j])
            for j, variance in enumerate(self.entity_variances)
            if variance
        }

    def kernel(self, first: Rows, second: Rows) -> Array:
        """Return the process's covariances (n_first, n_second) before any verdict.

        ``k(x, x′) = v·exp(−d²) + s(x)·s(x′)·exp(−d′²) + Σ u·[same entity]``, where v is the
        `known_variance`, d and d′ are the distances under the two `scales`, and u are the
        `entity_variances`.
        """
        if not len(second.Z):
            return np.empty((len(first.Z), 0))
        known, new = self._correlations(first, second)
        deviations = np.outer(self.new_deviation(first), self.new_deviation(second))
        shared = sum(self._entity_kernels(first.entities, second.entities).values())
        return self.known_variance * known + deviations * new + shared

    def prior_log_odds(self, rows: Rows) -> Array:
        """Return z₀, (n_samples,)."""
        return chances.log_odds(self.prior_mean, rows.scores)

    def _linear_features(self, rows: Rows) -> Array:
        """Return ``[∇z₀ @ R, deviation·[row in group]]``, (n_samples, n_linear)."""
        gradient = chances.log_odds_gradient(self.prior_mean, rows.scores)
        groups = np.full(len(gradient), -1) if rows.groups is None else rows.groups
        members = groups[:, None] == np.arange(len(self.group_deviations))
        return np.c_[gradient @ self.prior.root, members * self.group_deviations]

    def features(self, rows: Rows) -> Array:
        """Return F: the linear features, and then ``k(rows, landmarks) @ whitening``."""
        return np.c_[
            self._linear_features(rows), self.kernel(rows, self.landmarks) @ self.whitening
        ]

    @property
    def _landmark_weights(self) -> Array:
        """The a (n_landmarks,) with which the process's mean is ``k(rows, landmarks) @ a``."""
        return self.whitening @ self.coefficients.mean[self._n_linear :]

    def entity_effects(self, entities: Array) -> Array:
        """Return what the verdicts add to the log-odds of some keys (n_samples, n_entities)."""
        effects, weights = np.zeros(entities.shape), self._landmark_weights
        for block in row_blocks(len(entities), 8 * len(weights), 2**20) if len(weights) else ():
            for j, kernel in self._entity_kernels(entities[block], self.landmarks.entities).items():
                effects[block, j] = kernel @ weights
        return effects

    def log_odds(self, rows: Rows) -> Array:
        """Return ``z₀ + F @ mean(w)``, (n_samples,)."""
        linear = self._linear_features(rows) @ self.coefficients.mean[: self._n_linear]
        z = self.prior_log_odds(rows) + linear
        # The products are taken from the right, so that F is never formed.
        weights = self._landmark_weights
        new_weights = weights * self.new_deviation(self.landmarks)
        for block in row_blocks(len(z), 8 * len(weights), 2**20) if len(weights) else ():
            some = rows.take(block)
            known, new = self._correlations(some, self.landmarks)
            z[block] += self.known_variance * (known @ weights)
            z[block] += self.new_deviation(some) * (new @ new_weights)
        return z if rows.entities is None else z + self.entity_effects(rows.entities).sum(axis=1)

    def covariance(self, rows: Rows) -> Array:
        """Return that of z (n, n): ``F·cov(w)·Fᵀ``, and what the landmarks leave of k."""
        F = self.features(rows)
        at_landmarks = F[:, self._n_linear :]
        left = self.kernel(rows, rows) - at_landmarks @ at_landmarks.T
        return left + F @ self.coefficients.covariance @ F.T

    def learn(self, reviewed: Rows, y: Array) -> "Posterior":
        """Return the posterior after the verdicts y on these unconfirmed rows, from the prior."""
        if not len(y):
            return self
        landmarks = reviewed.take(np.random.default_rng(0).permutation(len(y))[:_LANDMARKS])
        values, vectors = linalg.eigh(self.kernel(landmarks, landmarks))
        # Copies of a row leave axes with nothing but rounding on them.
        kept = values > 1e-6
        draft = replace(self, landmarks=landmarks, whitening=vectors[:, kept] / values[kept] ** 0.5)
        F, offsets = draft.features(reviewed), self.prior_log_odds(reviewed)
        found = fit_logistic(
            F, y, np.ones(len(y)), offsets + self.unconfirmed_offset, np.ones(F.shape[1])
        )
        return replace(
            draft, coefficients=Gaussian(found.coefficients, linalg.inv(found.curvature))
        )

    def leave_one_out(self, reviewed: Rows, y: Array) -> Array:
        """Return the log-odds that each reviewed row would have without its own verdict y.

        One Newton step back gives ``z − v·(y − p) / (1 − v·p·(1 − p))``, with v the variance of z.
        """
        F = self.features(reviewed)
        z = self.prior_log_odds(reviewed) + F @ self.coefficients.mean
        variance = ((F @ self.coefficients.covariance) * F).sum(axis=1)
        p = expit(z + self.unconfirmed_offset)
        return z - variance * (y - p) / (1 - variance * p * (1 - p))

"""Learning from this period's verdicts.

A row's log-odds are those of the backtest's model, made linear in its parameters, plus a Gaussian
process that spreads each verdict to similar rows. Together that is one logistic regression.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.special import expit

from ..._learning.labels import fit_logistic
from ..._models.kernels import kernel_matrix
from ..._utils.blocks import row_blocks
from ..._utils.typing import Array
from .likelihood import AT_ONCE, GROWN, RATE, Gaussian, log_odds

# The process's deviation in log-odds where the whole chance comes from the excess. A new kind is
# mostly all cases or all harmless, so a few verdicts should settle it.
_NEW = 2.5
# The process is exact for this many verdicts. Any others act through them.
_LANDMARKS = 400


class Rows(NamedTuple):
    """Rows as the loop sees them. Saved models name its fields."""

    #: The trees' columns, (n_rows, n_columns).
    Z: Array
    #: Each member's score, and then the excess: (n_rows, n_members + 1).
    signals: Array

    def take(self, rows: Array | slice) -> "Rows":
        """Return some of the rows."""
        return Rows(self.Z[rows], self.signals[rows])


@dataclass(frozen=True, eq=False)
class Belief:
    """What is believed of the last period. Saved models name its fields."""

    #: The parameters before this period's verdicts.
    prior: Gaussian
    #: Each column's scale in the distances among known kinds, and among new ones: (2, n_columns).
    metrics: Array
    #: The rows with verdicts, and the map from their kernel to independent features.
    landmarks: Rows
    whitening: Array
    #: The coefficients of the `features`, which before any verdict are standard normal.
    coefficients: Gaussian

    @classmethod
    def before_verdicts(cls, prior: Gaussian, metrics: Array, rows: Rows) -> "Belief":
        """Return the backtest's own belief."""
        k = len(prior.mean)
        return cls(
            prior, metrics, rows.take(slice(0)), np.empty((0, 0)), Gaussian(np.zeros(k), np.eye(k))
        )

    @property
    def parameters(self) -> Gaussian:
        """The parameters after the verdicts."""
        root, k, found = self.prior.root, len(self.prior.mean), self.coefficients
        return Gaussian(
            self.prior.mean + root @ found.mean[:k], root @ found.covariance[:k, :k] @ root.T
        )

    @property
    def unconfirmed(self) -> float:
        """What a row's log-odds lose when it has not been confirmed so far."""
        return float(np.log1p(-expit(self.prior.mean[RATE]) * expit(self.prior.mean[AT_ONCE])))

    @property
    def steepness(self) -> float:
        """The known kinds' total weight, which magnifies their errors. It is never near 0."""
        return max(float(self.prior.mean[1:GROWN].sum()), 1 / 3)

    def new_share(self, rows: Rows) -> Array:
        """Return the part of each row's chance that comes from the excess."""
        return 1 - log_odds(self.prior.mean, rows.signals)[1][:, 0]

    def deviation(self, share: Array) -> Array:
        """Return the deviation of the new kinds' process, at rows with this `new_share`."""
        return _NEW * share

    def kernel(self, first: Rows, second: Rows) -> Array:
        """Return the process's covariances (n_first, n_second) before any verdict."""
        if not len(second.Z):
            return np.empty((len(first.Z), 0))
        known, new = (kernel_matrix(first.Z * m, second.Z * m, "rbf", 1.0) for m in self.metrics)
        deviations = (self.deviation(self.new_share(rows)) for rows in (first, second))
        return self.steepness * known + np.outer(*deviations) * new

    def features(self, rows: Rows) -> tuple[Array, Array]:
        """Return the log-odds before the verdicts, and the features (n_rows, n_features)."""
        before, gradient = log_odds(self.prior.mean, rows.signals)
        return before, np.c_[
            gradient @ self.prior.root, self.kernel(rows, self.landmarks) @ self.whitening
        ]

    def log_odds(self, rows: Rows) -> Array:
        """Return each row's log-odds after the verdicts."""
        blocks = row_blocks(len(rows.Z), 8 * (len(self.coefficients.mean) + rows.Z.shape[1]))
        parts = (self.features(rows.take(block)) for block in blocks)
        return np.concatenate([before + F @ self.coefficients.mean for before, F in parts])

    def covariance(self, rows: Rows) -> Array:
        """Return the covariance (n_rows, n_rows) of the log-odds after the verdicts."""
        F = self.features(rows)[1]
        explained = F[:, len(self.prior.mean) :]
        return (
            self.kernel(rows, rows)
            - explained @ explained.T
            + F @ self.coefficients.covariance @ F.T
        )

    def learn(self, reviewed: Rows, y: Array) -> "Belief":
        """Return the belief after these verdicts on unconfirmed rows, and no others."""
        if not len(y):
            return self.before_verdicts(self.prior, self.metrics, reviewed)
        landmarks = reviewed.take(np.random.default_rng(0).permutation(len(y))[:_LANDMARKS])
        values, vectors = linalg.eigh(self.kernel(landmarks, landmarks))
        # Copies of a row leave axes with nothing but rounding on them.
        kept = values > 1e-6
        belief = replace(
            self, landmarks=landmarks, whitening=vectors[:, kept] / np.sqrt(values[kept])
        )
        before, F = belief.features(reviewed)
        found = fit_logistic(F, y, np.ones(len(y)), before + self.unconfirmed, np.ones(F.shape[1]))
        return replace(
            belief, coefficients=Gaussian(found.coefficients, linalg.inv(found.curvature))
        )

    def left_out(self, reviewed: Rows, y: Array) -> Array:
        """Return the log-odds that each row would have without its own verdict."""
        before, F = self.features(reviewed)
        z, variance = (
            before + F @ self.coefficients.mean,
            ((F @ self.coefficients.covariance) * F).sum(axis=1),
        )
        p = expit(z + self.unconfirmed)
        return z - variance * (y - p) / (1 - variance * p * (1 - p))

"""What is known, before any counting, of the share of each period's confirmations that has come."""

from typing import NamedTuple

import numpy as np

from ..._utils.types import Array
from ..data.labels import Labels
from ..data.log import Log
from ..model.delays import Delays, period_length

# Log hazards that stand for none of the confirmations, and for all of them.
_NONE, _ALL = -25.0, 3.0
# The dates leave the delays uncertain in so many ways that matter.
_COMPONENTS = 4
# Each period's rows are taken at so many quantiles of their times.
_QUANTILES = np.linspace(0.05, 0.95, 10)


class Regime(NamedTuple):
    """One hypothesis about the delays: its prior chance, and a normal prior of the coefficients."""

    chance: float
    mean: Array
    deviation: Array


class Timing(NamedTuple):
    """A period's log hazard is ``offset + basis @ coefficients``: at present, and at its close."""

    #: (n_periods,) and (n_periods, n_coefficients).
    offset: Array
    basis: Array
    close_offset: Array
    close_basis: Array
    regimes: list[Regime]

    def moments(self) -> Array:
        """Return the coefficients' means and deviations over all regimes, (2, n_coefficients)."""
        weights, means, deviations = map(np.array, zip(*self.regimes, strict=True))
        mean = weights @ means
        return np.array([mean, np.sqrt(weights @ (deviations**2 + (means - mean) ** 2))])

    def after_close(self) -> "Timing":
        """Condition on a row's being open at its close: the hazard until then is taken off."""
        hazard = np.exp(self.offset) - np.exp(self.close_offset)
        none = np.full(len(hazard), _NONE)
        return self._replace(offset=np.log(hazard.clip(np.exp(_NONE))), close_offset=none)


# With no dates, the delays follow a Weibull curve from their first age on: the log hazard is
# ``a + k·log(periods since that age)``. Either most come at that age, or they trickle in for long.
_UNDATED_REGIMES = [
    Regime(0.6, np.array([1.0, 1.0]), np.array([0.6, 0.4])),
    Regime(0.4, np.array([-1.5, 1.3]), np.array([1.3, 0.5])),
]


def undated_timing(labels: Labels) -> Timing:
    """Let the delays start at the youngest age at which any row is confirmed."""
    n_periods = len(labels.names)
    if n_periods == 1:
        regimes = [Regime(1.0, np.zeros(1), np.ones(1))]
        return Timing(
            np.full(1, _ALL), np.zeros((1, 1)), np.full(1, _ALL), np.zeros((1, 1)), regimes
        )
    latest = labels.period[labels.confirmed].max(initial=-1)
    steps = latest + 1 - np.arange(n_periods)
    offset = np.where(steps > 0, 0, _NONE)
    basis = np.c_[np.ones(n_periods), np.log(steps.clip(1))] * (steps > 0)[:, None]
    # Each period looked at its close as the last one does now.
    last = np.full(n_periods, -1)
    return Timing(offset, basis, offset[last], basis[last], _UNDATED_REGIMES)


def dated_timing(log: Log, delays: Delays, positions: Array) -> Timing:
    """Summarise the chain ladder's draws by their mean and their principal components.

    `positions` are a sample of each period's rows.
    """
    assert log.edges is not None and log.confirmations is not None
    labels, length = log.labels, period_length(log)
    times, periods = log.arguments.times.values[positions], labels.period[positions]
    quantiles = np.tile(log.edges[:-1, None], len(_QUANTILES))
    order = np.argsort(periods, kind="stable")
    distinct, starts = np.unique(periods[order], return_index=True)
    quantiles[distinct] = [
        np.quantile(own, _QUANTILES) for own in np.split(times[order], starts[1:])
    ]
    horizon = log.confirmations.horizon
    closes = np.r_[log.edges[1:-1].clip(max=horizon), horizon]
    ages = np.r_[horizon - quantiles, closes[:, None] - quantiles] / length
    log_hazards = np.log(-np.log1p(-delays.at(ages).clip(1e-6, 1 - 1e-4)))
    mean = log_hazards.mean(axis=0)
    _, spreads, axes = np.linalg.svd(log_hazards - mean, full_matrices=False)
    basis = (axes.T * spreads)[:, :_COMPONENTS] / np.sqrt(len(log_hazards))
    (offset, close_offset), (basis, close_basis) = np.split(mean, 2), np.split(basis, 2)
    regimes = [Regime(1.0, np.zeros(basis.shape[1]), np.ones(basis.shape[1]))]
    return Timing(offset, basis, close_offset, close_basis, regimes)

"""How many cases there are, found or not."""

import numpy as np
from scipy.special import expit

from ..._estimates.rates import Z95, Estimate
from ..._utils.typing import Array
from ..data.labels import Labels
from ..model.chances import Parameters, share_arrived
from ..model.laplace import Gaussian
from ..model.posterior import Posterior, Rows

# What the model's own form adds to the doubt about the cases not found, in log-odds. It grows
# with the steepness, since the count of a steep model rests on the far tail of its curve.
_MODEL_ERROR = 0.1
# So many of the open rows stand for all of them in the interval.
_ROWS = 100


def _summary(draws: Array) -> Estimate:
    return Estimate(*map(float, np.quantile(draws, [0.5, 0.025, 0.975])))


def count_cases(posterior: Posterior, rows: Rows, z: Array, found: int) -> Estimate:
    """Add to the cases `found` those among the open rows, whose log-odds z are (n_rows,)."""
    if not len(z):
        return Estimate.exactly(found)
    # Even steps through the rows' summed chances pick rows that each stand for as many cases.
    p, order = expit(z) + 1e-12, np.argsort(z)
    value = float(p.sum())
    some = order[np.searchsorted(np.cumsum(p[order]), (np.arange(_ROWS) + 0.5) / _ROWS * value)]
    sizes = value / _ROWS / p[some]
    rng, doubt = (
        np.random.default_rng(0),
        posterior.covariance(rows.take(some)) + (_MODEL_ERROR * posterior.known_variance**2) ** 2,
    )
    chances = expit(Gaussian(z[some], doubt).draws())
    totals = chances @ sizes
    totals = rng.normal(
        totals * value / np.median(totals), np.sqrt(chances * (1 - chances) @ sizes)
    )
    low, high = np.quantile(totals, [0.025, 0.975]).round().clip(0, len(z)).tolist()
    return Estimate(found + value, found + min(low, value), found + max(high, value))


def confirmation_rate(parameters: Gaussian, z: float = Z95) -> Estimate:
    """Return the share of known kinds' cases that is in the end confirmed, within z deviations."""
    mean = Parameters.from_vector(parameters.mean).rate
    deviation = np.sqrt(Parameters.from_vector(parameters.covariance.diagonal()).rate)
    return Estimate(*map(float, expit(mean + z * deviation * np.array([0, -1, 1]))))


def earlier_cases(labels: Labels, parameters: Gaussian) -> list[Estimate]:
    """Count each earlier period's cases from the share of them that has been confirmed by now."""
    count, kept = len(labels.names), labels.period >= 0
    found, unreviewed, n_open = (
        np.bincount(labels.period[kept & marks], minlength=count)
        for marks in (labels.found, labels.confirmed & (labels.verdicts != 1), labels.is_open)
    )
    drawn, rng = Parameters.from_vector(parameters.draws().T), np.random.default_rng(0)
    estimates = []
    for period in range(count - 1):
        share = expit(drawn.rate) * share_arrived(drawn.at_once, drawn.hazard, count - 1 - period)
        # The half is Jeffreys' prior, so that none confirmed does not prove that there are none.
        missed = rng.negative_binomial(unreviewed[period] + 0.5, share.clip(1e-9))
        estimates.append(_summary(found[period] + np.minimum(missed, n_open[period])))
    return estimates

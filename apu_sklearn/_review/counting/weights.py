"""Weighing the scores by the confirmations and the verdicts of the backtest.

The likelihood is that of `formula`, with each row as a stratum of its own and p as in `chances`.
Each window of periods has its own level, weights and π, which the prior keeps alike.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.special import expit, logit

from ..._linear.fitted import Either
from ..._utils.types import Array, Matrix
from ..._validation.sets import UNKNOWN
from ..model.backtest import Evidence
from ..model.laplace import FIXED, Gaussian, Outcomes, approximate_posterior
from .formula import Predictors, observed, outcome_chances, share_from_hazard
from .strata import Strata
from .timing import Timing


class _WindowPrior(NamedTuple):
    """The normal prior of a parameter that each window has its own value of."""

    mean: float
    #: Standard deviations: of what all windows share, of a random walk's step from one window to
    #: the next, and of each window's independent part.
    shared: float
    step: float = 0.0
    own: float = 0.0


# Cases are from 1 in 3,000 rows to most of them, and their odds move by a fifth in a window.
_LEVEL = _WindowPrior(-3.0, 2.5, step=0.18)
# The known kinds' models each estimate the same log ratio, so their weights sum to about 1.
_KNOWN_WEIGHTS = _WindowPrior(1.0, 0.25, step=0.05)
# One wave of growth says little of the next, so these two do not walk.
_GROWTH_WEIGHT = _WindowPrior(0.15, 0.2, own=0.1)
_CASE_SHARE = _WindowPrior(-1.5, 1.5, own=1.5)
# The mean and deviation of the log-odds of c, and of what two things add to them.
_RATES = {
    "rate": (-0.85, 1.5),  # from 2% to 90%
    "new_rate": (0.0, 1.5),  # a new kind may go unnoticed outside
    "stopped": (0.0, 3.0),  # a review may stop the case
}
# Reviewed rows were picked by a model that had seen other verdicts, so they hold more cases than
# their scores show. At this weight a verdict counts about as much as a row that can only be
# confirmed.
_VERDICT_WEIGHT = 0.4


def window_prior(n_windows: int, n_members: int) -> Gaussian:
    """Return the prior of each window's level, weights and π, one window after another.

    Between the windows i and j, a parameter's covariance is
    ``shared² + min(i, j)·step² + [i = j]·own²``.
    """
    n_known = n_members - 1
    known = _KNOWN_WEIGHTS._replace(mean=_KNOWN_WEIGHTS.mean / n_known)
    mean, shared, step, own = np.array([_LEVEL, *[known] * n_known, _GROWTH_WEIGHT, _CASE_SHARE]).T
    windows = np.arange(n_windows)
    covariance = (
        np.kron(np.ones((n_windows, n_windows)), np.diag(shared**2))
        + np.kron(np.minimum.outer(windows, windows), np.diag(step**2))
        + np.kron(np.eye(n_windows), np.diag(own**2))
    )
    return Gaussian(np.tile(mean, n_windows), covariance)


def outcomes_of(evidence: Evidence, timing: Timing) -> Outcomes:
    """Return the rows' outcomes. The last window's verdicts are left to the `Posterior`.

    The parameters are those of each window, then the `_RATES`, and then the timing's.
    """
    scores, window, period, counts, confirmed, verdicts, _ = evidence
    verdicts, zeros = np.where(window < window.max(), verdicts, UNKNOWN), np.zeros(len(counts))
    strata = Strata(*[zeros] * len(Strata._fields))._replace(
        open=1.0 * ((verdicts == UNKNOWN) & ~confirmed),
        confirmed=1.0 * ((verdicts == UNKNOWN) & confirmed),
        harmless=1.0 * (verdicts == 0),
        cases=1.0 * (verdicts == 1),
        cases_confirmed=1.0 * ((verdicts == 1) & confirmed),
    )
    inputs, ones = np.c_[zeros + 1, scores.members], np.ones((len(counts), 1))
    width = inputs.shape[1] + 1
    n_own = (window.max() + 1) * width

    def design(values: Array, first: Array | int) -> Matrix:
        """Put each row's values into the columns from its `first` on."""
        rows, columns = np.indices(values.shape)
        places = rows.ravel(), (columns.T + first).T.ravel()
        shape = len(counts), n_own + len(_RATES) + timing.basis.shape[1]
        return sparse.csr_matrix((values.ravel(), places), shape)

    designs = {
        "known": design(inputs, window * width),
        "share": design(ones, (window + 1) * width - 1),
        **{name: design(ones, n_own + place) for place, name in enumerate(_RATES)},
        "at_close": design(timing.close_basis[period], n_own + len(_RATES)),
        "arrived": design(timing.basis[period], n_own + len(_RATES)),
    }

    def formula(known: Array, share: Array, stopped: Array, **sums: Array) -> Array:
        case = Either.of(known, expit(share) * scores.excess)
        sums["at_close"] = sums["at_close"] + timing.close_offset[period]
        sums["arrived"] = sums["arrived"] + timing.offset[period]
        given = Predictors(case, reviewed_rate=sums["rate"] + stopped, picked=zeros, **sums)
        return outcome_chances(given, strata._replace(new_share=1 - expit(known) / expit(case)))

    successes, trials = observed(strata)
    weights = np.outer([1, _VERDICT_WEIGHT, 1, 1], counts)
    return Outcomes(formula, designs, successes, trials * weights)


def fit_weights(evidence: Evidence, timing: Timing, rate: float | None) -> tuple[Gaussian, float]:
    """Return the last window's `Coefficients` before its own verdicts, and ``log(1 − c·F₀)``.

    `rate` is c, if it is known.
    """
    timing, rates = timing.after_close() if evidence.only_open else timing, dict(_RATES)
    if rate is not None:
        rates["rate"] = float(logit(min(rate, 0.999))), FIXED
    outcomes, n_windows = outcomes_of(evidence, timing), evidence.window.max() + 1
    windows = window_prior(n_windows, evidence.scores.members.shape[1])
    n_own, width = len(windows.mean), len(windows.mean) // n_windows

    def fit(start: Array | None) -> Gaussian:
        mean, deviation = np.c_[np.transpose(list(rates.values())), timing.moments()]
        covariance = linalg.block_diag(windows.covariance, np.diag(deviation**2))
        prior = Gaussian(np.r_[windows.mean, mean], covariance)
        if start is None:
            # Each level starts where half of the cases would be confirmed.
            start, share = prior.mean.copy(), np.average(evidence.confirmed, 0, evidence.counts)
            start[:n_own:width] = logit(np.clip(2 * share, 1e-4, 0.5))
        return approximate_posterior(outcomes, prior, start).posterior

    # Reviewed cases are confirmed like the rest, unless they fall two standard errors short.
    found, place = fit(None), n_own + list(rates).index("stopped")
    if found.mean[place] > -2 * np.sqrt(found.covariance[place, place]):
        rates["stopped"] = 0.0, FIXED
        found = fit(found.mean)
    hazard = timing.close_offset[-1] + timing.close_basis[-1] @ found.mean[n_own + len(rates) :]
    unconfirmed = float(np.log1p(-expit(found.mean[n_own]) * share_from_hazard(hazard)))
    last = slice(n_own - width, n_own)
    return Gaussian(found.mean[last], found.covariance[last, last]), unconfirmed

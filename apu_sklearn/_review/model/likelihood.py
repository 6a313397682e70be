"""Weighing the scores by the confirmations and the verdicts of the backtest.

A row is a known kind of case with the chance f, and a new kind with ``n = (1 − f)·π·e`` (see
`chances`). These are in the end confirmed at the rates c and c′, and the share F(age) of the
confirmations has come by now. There are three sorts of outcome:

    a row with no verdict is confirmed      (c·f + c′·n)·F(age)
    a verdict is a yes                      f + n, however the row was picked
    a reviewed case is confirmed            (c·f + c′·n)·F(age) / (f + n), at rates of their own

Each window of periods has its own level, weights and π, which the prior keeps alike.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.special import expit, logit

from ..._sets.labels import UNKNOWN
from ..._utils.typing import Array, Matrix
from .chances import Scores, share_arrived
from .laplace import FIXED, TINY, Gaussian, Outcomes, approximate_posterior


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
# The mean and deviation of each parameter of the confirmations, in the order of `Parameters`.
_CONFIRMATION_PRIORS = {
    "rate": (-0.85, 1.5),  # from 2% to 90%
    "new_rate": (0.0, 1.5),  # a new kind may go unnoticed outside
    "reviewed_rate": (0.0, 3.0),  # a review may stop the case
    "at_once": (-2.0, 2.0),  # from none to most
    "hazard": (2.0, 1.5),  # most come in the next period
}
# Log-odds that stand for certainty.
_CERTAIN = 20.0
# Reviewed rows were picked by a model that had seen other verdicts, so they hold more cases than
# their scores show. At this weight a verdict counts about as much as a row that can only be
# confirmed.
_VERDICT_WEIGHT = 0.4


@dataclass(frozen=True)
class Evidence:
    """The backtest's rows, with a vector (n_rows,) for each field."""

    #: From models that have not seen the row.
    scores: Scores
    #: From 0. The last window is the period under review.
    window: Array
    age: Array
    #: The number of the table's rows that each stands for.
    counts: Array
    confirmed: Array
    verdicts: Array

    @property
    def n_windows(self) -> int:
        """The number of windows."""
        return int(self.window.max()) + 1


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


def _with_confirmations(windows: Gaussian, fixed: dict[str, float]) -> Gaussian:
    """Append the confirmations' parameters to a prior. Those in `fixed` are taken as known."""
    priors = _CONFIRMATION_PRIORS | {name: (value, FIXED) for name, value in fixed.items()}
    mean, deviation = np.array(list(priors.values())).T
    covariance = linalg.block_diag(windows.covariance, np.diag(deviation**2))
    return Gaussian(np.r_[windows.mean, mean], covariance)


def _designs(evidence: Evidence, rows: Array) -> dict[str, Matrix]:
    """Return the predictors' designs (len(rows), n_parameters) for some rows of the evidence."""
    inputs = np.c_[np.ones(len(rows)), evidence.scores.members[rows]]
    width = inputs.shape[1] + 1
    start, n_own = evidence.window[rows, None] * width, evidence.n_windows * width

    def design(values: Array, columns: Array) -> Matrix:
        starts = np.arange(len(rows) + 1) * values.shape[1]
        shape = len(rows), n_own + len(_CONFIRMATION_PRIORS)
        return sparse.csr_matrix((values.ravel(), columns.ravel(), starts), shape)

    ones = np.ones((len(rows), 1))
    return {
        "known": design(inputs, start + np.arange(inputs.shape[1])),
        "case_share": design(ones, start + inputs.shape[1]),
        **{
            name: design(ones, np.full(len(rows), n_own + place))
            for place, name in enumerate(_CONFIRMATION_PRIORS)
        },
    }


def outcomes_of(evidence: Evidence) -> Outcomes:
    """List the three sorts of outcome. The last window's verdicts are left to the `Posterior`."""
    is_reviewed = (evidence.verdicts != UNKNOWN) & (evidence.window < evidence.n_windows - 1)
    sorts = ~is_reviewed, is_reviewed, is_reviewed & (evidence.verdicts == 1)
    rows = np.concatenate([np.flatnonzero(marks) for marks in sorts])
    sort = np.repeat(range(len(sorts)), [marks.sum() for marks in sorts])
    is_verdict, is_reviewed_case = sort == 1, sort == 2
    excess, age = evidence.scores.excess[rows], evidence.age[rows]

    def formula(
        known: Array,
        case_share: Array,
        rate: Array,
        new_rate: Array,
        reviewed_rate: Array,
        at_once: Array,
        hazard: Array,
    ) -> Array:
        f = expit(known)
        new = (1 - f) * expit(case_share) * excess
        rate = rate + is_reviewed_case * reviewed_rate
        confirmed = expit(rate) * f + expit(rate + new_rate) * new
        confirmed *= share_arrived(at_once, hazard, age)
        given_case = confirmed / (f + new + TINY)
        return np.select([is_verdict, is_reviewed_case], [f + new, given_case], confirmed)

    y = np.where(is_verdict, evidence.verdicts[rows], evidence.confirmed[rows]).astype(float)
    counts = evidence.counts[rows] * np.where(is_verdict, _VERDICT_WEIGHT, 1)
    return Outcomes(formula, _designs(evidence, rows), y, counts)


def fit_parameters(evidence: Evidence, rate: float | None, has_delay: bool) -> Gaussian:
    """Return the posterior of the last window's `Parameters`, before its own verdicts.

    `rate` is c, if it is known. Without `has_delay`, every confirmation has come.
    """
    fixed = {} if rate is None else {"rate": float(logit(min(rate, 0.999)))}
    if not has_delay:
        fixed["at_once"] = _CERTAIN
    elif not evidence.confirmed[evidence.age == 0].any():
        fixed["at_once"] = -_CERTAIN
    outcomes = outcomes_of(evidence)
    windows = window_prior(evidence.n_windows, evidence.scores.members.shape[1])
    prior, n_own = _with_confirmations(windows, fixed), len(windows.mean)
    width = n_own // evidence.n_windows
    # Each level starts where half of the cases would be confirmed.
    start = prior.mean.copy()
    share_found = np.average(outcomes.y, weights=outcomes.counts)
    start[:n_own:width] = logit(np.clip(2 * share_found, 1e-4, 0.5))
    found = approximate_posterior(outcomes, prior, start).posterior

    # Reviewed cases are confirmed like the rest, unless they fall two standard errors short.
    place = n_own + list(_CONFIRMATION_PRIORS).index("reviewed_rate")
    if found.mean[place] > -2 * np.sqrt(found.covariance[place, place]):
        prior = _with_confirmations(windows, fixed | {"reviewed_rate": 0.0})
        found = approximate_posterior(outcomes, prior, found.mean).posterior
    last = slice(n_own - width, None)
    return Gaussian(found.mean[last], found.covariance[last, last])

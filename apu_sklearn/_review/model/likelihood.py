"""One probability model of the confirmations and the verdicts.

A row is positive with the chance ``p = f + (1 − f)·π·e``. Its known kinds' part f is logistic in
the members' scores, and π is the share of the excess e that is positive. The two parts are in the
end confirmed at rates c and c′, after a delay. A verdict is a draw from p, however it was picked.

Each span has its own level, members' weights and π, which are alike under a Gaussian prior.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg
from scipy.special import expit, logit, xlog1py, xlogy

from ..._models.fitted import Either
from ..._sets.labels import UNKNOWN
from ..._utils.typing import Array

#: Where the parameters lie, counted from the end. The level and the members' weights come first,
#: and the last member is the score of growth.
GROWN, SHARE, RATE, NEW_RATE, REVIEWED_RATE, AT_ONCE, HAZARD = range(-7, 0)
# The prior's mean and deviation for each parameter of the confirmations, on the log-odds scale.
_CONFIRMATIONS = np.array(
    [
        (-0.85, 1.5),  # c: from 2% to 90%
        (0.0, 1.5),  # c′ against c: a new kind may go unnoticed outside
        (0.0, 3.0),  # reviewed cases against c; a review may stop the case
        (-2.0, 2.0),  # the share of confirmations that come within the period itself
        (2.0, 1.5),  # the share of those still due that comes in each later period
    ]
)
# Earlier rows were picked on verdicts that this model does not see, so the reviewed ones hold its
# surprises. At about the weight of a row that can only be confirmed, they do not bend it.
_VERDICT_WEIGHT = 0.4
# The mean, the deviation that all spans share, and that of a step from one span to the next.
_LEVEL, _WEIGHT = (-3.0, 2.5, 0.18), (1.0, 0.25, 0.05)
# For the growth's weight and π the last is each span's own, since one wave says little of the next.
_GROWN, _SHARE = (0.15, 0.2, 0.1), (-1.5, 1.5, 1.5)
# A stated rate is good to about a percentage point.
_STATED = 0.03
_TINY, _STEPS = 1e-9, 50


@dataclass(frozen=True, eq=False)
class Gaussian:
    """A belief about the parameters. Saved models name its fields."""

    mean: Array
    covariance: Array

    def draws(self, count: int = 400) -> Array:
        """Return the same random points (count, n_parameters) at every call."""
        noise = np.random.default_rng(0).normal(size=(count // 2, len(self.mean)))
        return self.mean + np.r_[noise, -noise] @ self.root.T

    @cached_property
    def root(self) -> Array:
        """R, with ``R @ R.T`` equal to the covariance."""
        values, vectors = linalg.eigh(self.covariance)
        return vectors * np.sqrt(values.clip(0)) @ vectors.T


@dataclass(frozen=True)
class Evidence:
    """The backtest's rows. Each field has n_rows entries."""

    #: Each member's held-out score, and then the excess: (n_rows, n_members + 1).
    signals: Array
    #: From 0 to that of the last period.
    span: Array
    age: Array
    counts: Array
    confirmed: Array
    verdicts: Array


def log_odds(theta: Array, signals: Array) -> tuple[Array, Array]:
    """Return the log-odds of p (n_rows,), and their gradient (n_rows, n_parameters)."""
    inputs = np.c_[np.ones(len(signals)), signals[:, :-1]]
    z, share = inputs @ theta[:SHARE], expit(theta[SHARE])
    f, new = expit(z), share * signals[:, -1]
    p = np.maximum(f + (1 - f) * new, _TINY)
    gradient = np.zeros((len(z), len(theta)))
    gradient[:, :SHARE] = inputs * (f / p)[:, None]
    gradient[:, SHARE] = new * (1 - share) / (p * (1 - new))
    return Either.of(z, new), gradient


def arrived(at_once: Array, hazard: Array, age: Array | int) -> Array:
    """Return the share of the confirmations that has come by this age."""
    return 1 - expit(-at_once) * expit(-hazard) ** age


def _prior(n_spans: int, n_members: int, rate: float | None, at_once: float | None) -> Gaussian:
    """Return the prior of every span's parameters in turn, and then of the confirmations'."""
    mean, shared, own = np.array([_LEVEL, *[_WEIGHT] * (n_members - 1), _GROWN, _SHARE]).T
    mean[1:-2] /= n_members - 1
    steps, is_share = np.arange(n_spans), np.arange(len(mean)) >= len(mean) - 2
    spans = (
        np.kron(np.ones((n_spans, n_spans)), np.diag(shared**2))
        + np.kron(np.minimum.outer(steps, steps), np.diag(own**2 * ~is_share))
        + np.kron(np.eye(n_spans), np.diag(own**2 * is_share))
    )
    rates = _CONFIRMATIONS.copy()
    if rate is not None:
        rates[RATE] = logit(min(rate, 0.999)), _STATED
    if at_once is not None:
        rates[AT_ONCE] = at_once, _STATED
    return Gaussian(
        np.r_[np.tile(mean, n_spans), rates[:, 0]],
        linalg.block_diag(spans, np.diag(rates[:, 1] ** 2)),
    )


def _outcomes(
    evidence: Evidence, n_spans: int
) -> tuple[Callable[[list], Array], Array, Array, Array]:
    """Return every observation's chance as a function of a few sums of the parameters.

    With it come each observation's row, outcome and weight.
    """
    # This period's verdicts are left to `update`.
    is_reviewed = (evidence.verdicts != UNKNOWN) & (evidence.span < n_spans - 1)
    # A row with no verdict is confirmed or not. A verdict is a yes or a no; a yes, confirmed or
    # not.
    parts = [
        np.flatnonzero(m)
        for m in (~is_reviewed, is_reviewed, is_reviewed & (evidence.verdicts == 1))
    ]
    rows, part = np.concatenate(parts), np.repeat(range(3), list(map(len, parts)))
    excess, age = evidence.signals[rows, -1], evidence.age[rows]

    def chances(sums: list) -> Array:
        f = expit(sums[0])
        new = (1 - f) * expit(sums[SHARE]) * excess
        rate = sums[RATE] + (part == 2) * sums[REVIEWED_RATE]
        confirmed = expit(rate) * f + expit(rate + sums[NEW_RATE]) * new
        confirmed *= arrived(sums[AT_ONCE], sums[HAZARD], age)
        found = np.choose(part, [confirmed, f + new, confirmed / (f + new + _TINY)])
        return _TINY + (1 - 2 * _TINY) * found

    y = np.where(part == 1, evidence.verdicts[rows], evidence.confirmed[rows]).astype(float)
    return chances, rows, y, evidence.counts[rows] * np.where(part == 1, _VERDICT_WEIGHT, 1)


def fit_history(evidence: Evidence, rate: float | None, has_delay: bool) -> Gaussian:
    """Return what all but this period's verdicts say of its parameters, by Laplace's method.

    `rate` is c, if it is known. Without `has_delay`, every confirmation has come.
    """
    n_spans, width = int(evidence.span.max()) + 1, evidence.signals.shape[1] + 1
    is_silent = not evidence.confirmed[evidence.age == 0].any()
    at_once = 20.0 if not has_delay else -20.0 if is_silent else None
    prior = _prior(n_spans, width - 2, rate, at_once)
    chances, rows, y, w = _outcomes(evidence, n_spans)
    span, inputs = evidence.span[rows], np.c_[np.ones(len(rows)), evidence.signals[rows, :-1]]

    def sums_of(theta: Array) -> list:
        own = theta[:RATE].reshape(n_spans, width)[span]
        return [np.einsum("ij,ij->i", own[:, :-1], inputs), own[:, -1], *theta[RATE:]]

    def gradient_of(sums: list, p: Array) -> Array:
        step = 1e-5
        moved = ([s + step * (i == j) for j, s in enumerate(sums)] for i in range(len(sums)))
        first, share, *rates = ((chances(s) - p) / step for s in moved)
        own = np.zeros((len(p), n_spans, width))
        own[np.arange(len(p)), span] = np.c_[inputs * first[:, None], share]
        return np.column_stack([own.reshape(len(p), -1), *rates])

    theta, precision = prior.mean.copy(), linalg.inv(prior.covariance)
    theta[:RATE:width] = logit(np.clip(2 * np.average(y, weights=w), 1e-4, 0.5))

    def loss(theta: Array) -> float:
        p, gap = chances(sums_of(theta)), theta - prior.mean
        return float(gap @ precision @ gap / 2 - w @ (xlogy(y, p) + xlog1py(1 - y, -p)))

    def scoring(theta: Array) -> tuple[Array, Array]:
        """Take Fisher's scoring steps to the mode, and return it with the curvature there."""
        for _ in range(_STEPS):
            sums = sums_of(theta)
            p = chances(sums)
            G, scale = gradient_of(sums, p), w / (p * (1 - p))
            curvature = precision + (G.T * scale) @ G
            slope = G.T @ (scale * (y - p)) - precision @ (theta - prior.mean)
            step, before = linalg.solve(curvature, slope, assume_a="pos"), loss(theta)
            step /= max(np.abs(step).max(), 1)
            while (after := loss(theta + step)) > before and np.abs(step).max() > 1e-6:
                step /= 2
            theta = theta + step
            if before - after < 1e-3:
                break
        return theta, curvature

    theta, curvature = scoring(theta)
    # Reviewed cases are confirmed like the rest, unless they fall two standard errors short.
    if theta[REVIEWED_RATE] > -2 * np.sqrt(linalg.inv(curvature)[REVIEWED_RATE, REVIEWED_RATE]):
        precision[REVIEWED_RATE, REVIEWED_RATE] = _STATED**-2
        theta, curvature = scoring(theta)
    last = slice((n_spans - 1) * width, None)
    return Gaussian(theta[last], linalg.inv(curvature)[last, last])

"""The parameters of the model that counts the cases: their priors, and what each acts on.

They correct the rows' log-odds, and say how cases get confirmed. Each block of them adds
``design @ parameters`` to some of the `Predictors`. All means and deviations are on that scale.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.special import logit

from ..._utils.types import Array
from ..model.laplace import FIXED, Gaussian
from .strata import Strata
from .timing import Regime, Timing

# What the log-odds may need in all periods: another slope, and bends at so many knots,
# which are alike over this share of their range.
_SLOPE, _BEND, _BEND_KNOTS, _BEND_WIDTH = 0.2, 0.35, 7, 0.25
# At a volatility of 1: the error of the last window's level, the level's step from one window to
# the next, and each window's own departure at the bottom, the middle and the top of the scores. The
# top holds its own few kinds.
_LEVEL, _STEP, _DEPARTURE = 0.6, 0.15, np.array([0.25, 0.3, 0.7])
# Scores from other models than the backtest's may lie on another scale, by this much at each knot.
_OTHER_SCALE = 0.5
# The new kinds' chances may be off, in all windows and in one; and so may their rate, since they
# can go unnoticed outside.
_NEW, _NEW_RATE = (1.0, 1.0), (2.2, 0.7)
# From 6% to 88% of the cases are confirmed. The rate and the delays vary a little between windows.
_RATE, _WINDOW_NOISE = (-0.4, 1.2), 0.1
# In some logs, such as those of loans, nearly every case is confirmed in the end.
_FULL_RATE = 4.0, 1.5
# What a deviation of the cases' scores adds to the rate, as a rule and if the sorts of case differ
# in it: the model learns the sorts that get confirmed, so those score high. It moves delays too.
_RATE_TILT, _SORTS_TILT, _DELAY_TILT = (0.0, 0.15), (0.8, 0.4), (0.0, 0.15)
# If reviews stop cases, from none to most of those that they find are still confirmed.
_STOPPED_RATE = -3.0, 2.0
# A team that has rules of its own picks the likelier rows of a stratum. One that reviews in time
# to stop a case cannot wait for a period's close and this queue, so it has such rules.
_PICKED, _PICKED_TO_STOP = (0.3, 0.6), (2.2, 0.7)


class Hypothesis(NamedTuple):
    """The choices that one normal prior cannot span. The data weigh them against each other."""

    regime: Regime
    #: Which cases get confirmed: a "random" sample; "all"; a sample of those that "reviews" have
    #: not stopped; or some "sorts" more than others.
    sampling: str
    #: How much one window differs from the next, as a multiple of the usual.
    volatility: float
    #: c, if it is stated.
    rate: float | None
    #: The deviation of a break in the last window's level, which its record does not foretell.
    jump: float = 0.0


class Block(NamedTuple):
    """Some parameters."""

    prior: Gaussian
    #: By the predictor's name, (n_strata, n_parameters).
    designs: dict[str, Array]


@dataclass(frozen=True, eq=False)
class Layout:
    """Which periods share their parameters, and what is known of their delays."""

    #: Each period's window, from 0; and each window's place in time, in usual windows.
    window: Array
    places: Array
    #: Marks the windows whose scores do not come from models of earlier rows alone.
    is_other_scale: Array
    timing: Timing


def _hats(heights: Array, n_knots: int) -> Array:
    """Return the weights (n_heights, n_knots) that interpolate between even knots from 0 to 1."""
    return (1 - np.abs(heights[:, None] * (n_knots - 1) - np.arange(n_knots))).clip(0)


def _centred(covariance: Array, **designs: Array) -> Block:
    return Block(Gaussian(np.zeros(len(covariance)), covariance), designs)


def _single(mean: float, deviation: float, **designs: Array) -> Block:
    prior = Gaussian(np.array([mean]), np.array([[deviation**2]]))
    return Block(prior, {name: column[:, None] for name, column in designs.items()})


def _levels(
    heights: Array, in_window: Array, layout: Layout, volatility: float, jump: float
) -> Block:
    """Return each window's correction at a few knots of the score.

    Between the windows i and j, its covariance is ``level² + step²·min(ageᵢ, ageⱼ)``: a random walk
    back from the last window. That one adds ``jump²``, and each knot of each window its departure.
    """
    n_knots, ages = len(_DEPARTURE), layout.places[-1] - layout.places
    walk = volatility**2 * (_LEVEL**2 + _STEP**2 * np.minimum.outer(ages, ages))
    walk[-1, -1] += jump**2
    own = np.add.outer(layout.is_other_scale * _OTHER_SCALE**2, (volatility * _DEPARTURE) ** 2)
    covariance = np.kron(walk, np.ones((n_knots, n_knots))) + np.diag(own.ravel())
    design = in_window[:, :, None] * _hats(heights, n_knots)[:, None]
    return _centred(covariance, case=design.reshape(len(heights), -1))


def _bends(heights: Array) -> Block:
    """Return a smooth correction that all windows share."""
    knots = np.linspace(0, 1, _BEND_KNOTS)
    covariance = _BEND**2 * np.exp(-0.5 * (np.subtract.outer(knots, knots) / _BEND_WIDTH) ** 2)
    return _centred(covariance + 1e-4 * np.eye(_BEND_KNOTS), case=_hats(heights, _BEND_KNOTS))


def _rates(n_strata: int, stated: float | None, sampling: str) -> Block:
    """Return c, and the rate of the reviewed cases. That is c too, unless reviews stop cases."""
    mean, deviation = _RATE if stated is None else (logit(min(stated, 0.999)), FIXED)
    if sampling == "all" and stated is None:
        mean, deviation = _FULL_RATE
    prior = Gaussian(np.full(2, mean), deviation**2 + np.diag([0, FIXED**2]))
    if sampling == "reviews":
        prior = Gaussian(
            np.array([mean, _STOPPED_RATE[0]]), np.diag([deviation, _STOPPED_RATE[1]]) ** 2
        )
    rate, reviewed_rate = np.tile(np.eye(2)[:, None], (1, n_strata, 1))
    return Block(prior, {"rate": rate, "reviewed_rate": reviewed_rate})


def _shared_and_own(count: int, shared: float, own: float) -> Array:
    return shared**2 + own**2 * np.eye(count)


def blocks(strata: Strata, layout: Layout, hypothesis: Hypothesis) -> dict[str, Block]:
    """Return the parameters by name. Their designs are the same under every hypothesis."""
    z, ones = strata.log_odds, np.ones(len(strata.period))
    in_window = np.eye(len(layout.places))[layout.window[strata.period]]
    in_new_window = in_window[:, (strata.new_share > 0.1) @ in_window > 0]
    n_windows, n_new = in_window.shape[1], in_new_window.shape[1]
    heights = (z - z.min()) / max(np.ptp(z), 1.0)
    # Each stratum's score among those of the known cases, in their deviations.
    n_known = strata.known + 1e-9
    centred = z - np.average(z, weights=n_known)
    tilt = centred / max(np.sqrt(np.average(centred**2, weights=n_known)), 0.3)

    regime, sampling, volatility, stated, jump = hypothesis
    noise = dict.fromkeys(["rate", "reviewed_rate", "arrived", "at_close"], in_window)
    delays = {"arrived": layout.timing.basis, "at_close": layout.timing.close_basis}
    return {
        "levels": _levels(heights, in_window, layout, volatility, jump),
        "slope": _single(0.0, _SLOPE, case=centred),
        "bends": _bends(heights),
        "new": _centred(
            _shared_and_own(n_new, *_NEW), case=in_new_window * strata.new_share[:, None]
        ),
        "rates": _rates(len(z), stated, sampling),
        "new_rate": _centred(_shared_and_own(n_new, *_NEW_RATE), new_rate=in_new_window),
        "rate_tilt": _single(
            *(_SORTS_TILT if sampling == "sorts" else _RATE_TILT), rate=tilt, reviewed_rate=tilt
        ),
        "picked": _single(*(_PICKED_TO_STOP if sampling == "reviews" else _PICKED), picked=ones),
        "delays": Block(
            Gaussian(regime.mean, np.diag(regime.deviation**2)),
            {name: basis[strata.period] for name, basis in delays.items()},
        ),
        "delay_tilt": _single(*_DELAY_TILT, arrived=tilt, at_close=tilt),
        "noise": _centred(_WINDOW_NOISE**2 * np.eye(n_windows), **noise),
    }


def offsets(strata: Strata, layout: Layout) -> dict[str, Array]:
    """Return what some predictors are where all their parameters are 0."""
    return {
        "case": strata.log_odds,
        "at_close": layout.timing.close_offset[strata.period],
        "arrived": layout.timing.offset[strata.period],
    }


def joint_prior(named: dict[str, Block]) -> Gaussian:
    """Return the prior of all the blocks, one after another."""
    priors = [block.prior for block in named.values()]
    covariance = linalg.block_diag(*(prior.covariance for prior in priors))
    return Gaussian(np.concatenate([prior.mean for prior in priors]), covariance)

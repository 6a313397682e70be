"""Turning scores into log-odds with no labels, and correcting those by a few true ones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize
from scipy.interpolate import CubicSpline
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit, softmax

from .._utils.findings import Finding
from .._utils.types import Array, Named
from .._validation.sets import Sample
from .._validation.tables import take
from .fitted import DecisionFunction
from .held_out import HeldOut, match_share

# --------------------------------------------------------------------------------------------------
# Turning scores into log-odds with no labels.
# --------------------------------------------------------------------------------------------------

# The slope on standardised scores is drawn towards e, which is typical, with a force that grows
# with the sampling noise. The threshold is likewise drawn towards the model's own.
_LOG_SLOPE, _SLOPE_PULL, _THRESHOLD_PULL = 1.0, 0.5, 8.0
_LOG_SLOPE_RANGE = (-3.0, 3.5)
# The probabilities should average to the prior; but a hard constraint would pass every error in
# the prior on to the predictions.
_SHARE_PULL = 3.0
# The log-slope's prior is Student's t around _LOG_SLOPE, so that useless scores can still get a
# slope near 0.
_SLOPE_SCALE, _SLOPE_FREEDOM = 0.45, 10


def calibrate(
    held_out: HeldOut, threshold: float | None = None, trust: float = 1.0
) -> tuple[float, float]:
    """Return the slope and offset that minimise the Brier risk of ``expit(slope·s + offset)``.

    With `threshold`, the score at which the probability is one half is given. Otherwise it
    is drawn towards 0 with a force that `trust` multiplies.
    """
    b, noise = held_out.priors.b, held_out.noise
    mean, spread = held_out.moments()
    if spread <= 1e-6 * abs(mean) or not spread:
        return 0.0, float(logit(b))
    z = held_out.standardised()
    own_cut = ((threshold or 0.0) - mean) / spread
    # A model that puts nearly every row on one side has no threshold worth keeping.
    trusted = b / 2 < held_out.samples.target.mean(z.target > own_cut) < (1 + b) / 2

    def offset_of(point: Array) -> float:
        return float(point[1] if threshold is None else -np.exp(point[0]) * own_cut)

    def objective(point: Array) -> float:
        slope, offset = np.exp(point[0]), offset_of(point)
        h = z.map(lambda v: expit(slope * v + offset))
        pull = _SLOPE_PULL * (point[0] - _LOG_SLOPE) ** 2
        pull += trusted * trust * _THRESHOLD_PULL * (offset / slope + own_cut) ** 2
        return held_out.brier(h) + noise * pull + _SHARE_PULL * (held_out.target_mean(h) - b) ** 2

    start = [
        _LOG_SLOPE,
        match_share(np.exp(_LOG_SLOPE) * z.target, held_out.samples.target.weights, b),
    ]
    bounds = [_LOG_SLOPE_RANGE, (None, None)]
    # Scaled by b·(1 − b), the constant's risk, so that the tolerances suit rare classes too.
    point = minimize(lambda p: objective(p) / (b * (1 - b)), start, bounds=bounds).x
    slope = float(np.exp(point[0]) / spread)
    return slope, offset_of(point) - slope * mean


def refine(held_out: HeldOut, slope: float, offset: float) -> tuple[float, float]:
    """Keep the threshold of `calibrate`, and replace its slope by the posterior mean.

    Under the right slope, U_te weighted by ``1 − h`` is distributed like the source's negatives.
    The gap between their means of the Brier risk's own test function has a variance that can be
    measured, and which on well-separated classes is far below the bound that `calibrate` uses.
    This suits the blend. It makes a single model of well-separated classes too timid.
    """
    if not slope:
        return slope, offset
    (a, b), samples, z = held_out.priors, held_out.samples, held_out.standardised().U_te
    logits = (slope * v.astype(float) + offset for v in held_out.values)
    P, U_tr, U_te = (u * expit(u) * expit(-u) for u in logits)

    def gap_and_variance(log_slope: float) -> tuple[float, float]:
        u = np.exp(log_slope) * z
        share = expit(-u - match_share(u, samples.U_te.weights, b)) / (1 - b)
        mean = share * U_te @ samples.U_te.weights
        terms = Named(
            P=a * (P - mean) / (1 - a), U_tr=(mean - U_tr) / (1 - a), U_te=share * (U_te - mean)
        )
        return sum(samples.map(Sample.mean, terms)), sum(samples.map(Sample.variance, terms))

    spread = held_out.moments()[1]
    variance = gap_and_variance(np.log(slope * spread))[1] + 1e-12
    knots, grid = (np.linspace(*_LOG_SLOPE_RANGE, count) for count in (14, 1000))
    gaps = CubicSpline(knots, [gap_and_variance(knot)[0] for knot in knots])(grid)
    distances = ((grid - _LOG_SLOPE) / _SLOPE_SCALE) ** 2 / _SLOPE_FREEDOM
    posterior = softmax(-(gaps**2) / variance / 2 - (_SLOPE_FREEDOM + 1) / 2 * np.log1p(distances))
    factor = float(np.exp(posterior @ grid) / (slope * spread))
    return factor * slope, factor * offset


# --------------------------------------------------------------------------------------------------
# Weighing a few true labels against what was learnt without any.
# --------------------------------------------------------------------------------------------------

# The prior on the error of the label-free log-odds is a mixture of normals: their deviations, and
# their weights without and with drift. The labels update the weights, so a few labels leave a sound
# model alone and many overrule a wrong one.
_ERROR_SCALES = np.array([0.1, 0.3, 1.0, 3.0])
_SCALE_PRIORS = {False: np.array([0.6, 0.3, 0.08, 0.02]), True: np.array([0.15, 0.35, 0.35, 0.15])}
# Labels contradict a model if some correction makes them this many times as likely.
_BAYES_FACTOR = 1000


class Logistic(NamedTuple):
    """A fitted logistic model. The curvature is in units of the prior's deviations."""

    coefficients: Array
    log_evidence: float
    curvature: Array


def fit_logistic(X: Array, y: Array, w: Array, base: Array, spreads: Array) -> Logistic:
    """Fit c in ``expit(base + X @ c)`` under a normal prior."""
    Z, signs = X * spreads, 2 * y - 1

    def objective(c: Array) -> tuple[float, Array]:
        z = base + Z @ c
        return c @ c / 2 - w @ log_expit(signs * z), c + Z.T @ (w * (expit(z) - y))

    found = optimize.minimize(objective, np.zeros(len(spreads)), jac=True, method="L-BFGS-B")
    p = expit(base + Z @ found.x)
    curvature = np.eye(len(spreads)) + (Z.T * (w * p * (1 - p))) @ Z
    evidence = float(-found.fun - np.linalg.slogdet(curvature)[1] / 2)
    return Logistic(found.x * spreads, evidence, curvature)


class Correction(NamedTuple):
    """Log-odds after the labels: ``slope·before + offset + Σ weight·other score``."""

    slope: float
    offset: float
    weights: Array
    findings: Sequence[Finding] = ()


def correct(
    log_odds: Array,
    target: Sample,
    noise: float,
    others: Sequence[Array] = (),
    has_drifted: bool = False,
) -> Correction:
    """Correct label-free log-odds by the labels. The scores are the labeled rows', held out.

    `noise` is the label-free estimates' variance, and `others` are scores of variance 1.
    """
    y, w = target.classes, target.label_counts
    # A classifier that is sure and wrong should not make one label count for dozens.
    log_odds = log_odds.astype(float).clip(-15, 15)
    X = np.column_stack([log_odds, np.ones(len(y)), *others])
    # A slope acts on log-odds of several units, so it gets less room.
    room = np.r_[0.5, 2.0, np.ones(len(others))]
    fits = [
        fit_logistic(X, y, w, log_odds, room * np.hypot(scale, np.sqrt(noise)))
        for scale in _ERROR_SCALES
    ]
    evidence = np.array([fit.log_evidence for fit in fits])
    slope, offset, *weights = softmax(evidence + np.log(_SCALE_PRIORS[has_drifted])) @ [
        fit.coefficients for fit in fits
    ]
    errors = [
        w @ ((z > 0) != y) / w.sum() for z in (log_odds, log_odds + X @ [slope, offset, *weights])
    ]
    findings = []
    if (
        not has_drifted
        and evidence.max() - evidence[0] > np.log(_BAYES_FACTOR)
        and errors[0] > 2 * errors[1] + 0.05
    ):
        message = (
            f"The labels contradict what was learnt without them, which gets {errors[0]:.0%} of "
            "them wrong, so the model follows the labels. The negatives have probably moved: label "
            "more rows, and check that 1 marks a positive."
        )
        findings = [Finding("labels_model", message)]
    return Correction(float(1 + slope), float(offset), np.array(weights), findings)


def link_with_labels(
    score: DecisionFunction, held_out: HeldOut, target: Sample, slope: float, offset: float
) -> tuple[float, float, Sequence[Finding]]:
    """Correct a label-free slope and offset by the target's labels, if it has any."""
    if not len(rows := target.labeled):
        return slope, offset, ()
    # A sample is held out only of data so large that a model fits no single row.
    is_whole = len(held_out.values.target) == len(target)
    scores = held_out.values.target[rows] if is_whole else score(take(target.X, rows))
    found = correct(slope * scores + offset, target, held_out.noise)
    return found.slope * slope, found.slope * offset + found.offset, found.findings

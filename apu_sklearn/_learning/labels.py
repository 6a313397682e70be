"""Weighing a few true labels against what was learnt without any."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize
from scipy.special import expit, log_expit, softmax

from .._estimates.held_out import HeldOut
from .._models.fitted import DecisionFunction
from .._sets.sets import Sample
from .._sets.tables import take
from .._utils.findings import Finding
from .._utils.typing import Array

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

"""What every member learns from: all the rows, their folds, and the negatives' weights."""

from dataclasses import dataclass

from scipy.special import expit

from .._diagnosis.drift import TOP, rebalanced
from .._diagnosis.survey import Survey, kept_weights
from .._estimates.calibration import calibrate
from .._estimates.held_out import HeldOut, Priors, match_share
from .._learning.contrast import Contrast, Contraster
from .._models.scaling import as_single
from .._sets.folds import Folds
from .._sets.sets import Sets
from .._utils.named import Named
from .._utils.typing import Array
from .drift_policy import DriftPolicy


@dataclass(frozen=True)
class TrainingSet:
    """The survey's folds and contrasts, extended to all the rows and reweighted for any drift."""

    folds: Folds
    priors: Priors
    #: Factors on the weights of U_tr that leave only its negatives, (n_folds or 1, n_tr).
    negative_weights: Array
    #: The rows and priors on which members are scored.
    unscored: HeldOut
    contraster: Contraster
    #: P against U_tr, and U_te against the negatives.
    source: Contrast
    target: Contrast


def _possible_negatives(scores: Named[Array], source: Sets, a: float) -> Named[Array]:
    """Mark the rows of P and U_tr whose calibrated chance of being positive is below `TOP`."""
    values = source.map_names(scores.__getitem__)
    slope, _ = calibrate(HeldOut(values, source, Priors(a, a)))
    offset = match_share(slope * values.U_tr.astype(float), source.U_tr.weights, a)
    return values.map(lambda g: expit(slope * g + offset) < TOP)


def prepare_training_set(survey: Survey, policy: DriftPolicy, sets: Sets) -> TrainingSet:
    """Go from the surveyed rows to all those of `sets`, which hold (n_rows, n_columns) each."""
    models = survey.models
    assert models.target is not None and models.kept is not None
    folds, source, target, priors = models.folds, models.source, models.target, survey.priors
    if survey.sets.is_subsample:
        sets = as_single(sets, models.features)
        folds = Folds.split(sets, len(folds))
        source, target = (c.extended(survey.sets, sets) for c in (source, target))
    else:
        sets = survey.sets
    held_out = kept_weights(sets.U_tr, [source.scores.U_tr], survey.sets.U_tr, survey.known.U_tr)
    negatives = sets.U_tr.reweighted(held_out[0])
    # On very many rows no single one moves a score, so one set of factors serves every fold.
    kept = held_out if survey.sets.is_subsample else models.kept
    if policy.has_drifted:
        moved, a = rebalanced(sets, target.scores, negatives, priors.a)
        priors, folds = Priors(a, priors.b), Folds(moved, folds.masks)
    weights = kept / (kept @ folds.sets.U_tr.weights)[:, None]
    unscored = HeldOut.unscored(folds.sets, priors)
    if priors.a:
        unscored = unscored.within(_possible_negatives(source.scores, sets.source, survey.priors.a))
    return TrainingSet(folds, priors, weights, unscored, models.contraster, source, target)

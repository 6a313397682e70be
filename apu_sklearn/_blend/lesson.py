"""What every member learns from: all the rows, their folds, and the negatives' weights."""

from dataclasses import dataclass

from scipy.special import expit

from .._diagnosis.drift import TOP, rebalanced
from .._diagnosis.survey import Survey, kept_weights
from .._estimates.calibration import calibrate
from .._estimates.held_out import HeldOut, Priors, match_share
from .._learning.contrast import Contrast, Contraster
from .._learning.step_one import surrogate_negatives
from .._models.scaling import as_single
from .._sets.folds import Folds
from .._sets.sets import Sets
from .._utils.named import Named
from .._utils.typing import Array
from .recipe import Recipe


@dataclass(frozen=True)
class Lesson:
    """The survey's groundwork, carried over to all the rows and adjusted by the recipe."""

    folds: Folds
    priors: Priors
    #: Makes U_tr stand for the negatives, (n_folds or 1, n_tr).
    negative_weights: Array
    #: The rows and priors on which members are judged.
    unscored: HeldOut
    contraster: Contraster
    #: P against U_tr, and U_te against the negatives.
    source: Contrast
    target: Contrast


def _doubtful_rows(scores: Named[Array], source: Sets, a: float) -> Named[Array]:
    """Mark the rows of P and U_tr that step 1's held-out scores allow to be negative."""
    values = source.map_names(scores.__getitem__)
    slope, _ = calibrate(HeldOut(values, source, Priors(a, a)))
    offset = match_share(slope * values.U_tr.astype(float), source.U_tr.weights, a)
    return values.map(lambda g: expit(slope * g + offset) < TOP)


def prepare_lesson(survey: Survey, recipe: Recipe, sets: Sets) -> Lesson:
    """Go from the surveyed rows to all those of `sets`, which hold (n_rows, n_columns) each."""
    done = survey.groundwork
    assert done is not None
    folds, source, target, priors = done.folds, done.source, done.target, survey.priors
    if survey.sets.is_subsample:
        sets = as_single(sets, done.features)
        folds = Folds.split(sets, len(folds))
        source, target = (c.extended(survey.sets, sets) for c in (source, target))
        # Among so many rows, a fold's left-out ones have next to no say in the scores.
        kept = kept_weights(sets.U_tr, [source.scores.U_tr], done.removed, sets.seed)
    else:
        sets, kept = survey.sets, done.kept
    negatives = surrogate_negatives(sets.U_tr, source.scores.U_tr, done.removed, sets.seed)
    if recipe.has_drifted:
        moved, a = rebalanced(sets, target.scores, negatives, priors.a)
        priors, folds = Priors(a, priors.b), Folds(moved, folds.masks)
    weights = kept / (kept @ folds.sets.U_tr.weights)[:, None]
    unscored = HeldOut.unscored(folds.sets, priors)
    if priors.a:
        unscored = unscored.within(_doubtful_rows(source.scores, sets.source, survey.priors.a))
    return Lesson(folds, priors, weights, unscored, done.contraster, source, target)

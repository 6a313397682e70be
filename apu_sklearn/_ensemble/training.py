"""What the base estimators learn from, and how far the blend relies on U_te."""

from dataclasses import dataclass

from scipy.special import expit

from .._linear.calibration import calibrate
from .._linear.held_out import HeldOut, Priors, match_share
from .._linear.scaling import as_single
from .._ratios.cross_validated import DensityRatio, RatioFitter
from .._utils.types import Array, Named
from .._validation.folds import Folds
from .._validation.sets import Sets
from ..priors._drift import TOP, rebalanced
from ..priors._estimation import PriorEstimation, kept_weights
from ..priors._growth import Split

# --------------------------------------------------------------------------------------------------
# How much the blend relies on U_te: all of it follows from the posterior's share w.
# --------------------------------------------------------------------------------------------------


@dataclass(frozen=True)
class DriftPolicy:
    """The choices that follow from a prior estimation."""

    split: Split
    #: If so, the source's negatives are weighed to the target's mix.
    has_drifted: bool
    #: The share of the base estimators' weight that is dealt equally. Their held-out risk takes all
    #: growth for positives, so it rewards a base estimator for finding the drift.
    even_share: float
    #: Whether f has any part in the result.
    needs_known: bool


def choose_policy(estimation: PriorEstimation) -> DriftPolicy:
    """Rely on the known positives as far as U_te is misleading, or too small to learn from."""
    split, negative = Split.of(estimation), 1 - estimation.posterior.positive_share
    return DriftPolicy(
        split,
        has_drifted=estimation.shift != "none",
        even_share=min(2 * negative, 1),
        needs_known=split.has_known or estimation.posterior.is_growth_misleading,
    )


# --------------------------------------------------------------------------------------------------
# What every base estimator learns from: all the rows, their folds, and the negatives' weights.
# --------------------------------------------------------------------------------------------------


@dataclass(frozen=True)
class TrainingSet:
    """The estimation's folds and density ratios, on all the rows and reweighted for any drift."""

    folds: Folds
    priors: Priors
    #: Factors on the weights of U_tr that leave only its negatives, (n_folds or 1, n_tr).
    negative_weights: Array
    #: The rows and priors on which base estimators are scored.
    unscored: HeldOut
    ratio_fitter: RatioFitter
    #: P against U_tr, and U_te against the negatives.
    source: DensityRatio
    target: DensityRatio


def _possible_negatives(scores: Named[Array], source: Sets, a: float) -> Named[Array]:
    """Mark the rows of P and U_tr whose calibrated chance of being positive is below `TOP`."""
    values = source.map_names(scores.__getitem__)
    slope, _ = calibrate(HeldOut(values, source, Priors(a, a)))
    offset = match_share(slope * values.U_tr.astype(float), source.U_tr.weights, a)
    return values.map(lambda g: expit(slope * g + offset) < TOP)


def prepare_training_set(
    estimation: PriorEstimation, policy: DriftPolicy, sets: Sets
) -> TrainingSet:
    """Go from the scored rows to all those of `sets`, which hold (n_samples, n_features) each."""
    models = estimation.models
    assert models.target is not None and models.kept is not None
    folds, source, target, priors = models.folds, models.source, models.target, estimation.priors
    if estimation.sets.is_subsample:
        sets = as_single(sets, models.features)
        folds = Folds.split(sets, len(folds))
        source, target = (c.extended(estimation.sets, sets) for c in (source, target))
    else:
        sets = estimation.sets
    held_out = kept_weights(
        sets.U_tr, [source.scores.U_tr], estimation.sets.U_tr, estimation.known.U_tr
    )
    negatives = sets.U_tr.reweighted(held_out[0])
    # On very many rows no single one moves a score, so one set of factors serves every fold.
    kept = held_out if estimation.sets.is_subsample else models.kept
    if policy.has_drifted:
        moved, a = rebalanced(sets, target.scores, negatives, priors.a)
        priors, folds = Priors(a, priors.b), Folds(moved, folds.masks)
    weights = kept / (kept @ folds.sets.U_tr.weights)[:, None]
    unscored = HeldOut.unscored(folds.sets, priors)
    if priors.a:
        unscored = unscored.within(
            _possible_negatives(source.scores, sets.source, estimation.priors.a)
        )
    return TrainingSet(folds, priors, weights, unscored, models.ratio_fitter, source, target)

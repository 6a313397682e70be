"""From the stacked base estimators and a model of the known positives to log-odds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit

from .._linear.calibration import calibrate, correct, refine
from .._linear.fitted import Blend, Bounded, Either
from .._linear.held_out import match_share
from .._ratios.known import N_KNOWN, fit_known
from .._utils.compute import ESTIMATION_ROWS, normalised
from .._utils.findings import Finding
from .._utils.types import Array
from .._validation.sets import Pair, Sample, Samples
from ..priors._estimation import PriorEstimation
from ..priors._growth import Split, known_log_odds
from .stacking import Ensemble, Learner, Terms
from .training import DriftPolicy, TrainingSet

# --------------------------------------------------------------------------------------------------
# The blend's model of the known kinds of positive: P against the unlabeled rows.
# --------------------------------------------------------------------------------------------------

# Negatives that grew in U_te form small clusters, which only the trees can cut out. These are the
# first of `fit_known`'s models.
_N_TREE_MODELS = 2


def _pooled(sets: Samples) -> Sample:
    """Return U_tr and U_te as one sample, in which each counts for its effective size."""
    both = sets.sample(ESTIMATION_ROWS).pick("U_tr", "U_te")
    weights = np.concatenate([sample.weights * sample.effective_size for sample in both])
    return Sample(np.vstack([sample.X for sample in both]), normalised(weights))


def _fitted(name: str, pair: Pair, n_models: int, training: TrainingSet, rows: Samples) -> Learner:
    """Average the first of `fit_known`'s models of a pair, and score the trees' columns `rows`."""
    ratio_fitter = training.ratio_fitter
    models = fit_known(pair, ratio_fitter.n_jobs).models[:n_models]
    score = Blend(models, np.full(n_models, 1 / n_models))
    terms: Terms = [(1.0, ratio_fitter.tree_features.then(score))]
    return Learner(name, terms, training.unscored.with_values(rows.X.map(score)))


def _step_one(training: TrainingSet) -> Learner:
    """Return the estimation's density ratio of P with U_tr, averaged over its folds."""
    models, scores = training.source.models, training.source.scores
    average = Bounded(Blend(tuple(models), np.full(len(models), 1 / len(models))))
    return Learner(
        "StepOne", [(1.0, average)], training.unscored.with_values(scores.map(Bounded.of))
    )


def _calibration_slope(scores: Array, estimation: PriorEstimation) -> float:
    """Return the slope at which U_te's `scores` (n_samples,) best match the posterior's f."""
    weights, b = estimation.sets.U_te.weights, estimation.priors.b
    f = known_log_odds(estimation)
    f = expit(f + match_share(f, weights, b))

    def log_loss(slope: float) -> float:
        z = slope * scores + match_share(slope * scores, weights, b)
        return float(weights @ (np.logaddexp(0, z) - f * z))

    return float(minimize_scalar(log_loss, bounds=(0.05, 10), options={"xatol": 0.01}).x)


def learn_known(training: TrainingSet, sets: Samples, estimation: PriorEstimation) -> Learner:
    """Return the log-odds of f, up to an offset. `sets` holds the rows' original weights.

    It is the plain average of step 1's tuned model, of `fit_known`'s models of P against U_tr, and
    of trees on P against both unlabeled sets. Only those can mark down the negatives that grew
    beside P. Only step 1's scores are held out, but no model has seen a label of U_te.
    """
    rows = training.ratio_fitter.for_trees(training.folds).sets
    pair = Pair.of(rows.P, rows.U_tr, rows.seed)
    learners = [_step_one(training), _fitted("Source", pair, N_KNOWN, training, rows)]
    # Where all of U_te is new, a model that has seen it only learns that.
    if estimation.shift != "new":
        original = rows.with_weights(sets.weights)
        pair = Pair.of(original.P, _pooled(original), rows.seed)
        learners.append(_fitted("Pooled", pair, _N_TREE_MODELS, training, rows))
    known = Ensemble(learners, normalised(np.ones(len(learners))))
    scores = estimation.sets.U_te.part_of(known.held_out.values.U_te)
    known = known.rescaled(_calibration_slope(scores, estimation))
    return Learner("Known", known.terms, known.held_out)


# --------------------------------------------------------------------------------------------------
# From the base estimators' mixture to log-odds: calibrated, joined with the known kinds, and
# corrected.
# --------------------------------------------------------------------------------------------------


class FinalModel(NamedTuple):
    """The finished model."""

    model: Blend
    #: The held-out log-odds of U_te, (n_samples,).
    scores: Array
    #: The base estimators under their final weights, without the known kinds.
    learners: Ensemble
    findings: Sequence[Finding] = ()


def calibrated(mixture: Ensemble, validation: Samples) -> Ensemble:
    """Return log-odds from a mixture of variance 1, calibrated on the `validation` rows."""
    held_out = mixture.held_out.on(validation)
    return mixture.rescaled(*refine(held_out, *calibrate(held_out, trust=0)))


def _with_known(blend: Ensemble, known: Learner, split: Split) -> Ensemble:
    """Return the log-odds of ``f + (1 − f)·w·h``, where the blend gives h."""
    U_te = blend.held_out.samples.U_te
    offsets = split.offsets(known.held_out.values.U_te, blend.held_out.values.U_te, U_te.weights)
    f = Ensemble([known], np.array([split.slope]), offsets[0])
    h = blend.rescaled(split.slope, offsets[1])
    if not split.growth_weight:
        return f
    grown = h.held_out.values.map(lambda z: split.growth_weight * expit(z))
    values = f.held_out.values.map(Either.of, grown)
    model = Either(f.model(), h.model(), split.growth_weight)
    return Ensemble([Learner("Either", [(1.0, model)], h.held_out.with_values(values))], np.ones(1))


def final_model(blend: Ensemble, known: Learner | None, policy: DriftPolicy) -> FinalModel:
    """Join the calibrated base estimators with the known kinds, if the policy needs those.

    Labels on U_te then correct the result to ``slope·log-odds + offset + Σ weight·learner``.
    """
    whole = blend if known is None else _with_known(blend, known, policy.split)
    U_te = blend.held_out.samples.U_te
    if not len(U_te.labeled):
        return FinalModel(whole.model(), whole.held_out.values.U_te, blend)

    # The labels may shift the whole, and weigh every base estimator again.
    learners = [
        *blend.learners,
        *([] if known is None else [replace(known.standardised(), name="Known, standardised")]),
    ]
    before = whole.held_out.values.U_te[U_te.labeled]
    others = [learner.held_out.values.U_te[U_te.labeled] for learner in learners]
    found = correct(before, U_te, blend.held_out.noise, others, policy.has_drifted)
    whole = whole.rescaled(found.slope, found.offset).plus(learners, found.weights)
    blend = blend.rescaled(found.slope).plus(blend.learners, found.weights[: len(blend.learners)])
    return FinalModel(whole.model(), whole.held_out.values.U_te, blend, found.findings)

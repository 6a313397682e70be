"""The blend's model of the known kinds of positive: P against the unlabeled rows."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit

from .._diagnosis.growth import known_log_odds
from .._diagnosis.survey import Survey
from .._estimates.held_out import match_share
from .._learning.known import fit_known
from .._models.fitted import Blend, Bounded
from .._sets.sets import Pair, Sample, Samples
from .._utils.blocks import normalised
from .._utils.row_limits import SURVEY_ROWS
from .._utils.typing import Array
from .drift_policy import DriftPolicy
from .member import Ensemble, Member, Terms
from .training_set import TrainingSet

# The shares of boosted trees, extra trees, a linear and a kernel model, in `fit_known`'s order. The
# review loop's backtests give the trees about twice the weight of the other two.
_SOURCE_SHARES = (0.35, 0.35, 0.15, 0.15)
# Negatives that grew in U_te form small clusters, which only the trees can cut out.
_POOLED_SHARES = (0.5, 0.5)
# A smaller weight is not worth the time that those trees take.
_LEAST_WEIGHT = 0.05


def _pooled(sets: Samples) -> Sample:
    """Return U_tr and U_te as one sample, in which each counts for its effective size."""
    both = sets.sample(SURVEY_ROWS).pick("U_tr", "U_te")
    weights = np.concatenate([sample.weights * sample.effective_size for sample in both])
    return Sample(np.vstack([sample.X for sample in both]), normalised(weights))


def _fitted(
    name: str, pair: Pair, shares: tuple[float, ...], training: TrainingSet, rows: Samples
) -> Member:
    """Fit the review loop's models to a pair, and score the trees' columns `rows` with them."""
    contraster = training.contraster
    score = Blend(fit_known(pair, contraster.n_jobs).models[: len(shares)], np.array(shares))
    terms: Terms = [(1.0, contraster.tree_features.then(score))]
    return Member(name, terms, training.unscored.with_values(rows.X.map(score)))


def _step_one(training: TrainingSet) -> Member:
    """Return the survey's contrast of P with U_tr, averaged over its folds."""
    models, scores = training.source.models, training.source.scores
    average = Bounded(Blend(tuple(models), np.full(len(models), 1 / len(models))))
    return Member(
        "StepOne", [(1.0, average)], training.unscored.with_values(scores.map(Bounded.of))
    )


def _calibration_slope(scores: Array, survey: Survey) -> float:
    """Return the slope at which U_te's `scores` (n_rows,) best match the posterior's f."""
    weights, b = survey.sets.U_te.weights, survey.priors.b
    f = known_log_odds(survey)
    f = expit(f + match_share(f, weights, b))

    def log_loss(slope: float) -> float:
        z = slope * scores + match_share(slope * scores, weights, b)
        return float(weights @ (np.logaddexp(0, z) - f * z))

    return float(minimize_scalar(log_loss, bounds=(0.05, 10), options={"xatol": 0.01}).x)


def learn_known(
    training: TrainingSet, sets: Samples, survey: Survey, policy: DriftPolicy
) -> Member:
    """Return the log-odds of f, up to an offset. `sets` holds the rows' original weights.

    It is the average of step 1's tuned model and of the review loop's models of P against U_tr.
    Trees on P against both unlabeled sets get the policy's `pooled_weight`, taken from the loop's
    models first. Only step 1's scores are held out, but no model has seen a label of U_te.
    """
    rows = training.contraster.for_trees(training.folds).sets
    pooled_weight = policy.pooled_weight * (policy.pooled_weight > _LEAST_WEIGHT)
    source_weight = max(1 / 2 - pooled_weight, 0.0)
    weighted = [(1 - source_weight - pooled_weight, _step_one(training))]
    if source_weight:
        pair = Pair.of(rows.P, rows.U_tr, rows.seed)
        weighted.append((source_weight, _fitted("Source", pair, _SOURCE_SHARES, training, rows)))
    if pooled_weight:
        original = rows.with_weights(sets.weights)
        pair = Pair.of(original.P, _pooled(original), rows.seed)
        weighted.append((pooled_weight, _fitted("Pooled", pair, _POOLED_SHARES, training, rows)))
    known = Ensemble([member for _, member in weighted], np.array([w for w, _ in weighted]))
    scores = survey.sets.U_te.part_of(known.held_out.values.U_te)
    known = known.rescaled(_calibration_slope(scores, survey))
    return Member("Known", known.terms, known.held_out)

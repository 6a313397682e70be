"""Known kinds: models of the known cases against the other rows of earlier periods."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._linear.fitted import Blend, DecisionFunction, Zero
from ..._ratios.known import LIGHT, N_KNOWN, Known, fit_known
from ..._utils.types import Array, Named
from ..._validation.folds import Folds
from ..._validation.sets import Pair, Samples, inclusion_chances
from ..data.sample import as_sample

#: A window that learns from its own rows too does so in so many folds.
FOLDS = 3
# Review reveals all its cases and confirmation only a few, so a row that was found harmless weighs
# as much as this many others.
_HARMLESS_WEIGHT = 6


class TrainingSet(NamedTuple):
    """Vectors (n_samples,) that say how to learn from each row."""

    #: 0 for a row that is not learnt from.
    weights: Array
    is_case: Array
    #: Marks the cases that were confirmed by the close of their own period.
    came_at_once: Array

    def take(self, rows: Array) -> "TrainingSet":
        """Return some of the rows."""
        return TrainingSet(*(vector[rows] for vector in self))


def training_weights(counts: Array, labels: Array, window: Array, half_lives: Array) -> Array:
    """Return ``count · balance · 0.5^half_lives`` for each row. All vectors are (n_samples,).

    `labels` are 1, 0 or unknown, and `half_lives` is a row's age in those. A known case has a
    balance of 1, and any other row its window's ratio of known cases to other rows. So each window
    has the same share of both sides, and no model gains by telling the date.
    """
    is_case = labels == 1
    cases, others = (np.bincount(window, counts * side) for side in (is_case, ~is_case))
    balance = np.where(is_case, 1, ((cases + 1) / (others + 1))[window])
    return counts * balance * np.where(labels == 0, _HARMLESS_WEIGHT, 1) * 0.5**half_lives


def thinned(training: TrainingSet, draws: Array) -> TrainingSet:
    """Keep about as many rows of each side as the models need, each with a chance by its weight.

    `draws` (n_samples,) are uniform. A row that is kept has its weight divided by that chance.
    """
    is_used, weights = training.weights > 0, np.zeros(len(draws))
    limit = LIGHT.rows_needed(int((is_used & training.is_case).sum()))
    for side in (is_used & training.is_case, is_used & ~training.is_case):
        own = training.weights[side]
        chances = inclusion_chances(own, limit)
        weights[side] = own / chances * (draws[side] < chances)
    return training._replace(weights=weights)


def learn_known_kinds(Z: Array, training: TrainingSet, seed: int, n_jobs: int | None) -> Known:
    """Fit the models to the trees' columns Z (n_samples, n_features)."""
    is_used = training.weights > 0
    sides = is_used & training.is_case, is_used & ~training.is_case
    if not all(map(np.any, sides)):
        return Known((Zero(),) * N_KNOWN, np.zeros(Z.shape[1]))
    cases, others = (as_sample(Z, side, training.weights, None) for side in sides)
    return fit_known(Pair.of(cases, others, seed), n_jobs, ~training.came_at_once[sides[0]], LIGHT)


def known_scores(models: Sequence[DecisionFunction], Z: Array) -> Array:
    """Return each model's log ratios, (n_samples, N_KNOWN)."""
    return np.column_stack([model(Z) for model in models])


def deal_folds(is_dealt: Array, is_case: Array, units: Array | None, seed: int) -> Array:
    """Give each marked row one of the folds, and the rest −1. A unit's rows stay together."""
    sides = Named.in_stack_order(m for m in (is_dealt & is_case, is_dealt & ~is_case) if m.any())
    samples = sides.map(lambda marks: as_sample(None, marks, np.ones(len(marks)), units))
    masks, fold = Folds.split(Samples(samples, seed), FOLDS).masks, np.full(len(is_dealt), -1)
    for name, marks in sides.items():
        fold[marks] = masks[name].argmin(axis=0)
    return fold


def cross_fit_known_kinds(
    Z: Array, training: TrainingSet, fold: Array, seed: int, n_jobs: int | None
) -> tuple[Known, Array]:
    """Return the mean of each fold's models, and the held-out log ratios of the rows in folds."""
    scores, fits = np.zeros((len(Z), N_KNOWN)), []
    for k in np.unique(fold[fold >= 0]):
        without = training._replace(weights=training.weights * (fold != k))
        fits.append(learn_known_kinds(Z, without, seed, n_jobs))
        scores[fold == k] = known_scores(fits[-1].models, Z[fold == k])
    even = np.full(len(fits), 1 / len(fits))
    models = tuple(Blend(parts, even) for parts in zip(*(fit.models for fit in fits), strict=True))
    return Known(models, even @ [fit.importances for fit in fits]), scores[fold >= 0]

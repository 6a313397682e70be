"""One window's models of the known kinds and of the new ones, from what was known at its close."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from ..._linear.fitted import Bounded, DecisionFunction
from ..._utils.findings import Finding
from ..._utils.types import Array
from ..._validation.sets import Pair, Sample
from ..._weighter import surrogate_negatives
from ..data.sample import LogRows, as_sample
from ..data.windows import Window
from .chances import Scores
from .encoding import Encoded, Encoding, fit_encoding
from .growth import Growth, dating_columns, fit_growth, no_growth
from .known_kinds import (
    FOLDS,
    TrainingSet,
    cross_fit_known_kinds,
    deal_folds,
    known_scores,
    learn_known_kinds,
    thinned,
    training_weights,
)
from .posterior import Rows, column_scales

#: New kinds are measured against this many windows.
REFERENCE_WINDOWS = 2
# A case that only a confirmation revealed stands for about this many more that are hidden.
_HIDDEN_CASES = 2


def _scores(known: Array, growth: Array, knots: Array) -> Scores:
    """Join the known kinds' log ratios (n_samples, n_known) with growth's score (n_samples,)."""
    return Scores(np.c_[known, Bounded.of(logit(growth))], np.interp(growth, *knots))


@dataclass(frozen=True, eq=False)
class Detectors:
    """A window's models. `knots` lead from the score of growth to the excess."""

    known: tuple[DecisionFunction, ...]
    growth: DecisionFunction
    knots: Array

    def __call__(self, Z: Array) -> Scores:
        """Score new rows of the trees' columns."""
        return _scores(known_scores(self.known, Z), self.growth(Z), self.knots)


class Task(NamedTuple):
    """All that a window's models depend on."""

    #: The sampled rows of the `windows`, with only the labels that may be learnt from.
    rows: LogRows
    #: In order of time. The last is the one to score.
    windows: list[Window]
    #: In periods.
    half_life: float
    #: Whether that window's rows are learnt from too, in folds.
    is_cross_fitted: bool
    seed: int


class WindowFit(NamedTuple):
    """A window's models, and its rows in the `Task` with their held-out scores."""

    encoding: Encoding
    detectors: Detectors
    rows: Rows
    #: As in the `Posterior`.
    scales: Array
    #: The positions of the user's columns that date the window's rows.
    dating: list[int]
    findings: list[Finding]


def new_kinds(
    encoded: Encoded,
    own: Sample,
    earlier: Sample,
    known: Array,
    hidden: Array,
    seed: int,
    n_jobs: int | None,
) -> tuple[Growth, Array]:
    """Tell a window from the negatives before it. Return the growth, and marks on dating columns.

    The negatives are the `earlier` rows less their known cases, and less the rows with the highest
    `known` scores, as many as the `hidden` cases are.
    """
    is_case, width = np.asarray(earlier.labels == 1), encoded.Z.shape[1]
    if min(len(own), (~is_case).sum()) < 2 * FOLDS:
        return no_growth(len(own), width), np.zeros(width, bool)
    prior = min(earlier.mean(is_case + hidden), 0.5)
    negatives = surrogate_negatives(earlier, known, prior, seed)
    is_dating = dating_columns(Pair.of(own, earlier, seed), encoded.origins, encoded.is_one_hot)
    if is_dating.all():
        return no_growth(len(own), width), is_dating
    pair = Pair.of(own, negatives.take(np.flatnonzero(negatives.weights)), seed)
    return fit_growth(pair, np.flatnonzero(~is_dating), n_jobs), is_dating


def _training_set(task: Task, labels: Array, window: Array) -> TrainingSet:
    rows, own = task.rows, task.windows[-1]
    is_learnt = task.is_cross_fitted | ~own.holds(rows.period)
    half_lives = (rows.period[is_learnt].max(initial=0) - rows.period).clip(0) / task.half_life
    weights = training_weights(rows.counts * is_learnt, labels, window, half_lives)
    whole = TrainingSet(weights, labels == 1, rows.confirmed_in <= rows.period)
    return thinned(whole, np.random.default_rng(task.seed).random(len(rows)))


def fit_window(task: Task, n_jobs: int | None) -> WindowFit:
    """Encode the rows, and learn the known kinds and then the new ones."""
    rows, last, seed = task.rows, len(task.windows) - 1, task.seed
    window = np.searchsorted([own.last for own in task.windows], rows.period)
    labels = rows.labels
    training = _training_set(task, labels, window)
    is_reference = (last - REFERENCE_WINDOWS <= window) & (window < last) & rows.is_in_sample
    used = np.flatnonzero((training.weights > 0) | is_reference | (window == last))
    rows, training, labels = rows.take(used), training.take(used), labels[used]
    is_own, is_reference = window[used] == last, is_reference[used]

    sets = np.where(is_own & (last > 0), "U_te", np.where(training.is_case, "P", "U_tr"))
    encoded = fit_encoding(rows, sets, seed)
    Z, units = encoded.Z, rows.units(is_own if last else training.is_case)
    if task.is_cross_fitted:
        fold = deal_folds(is_own, training.is_case, units, seed)
        known, ratios = cross_fit_known_kinds(Z, training, fold, seed, n_jobs)
    else:
        known = learn_known_kinds(Z, training, seed, n_jobs)
        ratios = known_scores(known.models, Z[is_own])

    growth, is_dating = no_growth(is_own.sum(), Z.shape[1]), np.zeros(Z.shape[1], bool)
    if is_reference.any():
        earlier = as_sample(Z, is_reference, 1 / rows.open_shares, units, labels)
        hidden = _HIDDEN_CASES * (training.is_case & (rows.verdicts != 1))[is_reference]
        own = as_sample(Z, is_own, rows.counts, units)
        scores = known_scores(known.models, earlier.X).sum(axis=1)
        growth, is_dating = new_kinds(encoded, own, earlier, scores, hidden, seed, n_jobs)
    dating = np.unique(encoded.origins[is_dating])
    return WindowFit(
        encoded.encoding,
        Detectors(known.models, growth.score, growth.knots),
        Rows(Z[is_own], _scores(ratios, growth.held_out, growth.knots)),
        column_scales(np.array([known.importances, growth.importances]), Z[is_own]),
        dating[dating < len(encoded.encoding.encoder.kinds_)].tolist(),
        encoded.findings,
    )

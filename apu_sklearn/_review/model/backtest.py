"""Scoring each recent window by models that have not seen it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from ..._learning.known import N_KNOWN, Known, fit_known
from ..._learning.step_one import surrogate_negatives
from ..._learning.trees import tree_embedding
from ..._models.feature_grid import Embeddings
from ..._models.fitted import Blend, Bounded, DecisionFunction, FeatureMap, TargetShare, Zero
from ..._sets.folds import TUNING_ROWS, Folds
from ..._sets.sets import Pair, Samples
from ..._sets.tables import take
from ..._utils.findings import Finding
from ..._utils.named import Named
from ..._utils.typing import Array, Matrix, Table
from ...preprocessing._columns import Column
from ...preprocessing._encoder import TableEncoder
from ..data.windows import HALF_LIFE, Windows
from .chances import Scores
from .conditions import list_conditions
from .growth import Growth, dating_columns, fit_growth
from .kinds import Group, find_groups
from .likelihood import Evidence

# The last period and three windows before it. Older ones say little of today's weights.
_BACKTEST_WINDOWS = 4
# New kinds are measured against this many windows.
_REFERENCE = 2
# A window learns from its own rows too, in so many folds, if it holds over so many times the known
# positives of all before it.
_FOLDS = 3
# Review reveals all its cases and confirmation only a few, so a row that was found harmless weighs
# as much as this many others.
_HARMLESS = 6


def _scores(known: Array, growth: Array, knots: Array) -> Scores:
    """Join the known kinds' log ratios (n_rows, n_known) with the score of growth (n_rows,)."""
    return Scores(np.c_[known, Bounded.of(logit(growth))], np.interp(growth, *knots))


@dataclass(frozen=True, eq=False)
class Detectors:
    """The last period's models. Saved models name its fields."""

    known: tuple[DecisionFunction, ...]
    growth: DecisionFunction
    knots: Array

    def __call__(self, Z: Array) -> Scores:
        """Score new rows of the trees' columns."""
        known = np.column_stack([model(Z) for model in self.known])
        return _scores(known, self.growth(Z), self.knots)


class Scored(NamedTuple):
    """One window's held-out scores, with the models behind them."""

    scores: Scores
    detectors: Detectors
    #: Each column's importance to the known kinds and to the new ones, (2, n_columns).
    importances: Array
    #: Marks the columns that date the window's rows.
    dating: Array


@dataclass(frozen=True)
class Backtest:
    """The rows to learn from, as the trees' columns Z (n_rows, n_columns)."""

    windows: Windows
    Z: Array
    #: For each column: the user's column that it comes from, and whether it marks a category.
    origins: Array
    is_one_hot: Array
    #: The names of the user's columns, unless Z holds topics of them all.
    names: list[Any] | None
    seed: int
    n_jobs: int | None = None

    def names_of(self, marked: Array) -> list[Any]:
        """Return the user's columns behind some of Z's."""
        return [self.names[j] for j in np.unique(self.origins[marked])] if self.names else []

    def _learn_known(self, window: int, trained: Array) -> Known:
        windows = self.windows
        is_found = trained & (windows.training_labels == 1)
        if not (is_found.any() and (trained & ~is_found).any()):
            return Known((Zero(),) * N_KNOWN, np.zeros(self.Z.shape[1]))
        # Each window has the same share of both sides, so that no model gains by telling the date.
        found, others = (
            np.bincount(windows.window, windows.counts * m) for m in (is_found, trained & ~is_found)
        )
        balance = np.where(is_found, 1, ((found + 1) / (others + 1))[windows.window])
        balance = balance * np.where(windows.training_labels == 0, _HARMLESS, 1)
        weights = windows.counts * balance * 0.5 ** ((window - windows.window) / HALF_LIFE)
        P, U = (windows.sample(self.Z, m, weights) for m in (is_found, trained & ~is_found))
        return fit_known(Pair.of(P, U, self.seed), self.n_jobs)

    def _known(self, window: int) -> tuple[Known, Array]:
        """Return the known kinds' models, and the window's held-out log ratios from each."""
        windows = self.windows
        own, earlier, is_found = (
            windows.window == window,
            windows.window < window,
            windows.training_labels == 1,
        )
        if _FOLDS * (is_found & earlier).sum() >= (is_found & own).sum():
            known = self._learn_known(window, earlier)
            return known, np.column_stack([model(self.Z[own]) for model in known.models])
        fold, fits = np.full(len(own), -1), []
        sides = Named(
            **{name: m for name, m in (("P", own & is_found), ("U_tr", own & ~is_found)) if m.any()}
        )
        folds = Folds.split(
            Samples(sides.map(lambda m: windows.sample(None, m)), self.seed), _FOLDS
        )
        for name, marks in sides.items():
            fold[marks] = folds.masks[name].argmin(axis=0)
        scores = np.zeros((len(own), N_KNOWN))
        for k in np.unique(fold[own]):
            fits.append(self._learn_known(window, (earlier | own) & (fold != k)))
            scores[fold == k] = np.column_stack([m(self.Z[fold == k]) for m in fits[-1].models])
        even = np.full(len(fits), 1 / len(fits))
        models = tuple(
            Blend(parts, even) for parts in zip(*(fit.models for fit in fits), strict=True)
        )
        return Known(models, even @ [fit.importances for fit in fits]), scores[own]

    def _growth(self, window: int, known: Known) -> tuple[Growth, Array]:
        windows, width = self.windows, self.Z.shape[1]
        own, before = (
            windows.window == window,
            (window - _REFERENCE <= windows.window) & (windows.window < window),
        )
        still = Growth(
            TargetShare(Zero()), np.full(own.sum(), 0.5), np.zeros((2, 1)), np.zeros(width)
        )
        if min(own.sum(), (before & (windows.training_labels != 1)).sum()) < 2 * _FOLDS:
            return still, np.zeros(width, bool)
        source = windows.sample(self.Z, before)
        # Each case that only a confirmation revealed stands for about two more that are hidden.
        hidden = 2 * (windows.confirmed & (windows.verdicts != 1))[before]
        prior = min(source.mean((source.labels == 1) + hidden), 0.5)
        negatives = surrogate_negatives(
            source, np.sum([m(source.X) for m in known.models], axis=0), prior, self.seed
        )
        pair = Pair.of(
            windows.sample(self.Z, own),
            negatives.take(np.flatnonzero(negatives.weights)),
            self.seed,
        )
        dating = dating_columns(
            Pair.of(pair.first, source, self.seed), self.origins, self.is_one_hot
        )
        return (
            still if dating.all() else fit_growth(pair, np.flatnonzero(~dating), self.n_jobs)
        ), dating

    def score(self, window: int) -> Scored:
        """Return a window's scores from the windows before it."""
        known, ratios = self._known(window)
        growth, dating = self._growth(window, known)
        return Scored(
            _scores(ratios, growth.held_out, growth.knots),
            Detectors(known.models, growth.score, growth.knots),
            np.array([known.importances, growth.importances]),
            dating,
        )

    def run(self, report: Callable[[str], None]) -> tuple[Evidence, Scored]:
        """Score the recent windows. Return their rows as evidence, and the last one's models."""
        windows, n = self.windows, len(self.Z)
        scores = Scores(np.zeros((n, N_KNOWN + 1)), np.zeros(n))
        first = max(windows.last + 1 - _BACKTEST_WINDOWS, 0)
        for window in range(first, windows.last + 1):
            report(f"scoring window {window - first + 1} of {windows.last - first + 1}")
            scored, own = self.score(window), windows.window == window
            scores.members[own], scores.excess[own] = scored.scores
        kept = windows.window >= first
        evidence = Evidence(
            scores.take(kept),
            windows.window[kept] - first,
            windows.age[kept],
            windows.counts[kept],
            windows.confirmed[kept],
            windows.verdicts[kept],
        )
        return evidence, scored


class Prepared(NamedTuple):
    """The windows' rows of X at each step: as cells, as numbers and as the trees' columns."""

    encoder: TableEncoder
    #: None for a sparse table.
    columns: list[Column] | None
    X: Matrix
    features: FeatureMap
    backtest: Backtest
    findings: list[Finding]


def prepare(table: Table, windows: Windows, seed: int, n_jobs: int | None) -> Prepared:
    """Encode the windows' rows of X."""
    encoder, table = TableEncoder(), take(table, windows.rows)
    is_target = (windows.window == windows.last) & (windows.last > 0)
    sets = np.where(is_target, "U_te", np.where(windows.training_labels == 1, "P", "U_tr"))
    columns, X, findings = encoder._fit(table, sets, windows.groups)
    # The known cases weigh as much as the rest, so that the ranks resolve their tail.
    sides = Named(
        P=(windows.training_labels == 1) & ~is_target,
        U_tr=(windows.training_labels != 1) & ~is_target,
        U_te=is_target,
    )
    rng = np.random.default_rng(seed)
    some = {
        k: windows.sample(X, np.sort(rng.permutation(np.flatnonzero(m))[:TUNING_ROWS]))
        for k, m in sides.items()
        if m.any()
    }
    embedding = tree_embedding(Embeddings(Samples(Named(**some), seed)))
    features = FeatureMap(embedding)
    Z = features.transform_all(X, np.float32)
    origins, is_one_hot, names = np.arange(Z.shape[1]), np.zeros(Z.shape[1], bool), None
    if embedding.components is None:
        names, origins = encoder._input_names(), encoder._origins()[embedding.columns]
        is_one_hot = np.isin([o.role for o in encoder._outputs()], ("level", "rare"))[
            embedding.columns
        ]
    backtest = Backtest(windows, Z, origins, is_one_hot, names, seed, n_jobs)
    return Prepared(encoder, columns, X, features, backtest, findings)


def new_groups(prepared: Prepared, dating: Collection[Any], seed: int) -> list[Group]:
    """Describe what has grown in the last period, by all columns but those that only date it."""
    windows, encoder = prepared.backtest.windows, prepared.encoder
    is_before = (windows.last - _REFERENCE <= windows.window) & (windows.window < windows.last)
    left_out = [j for j, name in enumerate(encoder._input_names()) if name in dating]
    return find_groups(
        partial(list_conditions, encoder, prepared.X, prepared.columns, left_out=left_out),
        windows.window == windows.last,
        windows.counts * is_before,
        np.arange(len(windows.window)) if windows.groups is None else windows.groups,
        seed,
    )

"""Going back to each close of a log, to see what the model and its rivals would have picked."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import joblib
import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from ..._linear.held_out import Estimate
from ..._utils.types import Array
from ..._validation.sets import UNKNOWN
from ..data.labels import Labels
from ..data.log import Log, log_at, read_values
from ..data.sample import LogRows
from ..data.times import Times
from ..data.vectors import check_vector
from ..fitting import Settings, fit_models, learn_verdicts, prepare
from ..model.detectors import Task, WindowFit, fit_window
from ..reading import next_rows
from ..record import Models, Record

#: The rankings that every replay has.
MODEL, TREES, RANDOM = "model", "trees", "random"
# The latest rows of each side that the trees learn from. More do not move small trees.
_ROWS = 10_000


def read_against(against: Any, labels: Labels) -> dict[str, Array]:
    """Check the argument `against`, and return each of its scores as numbers."""
    if not isinstance(against := {} if against is None else against, Mapping):
        raise ValueError(
            'against must give a name to each score, as in against={"our rules": log.score}.'
        )
    scores = {}
    for name, values in against.items():
        if name in (MODEL, TREES, RANDOM):
            raise ValueError(f"against has the name {name!r}, which is taken. Choose another.")
        check_vector(values, f"against[{name!r}]", len(labels.period), labels.index)
        scores[str(name)] = read_values(values, f"against[{name!r}]")
    return scores


def tree_chances(rows: LogRows, models: Models, seed: int) -> Array:
    """Return the probabilities of boosted trees for the period under review, in X's order.

    They learn the earlier periods' known cases against their other rows, from the model's own
    features, with small, slow and penalised trees as suits few and noisy labels.
    """
    encoding, now = models.encoding, models.current.rows.Z
    is_earlier, is_case = (rows.period < rows.period[-1]) & (rows.counts > 0), rows.labels == 1
    sides = [np.flatnonzero(is_earlier & side)[-_ROWS:] for side in (is_case, ~is_case)]
    if not all(map(len, sides)):
        return np.ones(len(now))
    some = rows.take(used := np.concatenate(sides))
    earlier = encoding.tree_columns(encoding.numbers(some.cells), some.derived).astype(now.dtype)
    trees = HistGradientBoostingClassifier(
        learning_rate=0.1,
        max_iter=50,
        max_leaf_nodes=8,
        l2_regularization=10,
        max_features=0.3,
        early_stopping=False,
        random_state=seed,
    )
    odds = np.exp(trees.fit(earlier, is_case[used]).decision_function(now))
    # The other rows are a sample, so the odds are scaled back to the share of known cases.
    odds *= len(sides[1]) / len(sides[0]) * (rows.counts @ is_case) / (rows.counts @ ~is_case)
    return np.asarray(odds / (1 + odds))


def top_shares(scores: Array, budget: int) -> Array:
    """Return each row's share of a review, if the `budget` goes to the top scores (n_samples,).

    Rows that tie for the last places share them evenly, and a gap comes last.
    """
    scores = np.nan_to_num(scores, nan=-np.inf, neginf=-np.inf, posinf=np.inf)
    if budget >= len(scores):
        return np.ones(len(scores))
    bar = np.sort(scores)[-budget]
    is_above, is_tied = scores > bar, scores == bar
    return is_above + is_tied * (budget - is_above.sum()) / is_tied.sum()


class WindowMemory:
    """Fits a window once for all the closes whose backtests hold it.

    A window's models depend on its `Task` alone, so equal tasks have equal results.
    """

    def __init__(self, n_jobs: int | None) -> None:
        self.n_jobs = n_jobs
        self.earlier: dict[str, WindowFit] = {}
        self.current: dict[str, WindowFit] = {}

    def __call__(self, task: Task) -> WindowFit:
        key = str(joblib.hash(task))
        self.current[key] = self.earlier.get(key) or fit_window(task, self.n_jobs)
        return self.current[key]

    def next_close(self) -> None:
        """Forget the windows that the last close did not use, which no later one will."""
        self.earlier, self.current = self.current, {}


def log_at_close(whole: Log, period: int, unit: str | None) -> Log:
    """Return the log as it stood at a period's close, without that period's verdicts."""
    arguments, labels = whole.arguments, whole.labels
    is_earlier = labels.period < period
    if arguments.confirmed_at is None:
        arguments = replace(arguments, y=arguments.y & is_earlier)
    if whole.edges is None:
        # The periods' own numbers are in order of time, which the user's may not be.
        numbers = Times(labels.period.astype(float), names=dict(enumerate(labels.names)))
        arguments = replace(arguments, times=numbers)
    now = period + 1 if whole.edges is None else whole.edges[period + 1]
    verdicts = np.where(is_earlier, labels.verdicts, UNKNOWN)
    return log_at(arguments, now, unit, verdicts, np.where(is_earlier, labels.draw_chances, np.nan))


def first_known(whole: Log) -> int:
    """Return the first period at whose close any case was known."""
    labels = whole.labels
    reviewed_in = labels.period[labels.verdicts == 1] + 1
    confirmed_in = whole.confirmed_in()[labels.confirmed]
    if whole.confirmations is None:
        confirmed_in = labels.period[labels.confirmed] + 1
    return int(np.r_[reviewed_in, confirmed_in].min())


class Close(NamedTuple):
    """What each ranking would have picked at one close."""

    #: The positions in X of the rows that were open then.
    rows: Array
    #: By the ranking's name: each of those rows' share of a review.
    picks: dict[str, Array]
    #: The confirmations that the model then expected of them in the end.
    due: Estimate


def replay_close(
    log: Log, settings: Settings, memory: WindowMemory, budget: int, against: dict[str, Array]
) -> tuple[Close, Record]:
    """Fit the log as it stood at a close, and spend the budget under each ranking."""
    memory.next_close()
    labels, prepared = log.labels, prepare(log, settings.seed)
    record = learn_verdicts(fit_models(log, settings, prepared, memory), labels)
    places = record.open_rows()[0]
    rows, values = labels.now[places], record.models.current.values
    trees = tree_chances(prepared.drawn.rows, record.models, settings.seed)
    picks = {
        MODEL: 1.0 * np.isin(places, next_rows(record, budget, reasons=False)[0]),
        TREES: top_shares((trees if values is None else trees * values)[places], budget),
        RANDOM: top_shares(np.zeros(len(rows)), budget),
        **{name: top_shares(scores[rows], budget) for name, scores in against.items()},
    }
    return Close(rows, picks, record.counts.due), record

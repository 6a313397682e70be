"""Going back to each close of a log, and setting what was picked then against what is known now."""

from dataclasses import replace
from typing import NamedTuple

import joblib
import numpy as np

from ..._estimates.rates import Estimate
from ..._sets.labels import UNKNOWN
from ..._utils.typing import Array
from ..data.log import Log, log_at
from ..data.times import Times
from ..fitting import Settings, fit_models, prepare
from ..model.detectors import Task, WindowFit, fit_window
from ..reading import next_rows
from ..record import Record
from ..updating import learn_verdicts
from .rivals import MODEL, RANDOM, TREES, top_shares, tree_chances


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

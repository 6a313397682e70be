"""The columns that the loop adds to the user's: entities' histories, and the weekday and hour."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ..._utils.types import Array, Table
from ...preprocessing._columns import Column
from ...preprocessing._outputs import Output
from ...preprocessing._steps import Step, measures_of
from ...preprocessing._styles import Style
from .entities import History, link_keys, links_of, trace_history
from .history import ASPECTS, Events, Sums
from .keys import keys_of, read_keys
from .log import NEVER, Log
from .sample import Drawn
from .vectors import as_column, cells_named, column_at


def log_values_of(values: Array) -> Array:
    """Return ``log(1 + value)``. A gap or a negative value counts as 0."""
    return np.log1p(np.fmax(values, 0), dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Derived:
    """What it takes to derive those columns for any row, as of the fit."""

    histories: Sequence[History] = ()
    #: The position of the column `value`, and how it is spelt.
    value_column: int | None = None
    value_style: Style | None = None
    #: The name of the column that `periods` named, and how its weekday and hour are read.
    time_column: Any = None
    time_step: Step | None = None

    @property
    def aspects(self) -> tuple[str, ...]:
        """What each column of one history describes."""
        return tuple(name for name in ASPECTS if name != "value" or self.value_column is not None)

    @property
    def entity_columns(self) -> list[int]:
        """The positions of the columns that hold entities."""
        return [history.link.own[0] for history in self.histories if history.link.includes_row]

    def entities(self, columns: Sequence[Column]) -> Array | None:
        """Return the rows' keys (n_samples, n_entities), if there are entities."""
        keys = [keys_of(columns[j]) for j in self.entity_columns]
        return np.column_stack(keys) if keys else None

    def outputs(self, n_columns: int) -> list[Output]:
        """Describe the derived columns. The time counts as a column after the user's n_features."""
        histories = (history.link.own[0] for history in self.histories)
        calendar = ("weekday", "hour") if self.time_step else ()
        return [
            *(Output(j, aspect) for j in histories for aspect in self.aspects),
            *(Output(n_columns, role) for role in calendar),
        ]

    def log_values(self, columns: Sequence[Column]) -> Array | None:
        """Return the rows' log values, if there is a `value`."""
        if self.value_column is None:
            return None
        values = Step("number", self.value_style).read(columns[self.value_column], "X")
        return log_values_of(np.nan_to_num(values, posinf=0))

    def sums(self, history: History, columns: Sequence[Column], is_known: Array | None) -> Sums:
        """Return the rows' sums in one history. `is_known` is as for `History.of_rows`."""
        keys = link_keys(lambda j: keys_of(columns[j]), history.link.own)
        return history.of_rows(keys, is_known, self.log_values(columns))

    def times_of(self, X: Table, n: int) -> Array:
        """Return the seconds of n new rows' times. They are NaN if X lacks their column."""
        if self.time_step is None or (cells := cells_named(X, self.time_column)) is None:
            return np.full(n, np.nan)
        return self.time_step.read(as_column(cells, self.time_column), "X")

    def calendar(self, times: Array) -> Array:
        """Return the weekday and hour (n_samples, 2) of some seconds, if those are used."""
        if self.time_step is None or self.time_step.medians is None:
            return np.empty((len(times), 0), np.float32)
        measures = measures_of(times, "calendar")
        return np.where(np.isnan(measures), self.time_step.medians, measures).astype(np.float32)

    def of_rows(self, columns: Sequence[Column], times: Array, is_known: Array | None) -> Array:
        """Return each history's features, and then the calendar's: (n_samples, n_derived)."""
        log_values = self.log_values(columns)
        features = [
            history.close.features(self.sums(history, columns, is_known), log_values)
            for history in self.histories
        ]
        return np.hstack([*features, self.calendar(times)])


def _events(log: Log) -> Events:
    """List the known cases. One that a review found is known from the next period's close."""
    labels, values = log.labels, log.arguments.values
    cases = np.flatnonzero(labels.found)
    reviewed_in = np.where(labels.verdicts[cases] == 1, labels.period[cases] + 1, NEVER)
    known_in = np.minimum(log.confirmed_in()[cases], reviewed_in)
    return Events(labels.period, None if values is None else log_values_of(values), cases, known_in)


def _time_step(log: Log, times: Array) -> Step | None:
    """Infer how to read the column that `periods` named, if it says more than the periods do."""
    given = log.arguments.times
    if log.arguments.time_column is None or given.style is None or given.unit is not None:
        return None
    if len(np.unique(times)) <= np.count_nonzero(log.labels.count()):
        return None
    medians = np.median(measures_of(times, "calendar"), axis=0)
    return Step("calendar", given.style, medians)


def derive(log: Log, drawn: Drawn, entities: Sequence[int]) -> tuple[Derived, Array, Array]:
    """Return what derives new rows' columns, and the drawn rows' own, each as of its close.

    Last come the columns of the last period's rows as of the close before.
    """
    arguments, positions = log.arguments, drawn.positions
    links = links_of(entities, drawn.cells.typed) if entities else []
    # Only crossed links read a column again, and they read two at a time.
    n_kept = 0 if all(link.includes_row for link in links) else 2
    keys_at = lru_cache(n_kept)(lambda j: read_keys(column_at(arguments.X, j)))
    events = _events(log) if links else None
    traced = [
        trace_history(link, keys_at, events, positions, drawn.rows.draws, drawn.rows.keys)
        for link in links
        if events
    ]
    times, value = arguments.times.values[positions], arguments.value_column
    derived = Derived(
        histories=[history for history, *_ in traced],
        value_column=value,
        value_style=None if value is None else drawn.cells.styles[value] or Style("number", "."),
        time_column=arguments.time_column,
        time_step=_time_step(log, times),
    )
    calendar, is_last = derived.calendar(times), drawn.rows.period == log.labels.last
    own = np.hstack([*(features for _, features, _ in traced), calendar])
    return derived, own, np.hstack([*(as_new for *_, as_new in traced), calendar[is_last]])

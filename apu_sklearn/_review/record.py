"""All that a fitted `ReviewClassifier` holds, as one record."""

from dataclasses import dataclass

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from .._explain.usual import Usual
from .._linear.held_out import Estimate
from .._utils.findings import Finding
from .._utils.types import Array, Matrix
from ..preprocessing._columns import Column
from .counting.census import Census
from .data.derived import Derived
from .data.labels import Labels
from .model.detectors import Detectors
from .model.encoding import Encoding
from .model.kinds import Group
from .model.posterior import Posterior, Rows
from .outputs.calibration import Calibration
from .outputs.counts import Counts
from .report.summary import BacktestResult


@dataclass(frozen=True, eq=False)
class Current:
    """The rows of the period under review, in X's order."""

    #: The user's columns as they were typed, or else a sparse matrix.
    cells: list[Column] | Matrix
    #: Their times, as `Times` holds them; and their values, if there is a `value`.
    times: Array
    values: Array | None
    #: Their trees' columns and held-out scores.
    rows: Rows
    #: Learns the new groups from those columns, to place other rows in them.
    group_tree: DecisionTreeClassifier | None = None


@dataclass(frozen=True, eq=False)
class Models:
    """The costly part of a fit, which the verdicts of the period under review do not change."""

    #: The way of a row: it gains derived columns, is encoded, and is scored.
    derived: Derived
    encoding: Encoding
    detectors: Detectors
    current: Current
    #: What the reasons compare a row with.
    usual: Usual
    #: Before this period's verdicts.
    prior: Posterior
    #: The earlier periods.
    census: Census
    stated_rate: float | None
    groups: list[Group]
    backtest: list[BacktestResult]
    #: As in the report, if the confirmations have dates.
    delays: dict[str, Array] | None
    findings: list[Finding]
    #: Added to the log-odds of new rows, whose entities' histories lack their own period.
    later_offset: float = 0.0


@dataclass(frozen=True, eq=False)
class Record:
    """The models, and what follows from them and the verdicts so far."""

    models: Models
    labels: Labels
    posterior: Posterior
    #: For each row of the period under review, without its own verdict and before calibration.
    log_odds: Array
    calibration: Calibration
    counts: Counts
    findings: list[Finding]

    @property
    def missed_value(self) -> Estimate | None:
        """The value of the period's missed cases, if there is a `value`."""
        return None if self.models.current.values is None else self.counts.missed_value

    @property
    def rate(self) -> float:
        """The share of the period's rows that are cases."""
        return self.counts.cases[-1].value / len(self.log_odds)

    def open_rows(self) -> tuple[Array, Array]:
        """Return the open rows' places in the period, and their log-odds of being a case."""
        places = np.flatnonzero(self.labels.is_open[self.labels.now])
        return places, self.calibration.of_open_rows(self.log_odds[places])

    def score(self, numbers: Matrix, derived: Array, entities: Array | None = None) -> Array:
        """Return the log-odds of new rows, from their numbers, derived columns and entities."""
        Z = self.models.encoding.tree_columns(numbers, derived)
        groups = None if (tree := self.models.current.group_tree) is None else tree.predict(Z)
        z = self.posterior.log_odds(Rows(Z, self.models.detectors(Z), entities, groups))
        return self.calibration.of_any_rows(z)

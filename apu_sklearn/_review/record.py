"""All that a fitted `ReviewClassifier` holds, as one record."""

from dataclasses import dataclass

import numpy as np

from .._estimates.rates import Estimate
from .._explain.usual import Usual
from .._models.fitted import FeatureMap
from .._utils.findings import Finding
from .._utils.typing import Array, Matrix
from ..preprocessing._columns import Column
from ..preprocessing._encoder import TableEncoder
from .data.labels import Labels
from .model.backtest import Detectors
from .model.kinds import Group
from .model.posterior import Posterior, Rows
from .report.summary import BacktestResult


@dataclass(frozen=True, eq=False)
class Models:
    """The costly part of a fit, which the verdicts of the period under review do not change."""

    #: The way of a row: from its cells to numbers, to the trees' columns, to its scores.
    encoder: TableEncoder
    features: FeatureMap
    detectors: Detectors
    #: The period's rows at three points of that way. A sparse table has no cells.
    cells: list[Column] | None
    numbers: Matrix
    rows: Rows
    #: What the reasons compare a row with.
    usual: Usual
    #: Before this period's verdicts. A stated rate is checked against the one that does without it.
    prior: Posterior
    prior_without_rate: Posterior
    stated_rate: float | None
    groups: list[Group]
    backtest: list[BacktestResult]
    findings: list[Finding]


@dataclass(frozen=True, eq=False)
class Record:
    """The models, and what follows from them and the verdicts so far."""

    models: Models
    labels: Labels
    posterior: Posterior
    #: For each row of the period under review, without its own verdict.
    log_odds: Array
    cases: Estimate
    audited_cases: Estimate | None
    confirmation_rate: Estimate
    findings: list[Finding]

    def open_rows(self) -> tuple[Array, Array]:
        """Return the open rows' places in the period, and their log-odds of being a case."""
        places = np.flatnonzero(self.labels.is_open[self.labels.now])
        return places, self.log_odds[places] + self.posterior.unconfirmed_offset

    def score(self, numbers: Matrix) -> Array:
        """Return the log-odds of new rows, from their numbers."""
        Z = self.models.features.transform_all(numbers, np.float32)
        return self.posterior.log_odds(Rows(Z, self.models.detectors(Z)))

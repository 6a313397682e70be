"""The report as plain data. Reports are saved, so a new field needs a default."""

from dataclasses import dataclass
from typing import Any

from ..._linear.held_out import Estimate
from ..._utils.findings import Finding
from ..._utils.types import Array


@dataclass(frozen=True)
class Period:
    """One period's counts."""

    name: Any
    rows: int
    #: The cases that were confirmed from outside.
    confirmed: int
    reviewed: int
    #: The cases that a review has found, whether or not they are confirmed too.
    found: int
    #: All its cases, found or not, from all that is known of it.
    cases: Estimate
    #: The same from its audit alone, if it had one.
    audited_cases: Estimate | None = None
    #: The cases that are both `found` and `confirmed`.
    both: int = 0


@dataclass(frozen=True, eq=False)
class Kind:
    """A group of the last period's rows that is new or much grown."""

    rule: str
    #: Positions in X.
    rows: Array
    #: How many such rows the periods before would lead one to expect.
    expected: float
    reviewed: int
    positives: int
    #: ``"cases"``, ``"harmless"`` or ``"unreviewed"``.
    status: str
    #: The cases that it is expected to hold, found or not.
    cases: float
    #: How many more reviews its next step takes: those that would settle it if it is unreviewed,
    #: and its open rows that are likely cases if it is one of cases.
    to_review: int = 0
    #: If it arose in an earlier period, the numbers `reviewed` and of `positives` since then.
    earlier: tuple[int, int] = (0, 0)


@dataclass(frozen=True)
class BacktestResult:
    """How earlier rows were ranked by models that had seen only the periods before theirs."""

    first: Any
    last: Any
    #: The cases among them that have been confirmed since.
    confirmed: int
    #: The share of those in the top tenth: by the model, by its known kinds alone, and by chance.
    model: float
    known_kinds: float
    chance: float


@dataclass(frozen=True, eq=False)
class Summary:
    """All that a report says."""

    periods: list[Period]
    kinds: list[Kind]
    backtest: list[BacktestResult]
    findings: list[Finding]
    audited_cases: Estimate | None
    #: Numbers of further `reviews`, and the `cases` that they are expected to find.
    outlook: dict[str, Array]
    #: The top of the queue, with each row's `label` in a pandas index, or else its position.
    #: Its `kind` is the rule of the row's group, or empty.
    queue: dict[str, Array]
    #: The name of the column `value`; and its sum over the last period's cases, found and not.
    value_column: Any = None
    found_value: float | None = None
    missed_value: Estimate | None = None
    #: For each `age` in periods, the `share` of the confirmations that has come by the close of
    #: that period, with the `low` and `high` of its 95% interval. Age 0 is a row's own period.
    delays: dict[str, Array] | None = None
    #: What a period is called: "day", "week", "month", "quarter" or "period".
    period: str = "period"
    #: Whether the last period has not ended yet.
    is_running: bool = False
    #: By a number of earlier periods: the last period's share of cases, as a multiple of theirs.
    changes: dict[int, Estimate] | None = None
    #: The last period's count without its audit; and the audit's rows, answered and in all.
    unaudited_cases: Estimate | None = None
    audit_progress: tuple[int, int] = (0, 0)

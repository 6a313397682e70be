"""What is doubtful about the table and the arguments of a fit."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..._sets.sets import FEW_ROWS
from ..._utils.findings import COUNTS, RANKING, Finding
from ..data.labels import Labels
from ..data.log import Log

# A last period with a smaller share of the usual rows is more likely a slip than a real period.
_STRAY_SHARE = 0.05


def check_cases(log: Log) -> Iterator[Finding]:
    """Find labels that look the wrong way round, and too few known cases."""
    labels, classes = log.labels, log.arguments.classes
    share = labels.confirmed.sum() / (labels.period >= 0).sum()
    if share > 0.5 and classes.tolist() != [0, 1]:
        yield Finding(
            "swapped",
            f"The label {str(classes[1])!r} sorts last, so it is taken to mark the confirmed rows; "
            f"but {share:.0%} of the rows have it. Use 1 for confirmed rows and 0 for the rest.",
            plain=f"{share:.0%} of the rows count as confirmed, so the labels may be swapped.",
        )
    if labels.found.sum() < FEW_ROWS:
        yield Finding(
            "few_rows",
            f"Only {labels.found.sum()} case(s) are known, so the queue is little more than a "
            "guess. Add earlier periods, or review some rows.",
        )


def check_last_period(log: Log) -> Iterator[Finding]:
    """Find a last period of a few stray rows, and later confirmations that `now` cannot hide."""
    *earlier, size = sizes = log.labels.count()[log.labels.count() > 0]
    if not log.has_now and earlier and size < _STRAY_SHARE * np.median(earlier):
        said = (
            f"The period under review, {log.labels.names[-1]}, has only {size:,} row(s), against "
            f"{np.median(earlier):,.0f} in a usual one."
        )
        remedy = "If they are strays, pass its first moment as now, to review the period before."
        yield Finding("last_period", f"{said} {remedy}", plain=said)
    if log.confirmations is None and sizes.sum() < log.arguments.is_filled.sum():
        yield Finding(
            "dates",
            "There are rows from now on, but no confirmed_at, so y is taken to be as it stood "
            "then. If it holds later confirmations, pass their dates as confirmed_at.",
            COUNTS,
            plain="The confirmations have no dates, so some may have come after this period.",
        )


def check_values(log: Log, name: Any) -> Iterator[Finding]:
    """Find gaps and negative numbers in the column `value`."""
    if (values := log.arguments.values) is None:
        return
    if (is_bad := ~(values >= 0) & (log.labels.period >= 0)).any():
        yield Finding(
            "value",
            f"Column {name!r} is empty or negative in {is_bad.sum():,} row(s), as at row "
            f"{np.argmax(is_bad)}. Those count as worth nothing, and come last in the queue.",
            columns=(name,),
        )


def check_entities(names: Sequence[Any]) -> Iterator[Finding]:
    """Name the columns that look like entities and are not listed."""
    if names:
        listed = ", ".join(map(repr, names))
        yield Finding(
            "entity",
            f"The values of {listed} are many and recur, as a customer's do, so each one's history "
            "is used. List such a column in entities to learn from that alone, or drop it.",
            RANKING,
            tuple(names),
            plain=f"The values of {listed} recur as a customer's do, so their history is used.",
        )


def check_overruled(labels: Labels) -> Iterator[Finding]:
    """Find rows that a review cleared and that are confirmed."""
    if (clash := labels.confirmed & (labels.verdicts == 0)).any():
        yield Finding(
            "overruled",
            f"{clash.sum():,} row(s) with a verdict of 0 are confirmed from outside, as is row "
            f"{np.argmax(clash)}. They count as cases. If that is common, reviews miss cases, and "
            "the counts are too low.",
            COUNTS,
        )

"""What is wrong with a review loop's table or its counts, in words that a manager can read."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..._linear.held_out import Estimate
from ..._utils.findings import COUNTS, EVIDENCE, RANKING, Finding
from ..._utils.types import Array, Named
from ..._validation.sets import FEW_ROWS, Sample
from ...priors._shares import separation
from ..data.labels import Labels
from ..data.log import Log

# A last period with a smaller share of the usual rows is more likely a slip than a real period.
_STRAY_SHARE = 0.05
# An interval whose ends are further apart than this factor gives no order of magnitude.
_WIDE = 5
# With this share of hits, the reviews have met next to no harmless row.
_SATURATED = 0.95
# The share of the draws that may lie beyond a stated rate, on either side, before it is doubted.
_RARE = 0.002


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


def check_backtest(scores: Array, is_found: Array, counts: Array) -> Iterator[Finding]:
    """Find held-out scores (n_samples,) that do not tell the known cases from the other rows."""
    sides = Named(first=is_found, second=~is_found)
    if all(map(np.any, sides)):
        pair = sides.map(lambda rows: Sample(None, counts[rows] / counts[rows].sum()))
        if separation(sides.map(scores.__getitem__), pair) < EVIDENCE:
            yield Finding(
                "noise",
                "The model ranks the known cases of recent periods no better than chance would. "
                "Add columns that describe the cases, or more periods.",
                RANKING,
            )


def check_dating(columns: Sequence[Any]) -> Iterator[Finding]:
    """Name the columns that were kept out of the search for new kinds."""
    if columns:
        yield Finding(
            "date",
            "The values of "
            f"{', '.join(map(repr, columns[:5]))}{' and others' * (len(columns) > 5)} "
            "mostly tell a row's period, so they were left out of the search for new kinds. Drop a "
            "column that is a date or a counter, and convert one whose unit has changed.",
            RANKING,
            tuple(columns),
        )


def check_rate(stated: float, draws: Array) -> Iterator[Finding]:
    """Find a stated confirmation rate far outside the draws that the verdicts give."""
    low, middle, high = np.quantile(draws, [_RARE, 0.5, 1 - _RARE])
    # No verdicts can tell a rate of 1 from one just below it.
    if not low <= min(stated, 0.9) <= high:
        said = f"{stated:.0%}, but the verdicts put it near {middle:.0%}."
        yield Finding(
            "confirmation_rate",
            f"The stated confirmation_rate is {said} The counts rest on the stated rate: correct "
            'it, or leave it "auto".',
            COUNTS,
            plain=f"The counts take the share of cases that get confirmed to be {said}",
        )


def check_tips(n_tips: int) -> Iterator[Finding]:
    """Say that some verdicts were taken for tip-offs."""
    if n_tips:
        yield Finding(
            "tips",
            f"{n_tips:,} of this period's reviewed cases look like tip-offs, since hardly any "
            "harmless rows like them were reviewed. They count as found, but say nothing of how "
            "many cases there are. If they came from the queue, an audit would show that.",
            COUNTS,
        )


def lie_apart(one: Estimate, other: Estimate) -> bool:
    """Tell whether two intervals have no value in common."""
    return one.low > other.high or one.high < other.low


def check_audit(model: Estimate, audited: Estimate | None, joint: Estimate) -> Iterator[Finding]:
    """Find a model's count that the audit contradicts, or that their `joint` count has left."""
    if audited and (lie_apart(audited, model) or not model.low <= joint.value <= model.high):
        yield Finding(
            "audit",
            f"The audit puts this period's cases at {audited.low:,.0f} to {audited.high:,.0f}, and "
            f"the model at {model.low:,.0f} to {model.high:,.0f}. The count follows the audit: the "
            "confirmed cases are probably not typical of all cases.",
            COUNTS,
            plain="By the audit, the confirmed cases are probably not typical of all cases.",
        )


def check_saturation(is_hit: Array, n_open: int) -> Iterator[Finding]:
    """Find reviews (n_reviewed,) that nearly all hit, and so have not shown where the cases end."""
    if n_open and len(is_hit) >= FEW_ROWS and is_hit.mean() >= _SATURATED:
        yield Finding(
            "saturated",
            f"{is_hit.sum():,} of {len(is_hit):,} reviews found a case, so they have not reached "
            "the end of the cases, and the count of the rest is least sure. Review on until the "
            "hits thin out, or audit some random rows.",
            COUNTS,
        )


def check_width(
    cases: Estimate, has_audit: bool, has_verdicts: bool, is_stated: bool
) -> Iterator[Finding]:
    """Find a count that cannot be told closely, and say what would narrow it."""
    is_unfounded = not (has_verdicts or is_stated) and cases.high > cases.low + 1
    if cases.high > _WIDE * max(cases.low, 1) or is_unfounded:
        said = (
            f"The number of cases cannot be told closely: it may be {cases.low:,.0f} to "
            f"{cases.high:,.0f}. What would narrow it: "
            f"{'more verdicts' if has_verdicts else 'verdicts on the top of the queue'}, or "
            f"{'a larger audit' if has_audit else 'an audit of random rows'}"
        )
        rate = "" if is_stated else ", or a stated confirmation_rate"
        yield Finding("wide", f"{said}{rate}.", COUNTS, plain=f"{said}.")

"""The rows that a fit works on: recent periods, joined until each span has enough to learn from."""

from dataclasses import dataclass

import numpy as np

from ..._sets.labels import UNKNOWN
from ..._sets.sets import Sample
from ..._utils.blocks import normalised
from ..._utils.typing import Array
from .labels import Ledger

# Fewer known positives do not settle a span's level to within a third.
_LEAST_FOUND = 10
#: A span's weight in training halves with every so many that follow it.
HALF_LIFE = 3
# Older spans would have under a sixteenth of the weight.
_SPANS = 4 * HALF_LIFE
# The rows of each sort that stand for an earlier span. More no longer move its scores.
_ROWS = 10_000


@dataclass(frozen=True)
class Spans:
    """Some rows of X, with a vector (n_rows,) for each field. The last span is the last period."""

    #: Positions in X, ascending.
    rows: Array
    span: Array
    #: The number of X's rows that each stands for.
    counts: Array
    #: How many periods have followed each row's.
    age: Array
    confirmed: Array
    verdicts: Array
    #: What the learners may know: 1, 0 or `UNKNOWN`. This period's audit is kept from them.
    labels: Array
    groups: Array | None

    @property
    def last(self) -> int:
        """The number of the last span."""
        return int(self.span.max())

    def sample(self, X: Array | None, chosen: Array, weights: Array | None = None) -> Sample:
        """Return the `chosen` ones of these rows, whose features are X."""
        weights = normalised((self.counts if weights is None else weights)[chosen])
        groups = None if self.groups is None else self.groups[chosen]
        return Sample(None if X is None else X[chosen], weights, groups, self.labels[chosen])


def _span_of_periods(ledger: Ledger) -> Array:
    """Number the spans of the periods, with −1 for those that are too old."""
    count = len(ledger.names)
    found = np.bincount(ledger.period[ledger.found & (ledger.period >= 0)], minlength=count)
    back, held, steps = np.zeros(count, int), _LEAST_FOUND, 0
    for period in reversed(range(count - 1)):
        if held >= _LEAST_FOUND and (not steps or found[: period + 1].sum() >= _LEAST_FOUND):
            held, steps = 0, steps + 1
        back[period], held = steps, held + found[period]
    return np.maximum(min(steps, _SPANS) - back, -1)


def choose_rows(ledger: Ledger, groups: Array | None, seed: int) -> Spans:
    """Take all of the last period, and a sample of each earlier span that keeps its rare rows."""
    span = np.r_[_span_of_periods(ledger), -1][ledger.period]
    counts, rng = (span == span.max()).astype(float), np.random.default_rng(seed)
    sorts = (ledger.found, ledger.verdicts == 0, ledger.is_open)
    for number in range(span.max()):
        for sort in sorts:
            rows = np.flatnonzero((span == number) & sort)
            counts[rng.permutation(rows)[:_ROWS]] = max(len(rows) / _ROWS, 1)
    rows = np.flatnonzero(counts)
    is_audit = (span == span.max()) & ~np.isnan(ledger.draw_chances)
    labels = np.where(ledger.confirmed, 1, np.where(is_audit, UNKNOWN, ledger.verdicts))
    return Spans(
        rows,
        span[rows],
        counts[rows],
        len(ledger.names) - 1 - ledger.period[rows],
        ledger.confirmed[rows],
        ledger.verdicts[rows],
        labels[rows],
        None if groups is None else groups[rows],
    )

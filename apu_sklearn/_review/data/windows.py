"""The rows that a fit works on: recent periods, joined into windows with enough to learn from."""

from dataclasses import dataclass

import numpy as np

from ..._sets.labels import UNKNOWN
from ..._sets.sets import Sample
from ..._utils.blocks import normalised
from ..._utils.typing import Array
from .labels import Labels

# Fewer known positives do not settle a window's level to within a third.
_LEAST_FOUND = 10
#: A window's weight in training halves with every so many that follow it.
HALF_LIFE = 3
# Older windows would have under a sixteenth of the weight.
_WINDOWS = 4 * HALF_LIFE
# The rows of each sort that stand for an earlier window. More no longer move its scores.
_ROWS = 10_000


@dataclass(frozen=True)
class Windows:
    """Some rows of X, with a vector (n_rows,) for each field. The last window is one period."""

    #: Positions in X, ascending.
    rows: Array
    window: Array
    #: The number of X's rows that each stands for.
    counts: Array
    #: How many periods have followed each row's.
    age: Array
    confirmed: Array
    verdicts: Array
    #: What the learners may know: 1, 0 or `UNKNOWN`. This period's audit is kept from them.
    training_labels: Array
    groups: Array | None

    @property
    def last(self) -> int:
        """The number of the last window."""
        return int(self.window.max())

    def sample(self, X: Array | None, chosen: Array, weights: Array | None = None) -> Sample:
        """Return the `chosen` ones of these rows, whose features are X."""
        weights = normalised((self.counts if weights is None else weights)[chosen])
        groups = None if self.groups is None else self.groups[chosen]
        return Sample(
            None if X is None else X[chosen], weights, groups, self.training_labels[chosen]
        )


def _window_of_periods(labels: Labels) -> Array:
    """Number the windows of the periods, with −1 for those that are too old."""
    count = len(labels.names)
    found = np.bincount(labels.period[labels.found & (labels.period >= 0)], minlength=count)
    back, held, steps = np.zeros(count, int), _LEAST_FOUND, 0
    for period in reversed(range(count - 1)):
        if held >= _LEAST_FOUND and (not steps or found[: period + 1].sum() >= _LEAST_FOUND):
            held, steps = 0, steps + 1
        back[period], held = steps, held + found[period]
    return np.maximum(min(steps, _WINDOWS) - back, -1)


def choose_rows(labels: Labels, groups: Array | None, seed: int) -> Windows:
    """Take all of the last period, and a sample of each earlier window that keeps its rare rows."""
    window = np.r_[_window_of_periods(labels), -1][labels.period]
    counts, rng = (window == window.max()).astype(float), np.random.default_rng(seed)
    sorts = (labels.found, labels.verdicts == 0, labels.is_open)
    for number in range(window.max()):
        for sort in sorts:
            rows = np.flatnonzero((window == number) & sort)
            counts[rng.permutation(rows)[:_ROWS]] = max(len(rows) / _ROWS, 1)
    rows = np.flatnonzero(counts)
    is_audit = (window == window.max()) & ~np.isnan(labels.draw_chances)
    known = np.where(labels.confirmed, 1, np.where(is_audit, UNKNOWN, labels.verdicts))
    return Windows(
        rows,
        window[rows],
        counts[rows],
        len(labels.names) - 1 - labels.period[rows],
        labels.confirmed[rows],
        labels.verdicts[rows],
        known[rows],
        None if groups is None else groups[rows],
    )

"""Finding the columns that are filled in or changed when a row is confirmed.

Such a column marks nearly all the confirmed rows and hardly any other. An honest column, however
strong, also marks the cases that are not confirmed, above all in the period under review.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._utils.types import Array
from ...preprocessing._categories import MOST_LEVELS
from ...preprocessing._columns import Column

# Fewer confirmed rows may share a value by chance.
_LEAST_CONFIRMED, _LEAST_ROWS_OF_LEVEL = 10, 3
# People leave some cells blank, and two exports are seldom of the same moment.
_LEAST_RECALL, _LEAST_PRECISION = 0.8, 0.95
# An honest column marks about as large a share of the period's open rows as it does of all rows.
_MOST_OPEN_RATIO = 0.25


class Outcomes(NamedTuple):
    """What became of some rows, with a vector (n_samples,) for each field."""

    is_confirmed: Array
    #: Marks the rows that are confirmed or have a verdict of 1.
    is_case: Array
    is_under_review: Array
    #: The number of X's rows that each stands for.
    counts: Array

    def are_given_away_by(self, marks: Array) -> bool:
        """Tell whether the marked rows are the confirmed ones, but for a few slips."""

        def share(part: Array, whole: Array) -> float:
            return float(self.counts[part & whole].sum() / max(self.counts[whole].sum(), 1))

        usual = np.average(marks, weights=self.counts)
        return bool(
            share(marks, self.is_confirmed) >= _LEAST_RECALL
            and share(self.is_case, marks) >= _LEAST_PRECISION
            and share(marks & ~self.is_confirmed, self.is_under_review) <= _MOST_OPEN_RATIO * usual
        )


def _markings(column: Column, outcomes: Outcomes) -> Iterator[Array]:
    """Yield the ways in which a column may mark rows as confirmed."""
    codes = np.unique(np.where(column.gaps, np.inf, column.values), return_inverse=True)[1]
    rows, cases = (np.bincount(codes, outcomes.counts * w) for w in (1, outcomes.is_case))
    # A date or an amount: anything but the gap or the 0 that the other rows hold.
    yield codes != np.argmax(rows - cases)
    # A status: the few values that cases hold. Of many names, some would be theirs by chance.
    is_discriminative = (cases > rows / 2) & (np.bincount(codes) >= _LEAST_ROWS_OF_LEVEL)
    if len(rows) <= MOST_LEVELS or is_discriminative.sum() == 1:
        yield is_discriminative[codes]


def gives_away(column: Column, outcomes: Outcomes) -> bool:
    """Tell whether a column alone says which rows are confirmed."""
    if min(outcomes.is_confirmed.sum(), (~outcomes.is_case).sum()) < _LEAST_CONFIRMED:
        return False
    return any(map(outcomes.are_given_away_by, _markings(column, outcomes)))

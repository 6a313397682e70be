"""Joining periods into windows, each with enough known cases to learn from."""

from typing import NamedTuple

import numpy as np

from ..._utils.types import Array

# Fewer known cases do not settle a window's level to within a third.
_LEAST_FOUND = 10
# A row's weight in training halves with every so many windows that follow it.
_HALF_LIFE = 3


class Window(NamedTuple):
    """The periods from `first` to `last`."""

    first: int
    last: int

    def holds(self, periods: Array) -> Array:
        """Mark the periods that lie in it."""
        return (self.first <= periods) & (periods <= self.last)


def join_periods(sizes: Array, found: Array) -> list[Window]:
    """Return the windows in order of time, from each period's numbers of rows and of known cases.

    The last period is a window of its own. Going back, each window takes periods until it has
    enough cases, and the first takes all that are left over.
    """
    *earlier, last = np.flatnonzero(sizes).tolist()
    windows, held, found_so_far = [Window(last, last)], _LEAST_FOUND, np.cumsum(found)
    for period in reversed(earlier):
        if held >= _LEAST_FOUND and (len(windows) == 1 or found_so_far[period] >= _LEAST_FOUND):
            windows.append(Window(period, period))
            held = 0
        windows[-1] = windows[-1]._replace(first=period)
        held += found[period]
    return windows[::-1]


def half_life(windows: list[Window]) -> float:
    """Return the half-life of a row's weight in periods, from the usual length of these windows."""
    return _HALF_LIFE * float(np.median([window.last + 1 - window.first for window in windows]))

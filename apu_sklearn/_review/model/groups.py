"""Looking for the new groups of the period under review, among the user's own columns."""

from collections.abc import Collection, Iterator
from functools import partial
from itertools import islice

import numpy as np
from scipy import sparse

from ..._sets.labels import UNKNOWN
from ..._utils.blocks import normalised
from ..data.cells import take_cells
from ..data.sample import Drawn
from ..data.windows import Window
from .conditions import list_conditions
from .detectors import REFERENCE_WINDOWS
from .encoding import Encoding
from .kinds import MAX_GROUPS, Group, find_groups

# A group is also looked for against the windows so far back, so that it outlasts its first period.
_LOOKS_BACK = 0, 2


def _grown(
    drawn: Drawn, windows: list[Window], encoding: Encoding, left_out: Collection[int], seed: int
) -> Iterator[Group]:
    """Yield the groups that are new, and then the older ones that are growing or unsettled."""
    first = windows[-1 - REFERENCE_WINDOWS - _LOOKS_BACK[-1] :][0].first
    is_now, is_reviewed = windows[-1].holds(drawn.rows.period), drawn.rows.verdicts != UNKNOWN
    is_drawn = (drawn.rows.period >= first) & (drawn.rows.is_in_sample | is_reviewed)
    used = np.flatnonzero(is_now | is_drawn)
    rows, is_now = drawn.rows.take(used), is_now[used]
    cells = None if sparse.issparse(rows.cells) else take_cells(drawn.cells.typed, used)
    numbers, units = encoding.numbers(rows.cells), rows.units(is_now)
    conditions = partial(list_conditions, encoding.encoder, numbers, cells, left_out=left_out)
    units = np.arange(len(used)) if units is None else units
    # A group's places count in X's order.
    places = np.argsort(np.argsort(drawn.positions[used][is_now]))
    window = np.searchsorted([own.last for own in windows], rows.period)
    weights, is_left = rows.is_in_sample / rows.open_shares, np.ones(len(used), bool)
    rate = np.average(rows.labels == 1, weights=rows.counts)
    before = weights * (window == len(windows) - 2)
    for end in dict.fromkeys(max(len(windows) - 1 - back, 1) for back in _LOOKS_BACK):
        reference = weights * ~is_now * ((end - REFERENCE_WINDOWS <= window) & (window < end))
        for rule, inside in find_groups(conditions, is_now, reference, units, seed, is_left):
            since = rows.verdicts[inside & ~is_now & (window >= end)]
            earlier = int((since != UNKNOWN).sum()), int((since == 1).sum())
            expected = float(is_now.sum() * normalised(reference) @ inside)
            group = Group(rule, np.sort(places[inside[is_now]]), expected, earlier)
            # Growth is a rise of two standard errors of a difference of Poisson counts.
            n_before = is_now.sum() * normalised(before) @ inside
            is_growing = len(group.places) - n_before > 2 * np.sqrt(len(group.places) + n_before)
            if is_growing or group.verdicts_to_settle(since[:0], rate):
                yield group


def new_groups(
    drawn: Drawn, windows: list[Window], encoding: Encoding, left_out: Collection[int], seed: int
) -> list[Group]:
    """Describe what has grown by the last window, by all columns but those `left_out`."""
    return list(islice(_grown(drawn, windows, encoding, left_out, seed), MAX_GROUPS))

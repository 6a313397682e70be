"""Looking for the new groups of the period under review, among the user's own columns."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from ..data.cells import take_cells
from ..data.sample import Drawn
from ..data.windows import Window
from .conditions import list_conditions
from .detectors import REFERENCE_WINDOWS
from .encoding import Encoding
from .kinds import Group, find_groups


def new_groups(
    drawn: Drawn, windows: list[Window], encoding: Encoding, left_out: Collection[int], seed: int
) -> list[Group]:
    """Describe what has grown in the last window, by all columns but those `left_out`."""
    first = windows[-1 - REFERENCE_WINDOWS :][0].first
    is_now = windows[-1].holds(drawn.rows.period)
    used = np.flatnonzero(is_now | ((drawn.rows.period >= first) & drawn.rows.is_in_sample))
    rows, is_now = drawn.rows.take(used), is_now[used]
    cells = None if sparse.issparse(rows.cells) else take_cells(drawn.cells.typed, used)
    numbers, units = encoding.numbers(rows.cells), rows.units(is_now)
    conditions = partial(list_conditions, encoding.encoder, numbers, cells, left_out=left_out)
    units = np.arange(len(used)) if units is None else units
    groups = find_groups(conditions, is_now, ~is_now / rows.open_shares, units, seed)
    # A group's places count in X's order.
    places = np.argsort(np.argsort(drawn.positions[used][is_now]))
    return [replace(group, places=np.sort(places[group.places])) for group in groups]

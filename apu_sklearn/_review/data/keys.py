"""A 64-bit key for each cell, which depends neither on its row nor on its spelling or type."""

import hashlib
import re
from numbers import Integral
from typing import Any

import numpy as np

from ..._sets.groups import scramble
from ..._sets.tables import n_rows, take
from ..._utils.blocks import row_blocks
from ..._utils.typing import Array
from ...preprocessing._columns import Column, is_missing
from .vectors import as_column

#: The key of an empty cell.
EMPTY = np.iinfo(np.int64).min
# An integer that fits in a key, also as a spreadsheet writes it.
_INTEGER = re.compile(r"(-?\d{1,18})(?:\.0)?")
# About the memory that a cell takes while it is a Python object.
_CELL_BYTES = 16


def _key(cell: Any) -> int:
    """Return an integer as it is, and a hash of any other cell's text."""
    if is_missing(cell):
        return EMPTY
    text = str(int(cell) if isinstance(cell, Integral) else cell)
    if integer := _INTEGER.fullmatch(text):
        return int(integer[1])
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def keys_of(column: Column) -> Array:
    """Return each row's key, (n_rows,)."""
    if column.cells is None and column.exact is None:
        values = np.nan_to_num(column.values)
        if (np.abs(values) < 1e18).all() and (values == np.round(values)).all():
            return np.where(column.gaps, EMPTY, values.astype(np.int64))
    return column.each(_key, np.int64)


def read_keys(values: Any) -> Array:
    """Do the same for a series or an array, which may be very long."""
    blocks = row_blocks(n_rows(values), _CELL_BYTES)
    parts = (take(values, np.arange(block.start, block.stop)) for block in blocks)
    return np.concatenate([keys_of(as_column(part, None)) for part in parts])


def joint_keys(*keys: Array) -> Array:
    """Return one key for each row's several. Their order matters."""
    joint = np.zeros(len(keys[0]), np.uint64)
    for part in keys:
        joint = scramble(joint + part.view(np.uint64) + np.uint64(1))
    return joint.view(np.int64)

"""A 64-bit key for each cell, which depends neither on its row nor on its spelling or type."""

import hashlib
import re
from numbers import Integral
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ..._utils.compute import row_blocks
from ..._utils.types import Array
from ..._validation.folds import scramble
from ...preprocessing._columns import Column, is_missing
from .vectors import as_column

#: The key of an empty cell.
EMPTY = np.iinfo(np.int64).min
# An integer that fits in a key, also as a spreadsheet writes it.
_INTEGER = re.compile(r"(-?\d{1,18})(?:\.0)?")
# About the memory that a cell takes while it is a Python object.
_CELL_BYTES = 128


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
    """Return each row's key, (n_samples,)."""
    if column.cells is None and column.exact is None:
        values = np.nan_to_num(column.values)
        if (np.abs(values) < 1e18).all() and (values == np.round(values)).all():
            return np.where(column.gaps, EMPTY, values.astype(np.int64))
    return column.each(_key, np.int64)


def _text_keys(cells: list[Any], known: dict[Any, int]) -> Array:
    """Return the keys of some text, and add to those that are `known`. Hashing is the slow part."""
    if unseen := list(set(cells).difference(known)):
        known.update(zip(unseen, keys_of(Column.from_objects(None, unseen)).tolist(), strict=True))
    return np.fromiter(map(known.__getitem__, cells), np.int64, len(cells))


def read_keys(values: Any) -> Array:
    """Do as `keys_of` for a series or an array, which may be very long."""
    series = nw.from_native(values, series_only=True, pass_through=True)
    is_text = isinstance(series, nw.Series) and series.dtype in (nw.String, nw.Categorical, nw.Enum)
    keys = np.empty(len(series), np.int64)
    known: dict[Any, int] = {}
    for rows in row_blocks(len(keys), _CELL_BYTES):
        part = series[rows]
        keys[rows] = (
            _text_keys(part.to_list(), known) if is_text else keys_of(as_column(part, None))
        )
    return keys


def distinct_keys(keys: Array) -> Array:
    """Sort some keys in place, and return each once, but not that of an empty cell."""
    keys.sort()
    is_first = keys != EMPTY
    is_first[1:] &= keys[1:] != keys[:-1]
    return keys[is_first]


def joint_keys(*keys: Array) -> Array:
    """Return one key for each row's several. Their order matters."""
    joint = np.zeros(len(keys[0]), np.uint64)
    for part in keys:
        joint = scramble(joint + part.view(np.uint64) + np.uint64(1))
    return joint.view(np.int64)

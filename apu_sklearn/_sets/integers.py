"""Integers too long to be taken for floats, as IDs often are."""

import numpy as np

from .._utils.typing import Array

#: The least integer of 16 digits. Floats round some of those, and print none of them whole.
LONG = 10**15


def has_long_numbers(values: Array) -> bool:
    """Tell whether an array of numbers, which may hold NaN, reaches 16 digits."""
    if values.dtype.kind not in "iuf" or values.dtype.itemsize < 8 or not values.size:
        return False
    return bool(np.fmax.reduce(values, None) >= LONG or np.fmin.reduce(values, None) <= -LONG)


def has_long_integers(values: Array) -> bool:
    """Tell whether an array holds integers that must not become floats."""
    return values.dtype.kind in "iu" and has_long_numbers(values)

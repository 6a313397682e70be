"""Pointwise losses l(z) of the margin z."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._utils.typing import Array


class Loss(NamedTuple):
    """A loss whose mirror image is affine in it: l(-z) = sign·l(z) + tilt·z + shift.

    So one evaluation of l and l' per row serves both classes' risks.
    """

    value_and_slope: Callable[[Array], tuple[Array, Array]]
    sign: float
    tilt: float
    shift: float
    convex: bool


def _sigmoid(z: Array) -> tuple[Array, Array]:
    # tanh cannot overflow, and NumPy vectorises it, unlike scipy's expit.
    value = np.tanh(0.5 * z)
    value *= -0.5
    value += 0.5
    return value, value * (value - 1)


def _logistic(z: Array) -> tuple[Array, Array]:
    # The floor keeps exp away from subnormal numbers, which are slow.
    value = np.log1p(np.exp(np.maximum(-np.abs(z), -40)))
    value -= np.minimum(z, 0)
    slope = np.tanh(0.5 * z)
    slope *= 0.5
    slope -= 0.5
    return value, slope


def _squared(z: Array) -> tuple[Array, Array]:
    half_gap = 0.5 * (z - 1)
    return half_gap * half_gap, half_gap


LOSSES = {
    "sigmoid": Loss(_sigmoid, sign=-1, tilt=0, shift=1, convex=False),
    "logistic": Loss(_logistic, sign=1, tilt=1, shift=0, convex=True),
    "squared": Loss(_squared, sign=1, tilt=1, shift=0, convex=True),
}

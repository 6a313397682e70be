"""Bringing the chances of the period under review into line with its count."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..._linear.fitted import Either
from ..._linear.held_out import match_share
from ..._utils.types import Array


class Calibration(NamedTuple):
    """From z to the probability ``p + (1 − p)·floor``, with ``p = σ(slope·z + shift)``.

    That is the chance of an open row. It keeps the order of the rows.
    """

    shift: float = 0.0
    #: The share of the rows that are cases which only an audit has shown. No score places those.
    floor: float = 0.0
    #: ``log(1 − c·F₀)``: what a row's log-odds lose for not being confirmed so far.
    unconfirmed: float = 0.0
    slope: float = 1.0

    def of_open_rows(self, z: Array) -> Array:
        """Return the log-odds of rows that are not confirmed."""
        z = self.slope * z + self.shift
        return Either.of(z, np.full(len(z), self.floor)) if self.floor else z

    def of_any_rows(self, z: Array) -> Array:
        """Return the log-odds of rows, whether or not they are confirmed."""
        return self.of_open_rows(z) - self.unconfirmed


def calibrate(
    z: Array, n_placed: float, n_missed: float, share_confirmed: float, slope: float = 1.0
) -> Calibration:
    """Let the chances of the open rows, whose log-odds are z, sum to the `n_missed` cases.

    The model alone expects `n_placed` of those. Any beyond that are spread evenly.
    """
    z, unconfirmed = slope * z, float(np.log1p(-min(share_confirmed, 0.99)))
    if not len(z):
        return Calibration(unconfirmed=unconfirmed)
    # A count of none still leaves a chance of one.
    share = float(np.clip(min(n_placed, n_missed), 0.25, len(z) - 0.25)) / len(z)
    shift = match_share(z, np.full(len(z), 1 / len(z)), share)
    floor = max(n_missed / len(z) - expit(z + shift).mean(), 0) / (1 - share)
    return Calibration(shift, float(floor) if n_missed > n_placed else 0.0, unconfirmed, slope)

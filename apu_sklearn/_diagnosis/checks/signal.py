"""Scores that have learnt nothing."""

from collections.abc import Iterator

import numpy as np

from ..._estimates.held_out import HeldOut
from ..._models.fitted import DecisionFunction
from ..._sets.sets import FEW_ROWS, Sets
from ..._utils.findings import COUNTS, EVIDENCE, Finding
from ..._utils.named import Named
from ..._utils.typing import Array
from ..shares import separation
from ..tails import tail_mass


def check_signal(held_out: HeldOut, remedy: str = "") -> Iterator[Finding]:
    """Find calibrated held-out scores that are useless, or that chance could have produced."""
    a, b = held_out.priors
    target = (
        {"P": a / (1 - a), "U_tr": -1 / (1 - a), "U_te": 1.0}
        if held_out.values.has_target
        else {"P": 1.0, "U_tr": -1.0}
    )
    mass, error = tail_mass(held_out.values, held_out.samples, **target)
    # On so few rows, even a perfect model cannot reach `EVIDENCE` standard errors.
    is_small = min(sample.effective_size for sample in held_out.samples) < 5 * FEW_ROWS
    if (mass < (EVIDENCE - is_small) * error).all():
        yield Finding(
            "noise",
            "On held-out rows the model does no better than a constant by more than chance, so "
            "noise alone could have made "
            f"it.{remedy or ' Add columns that describe the positives, or more rows.'}",
        )
    elif held_out.error() > min(b, 1 - b) + np.sqrt(held_out.noise):
        yield Finding(
            "useless",
            "On held-out rows the model is no better than a "
            f"constant.{remedy or ' Check the priors.'}",
        )


def check_separation(scores: Named[Array], sets: Sets) -> Iterator[Finding]:
    """Find that P cannot be told from U_tr."""
    if separation(scores.pick("P", "U_tr"), sets.pick("P", "U_tr")) < EVIDENCE:
        yield Finding(
            "alike",
            "P cannot be told from U_tr, so the estimated priors mean little. Add columns that "
            "describe the positives, or more rows; or state the priors, or label some random rows.",
        )


def check_constant(score: DecisionFunction, sets: Sets, b: float) -> Iterator[Finding]:
    """Find log-odds that give all of the target one class, though the share `b` is positive."""
    # Enough rows that a model which finds the positives would flag some.
    flagged = score(sets.sample(max(500, int(20 / min(b, 1 - b)))).target.X) > 0
    if flagged.all() or not flagged.any():
        yield Finding(
            "constant",
            "The fitted model is constant: it gives every target row the same class. The "
            "columns may still rank the rows: use predict_proba with choose_threshold.",
            COUNTS,
        )

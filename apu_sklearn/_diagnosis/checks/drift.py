"""Negatives that have moved, and the columns that show it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._sets.numeric import is_plain
from ..._sets.sets import Pair, Sets
from ..._utils.findings import Finding
from ..columns import drifted_columns, moved_columns
from ..drift import TOP
from ..survey import Survey

# One column gives the domain away if some range of it holds this much more of one set.
_GIVEAWAY = 0.75
# A message names at most this many columns; its finding holds them all.
_NAMED = 5
_SHIFTS = {
    "new": "The negatives are new: next to nothing in U_te is like the source's.",
    "remixed": "The negatives have shifted: some kinds are more common in U_te than in the source.",
}
#: What the user is told of the classifiers' answer to drift.
HANDLING = "The model trusts growth only as far as positives can explain it."


def check_giveaway(
    sets: Sets, names: list[Any] | None, a: float, handling: str
) -> Iterator[Finding]:
    """Find a column that gives the domain away. This is slow: call it once a check has failed."""
    if not (sets.has_target and all(map(is_plain, sets.X))):
        return
    moved = moved_columns(Pair.of(sets.U_tr, sets.U_te, sets.seed), names)
    # The source's positives may all leave a range.
    if telling := [name for name, gap in moved.items() if gap > max(_GIVEAWAY, min(a + 0.1, 0.99))]:
        others = f", as do {', '.join(map(repr, telling[1:_NAMED]))}" if telling[1:] else ""
        yield Finding(
            "giveaway",
            f"Column {telling[0]!r} alone tells U_te from U_tr{others}, so the target's negatives "
            "look new. If it is an ID, a date or a changed unit, drop or convert it. If it "
            f"marks the positives, check that P and U_tr are not swapped. {handling}".strip(),
            columns=tuple(telling),
        )


def shifted_columns(survey: Survey, names: list[Any] | None) -> dict[Any, float]:
    """Return the columns that tell the two domains' negatives apart, with their gaps.

    Only the rows that are most surely negative are compared, so that a shift of the positives does
    not count. If U_te has none, or those agree, all the rows are compared.
    """
    sets, curve = survey.sets, survey.curve
    if curve is None or not all(map(is_plain, sets.X)):
        return {}
    whole = Pair.of(sets.U_tr, sets.U_te, sets.seed)
    if survey.shift == "new":
        return drifted_columns(whole, names)
    cut = curve.threshold(TOP)
    source = np.flatnonzero(curve.negative_scores <= cut)
    target = np.flatnonzero(curve.target_scores <= cut)
    U_te = sets.U_te.take(target) if len(target) else sets.U_te
    found = drifted_columns(Pair.of(curve.negatives.take(source), U_te, sets.seed), names)
    if found or survey.shift == "none":
        return found
    return drifted_columns(whole, names)


def check_shift(survey: Survey, names: list[Any] | None, handling: str) -> Iterator[Finding]:
    """Describe a shift of the negatives, and name the columns that give the period away."""
    if survey.shift not in _SHIFTS:
        return
    columns, where = tuple(shifted_columns(survey, names)), ""
    if columns:
        where = f" These columns give the period away: {', '.join(map(repr, columns[:_NAMED]))}."
    yield Finding(survey.shift, f"{_SHIFTS[survey.shift]}{where} {handling}", columns=columns)

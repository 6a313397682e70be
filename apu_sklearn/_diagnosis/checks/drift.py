"""Negatives that have moved, and the columns that show it."""

from collections.abc import Iterator
from typing import Any

from ..._sets.numeric import is_plain
from ..._sets.sets import Pair, Sets
from ..._utils.findings import Finding
from ..columns import moved_columns

# One column gives the domain away if some range of it holds this much more of one set.
_GIVEAWAY = 0.75
_SHIFTS = {
    "new": "The negatives are new: next to nothing in U_te is like the source's.",
    "remixed": "The negatives have shifted: some kinds are more common in U_te than in the source.",
}
#: What the methods that do not correct for drift advise.
UNCORRECTED = (
    "This model will flag some negatives: use AutoAPUClassifier, which corrects for that as far "
    "as the data allows."
)


def check_giveaway(
    sets: Sets, names: list[Any] | None, a: float, handling: str
) -> Iterator[Finding]:
    """Find a column that gives the domain away. This is slow: call it once a check has failed."""
    if not (sets.has_target and all(map(is_plain, sets.X))):
        return
    moved = moved_columns(Pair.of(sets.U_tr, sets.U_te, sets.seed), names)
    # The source's positives may all leave a range.
    if telling := [name for name, gap in moved.items() if gap > max(_GIVEAWAY, min(a + 0.1, 0.99))]:
        others = f", as do {', '.join(map(repr, telling[1:5]))}" if telling[1:] else ""
        yield Finding(
            "giveaway",
            f"Column {telling[0]!r} alone tells U_te from U_tr{others}, so the target's negatives "
            "look new. If it is an ID, a date or a changed unit, drop or convert it. "
            f"{handling}".strip(),
            columns=tuple(telling),
        )


def check_shift(shift: str, handling: str) -> Iterator[Finding]:
    """Describe a shift of the negatives."""
    if shift in _SHIFTS:
        yield Finding(shift, f"{_SHIFTS[shift]} {handling}")

"""What a check found, as data; and the one place where that becomes a warning."""

import inspect
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from ..exceptions import AssumptionWarning

# --------------------------------------------------------------------------------------------------
# Warnings that point at the caller's line, however deep in the package they arise.
# --------------------------------------------------------------------------------------------------

_PACKAGE = __name__.split(".")[0]
_IS_SILENCED = ContextVar("is_silenced", default=False)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn from the first frame outside this package."""
    if _IS_SILENCED.get():
        return
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").split(".")[0] == _PACKAGE:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def silenced() -> Iterator[None]:
    """Turn `warn` off in this thread alone. Python's own filters belong to the whole process."""
    token = _IS_SILENCED.set(True)
    try:
        yield
    finally:
        _IS_SILENCED.reset(token)


@contextmanager
def once_each() -> Iterator[None]:
    """Hold warnings back, then show the last of each kind: those that differ only in numbers."""
    found: list[warnings.WarningMessage] = []
    try:
        with warnings.catch_warnings(record=True) as found:
            yield
    finally:
        for last in {
            (w.category, re.sub(r"[\d.]+", "", str(w.message))): w for w in found
        }.values():
            warnings.warn_explicit(last.message, last.category, last.filename, last.lineno)


RANKING, COUNTS = ("ranking",), ("counts",)
#: The standard errors that every check needs for a finding. Most take the worst of several looks.
EVIDENCE = 3.0
# From sets that are no use as they are, through broken assumptions and models that learnt nothing,
# to counts in doubt. Each may be an effect of one before it.
_GRAVEST_FIRST = (
    "swapped",
    "giveaway",
    "prior_tr",
    "few_rows",
    "few_negatives",
    "alike",
    "new",
    "remixed",
    "prior_te",
    "no_positives",
    "noise",
    "useless",
)
_GRAVITY = {kind: place for place, kind in enumerate(_GRAVEST_FIRST)}
# No other finding causes these, though they may cause others.
_SIZES = {"few_rows"}
# These neither cause another finding nor follow from one.
_INDEPENDENT = {
    "identifier",
    "date",
    "stray_cells",
    "many_values",
    "labels_prior",
    "labels_model",
    "labels_picked",
    "flat",
    "prior_tr_low",
    "confirmation_rate",
    "audit",
    "earlier_verdicts",
    "dates",
    "entity",
    "value",
    "overruled",
    "leak",
    "tips",
    "undated",
}
# These mark a stage of sound work, and no fault. They are reported, and draw no warning.
_SILENT = {"saturated"}


@dataclass(frozen=True)
class Finding:
    """One thing that a check found. Saved models name this class and its fields.

    Examples
    --------
    >>> from apu_sklearn import Finding
    >>> def counts_are_in_doubt(findings: list[Finding]) -> bool:
    ...     return any("counts" in finding.affects for finding in findings)
    >>> counts_are_in_doubt([Finding("noise", "No better than chance.", ("ranking",))])
    False
    """

    #: A short name, for programs.
    kind: str
    #: What is wrong, and what to do about it.
    message: str
    #: What it puts in doubt: the ``"ranking"`` of the rows, the ``"counts"``, or both.
    affects: tuple[str, ...] = RANKING + COUNTS
    #: The user's columns that it is about.
    columns: tuple[Any, ...] = ()
    #: What a report says instead, where the message names an argument or other code.
    plain: str = ""

    def __str__(self) -> str:
        return self.message


def gravest_first(findings: Iterable[Finding]) -> list[Finding]:
    """Drop repeats, and sort by gravity. Findings of equal gravity keep their order."""
    return sorted(dict.fromkeys(findings), key=lambda f: _GRAVITY.get(f.kind, len(_GRAVITY)))


def warn_of(findings: Iterable[Finding]) -> None:
    """Warn of the gravest finding, which may cause the others, and of those that it cannot."""
    is_explained = False
    for finding in gravest_first(finding for finding in findings if finding.kind not in _SILENT):
        if finding.kind in _INDEPENDENT | _SIZES or not is_explained:
            warn(finding.message, AssumptionWarning)
        is_explained |= finding.kind not in _INDEPENDENT

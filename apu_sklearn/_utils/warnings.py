"""Warnings that point at the caller's line, however deep in the package they arise."""

import inspect
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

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

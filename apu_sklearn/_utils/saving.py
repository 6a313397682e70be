"""The format number that every saved estimator carries."""

from collections.abc import Callable
from typing import Any, cast

#: Raise it with the first change to any estimator's fitted state after a release.
FORMAT = 5
#: Releases up to 0.3.0 saved no number, and 3 was the last of their formats.
_UNNUMBERED = 3

State = dict[str, Any]
#: A class, a format, and the function that migrates states of that format or an earlier one. They
#: run in the list's order. `_compat` fills it.
MIGRATIONS: list[tuple[type, int, Callable[[State], State]]] = []


class SavedFormatMixin:
    """Saves the format number, migrates earlier formats and refuses later ones."""

    def __getstate__(self) -> State:
        return {**cast(State, super().__getstate__()), "_format": FORMAT}

    def __setstate__(self, state: State) -> None:
        state = dict(state)
        saved = state.pop("_format", _UNNUMBERED)
        if saved > FORMAT:
            raise ValueError(
                f"This {type(self).__name__} was saved in format {saved}, and this release of "
                f"apu_sklearn reads formats up to {FORMAT}. Upgrade the package."
            )
        for kind, last_format, migrate in MIGRATIONS:
            if saved <= last_format and isinstance(self, kind):
                state = migrate(state)
        super().__setstate__(state)  # type: ignore[misc]

"""The format number that every saved estimator carries."""

from collections.abc import Callable
from typing import Any, cast

#: Raise it with the first change to any estimator's fitted state after a release.
FORMAT = 4
#: Releases up to 0.3.0 saved no number, and 3 was the last of their formats.
_UNNUMBERED = 3

State = dict[str, Any]
#: For a class, the function that turns an earlier format's state into today's. `_legacy` fills it.
MIGRATIONS: dict[type, Callable[[State], State]] = {}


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
        for kind, migrate in MIGRATIONS.items():
            if saved < FORMAT and isinstance(self, kind):
                state = migrate(state)
        super().__setstate__(state)  # type: ignore[misc]

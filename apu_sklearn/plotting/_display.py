"""What the displays share: their base class and their look."""

from typing import Any, TypeVar

from .._utils.docstrings import document
from .._utils.figures import pyplot

MARKERS = ("+", "o", "^")
DASHES = ("-", "--", "-.")

Self = TypeVar("Self", bound="Display")


class Display:
    """Holds what was computed; a subclass draws it in `_draw`."""

    @document
    def plot(self: Self, ax: Any = None) -> Self:
        """Draw what was computed.

        Parameters
        ----------
        {ax}

        Returns
        -------
        display : object
            This display, with `ax_` and `figure_` set.
        """
        self.ax_ = pyplot().subplots(layout="constrained")[1] if ax is None else ax
        self.figure_ = self.ax_.figure
        self._draw(self.ax_)
        return self

    def _draw(self, ax: Any) -> None:
        raise NotImplementedError


def legend_above(ax: Any, n_columns: int) -> None:
    """Put the legend where it covers no data."""
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=n_columns, frameon=False)

"""What the displays share: their base class and their look."""

from typing import Any, TypeVar

from .._utils.docstrings import document

# Okabe and Ito's colour-blind-safe palette. Markers and dashes tell the sets apart too.
COLORS = ("#D55E00", "#0072B2", "#009E73")
MARKERS = ("+", "o", "^")
DASHES = ("-", "--", "-.")

Self = TypeVar("Self", bound="Display")


def pyplot() -> Any:
    """Import matplotlib only when it is needed."""
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError(
            "Plotting needs matplotlib. Install the plot extra of apu_sklearn: in its folder, run "
            'pip install ".[plot]".'
        ) from error
    return plt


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

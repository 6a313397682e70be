"""How a classifier sees the three sets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._utils.compute import dense
from .._utils.docstrings import document
from .._utils.figures import COLORS
from .._utils.types import SET_NAMES, Array, Table
from .._validation.arguments import read_fit_input
from .._validation.joining import frame_like
from .._validation.tables import column_names, is_frame
from ..metrics._predictions import probability, ranking
from ._display import DASHES, MARKERS, Display, legend_above


@document
@dataclass(eq=False)
class DecisionBoundaryDisplay(Display):
    """A classifier's probability and boundary over the three sets, for two columns.

    Parameters
    ----------
    grid : list of two ndarrays
        The coordinates of a mesh.
    probability : ndarray
        The probability of the positive class on the mesh.
    sets : list of ndarray
        The rows to draw of each set.
    labels : list of str
        The axes' labels.

    Attributes
    ----------
    {display_attributes}

    Examples
    --------
    {plot_example}
    >>> display = plotting.DecisionBoundaryDisplay.from_estimator(clf, *sets)
    """

    grid: Sequence[Array]
    probability: Array
    sets: Sequence[Array]
    labels: Sequence[str]

    @classmethod
    @document
    def from_estimator(
        cls, estimator: Any, P: Table, U_tr: Table, U_te: Table, *, ax: Any = None
    ) -> "DecisionBoundaryDisplay":
        """Draw a fitted classifier over at most 300 rows of each set.

        Parameters
        ----------
        estimator : fitted classifier
            A classifier of two columns.
        {sets}
        {ax}

        {display_returns}
        """
        inputs = read_fit_input(P, U_tr, [U_te]).numeric()
        shown = inputs.sets(0, 3).sample(300)
        sets = list(shown.X.map(dense))
        if shown.n_columns != 2:
            raise ValueError(
                f"A boundary can be drawn for 2 columns, but the sets have {shown.n_columns}. "
                "Use ScoreDistributionDisplay, or fit a model to two columns."
            )
        rows = np.vstack(sets).astype(float)
        margin = 0.05 * np.ptp(rows, axis=0) + 1e-9
        ends = rows.min(axis=0) - margin, rows.max(axis=0) + margin
        grid = np.meshgrid(*np.linspace(*ends, 150).T)
        mesh, labels = np.column_stack([axis.ravel() for axis in grid]), ["column 0", "column 1"]
        if is_frame(inputs.template):
            labels = column_names(inputs.template)
            mesh = frame_like(inputs.template, mesh).to_native()
        return cls(grid, probability(estimator, mesh).reshape(grid[0].shape), sets, labels).plot(ax)

    def _draw(self, ax: Any) -> None:
        levels = np.linspace(0, 1, 11)
        shades = ax.contourf(*self.grid, self.probability, levels, cmap="Greys", vmin=0, vmax=2.5)
        self.figure_.colorbar(shades, ax=ax, label="probability of positive (line: 0.5)")
        for X, name, color, marker in zip(self.sets, SET_NAMES, COLORS, MARKERS, strict=True):
            style = {"color": color} if marker == "+" else {"facecolor": "none", "edgecolor": color}
            ax.scatter(*X.T, s=16, marker=marker, linewidths=0.8, label=name, **style)
        if self.probability.min() < 0.5 < self.probability.max():
            ax.contour(*self.grid, self.probability, [0.5], colors="black")
        ax.set_xlabel(self.labels[0], parse_math=False)
        ax.set_ylabel(self.labels[1], parse_math=False)
        legend_above(ax, 3)


@document
@dataclass(eq=False)
class ScoreDistributionDisplay(Display):
    """Histograms of a classifier's scores on P, U_tr and U_te.

    A good target classifier gives U_te two humps, with the left one where U_tr has one.

    Parameters
    ----------
    scores : list of ndarray
        Each set's scores.

    Attributes
    ----------
    {display_attributes}

    Examples
    --------
    {plot_example}
    {held_out_example}
    >>> display = plotting.ScoreDistributionDisplay.from_estimator(clf, *held_out)
    """

    scores: Sequence[Array]

    @classmethod
    @document
    def from_estimator(
        cls, estimator: Any, P: Table, U_tr: Table, U_te: Table, *, ax: Any = None
    ) -> "ScoreDistributionDisplay":
        """Draw the decision function, or the probability if there is none.

        Parameters
        ----------
        {held_out_sets}
        {ax}

        {display_returns}
        """
        return cls([ranking(estimator, X) for X in (P, U_tr, U_te)]).plot(ax)

    def _draw(self, ax: Any) -> None:
        n_bins = int(np.clip(np.sqrt(min(map(len, self.scores))), 12, 40))
        edges = np.histogram_bin_edges(np.concatenate(self.scores), n_bins)
        for scores, name, color, dash in zip(self.scores, SET_NAMES, COLORS, DASHES, strict=True):
            shares = np.histogram(scores, edges)[0] / len(scores)
            ax.stairs(shares, edges, color=color, linestyle=dash, linewidth=1.8, label=name)
        ax.set(xlabel="score (higher is more positive)", ylabel="share of the set")
        legend_above(ax, 3)

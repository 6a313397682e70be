"""How the negatives have moved."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._linear.held_out import Z95
from .._utils.docstrings import document
from .._utils.figures import COLORS, pyplot
from .._utils.types import Table
from ..diagnostics import Diagnosis, check_assumptions
from ._display import Display

_SHOWN_COLUMNS, _NAME_LENGTH = 10, 28


@document
@dataclass(eq=False)
class NegativeShiftDisplay(Display):
    """The curve b(u), and the columns in which the two domains' negatives differ.

    b(u) is the share of positives that U_te would have if only negatives scored as low as the
    lowest share u of the source's negatives. It is flat if they stayed, falls if their mix changed
    or the classes overlap, and stays near 1 if they are new.

    Parameters
    ----------
    diagnosis : object
        The result of :func:`~apu_sklearn.diagnostics.check_assumptions`.

    Attributes
    ----------
    {display_attributes}
    axes_ : pair of matplotlib Axes
        The two panels within `ax_`.

    Examples
    --------
    >>> from apu_sklearn import datasets, plotting
    >>> task = datasets.make_positive_shift(100, random_state=0)
    >>> display = plotting.NegativeShiftDisplay.from_sets(task.P, task.U_tr, task.U_te)
    """

    diagnosis: Diagnosis

    @classmethod
    @document
    def from_sets(
        cls, P: Table, U_tr: Table, U_te: Table, *, ax: Any = None, **options: Any
    ) -> "NegativeShiftDisplay":
        """Check the sets, and draw what was found.

        Parameters
        ----------
        {raw_sets}
        {ax}
        **options : dict
            For :func:`~apu_sklearn.diagnostics.check_assumptions`.

        {display_returns}
        """
        pyplot()
        return cls(check_assumptions(P, U_tr, U_te, **options)).plot(ax)

    def _draw(self, ax: Any) -> None:
        found = self.diagnosis
        ax.set_axis_off()
        ax.set_title(f"Shift of the negatives: {found.negative_shift}")
        self.axes_ = top, bottom = ax.inset_axes([0, 0.6, 1, 0.4]), ax.inset_axes([0, 0, 1, 0.42])
        u, b, error = np.reshape(found.curve, (-1, 3)).T
        top.plot(u, b.clip(0, 1), color=COLORS[1])
        top.fill_between(
            u,
            (b - Z95 * error).clip(0, 1),
            (b + Z95 * error).clip(0, 1),
            color=COLORS[1],
            alpha=0.2,
            linewidth=0,
        )
        top.set(
            xlabel="u: share of the source's negatives",
            ylabel="b(u): implied prior_te",
            xlim=(0, 1),
            ylim=(-0.02, 1.05),
        )

        names = [
            name if isinstance(name, str) else f"column {name}"
            for name in found.columns[:_SHOWN_COLUMNS]
        ]
        names = [
            name if len(name) <= _NAME_LENGTH else name[: _NAME_LENGTH - 1] + "…" for name in names
        ]
        bottom.barh(range(len(names)), found.column_gaps[: len(names)], color=COLORS[0])
        bottom.set_yticks(range(len(names)), names, parse_math=False, fontsize="small")
        bottom.set(
            xlabel="share of the negatives that has moved in this column",
            xlim=(0, 1),
            ylim=(max(len(names), 3) - 0.4, -0.6),
        )
        if not names:
            bottom.text(
                0.5, 0.5, "no column differs beyond chance", ha="center", transform=bottom.transAxes
            )

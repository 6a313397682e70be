"""The page's charts, as inline SVG that takes its ink from the page."""

import io
import re
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from .summary import Summary

# Stand-ins that become the style sheet's colours, so that one drawing serves light and dark.
_COLOURS = {"ink": "#000001", "line": "#000002", "sure": "#000003", "found": "#000004"}
_INK, _LINE, _SURE, _FOUND = _COLOURS.values()
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "report",
    "text.parse_math": False,
    "font.size": 10.5,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": _LINE,
    "axes.edgecolor": _LINE,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    **dict.fromkeys(["axes.labelcolor", "xtick.color", "ytick.color"], _INK),
    **dict.fromkeys(["axes.spines.top", "axes.spines.right", "axes.spines.left"], False),
}
# The characters that fit under a chart, and the periods that fit in one, on a phone.
_LINE_LENGTH, _PERIODS = 45, 60


def _svg(draw: Callable[[Any], None]) -> str:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser sets the text in its own fonts.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure, text = Figure((4.6, 2.3), layout="constrained"), io.StringIO()
        draw(axes := figure.subplots())
        axes.set_ylim(0, max(axes.get_ylim()[1], 1))
        axes.yaxis.set(
            major_locator=MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]),
            major_formatter=StrMethodFormatter("{x:,.0f}"),
        )
        blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(text, format="svg", transparent=True, metadata=blank)
    names = {colour: name for name, colour in _COLOURS.items()}
    svg = re.sub(r"<style.*?</style>", "", text.getvalue(), flags=re.S)
    svg = re.sub(r"(?<=: )#00000[1-4]", lambda found: f"var(--{names[found[0]]})", svg)
    return re.sub(r' xmlns(:xlink)?="[^"]*"', "", svg[svg.index("<svg") :], count=2)


def cases(report: Summary) -> str:
    """Draw each period's known cases as a bar, under the estimate with its band."""
    periods = report.periods[-_PERIODS:]
    x = np.arange(len(periods))
    confirmed, found, value, low, high = np.transpose(
        [(p.confirmed, p.found, p.cases.value, p.cases.low, p.cases.high) for p in periods]
    )
    labels = [name[:15] + "…" * (len(name) > 15) for name in (str(p.name) for p in periods)]
    step = -(-len(x) * (max(map(len, labels)) + 3) // _LINE_LENGTH)

    def draw(axes: Any) -> None:
        axes.bar(x, high - low, 0.8, low, color=_INK, alpha=0.14, linewidth=0)
        axes.bar(x, confirmed, 0.5, color=_SURE, linewidth=0)
        axes.bar(x, found, 0.5, confirmed, color=_FOUND, linewidth=0)
        axes.hlines(value, x - 0.4, x + 0.4, color=_INK, linewidth=2)
        axes.set_xticks(x[::-step], labels[::-step] if len(x) > 1 else ["this period"])
        margin = max(4 - len(x), 0) / 2 + 0.6
        axes.set(
            xlim=(-margin, len(x) - 1 + margin), ylim=(0, 1.05 * high.max() + 1), ylabel="cases"
        )

    return _svg(draw)


def outlook(report: Summary) -> str:
    """Draw the expected finds against the number of further reviews."""

    def draw(axes: Any) -> None:
        axes.plot(*report.outlook.values(), color=_FOUND, linewidth=2.5)
        axes.set(xlabel="further reviews", ylabel="expected finds", xlim=(0, None))
        axes.xaxis.set(
            major_locator=MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]),
            major_formatter=StrMethodFormatter("{x:,.0f}"),
        )

    return _svg(draw)

"""The page's charts, as shapes in a square of 100 by 100 that the page stretches to its width.

Their labels are the page's own text, so they keep their size on a phone, and wrap.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._utils.types import Array
from .summary import Period, Summary

# The labels that fit under a chart on a phone; a wider page has room for twice as many.
_LABELS = 6
# The characters that fit in three lines of such a label.
_LABEL_LENGTH = 16
# An axis has at most so many steps.
_STEPS = 5


class Label(NamedTuple):
    """The text under one of a chart's equal slots."""

    slot: int
    text: str
    #: Whether a phone shows it too.
    is_main: bool


class Chart(NamedTuple):
    """What the template draws."""

    #: For each class of the style sheet, an SVG path. Later ones lie on top.
    paths: dict[str, str]
    #: The vertical axis, from the bottom up.
    ticks: list[str]
    labels: list[Label]
    n_slots: int
    #: The slots from one label to the next.
    step: int = 1


def _ticks(top: float) -> Array:
    """Return round whole numbers from 0 to at least `top`."""
    top = max(top, 1)
    steps = np.array([1, 2, 5, 10]) * 10 ** max(np.floor(np.log10(top / _STEPS)), 0)
    step = steps[np.argmax(steps * _STEPS >= top)]
    return step * np.arange(np.ceil(top / step) + 1)


def _line(x: Sequence[float] | Array, y: Sequence[float] | Array) -> str:
    """Return the path through points that are given as shares of the width and the height."""
    return "M" + " ".join(f"{100 * a:.2f},{100 - 100 * b:.2f}" for a, b in zip(x, y, strict=True))


def _grid(ticks: Array) -> str:
    return "".join(_line([0, 1], [y, y]) for y in ticks / ticks[-1])


def _label(name: object) -> str:
    """Shorten a name in the middle, since names that begin alike differ at the end."""
    text, half = str(name), _LABEL_LENGTH // 2
    return text if len(text) <= _LABEL_LENGTH else f"{text[: half - 1]}…{text[-half:]}"


def cases(periods: Sequence[Period]) -> Chart:
    """Draw each period's known cases as a bar, under its estimate and beside any audit."""
    n, audits = len(periods), [period.audited_cases for period in periods]
    ticks = _ticks(max(e.high for e in [*audits, *(period.cases for period in periods)] if e))
    # A few periods get no wider bars than four would.
    width, top = 1 / max(n, 4), ticks[-1]
    paths = {"grid": _grid(ticks)} | dict.fromkeys(
        ["range", "confirmed", "found", "estimate", "audit", "audit dot"], ""
    )

    def bar(x: float, half: float, low: float, high: float) -> str:
        sides = x + half * width * np.array([-1, 1, 1, -1])
        return _line(sides, np.array([low, low, high, high]) / top) + "z"

    for x, period, audit in zip((np.arange(n) + 0.5) / n, periods, audits, strict=True):
        paths["range"] += bar(x, 0.4, period.cases.low, period.cases.high)
        paths["confirmed"] += bar(x, 0.22, 0, others := period.confirmed - period.both)
        paths["found"] += bar(x, 0.22, others, others + period.found)
        paths["estimate"] += _line(
            [x - 0.4 * width, x + 0.4 * width], [period.cases.value / top] * 2
        )
        if audit:
            beside = [x + 0.32 * width] * 2
            paths["audit"] += _line(beside, [audit.low / top, audit.high / top])
            paths["audit dot"] += _line(beside, [audit.value / top] * 2)
    # The last period always has a label. Labels that skip periods need more air between them.
    step = 1 if n <= 2 * _LABELS else -(-n // (_LABELS + 2))
    labels = [
        Label(slot, _label(periods[slot].name), n <= _LABELS or k % 2 == 0)
        for k, slot in enumerate(range(n - 1, -1, -step))
    ]
    return Chart(paths, [f"{y:,.0f}" for y in ticks], labels[::-1] if n > 1 else [], n, step)


def _curve(x: Array, y: Array, ticks: Array, form: str, band: Sequence[Array] = ()) -> Chart:
    """Draw a line, over the `band` between two others. `form` writes the vertical `ticks`."""
    across = _ticks(x.max())
    x = (x / across[1] + 0.5) / len(across)
    paths = {"grid": _grid(ticks)}
    if band:
        paths["range"] = _line(np.r_[x, x[::-1]], np.r_[band[0], band[1][::-1]] / ticks[-1]) + "z"
    paths["curve"] = _line(x, y / ticks[-1])
    labels = [Label(slot, f"{value:,.0f}", True) for slot, value in enumerate(across)]
    return Chart(paths, [f"{value:{form}}" for value in ticks], labels, len(across))


def outlook(report: Summary) -> Chart:
    """Draw the expected finds against the number of further reviews."""
    finds = report.outlook["cases"]
    return _curve(report.outlook["reviews"], finds, _ticks(finds.max()), ",.0f")


def delays(by_age: dict[str, Array]) -> Chart:
    """Draw the share of the confirmations that has come by each age."""
    band = by_age["low"], by_age["high"]
    return _curve(by_age["age"], by_age["share"], np.linspace(0, 1, 5), ".0%", band)

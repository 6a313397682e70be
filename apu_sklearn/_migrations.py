"""Turning the states that earlier releases saved into today's."""

from typing import Any

import numpy as np

from ._utils.saving import State
from .preprocessing._categories import Levels
from .preprocessing._steps import Step
from .preprocessing._styles import Style


def _levels(one_hot: Any) -> Levels:
    rare = one_hot.infrequent_categories_[0]
    words = sorted(set(one_hot.categories_[0]) - set(() if rare is None else rare))
    return Levels(words, words, rare is not None, {word: i for i, word in enumerate(words)})


def table_encoder(state: State) -> State:
    """Turn format 2's imputer, one-hot encoders and styles into a `Step` for each column."""
    if "_imputer_" not in state:
        return state
    imputer, fitted, styles = (state.pop(key) for key in ("_imputer_", "_steps_", "_styles_"))
    state["_by_column_"], start = [], 0
    for j, kind in enumerate(state["kinds_"]):
        if width := {"number": 1, "date": 3, "calendar": 2}.get(kind):
            spelling, strays = styles.get(j, ("." if kind == "number" else "", ()))
            style = Style("number" if kind == "number" else "date", spelling, bool(strays))
            # A fit to a sparse matrix had no imputer.
            medians = np.zeros(1) if imputer is None else imputer.statistics_[start : start + width]
            has_gaps = imputer is not None and start in imputer.indicator_.features_
            step, start = Step(kind, style, medians, has_gaps, may_switch=True), start + width
        elif kind == "category":
            step = Step(kind, levels=_levels(fitted[j]))
        else:
            step = Step(kind, topics=fitted.get(j))
        state["_by_column_"].append(step)
    return state

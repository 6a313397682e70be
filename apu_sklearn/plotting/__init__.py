"""Plots in the style of scikit-learn's Displays. They need the ``plot`` extra."""

from ._curves import PrecisionRecallDisplay, RocCurveDisplay
from ._drift import NegativeShiftDisplay
from ._heatmaps import PriorSensitivityDisplay, SearchHeatmapDisplay
from ._sets import DecisionBoundaryDisplay, ScoreDistributionDisplay

__all__ = [
    "DecisionBoundaryDisplay",
    "NegativeShiftDisplay",
    "PrecisionRecallDisplay",
    "PriorSensitivityDisplay",
    "RocCurveDisplay",
    "ScoreDistributionDisplay",
    "SearchHeatmapDisplay",
]

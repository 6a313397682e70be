"""Feature maps and fitted score functions."""

# Models saved by 0.1.0 look for these classes here.
from .fitted import (
    Blend,
    Embedding,
    FeatureMap,
    LinearScore,
    LogRatio,
    PlugInOdds,
    TargetShare,
    WeightRule,
)

__all__ = [
    "Blend",
    "Embedding",
    "FeatureMap",
    "LinearScore",
    "LogRatio",
    "PlugInOdds",
    "TargetShare",
    "WeightRule",
]

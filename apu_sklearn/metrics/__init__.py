"""Judging a target classifier with no target labels, or with a few.

All but `cross_evaluate` need rows that the model was not fitted on.
"""

from ._cross_evaluate import cross_evaluate
from ._evaluate import evaluate
from ._scorers import make_apu_scorer
from ._thresholds import choose_threshold

__all__ = ["choose_threshold", "cross_evaluate", "evaluate", "make_apu_scorer"]

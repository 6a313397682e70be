"""Where searches and scorers saved by 0.1.0 look for their class."""

from ._estimates.scorer import Scorer

__all__ = ["Scorer"]

"""From the user's tables to named, validated sets and their folds."""

from .stacking import stack

__all__ = ["stack"]

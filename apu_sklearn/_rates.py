"""Where results saved by 0.1.0 look for their class."""

from ._estimates.rates import Estimate

__all__ = ["Estimate"]

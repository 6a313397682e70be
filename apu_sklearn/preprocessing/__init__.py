"""From a table as it comes to finite numbers."""

from ._encoder import TableEncoder

__all__ = ["TableEncoder"]

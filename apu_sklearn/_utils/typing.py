"""Type aliases shared by the package."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
#: A validated two-dimensional table of numbers, dense or CSR.
Matrix: TypeAlias = Any
#: Rows as a user holds them: an array, a sparse matrix, a DataFrame or a list.
Table: TypeAlias = Any
#: A share of positives, the range (low, high) that it lies in, or "auto".
Prior: TypeAlias = float | tuple[float, float] | str

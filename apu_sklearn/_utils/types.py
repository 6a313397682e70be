"""The types that every layer shares."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeAlias, TypeVar

from numpy.typing import NDArray

# --------------------------------------------------------------------------------------------------
# Type aliases shared by the package.
# --------------------------------------------------------------------------------------------------

Array: TypeAlias = NDArray[Any]
#: A validated two-dimensional table of numbers, dense or CSR.
Matrix: TypeAlias = Any
#: Rows as a user holds them: an array, a sparse matrix, a DataFrame or a list.
Table: TypeAlias = Any
#: A share of positives, the range (low, high) that it lies in, or "auto".
Prior: TypeAlias = float | tuple[float, float] | str


# --------------------------------------------------------------------------------------------------
# The one container for anything that there is one of for each set.
# --------------------------------------------------------------------------------------------------

SET_NAMES = ("P", "U_tr", "U_te")

T = TypeVar("T")
R = TypeVar("R")


class Named(Generic[T]):
    """A value for each of P, U_tr and perhaps U_te, or for the `first` and `second` of a pair.

    It iterates over the values, in stack order.
    """

    def __init__(self, **values: T) -> None:
        self._values = values

    @staticmethod
    def in_stack_order(values: Iterable[R]) -> "Named[R]":
        """Name two or three values after the sets."""
        return Named(**dict(zip(SET_NAMES, values, strict=False)))

    def __getitem__(self, name: str) -> T:
        return self._values[name]

    def __iter__(self) -> Iterator[T]:
        return iter(self._values.values())

    def items(self) -> Iterable[tuple[str, T]]:
        """Return the names with their values."""
        return self._values.items()

    @property
    def names(self) -> list[str]:
        """The names, in stack order."""
        return list(self._values)

    def map(self, function: Callable[..., R], *others: "Named[Any]") -> "Named[R]":
        """Apply a function to each value, and to the others' values of the same name."""
        return Named(**{k: function(v, *(o[k] for o in others)) for k, v in self.items()})

    def map_names(self, function: Callable[[str], R]) -> "Named[R]":
        """Apply a function to each name."""
        return Named(**{name: function(name) for name in self.names})

    def updated(self, **values: T) -> "Named[T]":
        """Return a copy with some values replaced or added."""
        return Named(**self._values | values)

    @property
    def P(self) -> T:
        """That of the source's positives."""
        return self["P"]

    @property
    def U_tr(self) -> T:
        """That of the unlabeled source rows."""
        return self["U_tr"]

    @property
    def U_te(self) -> T:
        """That of the unlabeled target rows."""
        return self["U_te"]

    @property
    def has_target(self) -> bool:
        """Whether there is a U_te."""
        return "U_te" in self._values

    @property
    def target(self) -> T:
        """That of the rows to classify: U_te, or U_tr in ordinary PU data."""
        return self.U_te if self.has_target else self.U_tr

    @property
    def first(self) -> T:
        """That of a pair's sample whose scores should be high."""
        return self["first"]

    @property
    def second(self) -> T:
        """That of a pair's sample whose scores should be low."""
        return self["second"]

    def pick(self, first: str, second: str) -> "Named[T]":
        """Return two of the values as those of a pair."""
        return Named(first=self[first], second=self[second])

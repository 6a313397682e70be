"""Validated samples: the two or three sets, or a pair to tell apart."""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from .._utils.typing import Array, Matrix, Table
from .blocks import float_dtype, join, read
from .named import Named
from .tables import n_rows, take

Self = TypeVar("Self", bound="Samples")


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows of one set, with weights that sum to 1."""

    X: Table
    weights: Array
    #: The rows' numbers in the whole set, if these are only some of them.
    origin: Array | None = None

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Array) -> "Sample":
        """Return the given rows."""
        origin = rows if self.origin is None else self.origin[rows]
        return Sample(take(self.X, rows), self.weights[rows] / self.weights[rows].sum(), origin)

    def part_of(self, values: Array) -> Array:
        """Pick these rows' entries, along the last axis, from those of the whole set."""
        return values if self.origin is None else values[..., self.origin]

    def mean(self, values: Array) -> float:
        """Return the weighted mean of a value for each row."""
        return float(values @ self.weights)

    def variance(self, values: Array) -> float:
        """Return the sampling variance of `mean`."""
        return float((values - values @ self.weights) ** 2 @ self.weights**2)

    @property
    def unit_variance(self) -> float:
        """The sampling variance of the mean of values whose own variance is 1."""
        return float(self.weights @ self.weights)

    @property
    def effective_size(self) -> float:
        """The number of independent, equally weighted rows that would be as informative."""
        return 1 / self.unit_variance


class Samples(Named[Sample]):
    """Named samples, with the seed of every random choice that is made about them.

    Those choices depend on the seed and a sample's size alone. So when one table serves as both
    unlabeled sets, a row held out of one is held out of the other.
    """

    def __init__(self, samples: Named[Sample], seed: int, is_subsample: bool = False) -> None:
        super().__init__(**dict(samples.items()))
        self.seed, self.is_subsample = seed, is_subsample
        self.X: Named[Table] = self.map(lambda sample: sample.X)
        self.weights: Named[Array] = self.map(lambda sample: sample.weights)
        self.sizes: Named[int] = self.map(len)

    @property
    def dtype(self) -> np.dtype:
        """The precision to compute in."""
        return float_dtype(list(self.X))

    @property
    def n_columns(self) -> int:
        """The number of columns."""
        return int(next(iter(self.X)).shape[1])

    def rng(self, stream: int) -> np.random.Generator:
        """Return a fresh generator. Each kind of choice has its own `stream`."""
        return np.random.default_rng([self.seed, stream])

    def with_rows(self: Self, X: Named[Table]) -> Self:
        """Return the same rows in another representation."""
        samples = self.map(lambda sample, rows: replace(sample, X=rows), X)
        return type(self)(samples, self.seed, self.is_subsample)

    def with_weights(self: Self, weights: Named[Array]) -> Self:
        """Return the same rows under other weights."""
        samples = self.map(lambda sample, w: replace(sample, weights=w), weights)
        return type(self)(samples, self.seed, self.is_subsample)

    def take(self: Self, rows: Named[Array]) -> Self:
        """Return the given rows of each sample."""
        return type(self)(self.map(Sample.take, rows), self.seed, is_subsample=True)

    def same_rows(self: Self, other: "Samples") -> Self:
        """Return of these whole samples the rows that `other` holds."""
        return self.take(other.map(lambda s: s.origin)) if other.is_subsample else self

    def sample_rows(self, limit: int) -> Named[Array]:
        """Choose at most `limit` rows of each sample, in order."""
        return self.sizes.map(
            lambda n: (
                np.sort(self.rng(1).choice(n, limit, replace=False)) if n > limit else np.arange(n)
            )
        )

    def sample(self: Self, limit: int) -> Self:
        """Return at most `limit` rows of each sample."""
        return self if max(self.sizes) <= limit else self.take(self.sample_rows(limit))

    def as_whole(self: Self) -> Self:
        """Return these rows as the whole that later subsamples refer to."""
        return type(self)(self.map(lambda sample: replace(sample, origin=None)), self.seed)

    def floats(self) -> Named[Matrix]:
        """Return each sample's rows in the precision to compute in."""
        return self.X.map(lambda X: read(X, slice(0, n_rows(X)), self.dtype))

    def pooled(self) -> tuple[Matrix, Array]:
        """Return a copy of all the rows as floats, and weights that give each sample equal mass."""
        return join(list(self.floats())), np.concatenate(list(self.weights)) / len(self.names)


class Pair(Samples):
    """Two samples to tell apart, the `first` and the `second`."""

    @classmethod
    def of(cls, first: Sample, second: Sample, seed: int) -> "Pair":
        """Pair two samples."""
        return cls(Named(first=first, second=second), seed).as_whole()


class Sets(Samples):
    """P, U_tr and perhaps U_te."""

    @property
    def source(self) -> "Sets":
        """P and U_tr alone."""
        return Sets(Named(P=self.P, U_tr=self.U_tr), self.seed, self.is_subsample)

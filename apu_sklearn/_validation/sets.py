"""Weighted samples with their labels: the two or three sets, or a pair to tell apart."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from .._utils.compute import float_dtype, join, normalised, read
from .._utils.types import Array, Matrix, Named, Table
from .tables import is_gap, n_rows, take, tidy

# --------------------------------------------------------------------------------------------------
# Ranks and quantiles of weighted values.
# --------------------------------------------------------------------------------------------------


def share_below(points: Array, scores: Array, weights: Array, ties: float = 0.5) -> Array:
    """Return the weight of the scores below each point, plus `ties` times that of equal ones."""
    order = np.argsort(scores)
    ranked, mass = scores[order], np.r_[0, np.cumsum(weights[order])]
    below, up_to = np.searchsorted(ranked, points), np.searchsorted(ranked, points, "right")
    return (1 - ties) * mass[below] + ties * mass[up_to]


def quantile(scores: Array, weights: Array, share: Any) -> Any:
    """Return the least score at or below which that share of the weight lies."""
    order = np.argsort(scores)
    return quantile_of_sorted(scores[order], weights[order], share)


def quantile_of_sorted(scores: Array, weights: Array, share: Any) -> Any:
    """Return `quantile` of scores that ascend."""
    mass = np.cumsum(weights)
    # The margin keeps rounding from deciding between two entries.
    return scores[np.searchsorted(mass, (share - 1e-9) * mass[-1])]


# --------------------------------------------------------------------------------------------------
# The classes that the user knows for some unlabeled rows.
# --------------------------------------------------------------------------------------------------

UNKNOWN = -1
#: The argument that labels each set.
LABEL_ARGUMENTS = {"U_tr": "y_tr", "U_te": "y_te"}
_WORDS = {
    "1": 1,
    "1.0": 1,
    "true": 1,
    "yes": 1,
    "0": 0,
    "0.0": 0,
    "false": 0,
    "no": 0,
    "-1": UNKNOWN,
    "-1.0": UNKNOWN,
    "": UNKNOWN,
}


def check_labels(values: Any, argument: str, name: str, n: int) -> Array:
    """Return 1, 0 or `UNKNOWN` for each of the n rows of the table `name`."""
    cells = np.asarray(values)
    cells = cells if cells.dtype.kind in "biuf" else np.asarray(values, dtype=object)
    wanted = f"one value for each of the {n} rows of {name}: 1, 0, or -1, NaN or None if unknown"
    if cells.shape not in ((n,), (n, 1)):
        raise ValueError(f"{argument} has shape {cells.shape}, but must hold {wanted}.")
    if np.ma.isMaskedArray(values):
        cells = np.where(values.mask, UNKNOWN, cells)
    distinct, codes = cells.ravel(), np.arange(n)
    if cells.dtype != object:
        distinct, codes = np.unique(distinct, return_inverse=True)
    labels = [UNKNOWN if is_gap(v) else _WORDS.get(tidy(str(v))) for v in distinct.tolist()]
    if None in labels:
        bad = distinct.tolist()[labels.index(None)]
        raise ValueError(f"{argument} holds {bad!r}, but must hold {wanted}.")
    return np.array(labels, np.int8)[codes]


def merge_labels(
    rows: Named[Array], marked: dict[str, Array], y_tr: Any, y_te: Any
) -> dict[str, Array]:
    """Return each set's labels, from the arguments or else from the marks on its set names."""
    labels = dict(marked)
    for name, values in (("U_tr", y_tr), ("U_te", y_te)):
        if values is None:
            continue
        if name not in rows.names or name in marked:
            fault = (
                "the set names carry its labels already"
                if name in marked
                else "that set is missing"
            )
            raise ValueError(f"{LABEL_ARGUMENTS[name]} labels {name}, but {fault}. Leave it out.")
        labels[name] = check_labels(values, LABEL_ARGUMENTS[name], name, len(rows[name]))
    return {name: found for name, found in labels.items() if (found != UNKNOWN).any()}


# --------------------------------------------------------------------------------------------------
# Validated samples: the two or three sets, or a pair to tell apart.
# --------------------------------------------------------------------------------------------------

Self = TypeVar("Self", bound="Samples")
#: A share measured on fewer rows is uncertain by more than a tenth.
FEW_ROWS = 20


def inclusion_chances(weights: Array, limit: int) -> Array:
    """Return each row's probability of being drawn, if about `limit` are drawn by their weights."""
    if len(weights) <= limit:
        return np.ones(len(weights))
    return np.minimum(limit * normalised(weights), 1)


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows of one set, with weights that sum to 1."""

    X: Table
    weights: Array
    #: Equal numbers mark rows that are not independent, here or in another set.
    groups: Array | None = None
    #: 1, 0 or `UNKNOWN` for each row, if the user knows any.
    labels: Array | None = None
    #: The rows' numbers in the whole set, if these are only some of them.
    origin: Array | None = None
    #: The factors on those rows' weights, if some were likelier to be drawn than others.
    factors: Array | None = None
    #: The fold that leaves each row out, if the user's `cv` says.
    folds: Array | None = None

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Array, factors: Array | None = None) -> "Sample":
        """Return the given rows, with their weights multiplied by any `factors`."""
        origin = rows if self.origin is None else self.origin[rows]
        X, weights = None if self.X is None else take(self.X, rows), self.weights[rows]
        vectors = self.groups, self.labels, self.factors, self.folds
        groups, labels, earlier, folds = (None if v is None else v[rows] for v in vectors)
        if factors is not None:
            weights, earlier = weights * factors, factors if earlier is None else earlier * factors
        return Sample(X, normalised(weights), groups, labels, origin, earlier, folds)

    def cut_like(self, part: "Sample") -> "Sample":
        """Subsample with the indices and weights of `part`."""
        assert part.origin is not None
        return self.take(part.origin, part.factors)

    @property
    def labeled(self) -> Array:
        """The numbers of the rows whose class is known."""
        return (
            np.empty(0, np.intp) if self.labels is None else np.flatnonzero(self.labels != UNKNOWN)
        )

    @property
    def has_many_labels(self) -> bool:
        """Whether the labels are enough to stand in for what is estimated without them."""
        return len(self.labeled) >= FEW_ROWS

    @property
    def classes(self) -> Array:
        """The classes of the `labeled` rows."""
        return np.empty(0, int) if self.labels is None else self.labels[self.labeled].astype(int)

    @property
    def label_counts(self) -> Array:
        """Weights for the `labeled` rows that sum to their effective number."""
        known = replace(self, X=None).take(self.labeled)
        return known.weights * known.effective_size

    def reweighted(self, factors: Array) -> "Sample":
        """Multiply the weights by a factor for each row."""
        return replace(self, weights=normalised(self.weights * factors))

    def _sum_of_squares(self, terms: Array) -> float:
        """Sum the terms within each group, and then the squares of those sums."""
        sums = terms if self.groups is None else np.bincount(self.groups, terms)
        return float(sums @ sums)

    def part_of(self, values: Array) -> Array:
        """Pick these rows' entries, along the last axis, from those of the whole set."""
        return values if self.origin is None else values[..., self.origin]

    def mean(self, values: Array) -> float:
        """Return the weighted mean of a value for each row."""
        return float(values @ self.weights)

    def variance(self, values: Array) -> float:
        """Return the sampling variance of `mean`."""
        return self._sum_of_squares((values - values @ self.weights) * self.weights)

    @cached_property
    def unit_variance(self) -> float:
        """The sampling variance of the mean of values whose own variance is 1."""
        return self._sum_of_squares(self.weights)

    @property
    def effective_size(self) -> float:
        """The number of independent, equally weighted rows that would be as informative."""
        return 1 / (self.unit_variance or np.inf)


class Samples(Named[Sample]):
    """Named samples, with the seed of every random choice that is made about them.

    Those choices never depend on a sample's name. So when one table serves as both unlabeled sets,
    a row held out of one is held out of the other.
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
        """Return the rows that `other` holds: some of these, or the same subsample."""
        is_part = other.is_subsample and not self.is_subsample
        return type(self)(self.map(Sample.cut_like, other), self.seed, True) if is_part else self

    def sample_rows(self, limit: int) -> Named[Array]:
        """Choose at most `limit` rows of each sample, in order. Labeled rows may take up half."""

        def rows(sample: Sample) -> Array:
            if len(sample) <= limit:
                return np.arange(len(sample))
            drawn = self.rng(1).choice(len(sample), limit, replace=False)
            known = sample.labeled if 2 * len(sample.labeled) <= limit else drawn[:0]
            return np.sort(np.r_[known, drawn[~np.isin(drawn, known)]][:limit])

        return self.map(rows)

    def sample(self: Self, limit: int) -> Self:
        """Return at most `limit` rows of each sample. Labeled rows keep their share of weight."""

        def part(sample: Sample, rows: Array) -> Sample:
            if sample.labels is None:
                return sample.take(rows)
            sort = (sample.labels != UNKNOWN).astype(np.intp)
            return sample.take(
                rows, np.bincount(sort)[sort[rows]] / np.bincount(sort[rows])[sort[rows]]
            )

        if max(self.sizes) <= limit:
            return self
        return type(self)(self.map(part, self.sample_rows(limit)), self.seed, is_subsample=True)

    def drawn(self: Self, limit: int) -> Self:
        """Draw about `limit` rows of each sample by their weights, and weigh them to match."""

        def part(sample: Sample) -> Sample:
            chances = inclusion_chances(sample.weights, limit)
            rows = np.flatnonzero(self.rng(5).random(len(sample)) < chances)
            return sample.take(rows, 1 / chances[rows])

        return type(self)(self.map(part), self.seed, is_subsample=True)

    def as_whole(self: Self) -> Self:
        """Return these rows as the whole that later subsamples refer to."""
        return type(self)(
            self.map(lambda sample: replace(sample, origin=None, factors=None)), self.seed
        )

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

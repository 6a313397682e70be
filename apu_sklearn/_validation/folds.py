"""Which rows each of several fits trains on, with groups and copies kept together."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import check_cv

from .._utils.checks import check_count
from .._utils.compute import float_dtype, normalised, row_blocks
from .._utils.types import Array, Matrix, Named, Table
from .joining import concatenate
from .sets import Pair, Sample, Samples
from .tables import as_matrix, is_blank, is_frame, is_sparse_frame, n_rows, stacked_rows, take, tidy

# --------------------------------------------------------------------------------------------------
# Rows that are not independent: the user's groups, and exact copies.
# --------------------------------------------------------------------------------------------------

# Rows that differ at all mostly differ in their first few columns, which are quick to read.
_FIRST_COLUMNS = 8
# A row with this many times the usual number of copies is a common value, as in a table of a few
# categories. New data will hold it too, so every fold may learn from it.
_COMMON = 5
#: Nested folds leave out two groups of a set and must still have one to learn from.
MIN_GROUPS = 3


def scramble(keys: Array) -> Array:
    """Map unsigned 64-bit integers to others that look random (SplitMix64's last step)."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(factor)
    return keys ^ (keys >> np.uint64(31))


def _hashes(X: Matrix, dtype: np.dtype, width: int) -> Array:
    """Hash the first columns of each row in integers, since float sums depend on the position."""
    factors = scramble(np.arange(1, width + 1, dtype=np.uint64)) | np.uint64(1)

    def bits(values: Array) -> Array:
        # Adding 0 turns −0 into 0. Round numbers use only their high bits, so those are moved down.
        found = (values.astype(dtype, copy=False) + 0).view(f"u{dtype.itemsize}")
        return found if dtype.itemsize == 4 else found ^ (found >> np.uint64(32))

    if sparse.issparse(X):
        return (
            sparse.csr_matrix((bits(X.data).astype(np.uint64), X.indices, X.indptr), X.shape)
            @ factors
        )

    def of_block(block: Array) -> Array:
        if width > _FIRST_COLUMNS:
            return bits(block[:, :width]) @ factors
        # NumPy is slow along short rows, so these are read by column.
        keys = np.zeros(len(block), np.uint64)
        for j in range(width):
            keys += bits(block[:, j]) * factors[j : j + 1]
        return keys

    blocks = row_blocks(X.shape[0], 8 * width, 2**19)
    return np.concatenate([of_block(X[rows]) for rows in blocks])


def _are_distinct(keys: Array) -> bool:
    """Tell whether no two hashes are equal. `np.unique` takes sixty times as long as this sort."""
    ascending = np.sort(keys)
    return bool((ascending[1:] != ascending[:-1]).all())


def codes_of(values: Iterable[Any]) -> Array:
    """Number the distinct values in the order of their first appearance."""
    seen: dict[Any, int] = {}
    return np.array([seen.setdefault(value, len(seen)) for value in values], dtype=np.intp)


def _describe_rows(table: Table) -> Iterable[Any]:
    if is_sparse_frame(table):
        table = as_matrix(table, "X")
    if is_frame(table):
        return map(repr, nw.from_native(table, eager_only=True).iter_rows())
    if sparse.issparse(table):
        return _hashes(table, np.dtype(float), table.shape[1]).tolist()
    return map(repr, np.asarray(table).tolist())


def _patterns(tables: Named[Table], numeric: bool) -> Array | None:
    """Give equal rows equal numbers, in stack order. Return None if no two are equal."""
    if not numeric:
        codes = codes_of(row for table in tables for row in _describe_rows(table))
        return codes if codes.max() + 1 < len(codes) else None
    dtype, width = float_dtype(list(tables)), tables.P.shape[1]
    for n_columns in (
        [width]
        if any(map(sparse.issparse, tables))
        else sorted({min(_FIRST_COLUMNS, width), width})
    ):
        keys = np.concatenate([_hashes(X, dtype, n_columns) for X in tables])
        if _are_distinct(keys):
            return None
    _, first, codes = np.unique(keys, return_index=True, return_inverse=True)
    return first[codes]


def _rows_coincide(counts: Array) -> bool:
    """Tell a table of so few distinct rows that they repeat by chance, from (n_sets, n_patterns).

    Copying repeats a row within one set, whereas a common value turns up in several.
    """
    unlabeled = counts[1:].sum(axis=0) if len(counts) > 1 else counts[0]
    is_shared, repeats_in_several = (counts > 0).sum(axis=0) > 1, (counts > 1).sum(axis=0) > 1
    return bool(
        2 * unlabeled[is_shared].sum() >= unlabeled.sum()
        or (2 * counts[:, repeats_in_several].sum(axis=1) > counts.sum(axis=1)).any()
    )


def _copies(tables: Named[Table], numeric: bool, trusts_P: bool) -> Array | None:
    """Return a group for each row, shared by its copies. Common values are dealt in chunks."""
    codes = _patterns(tables, numeric)
    if codes is None:
        return None
    n, counts = len(codes), np.bincount(codes)
    by_set = np.array(
        [np.bincount(codes[r], minlength=len(counts)) for r in stacked_rows(tables.map(n_rows))]
    )
    usual = np.ones(len(by_set))
    if not _rows_coincide(by_set):
        usual = np.array([np.median(own[own > 0]) for own in by_set])
        # Where most of P is copies, they say nothing of how common a value is.
        if not trusts_P and by_set[0].sum() >= 2 * np.count_nonzero(by_set[0]):
            by_set[0, by_set[1:].sum(axis=0) < 2] = 0
    is_common = (1 / usual) @ by_set > _COMMON + 1e-9
    order = np.argsort(codes, kind="stable")
    position = np.arange(n) - (np.cumsum(counts) - counts)[codes[order]]
    position %= np.where(is_common, int(usual.max()), n)[codes[order]]
    groups = np.empty(n, np.intp)
    groups[order] = order[np.arange(n) - position]
    return groups


def group_codes(values: Iterable[Any]) -> Array:
    """Number the groups. A row with a missing value is a group of its own."""
    return codes_of(object() if is_blank(value) else tidy(value) for value in values)


def check_groups(groups: Any, rows: Named[Array]) -> Named[Array] | None:
    """Return each set's part of `groups`, as numbers."""
    if groups is None:
        return None
    if nw.dependencies.is_into_series(groups):
        # NumPy would round long IDs beside a missing value.
        groups = nw.from_native(groups, series_only=True).to_list()
    n, values = sum(map(len, rows)), np.asarray(groups, dtype=object)
    if values.shape != (n,):
        raise ValueError(
            f"groups has shape {values.shape}, but must be one vector of {n} values: a group for "
            "each row of every set, in stack order."
        )
    codes = group_codes(values)
    for name, found in rows.items():
        if (count := len(np.unique(codes[found]))) < MIN_GROUPS:
            raise ValueError(
                f"groups puts all of {name} into {count} group(s), but folds need at least "
                f"{MIN_GROUPS}. Use smaller groups, such as customers rather than periods."
            )
    return rows.map(codes.take)


def find_groups(
    tables: Named[Table], stated: Named[Array] | None, numeric: bool, trusts_P: bool = True
) -> Named[Array] | None:
    """Number the rows that belong together, across all the sets. Return None if none do.

    Without `trusts_P`, P may be oversampled, so a value is common only if it repeats elsewhere.
    """
    copies = _copies(tables, numeric, trusts_P)
    if copies is None:
        return stated
    if stated is not None:
        n = len(copies)
        _, own = np.unique(np.concatenate(list(stated)), return_inverse=True)
        links = sparse.coo_matrix((np.ones(n), (copies, n + own)), shape=(2 * n, 2 * n))
        copies = connected_components(links, directed=False)[1][copies]
    groups = stacked_rows(tables.map(n_rows)).map(copies.take)
    # Copies that chain most of a set together would leave some fold nothing to learn from.
    if any(np.bincount(found).max() * MIN_GROUPS > len(found) for found in groups):
        return stated
    return groups


# --------------------------------------------------------------------------------------------------
# From scikit-learn's splitters and lists of splits to a fold for each row.
# --------------------------------------------------------------------------------------------------

_STRATIFY = "Pass a number of folds, or StratifiedKFold or StratifiedGroupKFold."


def check_splitter(name: str, cv: Any) -> None:
    """Require a number of folds, a splitter or a list of splits."""
    if isinstance(cv, Integral):
        check_count(name, cv, 2)
    elif isinstance(cv, str | type) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise ValueError(
            f"{name} must be an integer of at least 2, a splitter or a list of splits, but is "
            f"{cv!r}."
        )


def _in_call_order(parts: Named[Any], rows: Named[Array]) -> Any:
    return take(concatenate(parts), np.argsort(np.concatenate(list(rows))))


def fold_numbers(
    cv: Any, tables: Named[Table], rows: Named[Array], groups: Named[Array] | None
) -> Named[Array]:
    """Return the split that tests each row. The splitter gets the stack, with set names as y."""
    names = _in_call_order(rows.map_names(lambda name: np.full(len(rows[name]), name)), rows)
    with warnings.catch_warnings():
        # They are not ignored, since `keeping_groups` sees to them.
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        X, stated = _in_call_order(tables, rows), groups and _in_call_order(groups, rows)
        splits = list(check_cv(cv).split(X, np.asarray(names, str), stated))
    every, folds = np.arange(len(names)), np.full(len(names), -1)
    sides = [
        [np.flatnonzero(side) if side.dtype == bool else side for side in map(np.asarray, split)]
        for split in splits
    ]
    covers = [[test for _, test in sides], *sides]
    if len(sides) < 2 or not all(np.array_equal(np.sort(np.hstack(c)), every) for c in covers):
        raise ValueError(
            f"cv must test each of the {len(names)} stacked rows once, and train on all the "
            f"others, since every row needs a held-out score. {_STRATIFY}"
        )
    for k, (_, test) in enumerate(sides):
        folds[test] = k
    for name, own in rows.items():
        if len(np.unique(folds[own])) < 2:
            raise ValueError(f"cv leaves a split no rows of {name} to train on. {_STRATIFY}")
    return rows.map(folds.take)


def keeping_groups(folds: Named[Array], groups: Named[Array] | None) -> Named[Array]:
    """Move each group whole into the fold of one of its rows, which is picked as if by chance."""
    if groups is None:
        return folds
    codes, stated = np.concatenate(list(groups)), np.concatenate(list(folds))
    order = np.argsort(scramble(np.arange(len(codes), dtype=np.uint64)))
    distinct, first = np.unique(codes[order], return_index=True)
    return groups.map(lambda own: stated[order[first]][np.searchsorted(distinct, own)])


# --------------------------------------------------------------------------------------------------
# Which rows each of several fits trains on: folds, nested folds and hold-outs.
# --------------------------------------------------------------------------------------------------

#: Choices are made on at most this many rows of each set, the tuning sample.
TUNING_ROWS = 8000


def _group_places(sets: Samples) -> Named[Array] | None:
    """Shuffle the groups, each within the first set that has it, and give each row their place."""
    groups = {name: sample.groups for name, sample in sets.items() if sample.groups is not None}
    if len(groups) < len(sets.names):
        return None
    places, count = np.full(max(found.max() for found in groups.values()) + 1, -1), 0
    for found in groups.values():
        new = np.unique(found[places[found] < 0])
        order = np.argsort(scramble(new.astype(np.uint64) + np.uint64(sets.seed << 32)))
        places[new[order]] = count + np.arange(len(new))
        count += len(new)
    return Named(**groups).map(places.take)


def _stated_places(sets: Samples, n_folds: int) -> Named[Array] | None:
    """Return the user's folds, merged into `n_folds`, if there are as many and each can learn."""
    stated = {name: s.folds % n_folds for name, s in sets.items() if s.folds is not None}
    if len(stated) < len(sets.names):
        return None
    counts = np.array([np.bincount(folds, minlength=n_folds) for folds in stated.values()])
    is_usable = counts.any(axis=0).all() and ((counts > 0).sum(axis=1) > 1).all()
    return Named(**stated) if is_usable else None


@dataclass(frozen=True, eq=False)
class Folds:
    """Samples, with a mask of shape (n_folds, n_samples) for each that marks the training rows."""

    sets: Samples
    masks: Named[Array]

    @classmethod
    def split(cls, sets: Samples, n_folds: int) -> "Folds":
        """Leave each row out of one fold, the user's or a shuffled one, with all its group."""
        n_folds = min(n_folds, max(sets.sizes))
        places = (
            _stated_places(sets, n_folds)
            or _group_places(sets)
            or sets.sizes.map(lambda n: sets.rng(0).permutation(n))
        )
        return cls(sets, places.map(lambda place: place % n_folds != np.arange(n_folds)[:, None]))

    @classmethod
    def hold_out(cls, sets: Samples) -> "Folds":
        """Leave out a quarter of a small set, and 1,000 to 5,000 rows of a large one.

        If the user gave folds, leave out the first.
        """
        stated = Named(**{name: s.folds for name, s in sets.items() if s.folds is not None})
        if stated.names == sets.names and all(f.min() == 0 < f.max() for f in stated):
            return cls(sets, stated.map(lambda folds: folds[None] > 0))

        def mask(n: int) -> Array:
            size = min(max(n // 4, 1), int(np.clip(n / 20, 1000, 5000)))
            kept = np.ones((1, n), bool)
            kept[0, sets.rng(4).choice(n, size, replace=False)] = False
            return kept

        if (places := _group_places(sets)) is None:
            return cls(sets, sets.sizes.map(mask))
        # Groups may span the sets, so all lose the share that suits the smallest.
        step = max(round(1 / (1 - mask(min(sets.sizes)).mean())), 2)
        return cls(sets, places.map(lambda place: place[None] % step != 0))

    @classmethod
    def whole(cls, sets: Samples) -> "Folds":
        """Train once, on everything."""
        return cls(sets, sets.sizes.map(lambda n: np.ones((1, n), bool)))

    def __len__(self) -> int:
        return len(next(iter(self.masks)))

    @property
    def is_whole(self) -> bool:
        """Whether no row is left out."""
        return all(mask.all() for mask in self.masks)

    def subset(self, folds: Array | list[int]) -> "Folds":
        """Return some of the folds."""
        return Folds(self.sets, self.masks.map(lambda mask: mask[folds]))

    def on(self, subsample: Samples) -> "Folds":
        """Return the same folds on some of the rows."""
        return Folds(subsample, subsample.map(Sample.part_of, self.masks))

    def pair(self, first: str, second: str) -> "Folds":
        """Return the same folds on two of the sets."""
        pair = Pair.of(self.sets[first], self.sets[second], self.sets.seed)
        return Folds(pair, self.masks.pick(first, second))

    def within(self, outer: "Folds") -> "Folds":
        """Nest these folds in each outer one: the result's order is (outer, inner)."""
        masks = self.masks.map(lambda m, o: (o[:, None] & m).reshape(-1, m.shape[1]), outer.masks)
        return Folds(self.sets, masks)

    def left_out(self) -> Samples:
        """Return the rows that no fold trains on."""
        return self.sets.take(self.masks.map(lambda mask: np.flatnonzero(~mask.any(axis=0))))

    def weights(self, negative_weights: Array | None = None) -> Named[Array]:
        """Return each fold's row weights. `negative_weights` makes U_tr stand for the negatives."""
        weights = self.masks.map(np.multiply, self.sets.weights).map(normalised)
        if negative_weights is not None:
            weights = weights.updated(U_tr=weights.U_tr * negative_weights)
        return weights

    def out_of_fold(self, name: str, scores: Array) -> Array:
        """Pick for each row of a set the score of the fold that left it out."""
        return np.where(self.masks[name], 0, scores).sum(axis=0)

    def score_left_out(self, name: str, models: Sequence[Callable[[Table], Array]]) -> Array:
        """Score with each fold's model the rows that it left out; the other entries are 0."""
        scores = np.zeros(self.masks[name].shape)
        for k, (model, trained) in enumerate(zip(models, self.masks[name], strict=True)):
            if not trained.all():
                scores[k, ~trained] = model(take(self.sets[name].X, np.flatnonzero(~trained)))
        return scores

    def held_out_scores(self, models: Sequence[Callable[[Table], Array]]) -> Named[Array]:
        """Score each row of each set by the model of the fold that left it out."""
        return self.sets.map_names(lambda name: self.score_left_out(name, models).sum(axis=0))

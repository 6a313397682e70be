"""Rows that are not independent: the user's groups, and exact copies."""

from collections.abc import Iterable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._utils.blocks import float_dtype, row_blocks
from .._utils.named import Named
from .._utils.typing import Array, Matrix, Table
from .gaps import is_blank
from .numeric import as_matrix
from .stacking import stacked_rows
from .tables import is_frame, is_sparse_frame, n_rows, tidy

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
    """Number the groups. A row with a gap is a group of its own."""
    return codes_of(object() if is_blank(value) else tidy(value) for value in values)


def check_groups(groups: Any, rows: Named[Array]) -> Named[Array] | None:
    """Return each set's part of `groups`, as numbers."""
    if groups is None:
        return None
    if nw.dependencies.is_into_series(groups):
        # NumPy would round long IDs beside a gap.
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

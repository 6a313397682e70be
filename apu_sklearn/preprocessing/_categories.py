"""Categories as 0/1 columns, and those of many values by how common each is in each set."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._utils.findings import EVIDENCE
from .._utils.types import Array
from ._cells import LONGEST, as_number
from ._columns import Column, is_missing

#: A value in fewer rows than this cannot be told from chance, and shares a column with the rest.
LEAST_ROWS = 5
#: The most 0/1 columns for one input.
MOST_LEVELS = 100
#: A row's ratios are learnt from nine tenths of the others, and so are close to a new row's.
FOLDS = 10
#: The set that each ratio holds against U_tr.
RATIOS = {"known": "P", "growth": "U_te"}
_TRUTHS = {"yes": "1", "y": "1", "no": "0", "n": "0"}
_LONG_INTEGER = re.compile(rf"-?\d{{16,{LONGEST}}}")
#: In words that follow a column's name.
LOST_DIGITS = (
    "holds floats, which have lost the last digits of its long IDs. Read it as text, or as "
    'integers that allow gaps, such as dtype="Int64".'
)


def is_long(cell: Any) -> bool:
    """Tell an integer of 16 digits or more, as a number or as text."""
    return bool(_LONG_INTEGER.fullmatch(str(cell)))


def has_lost_digits(column: Column) -> bool:
    """Tell a column of floats so large that they cannot hold every integer."""
    is_floats = column.cells is None and column.exact is None
    return is_floats and bool((np.abs(column.values[np.isfinite(column.values)]) > 2**53).any())


def _word(cell: Any) -> str:
    return "" if cell is None else unicodedata.normalize("NFKC", str(cell))


def _alias(cell: Any) -> str:
    """Return the word under which 1, 1.0 and "1" are one, as are all the words for missing."""
    if is_missing(cell):
        return ""
    number = as_number(cell)
    return _word(cell) if np.isnan(number) else f"{number:.15g}"


def _words_of(column: Column) -> list[str]:
    """Return the word that each distinct cell is learnt under. Long IDs are no numbers."""
    is_declared = column.declared == "category"
    return [
        _word(cell) if is_declared or re.search(r"\d{16}", str(cell)) else _alias(cell)
        for cell in column.cells or ()
    ]


def _lookup(words: Iterable[str], places: Iterable[int]) -> dict[str, int]:
    """Map words to places, and with them the other types that their cells may come in."""
    found = dict(zip(words, places, strict=True))
    others = {_TRUTHS.get(word) or _alias(word): place for word, place in found.items()}
    return {alias: place for alias, place in others.items() if "e+" not in alias} | found


def _places(column: Column, lookup: dict[str, int], default: int) -> Array:
    def place(cell: Any) -> int:
        found = lookup.get(word := _word(cell))
        # A float holds most IDs of 16 digits exactly, and prints them with ".0".
        if found is None and is_long(whole := word.removesuffix(".0")):
            found = lookup.get(whole, lookup.get(f"{whole}.0"))
        return lookup.get(_alias(cell), default) if found is None else found

    return column.each(place, np.intp)


@dataclass(frozen=True, eq=False)
class Levels:
    """A category's 0/1 columns. Saved models name its fields."""

    #: The word of each column but the last, if that is for rare values; and the user's spelling.
    words: list[str]
    spellings: list[str]
    has_rare: bool
    lookup: dict[str, int]

    def __call__(self, column: Column) -> Array:
        """Return (n_samples, n_features). An unseen value is rare, or else marks no column."""
        places = _places(column, self.lookup, len(self.words))
        return places[:, None] == np.arange(len(self.words) + self.has_rare)


def fit_levels(column: Column, groups: Array | None = None) -> Levels:
    """Give the most common values a column each. One that a single group holds is rare."""
    words, first, codes = np.unique(
        np.array(_words_of(column), object), return_index=True, return_inverse=True
    )
    counts = np.bincount(codes[column.values], minlength=len(words))
    if groups is not None:
        held = np.unique([codes[column.values], groups], axis=1)[0]
        counts[np.bincount(held, minlength=len(words)) < 2] = 0
    kept = np.flatnonzero(counts >= LEAST_ROWS)
    if has_rare := len(kept) < len(words) or len(words) > MOST_LEVELS:
        kept = np.sort(kept[np.argsort(counts[kept], kind="stable")[1 - MOST_LEVELS :]])
    own, spellings = words[kept].tolist(), [(column.spellings or [])[i] for i in first[kept]]
    # A rare value must not pass for another's alias.
    rare = {word: len(own) for word in np.delete(words, kept) if _alias(word) != word}
    return Levels(own, spellings, has_rare, _lookup(own, range(len(own))) | rare)


@dataclass(frozen=True, eq=False)
class Ranks:
    """An ordered categorical's places in its order. Saved models name its fields."""

    lookup: dict[str, int]
    #: That of a missing value, and of a value outside the order.
    median: int

    def __call__(self, column: Column) -> Array:
        """Return (n_samples, 1)."""
        return _places(column, self.lookup, self.median)[:, None]


def fit_ranks(column: Column) -> Ranks | None:
    """Number the levels, if they have an order. That of two says no more than their 0/1 columns."""
    words = list(dict.fromkeys(filter(None, map(_word, column.order or ()))))
    if len(words) < 3 or column.gaps.all():
        return None
    lookup = _lookup(words, range(len(words)))
    ranks = _places(column, lookup, 0)[~column.gaps]
    return Ranks(lookup, int(np.median(ranks)))


def recoding_warning(column: Column, words: Collection[str], lookup: Collection[str]) -> str:
    """Say if new rows hold only numbers where the fit's `words` were none, or the reverse.

    The warning is in words that follow the column's name. A value in `lookup` raises none.
    """
    if has_lost_digits(column) and any(map(is_long, words)):
        return LOST_DIGITS
    cells = [cell for cell in column.as_cells().cells or () if not is_missing(cell)]
    if not cells or _word(cells[0]) in words:
        return ""
    is_coded = _is_number(cells[0])
    seen = [word for word in words if not is_missing(word)]
    unlike = [word for word in seen if _is_number(word) != is_coded]
    # Words may have the odd number among them. One code such as V57 makes a word no surprise.
    if len(unlike) <= (len(seen) / 2 if is_coded else max(len(seen) - 1, 0)):
        return ""
    unknown = [cell for cell in cells if _word(cell) not in lookup and _alias(cell) not in lookup]
    if not unknown or any(_is_number(cell) != is_coded for cell in cells):
        return ""
    now, before = ("numbers", "words") if is_coded else ("words", "numbers")
    return (
        f"holds {now} such as {str(unknown[0]).removesuffix('.0')!r}, but held {before} such as "
        f"{unlike[0]!r} during fit, so they count as unseen values. Pass the values that fit saw."
    )


def _is_number(cell: Any) -> bool:
    return not np.isnan(as_number(cell))


@dataclass(frozen=True, eq=False)
class Ratios:
    """Each value's log ratios of observed to expected rows. Saved models name its fields."""

    #: Keys of `RATIOS`.
    names: list[str]
    lookup: dict[str, int]
    #: (n_values + 1, n_names). The last row is for unseen values.
    table: Array

    def __call__(self, column: Column) -> Array:
        """Return (n_samples, n_names)."""
        return self.table[_places(column, self.lookup, -1)]


def _log_ratio(own: Array, source: Array) -> Array:
    """Compare two sets' counts of each value. One more row on each side shrinks rare ones to 0."""
    expected = source * own.sum() / max(source.sum(), 1)
    return np.log1p(own) - np.log1p(expected)


def fit_ratios(column: Column, sets: Array, folds: Array) -> tuple[Ratios, Array]:
    """Return the ratios that tell held-out rows apart, and their cross-fitted values.

    Every row of every set is scored without its own fold, so that the sets stay alike where the
    values say nothing. `sets` and `folds` have the shape (n_samples,).
    """
    column = column.as_cells()
    words, codes = np.unique(np.array(_words_of(column), object), return_inverse=True)
    codes, size = codes[column.values], len(words) + 1

    def counts(name: str) -> Array:
        return np.bincount((folds * size + codes)[sets == name], None, FOLDS * size).reshape(
            -1, size
        )

    source, kept = counts("U_tr"), {}
    for name, other in RATIOS.items():
        own = counts(other)
        tables = [
            _log_ratio(own.sum(0) - a, source.sum(0) - b) for a, b in zip(own, source, strict=True)
        ]
        held_out = np.array(tables)[folds, codes]
        sides = held_out[sets == other], held_out[sets == "U_tr"]
        if min(map(len, sides)) < LEAST_ROWS:
            continue
        # Two rows of one value each lift the other, which doubles the variance.
        error = np.sqrt(2 * np.concatenate(sides).var() * sum(1 / len(side) for side in sides))
        if sides[0].mean() - sides[1].mean() > EVIDENCE * error:
            kept[name] = _log_ratio(own.sum(0), source.sum(0)), held_out
    table, values = (
        np.reshape([pair[i] for pair in kept.values()], (len(kept), n)).T
        for i, n in enumerate((size, len(codes)))
    )
    lookup = _lookup(words.tolist(), range(len(words))) if kept else {}
    return Ratios(list(kept), lookup, table), values

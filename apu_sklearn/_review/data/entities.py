"""The histories that a table has, and the columns that are derived from them and from its time."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from ..._utils.types import Array
from ...preprocessing._categories import MOST_LEVELS
from ...preprocessing._columns import Column
from ...preprocessing._kinds import is_named_as_id, reading_of
from ...preprocessing._text import count_words
from .history import RANKED_ROWS, Close, Events, Sums, Tally, codes_in, own_parts
from .keys import EMPTY, joint_keys, keys_of

# Integers that recur may be ages or prices, so only a name such as these marks them as labels.
_ENTITY_NAME = re.compile(
    r"((?!n_|(num|no|per|by|of)[\W_])[a-z]+[\W_])?"
    r"(customer|cust|client|user|account|acct|member|patient|employee|card|terminal|device|merchant"
    r"|shop|store|branch|seller|buyer|vendor|supplier|provider|agent|payer|payee|sender|receiver"
    r"|recipient|product|sku|invoice|policy|zip|postcode)[\W_]?(id|no|nr|num|number|code)?\.?"
)
# The name of a person or a firm seldom has more words. Longer text is a note, even if it recurs.
_NAME_WORDS = 3
# Three roles make three pairs. More columns that share their values are a list of codes.
_MOST_PAIRS = 3
#: Returns the keys (n_samples,) of the column at a position.
KeysAt = Callable[[int], Array]


class Link(NamedTuple):
    """A row's history is that of the rows whose columns `past` hold what its columns `own` do."""

    own: tuple[int, ...]
    past: tuple[int, ...]

    @property
    def includes_row(self) -> bool:
        """Whether a row is a part of its own history."""
        return self.own == self.past


def link_keys(keys_at: KeysAt, columns: tuple[int, ...]) -> Array:
    """Return the keys of one column, or of a pair. A pair with a gap is empty."""
    first, *others = parts = [keys_at(j) for j in columns]
    if not others:
        return first
    return np.where(np.equal(parts, EMPTY).any(axis=0), EMPTY, joint_keys(*parts))


def links_of(entities: Sequence[int], columns: Sequence[Column]) -> list[Link]:
    """List the histories. Two columns that hold the same names, as payer and payee do, add three.

    Those are each name's history in the other role, and that of the two with their roles swapped.
    """
    links, keys = [Link((j,), (j,)) for j in entities], {j: keys_of(columns[j]) for j in entities}
    pairs = ((a, b) for a, b in combinations(entities, 2) if _hold_the_same_names(keys[a], keys[b]))
    for a, b in islice(pairs, _MOST_PAIRS):
        links += [Link((a,), (b,)), Link((b,), (a,)), Link((a, b), (b, a))]
    return links


def _hold_the_same_names(first: Array, second: Array) -> bool:
    """Tell whether most names stand in both columns, and the busy ones in one are so in the other.

    Two columns that each count from 1 share their names too, but not their busy ones.
    """
    names, codes = np.unique(np.r_[first, second], return_inverse=True)
    counts = np.array([np.bincount(part, minlength=len(names)) for part in np.split(codes, 2)])
    is_shared = counts.all(axis=0) & (names != EMPTY)
    if counts[:, is_shared].sum() < len(first) or not np.ptp(counts[:, is_shared], axis=1).all():
        return False
    return bool(np.corrcoef(np.log(counts[:, is_shared]))[0, 1] > 1 / 2)


def looks_like_entity(column: Column) -> bool:
    """Tell a column of many names, most of which recur."""
    name = re.sub("(?<=[a-z])(?=[A-Z])", " ", str(column.name)).casefold()
    is_named = is_named_as_id(column) or bool(_ENTITY_NAME.fullmatch(name.strip()))
    if column.cells is None and not (is_named and (np.nan_to_num(column.values) % 1 == 0).all()):
        return False
    counts = np.unique(column.values[~column.gaps], return_counts=True)[1]
    if len(counts) <= MOST_LEVELS or counts[counts > 1].sum() <= counts.sum() / 2:
        return False
    kind = reading_of(column).kind
    if kind == "text" and not is_named:
        return bool(
            np.median([count_words(str(cell)) for cell in column.cells or ()]) <= _NAME_WORDS
        )
    return kind == "category" or (kind != "date" and is_named)


@dataclass(frozen=True, eq=False)
class History:
    """One link's entities at the moment of the fit."""

    link: Link
    #: Sorted; and their sums, with a last row of zeros for any other entity.
    keys: Array
    sums: Sums
    close: Close

    def of_rows(self, keys: Array, is_known: Array | None, log_values: Array | None) -> Sums:
        """Return the sums of some rows' entities. `is_known` marks the fit's own confirmed rows.

        It is None for new rows, which have no part in the sums.
        """
        codes = codes_in(self.keys, keys)
        sums = self.sums.take(codes)
        if is_known is None or not self.link.includes_row:
            return sums
        is_counted = codes < len(self.keys)
        return sums.without(own_parts(self.close.everyone, is_counted, is_known, log_values))


def trace_history(
    link: Link, keys_at: KeysAt, events: Events, rows: Array, draws: Array, row_keys: Array
) -> tuple[History, Array, Array]:
    """Return a link's history now, and the features of some rows, each as of its own close.

    Last come those that the last period's rows would have had as new rows, at the close before.
    `rows` are in order of period. Those with the least `draws` set the scale of a period's ranks.
    Rows with equal `row_keys` are copies, and none of them sees the others' confirmations.
    """
    keys = link_keys(keys_at, link.past)
    tally = Tally(keys, events)
    keys = keys[rows] if link.includes_row else link_keys(lambda j: keys_at(j)[rows], link.own)
    codes = codes_in(tally.keys, keys)
    periods, parts, closes = events.period[rows], [], []
    for period in np.unique(periods).tolist():
        own = slice(*np.searchsorted(periods, [period, period + 1]))
        values = None if events.log_values is None else events.log_values[rows[own]]
        distinct, places = np.unique(codes[own], return_inverse=True)
        sums, everyone = tally.sums_at(period, distinct)
        sums = sums.take(places)
        if link.includes_row:
            is_known = np.isin(rows[own], events.cases[events.known_in <= period])
            copies = np.unique(row_keys[own], return_inverse=True)[1]
            n_known = np.bincount(copies, is_known).astype(np.float32)[copies]
            sums = sums.without(own_parts(everyone, codes[own] < len(tally.keys), n_known, values))
        close = Close(everyone, np.empty(0))
        ranked = sums.take(np.argsort(draws[own], kind="stable")[:RANKED_ROWS])
        close = replace(close, activities=np.sort(close.activity(ranked), axis=0))
        parts.append(close.features(sums, values))
        closes.append((period, close))
    before, earlier = closes[-2:][0]
    as_new = earlier.features(tally.sums_at(before, distinct)[0].take(places), values)
    latest = tally.sums_at(period, np.arange(len(tally.keys) + 1))[0]
    return History(link, tally.keys, latest, close), np.concatenate(parts), as_new

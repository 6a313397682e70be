"""Each entity's history, as it stood at the close of a period.

An entity is a value of a column such as the customer. At the close of the period t, a row of the
period p has the weight ``0.5^((t − p) / half-life)``, and an entity has these weighted sums:

    K    its rows that were known to be cases by then
    E    the number expected from their periods' shares of known cases at that moment
    N    its rows, in the period and before it; and the sums of their log values

A row is described by its entities' sums at its own close, less its own part of each. E is cut short
by the delays just as K is, so their ratio does not tell a row's date.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._utils.compute import row_blocks
from ..._utils.types import Array, Matrix
from .keys import distinct_keys

# The period itself, for a burst; one period, for a stolen card; and eight, for a standing risk.
_HALF_LIVES = np.array([0.0, 1.0, 8.0])
# Enough of a period's rows to rank the others to within the trees' resolution.
RANKED_ROWS = 500
# Finer steps than this would let trees tell a large entity's confirmed rows from its others, by
# the one case that each leaves out.
_RESOLUTION = 0.1
# Rows are counted in so many parts: more save little memory, and each costs a pass over the sums.
_TALLY_PARTS = 8
#: What each of the `features` describes. Those of the value come only with a value.
ASPECTS = ("cases",) * 5 + ("activity",) * 3 + ("value",) * 2


class Sums(NamedTuple):
    """The sums of some entities, or of some rows' entities."""

    #: K, E and N under each half-life: (n, 3) each.
    known: Array
    expected: Array
    rows: Array
    #: The log values under the same weights, (n, 3).
    log_values: Array

    def take(self, places: Array) -> "Sums":
        """Return some of the entities."""
        return Sums(*(sums[places] for sums in self))

    def without(self, own: "Sums") -> "Sums":
        """Take out each row's own part."""
        known, expected, rows, log_values = (a - b for a, b in zip(self, own, strict=True))
        return Sums(known.clip(0), expected.clip(0), rows.clip(0), log_values)

    @property
    def rows_before(self) -> Array:
        """N before the period, under the longest half-life."""
        return (self.rows[:, -1] - self.rows[:, 0]).clip(0).round(3)


@dataclass(frozen=True, eq=False)
class Close:
    """What a period's rows are compared with at its close."""

    #: The sums over all rows, (1, 3) each.
    everyone: Sums
    #: The sorted `activity` (n_ranked, 3) of some of the period's rows.
    activities: Array

    def usual_rows(self, sums: Sums) -> Array:
        """Return the rows that each entity would have, at its earlier share of all rows."""
        return sums.rows_before * self.everyone.rows[0, 0] / max(self.everyone.rows_before[0], 1)

    def usual_log_value(self, sums: Sums) -> Array:
        """Return each entity's mean log value before the period, with one ordinary row added."""
        ordinary = self.everyone.log_values[0, 0] / self.everyone.rows[0, 0]
        before = sums.log_values[:, -1] - sums.log_values[:, 0]
        return (before + ordinary) / (sums.rows_before + 1)

    def activity(self, sums: Sums) -> Array:
        """Return each entity's rows in the period, before it, and the first against the usual."""
        growth = (sums.rows[:, 0] + 1) / (self.usual_rows(sums) + 1)
        return np.column_stack([sums.rows[:, 0], sums.rows_before, growth]).astype(np.float32)

    def features(self, sums: Sums, log_values: Array | None) -> Array:
        """Return the features (n_samples, 8 or 10) that `ASPECTS` lists.

        cases       ``log((K + ½)/(E + ½))`` under each half-life; and under the two short ones
                    ``log(1 + K / ((N + 1)·s))``, where s is everyone's share of known cases
        activity    each `activity` as its rank in the period, from −1 to 1
        value       the row's log value, and its entity's mean in the period, less the usual one
        """
        ratios = np.log((sums.known + 0.5) / (sums.expected + 0.5))
        share = (self.everyone.known / self.everyone.rows).clip(1e-9)
        shares = np.log1p(sums.known / ((sums.rows + 1) * share))[:, :2]
        cases = np.round(np.c_[ratios, shares] / _RESOLUTION) * _RESOLUTION
        ranks = [
            (np.searchsorted(ranked, own) + np.searchsorted(ranked, own, "right")) / len(ranked) - 1
            for ranked, own in zip(self.activities.T, self.activity(sums).T, strict=True)
        ]
        if log_values is None:
            return np.column_stack([cases, *ranks]).astype(np.float32)
        usual, rows = self.usual_log_value(sums), sums.rows[:, 0]
        lately = (sums.log_values[:, 0] - rows * usual) / (rows + 1)
        return np.column_stack([cases, *ranks, log_values - usual, lately]).astype(np.float32)


def codes_in(known: Array, keys: Array) -> Array:
    """Return each key's place among the sorted `known` ones, or one past them if it has none."""
    codes = np.full(len(keys), len(known), np.int32)
    for rows in row_blocks(len(keys), 8) if len(known) else ():
        # Sorted look-ups stay in the processor's cache.
        order = np.argsort(keys[rows])
        wanted = keys[rows][order]
        places = np.searchsorted(known, wanted).clip(max=len(known) - 1)
        codes[rows][order] = np.where(known[places] == wanted, places, len(known))
    return codes


class Events(NamedTuple):
    """The log's rows, as far as any history needs them."""

    #: −1 for a row that is left out. (n_samples,)
    period: Array
    #: ``log(1 + value)``, (n_samples,).
    log_values: Array | None
    #: The rows that are known to be cases, and the first period at whose close each was.
    cases: Array
    known_in: Array


class Tally:
    """One column's entities, counted so that their sums at any close are quick to find."""

    def __init__(self, keys: Array, events: Events) -> None:
        self.events, n_periods = events, int(events.period.max()) + 1
        #: Sorted. An empty or unseen entity has the code ``len(keys)``, and no history.
        self.keys = distinct_keys(keys[events.period >= 0])
        codes = codes_in(self.keys, keys)

        def by_period(weights: Array) -> tuple[Matrix, Array]:
            """Return the sums of each entity (n_entities + 1, n_periods), and of everyone."""
            # Doubles add singles without rounding, so the order of the rows does not matter.
            table = sparse.csr_matrix((len(self.keys) + 1, n_periods))
            totals, size = np.zeros(n_periods), len(codes) // _TALLY_PARTS + 1
            for start in range(0, len(codes), size):
                rows = start + np.flatnonzero(events.period[start : start + size] >= 0)
                totals += np.bincount(events.period[rows], weights[rows], n_periods)
                rows = rows[codes[rows] < len(self.keys)]
                entries = weights[rows].astype(float), (codes[rows], events.period[rows])
                table = table + sparse.csr_matrix(entries, table.shape)
            return table.astype(np.float32), totals

        self.rows, self.all_rows = by_period(np.broadcast_to(np.float32(1), len(keys)))
        self.values, self.all_values = sparse.csr_matrix(self.rows.shape), 0 * self.all_rows
        if events.log_values is not None:
            self.values, self.all_values = by_period(events.log_values)
        own = codes[events.cases]
        entries = (own < len(self.keys)).astype(float), (own, np.arange(len(own)))
        #: Marks each entity's cases, (n_entities + 1, n_cases).
        self.cases = sparse.csr_matrix(entries, (len(self.keys) + 1, len(own)))

    def sums_at(self, period: int, codes: Array) -> tuple[Sums, Sums]:
        """Return the sums of some entities at a period's close, and those of everyone."""
        age = period - np.arange(len(self.all_rows))[:, None]
        weights = (age >= 0) * 0.5 ** (age.clip(0) / _HALF_LIVES.clip(1e-9))
        case_periods = self.events.period[self.events.cases]
        is_known = self.events.known_in <= period
        case_weights = weights[case_periods] * is_known[:, None]
        shares = np.bincount(case_periods, is_known, len(age)) / self.all_rows.clip(1)

        own = Sums(*(np.empty((len(codes), len(_HALF_LIVES)), np.float32) for _ in Sums._fields))
        for block in row_blocks(len(codes), 8 * len(age) + 100):
            rows = self.rows[codes[block]]
            own.known[block] = self.cases[codes[block]] @ case_weights
            own.expected[block] = rows @ (weights * shares[:, None])
            own.rows[block] = rows @ weights
            own.log_values[block] = self.values[codes[block]] @ weights
        known = case_weights.sum(axis=0)[None]
        everyone = Sums(
            known, known, self.all_rows[None] @ weights, self.all_values[None] @ weights
        )
        return own, everyone


def own_parts(everyone: Sums, is_counted: Array, n_known: Array, log_values: Array | None) -> Sums:
    """Return what some rows add to their entities' sums at their close, (n_samples, 1)."""
    one = is_counted.astype(np.float32)[:, None]
    share = np.float32(everyone.known[0, 0] / everyone.rows[0, 0])
    values = 0 * one if log_values is None else one * log_values[:, None]
    return Sums(one * n_known[:, None], one * share, one, values)

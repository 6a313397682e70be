"""Each period's rows in strata of like chances, with the number of each outcome."""

from typing import NamedTuple

import numpy as np

from ..._utils.types import Array
from ..._validation.sets import UNKNOWN
from ..data.labels import Labels

# Chances differ little within a bin of this width in log-odds. Past the ends they are 0 or 1.
_BIN_WIDTH, _ENDS = 0.5, (-9.0, 5.0)


class ScoredRows(NamedTuple):
    """A sample of some periods' rows, with a vector (n_samples,) for each field."""

    #: In X.
    positions: Array
    #: Without the row's own label or any audit; and the part of that chance that is a new kind's.
    log_odds: Array
    new_share: Array
    #: The number of X's rows that each stands for.
    counts: Array
    #: Marks the rows that were confirmed by their close, and so before any review.
    came_at_once: Array
    #: Marks the cases that a tip-off revealed.
    is_tip: Array
    values: Array

    def take(self, rows: Array) -> "ScoredRows":
        """Return some of the rows."""
        return ScoredRows(*(vector[rows] for vector in self))


class Strata(NamedTuple):
    """A vector (n_strata,) for each field.

    A verdict from an audit or a tip-off says nothing of its stratum, so such a row counts as one
    with no review.
    """

    period: Array
    #: The rows' means.
    log_odds: Array
    new_share: Array
    #: The rows with no review: those that are not confirmed, and the others.
    open: Array
    confirmed: Array
    #: The reviewed rows: those found harmless, the cases, and the cases that are confirmed since.
    harmless: Array
    cases: Array
    cases_confirmed: Array
    #: The tip-offs among the `open` rows.
    tips: Array
    #: The sums of the value and of its square: over the rows that still wait for a verdict, with
    #: their number; and over the `confirmed` ones.
    waiting: Array
    waiting_value: Array
    waiting_squares: Array
    confirmed_value: Array
    confirmed_squares: Array
    #: How many of the period's waiting rows each one in the sample stands for.
    sampling_weight: Array

    @property
    def rows(self) -> Array:
        """The number of all rows."""
        return self.open + self.confirmed + self.harmless + self.cases

    @property
    def reviewed(self) -> Array:
        """The number of reviewed rows."""
        return self.harmless + self.cases

    @property
    def known(self) -> Array:
        """The number of cases that a confirmation or such a review has shown."""
        return self.confirmed + self.cases

    def then(self, later: "Strata") -> "Strata":
        """Append the strata of later periods."""
        return Strata(*map(np.concatenate, zip(self, later, strict=True)))


def bins_of(log_odds: Array) -> Array:
    """Number the rows' bins from 0."""
    return ((log_odds.clip(*_ENDS) - _ENDS[0]) / _BIN_WIDTH).astype(np.intp)


def members_of(scored: ScoredRows, labels: Labels) -> tuple[Array, Array]:
    """Stratify by period, bin and novelty. Return each stratum's first row, and each row's."""
    period, bins = labels.period[scored.positions].astype(np.intp), bins_of(scored.log_odds)
    keys = 2 * (period * (bins.max(initial=0) + 1) + bins) + (scored.new_share > 1 / 2)
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def stratify(scored: ScoredRows, labels: Labels) -> tuple[Strata, Array]:
    """Return the strata of some rows, and each row's."""
    rows, values, (first, members) = scored.positions, scored.values, members_of(scored, labels)
    period = labels.period[rows].astype(np.intp)
    confirmed, verdicts = labels.confirmed[rows], labels.verdicts[rows]
    is_waiting = ~confirmed & (verdicts == UNKNOWN)
    is_reviewed = (verdicts != UNKNOWN) & ~scored.came_at_once & ~scored.is_tip
    is_reviewed &= np.isnan(labels.draw_chances[rows])
    is_case = is_reviewed & (confirmed | (verdicts == 1))
    # A sample of a period's open rows stands for exactly their number.
    sampled = np.bincount(period, scored.counts * is_waiting, len(labels.names))
    factors = labels.count(labels.is_open) / sampled.clip(1e-9)
    counts = scored.counts * np.where(is_waiting, factors[period], 1)
    weights = labels.count(labels.is_open) / np.bincount(period, is_waiting, len(factors)).clip(1)

    def total(terms: Array | float) -> Array:
        return np.bincount(members, counts * terms, len(first))

    sizes = total(1.0).clip(1e-9)
    strata = Strata(
        period=period[first],
        log_odds=total(scored.log_odds) / sizes,
        new_share=total(scored.new_share) / sizes,
        open=total(~is_reviewed & ~confirmed),
        confirmed=total(~is_reviewed & confirmed),
        harmless=total(is_reviewed & ~is_case),
        cases=total(is_case),
        cases_confirmed=total(is_case & confirmed),
        tips=total(scored.is_tip & ~confirmed),
        waiting=total(is_waiting),
        waiting_value=total(is_waiting * values),
        waiting_squares=total(is_waiting * values**2),
        confirmed_value=total((~is_reviewed & confirmed) * values),
        confirmed_squares=total((~is_reviewed & confirmed) * values**2),
        sampling_weight=weights[period[first]].clip(1),
    )
    return strata, members

"""Groups of a period's rows that are new or much grown, each with a short rule.

Half of the rows define a rule, and the other half test it; then they swap. So the search may try as
many rules as it likes, and a still period has none.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
from scipy import sparse, stats
from scipy.special import xlogy

from ..._utils.compute import normalised
from ..._utils.types import Array
from ..._validation.sets import UNKNOWN
from ..data.cells import take_cells
from ..data.sample import Drawn
from ..data.windows import Window
from .conditions import Condition, list_conditions
from .detectors import REFERENCE_WINDOWS
from .encoding import Encoding

# "Much grown" is to have at least this many times the expected rows.
_LEAST_GROWTH = 2
# The most that the chance of any group can be, in a period in which nothing grew.
_SIGNIFICANCE = 0.05
# A reader takes in no more groups than this, and no longer rules.
MAX_GROUPS, _MAX_CONDITIONS = 5, 3
# A small group may not stand out under any one condition, so this many beginnings are followed.
_BEAM_WIDTH = 30
# A further condition must make the counts about twenty times as likely.
_CONDITION_COST = 3.0
# The most rows of each side that the search sees. They show a group of 0.2%.
_ROWS = 5000
#: So many verdicts give a group a majority that one odd row cannot turn.
LEAST_VERDICTS = 3
#: A group is harmless if its share of cases is within this multiple of the period's.
NEAR_AVERAGE = 2

#: Lists the conditions to try, given signed weights (n_samples,) on the rows that may choose them.
ConditionsFor = Callable[[Array], Iterable[Condition]]
# A group is also looked for against the windows so far back, so that it outlasts its first period.
_LOOKS_BACK = 0, 2


@dataclass(frozen=True, eq=False)
class Group:
    """Some of the last period's rows."""

    rule: str
    #: Their places within the period.
    places: Array
    #: How many such rows the earlier periods would lead one to expect.
    expected: float
    #: For one that arose in an earlier period: its numbers of verdicts and of cases since then.
    earlier: tuple[int, int] = (0, 0)
    #: The queue spends no more reviews than this on settling it, since it may be harmless.
    max_probes: int = 10

    def is_confirmed_as_usual(self, confirmed: Array) -> bool:
        """Tell whether the period's confirmations already put it near the average row."""
        expected = len(self.places) * confirmed.mean()
        seen = confirmed[self.places].sum()
        return bool(expected >= LEAST_VERDICTS and seen <= NEAR_AVERAGE * expected)

    def verdicts_to_settle(self, verdicts: Array, rate: float) -> int:
        """Return how many more verdicts it takes, after its rows' own, at the average `rate`.

        A few cases settle a group. Else it takes the verdicts of 0 that bring its share under
        Jeffreys' prior, ``(cases + ½) / (verdicts + 1)``, near the average.
        """
        n, n_cases = self.earlier + np.array([(verdicts != UNKNOWN).sum(), (verdicts == 1).sum()])
        if 2 * n_cases > n or n_cases >= LEAST_VERDICTS:
            return int(max(LEAST_VERDICTS - n_cases, 0))
        needed = np.ceil((n_cases + 0.5) / (NEAR_AVERAGE * max(rate, 1e-6)) - 1)
        return int(max(needed, LEAST_VERDICTS, n) - n)


def signed_log_likelihood_ratio(now: Array, before: Array, odds: float) -> Array:
    """Return ``±(now·log(now / (n·s)) + before·log(before / (n·(1 − s))))`` for two counts.

    n is their sum, and s the share of it that the `odds` of now to before would give to now. The
    sign is + where now has more.
    """
    total, share = now + before + 1e-9, odds / (1 + odds)
    ratio = xlogy(now, now / total / share) + xlogy(before, before / total / (1 - share))
    return np.sign(now - odds * before) * ratio


def _search(holds: Array, now: Array, before: Array) -> tuple[int, ...]:
    """Return the best rule, from marks (n_samples, n_conditions) and each side's row weights."""
    odds, best, most = now.sum() / before.sum(), (), 0.0
    rules: list[tuple[int, ...]] = [()]
    for length in range(1, _MAX_CONDITIONS + 1):
        inside = np.array([holds[:, list(rule)].all(axis=1) for rule in rules], np.float32)
        counts = [((inside * side) @ holds).astype(float).ravel() for side in (now, before)]
        worth = (
            signed_log_likelihood_ratio(counts[0], counts[1], _LEAST_GROWTH * odds)
            - _CONDITION_COST * length
        )
        top = np.argsort(-worth, kind="stable")
        parents, added = np.divmod(top, holds.shape[1])
        if worth.max() > most:
            best, most = (*rules[parents[0]], added[0]), worth.max()
        # Rules with equal counts are nearly always the same rows.
        _, first = np.unique(
            np.transpose(counts)[top[: 20 * _BEAM_WIDTH]], axis=0, return_index=True
        )
        rules = [(*rules[parents[k]], added[k]) for k in np.sort(first)[:_BEAM_WIDTH]]
    return best


def has_grown(inside: Array, sides: Array, units: Array) -> bool:
    """Test whether a group has grown, on the weights (2, n_samples) of now and of before.

    If it has not, each of its rows lies in this period with a chance equal to this period's share
    of all rows: a one-sided binomial test, with Bonferroni's correction for the rules that are
    tested. The rows of one unit count once.
    """
    sizes = [len(np.unique(units[side > 0])) for side in sides]
    now = len(np.unique(units[inside & (sides[0] > 0)]))
    before = sizes[1] * normalised(sides[1]) @ inside
    p_value = stats.beta.cdf(sizes[0] / sum(sizes), now + 1e-9, before + 1)
    return bool(
        p_value < _SIGNIFICANCE / (2 * MAX_GROUPS)
        and now / sizes[0] > _LEAST_GROWTH * before / sizes[1]
    )


def _rules(
    conditions_for: ConditionsFor, sides: Array, is_left: Array, rng: np.random.Generator
) -> Iterator[list[Condition]]:
    """Propose rules from two sides' weights (2, n_samples), each for rows that the others leave."""
    shown = np.zeros(sides.shape, np.float32)
    for side, weights in zip(sides, shown, strict=True):
        rows = rng.permutation(np.flatnonzero(side))[:_ROWS]
        weights[rows] = normalised(side[rows]) * len(rows)
    conditions = list(conditions_for(normalised(shown[0]) - normalised(shown[1])))
    rows = np.flatnonzero(shown.any(axis=0))
    holds = np.array([c.holds(rows) & is_left[rows] for c in conditions], np.float32).T
    for _ in range(MAX_GROUPS if conditions else 0):
        if not (rule := _search(holds, *shown[:, rows])):
            return
        yield [conditions[k] for k in rule]
        holds[holds[:, list(rule)].all(axis=1)] = 0


def find_groups(
    conditions_for: ConditionsFor,
    is_now: Array,
    earlier: Array,
    units: Array,
    seed: int,
    is_left: Array,
) -> Iterator[tuple[str, Array]]:
    """Yield the rules of the groups that have grown, each with marks on the rows that meet it.

    The rows `is_now` are set against earlier ones with the weights `earlier`. Rows of one of the
    `units` stay in one half. `is_left` marks the rows that are in no group yet, and is kept up to
    date. All vectors are (n_samples,).
    """
    rng, sides = np.random.default_rng(seed), np.array([is_now, earlier], float)
    is_first = rng.random(units.max() + 1)[units] < 0.5
    halves = np.array([sides * is_first, sides * ~is_first])
    for defining, testing in (halves, halves[::-1]) if halves.any(axis=2).all() else ():
        for rule in _rules(conditions_for, defining, is_left, rng):
            inside = np.all([condition.holds() for condition in rule], axis=0)
            # A group is the whole of its rule, but must stand without those found before it.
            is_distinct = 2 * (inside & is_left & is_now).sum() > (inside & is_now).sum()
            if is_distinct and has_grown(inside & is_left, testing, units):
                is_left &= ~inside
                yield " and ".join(condition.words for condition in rule), inside


def _grown(
    drawn: Drawn, windows: list[Window], encoding: Encoding, left_out: Collection[int], seed: int
) -> Iterator[Group]:
    """Yield the groups that are new, and then the older ones that are growing or unsettled."""
    first = windows[-1 - REFERENCE_WINDOWS - _LOOKS_BACK[-1] :][0].first
    is_now, is_reviewed = windows[-1].holds(drawn.rows.period), drawn.rows.verdicts != UNKNOWN
    is_drawn = (drawn.rows.period >= first) & (drawn.rows.is_in_sample | is_reviewed)
    used = np.flatnonzero(is_now | is_drawn)
    rows, is_now = drawn.rows.take(used), is_now[used]
    cells = None if sparse.issparse(rows.cells) else take_cells(drawn.cells.typed, used)
    numbers, units = encoding.numbers(rows.cells), rows.units(is_now)
    conditions = partial(list_conditions, encoding.steps, numbers, cells, left_out=left_out)
    units = np.arange(len(used)) if units is None else units
    # A group's places count in X's order.
    places = np.argsort(np.argsort(drawn.positions[used][is_now]))
    window = np.searchsorted([own.last for own in windows], rows.period)
    weights, is_left = rows.is_in_sample / rows.open_shares, np.ones(len(used), bool)
    rate = np.average(rows.labels == 1, weights=rows.counts)
    before = weights * (window == len(windows) - 2)
    for end in dict.fromkeys(max(len(windows) - 1 - back, 1) for back in _LOOKS_BACK):
        reference = weights * ~is_now * ((end - REFERENCE_WINDOWS <= window) & (window < end))
        for rule, inside in find_groups(conditions, is_now, reference, units, seed, is_left):
            since = rows.verdicts[inside & ~is_now & (window >= end)]
            earlier = int((since != UNKNOWN).sum()), int((since == 1).sum())
            expected = float(is_now.sum() * normalised(reference) @ inside)
            group = Group(rule, np.sort(places[inside[is_now]]), expected, earlier)
            # Growth is a rise of two standard errors of a difference of Poisson counts.
            n_before = is_now.sum() * normalised(before) @ inside
            is_growing = len(group.places) - n_before > 2 * np.sqrt(len(group.places) + n_before)
            if is_growing or group.verdicts_to_settle(since[:0], rate):
                yield group


def new_groups(
    drawn: Drawn, windows: list[Window], encoding: Encoding, left_out: Collection[int], seed: int
) -> list[Group]:
    """Describe what has grown by the last window, by all columns but those `left_out`."""
    return list(islice(_grown(drawn, windows, encoding, left_out, seed), MAX_GROUPS))

"""From the loop's state to the plain data of a report."""

from collections.abc import Sequence
from itertools import starmap

import numpy as np

from ..._utils.compute import normalised
from ..._utils.types import Array
from ..._validation.sets import UNKNOWN, share_below
from ..data.labels import Labels
from ..model.backtest import Evidence, Scored
from ..model.chances import Coefficients, log_odds
from ..model.delays import Delays
from ..model.kinds import LEAST_VERDICTS, NEAR_AVERAGE, Group
from ..outputs.counts import Counts
from .summary import BacktestResult, Kind, Period

# The backtest counts the cases in this top share of each window.
_TOP = 0.1
# The curve of expected finds has so many points. It runs to the number of cases that are missing,
# or at least to three periods' usual reviews.
_POINTS, _LEAST_REVIEWS = 60, 300


def periods_of(labels: Labels, counts: Counts) -> list[Period]:
    """List the periods that have rows."""
    is_found = labels.verdicts == 1
    marks = (
        True,
        labels.confirmed,
        labels.verdicts != UNKNOWN,
        is_found,
        is_found & labels.confirmed,
    )
    *numbers, both = (labels.count(marked).tolist() for marked in marks)
    fields = zip(labels.names, *numbers, counts.cases, counts.audited, both, strict=True)
    return [period for period in starmap(Period, fields) if period.rows]


def undated_delays(labels: Labels, counts: Counts) -> dict[str, Array] | None:
    """Return the delays as far as the counts show them: each period stands for its age."""
    if not labels.last or not labels.confirmed.any():
        return None
    share, low, high = np.maximum.accumulate(counts.arrived[:, ::-1], axis=1)
    return {"age": np.arange(labels.last + 1), "share": share, "low": low, "high": high}


def kinds_of(
    labels: Labels, groups: Sequence[Group], places: Array, chances: Array, rate: float
) -> list[Kind]:
    """Add to each group its verdicts, and the `chances` of the open rows at these `places`.

    `rate` is the share of cases among all the period's rows.
    """
    kinds = []
    for group in groups:
        rows, waiting = labels.now[group.places], chances[np.isin(places, group.places)]
        verdicts = labels.verdicts[rows]
        reviewed, positives = int((verdicts != UNKNOWN).sum()), int((verdicts == 1).sum())
        cases = float(labels.found[rows].sum() + waiting.sum())
        n_needed = min(group.verdicts_to_settle(verdicts, rate), len(waiting))
        # The reviewed rows were the likeliest, so the group's share is taken from all its chances.
        is_rich = cases / len(rows) > min(NEAR_AVERAGE * rate, (1 + rate) / 2)
        n_cases, n_verdicts = positives + group.earlier[1], reviewed + group.earlier[0]
        if not n_needed and is_rich and (n_cases >= LEAST_VERDICTS or not len(waiting)):
            status, n_needed = "cases", int((waiting > 1 / 2).sum())
        elif not n_needed and not is_rich and n_verdicts >= max(2 * n_cases, 1):
            status = "harmless"
        else:
            status, n_needed = "unreviewed", n_needed or min(LEAST_VERDICTS, len(waiting))
        figures = group.expected, reviewed, positives, status, cases, n_needed, group.earlier
        kinds.append(Kind(group.rule, rows, *figures))
    return sorted(kinds, key=lambda kind: ("cases", "unreviewed", "harmless").index(kind.status))


def share_on_top(scores: Array, weights: Array, is_case: Array) -> float:
    """Return the share of the cases in the top of the rows. Ties are shared out evenly."""
    low, high = (share_below(scores[is_case], scores, weights, ties) for ties in (0, 1))
    inside = np.clip((high - (1 - _TOP)) / np.maximum(high - low, 1e-12), 0, 1)
    return float(normalised(weights[is_case]) @ inside)


def backtest_results(
    evidence: Evidence, parameters: Coefficients, scored: Sequence[Scored], names: list
) -> list[BacktestResult]:
    """Judge the earlier windows' scores by the cases that were confirmed since."""
    model = log_odds(parameters, evidence.scores)
    known = evidence.scores.members @ np.append(parameters.known_weights, 0)
    results = []
    for number, (window, _, _, is_cross_fitted) in enumerate(scored[:-1]):
        own = evidence.window == number
        is_case, counts = evidence.confirmed[own], evidence.counts[own]
        # A window that learnt from its own rows is no test of foresight.
        if is_case.any() and not is_cross_fitted:
            shares = [share_on_top(z[own], normalised(counts), is_case) for z in (model, known)]
            first, last, n_cases = names[window.first], names[window.last], round(counts @ is_case)
            results.append(BacktestResult(first, last, n_cases, shares[0], shares[1], _TOP))
    return results


def delays_by_age(delays: Delays, oldest: int) -> dict[str, Array]:
    """Return the share of the confirmations that has come by the close of each later period."""
    ages = np.arange(oldest + 1)
    # Rows come all through their period, so at its close their ages run from 0 to 1.
    draws = delays.at(ages[:, None] + np.linspace(0.05, 0.95, 10))
    share, low, high = np.quantile(draws, [0.5, 0.025, 0.975], axis=0)
    return {"age": ages, "share": share, "low": low, "high": high}


def expected_finds(chances: Array) -> dict[str, Array]:
    """Return what reviewing the open rows should find, from their chances in the queue's order."""
    found = np.r_[0, np.cumsum(chances)]
    most = min(max(found[-1], _LEAST_REVIEWS), len(chances))
    reviews = np.unique(np.r_[np.linspace(0, most, _POINTS + 1), min(100, most)].astype(int))
    return {"reviews": reviews, "cases": found[reviews]}

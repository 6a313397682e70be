"""What the loop would have found in a log's own past."""

from collections.abc import Mapping
from dataclasses import astuple
from typing import Any

import numpy as np
from sklearn.base import clone

from .._base.estimator import check_params
from .._utils.checks import check_count, check_n_jobs
from .._utils.compute import one_thread_if_small
from .._utils.docstrings import document
from .._utils.findings import Finding, silenced, warn_of
from .._utils.types import Array, Table
from .._validation.tables import as_frame, backend_of
from .classifier import ReviewClassifier
from .counting.formula import share_from_hazard
from .counting.timing import dated_timing
from .data.log import Log, log_at, read_arguments
from .model.delays import learn_delays
from .record import Record
from .replaying.closes import (
    MODEL,
    Close,
    WindowMemory,
    first_known,
    log_at_close,
    read_against,
    replay_close,
)
from .replaying.result import Replay, difference

# The findings of a fit that put a replay's hits in doubt.
_RELEVANT = ("leak", "stray_cells", "identifier", "few_rows")
_UNDATED = Finding(
    "undated",
    "With no confirmed_at, each period's own confirmations are hidden and all earlier ones are "
    "taken as known. That flatters every ranking that learns, since some came later.",
    plain="The confirmations have no dates, so all earlier ones were taken as known at each close. "
    "That flatters the model and the trees, since some came later.",
)


def _periods_to_replay(whole: Log, n_periods: int) -> Array:
    """Return the last periods before the latest, of those at whose close a case was known."""
    periods = np.flatnonzero(whole.labels.count()[:-1])
    if not len(periods := periods[periods >= first_known(whole)][-n_periods:]):
        raise ValueError(
            "There is no period to replay: it takes one before the latest, at whose close some "
            "case was already known. Pass more periods."
        )
    return periods


def _shares_arrived(whole: Log, last_fit: Record) -> tuple[Array, Array]:
    """Return the share of each period's confirmations that has come by now, and by its close."""
    labels = whole.labels
    if delays := learn_delays(whole):
        timing = dated_timing(whole, delays, np.flatnonzero(labels.period >= 0))
        return share_from_hazard(timing.offset), share_from_hazard(timing.close_offset)
    # With no dates, the last fit's periods show the share at each age.
    by_age, ages = last_fit.counts.arrived[0, ::-1], labels.last - np.arange(labels.last + 1)
    return by_age[ages.clip(max=len(by_age) - 1)], np.zeros(len(ages))


def _tables(
    whole: Log, closes: dict[int, Close], last_fit: Record, budget: int
) -> tuple[Table, Table]:
    """Return each ranking's hits in each period, and the confirmations foretold and come."""
    labels, values = whole.labels, whole.arguments.values
    (by_now, by_close), hits, confirmations = _shares_arrived(whole, last_fit), [], []
    for period, (rows, picks, due) in closes.items():
        name, is_hit = labels.names[period], labels.found[rows]
        worth = np.nan * is_hit if values is None else np.fmax(values[rows], 0) * is_hit
        possible = min(int(is_hit.sum()), budget)
        hits += [
            (name, ranking, shares @ is_hit, shares @ worth, possible, by_now[period])
            for ranking, shares in picks.items()
        ]
        share = np.clip((by_now - by_close)[period] / max(1 - by_close[period], 1e-9), 0, 1)
        value, low, high = share * np.array(astuple(due))
        confirmations.append(
            (name, value, np.floor(low), np.ceil(high), labels.confirmed[rows].sum())
        )

    def frame(lines: list[Any], *names: str) -> Table:
        columns = map(np.array, zip(*lines, strict=True))
        return as_frame(dict(zip(names, columns, strict=True)), backend_of(whole.arguments.X))

    return (
        frame(hits, "period", "ranking", "hits", "value", "hits_possible", "arrived"),
        frame(confirmations, "period", "foretold", "low", "high", "came"),
    )


def _result(whole: Log, closes: dict[int, Close], last_fit: Record, budget: int) -> Replay:
    differences, is_hit = {}, whole.labels.found
    for name in (name for name in closes[min(closes)].picks if name != MODEL):
        gaps = [(c.picks[name] - c.picks[MODEL]) * is_hit[c.rows] for c in closes.values()]
        variance = sum(np.abs(own).sum() for own in gaps)
        differences[name] = difference(np.array([own.sum() for own in gaps]), variance)
    findings = [
        *whole.findings,
        *(finding for finding in last_fit.findings if finding.kind in _RELEVANT),
        *([_UNDATED] if whole.confirmations is None else []),
    ]
    table, confirmations = _tables(whole, closes, last_fit, budget)
    return Replay(table, differences, confirmations, budget, findings)


@one_thread_if_small
@document
def replay(
    estimator: ReviewClassifier,
    X: Table,
    y: Any,
    *,
    periods: Any,
    confirmed_at: Any = None,
    verdicts: Any = None,
    draw_chances: Any = None,
    groups: Any = None,
    budget: int = 100,
    against: Mapping[str, Any] | None = None,
    n_periods: int = 6,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Replay:
    """Show what the queue would have found in the last periods, beside other rankings.

    At each of the last closes before the latest, a clone is fitted to what was known then, without
    that period's verdicts. A *hit* is one of its first `budget` rows that has since been confirmed,
    or has a verdict of 1.

    Parameters
    ----------
    estimator : ReviewClassifier
        It need not be fitted, and is not changed.
    X, y, periods, confirmed_at, verdicts, draw_chances, groups : object
        As for `ReviewClassifier.fit`, with all that is known today. With no `confirmed_at`, a
        period's own confirmations are hidden and the earlier ones taken as known, which flatters.
    budget : int, default=100
        The reviews in each period.
    against : dict of array-like of shape (n_samples,), default=None
        Rankings of your own by name, each as it stood at the time. A high score is reviewed first.
    n_periods : int, default=6
        The most periods to replay.
    n_jobs : int, default=None
        The number of threads in each fit. By default, the estimator's.
    {verbose}

    Returns
    -------
    result : object
        It prints as a few sentences, and ``result.plot()`` draws the hits.

        `table`
            For each `period` and `ranking`: the `hits`, their `value`, the `hits_possible`, and the
            share of the period's confirmations that has likely `arrived`. The rankings are
            ``"model"``, ``"trees"`` (boosted trees on the same columns and histories), ``"random"``
            and those of `against`. Rows that tie share a review, so hits may be fractions.
        `differences`
            For each rival, an `Estimate` of its hits less the model's.
        `confirmations`
            For each `period`: how many more were `foretold` at its close to have come by now, with
            the `low` and `high` of that, and how many `came`.
        `findings`
            What puts the hits in doubt.

    Examples
    --------
    >>> from apu_sklearn import ReviewClassifier, datasets, replay
    >>> log = datasets.make_payment_log(5, 1000, random_state=0)
    >>> X = list(zip(log["terminal"], log["amount"]))
    >>> desk = ReviewClassifier(period="week", entities=[0], random_state=0)
    >>> dates = {"periods": log["time"], "confirmed_at": log["chargeback"]}
    >>> result = replay(desk, X, log["chargeback"] == log["chargeback"], **dates, n_periods=1)
    >>> result.table["ranking"].tolist(), result.differences["random"].value < 0
    (['model', 'trees', 'random'], True)
    """
    if not isinstance(estimator, ReviewClassifier):
        raise ValueError(f"estimator must be a ReviewClassifier, but is {estimator!r}.")
    desk = clone(estimator)
    check_params(desk.get_params())
    check_count("budget", budget, 1)
    check_count("n_periods", n_periods, 1)
    check_count("verbose", verbose, 0)
    check_n_jobs(n_jobs)
    arguments = read_arguments(
        X,
        y,
        periods=periods,
        confirmed_at=confirmed_at,
        verdicts=verdicts,
        groups=groups,
        period=desk.period,
        entities=desk.entities,
        value=desk.value,
    )
    whole = log_at(arguments, np.inf, desk.period, verdicts, draw_chances)
    scores, replayed = read_against(against, whole.labels), _periods_to_replay(whole, n_periods)
    settings, memory, closes = desk._settings(), WindowMemory(n_jobs or desk.n_jobs), {}
    for number, period in enumerate(replayed.tolist(), 1):
        if verbose:
            print(f"[replay] {whole.labels.names[period]}: period {number} of {len(replayed)}")
        # What is wrong with the cells is said once, by the findings.
        with silenced():
            log = log_at_close(whole, period, desk.period)
            closes[period], record = replay_close(log, settings, memory, budget, scores)
    result = _result(whole, closes, record, budget)
    warn_of(result.findings)
    return result

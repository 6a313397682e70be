"""Scoring each recent window by models that know only what was known at its close."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..._utils.compute import row_blocks
from ..._utils.types import Array
from ..._validation.sets import FEW_ROWS, UNKNOWN
from ..data.log import NEVER, Log
from ..data.sample import LogRows
from ..data.windows import Window, half_life
from .chances import Coefficients, Scores, log_odds
from .clusters import Past, entity_variance
from .detectors import Task, WindowFit
from .known_kinds import FOLDS
from .posterior import Rows

#: The period under review and three windows before it. Older ones say little of today's weights.
BACKTEST_WINDOWS = 4
# Older windows would have under a sixteenth of the weight.
_TRAINING_WINDOWS = 12
# Rows with no label and low scores are much alike, so this many are evidence enough of a window.
_ORDINARY_ROWS = 800

#: Fits a task. A replay passes one that remembers its results.
FitWindow = Callable[[Task], WindowFit]


class Scored(NamedTuple):
    """A window, its fit, and all its rows with their held-out scores."""

    window: Window
    fit: WindowFit
    rows: Rows
    is_cross_fitted: bool


class Evidence(NamedTuple):
    """The backtest's rows, with a vector (n_samples,) for each field but the last."""

    #: From models that have not seen the row.
    scores: Scores
    #: From 0. The last window is the period under review.
    window: Array
    period: Array
    #: The number of the table's rows that each stands for.
    counts: Array
    confirmed: Array
    #: Those of the rows that were open at their close.
    verdicts: Array
    #: Whether the rows that were confirmed by their close are left out.
    only_open: bool = False


def task_for(rows: LogRows, windows: list[Window], seed: int) -> tuple[Task, Array]:
    """Return the task of scoring the last of some windows, and marks on the rows that it holds.

    A window that has several times the cases of all before it learns from its own rows too. It then
    has all that is known now. Any other has what was known at its close, but for its own labels.
    """
    *earlier, own = windows = windows[-1 - _TRAINING_WINDOWS :]
    is_own, is_earlier = (
        own.holds(rows.period),
        Window(windows[0].first, own.first - 1).holds(rows.period),
    )
    n_earlier = (is_earlier & ((rows.confirmed_in <= own.last) | (rows.verdicts == 1))).sum()
    is_cross_fitted = bool(FOLDS * n_earlier < (is_own & (rows.labels == 1)).sum())
    if not is_cross_fitted:
        is_hidden = is_own | (rows.confirmed_in > own.last)
        rows = replace(
            rows,
            confirmed_in=np.where(is_hidden, NEVER, rows.confirmed_in),
            verdicts=np.where(is_own, UNKNOWN, rows.verdicts),
        )
    is_held = (is_own | is_earlier) & (rows.counts > 0)
    held = rows.take(np.flatnonzero(is_held))
    return Task(held, windows, half_life(earlier or windows), is_cross_fitted, seed), is_held


def tree_columns(fit: WindowFit, rows: LogRows) -> Array:
    """Return some rows' columns Z, block by block."""
    encoding, parts = fit.encoding, []
    for block in row_blocks(len(rows), 8 * min(len(encoding.steps.outputs()), 1000) + 400):
        some = rows.take(np.arange(block.start, block.stop))
        parts.append(encoding.tree_columns(encoding.numbers(some.cells), some.derived))
    return np.concatenate(parts)


def score_window(
    rows: LogRows, entities: Array | None, windows: list[Window], seed: int, fit_task: FitWindow
) -> Scored:
    """Score the last of some windows. Its rows beyond the task's are new to the models."""
    task, is_held = task_for(rows, windows, seed)
    fit, is_own = fit_task(task), windows[-1].holds(rows.period)
    parts = [fit.rows]
    if len(others := np.flatnonzero(is_own & ~is_held)):
        Z = tree_columns(fit, rows.take(others))
        parts.append(Rows(Z, fit.detectors(Z)))
    order = np.argsort(np.r_[np.flatnonzero(is_own & is_held), others])
    # Z has two digits, so half precision loses nothing that a distance would show.
    Z = np.concatenate([part.Z for part in parts], dtype=np.float16)
    scores = Scores.joined(part.scores for part in parts)
    keys = None if entities is None else entities[is_own]
    own = Rows(Z[order], scores.take(order), keys)
    return Scored(windows[-1], fit, own, task.is_cross_fitted)


def _thinned(counts: Array, scores: Scores, is_labeled: Array) -> Array:
    """Let every few of the ordinary rows, in order of score, stand for those between them."""
    total = scores.members.sum(axis=1)
    is_ordinary = ~is_labeled & (counts > 0) & (total < np.quantile(total, 0.9))
    is_ordinary &= scores.excess <= np.quantile(scores.excess, 0.9)
    ordinary = np.flatnonzero(is_ordinary)[np.argsort(total[is_ordinary], kind="stable")]
    step = max(len(ordinary) // _ORDINARY_ROWS, 1)
    factors = np.where(is_ordinary, 0, 1)
    factors[ordinary[step // 2 :: step]] = step
    return counts * factors


def evidence_of(log: Log, rows: LogRows, scored: list[Scored]) -> Evidence:
    """List the scored windows' rows as evidence for the base estimators' weights.

    The queue holds only rows that are open at their close. So where the dates tell those apart, and
    enough of them have turned out to be cases, they alone are the evidence.
    """
    is_recent, last = rows.period >= scored[0].window.first, log.labels.last
    period, confirmed_in = rows.period[is_recent], rows.confirmed_in[is_recent]
    labels, counts = rows.labels, rows.counts[is_recent]
    was_open = confirmed_in > period
    n_late_cases = (was_open & (period < last) & (labels[is_recent] == 1)).sum()
    if only_open := bool(log.confirmations is not None and n_late_cases >= FEW_ROWS):
        counts = counts * was_open
    scores = Scores.joined(own.rows.scores for own in scored)
    window = np.searchsorted([own.window.last for own in scored], period)
    for own in (window == number for number in range(len(scored))):
        counts[own] = _thinned(counts[own], scores.take(own), labels[is_recent][own] != UNKNOWN)
    kept = np.flatnonzero(counts)
    return Evidence(
        scores=scores.take(kept),
        window=window[kept],
        period=period[kept],
        counts=counts[kept],
        confirmed=confirmed_in[kept] != NEVER,
        verdicts=np.where(was_open, rows.verdicts[is_recent], UNKNOWN)[kept],
        only_open=only_open,
    )


def entity_variances(rows: LogRows, scored: list[Scored], parameters: Coefficients) -> Array:
    """Return for each column of entities how much its cases clustered in the earlier windows.

    Only rows that were open at their close count, since only those come into a queue.
    """
    *earlier, last = scored
    if last.rows.entities is None or not earlier:
        return np.empty(0)
    is_earlier = Window(earlier[0].window.first, earlier[-1].window.last).holds(rows.period)
    past = Past(
        period=rows.period[is_earlier],
        chances=expit(log_odds(parameters, Scores.joined(own.rows.scores for own in earlier))),
        is_case=rows.labels[is_earlier] == 1,
        is_reviewed=rows.verdicts[is_earlier] != UNKNOWN,
        counts=(rows.counts * (rows.confirmed_in > rows.period))[is_earlier],
    )
    entities = np.vstack([own.rows.entities for own in earlier if own.rows.entities is not None])
    return np.array([entity_variance(keys, past) for keys in entities.T])

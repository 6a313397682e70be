"""The costly part of a fit: from the log to the `Models`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.tree import DecisionTreeClassifier

from .._explain.usual import Usual, find_usual
from .._utils.typing import Array
from .counting.census import take_census
from .counting.timing import dated_timing, undated_timing
from .counting.weights import fit_weights
from .data.cells import take_cells
from .data.derived import Derived, derive
from .data.entities import looks_like_entity
from .data.log import Log
from .data.sample import Drawn, LogRows, draw_rows
from .data.windows import Window, join_periods
from .model.backtest import (
    BACKTEST_WINDOWS,
    FitWindow,
    Scored,
    entity_variances,
    evidence_of,
    score_window,
)
from .model.chances import Coefficients, log_odds
from .model.delays import learn_delays
from .model.detectors import fit_window
from .model.encoding import Encoding
from .model.groups import new_groups
from .model.kinds import Group
from .model.posterior import Posterior
from .record import Current, Models
from .report.checks import check_backtest, check_dating
from .report.input_checks import check_cases, check_entities, check_last_period, check_values
from .report.summarise import backtest_results, delays_by_age


class Settings(NamedTuple):
    """The estimator's parameters, as a fit uses them."""

    stated_rate: float | None
    seed: int
    n_jobs: int | None
    #: Prints progress.
    report: Callable[[str], None]


class Prepared(NamedTuple):
    """The log's windows, and its sampled rows with their derived columns."""

    windows: list[Window]
    drawn: Drawn
    derived: Derived
    #: The positions of the columns that are treated as entities without being listed.
    unlisted: list[int]


def prepare(log: Log, seed: int) -> Prepared:
    """Sample the rows, and give each its entities' histories as of its own close."""
    labels, listed = log.labels, log.arguments.entities
    windows = join_periods(labels.count(), labels.count(labels.found))
    drawn = draw_rows(log, windows, seed)
    columns = [] if sparse.issparse(drawn.rows.cells) else drawn.cells.typed
    settled = {*listed, *drawn.cells.hidden}
    unlisted = [j for j, own in enumerate(columns) if j not in settled and looks_like_entity(own)]
    derived, features = derive(log, drawn, [*listed, *unlisted])
    rows = replace(drawn.rows, derived=features)
    return Prepared(windows, drawn._replace(rows=rows), derived, unlisted)


def _current(log: Log, drawn: Drawn, scored: Scored, groups: list[Group]) -> Current:
    """Gather the period under review, in X's order."""
    own = np.flatnonzero(drawn.rows.period == log.labels.last)
    order, members = np.argsort(drawn.positions[own]), np.full(len(own), -1, np.int8)
    for number, group in reversed(list(enumerate(groups))):
        members[group.places] = number
    values, now, tree = log.arguments.values, log.labels.now, None
    rows, some = scored.rows.take(order), drawn.rows.is_in_sample[own[order]]
    if groups:
        # Each condition of each rule takes a split, and a few are to spare.
        tree = DecisionTreeClassifier(max_leaf_nodes=5 * len(groups), random_state=0)
        tree.fit(rows.Z[some], members[some])
    return Current(
        cells=take_cells(drawn.cells.typed, own[order]),
        times=log.arguments.times.values[now],
        values=None if values is None else np.fmax(values[now], 0),
        rows=rows._replace(groups=members),
        group_tree=tree,
    )


def _usual(rows: LogRows, z: Array, encoding: Encoding, derived: Derived) -> Usual:
    """Describe the ordinary ones of some rows, whose log-odds are z."""
    X, encoder = encoding.numbers(rows.cells), encoding.encoder
    X = np.c_[X, rows.derived] if rows.derived.size else X
    outputs = [*encoder._outputs(), *derived.outputs(len(encoder.kinds_))]
    return find_usual(X, z, expit(z).mean(), outputs)


def fit_models(
    log: Log,
    settings: Settings,
    prepared: Prepared | None = None,
    fit_task: FitWindow | None = None,
) -> Models:
    """Score the recent windows, weigh the scores, and describe what is new."""
    labels, (stated_rate, seed, n_jobs, report) = log.labels, settings
    report(f"reading {labels.count().sum():,} rows in {np.count_nonzero(labels.count())} period(s)")
    windows, drawn, derived, unlisted = prepared or prepare(log, seed)
    rows, fit_task = drawn.rows, fit_task or partial(fit_window, n_jobs=n_jobs)
    ends = range(1, len(windows) + 1)[-BACKTEST_WINDOWS:]
    entities = derived.entities(drawn.cells.typed)
    scored: list[Scored] = []
    for end in ends:
        report(f"scoring window {len(scored) + 1} of {len(ends)}")
        scored.append(score_window(rows, entities, windows[:end], seed, fit_task))
    last = scored[-1].fit

    report("looking for new groups of rows")
    encoding = last.encoding.for_users_table(log.arguments.X, drawn.cells.styles)
    names = encoding.encoder._input_names()
    dating = sorted(
        {*last.dating, *(j for j, kind in enumerate(encoding.encoder.kinds_) if kind == "calendar")}
    )
    groups = new_groups(drawn, windows, last.encoding, dating, seed)
    current = _current(log, drawn, scored[-1], groups)

    report("weighing the confirmations and the verdicts")
    evidence, delays = evidence_of(log, rows, scored), learn_delays(log)
    sampled = drawn.positions[rows.is_in_sample]
    timing = dated_timing(log, delays, sampled) if delays else undated_timing(labels)
    posterior, unconfirmed = fit_weights(evidence, timing, stated_rate)
    parameters = Coefficients.from_vector(posterior.mean)
    prior = Posterior.before_verdicts(
        posterior,
        last.scales,
        current.rows,
        entity_variances=entity_variances(rows, scored, parameters),
        unconfirmed_offset=unconfirmed,
    )
    own = np.flatnonzero(rows.period == labels.last)
    some = rows.take(own[rows.is_in_sample[own]])
    z = log_odds(parameters, scored[-1].rows.scores.take(rows.is_in_sample[own]))
    is_found = evidence.confirmed | (evidence.verdicts == 1)
    return Models(
        derived=derived,
        encoding=encoding,
        detectors=last.detectors,
        current=current,
        usual=_usual(some, z, last.encoding, derived),
        prior=prior,
        census=take_census(log, drawn, windows, scored, prior, timing, seed),
        stated_rate=stated_rate,
        groups=groups,
        backtest=backtest_results(evidence, parameters, scored, labels.names),
        delays=delays and delays_by_age(delays, labels.last),
        findings=[
            *log.findings,
            *drawn.cells.findings,
            *(finding for finding in last.findings if finding.kind != "date"),
            *check_entities([names[j] for j in unlisted]),
            *(
                ()
                if derived.value_column is None
                else check_values(log, names[derived.value_column])
            ),
            *check_last_period(log),
            *check_cases(log),
            *check_backtest(log_odds(parameters, evidence.scores), is_found, evidence.counts),
            *check_dating([names[j] for j in dating]),
        ],
    )

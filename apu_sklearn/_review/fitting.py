"""A fit's two parts: the costly `fit_models`, and `learn_verdicts`, which `update` repeats."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.tree import DecisionTreeClassifier

from .._explain.usual import Usual, find_usual
from .._linear.held_out import match_share
from .._utils.findings import Finding
from .._utils.types import Array
from .._validation.sets import UNKNOWN
from .counting.census import Census, Verdicts, learn_from, learn_from_queue, take_census
from .counting.inference import draw_posterior
from .counting.strata import ScoredRows
from .counting.timing import dated_timing, undated_timing
from .counting.weights import fit_weights
from .data.cells import take_cells
from .data.derived import Derived, derive
from .data.entities import looks_like_entity
from .data.labels import Labels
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
    tree_columns,
)
from .model.chances import Coefficients, log_odds
from .model.delays import learn_delays
from .model.detectors import WindowFit, fit_window
from .model.encoding import Encoding
from .model.kinds import Group, new_groups
from .model.posterior import Posterior
from .outputs.calibration import calibrate
from .outputs.counts import Counts, count_cases
from .record import Current, Models, Record
from .report.checks import (
    check_audit,
    check_backtest,
    check_cases,
    check_dating,
    check_entities,
    check_last_period,
    check_overruled,
    check_rate,
    check_saturation,
    check_tips,
    check_values,
    check_width,
)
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
    #: The derived columns of the last period's rows, as of the close before.
    as_new: Array


def prepare(log: Log, seed: int) -> Prepared:
    """Sample the rows, and give each its entities' histories as of its own close."""
    labels, listed = log.labels, log.arguments.entities
    windows = join_periods(labels.count(), labels.count(labels.found))
    drawn = draw_rows(log, windows, seed)
    columns = [] if sparse.issparse(drawn.rows.cells) else drawn.cells.typed
    decided = {*listed, *drawn.cells.hidden}
    unlisted = [j for j, own in enumerate(columns) if j not in decided and looks_like_entity(own)]
    derived, features, as_new = derive(log, drawn, [*listed, *unlisted])
    rows = replace(drawn.rows, derived=features)
    return Prepared(windows, drawn._replace(rows=rows), derived, unlisted, as_new)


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
    X, steps = encoding.numbers(rows.cells), encoding.steps
    X = np.c_[X, rows.derived] if rows.derived.size else X
    outputs = [*steps.outputs(), *derived.outputs(len(steps.by_column))]
    return find_usual(X, z, expit(z).mean(), outputs)


def _later_offset(rows: LogRows, as_new: Array, fit: WindowFit, parameters: Coefficients) -> float:
    """Return what makes up for a new row's lack of its own period's history.

    Under the derived columns `as_new`, it gives the rows the mean probability that they have under
    their own. Growth has no part in it, since the period has been compared with those very columns.
    """
    scores = [fit.detectors(tree_columns(fit, r)) for r in (rows, replace(rows, derived=as_new))]
    own, new = (parameters.level + s.members[:, :-1] @ parameters.known_weights for s in scores)
    return match_share(new, np.full(len(own), 1 / len(own)), expit(own).mean())


def fit_models(
    log: Log,
    settings: Settings,
    prepared: Prepared | None = None,
    fit_task: FitWindow | None = None,
) -> Models:
    """Score the recent windows, weigh the scores, and describe what is new."""
    labels, (stated_rate, seed, n_jobs, report) = log.labels, settings
    report(f"reading {labels.count().sum():,} rows in {np.count_nonzero(labels.count())} period(s)")
    windows, drawn, derived, unlisted, as_new = prepared or prepare(log, seed)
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
    names = encoding.steps.names()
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
    as_new = as_new[rows.is_in_sample[own]]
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
        later_offset=_later_offset(some, as_new, last, parameters) if derived.histories else 0.0,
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


def before_verdicts(models: Models, labels: Labels) -> ScoredRows:
    """Return the period under review, with the chances that the backtest gives its rows."""
    current, now = models.current, labels.now
    return ScoredRows(
        positions=now,
        log_odds=models.prior.prior_log_odds(current.rows),
        new_share=models.prior.new_share(current.rows),
        counts=np.ones(len(now)),
        came_at_once=labels.confirmed[now],
        is_tip=np.zeros(len(now), bool),
        values=np.zeros(len(now)) if current.values is None else current.values,
    )


def _findings(
    census: Census, labels: Labels, verdicts: Verdicts, counts: Counts, stated_rate: float | None
) -> Iterator[Finding]:
    has_verdicts, audited = bool((labels.verdicts != UNKNOWN).any()), counts.audited[-1]
    yield from check_overruled(labels)
    if stated_rate is not None and has_verdicts:
        yield from check_rate(stated_rate, draw_posterior(census.strata, census.layout, None).rate)
    yield from check_tips(int(verdicts.tipped.sum()))
    yield from check_audit(counts.unaudited, audited, counts.cases[-1])
    if audited is None:
        n_open = int(labels.is_open[labels.now].sum())
        yield from check_saturation(verdicts.is_case[verdicts.queued], n_open)
    yield from check_width(counts.cases[-1], bool(audited), has_verdicts, stated_rate is not None)


def learn_verdicts(models: Models, labels: Labels, findings: Sequence[Finding] = ()) -> Record:
    """Return the record after the period's verdicts. `findings` are added to those of the fit."""
    rows, before = models.current.rows, before_verdicts(models, labels)
    # The count sets the audit against chances that have not seen it. The queue learns from both.
    # A new group's verdicts are expected to surprise, so none of them is a tip-off.
    groups = np.full(len(rows.Z), -1) if rows.groups is None else rows.groups
    exempt = before._replace(new_share=np.maximum(before.new_share, groups >= 0))
    verdicts, posterior, z = learn_from_queue(models.prior, rows, labels, exempt)
    # What the verdicts add to a group's probabilities is a new kind's part.
    kept = np.where(groups >= 0, np.minimum(expit(before.log_odds) / expit(z), 1), 1)
    new_share = 1 - (1 - before.new_share) * kept
    after = before._replace(log_odds=z, new_share=new_share, is_tip=verdicts.tipped)
    census = models.census.then(after, labels)
    counts = count_cases(census, labels, models.stated_rate, after, groups)
    if verdicts.audited.any():
        used = verdicts.queued | verdicts.audited
        posterior, z = learn_from(models.prior, rows, used, verdicts.is_case)

    n_found = verdicts.is_case.sum()
    calibration = calibrate(
        z[labels.is_open[labels.now]],
        counts.unaudited.value - n_found,
        counts.cases[-1].value - n_found,
        counts.share_confirmed,
        counts.slope,
    )
    own = _findings(census, labels, verdicts, counts, models.stated_rate)
    all_findings = [*models.findings, *findings, *own]
    return Record(models, labels, posterior, z, calibration, counts, all_findings)

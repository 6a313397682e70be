"""Reading the queue and the report off a fitted record."""

import numpy as np
from scipy.special import expit

from .._explain.reasons import as_reasons
from .._utils.findings import silenced
from .._utils.types import Array
from .._validation.sets import UNKNOWN
from .data.cells import take_cells
from .outputs.queue import (
    OpenGroup,
    jumps_the_queue,
    pick,
    settles_a_group,
    with_probes,
)
from .outputs.reasons import HistoryExplainer
from .record import Record
from .report.front import Report
from .report.summarise import expected_finds, kinds_of, periods_of, undated_delays

# The page shows the top of the queue, and a reason names a few columns.
_ROWS_SHOWN, _COLUMNS_NAMED = 10, 3


def explainer_of(record: Record) -> HistoryExplainer:
    """Return what gives the reasons for any rows."""
    models, effects = record.models, record.posterior.entity_effects
    steps = models.encoding.steps
    return HistoryExplainer.of(steps, record.score, models.usual, models.derived, effects)


def reasons_for(record: Record, places: Array) -> Array:
    """Say in words why each of some rows of the period is suspect."""
    if not len(places):
        return np.array([], str)
    current, labels = record.models.current, record.labels
    cells = take_cells(current.cells, places)
    # The fit has said what is wrong with these cells.
    with silenced():
        numbers = record.models.encoding.numbers(cells)
        is_known = labels.confirmed[labels.now[places]]
        lines, is_history = explainer_of(record).explain_rows(
            numbers, cells, current.times[places], is_known, _COLUMNS_NAMED
        )
    return as_reasons(lines, len(places), is_history)


def next_rows(
    record: Record, n: int, reasons: bool, skipped: Array | None = None, with_kinds: bool = False
) -> tuple[Array, dict[str, Array]]:
    """Return the queue's places in the period, and its other columns.

    `skipped` marks the period's rows that are with an analyst already. The report also gets
    the rule of each row's kind.
    """
    (places, z), current = record.open_rows(), record.models.current
    if skipped is not None:
        places, z = places[~skipped[places]], z[~skipped[places]]
    values = np.ones(len(places)) if current.values is None else current.values[places]
    groups, kinds = [], np.full(len(places), "", object)
    for group in record.models.groups:
        own = np.flatnonzero(np.isin(places, group.places))
        verdicts = record.labels.verdicts[record.labels.now[group.places]]
        n_reviewed, n_cases = (verdicts != UNKNOWN).sum(), (verdicts == 1).sum()
        is_doubted = 2 * n_cases > n_reviewed and 2 * expit(z[own]).sum() < len(own)
        n_needed = max(group.verdicts_to_settle(verdicts, record.rate), 2 * is_doubted)
        is_ordinary = group.is_confirmed_as_usual(record.labels.confirmed[record.labels.now])
        n_needed = 0 if is_ordinary else min(n_needed, group.max_probes - n_reviewed)
        # Skipped rows are as good as reviewed.
        n_held = 0 if skipped is None else (skipped[group.places] & (verdicts == UNKNOWN)).sum()
        groups.append(OpenGroup(own, n_reviewed + n_held, max(n_needed - n_held, 0), is_doubted))
        kinds[own] = np.where(kinds[own] == "", group.rule, kinds[own])
    order = with_probes(pick(record.posterior, current.rows.take(places), z, values, n), z, groups)
    worth = expit(z) * values
    columns = {"chance": expit(z[order])}
    if current.values is not None:
        columns["expected_value"] = worth[order]
    is_to_learn = jumps_the_queue(order, worth) | settles_a_group(order, groups)
    columns["picked_for"] = np.where(is_to_learn, "new", "likely")
    if with_kinds:
        columns["kind"] = kinds[order].astype(str)
    if reasons:
        columns["reason"] = reasons_for(record, places[order])
    return places[order], columns


def report_of(record: Record) -> Report:
    """Sum up the record as plain data."""
    labels, (open_places, z) = record.labels, record.open_rows()
    places, queue = next_rows(record, len(z), False, with_kinds=True)
    top = {name: column[:_ROWS_SHOWN] for name, column in queue.items()}
    top["reason"], rows = (
        reasons_for(record, places[:_ROWS_SHOWN]),
        labels.now[places[:_ROWS_SHOWN]],
    )
    models, column = record.models, record.models.derived.value_column
    values, is_drawn = models.current.values, ~np.isnan(labels.draw_chances[labels.now])
    return Report(
        periods=periods_of(labels, record.counts),
        kinds=kinds_of(labels, record.models.groups, open_places, expit(z), record.rate),
        backtest=list(record.models.backtest),
        findings=list(record.findings),
        audited_cases=record.counts.audited[-1],
        outlook=expected_finds(queue["chance"]),
        queue={"label": rows if labels.index is None else labels.index[rows], **top},
        value_column=None if column is None else models.encoding.steps.names()[column],
        found_value=None if values is None else float(values @ labels.found[labels.now]),
        missed_value=record.missed_value,
        delays=models.delays or undated_delays(labels, record.counts),
        period=labels.unit,
        is_running=labels.is_running,
        changes=record.counts.changes,
        unaudited_cases=record.counts.unaudited,
        audit_progress=(int((is_drawn & ~labels.is_open[labels.now]).sum()), int(is_drawn.sum())),
    )

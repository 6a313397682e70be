"""Reading the queue and the report off a fitted record."""

import numpy as np
from scipy.special import expit

from .._explain.reasons import Explainer, as_reasons
from .._utils.typing import Array
from .outputs.queue import VERDICTS_TO_SETTLE, OpenGroup, pick, with_probes
from .record import Record
from .report.front import Report
from .report.summarise import expected_finds, kinds_of, periods_of

# The page shows the top of the queue, and a reason names a few columns.
_ROWS_SHOWN, _COLUMNS_NAMED = 10, 3


def reasons_for(record: Record, places: Array) -> Array:
    """Say in words why each of some rows of the period is suspect."""
    if not len(places):
        return np.array([], str)
    models = record.models
    cells = models.cells and [column.take(places) for column in models.cells]
    explainer = Explainer(models.encoder, record.score, models.usual)
    return as_reasons(explainer.explain(models.numbers[places], cells, _COLUMNS_NAMED), len(places))


def next_rows(record: Record, n: int, reasons: bool) -> tuple[Array, dict[str, Array]]:
    """Return the queue's places in the period, and its other columns."""
    places, z = record.open_rows()
    rows, is_grouped = record.models.rows.take(places), np.zeros(len(places), bool)
    is_new, groups = record.posterior.new_share(rows) > 0.5, []
    for group in record.models.groups:
        own = np.flatnonzero(np.isin(places, group.places))
        groups.append(OpenGroup(own, len(group.places) - len(own)))
        is_grouped[own] = True
        is_new[own] |= groups[-1].n_known < VERDICTS_TO_SETTLE
    order = with_probes(pick(record.posterior, rows, z, n), z, groups)
    columns = {
        "chance": expit(z[order]),
        "picked_for": np.where((is_grouped & is_new)[order], "new", "likely"),
    }
    if reasons:
        columns["reason"] = reasons_for(record, places[order])
    return places[order], columns


def report_of(record: Record) -> Report:
    """Sum up the record as plain data."""
    labels, (places, top) = record.labels, next_rows(record, _ROWS_SHOWN, reasons=True)
    rows, (open_places, z) = labels.now[places], record.open_rows()
    return Report(
        periods=periods_of(labels, record.posterior.parameters, record.cases),
        kinds=kinds_of(labels, record.models.groups, open_places, expit(z)),
        backtest=list(record.models.backtest),
        findings=list(record.findings),
        audited_cases=record.audited_cases,
        outlook=expected_finds(expit(z)),
        queue={"label": rows if labels.index is None else labels.index[rows], **top},
    )

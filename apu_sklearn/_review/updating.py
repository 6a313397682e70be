"""The quick part of a fit, which `update` repeats: from the verdicts to chances and counts."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import expit

from .._sets.labels import UNKNOWN
from .._utils.findings import Finding
from .counting.census import Census, Verdicts, learn_from, learn_from_queue
from .counting.inference import draw_posterior
from .counting.strata import ScoredRows
from .data.labels import Labels
from .outputs.calibration import calibrate
from .outputs.counts import Counts, count_cases
from .record import Models, Record
from .report.checks import check_audit, check_rate, check_saturation, check_tips, check_width
from .report.input_checks import check_overruled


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

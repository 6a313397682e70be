"""The quick part of a fit, which `update` repeats: from the verdicts to chances and counts."""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np
from scipy.special import expit

from .._estimates.rates import Estimate
from .._sets.labels import UNKNOWN
from .._utils.findings import EVIDENCE, Finding
from .._utils.typing import Array
from .data.labels import Labels
from .model.posterior import Posterior
from .outputs.audit import audited_count
from .outputs.counts import confirmation_rate, count_cases
from .record import Models, Record
from .report.checks import check_counts, check_rate
from .report.input_checks import check_overruled


def _after(prior: Posterior, models: Models, labels: Labels, used: Array) -> Posterior:
    """Return the posterior after the verdicts on the `used` ones of the period's rows."""
    return prior.learn(models.current.rows.take(used), labels.verdicts[labels.now][used])


def _audited(models: Models, labels: Labels, is_reviewed: Array) -> Estimate | None:
    """Count the period's cases from its audit, around a model that has not seen the audit."""
    now = labels.now
    # A row that was confirmed after the draw has left the audit, like those not drawn.
    is_drawn = ~np.isnan(labels.draw_chances[now]) & ~labels.confirmed[now]
    if not (is_answered := is_drawn & is_reviewed).any():
        return None
    posterior = _after(models.prior, models, labels, is_reviewed & ~is_drawn)
    frame = is_drawn | labels.is_open[now]
    # The rows that still wait for a verdict are taken to be like the others.
    response = is_answered.sum() / is_drawn.sum()
    return audited_count(
        expit(posterior.log_odds(models.current.rows.take(frame)) + posterior.unconfirmed_offset),
        is_answered[frame],
        labels.verdicts[now][is_answered],
        labels.draw_chances[now][is_answered].astype(float) * response,
        int(labels.found[now][~frame].sum()),
    )


def learn_verdicts(models: Models, labels: Labels, findings: Sequence[Finding] = ()) -> Record:
    """Return the record after the period's verdicts. `findings` are added to those of the fit."""
    now, rows = labels.now, models.current.rows
    y, is_open = labels.verdicts[now], labels.is_open[now]
    # The backtest's model has counted the confirmed rows already.
    is_reviewed = (y != UNKNOWN) & ~labels.confirmed[now]
    posterior = _after(models.prior, models, labels, is_reviewed)
    z = posterior.log_odds(rows)
    z[is_reviewed] = posterior.leave_one_out(rows.take(is_reviewed), y[is_reviewed])

    z_open, n_found = z[is_open] + posterior.unconfirmed_offset, int(labels.found[now].sum())
    cases = count_cases(posterior, rows.take(is_open), z_open, n_found)
    missed_value = None
    if (values := models.current.values) is not None:
        mean = float(np.average(values[is_open], weights=expit(z_open))) if is_open.any() else 0.0
        missed_value = Estimate(*(mean * (count - n_found) for count in astuple(cases)))
    audited, findings = _audited(models, labels, is_reviewed), [*models.findings, *findings]
    if (stated := models.stated_rate) is None:
        rate = confirmation_rate(posterior.parameters)
    else:
        rate = Estimate.exactly(stated)
        parameters = _after(models.prior_without_rate, models, labels, is_reviewed).parameters
        findings += check_rate(stated, confirmation_rate(parameters, EVIDENCE))
    findings += check_overruled(labels)
    has_verdicts = bool((labels.verdicts != UNKNOWN).any())
    findings += check_counts(cases, audited, has_verdicts, stated is not None)
    return Record(models, labels, posterior, z, cases, audited, missed_value, rate, findings)

"""The costly part of a fit: from the table and its labels to the `Models`."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from .._explain.usual import find_usual
from .._utils.typing import Array, Table
from .data.labels import Labels
from .data.windows import choose_rows
from .model.backtest import new_groups, prepare
from .model.chances import log_odds
from .model.likelihood import fit_parameters
from .model.posterior import Posterior, Rows, column_scales
from .record import Models
from .report.checks import check_backtest, check_cases, check_dating
from .report.summarise import backtest_results


def fit_models(
    table: Table,
    labels: Labels,
    classes: Array,
    groups: Array | None,
    stated_rate: float | None,
    seed: int,
    n_jobs: int | None,
    report: Callable[[str], None],
) -> Models:
    """Score the recent periods, weigh the scores, and describe what is new."""
    report(f"reading {len(labels.period):,} rows in {len(labels.names)} period(s)")
    windows = choose_rows(labels, groups, seed)
    prepared = prepare(table, windows, seed, n_jobs)
    backtest = prepared.backtest
    evidence, scored = backtest.run(report)

    report("weighing the confirmations and the verdicts")
    now = np.flatnonzero(windows.window == windows.last)
    rows = Rows(backtest.Z[now], scored.scores)
    scales, has_delay = column_scales(scored.importances, rows.Z), len(labels.names) > 1
    priors = {
        rate: Posterior.before_verdicts(fit_parameters(evidence, rate, has_delay), scales, rows)
        for rate in {stated_rate, None}
    }
    prior = priors[stated_rate]

    report("looking for new groups of rows")
    dated = [name for found in prepared.findings if found.kind == "date" for name in found.columns]
    dated = list(dict.fromkeys([*dated, *backtest.names_of(scored.dating)]))
    z, is_found = prior.log_odds(rows), evidence.confirmed | (evidence.verdicts == 1)
    return Models(
        encoder=prepared.encoder,
        features=prepared.features,
        detectors=scored.detectors,
        cells=prepared.columns and [column.take(now) for column in prepared.columns],
        numbers=prepared.X[now],
        rows=rows,
        usual=find_usual(prepared.X[now], z, expit(z).mean(), prepared.encoder._outputs()),
        prior=prior,
        prior_without_rate=priors[None],
        stated_rate=stated_rate,
        groups=new_groups(prepared, dated, seed),
        backtest=backtest_results(evidence, prior.prior_mean, labels.names),
        findings=[
            *(finding for finding in prepared.findings if finding.kind != "date"),
            *check_cases(labels.confirmed, labels.found, classes),
            *check_backtest(log_odds(prior.prior_mean, evidence.scores), is_found, evidence.counts),
            *check_dating(dated),
        ],
    )

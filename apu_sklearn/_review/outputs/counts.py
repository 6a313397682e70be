"""How many cases each period has, found or not, and what the last period's missed ones are worth.

Every period is counted by one rule: the cases that are known, plus a draw of those among its open
rows. An audit then corrects that draw.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import stats
from scipy.special import expit, logit, softmax

from ..._linear.held_out import Estimate
from ..._utils.compute import normalised
from ..._utils.types import Array
from ..._validation.sets import UNKNOWN
from ..counting.census import Census
from ..counting.formula import fates, share_from_hazard
from ..counting.inference import Draws, draw_posterior
from ..counting.strata import ScoredRows, Strata, members_of
from ..data.labels import Labels
from ..model.laplace import TINY
from ..model.posterior import SMALL_GROUP
from .audit import Audit, audited_count, with_audit

# The model's own form is never quite right. This is the deviation of that, in log-odds.
_FORM_ERROR = 0.17
# Where nearly every review hits and open rows are still likely cases, nothing shows where the cases
# end. This is the further deviation there.
_TOP_ERROR = 3.5
# Where reviews have found most of the cases, the rest is extrapolated, and may not be there. This
# is the probability of that, if they have found all.
_CUT_OFF = 0.5
# Some kinds are neither confirmed nor reviewed, so no score shows them. They add this mean share to
# a period's cases. The shape of its gamma distribution makes that mostly none, and seldom a half.
_UNSEEN_SHARE, _UNSEEN_SHAPE = 0.07, 0.25
# Within a stratum, cases may be worth more or less than other rows. These are the deviations of the
# log of that factor: before any case is seen, and from one period to the next.
_VALUE_PRIOR, _VALUE_NOISE = 0.3, 0.1
# A sum of more values than this is drawn as a multiple of such a sum.
_VALUE_DRAWS = 2000
# The prior probability that a small new group holds cases which no score shows.
_GROUP_PRIOR = 0.25
#: The numbers of earlier periods to compare with, in turn. A slow change shows only against many.
LOOKS_BACK = (1, 6, 24)


@dataclass(frozen=True, eq=False)
class Counts:
    """All that is counted."""

    #: For each period. The second is from its audit alone.
    cases: list[Estimate]
    audited: list[Estimate | None]
    rate: Estimate
    #: The rest are about the last period. Its cases by the model, without an audit's verdicts.
    unaudited: Estimate
    missed_value: Estimate
    #: The confirmations that are still to come for the rows that have no verdict.
    due: Estimate
    #: The share of its cases that is confirmed so far.
    share_confirmed: float
    #: The share of the confirmations that has come for each period: (3, n_periods), as a value and
    #: the two ends of its interval.
    arrived: Array
    #: By a number of earlier periods: the last period's share of cases, as a multiple of theirs.
    changes: dict[int, Estimate] | None = None
    #: The slope of the open rows' log-odds under this model, against those that it was given.
    slope: float = 1.0


def summary(draws: Array) -> Estimate:
    """Return the median of some draws, and their central 95%."""
    return Estimate(*map(float, np.quantile(draws, [0.5, 0.025, 0.975])))


def _whole(draws: Array) -> Estimate:
    """Do the same for a count, whose interval has whole ends."""
    found = summary(draws)
    return Estimate(found.value, float(np.floor(found.low)), float(np.ceil(found.high)))


def audit_of(census: Census, labels: Labels, chances: Array, period: int) -> Audit | None:
    """Return a period's audit, if any of its rows is answered. `chances` are the strata's."""
    strata, own = census.strata, labels.period[census.audit_rows] == period
    rows, members = census.audit_rows[own], census.audit_strata[own]
    is_answered = labels.verdicts[rows] != UNKNOWN
    if not is_answered.any():
        return None
    # A tip-off is no part of the rows that were drawn from.
    frame = (strata.open - strata.tips) * (strata.period == period)
    drawn = labels.draw_chances[rows[is_answered]].astype(float)
    return Audit(
        y=labels.verdicts[rows[is_answered]].astype(float),
        chances=chances[members[is_answered]],
        # The answered rows stand for all, whether they are a part of one draw or come from several.
        draw_chances=(drawn * (1 / drawn).sum() / max(frame.sum(), 1)).clip(max=1),
        size=float(round(frame.sum())),
        total_chance=float(frame @ chances),
        total_squares=float(frame @ chances**2),
    )


def draw_hidden(strata: Strata, chances: Array, n_periods: int, rng: np.random.Generator) -> Array:
    """Draw the cases among each period's open rows, but for tip-offs: (n_draws, n_periods).

    A stratum's number is binomial, after its log-odds have moved by ``form + top·h·p²``, where p is
    its median probability and h its period's hit rate (½ with no review). With the probability
    ``cut-off·r²``, where reviews have found the share r of the cases, a uniform share is kept.
    """
    known, tips, n_open, hits, reviewed = (
        np.bincount(strata.period, own, n_periods)
        for own in (strata.known, strata.tips, strata.open, strata.cases, strata.reviewed)
    )
    size, hit_rates = (len(chances), 1), ((hits + 0.5) / (reviewed + 1))[strata.period]
    form, top = (rng.normal(0, error, size) for error in (_FORM_ERROR, _TOP_ERROR))
    errors = form + top * hit_rates * np.median(chances, axis=0) ** 2
    chances = expit(logit(chances.clip(1e-12, 1 - 1e-12)) + errors)
    by_stratum = rng.binomial(np.round(strata.open).astype(int), chances)
    sums = np.array([np.bincount(strata.period, own, n_periods) for own in by_stratum])
    found = hits / (known + np.median(sums, axis=0) + 1)
    sums = np.round(sums * np.minimum(rng.random(size) / (_CUT_OFF * found**2 + TINY), 1))
    unseen = rng.gamma(_UNSEEN_SHAPE, _UNSEEN_SHARE / _UNSEEN_SHAPE, size)
    sums = np.minimum(sums + rng.poisson(unseen * (sums + known)), np.round(n_open))
    return (sums - np.round(tips)).clip(0)


def group_share(p: Array, y: Array, revealed: Array, prior: float) -> tuple[Array, Array]:
    """Return a grid of the share s of a group's rows that are unforeseen cases, and its posterior.

    A row is a case with the probability ``p + (1 − p)·s``, and a case shows in y with the
    probability `revealed`; all are (n_samples,). s is uniform with the probability `prior`, else 0.
    """
    shares = np.linspace(0, 1, 41)
    seen = [
        stats.bernoulli.logpmf(y, (revealed * (p + (1 - p) * s)).clip(TINY, 1 - TINY)).sum()
        for s in shares
    ]
    return shares, softmax(np.log(np.where(shares > 0, prior / 40, 1 - prior)) + seen)


def value_factor(strata: Strata) -> tuple[float, float]:
    """Return the mean and deviation of the log of what a case is worth against its stratum's mean.

    Each stratum's ratio weighs ``confirmed rows·mean² / mean square``, so that one huge value
    spoils no other stratum's. Their mean has the variance 1 / Σ weight, and is drawn towards 1.
    """
    n_rows = (strata.waiting + strata.confirmed).clip(TINY)
    mean = (strata.waiting_value + strata.confirmed_value) / n_rows
    squares = ((strata.waiting_squares + strata.confirmed_squares) / n_rows).clip(TINY)
    weight, seen = strata.confirmed @ (mean**2 / squares), strata.confirmed_value @ (mean / squares)
    variance = 1 / (weight + 1 / _VALUE_PRIOR**2)
    log_ratio = np.log(seen / weight) if seen > 0 else 0.0
    return weight * variance * log_ratio, float(np.sqrt(variance + _VALUE_NOISE**2))


def missed_value(
    values: Array, p: Array, missed: Array, factor: tuple[float, float], rng: np.random.Generator
) -> Estimate:
    """Return the value of `missed` cases (n_draws,), drawn from rows with the probabilities p."""
    if not values.any():
        return Estimate.exactly(0)
    # The order makes the draws independent of that of X.
    order, sizes = np.lexsort((p, values)), missed.clip(max=_VALUE_DRAWS).astype(int)
    drawn = rng.choice(values[order], sizes.sum(), p=normalised(p[order] + TINY))
    sums = np.bincount(np.repeat(range(len(sizes)), sizes), drawn, len(sizes))
    sums = sums * missed / sizes.clip(1) * rng.lognormal(*factor, len(sums))
    return summary(sums.clip(max=values.sum()))


def _slope(z: Array, p: Array, n_open: Array) -> float:
    """Return the positive slope of the strata's ``logit p`` on z, weighed by expected cases."""
    covariance = np.cov(z, logit(p.clip(TINY, 1 - TINY)), ddof=0, aweights=n_open * p + TINY)
    # A ridge as wide as a bin draws it to 1 where the scores hardly differ.
    return float(max((covariance[0, 1] + 0.25) / (covariance[0, 0] + 0.25), 0.25))


def _changes(totals: Array, sizes: Array) -> dict[int, Estimate]:
    """Compare shares of cases within each draw (n_periods, n_draws), where common errors cancel."""
    (*before, now), (*rows_before, rows) = totals[sizes > 0] + 0.5, sizes[sizes > 0]
    spans = dict.fromkeys(min(n, len(before)) for n in LOOKS_BACK if before)
    ratios = {n: now / rows * sum(rows_before[-n:]) / sum(before[-n:]) for n in spans}
    # A rise is tested one-sidedly at 5%, and good news more strictly.
    return {n: replace(summary(own), low=np.quantile(own, 0.05)) for n, own in ratios.items()}


def _arrived(census: Census, draws: Draws) -> Array:
    timing = census.layout.timing
    shares = share_from_hazard(timing.offset + draws.delays @ timing.basis.T)
    return np.quantile(shares, [0.5, 0.025, 0.975], axis=0)


def count_cases(
    census: Census, labels: Labels, stated_rate: float | None, rows: ScoredRows, groups: Array
) -> Counts:
    """Count the cases of all periods.

    The `census` includes the last one, whose `rows` lie in these new `groups`, or else in −1.
    """
    strata, rng, last = census.strata, np.random.default_rng(0), labels.last
    draws = draw_posterior(strata, census.layout, stated_rate)
    fate, own = fates(draws.predictors, strata), strata.period == last
    open_chances = fate.open_chance
    hidden = draw_hidden(strata, open_chances, last + 1, rng)
    chances, n_found = np.median(open_chances, axis=0), labels.count(labels.found)
    confirmed, total = (
        (share[:, own] @ strata.rows[own]) for share in (fate.early, 1 - fate.harmless)
    )
    share_confirmed = float(np.median(confirmed / total.clip(1e-9)))

    p, is_open = chances[own][members_of(rows, labels)[1]], labels.is_open[labels.now]
    is_reviewed = (labels.verdicts[labels.now] != UNKNOWN) & ~rows.came_at_once
    is_used = np.isnan(labels.draw_chances[labels.now])
    y, revealed = labels.found[labels.now], np.where(is_reviewed, 1, share_confirmed)
    for inside in (groups == number for number in range(groups.max() + 1)):
        prior, used = _GROUP_PRIOR * min(SMALL_GROUP / inside.mean(), 1), inside & is_used
        shares, posterior = group_share(p[used], y[used], revealed[used], prior)
        drawn = rng.choice(shares, len(hidden), p=posterior)
        hidden[:, last] += np.round(drawn * (1 - p[inside & is_open]).sum())
    hidden[:, last] = hidden[:, last].clip(max=round((strata.open - strata.tips)[own].sum()))

    totals, audited = [], []
    for period, unknown in enumerate(hidden.T):
        audit = audit_of(census, labels, chances, period)
        # The audit's own finds are among the cases of the rows that it was drawn from.
        n_known = n_found[period] - (audit.y.sum() if audit else 0)
        totals.append(n_known + (with_audit(unknown, audit, rng) if audit else unknown))
        audited.append(audit and audited_count(audit, n_known))

    # The loop has ended on the last period, which the rest is about.
    due = (fate.due / (fate.due + fate.never + fate.harmless + 1e-12))[:, own] @ strata.waiting[own]
    missed, factor = totals[-1] - n_found[last], value_factor(strata)
    return Counts(
        cases=list(map(_whole, totals)),
        audited=audited,
        rate=summary(draws.rate) if stated_rate is None else Estimate.exactly(stated_rate),
        unaudited=_whole(n_known + unknown),
        missed_value=missed_value(rows.values[is_open], p[is_open], missed, factor, rng),
        due=_whole(rng.poisson(due * rng.lognormal(0, _FORM_ERROR, len(due)))),
        share_confirmed=share_confirmed,
        arrived=_arrived(census, draws),
        changes=_changes(np.array(totals), labels.count()),
        slope=_slope(strata.log_odds[own], chances[own], strata.open[own]),
    )

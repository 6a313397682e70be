"""How many cases each period has, found or not, and what the last period's missed ones are worth.

Every period is counted by one rule: the cases that are known, plus a draw of those among its open
rows. An audit then corrects that draw.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from ..._estimates.rates import Estimate
from ..._sets.labels import UNKNOWN
from ..._utils.typing import Array
from ..counting.census import Census
from ..counting.formula import fates, share_from_hazard
from ..counting.inference import Draws, draw_posterior
from ..counting.strata import Strata
from ..data.labels import Labels
from .audit import Audit, audited_count, with_audit

# The model's own form is never quite right. This is the deviation of that, in log-odds.
_FORM_ERROR = 0.2
# Where open rows are still likely cases, the reviews stopped before the cases ran out, and nothing
# shows where they do. This is the further deviation there.
_TOP_ERROR = 3.0
# Some kinds are neither confirmed nor reviewed, so no score shows them. They add this mean share to
# a period's cases. The shape of its gamma distribution makes that mostly none, and seldom a half.
_UNSEEN_SHARE, _UNSEEN_SHAPE = 0.06, 0.25
# Within a stratum, cases may be worth more or less than other rows. These are the deviations of the
# log of that factor: before any case is seen, and from one period to the next.
_VALUE_PRIOR, _VALUE_NOISE = 0.3, 0.1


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
    return Audit(
        y=labels.verdicts[rows[is_answered]].astype(float),
        chances=chances[members[is_answered]],
        # The rows that still wait for a verdict are taken to be like the others.
        draw_chances=labels.draw_chances[rows[is_answered]].astype(float) * is_answered.mean(),
        size=float(round(frame.sum())),
        total_chance=float(frame @ chances),
        total_squares=float(frame @ chances**2),
    )


class Hidden(NamedTuple):
    """Draws of the cases among the open rows, along the first axis."""

    #: Each stratum's chance, (n_draws, n_strata).
    chances: Array
    #: Each period's number, without its tip-offs and with its unseen kinds: (n_draws, n_periods).
    by_period: Array


def draw_hidden(strata: Strata, chances: Array, n_periods: int, rng: np.random.Generator) -> Hidden:
    """Draw each stratum's cases from a binomial distribution, and sum them by period.

    Each draw's log-odds first move by ``form + top·p²``, where p is a stratum's median chance.
    """
    form, top = (rng.normal(0, error, (len(chances), 1)) for error in (_FORM_ERROR, _TOP_ERROR))
    errors = form + top * np.median(chances, axis=0) ** 2
    chances = expit(logit(chances.clip(1e-12, 1 - 1e-12)) + errors)
    by_stratum = rng.binomial(np.round(strata.open).astype(int), chances)
    sums = np.array([np.bincount(strata.period, own, n_periods) for own in by_stratum])
    known, tips, n_open = (
        np.bincount(strata.period, own, n_periods)
        for own in (strata.known, strata.tips, strata.open)
    )
    unseen = rng.gamma(_UNSEEN_SHAPE, _UNSEEN_SHARE / _UNSEEN_SHAPE, (len(chances), 1))
    sums = np.minimum(sums + rng.poisson(unseen * (sums + known)), np.round(n_open))
    return Hidden(chances, (sums - np.round(tips)).clip(0))


def value_factor(strata: Strata) -> tuple[float, float]:
    """Return the mean and deviation of the log of what a case is worth against its stratum's mean.

    It is ``Σ confirmed rows' values / Σ their strata's mean values``, drawn towards 1.
    """
    n_rows = (strata.waiting + strata.confirmed).clip(1e-9)
    expected = strata.confirmed @ ((strata.waiting_value + strata.confirmed_value) / n_rows)
    if min(expected, seen := strata.confirmed_value.sum()) <= 0:
        return 0.0, float(np.hypot(_VALUE_PRIOR, _VALUE_NOISE))
    variance = strata.confirmed_squares.sum() / seen**2
    trust = _VALUE_PRIOR**2 / (_VALUE_PRIOR**2 + variance)
    return trust * np.log(seen / expected), float(np.sqrt(trust * variance + _VALUE_NOISE**2))


def missed_value(
    strata: Strata, hidden: Hidden, missed: Array, rng: np.random.Generator
) -> Estimate:
    """Return the value of the last period's `missed` cases (n_draws,).

    The sum of k values has the mean k·m and the variance k·v, where m and v are those of the
    waiting rows' values, weighed by their chances. It is drawn from such a gamma distribution.
    """
    own = strata.period == strata.period.max()
    weights = hidden.chances[:, own]
    n, first, second = (
        weights @ sums[own]
        for sums in (strata.waiting, strata.waiting_value, strata.waiting_squares)
    )
    if not first.any():
        return Estimate.exactly(0)
    mean = first / n
    variance = (second / n - mean**2).clip(1e-6 * mean**2)
    sums = rng.gamma(missed * mean**2 / variance, variance / mean)
    sums *= rng.lognormal(*value_factor(strata), len(sums))
    return summary(sums.clip(max=strata.waiting_value[own].sum()))


def _arrived(census: Census, draws: Draws) -> Array:
    timing = census.layout.timing
    shares = share_from_hazard(timing.offset + draws.delays @ timing.basis.T)
    return np.quantile(shares, [0.5, 0.025, 0.975], axis=0)


def count_cases(census: Census, labels: Labels, stated_rate: float | None) -> Counts:
    """Count the cases of all periods. The `census` includes the last one."""
    strata, rng, last = census.strata, np.random.default_rng(0), labels.last
    draws = draw_posterior(strata, census.layout, stated_rate)
    fate = fates(draws.predictors, strata)
    open_chances = fate.open_chance
    hidden = draw_hidden(strata, open_chances, last + 1, rng)
    chances, n_found = np.median(open_chances, axis=0), labels.count(labels.found)

    cases, audited = [], []
    for period, unknown in enumerate(hidden.by_period.T):
        audit = audit_of(census, labels, chances, period)
        # The audit's own finds are among the cases of the rows that it was drawn from.
        n_audit_hits = audit.y.sum() if audit else 0
        n_known = n_found[period] - n_audit_hits
        with_verdicts = with_audit(unknown, audit, rng) if audit else unknown
        cases.append(_whole(n_known + with_verdicts))
        audited.append(audit and audited_count(audit, n_known))

    # The loop has ended on the last period, which the rest is about.
    own = strata.period == last
    due = (fate.due / (fate.due + fate.never + fate.harmless + 1e-12))[:, own] @ strata.waiting[own]
    confirmed, total = (
        (share[:, own] @ strata.rows[own]) for share in (fate.early, 1 - fate.harmless)
    )
    return Counts(
        cases=cases,
        audited=audited,
        rate=summary(draws.rate) if stated_rate is None else Estimate.exactly(stated_rate),
        unaudited=_whole(n_known + unknown),
        missed_value=missed_value(strata, hidden, with_verdicts - n_audit_hits, rng),
        due=_whole(rng.poisson(due * rng.lognormal(0, _FORM_ERROR, len(due)))),
        share_confirmed=float(np.median(confirmed / total.clip(1e-9))),
        arrived=_arrived(census, draws),
    )

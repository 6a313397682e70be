"""Counts that a manager would quote, from whole fits."""

import numpy as np
import pandas as pd
import pytest
from helpers import ignoring

from apu_sklearn import ReviewClassifier

pytestmark = ignoring("cannot be told closely")


def shop(months=4, rows=1000, share=0.08, gap=2.5, delay=1, seed=0):
    """Cases lie `gap` out in column a. Half of them are confirmed `delay` months later."""
    rng, month = np.random.default_rng(seed), np.repeat(range(months), rows)
    log = pd.DataFrame(rng.normal(size=(len(month), 2)), columns=["a", "b"])
    y = rng.random(len(log)) < share
    due = np.where(y & (rng.random(len(log)) < 0.5), month + delay, np.inf)
    return log.assign(a=log.a + gap * y, month=month, y=y, due=due, verdict=np.nan, drawn=np.nan)


def fit(log, month=None, **params):
    log = log[log.month <= (log.month.max() if month is None else month)]
    known = {"periods": log.month, "verdicts": log.verdict, "draw_chances": log.drawn}
    desk = ReviewClassifier(random_state=0, **params)
    return desk.fit(log[["a", "b"]], log.due <= log.month.max(), **known)


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


@pytest.mark.parametrize("months", [3, 6])
def test_a_month_keeps_a_new_kind_that_is_never_confirmed(months):
    """With six months, it lies before the backtest."""
    log = shop(months, rows=800)
    new = log.index[(log.month == 1) & ~log.y][:90]
    log.loc[new, "y"], log.loc[new, "b"] = True, log.b[new] + 6
    log.loc[new[:35], "verdict"] = 1.0
    assert holds(fit(log).report().periods[1].cases, log.y[log.month == 1].sum())


def test_an_audit_overrules_the_model_and_is_kept_by_an_update_and_a_month_later():
    log = shop(3)
    log.loc[log.index[(log.month == 1) & ~log.y][:250], "y"] = True
    desk, known, truth = fit(log, 1), log.month <= 1, log.y[log.month == 1].sum()
    drawn = desk.audit(300, random_state=0)
    log.loc[drawn.index, "drawn"], log.loc[drawn.index, "verdict"] = drawn.draw_chance, 1.0 * log.y
    with pytest.warns(UserWarning, match="The count follows the audit"):
        audited = desk.update(log.verdict[known], draw_chances=log.drawn[known]).audited_cases_
    assert desk.update(log.verdict[known]).audited_cases_ == audited
    later = fit(log).report().periods[1]
    for cases in (audited, desk.cases_, later.cases, later.audited_cases):
        assert holds(cases, truth) and cases.high - cases.low < 0.5 * truth
    left = desk.queue(1000, reasons=False).chance.sum()
    assert log.verdict.sum() + left == pytest.approx(desk.cases_.value)


@ignoring("no better than chance")
def test_an_audit_allows_for_rows_with_no_verdict_yet_and_adds_the_cases_found_before_it():
    """The scores are nearly useless, so that the audit's count is close to a plain average."""
    log = shop(2, share=0.3, gap=0.5)
    now = log.index[log.month == 1]
    log.loc[now[:300], "verdict"] = 1.0 * log.y
    log.loc[now[300::2], "drawn"] = 0.5
    log.loc[now[300::4], "verdict"] = 1.0 * log.y
    audited = fit(log, confirmation_rate=0.5).audited_cases_
    expected = log.y[now[:300]].sum() + 4 * log.y[now[300::4]].sum()
    assert audited.value == pytest.approx(expected, rel=0.04)


def test_tip_offs_do_not_multiply_the_count():
    log = shop(3, gap=1.5)
    log.loc[log.index[(log.month == 2) & log.y][:25], "verdict"] = 1.0
    with pytest.warns(UserWarning, match="look like tip-offs"):
        cases = fit(log, confirmation_rate=0.5).cases_
    assert holds(cases, log.y[log.month == 2].sum()) and 25 <= cases.low < cases.high < 250


def test_slow_confirmations_do_not_prove_that_there_were_no_cases():
    log = shop(6, rows=700, delay=3)
    report = fit(log, confirmation_rate=0.5).report()
    assert all(map(holds, (p.cases for p in report.periods), log.groupby("month").y.sum()))
    assert report.delays["share"][2] < 0.01 and report.delays["share"][-1] > 0.6


def test_cases_that_a_review_stopped_are_not_taken_for_a_low_rate():
    log = shop(4)
    is_top = log.groupby("month").a.rank(ascending=False) <= 70
    log.loc[is_top, "verdict"] = 1.0 * log.y
    desk = fit(log.assign(due=log.due.mask(is_top, np.inf)))
    assert holds(desk.confirmation_rate_, 0.5)
    counts = [period.cases.value for period in desk.report().periods]
    assert np.sum(counts) == pytest.approx(log.y.sum(), rel=0.2)


@ignoring("many and recur", "no better than chance")
def test_the_backtest_cannot_foresee_shops_that_go_bad_at_random():
    rng, month = np.random.default_rng(0), np.repeat(range(4), 1000)
    shops = rng.integers(200, size=len(month))
    y = (rng.random((4, 200)) < 0.08)[month, shops]
    X = pd.DataFrame({"shop": [f"s{k}" for k in shops], "a": rng.normal(size=len(y))})
    desk = ReviewClassifier(random_state=0).fit(X, y & (month < 3), periods=month)
    assert np.mean([result.model for result in desk.report().backtest]) < 0.25

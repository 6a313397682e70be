import re

import numpy as np
import pytest
from helpers import monthly_job

from apu_sklearn._review.data.labels import Labels
from apu_sklearn._review.model.conditions import Condition
from apu_sklearn._review.model.kinds import Group, find_groups
from apu_sklearn._review.report.summarise import kinds_of


def test_new_cases_and_harmless_newcomers_get_rules_and_are_settled_by_the_queue():
    job = monthly_job((1000, 1000), new=0.05, harmless=0.05)
    desk = job.fit()
    kinds = desk.report().kinds
    assert [kind.status for kind in kinds] == ["unreviewed"] * 2
    queue = desk.queue(30)
    assert queue[:12].equals(desk.queue(12))
    # A row that stands above a likelier one says why, and on the page it names its kind.
    is_early = queue.chance < 0.99 * queue.chance[::-1].cummax()[::-1]
    assert is_early.any() and (queue.picked_for[is_early] == "new").all()
    top, rules = desk.report().queue, {row: kind.rule for kind in kinds for row in kind.rows}
    assert top["kind"].tolist() == [rules.get(row, "") for row in top["label"]]
    assert [kind.to_review for kind in kinds] == [3, 3]
    verdicts = job.review(desk, 30)
    cases, harmless = desk.report().kinds
    for kind, truth, column, status in ((cases, 2, "b", "cases"), (harmless, 3, "c", "harmless")):
        assert (kind.status, kind.rule[:9]) == (status, f"{column} is over")
        assert np.mean(job.kind[kind.rows] == truth) > 0.8 and kind.expected < 10
        assert kind.positives == np.nansum(verdicts[kind.rows])
        # The rule's words are the rule.
        query = kind.rule.replace("is over", ">").replace("is at most", "<=")
        assert job.X[job.now].query(query).index.tolist() == kind.rows.tolist()


@pytest.mark.parametrize(
    ("usual", "new", "rule"),
    [
        (["Web"], "App ", "c is App"),
        ([1.0, 2.0], np.nan, "c is empty"),
        (None, "cheap voucher for you", 'c has the word "(cheap|voucher)"'),
    ],
)
def test_a_rule_may_name_a_category_a_gap_or_a_word(usual, new, rule):
    job, rng = monthly_job(new=0.1), np.random.default_rng(0)
    words = ["a", "parcel", "for", "you", "is", "on", "its", "way"]
    cells = rng.choice(usual or [" ".join(rng.choice(words, 5)) for _ in range(500)], 1000)
    X = job.X[["a"]].assign(c=np.where(job.kind == 2, new, cells))
    (kind,) = job.fit(X).report().kinds
    assert kind.rows.tolist() == np.flatnonzero(job.kind == 2).tolist()
    assert re.fullmatch(rule, kind.rule)


def groups_in(X, units, seed=0):
    def conditions(_):
        return [Condition("x", x, *ends) for x in X.T for ends in ((1, np.inf), (-np.inf, -1))]

    is_now = np.arange(len(X)) < len(X) / 2
    return list(find_groups(conditions, is_now, 1.0 * ~is_now, units, seed, np.ones(len(X), bool)))


def test_still_periods_have_no_group_however_many_rules_are_tried():
    tables = np.random.default_rng(0).normal(size=(20, 600, 40))
    assert not any(groups_in(X, np.arange(600), seed) for seed, X in enumerate(tables))


def test_a_burst_of_two_customers_is_no_group():
    X = np.random.default_rng(0).normal(0, 0.3, (600, 2))
    X[:60, 0] = 2
    assert [inside.sum() for _, inside in groups_in(X, np.arange(600))] == [60]
    assert not any(groups_in(X, np.r_[np.arange(60) % 2, 60:600], seed) for seed in range(4))


@pytest.mark.parametrize(
    ("n_cases", "n_harmless", "chance", "rate", "status", "to_review"),
    [
        (0, 3, 0.001, 0.02, "unreviewed", 9),
        (0, 12, 0.001, 0.02, "harmless", 0),
        (0, 3, 0.1, 0.2, "harmless", 0),
        (2, 0, 0.6, 0.02, "unreviewed", 1),
        (5, 0, 0.6, 0.02, "cases", 95),
        # Cases in a corner make a group neither one of cases nor harmless.
        (5, 0, 0.01, 0.05, "unreviewed", 3),
        (5, 15, 0.01, 0.05, "harmless", 0),
    ],
)
def test_what_a_groups_verdicts_settle(n_cases, n_harmless, chance, rate, status, to_review):
    n = n_cases + n_harmless
    verdicts = np.repeat([1, 0, -1], [n_cases, n_harmless, 100 - n])
    labels = Labels(np.zeros(100), ["now"], np.arange(100) < 2 * bool(n_cases), verdicts, None)
    groups, places = [Group("", np.arange(100), 1)], np.arange(n, 100)
    (kind,) = kinds_of(labels, groups, places, np.full(100 - n, chance), rate)
    assert (kind.status, kind.to_review, kind.reviewed) == (status, to_review, n)
    assert kind.cases == pytest.approx(n_cases + (100 - n) * chance)


@pytest.mark.parametrize(("size", "is_usual"), [(20, False), (40, False), (50, True)])
def test_a_group_needs_no_probes_if_it_is_confirmed_like_other_rows(size, is_usual):
    """A tenth of all rows are confirmed. The group holds none of them, or else nine."""
    confirmed, places = np.arange(1000) < 100, np.arange(size) + (100 if size == 20 else 91)
    assert Group("", places, 1).is_confirmed_as_usual(confirmed) == is_usual


def planted(is_fraud, months=(2,)):
    """Give 60 ordinary rows of some months a new channel. A harmless newcomer came before."""
    job = monthly_job((1000, 1000, 1000), share=0.04)
    for month in months:
        rows = np.flatnonzero((job.month == month) & (job.kind == 0))[:60]
        job.X.loc[rows, "channel"], job.kind[rows] = "app", 2 if is_fraud else 3
    return job, rows


def test_a_new_fraud_of_ordinary_rows_is_followed_up_counted_and_called_worse():
    job, rows = planted(True)
    desk = job.fit(params={"confirmation_rate": 0.6})
    assert desk.cases_.high > job.y[job.now].sum() - len(rows) / 4
    verdicts = job.review(desk, 20, rounds=3)
    (kind,) = (report := desk.report()).kinds
    assert kind.status == "cases" and kind.cases > 45 and (verdicts[rows] == 1).sum() >= 15
    assert desk.cases_.low <= job.y[job.now].sum() <= desk.cases_.high
    assert "getting worse" in str(report) and not {"tips"} & {f.kind for f in desk.findings_}
    assert desk.predict(job.X.loc[rows]).mean() > 0.9


def test_a_new_harmless_kind_costs_few_reviews_and_a_chargeback_is_none():
    job, rows = planted(False)
    job.confirmed[rows[0]] = True
    desk = job.fit(params={"confirmation_rate": 0.6})
    assert desk.report().kinds[0].reviewed == 0
    assert (job.review(desk, 10, rounds=5)[rows] == 0).sum() <= 12
    assert desk.report().kinds[0].status == "harmless"


def test_a_kind_stays_in_its_second_period_until_it_is_settled():
    job, rows = planted(False, months=(1, 2))
    (kind,) = job.fit().report().kinds
    assert (kind.rows.tolist(), kind.status) == (rows.tolist(), "unreviewed")
    assert not job.fit(verdicts=np.where((job.kind == 3) & ~job.now, 0, -1)).report().kinds

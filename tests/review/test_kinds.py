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
    return find_groups(conditions, is_now, 1.0 * ~is_now, units, seed)


def test_still_periods_have_no_group_however_many_rules_are_tried():
    tables = np.random.default_rng(0).normal(size=(20, 600, 40))
    assert not any(groups_in(X, np.arange(600), seed) for seed, X in enumerate(tables))


def test_a_burst_of_two_customers_is_no_group():
    X = np.random.default_rng(0).normal(0, 0.3, (600, 2))
    X[:60, 0] = 2
    assert [len(group.places) for group in groups_in(X, np.arange(600))] == [60]
    assert not any(groups_in(X, np.r_[np.arange(60) % 2, 60:600], seed) for seed in range(4))


def test_cases_in_a_corner_do_not_make_a_large_group_one_of_cases():
    verdicts = np.r_[np.ones(5), np.full(95, -1)]
    labels = Labels(np.zeros(100), ["now"], np.zeros(100, bool), verdicts, np.full(100, np.nan))
    for chance, status in ((0.01, "harmless"), (0.6, "cases")):
        (kind,) = kinds_of(
            labels, [Group("", np.arange(100), 1)], np.arange(5, 100), np.full(95, chance)
        )
        assert (kind.status, kind.cases) == (status, pytest.approx(5 + 95 * chance))

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from apu_sklearn._review.outputs.audit import Audit, audited_count, draw_audit, with_audit


def audit_of(chances, rows, y, draw_chances):
    return Audit(
        1.0 * y, chances[rows], draw_chances, len(chances), sum(chances), chances @ chances
    )


def test_a_fifth_of_the_draw_follows_the_verdicts_deviations():
    rows, drawn = draw_audit(np.tile([0.1, 0.5, 0.9], 20), 11, 0)
    assert_allclose(drawn, 11 * (0.8 / 60 + 0.2 * np.array([3, 5, 3]) / 220)[rows % 3])


def test_equal_chances_cancel_and_leave_a_share_of_the_exact_interval():
    """With all chances ½, the unseen residuals are ±½, and Gaffke's ends are Clopper-Pearson's."""
    y, exact = np.arange(100) < 30, np.array(stats.binomtest(30, 100).proportion_ci())
    count = audited_count(audit_of(np.full(400, 0.5), np.arange(100), y, np.full(100, 0.25)), 5)
    low, high = 125 + 400 * (exact - 0.3) * np.sqrt(1 - 0.25)
    # The unseen missed case is one whose chance was 0, which adds half a row's weight.
    assert_allclose([count.value, count.low, count.high], [125, low, high + 2], atol=2)


def test_one_row_that_is_nearly_sure_to_be_drawn_does_not_narrow_the_interval():
    y, exact = np.arange(101) < 20, stats.binomtest(20, 100).proportion_ci()
    audit = audit_of(np.zeros(10_001), np.arange(101), y, np.r_[np.full(100, 0.01), 0.9])
    count = audited_count(audit, 0)
    assert_allclose([count.low, count.high], 10_000 * np.array(exact), rtol=0.07)


def test_an_audit_counts_as_a_sample_of_kishs_size():
    """The weights are 10, 10 and 5, and the model is right on average."""
    audit = Audit(np.array([1.0, 0, 0]), np.array([0.4, 0.4, 0.4]), np.r_[0.1, 0.1, 0.2], 25, 10, 4)
    trials = 25**2 / (90 + 90 + 20)
    assert audit.as_binomial() == pytest.approx((0.4 * trials, trials))
    assert audit.limits == (1, 23)


def test_the_chance_that_the_model_is_wrong_follows_bayes_rule():
    y = np.arange(20) < 7
    audit = audit_of(np.zeros(10**6), np.arange(20), y, np.full(20, 2e-5))
    found = with_audit(np.full(20_000, 150_000.0), audit, np.random.default_rng(0))
    right, wrong = 0.75 * stats.binom.pmf(7, 20, 0.15), 0.25 * stats.betabinom.pmf(7, 20, 0.5, 0.5)
    assert np.mean(found != 150_000) == pytest.approx(wrong / (right + wrong), abs=0.015)
    assert found[found != 150_000].mean() == pytest.approx(1e6 * 7.5 / 21, rel=0.015)


@given(st.integers(1, 60), st.integers(0, 1000))
def test_an_audit_draws_distinct_rows_with_chances_that_sum_to_its_size(n, seed):
    chances = np.random.default_rng(0).random(50) ** 6
    rows, drawn = draw_audit(chances, n, seed)
    assert len(set(rows)) == min(n, 50) and ((drawn > 0) & (drawn <= 1)).all()


@pytest.mark.parametrize("n", [3, 9])
def test_each_row_is_drawn_as_often_as_its_draw_chance_says(n):
    chances, stated, times = np.r_[0.5, 0.3, np.full(8, 0.001)], np.zeros(10), np.zeros(10)
    for seed in range(1500):
        rows, stated[rows] = draw_audit(chances, n, seed)
        times[rows] += 1
    assert stated.sum() == pytest.approx(n) and stated[0] >= stated[1] > stated[2] >= 0.8 * n / 10
    assert_allclose(times / 1500, stated, atol=0.04)


def test_over_all_possible_draws_the_count_is_unbiased_and_its_interval_holds():
    y = np.arange(12) % 2 == 0
    chances = np.where(y, 0.7, 0.2) + np.linspace(-0.1, 0.1, 12)
    draws = [np.array(rows) for rows in combinations(range(12), 4)]
    found = [
        audited_count(audit_of(chances, rows, y[rows], np.full(4, 1 / 3)), 7) for rows in draws
    ]
    assert np.mean([count.value for count in found]) == pytest.approx(7 + 6, abs=0.01)
    assert np.mean([count.low <= 13 <= count.high for count in found]) >= 0.95


@pytest.mark.parametrize("hits", [0, 3, 20])
def test_with_no_model_the_interval_is_about_the_exact_binomial_one(hits):
    y, exact = np.arange(100) < hits, stats.binomtest(hits, 100).proportion_ci()
    count = audited_count(audit_of(np.zeros(10_000), np.arange(100), y, np.full(100, 0.01)), 0)
    assert count.value == pytest.approx(100 * hits, abs=1e-6)
    assert_allclose([count.low, count.high], 10_000 * np.array(exact), rtol=0.07, atol=2)


@pytest.mark.parametrize(
    ("share", "is_right"), [(0.01, True), (0.01, False), (0.1, True), (0.1, False)]
)
def test_the_audit_is_unbiased_and_covers_whatever_the_model_says(share, is_right):
    rng = np.random.default_rng(0)
    chances = rng.beta(0.3, 0.3 / share - 0.3, 2000)
    y = rng.random(2000) < (chances if is_right else rng.permutation(chances))
    draws = (draw_audit(chances, 50, seed) for seed in range(300))
    found = [audited_count(audit_of(chances, rows, y[rows], drawn), 0) for rows, drawn in draws]
    assert np.mean([e.low <= y.sum() <= e.high for e in found]) > 0.92
    assert np.mean([e.value for e in found]) == pytest.approx(y.sum(), abs=12)


@pytest.mark.parametrize(("n_sure", "n_missed"), [(0, 40), (30, 60), (100, 150), (60, 0)])
def test_the_audit_holds_where_the_model_is_sure_and_wrong(n_sure, n_missed):
    """It gives harmless rows a chance near 1, and the missed cases one near 0."""
    chances = np.where(np.arange(1500) < n_sure, 0.97, 1e-4)
    y = np.arange(1500) >= 1500 - n_missed
    draws = (draw_audit(chances, 50, seed) for seed in range(150))
    found = [audited_count(audit_of(chances, rows, y[rows], drawn), 0) for rows, drawn in draws]
    assert np.mean([e.low <= n_missed <= e.high for e in found]) >= 0.93


def test_the_model_narrows_an_audit_that_agrees_and_yields_to_one_that_does_not():
    rng = np.random.default_rng(0)
    draws = rng.normal(500, 25, 4000)

    def ends(hits):
        y = np.arange(400) < hits
        audit = audit_of(np.zeros(10_000), np.arange(400), y, np.full(400, 0.04))
        return np.quantile(with_audit(draws, audit, rng), [0.025, 0.975])

    # Two normal distributions: the audit's deviation is 10,000·√(0.05·0.95·0.96 / 400) = 107.
    assert_allclose(ends(20), 500 + np.array([-1.96, 1.96]) * (25**-2 + 107**-2) ** -0.5, atol=12)
    assert_allclose(ends(100), 10_000 * np.array(stats.binomtest(100, 400).proportion_ci()), 0.02)


def test_an_audit_of_all_the_rows_is_exact():
    y = np.arange(20) < 7
    count = audited_count(audit_of(np.full(20, 0.9), np.arange(20), y, np.ones(20)), 5)
    assert (count.value, count.low, count.high) == (12, 12, 12)

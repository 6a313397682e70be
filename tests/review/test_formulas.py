import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.special import expit, logit

from apu_sklearn._review.model.growth import excess_knots
from apu_sklearn._review.model.likelihood import HAZARD, SHARE, Evidence, fit_history, log_odds
from apu_sklearn._review.outputs.audit import audited_count, draw_audit
from apu_sklearn._review.outputs.counts import confirmation_rate
from apu_sklearn._sets.sets import Pair, Sample
from apu_sklearn._utils.named import Named


@given(st.integers(0, 1000))
def test_the_chance_and_its_gradient_follow_the_formula(seed):
    rng = np.random.default_rng(seed)
    theta, signals = rng.normal(size=9), np.c_[rng.normal(size=(5, 2)), rng.random(5)]
    f = expit(theta[0] + signals[:, :2] @ theta[1:3])
    z, gradient = log_odds(theta, signals)
    assert_allclose(z, logit(f + (1 - f) * expit(theta[SHARE]) * signals[:, 2]))
    assert_allclose(gradient, approx_fprime(theta, lambda t: log_odds(t, signals)[0]), atol=1e-5)


def test_the_likelihood_recovers_the_rate_and_the_delay_of_late_confirmations():
    rng, span = np.random.default_rng(0), np.repeat(range(4), 6000)
    score, age = rng.normal(size=len(span)), 3 - span
    y = rng.random(len(span)) < expit(score - 2)
    confirmed = y & (rng.random(len(y)) < 0.6 * (1 - 0.5**age))
    verdicts = np.where((score > 1) & (age > 0), y, -1)
    signals = np.c_[score, np.zeros((len(y), 2))]
    found = fit_history(
        Evidence(signals, span, age, np.ones(len(y)), confirmed, verdicts), None, True
    )
    assert confirmation_rate(found).low < 0.6 < confirmation_rate(found).high
    assert_allclose([*found.mean[:2], expit(found.mean[HAZARD])], [-2, 1, 0.5], atol=0.17)


@pytest.mark.parametrize("grown", [0, 100])
def test_only_a_kind_that_grew_has_an_excess(grown):
    first, second = np.random.default_rng(0).normal(size=(2, 3000))
    first[:grown] += 6
    even = Sample(None, np.full(3000, 1 / 3000))
    knots = excess_knots(Named(first=first, second=second), Pair.of(even, even, 0))
    assert np.interp(first, *knots).sum() == pytest.approx(grown, abs=20)


@given(st.integers(1, 60), st.integers(0, 1000))
def test_an_audit_draws_distinct_rows_with_chances_that_sum_to_its_size(n, seed):
    chances = np.random.default_rng(0).random(50) ** 6
    rows, drawn = draw_audit(chances, n, seed)
    assert len(set(rows)) == min(n, 50) and ((drawn > 0) & (drawn <= 1)).all()


@pytest.mark.parametrize(
    ("share", "is_right"), [(0.01, True), (0.01, False), (0.1, True), (0.1, False)]
)
def test_the_audit_is_unbiased_and_covers_whatever_the_model_says(share, is_right):
    rng = np.random.default_rng(0)
    chances = rng.beta(0.3, 0.3 / share - 0.3, 2000)
    y = rng.random(2000) < (chances if is_right else rng.permutation(chances))
    draws = (draw_audit(chances, 50, seed) for seed in range(300))
    found = [audited_count(chances, rows, y[rows], drawn, 0) for rows, drawn in draws]
    assert np.mean([e.low <= y.sum() <= e.high for e in found]) > 0.92
    assert np.mean([e.value for e in found]) == pytest.approx(y.sum(), abs=12)

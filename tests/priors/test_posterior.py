"""The posterior over the priors, on scores that are drawn from its own model."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, logit

from apu_sklearn._linear.held_out import Estimate
from apu_sklearn._utils.types import Named
from apu_sklearn._validation.sets import Sample
from apu_sklearn.priors._growth import Split, _slope
from apu_sklearn.priors._likelihoods import SourceLikelihood, target_likelihood
from apu_sklearn.priors._posterior import (
    Candidates,
    GrowthSums,
    Posterior,
    joint_posterior,
    source_posterior,
)

AUTO = Candidates.of("auto")


def uniform(scores):
    return Sample(None, np.full(len(scores), 1 / len(scores)))


def mixture(rng, n, share, distance):
    return rng.normal(size=n) + distance * (rng.random(n) < share)


def source(rng, a, distance, n_P=300, n_U=2000):
    scores = Named(P=mixture(rng, n_P, 1, distance), U_tr=mixture(rng, n_U, a, distance))
    return SourceLikelihood.fit(scores, scores.map(uniform)), scores


def target(rng, growth, distance, drift=0.0, n=2000):
    """Return the sums for a U_te whose old rows are, by the share `drift`, of their top third."""
    top = stats.norm.ppf(rng.uniform(2 / 3, 1, n))
    old = np.where(rng.random(n) < drift, top, rng.normal(size=n))
    U_te = np.where(rng.random(n) < growth, rng.normal(distance, size=n), old)
    scores = Named(U_tr=rng.normal(size=n), U_te=U_te)
    return GrowthSums.of(target_likelihood(scores, *scores.map(uniform), distance))


def given_a(a, sums, b=AUTO, removed=None):
    return joint_posterior(Candidates.of(a), np.ones(1), b, sums, removed or a, 1.0)


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


def test_intervals_hold_and_estimates_are_near_on_draws_from_the_model():
    rng, found = np.random.default_rng(0), []
    for _ in range(30):
        a, distance = expit(rng.normal(logit(0.1), 1.2)), rng.uniform(1.5, 4)
        b, drift = expit(rng.normal(logit(a), 0.6)), rng.choice([0, 0, 0.4])
        posterior = source_posterior(AUTO, source(rng, a, distance)[0])
        # The negatives are the true ones, so `removed` is a.
        both = joint_posterior(AUTO, posterior, AUTO, target(rng, b, distance, drift), a, 1.0)
        found += [(both.prior_tr, a), (both.prior_te, b)]
    for own in (found[::2], found[1::2]):
        assert np.mean([holds(*pair) for pair in own]) >= 0.9
        assert np.median([abs(np.log(estimate.value / truth)) for estimate, truth in own]) < 0.25


@pytest.mark.parametrize("a", [0.03, 0.3, 0.7])
def test_where_the_classes_part_only_the_binomial_error_is_left(a):
    likelihood, scores = source(np.random.default_rng(0), a, 12, n_P=2000)
    found, share = AUTO.estimate(source_posterior(AUTO, likelihood)), np.mean(scores.U_tr > 6)
    error = np.sqrt(a * (1 - a) / 2000)
    assert found.value == pytest.approx(share, abs=error)
    assert 1.5 * error < found.high - found.value < 4 * error


def test_useless_scores_leave_the_population_of_priors():
    likelihood, _ = source(np.random.default_rng(0), 0.5, 0, n_P=100)
    found = AUTO.estimate(source_posterior(AUTO, likelihood))
    assert found.low < 0.02 and 0.05 < found.value < 0.2 and found.high > 0.5


def test_a_rows_probability_is_that_of_bayes_rule():
    likelihood, scores = source(np.random.default_rng(0), 0.3, 2.5, 3000, 6000)
    found = likelihood.probabilities(AUTO.log_odds, source_posterior(AUTO, likelihood)).U_tr
    expected = expit(logit(0.3) + 2.5 * scores.U_tr - 2.5**2 / 2)
    assert np.mean(np.abs(found - expected)) < 0.025


@pytest.mark.parametrize(("b", "drift"), list(product([0.05, 0.4], [0, 0.5])))
def test_growth_is_told_from_a_change_of_mix(b, drift):
    found = given_a(0.1, target(np.random.default_rng(0), b, 4, drift))
    assert found.growth == pytest.approx(b, abs=0.04)
    assert found.shift == ("remixed" if drift else "none")
    assert holds(found.prior_te, b)


@pytest.mark.parametrize(
    ("kind", "left", "shift", "b"),
    [
        (0.07, 0, "remixed", 0.05),
        (0.15, 0, "remixed", 0.05),
        (0.4, 0, "remixed", 0.05),
        (0.07, 0.6, "none", 0.4),
    ],
)
def test_growth_is_no_surge_once_a_kind_of_negative_has_gone(kind, left, shift, b):
    """The lowest share `kind` of the negatives shrinks by the factor `left`, and 40% are new."""
    rng, n = np.random.default_rng(0), 4000
    old = stats.norm.ppf(rng.uniform(kind * (rng.random(n) >= left), 1))
    U_te = np.where(rng.random(n) < 0.4, rng.normal(4, size=n), old)
    scores = Named(U_tr=rng.normal(size=n), U_te=U_te)
    found = given_a(0.05, GrowthSums.of(target_likelihood(scores, *scores.map(uniform), 4)))
    assert found.shift == shift and found.prior_te.value == pytest.approx(b, abs=0.03)


def test_a_target_that_is_all_new_leaves_b_near_a():
    found = given_a(0.1, target(np.random.default_rng(0), 1, 8))
    assert found.shift == "new" and found.prior_te.value == pytest.approx(0.1, abs=0.03)


def test_negatives_that_were_taken_out_of_the_source_are_no_growth():
    # 1 − b = (1 − m)·(1 − a)/(1 − removed) = 0.5 · 0.8/0.6.
    found = given_a(0.2, target(np.random.default_rng(0), 0.5, 6, n=20_000), removed=0.4)
    assert found.prior_te.value == pytest.approx(1 / 3, abs=0.02)


def test_a_stated_prior_says_how_much_of_the_growth_is_positive():
    found = given_a(0.1, target(np.random.default_rng(0), 0.5, 6), Candidates.of(0.1))
    assert found.prior_te == Estimate.exactly(0.1)
    assert found.positive_share == pytest.approx(0.2, abs=0.03) and found.is_growth_misleading


def test_labels_alone_give_the_binomial_interval():
    labeled = Estimate.from_deviation(0.3, np.sqrt(0.3 * 0.7 / 400))
    candidates = Candidates.of("auto", labeled)
    weights = np.exp(candidates.log_likelihood - candidates.log_likelihood.max())
    found = candidates.estimate(weights / weights.sum())
    assert_allclose([found.low, found.high], stats.beta(120, 280).interval(0.95), atol=0.003)


SUMS = target(np.random.default_rng(0), 0.3, 4)


@given(st.floats(0, 0.99), st.floats(1e-4, 1))
def test_the_estimate_and_its_interval_stay_within_any_range(low, width):
    high = min(low + width, 1)
    found = given_a(0.2, SUMS, Candidates.of((low, high))).prior_te
    assert low <= found.low <= found.value <= found.high <= high and 0 < found.value < 1


@pytest.mark.parametrize(
    ("drift", "deviation", "slope"), [(1, 0, 1), (1, 0.25, 0.8), (1, 1, 0.5), (0.5, 1, 1)]
)
def test_after_drift_the_log_odds_shrink_as_far_as_the_prior_is_loose(drift, deviation, slope):
    b = Estimate(*expit(-2 + deviation * stats.norm.ppf([0.5, 0.025, 0.975])))
    assert _slope(Posterior(b, b, 0.3, drift=drift)) == pytest.approx(slope, abs=1e-3)


@given(st.integers(0, 1000), st.floats(0.02, 0.6), st.floats(0.05, 0.95), st.floats(0.7, 1))
def test_the_joined_probabilities_average_to_the_prior(seed, b, known, weight):
    f, h = 3 * np.random.default_rng(seed).normal(size=(2, 200))
    offsets = Split(b, known * b, weight, 0.6).offsets(f, h, np.full(200, 1 / 200))
    f, h = expit(0.6 * f + offsets[0]), expit(0.6 * h + offsets[1])
    assert f.mean() == pytest.approx(known * b)
    assert np.mean(f + (1 - f) * weight * h) == pytest.approx(b)

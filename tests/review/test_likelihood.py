import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, sparse, stats
from scipy.optimize import approx_fprime
from scipy.special import expit, logit

from apu_sklearn._review.counting.timing import Regime, Timing
from apu_sklearn._review.counting.weights import fit_weights, outcomes_of, window_prior
from apu_sklearn._review.model import chances
from apu_sklearn._review.model.backtest import Evidence
from apu_sklearn._review.model.chances import Coefficients, Scores
from apu_sklearn._review.model.laplace import Gaussian, Outcomes, approximate_posterior


@given(st.integers(0, 1000))
def test_the_chance_and_its_gradient_follow_the_formula(seed):
    rng = np.random.default_rng(seed)
    theta, scores = rng.normal(size=4), Scores(rng.normal(size=(5, 2)), rng.random(5))
    parameters, f = Coefficients.from_vector(theta), expit(theta[0] + scores.members @ theta[1:3])
    p = f + (1 - f) * expit(theta[3]) * scores.excess
    assert_allclose(chances.log_odds(parameters, scores), logit(p))
    assert_allclose(chances.known_share(parameters, scores), f / p)
    numerical = approx_fprime(
        theta, lambda t: chances.log_odds(Coefficients.from_vector(t), scores)
    )
    assert_allclose(chances.log_odds_gradient(parameters, scores), numerical, atol=1e-5)


def random_evidence(rng, n=40):
    window, verdicts = np.arange(n) % 3, rng.choice([-1, 0, 1], n)
    scores = Scores(rng.normal(size=(n, 2)), rng.random(n))
    confirmed = (rng.random(n) < 0.4) & (verdicts != 0)
    return Evidence(scores, window, window, rng.uniform(1, 3, n), confirmed, verdicts)


def timing_of(at_once, arrived):
    """The shares that have come by each close and by now, and one shift of their hazards."""
    close, now = (
        np.log(-np.log1p(-np.clip(F, 1e-9, 1))) for F in np.broadcast_arrays(at_once, arrived)
    )
    ones = np.ones((len(now), 1))
    return Timing(now, ones, close, ones, [Regime(1.0, np.zeros(1), np.full(1, 0.1))])


def direct_sum(evidence, theta):
    (rate, new_rate, stopped, shift), total = theta[12:], 0
    for i, window in enumerate(evidence.window):
        level, *weights, share = theta[4 * window : 4 * window + 4]
        f = expit(level + evidence.scores.members[i] @ weights)
        new = (1 - f) * expit(share) * evidence.scores.excess[i]
        early, arrived = 1 - np.array([0.8, (0.1, 0.4, 0.8)[window]]) ** np.exp(shift)
        ever, if_reviewed = (
            expit(c) * f + expit(c + new_rate) * new for c in (rate, rate + stopped)
        )
        # The last window's verdicts are not the likelihood's to count.
        verdict, is_open = evidence.verdicts[i] if window < 2 else -1, 1 - ever * early
        term = stats.bernoulli.logpmf(evidence.confirmed[i], ever * arrived)
        if verdict != -1:
            open_case = f + new - ever * early
            term = np.log(is_open) + 0.4 * stats.bernoulli.logpmf(verdict, open_case / is_open)
        if verdict == 1:
            late = if_reviewed * (arrived - early) / open_case
            term += stats.bernoulli.logpmf(evidence.confirmed[i], late)
        total += evidence.counts[i] * term
    return total


@pytest.mark.parametrize("seed", range(3))
def test_the_likelihood_equals_a_direct_sum_and_its_gradient_a_numerical_one(seed):
    rng = np.random.default_rng(seed)
    evidence, theta = random_evidence(rng), rng.normal(0, 0.5, 16)
    outcomes = outcomes_of(evidence, timing_of(0.2, [0.9, 0.6, 0.2]))
    assert outcomes.log_likelihood(theta) == pytest.approx(direct_sum(evidence, theta), rel=1e-6)
    gradient, _ = outcomes.gradient_and_information(theta)
    assert_allclose(gradient, approx_fprime(theta, outcomes.log_likelihood), atol=1e-3)


def test_the_windows_prior_walks_in_the_level_and_not_in_the_share():
    prior = window_prior(3, 3)
    assert_allclose(prior.mean, [-3, 0.5, 0.5, 0.15, -1.5] * 3)

    def variance_of_change(parameter, first, second):
        own = np.ix_(*[[5 * first + parameter, 5 * second + parameter]] * 2)
        return np.array([1, -1]) @ prior.covariance[own] @ [1, -1]

    assert_allclose([variance_of_change(0, 0, 1), variance_of_change(0, 0, 2)], [0.0324, 0.0648])
    assert_allclose([variance_of_change(4, 0, 1), variance_of_change(4, 0, 2)], 2 * 1.5**2)
    assert_allclose(prior.covariance[0, [0, 1, 5]], [2.5**2, 0, 2.5**2])


def test_laplaces_method_agrees_with_an_integral():
    design = sparse.csr_matrix([[1.0], [2.0]])
    outcomes = Outcomes(lambda z: expit(z), {"z": design}, np.array([0.3, 0.2]), np.array([80, 50]))
    prior = Gaussian(np.array([0.5]), np.array([[0.25]]))
    found = approximate_posterior(outcomes, prior, np.array([4.0]))
    z = np.linspace(-3, 3, 2001)
    density = expit(z) ** 24 * expit(-z) ** 56 * expit(2 * z) ** 10 * expit(-2 * z) ** 40
    density *= stats.norm.pdf(z, 0.5, 0.5)
    mass = integrate.trapezoid(density, z)
    mean = np.average(z, weights=density)
    assert found.log_evidence == pytest.approx(np.log(mass), abs=0.02)
    assert found.posterior.mean.item() == pytest.approx(mean, abs=0.01)
    variance = np.average((z - mean) ** 2, weights=density)
    assert found.posterior.covariance.item() == pytest.approx(variance, rel=0.03)


def test_draws_have_their_distributions_moments():
    gaussian = Gaussian(np.array([1.0, -2]), np.array([[4.0, 1], [1, 0.5]]))
    draws = gaussian.draws(20_000)
    assert_allclose(draws.mean(axis=0), gaussian.mean)
    assert_allclose(np.cov(draws.T), gaussian.covariance, rtol=0.05)


def drawn_from_the_model(at_once=0.0, reviews_stop_cases=False):
    rng, window = np.random.default_rng(0), np.repeat(range(4), 6000)
    score, age = rng.normal(size=len(window)), 3 - window
    y = rng.random(len(window)) < expit(score - 2)
    is_ever, delay = y & (rng.random(len(y)) < 0.6), rng.random(len(y))
    verdicts = np.where((score > 1) & (age > 0) & ~(is_ever & (delay < at_once)), y, -1)
    confirmed = is_ever & (delay < 1 - (1 - at_once) * 0.5**age)
    confirmed &= ~(reviews_stop_cases & (verdicts == 1))
    scores = Scores(np.c_[score, np.zeros(len(y))], np.zeros(len(y)))
    timing = timing_of(at_once, 1 - (1 - at_once) * 0.5 ** np.arange(3.0, -1, -1))
    return Evidence(scores, window, window, np.ones(len(y)), confirmed, verdicts), timing


@pytest.mark.parametrize(("at_once", "stopped"), [(0, False), (0.3, False), (0, True)])
def test_the_parameters_are_recovered_from_data_drawn_from_the_model(at_once, stopped):
    posterior, unconfirmed = fit_weights(*drawn_from_the_model(at_once, stopped), None)
    found = Coefficients.from_vector(posterior.mean)
    # Without the reviewed cases' confirmations, less is known of the level.
    assert_allclose([found.level, *found.known_weights], [-2, 1], atol=0.25 if stopped else 0.17)
    assert unconfirmed == pytest.approx(np.log(1 - 0.6 * at_once), abs=0.04)


def test_a_stated_rate_is_kept():
    unconfirmed = fit_weights(*drawn_from_the_model(0.3), 0.4)[1]
    assert unconfirmed == pytest.approx(np.log(1 - 0.4 * 0.3), abs=0.025)


def test_rows_that_were_open_at_their_close_have_only_the_later_delays():
    later = timing_of(0.2, [0.6, 0.2]).after_close()
    assert_allclose(
        -np.expm1(-np.exp([later.offset, later.close_offset])), [[0.5, 0], [0, 0]], atol=1e-9
    )


def test_a_step_that_overshoots_is_halved():
    """The design is so steep that a whole step leaps over the mode, at which the chance is 0.3."""
    designs = {"z": sparse.csr_matrix([[40.0]])}
    outcomes = Outcomes(lambda z: expit(z)[None], designs, np.array([[0.3]]), np.array([[1000.0]]))
    found = approximate_posterior(outcomes, Gaussian(np.zeros(1), np.eye(1)), np.array([0.2]))
    assert expit(40 * found.posterior.mean[0]) == pytest.approx(0.3, abs=0.002)

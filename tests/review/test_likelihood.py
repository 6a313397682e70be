import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, sparse, stats
from scipy.optimize import approx_fprime
from scipy.special import expit, logit

from apu_sklearn._review.model import chances
from apu_sklearn._review.model.chances import Parameters, Scores
from apu_sklearn._review.model.laplace import Gaussian, Outcomes, approximate_posterior
from apu_sklearn._review.model.likelihood import Evidence, fit_parameters, outcomes_of, window_prior


@given(st.integers(0, 1000))
def test_the_chance_and_its_gradient_follow_the_formula(seed):
    rng = np.random.default_rng(seed)
    theta, scores = rng.normal(size=9), Scores(rng.normal(size=(5, 2)), rng.random(5))
    parameters, f = Parameters.from_vector(theta), expit(theta[0] + scores.members @ theta[1:3])
    p = f + (1 - f) * expit(theta[3]) * scores.excess
    assert_allclose(chances.log_odds(parameters, scores), logit(p))
    assert_allclose(chances.known_share(parameters, scores), f / p)
    numerical = approx_fprime(theta, lambda t: chances.log_odds(Parameters.from_vector(t), scores))
    assert_allclose(chances.log_odds_gradient(parameters, scores), numerical, atol=1e-5)


def random_evidence(rng, n=40):
    window, verdicts = np.arange(n) % 3, rng.choice([-1, 0, 1], n)
    scores = Scores(rng.normal(size=(n, 2)), rng.random(n))
    confirmed = (rng.random(n) < 0.4) & (verdicts != 0)
    return Evidence(scores, window, 2 * (2 - window), rng.uniform(1, 3, n), confirmed, verdicts)


def direct_sum(evidence, theta):
    rate, new_rate, reviewed_rate, at_once, hazard = theta[12:]
    total = 0
    for i, window in enumerate(evidence.window):
        level, *weights, share = theta[4 * window : 4 * window + 4]
        f = expit(level + evidence.scores.members[i] @ weights)
        new = (1 - f) * expit(share) * evidence.scores.excess[i]
        later = sum(expit(hazard) * expit(-hazard) ** k for k in range(evidence.age[i]))
        arrived = expit(at_once) + (1 - expit(at_once)) * later
        # The last window's verdicts are not the likelihood's to count.
        verdict = evidence.verdicts[i] if window < 2 else -1
        c = rate + reviewed_rate * (verdict == 1)
        confirmed = (expit(c) * f + expit(c + new_rate) * new) * arrived
        term = 0 if verdict == -1 else 0.4 * stats.bernoulli.logpmf(verdict, f + new)
        if verdict != 0:
            chance = confirmed / (f + new) if verdict == 1 else confirmed
            term += stats.bernoulli.logpmf(evidence.confirmed[i], chance)
        total += evidence.counts[i] * term
    return total


@pytest.mark.parametrize("seed", range(3))
def test_the_likelihood_equals_a_direct_sum_and_its_gradient_a_numerical_one(seed):
    rng = np.random.default_rng(seed)
    evidence, theta = random_evidence(rng), rng.normal(size=17)
    outcomes = outcomes_of(evidence)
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
    verdicts = np.where((score > 1) & (age > 0), y, -1)
    confirmed = y & (rng.random(len(y)) < 0.6 * (1 - (1 - at_once) * 0.5**age))
    confirmed &= ~(reviews_stop_cases & (verdicts == 1))
    scores = Scores(np.c_[score, np.zeros(len(y))], np.zeros(len(y)))
    return Evidence(scores, window, age, np.ones(len(y)), confirmed, verdicts)


@pytest.mark.parametrize(("at_once", "stopped"), [(0, False), (0.3, False), (0, True)])
def test_the_parameters_are_recovered_from_data_drawn_from_the_model(at_once, stopped):
    posterior = fit_parameters(drawn_from_the_model(at_once, stopped), None, True)
    found = Parameters.from_vector(posterior.mean)
    # Without the reviewed cases' confirmations, less is known of the level.
    assert_allclose([found.level, *found.known_weights], [-2, 1], atol=0.25 if stopped else 0.17)
    assert_allclose(
        expit([found.rate, found.at_once, found.hazard]), [0.6, at_once, 0.5], atol=0.16
    )
    assert (found.reviewed_rate < -3) if stopped else (abs(found.reviewed_rate) < 0.05)


def test_a_stated_rate_is_kept_and_with_no_delay_every_confirmation_has_come():
    found = Parameters.from_vector(fit_parameters(drawn_from_the_model(), 0.4, False).mean)
    assert_allclose(expit([found.rate, found.at_once]), [0.4, 1], atol=0.02)


def test_a_step_that_overshoots_is_halved():
    """The design is so steep that a whole step leaps over the mode, at which the chance is 0.3."""
    designs = {"z": sparse.csr_matrix([[40.0]])}
    outcomes = Outcomes(lambda z: expit(z)[None], designs, np.array([[0.3]]), np.array([[1000.0]]))
    found = approximate_posterior(outcomes, Gaussian(np.zeros(1), np.eye(1)), np.array([0.2]))
    assert expit(40 * found.posterior.mean[0]) == pytest.approx(0.3, abs=0.002)

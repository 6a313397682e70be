import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg
from scipy.optimize import approx_fprime, fsolve
from scipy.spatial.distance import cdist
from scipy.special import expit, logit

from apu_sklearn._review.model.chances import Scores
from apu_sklearn._review.model.laplace import Gaussian
from apu_sklearn._review.model.posterior import Posterior, Rows, column_scales

RNG = np.random.default_rng(0)
ROWS = Rows(RNG.normal(size=(40, 2)), Scores(RNG.normal(size=(40, 2)), RNG.random(40) ** 3))
ROWS = ROWS._replace(groups=np.where(np.arange(40) % 5, -1, 0))
# Half of the cases are confirmed, four in five of them at once.
THETA = np.array([-0.5, 0.8, 0.2, 0.3])
UNCONFIRMED = np.log(1 - 0.5 * 0.8)
SCALES = np.array([[1.0, 0.2], [0.3, 0.9]])
PRIOR = Posterior.before_verdicts(
    Gaussian(THETA, 0.05 * (np.eye(4) + 1)), SCALES, ROWS, unconfirmed_offset=UNCONFIRMED
)
REVIEWED, Y = ROWS.take(slice(25)), (RNG.random(25) < 0.5).astype(int)


def known_and_whole(theta):
    f = expit(theta[0] + ROWS.scores.members @ theta[1:3])
    return f, f + (1 - f) * expit(theta[3]) * ROWS.scores.excess


@pytest.fixture(scope="module")
def textbook():
    """Laplace's method for a Gaussian process classifier, in the space of the log-odds."""
    f, p = known_and_whole(THETA)
    J, s = approx_fprime(THETA, lambda t: logit(known_and_whole(t)[1])), 2.5 * (1 - f / p)
    known, new = (np.exp(-cdist(ROWS.Z * c, ROWS.Z * c, "sqeuclidean")) for c in SCALES)
    K = J @ PRIOR.prior.covariance @ J.T + 0.8 * known + np.outer(s, s) * new
    # The group holds four times the rows of a small one.
    effect = (ROWS.groups == 0) * max(1 - logit(p[::5]).mean(), 1) / 2 / np.sqrt(4)
    K += np.outer(effect, effect)

    def chance(a):
        return expit(logit(p[:25]) + K[:25, :25] @ a + UNCONFIRMED)

    a = fsolve(lambda a: Y - chance(a) - a, np.zeros(25))
    noise = np.diag(1 / (chance(a) * (1 - chance(a))))
    covariance = K - K[:, :25] @ linalg.solve(K[:25, :25] + noise, K[:25])
    return logit(p), K, logit(p) + K[:, :25] @ a, covariance


def test_before_any_verdict_it_is_the_prior(textbook):
    for posterior in (PRIOR, PRIOR.learn(ROWS.take(slice(0)), Y[:0])):
        assert_allclose(posterior.log_odds(ROWS), textbook[0])
        assert_allclose(posterior.covariance(ROWS), textbook[1], atol=1e-5)


def test_after_verdicts_it_is_the_textbooks_gaussian_process(textbook):
    posterior = PRIOR.learn(REVIEWED, Y)
    assert_allclose(posterior.log_odds(ROWS), textbook[2], atol=2e-3)
    assert_allclose(posterior.covariance(ROWS), textbook[3], atol=2e-3)


def test_leave_one_out_is_close_to_real_refits():
    posterior = PRIOR.learn(REVIEWED, Y)
    others = [np.arange(25) != i for i in range(25)]
    refits = [PRIOR.learn(REVIEWED.take(k), Y[k]).log_odds(REVIEWED.take(~k))[0] for k in others]
    assert np.abs(posterior.log_odds(REVIEWED) - refits).mean() > 0.25
    assert np.abs(posterior.leave_one_out(REVIEWED, Y) - refits).mean() < 0.02


def test_the_scales_put_two_random_rows_at_a_squared_distance_of_two():
    Z = np.random.default_rng(0).normal(size=(300, 3)) * [1, 5, 2]
    (scales,) = column_scales(np.array([[0.8, 0.2, 0]]), Z)
    assert cdist(Z * scales, Z * scales, "sqeuclidean").mean() == pytest.approx(2)
    assert_allclose(scales / scales[1], [2, 1, 0])

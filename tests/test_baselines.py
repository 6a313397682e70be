import numpy as np
import pytest
from helpers import error, may_warn, sets_of, shift_task
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit
from scipy.stats import norm

import apu_sklearn as apu
from apu_sklearn._baselines._puc import fit_relative_ratios
from apu_sklearn._validation.arguments import read_fit_input

UPU = {"loss": "squared", "correction": "none", "calibration": None}


def covariate_shift(rng, n, centre):
    """A parabola divides the classes, so the best line depends on where the rows lie."""
    X = rng.normal([centre, 1], [1 if centre < 0 else 0.5, 1.5], (n, 2))
    return X, X[:, 1] > X[:, 0] ** 2


@pytest.mark.parametrize("seed", range(2))
def test_puc_beats_unweighted_upu_under_covariate_shift(seed):
    rng = np.random.default_rng(seed)
    (pool, positive), (U_tr, _) = covariate_shift(rng, 4000, -0.3), covariate_shift(rng, 3000, -0.3)
    (U_te, _), (X, y) = covariate_shift(rng, 1000, 1), covariate_shift(rng, 5000, 1)
    P, a = pool[positive], positive.mean()
    puc = apu.PUcClassifier(prior_tr=a, kernel="linear", random_state=0).fit(P, U_tr, U_te)
    upu = apu.PUClassifier(prior=a, kernel="linear", random_state=0, **UPU).fit(P, U_tr)
    assert puc.score(X, y) > upu.score(X, y) + 0.04


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_puc_without_weighting_points_the_same_way_as_upu(container):
    task = shift_task(target_centers=[[2, 5]])
    common = {"kernel": "linear", "alpha": 1e-6, "random_state": 0}
    puc = apu.PUcClassifier(prior_tr=0.5, eta=1, **common).fit(*map(container, sets_of(task)))
    upu = apu.PUClassifier(prior=0.5, tol=1e-12, **UPU, **common).fit(task.P, task.U_tr)
    ours, expected = (np.r_[m.coef_[0], m.intercept_] for m in (puc, upu))
    assert_allclose(ours / np.linalg.norm(ours), expected / np.linalg.norm(expected), atol=5e-3)


def test_relative_density_ratio_of_two_gaussians():
    rng = np.random.default_rng(0)
    source, target = rng.normal(0, 1, (3000, 1)), rng.normal(1, 1, (3000, 1))
    sets = read_fit_input(source, source, [target]).numeric().sets(0, 3)
    x = np.linspace(-0.5, 2, 20)
    expected = 2 * norm.pdf(x, 1) / (norm.pdf(x, 1) + norm.pdf(x))
    assert_allclose(fit_relative_ratios(sets, [0.5], 3)[0](x[:, None]), expected, atol=0.12)


@pytest.mark.parametrize("seed", range(2))
def test_pusb_beats_nnpu_under_selection_bias(seed):
    task = shift_task(
        2000, seed, source_centers=[[1, 0]], target_centers=[[1, 0]], negative_centers=[[-1, 0]]
    )
    P = task.P[np.random.default_rng(seed).random(2000) < expit(2 * task.P[:, 0]) ** 20]
    common = {"prior": 0.5, "kernel": "linear", "random_state": 0}
    with may_warn("not feasible"):
        pusb = apu.PUSBClassifier(**common).fit(P, task.U_tr)
    nnpu = apu.PUClassifier(loss="logistic", correction="nn", calibration=None, **common)
    with pytest.warns(UserWarning, match="not feasible"):
        nnpu.fit(P, task.U_tr)
    assert pusb.predict(task.U_tr).mean() == pytest.approx(0.5, abs=0.001)
    assert error(pusb, task) < norm.cdf(-1) + 0.015
    assert error(pusb, task) < error(nnpu, task) - 0.01


@pytest.mark.parametrize("kind", [apu.PUClassifier, apu.PUSBClassifier])
def test_two_set_classifiers_estimate_their_prior_and_refuse_a_third_set(kind):
    task = shift_task(prior_tr=0.3)
    model = kind(kernel="linear", random_state=0).fit(*apu.stack(task.P, task.U_tr))
    assert model.prior_ == pytest.approx(task.y_tr.mean(), abs=0.04)
    with pytest.raises(ValueError, match="U_te"):
        model.fit(*sets_of(task))

from functools import partial

import numpy as np
import pytest
from helpers import quick_purr, sets_of, shift_task
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import approx_fprime, rosen, rosen_der
from sklearn.metrics.pairwise import rbf_kernel

from apu_sklearn._linear import solver as lbfgs
from apu_sklearn._linear.design import Design
from apu_sklearn._linear.feature_maps import FeatureGrid
from apu_sklearn._linear.objective import Objective
from apu_sklearn._validation.arguments import read_fit_input
from apu_sklearn.risks import _formulas


def objective_of(tables, loss, kernel="linear", sample_weight=None, streamed=False, for_one=False):
    sets = read_fit_input(*tables[:2], tables[2:], sample_weight).numeric().sets(0, 3)
    feature_map = FeatureGrid.build(sets, kernel, 0.3, 8).usual[0]
    design = feature_map.design_for_one(sets) if for_one else feature_map.design(sets)
    if streamed:
        design = Design(sets, design.features, design.basis)
    risk = _formulas.Risk(partial(_formulas.purr, a=0.4, b=0.3), loss, "abs")
    objective = Objective(design, risk, sets.weights.map(np.atleast_2d), np.array([0.01]), 1e-3)
    return lambda x: [part[0] for part in objective(x[None], np.array([0]))], design


def test_each_problem_of_a_batch_reaches_its_own_minimum():
    centres = np.random.default_rng(0).normal(size=(5, 2))

    def function(x, problems):
        values = np.array([rosen(row) for row in x - centres[problems]])
        return values, np.array([rosen_der(row) for row in x - centres[problems]]), values

    found = lbfgs.minimize(function, np.zeros((5, 2)), np.ones((5, 2)), max_iter=500, tol=1e-12)
    assert found.converged.all()
    assert_allclose(found.x, centres + 1, atol=1e-4)
    assert all(np.all(np.diff(trace) <= 0) for trace in found.traces)


@given(
    seed=st.integers(0, 10**6),
    loss=st.sampled_from(["sigmoid", "logistic", "squared"]),
    kernel=st.sampled_from(["linear", "rbf"]),
    container=st.sampled_from([np.asarray, sparse.csr_matrix]),
    streamed=st.booleans(),
)
def test_objective_gradient_is_its_numerical_derivative(seed, loss, kernel, container, streamed):
    rng = np.random.default_rng(seed)
    tables = [container(rng.normal(s, size=(12, 3))) for s in range(3)]
    objective, design = objective_of(tables, loss, kernel, rng.random(36), streamed)
    x = rng.normal(size=len(design.basis.variances) + 1)
    assert_allclose(objective(x)[1], approx_fprime(x, lambda x: objective(x)[0]), atol=1e-4)


def test_turning_the_points_gives_the_objective_of_turning_the_rows():
    rng = np.random.default_rng(0)
    tables = [rng.normal(s, size=(12, 3)) for s in range(3)]
    held, design = objective_of(tables, "logistic", "rbf")
    unturned, _ = objective_of(tables, "logistic", "rbf", for_one=True)
    x = rng.normal(size=len(design.basis.variances) + 1)
    assert_allclose(np.hstack(unturned(x)), np.hstack(held(x)))


@given(seed=st.integers(0, 10**6))
def test_integer_weights_give_the_objective_of_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    tables, counts = rng.normal(size=(3, 30, 1)), rng.integers(0, 4, (3, 30))
    weighted, _ = objective_of(list(tables), "sigmoid", sample_weight=counts.ravel())
    repeated, _ = objective_of(
        [np.repeat(X, c, axis=0) for X, c in zip(tables, counts, strict=True)], "sigmoid"
    )
    x = rng.normal(size=2)
    for ours, expected in zip(weighted(x), repeated(x), strict=True):
        assert_allclose(ours, expected, atol=1e-10)


def row_factors(sizes, a, b):
    """Up to a constant, the uncorrected squared PURR risk is Ute[g²]/4 + Σ factor·g."""
    return np.repeat(np.array([-(1 - b) * a / (1 - a), (1 - b) / (1 - a), -0.5]) / sizes, sizes)


EXACT = {"loss": "squared", "correction": "none", "calibration": None, "tol": 1e-13, "alpha": 0.05}


def test_linear_squared_risk_reaches_its_closed_form():
    tables = [X[:, :1] for X in sets_of(shift_task(100))]
    x = np.concatenate(tables)[:, 0]
    Z = np.c_[(x - x.mean()) / x.std(), np.ones(300)]
    hessian = Z[200:].T @ Z[200:] / 200 + np.diag([0.05, 0])
    expected = Z @ np.linalg.solve(hessian, -row_factors([100] * 3, 0.4, 0.3) @ Z)
    model = quick_purr(prior_tr=0.4, prior_te=0.3, **EXACT).fit(*tables)
    assert_allclose(model.decision_function(x[:, None]), expected, atol=1e-5)


def test_kernel_model_is_exact_on_small_data():
    tables = sets_of(shift_task(20))
    X = np.vstack(tables)
    centring = np.eye(60) - 1 / 60
    K = centring @ rbf_kernel(X, gamma=0.7) @ centring
    values, vectors = np.linalg.eigh(K / K.diagonal().mean())
    Z = np.c_[vectors * np.sqrt(values.clip(0)), np.ones(60)]
    hessian = Z[40:].T @ Z[40:] / 40 + np.diag([0.05] * 60 + [0])
    expected = Z @ np.linalg.solve(hessian, -row_factors([20] * 3, 0.5, 0.5) @ Z)
    with pytest.warns(UserWarning, match="negatives are too few"):
        model = quick_purr(kernel="rbf", gamma=0.7, **EXACT).fit(*tables)
    assert model.gamma_ == pytest.approx(0.7)
    assert_allclose(model.decision_function(X), expected, atol=1e-4)


@pytest.mark.parametrize("bad", [np.nan, -np.inf])
@pytest.mark.parametrize("at_start", [False, True])
@pytest.mark.filterwarnings("ignore:invalid value encountered in subtract")
def test_an_objective_that_is_not_finite_has_not_converged(bad, at_start):
    def function(x, problems):
        values = np.where(x.any(axis=1) | at_start, bad, 1.0)
        return values, np.ones_like(x), values

    found = lbfgs.minimize(function, np.zeros((1, 2)), np.ones((1, 2)), max_iter=50, tol=1e-4)
    assert not found.converged.any()

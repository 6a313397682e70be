import numpy as np
import pandas as pd
import pytest
from helpers import PRIORS, error, gaussian_task, name_of, quick_purr, sets_of
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import average_precision_score

import apu_sklearn as apu
from apu_sklearn._linear.feature_maps import Embeddings
from apu_sklearn._linear.scaling import fit_ranks, fit_units
from apu_sklearn._validation.arguments import read_fit_input

TASK = gaussian_task()
KERNEL = quick_purr(kernel="auto", alpha="auto", n_components=100)
MODELS = [
    quick_purr(),
    KERNEL,
    quick_purr(kernel="rbf", gamma=0.1, n_components=900),
    apu.PUcClassifier(prior_tr=0.5, cv=2, random_state=0),
    apu.AutoAPUClassifier(cv=2, random_state=0),
]


@pytest.mark.parametrize("model", MODELS, ids=name_of)
def test_one_huge_cell_does_no_harm_and_finite_rows_get_finite_scores(model):
    task = gaussian_task(target_centers=[[4, 0, 0]]) if "PUc" in name_of(model) else TASK
    P, U_tr, U_te = (X.copy() for X in sets_of(task))
    U_tr[0, 2], U_te[0, 2] = 1e12, -1e300
    model = clone(model).fit(P, U_tr, U_te)
    assert error(model, task) < 0.08
    for dtype in (np.float32, np.float64):
        extreme = np.finfo(dtype).max * np.array([[0, 0, 1], [1, -1, 1], [-1, 1, 1]], dtype)
        assert np.isfinite(model.decision_function(extreme)).all()


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("model", MODELS[:2], ids=["linear", "auto"])
def test_a_sentinel_costs_only_its_own_rows(model, container):
    def spoil(X):
        return container(
            np.where((np.arange(len(X)) % 10 == 0)[:, None] & [False, True, False], -999, X)
        )

    model = clone(model).fit(*map(spoil, sets_of(TASK)))
    assert error(model, TASK, spoil) < 0.11
    if hasattr(model, "coef_"):
        X = spoil(TASK.X_test)
        assert_allclose(model.decision_function(X), (X @ model.coef_.T + model.intercept_)[:, 0])


def with_no_data(X, share, value, columns=(2, 3)):
    rows = np.random.default_rng(len(X)).random((len(X), 1)) < share
    return np.where(rows & np.isin(range(X.shape[1]), columns), value, X).astype(X.dtype)


@pytest.mark.parametrize(
    ("model", "share", "value", "container"),
    [
        (KERNEL, 0.05, -999, np.asarray),
        (KERNEL, 0, 9999, np.float32),
        (clone(KERNEL).set_params(kernel="rbf"), 0, -999, sparse.csr_matrix),
        (clone(KERNEL).set_params(kernel="laplacian"), 0.3, 1e30, np.float32),
        (apu.AutoAPUClassifier(**PRIORS, cv=2, random_state=0), 0.02, -99, np.asarray),
    ],
)
def test_no_data_in_columns_that_do_not_matter_costs_nothing(model, share, value, container):
    task = gaussian_task(width=4)
    model = clone(model).fit(*(container(with_no_data(X, share, value)) for X in sets_of(task)))
    assert error(model, task, lambda X: container(with_no_data(X, 1, value))) < 0.06


def test_a_far_value_that_marks_a_small_new_kind_is_kept():
    task = gaussian_task(width=4)
    U_te = with_no_data(task.U_te, 0.03, 9999, [3])
    sets = read_fit_input(task.P, task.U_tr, [U_te]).numeric().sets(0, 3)
    assert Embeddings(sets).no_data.columns.tolist() == [2]


def test_ranks_are_mid_ranks_and_are_chosen_for_heavy_tails():
    X = np.array([[0.0]] * 6 + [[1], [10], [10], [1e6]])
    sets = read_fit_input(X, X, [X]).numeric().sets(0, 3)
    ranks, _ = fit_ranks(sets, fit_units(sets)[0])
    assert_allclose(ranks.transform(X)[:, 0], 2 * (pd.Series(X[:, 0]).rank() - 0.5) / 10 - 1)
    skew = lambda X: np.exp(4 * X * [1, -1, 1])  # noqa: E731
    assert error(clone(KERNEL).fit(*map(skew, sets_of(TASK))), TASK, skew) < 0.07


def test_rare_positives_are_found():
    task = gaussian_task(3000, prior_tr=0.05, prior_te=0.02)
    model = clone(KERNEL).set_params(prior_tr=0.05, prior_te=0.02).fit(*sets_of(task))
    assert average_precision_score(task.y_test, model.decision_function(task.X_test)) > 0.8


def test_no_direction_of_the_kernel_features_is_rounding_noise():
    rows = np.random.default_rng(0).normal(size=(3, 400, 100)).astype(np.float32)
    sets = read_fit_input(*rows[:2], [rows[2]]).numeric().sets(0, 3)
    for feature_map in apu._linear.feature_maps.FeatureGrid.build(sets, "rbf").usual:
        # The rows have 100 equal directions.
        assert feature_map.design(sets).basis.variances.max() < 0.05


def test_masked_cells_are_gaps_and_the_error_names_the_encoder():
    masked = [np.ma.masked_greater(X, 6) for X in sets_of(TASK)]
    for arguments in (masked, apu.stack(*masked)):
        with pytest.raises(ValueError, match=r"P contains NaN in column 0.*TableEncoder"):
            quick_purr().fit(*arguments)


def test_integer_column_names_must_keep_their_order():
    model = quick_purr().fit(*map(pd.DataFrame, sets_of(TASK)))
    with pytest.raises(ValueError, match="another order"):
        model.predict(pd.DataFrame(TASK.X_test)[[1, 0, 2]])


def test_half_precision_beside_sparse():
    model = quick_purr().fit(TASK.P.astype("f2"), sparse.csr_matrix(TASK.U_tr), TASK.U_te)
    assert error(model, TASK) < 0.06


def test_requests_far_beyond_the_rows_are_stopped_before_the_fit(monkeypatch):
    monkeypatch.delattr(apu._base.classifier.RiskClassifier, "_fit")
    sets = sets_of(gaussian_task(1000))
    with pytest.raises(ValueError, match="cv=1000000"):
        apu.PURRClassifier(**PRIORS, cv=10**6).fit(*sets)
    with pytest.raises(UserWarning, match="n_components=10000000"):
        apu.PURRClassifier(**PRIORS, n_components=10**7).fit(*sets)

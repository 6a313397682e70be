"""Large inputs, threads and clusters. Speed and memory are measured in benchmarks/."""

from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from helpers import (
    BAYES_ERROR,
    LINEAR,
    PRIORS,
    THREE_METHODS,
    error,
    name_of,
    quick_purr,
    sets_of,
    shift_task,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone

import apu_sklearn as apu
from apu_sklearn._linear.fitted import FeatureMap
from apu_sklearn._linear.objective import Objective
from apu_sklearn._utils.compute import RowView
from apu_sklearn._validation.arguments import read_fit_input
from apu_sklearn.model_selection import GridSearchCV

# More rows than the tuning sample takes.
LARGE = shift_task(9000)
SMALL_KERNEL = {"kernel": "rbf", "gamma": 0.1, "n_components": 30}


@pytest.mark.parametrize(("n_positives", "margin"), [(50, 0.025), (9000, 0.012)])
@pytest.mark.parametrize(
    "model",
    [
        quick_purr(),
        quick_purr(alpha="auto", **SMALL_KERNEL),
        apu.PU2wUUClassifier(**PRIORS, kernel="linear", random_state=0),
        apu.PU2aPNUClassifier(**PRIORS, rho=0.9, alpha=1e-4, **SMALL_KERNEL, random_state=0),
    ],
    ids=name_of,
)
def test_large_data_reaches_the_bayes_error(model, n_positives, margin):
    assert (
        error(model.fit(LARGE.P[:n_positives], LARGE.U_tr, LARGE.U_te), LARGE)
        < BAYES_ERROR + margin
    )


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_the_last_fit_uses_every_row(container):
    model = quick_purr(calibration=None).fit(*map(container, sets_of(LARGE)))
    risk, _ = apu.risks.purr_risk(*map(model.decision_function, sets_of(LARGE)), **PRIORS)
    assert model.risk_ == pytest.approx(risk)


def test_the_rows_held_out_for_calibration_are_trained_on_too():
    raw, model = (quick_purr(calibration=c, tol=1e-10).fit(*sets_of(LARGE)) for c in (None, "auto"))
    assert model.risk_ == pytest.approx(raw.risk_, abs=1e-6)


def test_puc_on_large_data():
    task = shift_task(9000, target_centers=[[2, 5]])
    assert error(apu.PUcClassifier(prior_tr=0.5, **LINEAR).fit(*sets_of(task)), task) < 0.04


def test_working_memory_bounds_the_blocks_and_leaves_the_model_alone(monkeypatch):
    expected = quick_purr(**SMALL_KERNEL).fit(*sets_of(LARGE)).decision_function(LARGE.U_te)
    sizes, transform = [], FeatureMap.transform
    with config_context(working_memory=1):
        model = quick_purr(**SMALL_KERNEL).fit(*sets_of(LARGE))
        monkeypatch.setattr(
            FeatureMap, "transform", lambda f, X, *a: sizes.append(len(X)) or transform(f, X, *a)
        )
        assert_allclose(model.decision_function(LARGE.U_te), expected, atol=1e-3)
    assert max(sizes) * 30 * 8 < 2**20


@pytest.mark.parametrize("loss", ["sigmoid", "logistic"])
@pytest.mark.parametrize("sample_rows", [1000, 5])
def test_steps_on_a_sample_reach_the_full_minimum(loss, sample_rows, monkeypatch):
    monkeypatch.setattr("apu_sklearn._linear.feature_maps.TUNING_ROWS", 1000)
    sets = [X[:2500] for X in sets_of(LARGE)]
    model = quick_purr(**SMALL_KERNEL, loss=loss, calibration=None, tol=1e-6)
    expected = clone(model).fit(*sets)
    monkeypatch.setattr("apu_sklearn._linear.design._SAMPLE_ROWS", sample_rows)
    with config_context(working_memory=1):
        model.fit(*sets)
    scores = map(model.decision_function, sets)
    assert model.risk_ == pytest.approx(apu.risks.purr_risk(*scores, **PRIORS, loss=loss)[0])
    assert model.risk_ == pytest.approx(expected.risk_, abs=1e-3)
    assert np.mean(model.predict(LARGE.X_test) != expected.predict(LARGE.X_test)) < 0.005


def test_a_long_linear_fit_reaches_the_same_minimum_in_fewer_passes(monkeypatch):
    monkeypatch.setattr("apu_sklearn._linear.feature_maps.TUNING_ROWS", 400)
    rows, passes = [], Objective.passes
    monkeypatch.setattr(
        Objective, "passes", lambda f, *at: rows.append(f.design.sets.sizes.P) or passes(f, *at)
    )
    model = quick_purr(calibration=None, tol=1e-5)
    expected, plain_passes = clone(model).fit(*sets_of(LARGE)), rows.count(9000)
    rows.clear()
    monkeypatch.setattr("apu_sklearn._linear.design._KEPT_SAMPLE_ROWS", 800)
    scores = map(model.fit(*sets_of(LARGE)).decision_function, sets_of(LARGE))
    assert model.risk_ == pytest.approx(apu.risks.purr_risk(*scores, **PRIORS)[0])
    assert model.risk_ == pytest.approx(expected.risk_, abs=1e-4)
    assert rows.count(9000) < plain_passes


def test_memory_mapped_rows_are_not_copied(tmp_path):
    X, sets = apu.stack(*sets_of(LARGE))
    order = np.random.default_rng(0).permutation(len(X))
    for name, rows in (("in_order", np.arange(len(X))), ("shuffled", order)):
        np.save(tmp_path / name, X[rows])
        mapped = np.load(tmp_path / f"{name}.npy", mmap_mode="r")
        for part in read_fit_input(mapped, sets[rows], ()).numeric().sets(0, 3).X:
            assert isinstance(part, RowView) or np.shares_memory(part, mapped)
        expected = quick_purr().fit(X[rows], sets[rows]).coef_
        assert_allclose(quick_purr().fit(mapped, sets[rows]).coef_, expected)


def test_an_impossible_request_is_refused_with_its_size():
    X = np.broadcast_to(np.float32(0), (400_000, 2))
    with pytest.raises(ValueError, match=r"n_components=1000000 would need [\d,]+ GB"):
        apu.PURRClassifier(n_components=10**6).fit(X, X, X)


@pytest.mark.usefixtures("rough_fits")
def test_threads_agree_with_serial_fits():
    task = shift_task(100)
    models = [kind(**PRIORS, n_components=30, cv=2, random_state=0) for kind in THREE_METHODS]

    def scores(model, **params):
        return clone(model).set_params(**params).fit(*sets_of(task)).decision_function(task.X_test)

    serial = [scores(model) for model in models]
    with ThreadPoolExecutor(3) as pool:
        assert_array_equal(list(pool.map(scores, models)), serial)
    assert_array_equal([scores(model, n_jobs=2) for model in models], serial)


def test_a_search_on_a_dask_cluster_gives_the_serial_result():
    from distributed import Client, LocalCluster

    sets = sets_of(shift_task())
    search = GridSearchCV(quick_purr(), {"alpha": [1e-3, 1e-2], "prior_te": [0.4, 0.5]}, cv=3)
    serial = clone(search).fit(*sets)
    cluster = LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster, Client(cluster) as client, joblib.parallel_config(backend="dask"):
        client.get_task_stream()
        search.set_params(n_jobs=-1).fit(*sets)
        assert client.get_task_stream()
    assert_allclose(search.cv_results_["mean_test_score"], serial.cv_results_["mean_test_score"])
    assert_allclose(search.best_estimator_.coef_, serial.best_estimator_.coef_)

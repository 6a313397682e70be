"""The kernel that is smoothed over the graph of nearest neighbours."""

import pickle

import numpy as np
import pytest
from helpers import (
    PRIORS,
    THREE_METHODS,
    error,
    gaussian_task,
    name_of,
    quick_purr,
    sets_of,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.utils import Bunch

import apu_sklearn as apu
from apu_sklearn._linear import graph
from apu_sklearn._linear.fitted import FeatureMap
from apu_sklearn._validation.arguments import read_fit_input

TASK = gaussian_task(150)
GRAPH = {"kernel": "graph", "alpha": 1e-3, "n_components": 40, "cv": 2, "random_state": 0}


def fit_features(rows, groups=None, landmarks=None):
    P, U_tr, U_te = np.array_split(rows, 3)
    sets = read_fit_input(P, U_tr, [U_te], groups=groups).numeric().sets(0, 3)
    rbf = FeatureMap(None, rows[:5] if landmarks is None else landmarks, "rbf", 0.3)
    features, by_set = graph.fit_graph_features(sets, rbf, FeatureMap())
    return features, np.vstack(list(by_set))


def by_the_formula(rows, new, is_barred):
    """Return the features of the training rows and of new ones, with dense matrices."""

    def averaging(distances):
        return (distances <= np.sort(distances)[:, [5]]) / 6

    own, new_own = (np.exp(-0.3 * cdist(X, rows[:5], "sqeuclidean")) for X in (rows, new))
    A, F = averaging(np.where(is_barred, np.inf, cdist(rows, rows))), own
    for _ in range(8):
        F = 0.05 * own + 0.95 * (A + A.T) @ F / (A + A.T).sum(axis=1, keepdims=True)
    return 0.05 * own + 0.95 * A @ F, 0.05 * new_own + 0.95 * averaging(cdist(new, rows)) @ F


@pytest.mark.parametrize(("width", "group_size"), [(2, 1), (12, 1), (3, 5)])
def test_features_and_scores_follow_the_formula(width, group_size):
    rng, groups = np.random.default_rng(width), np.arange(60) // group_size
    rows, new = rng.normal(size=(2, 60, width))
    features, trained = fit_features(rows, groups if group_size > 1 else None)
    expected, expected_new = by_the_formula(rows, new, groups == groups[:, None])
    assert_allclose(trained, expected)
    assert_allclose(features.transform(new), expected_new)
    coef = rng.normal(size=5)
    model = features.linear_score(coef, 0.5).rescaled(2, 1)
    assert_allclose(model(new), 2 * expected_new @ coef + 2)
    if group_size == 1:
        assert_allclose(model(rows), 2 * expected @ coef + 2)


def test_copies_of_a_row_are_one_node():
    rows = np.random.default_rng(0).normal(size=(60, 3))
    once, many = (
        fit_features(rows)[1],
        fit_features(np.repeat(rows, 20, axis=0), landmarks=rows[:5])[1],
    )
    assert_allclose(many[::20], once)


def test_equally_near_nodes_are_taken_in_their_order_alone_as_in_a_batch():
    # Every corner is as far as any other from each of these rows.
    corners, rows = 0.7 * np.eye(40), np.linspace(0.1, 0.9, 30)[:, None] * np.ones(40)
    found = graph.Graph(FeatureMap(), corners, 6)
    assert_array_equal(found.nearest(rows), np.tile(range(6), (30, 1)))
    assert_array_equal(found.nearest(rows[7:8]), [range(6)])


@pytest.mark.parametrize("kind", THREE_METHODS, ids=lambda kind: kind.__name__)
def test_each_method_learns_and_scores_a_row_alone_as_in_a_batch(kind):
    model = kind(**PRIORS, **GRAPH).fit(*(X.astype(np.float32) for X in sets_of(TASK)))
    assert model.kernel_ == "graph" and error(model, TASK) < 0.08
    X = np.float32(np.r_[TASK.X_test[:5], TASK.U_te[:5]])
    alone = [pickle.loads(pickle.dumps(model)).decision_function(row[None])[0] for row in X]
    assert_allclose(alone, model.decision_function(X), rtol=2.0**-23)


def test_the_estimators_of_two_sets_take_it():
    model = apu.PUClassifier(prior=0.5, **GRAPH, gamma=0.2)
    assert np.mean(model.fit(TASK.P, TASK.U_tr).predict(TASK.U_tr) != TASK.y_tr) < 0.08
    weighter = apu.SurrogateNegativeWeighter(model, prior_tr=0.5, random_state=0)
    assert np.mean(abs(weighter.fit(TASK.P, TASK.U_tr).weights_ - (1 - TASK.y_tr))) < 0.15


def test_rows_of_zero_weight_leave_no_trace():
    weights = np.r_[np.ones(450), np.zeros(100)]
    padded = quick_purr(**GRAPH).fit(
        TASK.P, TASK.U_tr, np.r_[TASK.U_te, TASK.X_test[:100]], sample_weight=weights
    )
    expected = quick_purr(**GRAPH).fit(*sets_of(TASK)).decision_function(TASK.X_test)
    assert_allclose(padded.decision_function(TASK.X_test), expected)


def as_words(X):
    """Spread each row over 600 sparse columns: those of its class's topic, and some of any."""
    rng = np.random.default_rng(int(1e6 * abs(X[0, 0])))
    topic = np.where(X.max(axis=1) > 2, X.argmax(axis=1) + 1, 0)[:, None]
    words = np.c_[20 * topic + rng.integers(20, size=(len(X), 8)), rng.integers(600, size=X.shape)]
    return sparse.csr_matrix(
        (np.ones(words.size), words.ravel(), 11 * np.arange(len(X) + 1)), (len(X), 600)
    )


@pytest.mark.parametrize(
    "convert",
    [
        as_words,
        lambda X: X @ np.random.default_rng(0).normal(size=(3, 80)),
        lambda X: 1000 * (X > 2) + X,
        lambda X: X > 2,
    ],
    ids=["text", "wide", "a graph that falls apart", "few distinct rows"],
)
def test_awkward_rows(convert):
    model = quick_purr(**GRAPH).fit(*map(convert, sets_of(TASK)))
    assert error(model, TASK, convert) < 0.12


@pytest.mark.parametrize("n_distinct", [1, 2, 5])
def test_with_fewer_nodes_than_neighbours_a_row_keeps_its_own_features(n_distinct):
    rows = np.resize(np.arange(n_distinct, dtype=float), 30)[:, None]
    features, trained = fit_features(rows)
    assert_allclose(features.transform(rows), trained)
    assert_allclose(trained, np.exp(-0.3 * (rows - rows[:5].T) ** 2))


def test_many_rows_get_a_graph_on_a_sample_and_only_that_is_saved(monkeypatch):
    monkeypatch.setattr(graph, "GRAPH_ROWS", 300)
    task = gaussian_task(9000)
    model = quick_purr(**GRAPH, gamma=0.2).fit(*sets_of(task))
    assert error(model, task) < 0.05
    # Three coordinates and one value for each node and landmark.
    assert len(pickle.dumps(model)) < 1.5 * 340 * 4 * 8


def many_clusters(n):
    """Twenty clusters each of negatives, old positives and new ones, in thirty noisy columns."""
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(3, 20, 30))

    def draw(kinds):
        return rng.normal(centres[kinds, rng.integers(20, size=n)], 0.9)

    y = np.arange(n) % 2
    return Bunch(
        P=draw(np.ones(n, int)), U_tr=draw(y), U_te=draw(2 * y), X_test=draw(2 * y), y_test=y
    )


@pytest.mark.parametrize(
    "model",
    [
        quick_purr(kernel="auto", alpha="auto", n_components=200, cv=2),
        apu.AutoAPUClassifier(**PRIORS, cv=2, random_state=0),
    ],
    ids=name_of,
)
def test_the_graph_is_chosen_where_it_pays_and_not_elsewhere(model):
    def chosen():
        return getattr(model, "kernel_", None) or model.cv_results_["best_model"][0]

    task = many_clusters(700)
    assert error(model.fit(*sets_of(task)), task) < 0.08 and "graph" in chosen()
    assert error(model.fit(*sets_of(TASK)), TASK) < 0.08 and "graph" not in chosen()

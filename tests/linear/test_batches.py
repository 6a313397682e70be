"""A row's score does not depend on the rows that come with it."""

import numpy as np
import pytest
from helpers import PRIORS, gaussian_task, name_of, quick_purr, sets_of
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

import apu_sklearn as apu
from apu_sklearn._linear.fitted import Embedding, FeatureMap, LinearScore

# One unit in the last place of a float32.
ULP = 2.0**-23


def test_single_precision_rows_get_the_exact_kernel_score():
    rng = np.random.default_rng(0)
    X, landmarks = rng.normal(size=(2, 50, 7)).astype(np.float32)
    coef = 1e3 * rng.normal(size=50)
    coef -= coef.mean()
    model = LinearScore(FeatureMap(None, landmarks, "rbf", 1e-3), coef, 0.0)
    assert model(X).dtype == np.float32
    assert_allclose(model(X), np.exp(-1e-3 * cdist(X, landmarks, "sqeuclidean")) @ coef, rtol=ULP)


def test_single_precision_rows_get_the_exact_projection():
    rng = np.random.default_rng(0)
    X, axes = (rng.normal(size=shape).astype(np.float32) for shape in ((50, 400), (400, 9)))
    embedding = Embedding(np.arange(400), np.zeros(400, "f"), np.ones(400, "f"), axes)
    exact = X.astype(float) @ axes
    assert_allclose(embedding.transform(X), exact / np.linalg.norm(exact, axis=1)[:, None], ULP)


@pytest.mark.parametrize(
    "model",
    [
        quick_purr(),
        quick_purr(kernel="rbf"),
        quick_purr(kernel="poly"),
        apu.PUcClassifier(prior_tr=0.5, kernel="rbf", alpha=1e-3, eta=0.5, cv=2, random_state=0),
        apu.PlugInClassifier(**PRIORS, cv=2, random_state=0),
        apu.AutoAPUClassifier(**PRIORS, cv=2, random_state=0),
    ],
    ids=name_of,
)
def test_a_single_precision_row_scores_alone_as_in_a_batch(model):
    task = gaussian_task(100)
    model.fit(*(X.astype(np.float32) for X in sets_of(task)))
    X = task.X_test[:21].astype(np.float32)
    alone = [model.decision_function(row[None])[0] for row in X]
    assert_allclose(alone, model.decision_function(X), rtol=ULP, atol=1e-9)

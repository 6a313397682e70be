"""scikit-learn's checks fit two labels. These hold every estimator to the like on three sets."""

import pickle

import numpy as np
import pytest
from helpers import (
    LINEAR,
    gaussian_task,
    ignoring,
    name_of,
    quick_purr,
    quick_three_set_classifiers,
    sets_of,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

import apu_sklearn as apu
from apu_sklearn.model_selection import GridSearchCV
from apu_sklearn.pipeline import make_pipeline
from apu_sklearn.preprocessing import TableEncoder

TASK = gaussian_task(80, source_centers=[[7, 0, 0]], target_centers=[[7, 3, 0]])
# Every dtype holds these numbers exactly.
SETS, NEW = [(20 * X).round() for X in sets_of(TASK)], (20 * TASK.X_test[:200]).round()
ESTIMATORS = [
    *quick_three_set_classifiers(),
    apu.PUClassifier(prior=0.5, **LINEAR),
    apu.PUSBClassifier(prior=0.5, **LINEAR),
    apu.SurrogateNegativeWeighter(apu.PUClassifier(**LINEAR), prior_tr=0.5, cv=2, random_state=0),
    make_pipeline(TableEncoder(), quick_purr()),
    GridSearchCV(quick_purr(), {"alpha": [1e-3]}, cv=2),
]


def fit(estimator, sets, **params):
    takes_two = isinstance(estimator, apu.PUClassifier | apu.PUSBClassifier)
    params = {key: np.concatenate(value[: 3 - takes_two]) for key, value in params.items()}
    return clone(estimator).fit(*sets[: 3 - takes_two], **params)


def output(model, X=NEW):
    return model.predict_proba(X)[:, 1] if hasattr(model, "predict") else model.transform(X)[:, 0]


def assert_alike(found, expected):
    """Allow for other folds on so few rows, and for the solver's early stop."""
    assert np.mean((found > 0.5) != (expected > 0.5)) < 0.15


def clones(model):
    assert_array_equal(output(fit(model, SETS)), output(model))


def pickles(model):
    assert_array_equal(output(pickle.loads(pickle.dumps(model))), output(model))


def scores_subsets_alike(model):
    assert_allclose([output(model, row[None])[0] for row in NEW[:5]], output(model)[:5], atol=1e-5)


def ignores_the_order_of_rows(model):
    assert_allclose(output(model, NEW[::-1])[::-1], output(model), atol=1e-5)
    assert_alike(output(fit(model, [X[::-1] for X in SETS])), output(model))


def takes_any_dtype(model):
    for dtype in (np.int32, np.float32):
        found = fit(model, [X.astype(dtype) for X in SETS])
        assert_alike(output(found, NEW.astype(dtype)), output(model))


def takes_sparse_input(model):
    assert_allclose(output(model, sparse.csr_array(NEW)), output(model), atol=1e-4)
    assert_alike(output(fit(model, [sparse.csr_array(X) for X in SETS])), output(model))


def takes_weights_as_repeats(model):
    counts = np.random.default_rng(0).integers(1, 4, (3, 80))
    repeated = fit(model, [np.repeat(X, c, axis=0) for X, c in zip(SETS, counts, strict=True)])
    # Rows of weight 0 that would turn the model round.
    padded = [np.r_[X, other] for X, other in zip(SETS, SETS[1:] + SETS[:1], strict=True)]
    weighted = fit(model, padded, sample_weight=np.c_[counts, 0 * counts])
    assert_alike(output(weighted), output(repeated))


def leaves_inputs_unchanged(model):
    sets, weights, new = [X.copy() for X in SETS], np.ones((3, 80)), NEW.copy()
    for array in (*sets, new):
        array.flags.writeable = False
    found = fit(model, sets, sample_weight=weights)
    assert_alike(output(found, new), output(model))
    assert repr(found) == repr(model)


FITTED = {}


@ignoring("noise alone", "constant", "contradict", "look swapped")
@pytest.mark.parametrize(
    "contract",
    [
        clones,
        pickles,
        scores_subsets_alike,
        ignores_the_order_of_rows,
        takes_any_dtype,
        takes_sparse_input,
        takes_weights_as_repeats,
        leaves_inputs_unchanged,
    ],
)
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=name_of)
def test_every_estimator_keeps_the_contracts(estimator, contract):
    if id(estimator) not in FITTED:
        FITTED[id(estimator)] = fit(estimator, SETS)
    contract(FITTED[id(estimator)])

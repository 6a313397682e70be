import numpy as np
import pandas as pd
import pytest
from helpers import (
    PRIORS,
    error,
    gaussian_task,
    name_of,
    quick_purr,
    quick_three_set_classifiers,
    remixed_task,
    sets_of,
    some_labels,
)
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import pipeline
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_validate

import apu_sklearn as apu
from apu_sklearn.exceptions import AssumptionWarning
from apu_sklearn.model_selection import GridSearchCV
from apu_sklearn.pipeline import make_pipeline
from apu_sklearn.priors import estimate_priors

TASK = gaussian_task(target_centers=[[3, 2, 0]])
SETS = sets_of(TASK)


@pytest.mark.parametrize(
    "labels",
    [
        [1, 0, -1],
        [1.0, 0.0, np.nan],
        [True, False, None],
        pd.array([1, 0, None]),
        ["1 ", "FALSE", ""],
    ],
)
def test_stack_writes_labels_into_the_set_names(labels):
    rows = [[0]] * 3
    names = apu.stack(rows[:1], rows, rows, y_tr=labels, y_te=labels)[1]
    assert names.tolist() == ["P", "U_tr+", "U_tr-", "U_tr", "U_te+", "U_te-", "U_te"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"y_te": [1, 0]}, "y_te has shape.*300 rows of U_te"),
        ({"y_tr": TASK.y_tr * 2}, "y_tr holds 2"),
    ],
)
def test_bad_labels_are_named(labels, message):
    for fit in (quick_purr().fit, make_pipeline(quick_purr()).fit, estimate_priors):
        with pytest.raises(ValueError, match=message):
            fit(*SETS, **labels)


def test_labels_reach_the_classifier_by_every_way():
    labels = {"y_te": some_labels(TASK.y_te, 100)}
    expected, stacked = quick_purr().fit(*SETS, **labels).coef_, apu.stack(*SETS, **labels)
    assert not np.allclose(expected, quick_purr().fit(*SETS).coef_)
    assert_allclose(make_pipeline(quick_purr()).fit(*SETS, **labels)[-1].coef_, expected)
    assert_allclose(pipeline.make_pipeline(quick_purr()).fit(*stacked)[-1].coef_, expected)
    assert_allclose(
        GridSearchCV(quick_purr(), {}, cv=2).fit(*SETS, **labels).best_estimator_.coef_, expected
    )
    assert cross_validate(quick_purr(), *stacked, cv=2)["test_score"].mean() > 0.9


@pytest.mark.parametrize("model", quick_three_set_classifiers(), ids=name_of)
def test_a_few_labels_do_no_harm_and_many_overrule_a_wrong_prior(model):
    plain = error(clone(model).fit(*SETS), TASK)
    assert error(clone(model).fit(*SETS, y_te=some_labels(TASK.y_te, 20)), TASK) < plain + 0.01
    if "prior_te" in model.get_params():
        with pytest.warns(AssumptionWarning, match="labels put prior_te at 0.[45]"):
            model.set_params(prior_te=0.2).fit(*SETS, y_te=TASK.y_te)
        assert model.prior_te_ == pytest.approx(TASK.y_te.mean(), abs=0.01)
        assert error(model, TASK) < 0.06


def test_labels_tell_a_new_kind_of_negative_from_the_positives():
    task = gaussian_task(600, target_centers=[[0, 4, 0], [0, -4, 0]])
    y_te, task.y_test = task.y_te * (task.U_te[:, 1] > 0), task.y_test * (task.X_test[:, 1] > 0)
    with pytest.warns(AssumptionWarning, match="labels"):
        model = apu.AutoAPUClassifier(cv=2, random_state=0).fit(
            *sets_of(task), y_te=some_labels(y_te, 150)
        )
    assert model.prior_te_ == pytest.approx(y_te.mean(), abs=0.05)
    assert error(model, task) < 0.05


def test_labels_narrow_the_prior_under_drift():
    task = remixed_task(n=600)
    labels = {"y_tr": some_labels(task.y_tr, 100), "y_te": some_labels(task.y_te, 100)}
    with pytest.warns(AssumptionWarning, match="negatives have shifted"):
        found = estimate_priors(*sets_of(task), **labels, random_state=0).prior_te
    assert found.low < 0.3 < found.high < found.low + 0.13


@pytest.mark.parametrize(
    "model", [m for m in quick_three_set_classifiers() if "PUc" not in name_of(m)], ids=name_of
)
def test_confirmed_negatives_need_no_step_one(model):
    model.set_params(prior_tr=0).fit(TASK.P, TASK.U_tr[TASK.y_tr == 0], TASK.U_te)
    assert model.prior_tr_ == 0
    assert error(model, TASK) < 0.07
    if hasattr(model, "weighter_"):
        assert_array_equal(model.weighter_.sample_weight(TASK.P), 1)


def test_novelty_ranks_new_positives_above_known_ones():
    task = gaussian_task(target_centers=[[4, 0, 0], [0, 4, 0]])
    model = apu.AutoAPUClassifier(**PRIORS, cv=2, random_state=0).fit(*sets_of(task))
    positives = task.X_test[task.y_test == 1]
    assert roc_auc_score(positives[:, 1] > positives[:, 0], model.predict_novelty(positives)) > 0.95

from contextlib import suppress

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
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import pipeline
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_validate

import apu_sklearn as apu
from apu_sklearn._linear.held_out import HeldOut, Priors
from apu_sklearn._utils.types import Named
from apu_sklearn._validation.arguments import read_fit_input
from apu_sklearn._validation.sets import Sample, Samples
from apu_sklearn.exceptions import AssumptionWarning
from apu_sklearn.metrics._thresholds import for_goal
from apu_sklearn.model_selection import GridSearchCV
from apu_sklearn.pipeline import make_pipeline
from apu_sklearn.priors import estimate_priors
from apu_sklearn.priors._inference import encode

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


@pytest.mark.usefixtures("rough_fits")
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
    # Both domains are half negative: 0.5 / (0.5 + 0.5).
    assert np.median(model.predict_novelty(task.X_test[task.y_test == 0])) == pytest.approx(
        0.5, abs=0.06
    )


@pytest.mark.parametrize(
    "model", [quick_purr(), apu.AutoAPUClassifier(cv=2, random_state=0)], ids=name_of
)
def test_labels_from_the_top_of_a_queue_leave_the_priors_alone(model):
    y_te = np.where(TASK.U_te[:, 0] > 3, TASK.y_te, -1)
    with pytest.warns(AssumptionWarning, match="not picked at random.*ReviewClassifier"):
        model.fit(*SETS, y_te=y_te)
    assert model.prior_te_ == pytest.approx(0.5, abs=0.08) and error(model, TASK) < 0.07
    with pytest.warns(AssumptionWarning, match="not picked at random"):
        assert apu.metrics.evaluate(model, *SETS, **PRIORS, y_te=y_te).n_labels == 0


def test_one_label_neither_silences_a_warning_nor_widens_an_interval():
    one = some_labels(TASK.y_te, 1)
    with pytest.warns(AssumptionWarning, match="noise alone"):
        quick_purr().fit(*np.random.default_rng(0).normal(size=(3, 300, 4)), y_te=one)
    model = quick_purr().fit(*SETS)
    errors = [apu.metrics.evaluate(model, *SETS, **PRIORS, y_te=y).error for y in (None, one)]
    assert errors[0] == errors[1]
    widths = [
        np.ptp([found.low, found.high])
        for found in (estimate_priors(*SETS, y_te=y, random_state=0).prior_te for y in (None, one))
    ]
    assert widths[1] < widths[0] + 0.01


@given(st.integers(1, 400), st.integers(2, 300))
def test_a_subsample_keeps_the_labeled_rows_share(n_labels, limit):
    labels = some_labels(np.ones(1000, int), n_labels)
    whole = Samples(Named(U_te=Sample(None, np.full(1000, 0.001), labels=labels)), 0)
    part = whole.sample(limit)
    assume(0 < len(part.U_te.labeled) < limit)
    for sample in (part.U_te, whole.same_rows(part).U_te):
        assert sample.mean(sample.labels == 1) == pytest.approx(n_labels / 1000)


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_row_numbers_are_found_in_a_subsample(is_shuffled, monkeypatch):
    monkeypatch.setattr("apu_sklearn.priors._inference._NUMERIC_ROWS", 100)
    numbers = np.random.default_rng(0).permutation(900) if is_shuffled else np.arange(900)
    sets = [np.c_[ids, X] for ids, X in zip(np.split(numbers, 3), SETS, strict=True)]
    assert encode(read_fit_input(*sets[:2], sets[2:]), 0).encoder.kinds_[0] == "dropped"


def labeled_scores(scores, y):
    U_te = Sample(None, np.full(len(y), 1 / len(y)), labels=y)
    return HeldOut(Named(U_te=scores), Named(U_te=U_te), Priors(0.5, 0.5))


@pytest.mark.parametrize(("plateau", "least", "most"), [(0.79, 0, 0.12), (0.9, 0.9, 1)])
def test_many_thresholds_give_no_extra_chances_to_promise_a_precision(plateau, least, most):
    rng, promised = np.random.default_rng(0), 0
    for scores in rng.random((100, 1000)):
        y = (rng.random(1000) < np.where(scores > 0.5, plateau, 0.05)).astype(int)
        with suppress(ValueError):
            promised += for_goal("precision", 0.8, labeled_scores(scores, y), 0.9) < 1
    assert least <= promised / 100 <= most


def test_labels_of_one_class_promise_nothing():
    with pytest.raises(ValueError, match="y_te holds no 0"):
        for_goal("precision", 0.8, labeled_scores(np.arange(100.0), np.tile([1, -1], 50)), 0.9)

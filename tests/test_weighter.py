import numpy as np
import pandas as pd
import pytest
from helpers import (
    LINEAR,
    PRIORS,
    error,
    may_warn,
    name_of,
    sets_of,
    shift_task,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer
from sklearn.tree import DecisionTreeClassifier

import apu_sklearn as apu
from apu_sklearn import SurrogateNegativeWeighter
from apu_sklearn._validation.arguments import read_fit_input
from apu_sklearn._validation.folds import Folds
from apu_sklearn._weighter import fit_weighter

OWN = apu.PUClassifier(kernel="linear", loss="logistic")


@pytest.mark.parametrize(
    "estimator",
    [
        None,
        OWN,
        KNeighborsClassifier(150),
        make_pipeline(SplineTransformer(), LogisticRegression()),
    ],
    ids=name_of,
)
def test_soft_weights_are_the_negative_posterior(estimator):
    task = shift_task(2000, prior_tr=0.3, source_centers=[[1.5, 0]], negative_centers=[[-1.5, 0]])
    weighter = SurrogateNegativeWeighter(estimator, prior_tr=0.3, random_state=0)
    weighter.fit(task.P[:800], task.U_tr)
    truth = expit(-3 * task.U_tr[:, 0] + np.log(0.7 / 0.3))
    assert np.abs(weighter.weights_ - truth).mean() < 0.06
    assert np.abs(weighter.sample_weight(task.U_tr) - truth).mean() < 0.06
    assert weighter.weights_.mean() == pytest.approx(0.7)


@pytest.mark.parametrize("estimator", [OWN, QuadraticDiscriminantAnalysis()], ids=name_of)
def test_hard_and_top_k(estimator):
    task = shift_task(200, prior_tr=0.3)
    soft, hard, top = (
        SurrogateNegativeWeighter(estimator, prior_tr=0.3, method=m, random_state=0).fit(
            *sets_of(task)
        )
        for m in ("soft", "hard", "top_k")
    )
    assert_array_equal(hard.weights_, soft.weights_.round())
    assert np.bincount(top.weights_.astype(int)).tolist() == [60, 140]
    assert soft.weights_[top.weights_ == 0].max() <= soft.weights_[top.weights_ == 1].min()
    one_by_one = [top.transform(row[None])[0, 0] for row in task.U_tr[:20]]
    assert_array_equal(top.sample_weight(task.U_tr)[:20], one_by_one)


def test_weights_are_out_of_fold():
    P, U = np.random.default_rng(0).normal(size=(2, 300, 3))
    weighter = SurrogateNegativeWeighter(
        DecisionTreeClassifier(), prior_tr=0.5, random_state=0
    ).fit(P, U)
    # The tree knows its own training rows, but on new rows it can only guess.
    assert weighter.sample_weight(U).min() > 0.99
    assert 0.4 < np.mean(weighter.weights_ > 0.5) < 0.6


@pytest.mark.parametrize("cv", [2, 3, 5])
def test_step_one_never_sees_step_twos_held_out_rows(cv):
    def weights_of_first_fold(spoil):
        tables = sets_of(shift_task(60))
        folds = Folds.split(read_fit_input(*tables[:2], tables[2:]).sets(0, 3), cv)
        for X, mask in zip(tables, folds.masks, strict=True):
            X[~mask[0]] *= spoil
        inputs = read_fit_input(*tables[:2], tables[2:])
        weighter = SurrogateNegativeWeighter(LogisticRegression(), cv=3)
        return fit_weighter(weighter, inputs, inputs.sets(0, 3), 0.5, None)[1](folds)[0]

    assert_array_equal(weights_of_first_fold(1), weights_of_first_fold(-5))


def test_rows_of_zero_weight_still_get_a_weight():
    task = shift_task(100)
    weighter = SurrogateNegativeWeighter(OWN, prior_tr=0.5, random_state=0)
    weighter.fit(task.P, task.U_tr, sample_weight=np.arange(200) < 180)
    assert_allclose(weighter.weights_[80:], weighter.sample_weight(task.U_tr[80:]))


@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
def test_fit_transform_gives_the_held_out_weights_and_takes_labels(output):
    P, U = np.random.default_rng(0).normal(size=(2, 100, 3))
    weighter = SurrogateNegativeWeighter(DecisionTreeClassifier(), prior_tr=0.5, random_state=0)
    X, names = apu.stack(P, U, y_tr=np.r_[1, 0, [-1] * 98])
    order = np.random.default_rng(0).permutation(200)
    found = np.asarray(weighter.set_output(transform=output).fit_transform(X[order], names[order]))
    assert_array_equal(found[order >= 100, 0], weighter.weights_)
    found = np.asarray(weighter.fit_transform(P, U, y_tr=np.r_[1, 0, [-1] * 98]))[100:, 0]
    assert found[:2].tolist() == [0, 1]
    assert 0.3 < np.mean(found > 0.5) < 0.7


@pytest.mark.parametrize(
    "change",
    [{"cv": 2}, {"calibration": None}, {"random_state": 1}, {"max_iter": 1}, {"prior": 0.3}],
    ids=str,
)
def test_the_parameters_of_a_pu_classifier_count(change):
    def weights(**params):
        inner = apu.PUClassifier(kernel="linear", alpha=1e-3, **params)
        weighter = SurrogateNegativeWeighter(inner, random_state=0)
        model = apu.PU2wUUClassifier(**PRIORS, **LINEAR, weighter=weighter, calibration=None)
        with may_warn("constant"):
            return model.fit(*sets_of(shift_task(100))).weighter_.weights_

    assert np.abs(weights(**change) - weights()).max() > 1e-3
    assert weights(**change).mean() == pytest.approx(1 - change.get("prior", 0.5))


@pytest.mark.parametrize(
    ("own", "inner"), [({"prior_tr": 0.4}, {"prior": 0.3}), ({"cv": 2}, {"cv": 3})]
)
def test_a_parameter_that_is_stated_twice_must_agree(own, inner):
    with pytest.raises(ValueError, match="Set only one"):
        SurrogateNegativeWeighter(apu.PUClassifier(**inner), **own).fit(*sets_of(shift_task(50)))


def test_pandas_output():
    P, U_tr, _ = (pd.DataFrame(X, columns=["a", "b"]) for X in sets_of(shift_task(50)))
    weighter = SurrogateNegativeWeighter(OWN, prior_tr=0.5).set_output(transform="pandas")
    assert weighter.fit_transform(P, U_tr).shape == (100, 1)
    out = weighter.transform(U_tr[10:])
    assert list(out.columns) == ["negative_weight"]
    assert out.index.equals(U_tr.index[10:])
    assert weighter.sample_weight(U_tr).shape == (50,)


def test_two_step_classifiers_clone_a_weighter_or_keep_a_frozen_one():
    task = shift_task()
    weighter = SurrogateNegativeWeighter(QuadraticDiscriminantAnalysis(), method="hard")
    model = apu.PU2wUUClassifier(**PRIORS, **LINEAR, weighter=weighter).fit(*sets_of(task))
    assert not hasattr(weighter, "weights_")
    assert model.weighter_.prior_tr_ == 0.5
    assert np.mean(model.weighter_.weights_ == task.y_tr) < 0.05

    fitted, weights = model.weighter_, model.weighter_.weights_
    model.set_params(weighter=FrozenEstimator(fitted)).fit(*sets_of(shift_task(seed=1)))
    assert fitted.weights_ is weights
    assert error(model, task) < 0.05
    with pytest.raises(ValueError, match=r"SurrogateNegativeWeighter\(estimator="):
        model.set_params(weighter=LogisticRegression()).fit(*sets_of(task))


def test_hard_weights_enter_the_risk_as_the_formula_says():
    rng = np.random.default_rng(0)
    P, U_tr, U_te = (X + rng.normal(0, 2, X.shape) for X in sets_of(shift_task()))
    weighter = SurrogateNegativeWeighter(OWN, method="hard")
    model = apu.PU2wUUClassifier(weighter=weighter, calibration=None, **PRIORS, **LINEAR).fit(
        P, U_tr, U_te
    )
    scores = map(model.decision_function, (U_tr, U_te))
    risk, _ = apu.risks.wuu_risk(*scores, weights=model.weighter_.weights_, **PRIORS)
    assert model.risk_ == pytest.approx(risk)

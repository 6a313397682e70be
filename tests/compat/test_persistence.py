import io
import pickle
from dataclasses import fields
from importlib import import_module

import joblib
import numpy as np
import pandas as pd
import pytest
from helpers import (
    ignoring,
    monthly_job,
    name_of,
    quick_purr,
    quick_three_set_classifiers,
    sets_of,
    shift_task,
)
from numpy.testing import assert_array_equal

from apu_sklearn import ReviewClassifier
from apu_sklearn._utils.saving import FORMAT
from apu_sklearn.datasets import make_payment_log
from apu_sklearn.model_selection import GridSearchCV

MODELS = "Blend Embedding FeatureMap LinearScore LogRatio PlugInOdds TargetShare WeightRule"
# What released models name. Entries may be added, never changed or removed.
SAVED_CLASSES = {
    "_apu": "PURRClassifier PU2wUUClassifier PU2aPNUClassifier",
    "_auto": "AutoAPUClassifier",
    "_estimates": "Priors",
    "_estimates.held_out": "Priors",
    "_estimates.rates": "Estimate",
    "_estimates.scorer": "Scorer",
    "_explain.kinds": "Group",
    "_explain.usual": "Usual",
    "_report.summary": "Kind Period Report Trial",
    "preprocessing._categories": "Levels Ratios",
    "preprocessing._columns": "Column",
    "preprocessing._steps": "Step",
    "preprocessing._styles": "Style",
    "_models": MODELS,
    "_models.fitted": f"{MODELS} Bounded Either Isolation Zero",
    "_linear.fitted": "NoData",
    "_linear.graph": "Graph GraphScore",
    "preprocessing._encoder": "TableEncoder",
    "_rates": "Estimate",
    "_review.backtest": "Detectors",
    "_review.belief": "Belief Rows",
    "_review_classifier": "ReviewClassifier",
    "_review.ledger": "Ledger",
    "_review.likelihood": "Gaussian",
    "_review.counting.census": "Census",
    "_review.counting.parameters": "Layout",
    "_review.counting.strata": "Strata",
    "_review.counting.timing": "Regime Timing",
    "_review.outputs.calibration": "Calibration",
    "_review.outputs.counts": "Counts",
    "_review.data.derived": "Derived",
    "_review.data.entities": "History Link",
    "_review.data.history": "Close Sums",
    "_review.model.encoding": "Encoding",
    "_review.data.labels": "Labels",
    "_review.model.chances": "Parameters Scores",
    "_review.model.posterior": "Posterior Rows",
    "_review.record": "Current Models Record",
    "_sets": "stack",
    "_plug_in": "PlugInClassifier",
    "_pu": "PUClassifier PUSBClassifier",
    "_puc": "PUcClassifier",
    "_scorer": "Scorer",
    "_utils.findings": "Finding",
    "_weighter": "SurrogateNegativeWeighter",
    "model_selection": "GridSearchCV RandomizedSearchCV",
    "pipeline": "Pipeline",
}
SAVED_FIELDS = {
    "Blend": "parts weights offset features",
    "Embedding": "columns center scale components limit knots step",
    "FeatureMap": "embedding landmarks kernel gamma",
    "LinearScore": "features coef intercept",
    "LogRatio": "estimator log_balance",
    "PlugInOdds": "log_ratio prior_te",
    "TargetShare": "log_ratio",
    "WeightRule": "method is_ratio slope offset threshold",
}


def released_classes():
    return [
        getattr(import_module(f"apu_sklearn.{module}"), name)
        for module, names in SAVED_CLASSES.items()
        for name in names.split()
    ]


class OnlyStableClasses(pickle.Unpickler):
    def find_class(self, module, name):
        found = super().find_class(module, name)
        if module.startswith("apu_sklearn"):
            assert found in released_classes()
        return found


@pytest.mark.parametrize(
    "model",
    [
        *quick_three_set_classifiers(),
        GridSearchCV(quick_purr(kernel="rbf"), {"alpha": [1e-3]}, cv=2),
    ],
    ids=name_of,
)
def test_saved_models_hold_only_stable_classes_and_predict_the_same(model, tmp_path):
    task = shift_task(80, target_centers=[[0, 4]])
    expected = model.fit(*sets_of(task)).predict_proba(task.X_test)
    joblib.dump(model, tmp_path / "model")
    copies = (
        OnlyStableClasses(io.BytesIO(pickle.dumps(model))).load(),
        joblib.load(tmp_path / "model", mmap_mode="r"),
    )
    for copy in copies:
        assert_array_equal(copy.predict_proba(task.X_test), expected)


def test_a_saved_review_loop_goes_on_where_it_stopped(tmp_path):
    job = monthly_job()
    desk = job.fit()
    joblib.dump(desk, tmp_path / "model")
    copies = (
        OnlyStableClasses(io.BytesIO(pickle.dumps(desk))).load(),
        joblib.load(tmp_path / "model", mmap_mode="r"),
    )
    verdicts = job.review(desk, 20)
    for copy in copies:
        assert_array_equal(copy.update(verdicts).chances_, desk.chances_)
        assert_array_equal(copy.predict_proba(job.X), desk.predict_proba(job.X))


@ignoring("cannot be told closely", "no better than chance", "little more than a guess")
def test_a_saved_review_loop_keeps_its_histories(rough_fits):
    log = pd.DataFrame(make_payment_log(3, 500, random_state=0)).drop(columns="fraud")
    desk = ReviewClassifier(period="week", entities=["customer"], value="amount", random_state=0)
    desk.fit(log, log.chargeback.notna(), periods="time", confirmed_at="chargeback")
    copy = OnlyStableClasses(io.BytesIO(pickle.dumps(desk))).load()
    assert_array_equal(copy.predict_proba(log), desk.predict_proba(log))
    assert copy.queue(5).equals(desk.queue(5))


def test_saved_classes_keep_their_places_and_fields():
    for module, names in SAVED_CLASSES.items():
        assert all(hasattr(import_module(f"apu_sklearn.{module}"), name) for name in names.split())
    for name, expected in SAVED_FIELDS.items():
        saved = getattr(import_module("apu_sklearn._models"), name)
        assert set(expected.split()) <= {field.name for field in fields(saved)}


def test_no_training_rows_are_saved_but_landmarks():
    sets = [
        np.c_[X, np.random.default_rng(0).random((2000, 20))] for X in sets_of(shift_task(2000))
    ]
    row_bytes = sets[0][0].nbytes
    assert len(pickle.dumps(quick_purr().fit(*sets))) < 20 * row_bytes
    assert len(pickle.dumps(quick_purr(kernel="rbf", n_components=50).fit(*sets))) < 80 * row_bytes


def test_a_saved_estimator_holds_its_format_and_a_later_format_is_refused():
    model = quick_purr()
    state = model.__getstate__()
    assert state["_format"] == FORMAT and vars(pickle.loads(pickle.dumps(model))) == vars(model)
    with pytest.raises(ValueError, match="Upgrade the package"):
        model.__setstate__(state | {"_format": FORMAT + 1})

from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from helpers import PRIORS, quick_purr, sets_of, shift_task
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import Pipeline

from apu_sklearn import stack
from apu_sklearn._validation.folds import group_codes
from apu_sklearn._validation.tables import as_table
from apu_sklearn.metrics import choose_threshold, cross_evaluate, evaluate, make_apu_scorer
from apu_sklearn.pipeline import make_pipeline
from apu_sklearn.preprocessing import TableEncoder

TASK = shift_task(200)
CLEAN = [pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "c": "web"}) for X in sets_of(TASK)]
PADDED = [X.reindex(range(260)).fillna({"c": " "}) for X in CLEAN]


def pipe():
    return make_pipeline(TableEncoder(), quick_purr())


@pytest.mark.usefixtures("rough_fits")
def test_empty_rows_change_no_fit_metric_or_threshold():
    model = pipe().fit(*CLEAN)
    padded = pipe().fit(*PADDED, purrclassifier__sample_weight=np.ones(780))
    assert_allclose(padded.predict_proba(CLEAN[2]), model.predict_proba(CLEAN[2]))
    for measure in (
        lambda sets: astuple(evaluate(model, *sets, **PRIORS).error),
        lambda sets: choose_threshold(model, *sets, **PRIORS, recall=0.8),
        lambda sets: make_apu_scorer(**PRIORS)(model, *stack(*sets)),
        lambda sets: model.score(*sets),
        lambda sets: astuple(cross_evaluate(pipe(), *sets).roc_auc),
    ):
        assert measure(PADDED) == pytest.approx(measure(CLEAN))
    assert_array_equal(np.isnan(cross_evaluate(pipe(), *PADDED).proba_te), np.arange(260) >= 200)
    with pytest.raises(ValueError, match="Every cell of U_te is empty"):
        evaluate(model, *CLEAN[:2], PADDED[2][200:], **PRIORS)


def test_a_stock_pipeline_cannot_drop_them_and_says_so():
    with pytest.warns(UserWarning, match="180 empty rows"):
        Pipeline([("encode", TableEncoder())]).fit(*stack(*PADDED))


def test_labels_in_another_order_are_refused_everywhere():
    model, labels = pipe().fit(*CLEAN), pd.Series(TASK.y_te, np.arange(200)[::-1])
    numbers = [X[["a", "b"]] for X in CLEAN]
    for call in (
        lambda: quick_purr().fit(*numbers, y_te=labels),
        lambda: pipe().fit(*CLEAN, y_te=labels),
        lambda: evaluate(model, *CLEAN, y_te=labels),
        lambda: choose_threshold(model, *CLEAN, y_te=labels, recall=0.8),
    ):
        with pytest.raises(ValueError, match="y_te has the index of U_te in another order"):
            call()


def test_blank_groups_are_each_their_own():
    assert group_codes(["", " ", "n/a", None, "A", "a "]).tolist() == [0, 1, 2, 3, 4, 4]


def test_one_long_cell_pads_no_other():
    assert as_table([[1.0, "word " * 2000], [2.0, "a"]], "X").nbytes < 100

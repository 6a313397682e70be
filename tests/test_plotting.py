import sys

import numpy as np
import pandas as pd
import pytest
from helpers import (
    PRIORS,
    quick_purr,
    sets_of,
    shift_task,
)
from matplotlib import pyplot
from numpy.testing import assert_allclose
from sklearn.metrics import precision_recall_curve, roc_curve
from sklearn.preprocessing import StandardScaler

from apu_sklearn import plotting
from apu_sklearn.model_selection import GridSearchCV
from apu_sklearn.pipeline import make_pipeline

TASK = shift_task(3000, target_centers=[[0, 0]])
SETS = sets_of(TASK)
MODEL = quick_purr().fit(*SETS)


def test_boundary_uses_the_given_axes_and_the_frames_names():
    frames = [pd.DataFrame(X, columns=["age", "size"]) for X in SETS]
    model, (_, ax) = quick_purr().fit(*frames), pyplot.subplots()
    display = plotting.DecisionBoundaryDisplay.from_estimator(model, *frames, ax=ax)
    assert display.ax_ is ax
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("age", "size")
    corner = [[axis[0, -1] for axis in display.grid]]
    assert display.probability[0, -1] == pytest.approx(MODEL.predict_proba(corner)[0, 1], rel=1e-3)
    with pytest.raises(ValueError, match="2 columns"):
        plotting.DecisionBoundaryDisplay.from_estimator(MODEL, *(X[:, :1] for X in SETS))


def test_score_distributions_show_each_set():
    ax = plotting.ScoreDistributionDisplay.from_estimator(MODEL, *SETS).ax_
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["P", "U_tr", "U_te"]
    assert_allclose([patch.get_data().values.sum() for patch in ax.patches], 1)


def test_bands_hold_the_curves_of_the_true_labels():
    scores, new = (
        MODEL.decision_function(TASK.X_test),
        sets_of(shift_task(3000, 1, target_centers=[[0, 0]])),
    )
    precision, recall, _ = precision_recall_curve(TASK.y_test, scores)
    truths = {
        plotting.RocCurveDisplay: roc_curve(TASK.y_test, scores)[:2],
        plotting.PrecisionRecallDisplay: (recall[::-1], precision[::-1]),
    }
    for kind, curve in truths.items():
        display = kind.from_estimator(MODEL, *new, **PRIORS)
        truth = np.interp(display.x, *curve)
        assert np.mean((display.low - 0.005 <= truth) & (truth <= display.high + 0.005)) > 0.9
        assert np.median(display.high - display.low) < 0.25


def test_sensitivity_is_zero_at_the_models_own_priors():
    pipe = make_pipeline(StandardScaler(), quick_purr()).fit(*SETS)
    display = plotting.PriorSensitivityDisplay.from_estimator(pipe, *SETS, priors_tr=[0.5])
    assert_allclose(display.priors_te, [0.4, 0.5, 0.6])
    assert display.changed[0, 1] == 0 < display.changed[0, 0]


@pytest.mark.usefixtures("rough_fits")
def test_heat_map_shows_the_best_score_over_the_other_parameters():
    grid = {"alpha": [1e-2, 1e-3], "prior_te": [0.4, 0.5, 0.6], "prior_tr": [0.4, 0.5]}
    search = GridSearchCV(quick_purr(), grid, cv=2).fit(*SETS)
    table = pd.DataFrame(search.cv_results_).pivot_table(
        "mean_test_score", "param_alpha", "param_prior_te", "max"
    )
    assert_allclose(plotting.SearchHeatmapDisplay.from_estimator(search, y="alpha").scores, table)
    with pytest.raises(ValueError, match="x must be one of"):
        plotting.SearchHeatmapDisplay.from_estimator(search, x="gamma")


def test_without_matplotlib_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"\[plot\]"):
        plotting.ScoreDistributionDisplay.from_estimator(MODEL, *SETS)

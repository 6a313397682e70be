import numpy as np
import pandas as pd
import pytest
from helpers import PRIORS, error, name_of, sets_of, shift_task
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from apu_sklearn import PlugInClassifier


@pytest.mark.parametrize("estimator", [None, KNeighborsClassifier(25)], ids=name_of)
def test_learns_a_curved_boundary_with_or_without_weights(estimator):
    task = shift_task(400, target_centers=[[-3, 0], [7, 0]])
    model = PlugInClassifier(estimator, cv=2, random_state=0).fit(*sets_of(task))
    assert error(model, task) < 0.1


def test_uncalibrated_posterior_is_the_density_ratio_formula():
    task = shift_task(prior_te=0.3)
    model = PlugInClassifier(LogisticRegression(), prior_tr=0.5, prior_te=0.3, calibration=None)
    p = model.fit(*sets_of(task)).estimator_.predict_proba(task.X_test)[:, 1]
    expected = np.clip(1 - 0.7 * (1 - p) / p, 0, 1)
    assert_allclose(model.predict_proba(task.X_test)[:, 1], expected, atol=1e-9)


def test_frames_and_nan_reach_the_base_model_with_plain_labels_and_balanced_weights():
    class Strict(HistGradientBoostingClassifier):
        def fit(self, X, y, sample_weight=None):
            assert list(X.columns) == ["a", "b"]
            assert set(y) == {0, 1}
            assert sample_weight.min() >= 0
            assert sample_weight[y == 0].sum() == pytest.approx(sample_weight[y == 1].sum())
            return super().fit(X, y, sample_weight)

    def frame(X):
        return pd.DataFrame(X, columns=["a", "b"]).assign(b=lambda d: d.b.mask(d.index % 20 == 0))

    task = shift_task(400)
    model = PlugInClassifier(Strict(max_iter=15, max_depth=3), cv=2, random_state=0)
    assert error(model.fit(*map(frame, sets_of(task))), task, frame) < 0.12
    assert model.prior_te_ == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("routing", [False, True])
def test_a_whole_text_pipeline_as_base_model(routing):
    ham, old, new = (["meeting notes"] * 40, ["cheap pills"] * 40, ["crypto offer"] * 40)
    base = make_pipeline(TfidfVectorizer(), LogisticRegression())
    with config_context(enable_metadata_routing=routing):
        model = PlugInClassifier(base, random_state=0).fit(old, old + ham, new + ham)
    assert model.prior_tr_ == pytest.approx(0.5, abs=0.05)
    assert model.predict(["crypto", "meeting"]).tolist() == [1, 0]


def test_errors_name_the_fault():
    P, U_tr, U_te = sets_of(shift_task(50))
    with pytest.raises(ValueError, match="predict_proba"):
        PlugInClassifier(LinearSVC()).fit(P, U_tr, U_te)
    U_te[3, 1] = np.nan
    with pytest.raises(ValueError, match="U_te contains NaN in column 1"):
        PlugInClassifier(LogisticRegression(), **PRIORS).fit(P, U_tr, U_te)

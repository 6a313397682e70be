import numpy as np
import pytest
from helpers import sets_of, shift_task
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import norm
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer

from apu_sklearn import stack
from apu_sklearn.metrics import choose_threshold, evaluate, make_apu_scorer

PRIORS = {"prior_tr": 0.4, "prior_te": 0.3}
CENTRES = {"source_centers": [[0, 0]], "target_centers": [[1, 0]], "negative_centers": [[-1, 0]]}


class FirstColumn(ClassifierMixin, BaseEstimator):
    classes_ = np.array([0, 1])

    def decision_function(self, X):
        return X[:, 0]

    def predict_proba(self, X):
        return expit(X[:, :1] * [-1, 1])

    def predict(self, X):
        return (X[:, 0] > 0).astype(int)


@given(seed=st.integers(0, 10**6))
def test_scorers_equal_scikit_learns_when_the_sets_share_their_rows(seed):
    rng = np.random.default_rng(seed)
    P, N, T = (rng.normal(mean, size=(n, 1)).round(1) for mean, n in ((0, 28), (-1, 42), (1, 18)))
    sets, y = (P, np.r_[P, N], np.r_[T, N]), np.arange(60) < 18
    for metric in ("accuracy", "balanced_accuracy", "precision", "recall", "f1", "roc_auc"):
        expected, scorer = (
            get_scorer(metric)(FirstColumn(), sets[2], y),
            make_apu_scorer(metric, **PRIORS),
        )
        assert scorer(FirstColumn(), *stack(*sets)) == pytest.approx(expected)
        assert scorer(FirstColumn(), *sets) == pytest.approx(expected)
    risk = expit(np.r_[-T, N]).mean()
    assert make_apu_scorer("risk", **PRIORS)(FirstColumn(), *sets) == pytest.approx(-risk)


def test_intervals_cover_the_truth_about_95_times_in_100():
    recall = norm.cdf(1)
    precision = 0.3 * recall / (0.3 * recall + 0.7 * (1 - recall))
    truths = {
        "error": 1 - recall,
        "recall": recall,
        "precision": precision,
        "f1": 2 / (1 / precision + 1 / recall),
        "roc_auc": norm.cdf(2**0.5),
    }
    tasks = (shift_task(500, seed, **PRIORS, **CENTRES) for seed in range(400))
    results = [evaluate(FirstColumn(), *sets_of(task), **PRIORS) for task in tasks]
    for name, truth in truths.items():
        estimates = [getattr(result, name) for result in results]
        assert 0.9 <= np.mean([e.low <= truth <= e.high for e in estimates]) <= 0.99, name
        assert all(0 <= e.low <= e.value <= e.high <= 1 for e in estimates)
    assert "not fitted on these rows" in str(results[0])


def test_thresholds_meet_their_goals():
    sets = sets_of(shift_task(50_000, **PRIORS, **CENTRES))

    def cut(**goal):
        p = choose_threshold(FirstColumn(), *sets, **PRIORS, **goal)
        return np.log(p / (1 - p))

    assert norm.sf(cut(recall=0.7), 1) == pytest.approx(0.7, abs=0.02)
    hits, alarms = np.array([0.3, 0.7]) * norm.sf(cut(precision=0.8), [1, -1])
    assert hits / (hits + alarms) == pytest.approx(0.8, abs=0.02)
    assert cut(cost_ratio=3) == pytest.approx(np.log(0.7 / 0.9) / 2, abs=0.2)
    assert evaluate(
        FirstColumn(), *sets, **PRIORS, threshold=expit(1)
    ).recall.value == pytest.approx(0.5, abs=0.02)


def test_bad_requests():
    task = shift_task(50)
    with pytest.raises(ValueError, match="metric"):
        make_apu_scorer("brier", **PRIORS)
    with pytest.raises(ValueError, match="prior_te"):
        make_apu_scorer(prior_tr=0.5, prior_te="auto")
    with pytest.raises(ValueError, match="stack"):
        make_apu_scorer(**PRIORS)(FirstColumn(), task.X_test, task.y_test)
    with pytest.raises(ValueError, match="U_te is missing"):
        make_apu_scorer(prior_tr=0.5, prior_te=0.5)(FirstColumn(), task.P, task.U_tr)
    with pytest.raises(ValueError, match="exactly one"):
        choose_threshold(FirstColumn(), *sets_of(task), **PRIORS)
    with pytest.raises(ValueError, match="No threshold"):
        choose_threshold(FirstColumn(), task.U_te, task.U_te, task.U_te, **PRIORS, precision=0.9)

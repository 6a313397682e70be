from contextlib import suppress

import numpy as np
import pytest
from helpers import error, may_warn, quick_purr, sets_of, shift_task, some_labels
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from scipy.stats import norm
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer

from apu_sklearn import stack
from apu_sklearn.datasets import make_positive_shift
from apu_sklearn.metrics import choose_threshold, cross_evaluate, evaluate, make_apu_scorer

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
    sizes = 500, 500, 500, 1
    tasks = (make_positive_shift(sizes, random_state=s, **PRIORS, **CENTRES) for s in range(400))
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


def true_rates(threshold, b):
    """Those of FirstColumn, for negatives at −2 and positives at 2."""
    recall, alarms = norm.sf(logit(threshold), [2, -2])
    return {
        "recall": recall,
        "false_positive_rate": -alarms,
        "precision": b * recall / (b * recall + (1 - b) * alarms),
    }


APART = {"source_centers": [[0, 0]], "target_centers": [[2, 0]], "negative_centers": [[-2, 0]]}


@pytest.mark.parametrize(("b", "labeled"), [(0.5, 0), (0.05, 0), (0.5, 200)])
@pytest.mark.parametrize(
    ("goal", "wanted"), [("precision", 0.8), ("recall", 0.8), ("false_positive_rate", 0.1)]
)
def test_a_promise_is_kept_nine_times_in_ten(goal, wanted, b, labeled):
    met = []
    for seed in range(100):
        task = make_positive_shift((500, 1000, 1000, 1), prior_te=b, random_state=seed, **APART)
        given = (
            {"y_te": some_labels(task.y_te, labeled)}
            if labeled
            else {"prior_tr": 0.5, "prior_te": b}
        )
        with suppress(ValueError):
            threshold = choose_threshold(
                FirstColumn(), *sets_of(task), **given, **{goal: wanted}, confidence=0.9
            )
            met.append(true_rates(threshold, b)[goal] >= (-wanted if goal[0] == "f" else wanted))
    assert len(met) > 30
    assert 100 - len(met) + sum(met) >= 86


def test_a_plain_recall_goal_is_not_biased_when_positives_are_rare():
    centres, recalls = APART | {"source_centers": [[-2, 4]]}, []
    for seed in range(60):
        task = make_positive_shift((500, 500, 500, 1), prior_te=0.05, random_state=seed, **centres)
        threshold = choose_threshold(
            FirstColumn(), *sets_of(task), prior_tr=0.5, prior_te=0.05, recall=0.9
        )
        recalls.append(true_rates(threshold, 0.05)["recall"])
    assert np.median(recalls) == pytest.approx(0.9, abs=0.06)


def test_says_what_can_be_promised():
    sets = sets_of(shift_task(100, **PRIORS, **CENTRES))
    with pytest.raises(ValueError, match=r"the best that can be promised is 0\.\d"):
        choose_threshold(FirstColumn(), *sets, **PRIORS, precision=0.99, confidence=0.9)
    with pytest.warns(UserWarning, match="only by flagging every row"):
        assert choose_threshold(FirstColumn(), *sets, **PRIORS, recall=0.99, confidence=0.999) == 0
    with pytest.raises(ValueError, match="confidence"):
        choose_threshold(FirstColumn(), *sets, **PRIORS, cost_ratio=1, confidence=0.9)


def test_intervals_from_labels_hold_whatever_the_source_is():
    covered = []
    for seed in range(300):
        task = make_positive_shift((20, 20, 1000, 1), random_state=seed, **PRIORS, **CENTRES)
        # One random draw in 370 looks picked.
        with may_warn("not picked at random"):
            labels = some_labels(task.y_te, 100)
            found = evaluate(FirstColumn(), task.P, task.U_tr + 5, task.U_te, y_te=labels)
        truths = (
            (found.error, norm.cdf(-1)),
            (found.recall, norm.cdf(1)),
            (found.roc_auc, norm.cdf(2**0.5)),
        )
        covered.append([e.low <= truth <= e.high for e, truth in truths])
    assert np.mean(covered, axis=0).min() >= 0.9
    assert "100 labeled rows" in str(found)


def test_groups_widen_the_intervals_to_those_of_the_distinct_rows():
    sets, rng = sets_of(shift_task(**PRIORS, **CENTRES)), np.random.default_rng(0)
    thrice = [rng.normal(np.repeat(X, 3, axis=0), 1e-9) for X in sets]
    found = evaluate(FirstColumn(), *thrice, **PRIORS, groups=np.arange(2700) // 3)
    assert found.error.high == pytest.approx(evaluate(FirstColumn(), *sets, **PRIORS).error.high)


def test_cross_evaluate_covers_the_true_error_and_keeps_the_rows_order():
    covered = []
    for seed in range(30):
        task, model = (
            shift_task(200, seed, target_centers=[[0, 0]]),
            quick_purr(calibration=None, tol=1e-2),
        )
        found = cross_evaluate(model, *sets_of(task))
        covered.append(
            found.error.low <= error(model.fit(*sets_of(task)), task) <= found.error.high
        )
    assert np.mean(covered) >= 0.88
    assert np.mean((found.proba_te > 0.5) == model.predict(task.U_te)) > 0.9

"""Negatives that drift as interest rates do: nothing label-free can be trusted."""

import numpy as np
import pandas as pd
import pytest
from helpers import may_warn, quick_purr
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, precision_score, recall_score

from apu_sklearn import AutoAPUClassifier
from apu_sklearn._linear.held_out import HeldOut, Priors
from apu_sklearn._utils.types import Named
from apu_sklearn._validation.sets import Pair, Sample
from apu_sklearn.exceptions import AssumptionWarning
from apu_sklearn.metrics import choose_threshold, cross_evaluate, evaluate
from apu_sklearn.metrics._contradictions import in_flags
from apu_sklearn.metrics._evaluate import bounded_metrics
from apu_sklearn.metrics._thresholds import for_goal
from apu_sklearn.model_selection import GridSearchCV
from apu_sklearn.priors._columns import drifted_columns

PRIORS = {"prior_tr": 0.1, "prior_te": 0.15}


def draw(rng, n, share, drift=0.0, gap=1.0):
    y, X = rng.random(n) < share, rng.normal(size=(n, 3))
    return X + np.c_[gap * y, np.full(n, drift), np.zeros(n)], y


def uniform(X, groups=None):
    return Sample(X, np.full(len(X), 1 / len(X)), groups)


RNG = np.random.default_rng(0)
U_TE, Y_TE = draw(RNG, 1500, 0.15, drift=2)
SETS = draw(RNG, 300, 1)[0], draw(RNG, 1500, 0.1)[0], U_TE
# It has learnt the period and not the class, as a search without labels would have it do.
MODEL = LogisticRegression().fit(np.vstack(SETS[1:]), np.arange(3000) >= 1500)


def test_evaluate_gives_only_bounds_and_they_hold():
    with pytest.warns(AssumptionWarning, match="contradict.*only the bounds.*random rows"):
        found = evaluate(MODEL, *SETS, **PRIORS)
    flags = MODEL.predict(U_TE)
    assert found.contradicted and "Only bounds" in str(found)
    for metric in (found.error, found.precision, found.roc_auc):
        assert metric.value == pytest.approx((metric.low + metric.high) / 2)
    assert "roc_auc    0.000 to 1.000" in str(found)
    assert (found.roc_auc.low, found.roc_auc.high) == (0, 1)
    assert found.error.low < np.mean(flags != Y_TE) < found.error.high
    assert precision_score(Y_TE, flags) < found.precision.high < 0.2


def test_a_contradiction_at_another_threshold_counts_too():
    with pytest.warns(AssumptionWarning, match="contradict"):
        assert evaluate(MODEL, *SETS, **PRIORS, threshold=0.9999).contradicted


def test_cross_evaluate_gives_only_bounds():
    with may_warn("negatives|prior_te"):
        assert cross_evaluate(quick_purr(**PRIORS, calibration=None), *SETS, cv=2).contradicted


@pytest.mark.parametrize("goal", [{"precision": 0.5}, {"recall": 0.5}, {"cost_ratio": 3}])
def test_no_threshold_is_chosen_without_labels(goal):
    with pytest.raises(ValueError, match=r"contradict.*label some random rows"):
        choose_threshold(MODEL, *SETS, **PRIORS, **goal)


@pytest.mark.parametrize(("n_flagged", "are_gross"), [(225, []), (205, [False]), (185, [True])])
def test_three_deviations_draw_a_warning_and_only_five_a_refusal(n_flagged, are_gross):
    """All of P is flagged, so 250 of U_tr's 500 rows should be, with a deviation of 11."""
    flags = Named(P=np.ones(500), U_tr=1.0 * (np.arange(500) < n_flagged), U_te=np.zeros(500))
    found = in_flags(HeldOut(flags, flags.map(uniform), Priors(0.5, 0.05)))
    assert [c.is_gross for c in found if c.name == "false positive rate"] == are_gross


def test_random_labels_settle_it():
    found = evaluate(MODEL, *SETS, **PRIORS, y_te=Y_TE.astype(int))
    assert not found.contradicted and 0.4 < found.roc_auc.value < 0.6
    threshold = choose_threshold(MODEL, *SETS, **PRIORS, recall=0.5, y_te=Y_TE.astype(int))
    flags = MODEL.predict_proba(U_TE)[:, 1] >= threshold
    assert recall_score(Y_TE, flags) == pytest.approx(0.5, abs=0.01)


def test_a_prior_that_is_a_little_off_still_gets_estimates():
    rng = np.random.default_rng(0)
    (P, _), source, (U_te, _) = (draw(rng, 40_000, share, gap=8) for share in (1, 0.3, 0.42))
    with pytest.warns(AssumptionWarning, match="contradict.*may be off"):
        found = evaluate(
            LogisticRegression().fit(*source), P, source[0], U_te, prior_tr=0.3, prior_te=0.4
        )
    assert not found.contradicted and found.error.value < 0.03


def test_a_search_says_that_its_scores_mean_little():
    search = GridSearchCV(quick_purr(**PRIORS), {"alpha": [1e-3]}, scoring="roc_auc", cv=2)
    with pytest.warns(AssumptionWarning) as said:
        search.fit(*SETS)
    assert any("search by it, means little" in str(w.message) for w in said)


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=5, max_size=60))
def test_the_bounds_hold_for_any_flags_and_classes(rows):
    flags, y = np.array([*rows, (True, True), (False, False)]).T
    held_out = HeldOut(Named(U_te=flags * 1.0), Named(U_te=uniform(y)), Priors(0.1, y.mean()))
    truths = {"precision": precision_score, "recall": recall_score, "f1": f1_score}
    for name, metric in (truths | {"error": lambda *pair: np.mean(np.not_equal(*pair))}).items():
        bounds = bounded_metrics(held_out)[name]
        assert bounds.low - 1e-9 <= metric(y, flags) <= bounds.high + 1e-9


def test_no_promise_flags_more_rows_than_the_positives_allow():
    # All of the top 20% of U_te looks positive, but only 10% can be.
    scores = Named(P=np.ones(100), U_tr=np.zeros(1000), U_te=np.linspace(-4, 1, 1000))
    found = HeldOut(scores, scores.map(uniform), Priors(0, 0.1))
    assert np.mean(scores.U_te >= for_goal("precision", 0.8, found, 0.9)) <= 0.1 / 0.8


@pytest.mark.usefixtures("rough_fits")
def test_a_drift_finding_names_the_column_and_not_the_positives_own():
    rng = np.random.default_rng(0)
    sets = [draw(rng, n, share, gap=5)[0] for n, share in ((200, 1), (800, 0.1), (800, 0.4))]
    for X, share in zip(sets, (0.2, 0.2, 0.8), strict=True):
        X[:, 1] += 6 * (rng.random(len(X)) < share)
    frames = [pd.DataFrame(X, columns=["risk", "rate", "noise"]) for X in sets]
    with pytest.warns(AssumptionWarning, match="give the period away: 'rate'"):
        found = AutoAPUClassifier(cv=2, random_state=0).fit(*frames).findings_
    assert (found[0].kind, found[0].columns) == ("remixed", ("rate",))


def test_new_values_between_the_old_ones_give_a_period_away():
    rng, n = np.random.default_rng(0), 1000
    # A customer's income repeats in their rows, and every customer is new. That is no drift.
    old, new = (
        np.c_[rng.integers(50, size=n), rng.normal(size=n), rng.normal(size=n // 2).repeat(2)]
        for _ in range(2)
    )
    new[:700, 0] += 0.5
    pair = Pair.of(uniform(old, np.arange(n) // 2), uniform(new, (n + np.arange(n)) // 2), 0)
    found = drifted_columns(pair, ["rate", "amount", "income"])
    assert found == {"rate": pytest.approx(0.7, abs=0.01)}

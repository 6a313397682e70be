"""Where the package meets scikit-learn's machinery and other people's estimators."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import sklearn
from helpers import LINEAR, PRIORS, error, may_warn, quick_purr, sets_of, shift_task
from imblearn import pipeline as imbalanced
from imblearn.under_sampling import RandomUnderSampler
from numpy.testing import assert_allclose
from sklearn import model_selection as stock
from sklearn.ensemble import HistGradientBoostingClassifier, StackingClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

import apu_sklearn as apu
from apu_sklearn.metrics import choose_threshold, evaluate, make_apu_scorer
from apu_sklearn.model_selection import GridSearchCV
from apu_sklearn.pipeline import make_pipeline

TASK = shift_task(200)
P, U_TR, U_TE = SETS = sets_of(TASK)
X, NAMES = apu.stack(*SETS)
GRID = {"alpha": [1e-3]}


def test_a_search_fitted_to_two_labels_scores_true_classes_and_says_so():
    search = GridSearchCV(apu.PUClassifier(prior=0.5, **LINEAR), GRID, cv=2)
    search.fit(X[:400], NAMES[:400] == "P")
    with pytest.warns(UserWarning, match="true classes"):
        assert search.score(U_TR, TASK.y_tr) == np.mean(search.predict(U_TR) == TASK.y_tr)


# Weights that take most negatives out of U_te contradict the priors.
FEW_NEGATIVES = "alone tells U_te|prior_te|negatives have shifted|contradict"


@pytest.mark.parametrize("scoring", ["accuracy", ["accuracy", "f1"]])
@pytest.mark.usefixtures("rough_fits")
def test_weights_reach_the_scorer_with_routing_on_or_off(scoring):
    w = np.where((NAMES == "U_te") & (X[:, 0] > 0), 0.05, 1.0)
    cv, expected = list(stock.StratifiedKFold(2).split(X, NAMES)), []
    scorer = make_apu_scorer(**PRIORS)
    for train, test in cv:
        with may_warn(FEW_NEGATIVES):
            model = quick_purr().fit(X[train], NAMES[train], sample_weight=w[train])
            expected.append(scorer(model, X[test], NAMES[test], sample_weight=w[test]))

    def best(clf, key="sample_weight"):
        search = GridSearchCV(clf, {}, cv=cv, scoring=scoring, refit="accuracy")
        with may_warn(FEW_NEGATIVES):
            return search.fit(X, NAMES, **{key: w}).best_score_

    with sklearn.config_context(enable_metadata_routing=True):
        found = [best(quick_purr().set_fit_request(sample_weight=True))]
    found += [
        best(quick_purr()),
        best(make_pipeline(quick_purr()), "purrclassifier__sample_weight"),
        best(imbalanced.make_pipeline(quick_purr())),
    ]
    assert_allclose(found, np.mean(expected))


@pytest.mark.parametrize("cv", [5, stock.KFold(2)])
def test_folds_that_would_lack_a_set_are_named(cv):
    with pytest.raises(ValueError, match=r"P has 4 rows, too few for cv=5|cv leaves .* of P"):
        GridSearchCV(quick_purr(), GRID, cv=cv).fit(P[:4], U_TR, U_TE)


def test_a_scorer_looks_inside_a_search_of_two_sets():
    search = GridSearchCV(apu.PUClassifier(prior=0.5, **LINEAR), GRID, cv=2)
    scores = stock.cross_val_score(
        search, X[:400], NAMES[:400], cv=2, scoring=make_apu_scorer(**PRIORS)
    )
    assert scores.mean() > 0.9


def test_priors_that_the_users_scorer_never_saw_are_not_reported():
    search = GridSearchCV(quick_purr(), GRID, scoring=lambda *_: 1.0, scoring_priors=(0.3, 0.3))
    with pytest.warns(UserWarning, match="scoring_priors is ignored"):
        assert search.fit(*SETS).scoring_priors_ is None


def test_only_a_pipeline_that_ends_in_a_model_has_a_score():
    assert not hasattr(make_pipeline(StandardScaler()), "score")
    assert hasattr(make_pipeline(quick_purr()), "score")


def as_tokens(rows):
    return [[f"x{x:.0f}", *[f"y{y:.0f}"] * (1 + (y < 0))] for x, y in rows]


@pytest.mark.parametrize(
    ("convert", "step"),
    [
        (as_tokens, CountVectorizer(analyzer=list)),
        (lambda rows: [{"x": x, "y": y} for x, y in rows], DictVectorizer()),
    ],
)
@pytest.mark.usefixtures("rough_fits")
def test_a_pipeline_takes_token_lists_and_dicts_in_both_forms(convert, step):
    pipe = make_pipeline(step, quick_purr())
    expected = pipe.fit(convert(X), NAMES).decision_function(convert(P))
    assert_allclose(pipe.fit(*map(convert, SETS)).decision_function(convert(P)), expected)
    search = GridSearchCV(pipe, {}, cv=2, scoring_priors=(0.5, 0.5))
    with may_warn("noise alone"):
        assert error(search.fit(*map(convert, SETS)), TASK, convert) < 0.15


def test_a_pipeline_leaves_stacked_rows_to_its_first_step():
    pipe = make_pipeline(FunctionTransformer(lambda parts: parts.rows), quick_purr())
    assert_allclose(
        pipe.fit(SimpleNamespace(rows=X), NAMES)[-1].coef_, quick_purr().fit(*SETS).coef_
    )


def test_a_base_estimators_own_error_is_kept():
    frames = [pd.DataFrame({"x": S[:, 0], "c": pd.Categorical(["u", "v"] * 100)}) for S in SETS]
    with pytest.raises(ValueError, match=r"^The 'max_depth' parameter"):
        apu.PlugInClassifier(HistGradientBoostingClassifier(max_depth=0), **PRIORS).fit(*frames)


def test_a_sampler_in_the_base_model_leaves_the_posterior_right():
    task = shift_task(2000)
    sampled = imbalanced.make_pipeline(RandomUnderSampler(), LogisticRegression())
    found = [
        apu.PlugInClassifier(base, **PRIORS, calibration=None, cv=2, random_state=0)
        .fit(task.P[:300], task.U_tr[:600], task.U_te)
        .predict_proba(task.X_test)
        for base in (sampled, LogisticRegression())
    ]
    assert np.abs(np.subtract(*found)).mean() < 0.04


def test_a_search_over_a_pipeline_with_a_sampler_estimates_its_priors():
    pipe = imbalanced.make_pipeline(
        RandomUnderSampler(random_state=0), StandardScaler(), quick_purr(prior_te="auto")
    )
    assert GridSearchCV(pipe, {}, cv=2).fit(*SETS).scoring_priors_ == pytest.approx(
        (0.5, TASK.y_te.mean()), abs=0.1
    )


def test_probabilities_may_come_only_with_fitting():
    base = StackingClassifier([("a", LogisticRegression())], cv=2)
    assert error(apu.PlugInClassifier(base, **PRIORS, cv=2, random_state=0).fit(*SETS), TASK) < 0.1
    with pytest.raises(ValueError, match="with predict_proba"):
        apu.PlugInClassifier(SVC(), **PRIORS).fit(*SETS)


def test_a_kernel_of_two_rows_may_index_any_column():
    model = quick_purr(kernel=lambda u, v: u[0] * v[0] + u[3] * v[3], n_components=5)
    assert error(model.fit(*(np.c_[S, S] for S in SETS)), TASK, lambda S: np.c_[S, S[:, :2]]) < 0.06


def test_flagging_nothing_flags_nothing():
    wrong = KNeighborsClassifier(3).fit(U_TE, 1 - TASK.y_te)
    threshold = choose_threshold(wrong, *SETS, **PRIORS, cost_ratio=0.01)
    assert not (wrong.predict_proba(U_TE)[:, 1] >= threshold).any()
    assert evaluate(wrong, *SETS, **PRIORS, threshold=threshold).recall.value == 0

import numpy as np
import pandas as pd
import pytest
from helpers import (
    LINEAR,
    PRIORS,
    error,
    gaussian_task,
    may_warn,
    quick_purr,
    sets_of,
    shift_task,
)
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, StandardScaler

import apu_sklearn as apu
from apu_sklearn.exceptions import AssumptionWarning
from apu_sklearn.metrics import make_apu_scorer
from apu_sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from apu_sklearn.pipeline import Pipeline, make_pipeline
from apu_sklearn.preprocessing import TableEncoder
from apu_sklearn.priors import estimate_priors

TASK = shift_task()
SETS, NEW = sets_of(TASK), sets_of(shift_task(seed=1))


def as_mixed_frame(X):
    side = pd.Categorical(np.where(X[:, 0] > 0, "east", "west"))
    return pd.DataFrame({"side": side, "height": np.where(X[:, 1] % 1 < 0.05, np.nan, X[:, 1])})


def as_documents(X):
    return [f"x{x + 20:.0f} y{y + 20:.0f} {'east' if x > 0 else 'west'}" for x, y in X]


INPUTS = {
    "array": (np.asarray, StandardScaler()),
    "sparse": (sparse.csr_array, MaxAbsScaler()),
    "frame": (
        as_mixed_frame,
        make_column_transformer((OneHotEncoder(), ["side"]), (SimpleImputer(), ["height"])),
    ),
    "text": (as_documents, TfidfVectorizer()),
}


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("kind", INPUTS)
def test_three_sets_pass_through_a_pipeline_and_a_search_over_it(kind, routing):
    convert, step = INPUTS[kind]
    pipe = Pipeline([("step", clone(step)), ("clf", quick_purr())])
    with config_context(enable_metadata_routing=routing):
        for model in (pipe, GridSearchCV(pipe, {"clf__alpha": [1e-3, 1e-2]}, cv=3)):
            model.fit(*map(convert, SETS))
            truth = 1 - error(model, TASK, convert)
            assert truth > 0.9
            assert model.score(convert(TASK.X_test), TASK.y_test) == pytest.approx(truth)
            assert model.score(*map(convert, NEW)) == pytest.approx(truth, abs=0.08)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.usefixtures("rough_fits")
def test_weights_reach_the_classifier(routing):
    weights = np.random.default_rng(0).random(900)
    # One fixed model is judged on only 75 held-out rows of each set.
    with config_context(enable_metadata_routing=routing), may_warn("noise alone"):
        expected = quick_purr().fit(*SETS, sample_weight=weights).coef_
        clf = quick_purr().set_fit_request(sample_weight=True) if routing else quick_purr()
        pipe = make_pipeline("passthrough", clf).fit(*SETS, sample_weight=weights)
        if routing:
            clf.set_score_request(sample_weight=True)
        search = GridSearchCV(clf, {"alpha": [1e-3]}).fit(*SETS, sample_weight=weights)
    assert_allclose(pipe[-1].coef_, expected)
    assert_allclose(search.best_estimator_.coef_, expected)


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_a_search_shows_each_warning_once(n_jobs):
    sets = enumerate(sets_of(gaussian_task(400)))
    with_id = [np.c_[X, 400 * i + np.linspace(0, 399.5, 400)] for i, X in sets]
    search = GridSearchCV(quick_purr(), {"alpha": [1e-3, 1e-2]}, cv=2, n_jobs=n_jobs)
    with pytest.warns(AssumptionWarning) as found:
        search.fit(*with_id)
    assert sum("Column 3" in str(w.message) for w in found) == 1


@pytest.mark.parametrize("scoring_priors", [None, (0.5, 0.5)])
def test_a_search_over_priors_finds_a_good_model(scoring_priors):
    pipe = make_pipeline(StandardScaler(), apu.PURRClassifier(**LINEAR))
    grid = {f"purrclassifier__{name}": [0.1, 0.5, 0.9] for name in PRIORS}
    search = GridSearchCV(pipe, grid, scoring_priors=scoring_priors, cv=3, n_jobs=2).fit(*SETS)
    assert_allclose(search.scoring_priors_, 0.5, atol=0.08)
    assert error(search, TASK) < 0.06
    assert (search.scoring, search.cv) == (None, 3)


@pytest.mark.usefixtures("rough_fits")
def test_where_the_scoring_priors_come_from():
    def priors_of(clf, **options):
        return GridSearchCV(clf, {"alpha": [1e-3]}, cv=2, **options).fit(*SETS).scoring_priors_

    assert priors_of(quick_purr(prior_te=0.45)) == (0.5, 0.45)
    assert priors_of(quick_purr(), scoring_priors=(0.4, 0.6)) == (0.4, 0.6)
    scorer = make_apu_scorer(prior_tr=0.3, prior_te=0.2)
    with pytest.warns(UserWarning, match="contradict"):
        assert priors_of(quick_purr(), scoring=scorer) == (0.3, 0.2)
    estimate = estimate_priors(*SETS, prior_tr=0.5, random_state=0).prior_te.value
    assert priors_of(quick_purr(prior_te="auto")) == (0.5, estimate)
    assert priors_of(quick_purr(), scoring_priors=(0.5, "auto")) == (0.5, estimate)
    a, b = priors_of(quick_purr(), scoring_priors=((0.4, 0.6), 0.45))
    assert 0.4 <= a <= 0.6 and b == 0.45


@pytest.mark.parametrize("name", PRIORS)
def test_a_candidate_with_an_infeasible_prior_gives_way(name):
    def prefers_the_wrong_one(model, *_):
        return abs(getattr(model, name) - 0.5)

    grid = {name: [0.5, {"prior_tr": 0.8, "prior_te": 0.2}[name]]}
    clf = quick_purr(alpha="auto")
    search = GridSearchCV(clf, grid, scoring=prefers_the_wrong_one, cv=2).fit(*SETS)
    assert search.cv_results_["rank_test_score"].tolist() == [2, 1]
    assert (search.best_index_, search.best_params_, search.best_score_) == (0, {name: 0.5}, 0)
    assert getattr(search.best_estimator_, name) == 0.5
    with pytest.warns(AssumptionWarning):
        search.set_params(param_grid={name: grid[name][1:]}).fit(*SETS)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.usefixtures("rough_fits")
def test_rows_of_weight_zero_shape_no_step(routing):
    padded, weights = np.r_[TASK.U_te, np.full((50, 2), 99)], np.arange(950) < 900
    with config_context(enable_metadata_routing=routing), may_warn("noise alone"):
        steps = StandardScaler(), quick_purr()
        if routing:
            steps[0].set_fit_request(sample_weight=False)
            steps[1].set_fit_request(sample_weight=True)
        key = "sample_weight" if routing else "purrclassifier__sample_weight"
        pipe = make_pipeline(*steps).fit(*SETS[:2], padded, **{key: weights})
    assert_allclose(pipe[0].mean_, np.vstack(SETS).mean(axis=0))


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.usefixtures("rough_fits")
def test_groups_reach_the_encoder(routing):
    groups = np.arange(900) // 6
    frames = [
        pd.DataFrame({"x": X[:, 0], "device": [f"d{k}" for k in own]})
        for X, own in zip(SETS, np.split(groups, 3), strict=True)
    ]
    pipe = make_pipeline(make_pipeline(TableEncoder()), quick_purr())
    with config_context(enable_metadata_routing=routing), may_warn("noise alone"):
        pipe.fit(*frames, groups=groups)
    assert pipe[0].get_feature_names_out().tolist() == ["x", "device_infrequent"]


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.usefixtures("rough_fits")
def test_a_step_that_learns_the_set_names_shares_no_row_or_group_with_the_classifier(routing):
    seen = {}

    def by_row_number(X, y):
        seen["step"] = set(X[:, 2])
        return np.ones(3)

    class Spy(apu.PURRClassifier):
        def _read_sets(self, inputs, seed):
            seen["classifier"] = {k for X in inputs.given for k in X[:, 2]}
            return super()._read_sets(inputs, seed)

    (X, names), groups = apu.stack(*SETS), np.arange(900) // 4
    pipe = make_pipeline(SelectKBest(by_row_number, k=3), Spy(**quick_purr().get_params()))
    with config_context(enable_metadata_routing=routing), may_warn(""):
        pipe.fit(np.c_[X, groups], names, groups=groups)
    assert not seen["step"] & seen["classifier"]
    assert (len(seen["step"]), len(seen["classifier"])) == (75, 150)


def test_scores_are_those_of_shuffled_stratified_folds():
    metrics = ["f1", "roc_auc"]
    search = RandomizedSearchCV(
        quick_purr(), {"alpha": [1e-3]}, n_iter=1, scoring=metrics, refit="f1", cv=3
    )
    by_class = TASK.P, TASK.U_tr[np.argsort(TASK.y_tr)], TASK.U_te[np.argsort(TASK.y_te)]
    results = search.set_params(random_state=0).fit(*by_class).cv_results_
    assert min(results[f"split{k}_test_f1"][0] for k in range(3)) > 0.75
    assert results["mean_test_roc_auc"][0] > 0.9


@pytest.mark.usefixtures("rough_fits")
def test_a_search_over_two_sets():
    clf = apu.PUClassifier(prior=0.5, **LINEAR)
    search = GridSearchCV(make_pipeline(StandardScaler(), clf), {"puclassifier__alpha": [1e-3]})
    assert search.fit(TASK.P, TASK.U_tr).score(*NEW[:2]) > 0.9
    assert search.fit(np.r_[TASK.P, TASK.U_tr], np.arange(600) < 300).best_score_ > 0.9


@pytest.mark.parametrize(
    ("options", "n_sets", "message"),
    [
        ({"scoring": "neg_log_loss"}, 3, "scoring must be one of"),
        ({"scoring_priors": 0.5}, 3, "scoring_priors"),
        ({"scoring_priors": (40, 0.5)}, 3, "prior_tr"),
        ({}, 2, "U_te is missing"),
    ],
)
def test_bad_searches(options, n_sets, message):
    search = GridSearchCV(quick_purr(), {"alpha": [1e-3]}, **options)
    with pytest.raises(ValueError, match=message):
        search.fit(*SETS[:n_sets])
    assert not [name for name in vars(search) if name.endswith("_")]


def test_a_pipeline_that_ends_in_the_weighter():
    pipe = make_pipeline(
        StandardScaler(), apu.SurrogateNegativeWeighter(prior_tr=0.5, random_state=0)
    )
    weights = pipe.fit_transform(TASK.P, TASK.U_tr)[300:, 0]
    assert np.mean(weights.round() == TASK.y_tr) < 0.05

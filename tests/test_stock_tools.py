"""A test for each row of the table in docs/scikit-learn.md."""

import numpy as np
import pytest
from helpers import LINEAR, PRIORS, error, gaussian_task, ignoring, name_of, quick_purr, sets_of
from sklearn import ensemble
from sklearn import model_selection as stock
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import SelectKBest, VarianceThreshold
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import apu_sklearn as apu
from apu_sklearn.metrics import make_apu_scorer

TASK, NEW = gaussian_task(300), gaussian_task(300, seed=1)
X, NAMES = apu.stack(*sets_of(TASK))
TWO_SETS = apu.PUClassifier(prior=0.5, **LINEAR)
SCORER = make_apu_scorer(**PRIORS)


def test_a_pipeline_works_on_a_stack():
    pipe = make_pipeline(StandardScaler(), VarianceThreshold(), quick_purr()).fit(X, NAMES)
    assert error(pipe, TASK) < 0.06


@pytest.mark.parametrize("step", [StandardScaler(), PCA(2)], ids=name_of)
@pytest.mark.parametrize("last", [TWO_SETS, apu.SurrogateNegativeWeighter()], ids=name_of)
def test_a_pipeline_that_would_transform_p_alone_is_refused(step, last):
    with pytest.raises(ValueError, match=r"transformed P alone. Use apu_sklearn\.pipeline"):
        make_pipeline(step, last).fit(TASK.P, TASK.U_tr)


def test_a_pipeline_that_would_score_a_transformed_p_alone_is_refused():
    pipe = make_pipeline(StandardScaler(), clone(TWO_SETS)).fit(X[:600], NAMES[:600])
    with pytest.raises(ValueError, match="transformed P alone"):
        pipe.score(NEW.P, NEW.U_tr)


def test_a_selector_before_open_priors_is_refused():
    with pytest.raises(ValueError, match=r"'selectkbest' has learnt.*apu_sklearn\.pipeline"):
        make_pipeline(SelectKBest(k=2), quick_purr(prior_te="auto")).fit(X, NAMES)
    assert error(make_pipeline(SelectKBest(k=2), quick_purr()).fit(X, NAMES), TASK) < 0.06


@pytest.mark.parametrize("make", [make_pipeline, apu.pipeline.make_pipeline])
def test_the_weighter_before_another_step_is_refused(make):
    with pytest.raises(ValueError, match=r"weighter=.*PlugInClassifier"):
        make(apu.SurrogateNegativeWeighter(), LogisticRegression()).fit(X, NAMES)


@ignoring("noise alone")
def test_cross_validation_estimates_the_target_accuracy():
    truth = 1 - error(quick_purr().fit(X, NAMES), TASK)
    assert stock.cross_val_score(quick_purr(), X, NAMES, cv=2).mean() == pytest.approx(
        truth, abs=0.05
    )
    _, _, scores = stock.learning_curve(
        quick_purr(),
        X,
        NAMES,
        cv=2,
        train_sizes=[1.0],
        shuffle=True,
        random_state=0,
        scoring=SCORER,
    )
    assert scores.mean() == pytest.approx(truth, abs=0.05)
    flags = stock.cross_val_predict(quick_purr(), X, NAMES, cv=2)
    assert np.mean(flags[NAMES == "U_te"] == TASK.y_te) == pytest.approx(truth, abs=0.05)


@ignoring("")
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (stock.GridSearchCV, {}),
        (stock.RandomizedSearchCV, {"n_iter": 3}),
        (stock.HalvingGridSearchCV, {"factor": 2, "random_state": 0, "return_train_score": False}),
    ],
)
def test_a_search_over_priors_picks_no_corner(kind, options):
    grid = [{"prior_tr": [a], "prior_te": [b]} for a, b in ((0.9, 0.1), (0.5, 0.5), (0.1, 0.9))]
    search = kind(quick_purr(), grid, cv=2, **options).fit(X, NAMES)
    assert search.best_params_ == PRIORS
    assert search.best_score_ == pytest.approx(1 - error(search, TASK), abs=0.06)


def test_a_search_that_would_score_without_the_weights_is_refused():
    search = stock.GridSearchCV(make_pipeline(quick_purr()), {}, cv=2)
    with pytest.raises(ValueError, match="purrclassifier__sample_weight to no scorer"):
        search.fit(X, NAMES, purrclassifier__sample_weight=np.ones(900))


@ignoring("")
def test_score_does_not_move_with_a_models_priors():
    model = quick_purr().fit(X, NAMES)
    other = quick_purr(prior_tr=0.8, prior_te=0.1).fit(X, NAMES)
    other._score_ = model._score_
    assert other.score(*sets_of(NEW)) == model.score(*sets_of(NEW))


def test_permutation_importance_finds_the_targets_column():
    model = quick_purr().fit(X, NAMES)
    found = permutation_importance(model, *apu.stack(*sets_of(NEW)), scoring=SCORER, random_state=0)
    assert found.importances_mean[1] > 0.3 > 0.05 > found.importances_mean[2]


def test_a_splitter_serves_as_an_estimators_cv():
    cv = stock.StratifiedKFold(3, shuffle=True, random_state=0)
    assert error(quick_purr(alpha="auto", cv=cv).fit(X, NAMES), TASK) < 0.06


@pytest.mark.parametrize("scoring", ["roc_auc", "accuracy", ["f1"]])
@pytest.mark.parametrize(("model", "n_rows"), [(quick_purr(), 900), (TWO_SETS, 600)])
def test_built_in_scorers_are_refused(scoring, model, n_rows):
    stack = X[:n_rows], NAMES[:n_rows]
    with pytest.raises(ValueError, match="make_apu_scorer"):
        stock.GridSearchCV(model, {}, scoring=scoring, refit=False).fit(*stack)
    with pytest.raises(ValueError, match="make_apu_scorer"):
        stock.cross_validate(model, *stack, scoring=scoring)


@pytest.mark.parametrize(
    "use",
    [
        lambda model, *stack: CalibratedClassifierCV(model).fit(*stack),
        lambda model, *stack: ensemble.BaggingClassifier(model).fit(*stack),
        lambda model, *stack: ensemble.VotingClassifier([("a", model)]).fit(*stack),
        lambda model, *stack: ensemble.StackingClassifier([("a", model)]).fit(*stack),
        lambda model, *stack: stock.cross_val_predict(model, *stack, method="predict_proba"),
    ],
)
@pytest.mark.parametrize(("model", "n_rows"), [(quick_purr(), 900), (TWO_SETS, 600)])
def test_tools_that_take_set_names_for_classes_are_refused(use, model, n_rows):
    with pytest.raises(ValueError, match=r"set names for classes.*FrozenEstimator"):
        use(model, X[:n_rows], NAMES[:n_rows])


@pytest.mark.parametrize(
    "kind",
    [CalibratedClassifierCV, stock.TunedThresholdClassifierCV, stock.FixedThresholdClassifier],
)
def test_a_frozen_model_takes_true_labels(kind):
    frozen = FrozenEstimator(quick_purr().fit(X, NAMES))
    assert error(kind(frozen).fit(NEW.U_te, NEW.y_te), TASK) < 0.06

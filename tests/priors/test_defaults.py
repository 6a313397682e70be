"""Every estimator of three sets, with priors that are open, a range or stated."""

import re

import numpy as np
import pytest
from helpers import LINEAR, THREE_METHODS, error, gaussian_task, may_warn, name_of, sets_of
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import apu_sklearn as apu
from apu_sklearn import _weighter as step_one
from apu_sklearn.exceptions import AssumptionWarning
from apu_sklearn.priors import estimate_priors

MODELS = [
    *(kind(**LINEAR, cv=2) for kind in THREE_METHODS),
    apu.PlugInClassifier(LogisticRegression(), cv=2, random_state=0),
    apu.AutoAPUClassifier(cv=2, random_state=0),
]
TASK = gaussian_task(prior_tr=0.3, prior_te=0.4)
SETS = sets_of(TASK)


def month(rng, n, share, drift=0.0):
    """Rare positives that overlap the negatives, and a column that moves with time."""
    y, X = rng.random(n) < share, rng.normal(size=(n, 3))
    return X + np.c_[1.2 * y, np.full(n, drift), np.zeros(n)], y


@pytest.mark.parametrize("priors", [{}, {"prior_tr": 0.06, "prior_te": 0.08}], ids=["open", "true"])
@pytest.mark.parametrize("model", MODELS, ids=name_of)
def test_between_months_no_worse_than_a_constant_and_ranked_by_P(model, priors):
    rng = np.random.default_rng(0)
    P, U_tr, (U_te, y) = month(rng, 150, 1)[0], month(rng, 800, 0.06)[0], month(rng, 800, 0.08, 2)
    with pytest.warns(AssumptionWarning, match="negatives"):
        model = clone(model).set_params(**priors).fit(P, U_tr, U_te)
    p = model.predict_proba(U_te)[:, 1]
    assert np.mean((p > 0.5) != y) < y.mean() + 0.02
    # The best AUC is Φ(1.2/√2) = 0.80.
    assert roc_auc_score(y, p) > 0.72
    assert p.mean() == pytest.approx(model.prior_te_, abs=0.015)
    assert model.prior_te_interval_[0] <= 0.08 <= model.prior_te_interval_[1]
    assert model.findings_[0].kind in ("remixed", "new", "prior_te")
    if hasattr(model, "coef_"):
        assert_allclose(model.decision_function(U_te), U_te @ model.coef_[0] + model.intercept_)


@pytest.mark.parametrize("model", MODELS, ids=name_of)
def test_a_range_holds_the_estimate_and_the_probabilities_average_to_it(model):
    model = clone(model).set_params(prior_tr=(0.1, 0.5), prior_te=[0.2, 0.42]).fit(*SETS)
    assert 0.1 <= model.prior_tr_interval_[0] < model.prior_tr_ < model.prior_tr_interval_[1] <= 0.5
    assert (
        0.2 <= model.prior_te_interval_[0] < model.prior_te_ < model.prior_te_interval_[1] <= 0.42
    )
    assert model.prior_tr_ == pytest.approx(TASK.y_tr.mean(), abs=0.04)
    mean, b = model.predict_proba(TASK.U_te)[:, 1].mean(), model.prior_te_
    assert abs(mean - b) < np.sqrt(b * (1 - b) / 300) + 1e-6
    assert model.findings_ == [] and error(model, TASK) < 0.1


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (apu.PUClassifier(**LINEAR), "prior"),
        (apu.PUSBClassifier(**LINEAR), "prior"),
        (apu.PUcClassifier(**LINEAR, eta=0.5), "prior_tr"),
        (apu.SurrogateNegativeWeighter(random_state=0), "prior_tr"),
    ],
    ids=name_of,
)
@pytest.mark.usefixtures("rough_fits")
def test_the_other_estimators_take_a_range(model, name):
    sets = SETS if isinstance(model, apu.PUcClassifier) else SETS[:2]
    with may_warn("constant"):
        model.set_params(**{name: np.array([0.31, 0.32]), "cv": 2}).fit(*sets)
    assert 0.31 < getattr(model, f"{name}_") < 0.32


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ({"prior_tr": (0.6, 0.9)}, "not feasible"),
        ({"prior_tr": (0.001, 0.02)}, "more than its stated prior, 0.001 to 0.02.*keep it"),
        ({"prior_te": (0.01, 0.1)}, "more than the stated prior_te, 0.01 to 0.1.*keep it"),
        ({"prior_te": (0.8, 1)}, "0.8 to 1, looks too high"),
    ],
)
def test_a_range_that_the_data_rule_out_is_kept_and_warned_of(prior, message):
    with pytest.warns(AssumptionWarning) as said:
        found = estimate_priors(*SETS, **prior, random_state=0)
    assert any(re.search(message, str(warning.message)) for warning in said)
    ((name, (low, high)),) = prior.items()
    assert low <= getattr(found, name).low <= getattr(found, name).high <= high


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ((0.3, 0.1), r"low end first.*Pass \(0.1, 0.3\)"),
        ((0.2, 0.2), "not empty.*number alone"),
        ((2, 10), r"from 0 to 1.*For percent, pass \(0.02, 0.1\)"),
        ((-0.1, 0.5), "from 0 to 1"),
        ((0.1, np.nan), "from 0 to 1"),
        ((), "two numbers"),
        ((0.1, 0.2, 0.3), "two numbers"),
        (("0.1", "0.2"), "two numbers"),
    ],
)
def test_a_bad_range_is_named(bad, message):
    with pytest.raises(ValueError, match=f"prior_te must be .*{message}"):
        apu.PURRClassifier(prior_te=bad).fit(*SETS)


@pytest.mark.parametrize("model", MODELS[1:3], ids=name_of)
def test_step_one_runs_once_when_the_priors_are_open(model, monkeypatch):
    monkeypatch.delattr(step_one.OwnStepOne, "__init__")
    weighter = clone(model).fit(*SETS).weighter_
    is_positive = TASK.y_tr == 1
    assert (
        weighter.weights_[is_positive].mean() < 0.15 < 0.9 < weighter.weights_[~is_positive].mean()
    )
    assert weighter.sample_weight([[0, 0, 0], [5, 0, 0]]).round().tolist() == [1, 0]


@pytest.mark.parametrize("seed", [1, 4])
def test_positives_that_hide_in_a_kind_of_negative_do_not_reverse_the_ranking(seed):
    """P all lies on one side, with many negatives. The target's positives lie on the other."""
    rng = np.random.default_rng(seed)

    def draw(n, share, side):
        y, X = rng.random(n) < share, rng.normal(size=(n, 2))
        return np.c_[X[:, 0] + 0.6 * y, np.where(y, side, rng.random(n) < 0.45)], y

    (U_te, y), source = draw(3000, 0.3, 0), (draw(1500, 1, 1)[0], draw(3000, 0.3, 1)[0])
    with may_warn("cannot be told|negatives"):
        model = apu.AutoAPUClassifier(cv=2, random_state=0).fit(*source, U_te)
    # The side alone gives an AUC of 0.725. Taken for drift, it would be reversed.
    assert roc_auc_score(y, model.decision_function(U_te)) > 0.7


@pytest.mark.parametrize("seed", [10, 12, 14])
def test_a_side_that_P_fills_is_not_all_positive_if_the_target_shows_its_negatives(seed):
    """One weak column of 40 parts P from the negatives on its side, which U_te holds unmixed."""
    rng = np.random.default_rng(seed)

    def draw(n, share, side):
        y, X = rng.random(n) < share, (rng.random((n, 40)) < 0.3).astype(float)
        X[:, 0] = np.where(y, side, rng.random(n) < 0.55)
        X[:, 1] = rng.exponential(size=n) * (1 + 1.1 * y)
        return X

    sets = draw(400, 1, 1), draw(1500, 0.3, 1), draw(1500, 0.3, 0)
    with may_warn("cannot be told|negatives"):
        found = estimate_priors(*sets, random_state=0)
    # That side holds 0.3 + 0.7·0.55 = 0.685 of U_tr. At that prior, the ranking would reverse.
    assert found.prior_tr.value == pytest.approx(0.3, abs=0.1)


@pytest.mark.parametrize("model", MODELS, ids=name_of)
def test_positives_that_became_rarer_stay_on_top_though_prior_tr_is_too_low(model):
    """A range under 0.5 leaves more positives among the negatives than U_te has."""
    rng = np.random.default_rng(20)

    def draw(n, share):
        y, X = rng.random(n) < share, rng.normal(size=(n, 4))
        return X + 4 * np.outer(y, np.eye(1, 4)), y

    P, U_tr, (U_te, y) = draw(500, 1)[0], draw(1000, 0.5)[0], draw(1000, 0.25)
    model = clone(model).set_params(prior_tr=(0.2, 0.35), cv=5, random_state=20)
    with may_warn("cannot be told|negatives|no positives"):
        model.fit(P, U_tr, U_te)
    # The best AUC is Φ(4/√2) = 0.998.
    assert roc_auc_score(y, model.decision_function(U_te)) > 0.9


@pytest.mark.parametrize("model", MODELS[:3], ids=name_of)
def test_positives_that_left_the_place_of_P_keep_the_ranking_of_the_paper(model):
    own, paper = (clone(model).set_params(calibration=c).fit(*SETS) for c in ("auto", None))
    assert np.corrcoef(own.coef_[0], paper.coef_[0])[0, 1] == pytest.approx(1)

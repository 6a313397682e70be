import numpy as np
import pandas as pd
import pytest
from helpers import error, gaussian_task, may_warn, quick_purr, remixed_task, sets_of
from numpy.testing import assert_allclose
from sklearn.metrics import average_precision_score

from apu_sklearn import AutoAPUClassifier
from apu_sklearn._utils.types import Named
from apu_sklearn._validation.sets import Sample, Sets
from apu_sklearn.diagnostics import check_assumptions
from apu_sklearn.exceptions import AssumptionWarning
from apu_sklearn.plotting import NegativeShiftDisplay
from apu_sklearn.priors import _growth, estimate_priors
from apu_sklearn.priors._drift import Curve, rebalanced


def auto(**params):
    return AutoAPUClassifier(cv=2, random_state=0, **params)


def sample(scores):
    return scores, Sample(None, np.full(len(scores), 1 / len(scores)))


def test_the_curve_is_its_formula():
    # U_te has 70 negatives, 20 in the lower half of the source's and 50 in the upper.
    target = np.r_[np.linspace(0, 49, 20), np.linspace(50, 99, 50), np.full(30, 200)]
    curve = Curve(*sample(np.arange(100.0)), *sample(target))
    assert_allclose(curve(np.array([0.5, 1])), [1 - 0.2 / 0.5, 0.3])


@pytest.mark.parametrize("share", [0.6, 0.7])
def test_a_change_of_mix_is_said_once_and_corrected(share):
    task = remixed_task(share)
    with pytest.warns(
        AssumptionWarning,
        match="negatives have shifted.*trusts growth only.*state prior_te or a range",
    ) as found:
        model = auto().fit(*sets_of(task))
    assert len(found) == 1
    assert model.negative_shift_ == "remixed"
    assert model.prior_te_ == pytest.approx(0.3, abs=0.05)
    assert error(model, task) < 0.05


def test_the_correction_can_be_turned_off_and_fixed_negatives_are_quiet():
    model = auto(negative_shift=None).fit(*sets_of(remixed_task(n=400)))
    assert (model.negative_shift_, model.prior_te_ > 0.5) == ("none", True)
    assert auto().fit(*sets_of(remixed_task(0.5, n=400))).negative_shift_ == "none"


def test_overlap_is_not_taken_for_drift_and_widens_the_intervals():
    centres = {"source_centers": [[1.5, 0, 0]], "target_centers": [[0, 1.5, 0]]}
    sets = sets_of(gaussian_task(1500, prior_tr=0.3, prior_te=0.3, **centres))
    with may_warn("cannot be told within a factor of 3"):
        found = estimate_priors(*sets, random_state=0)
    assert found.negative_shift == "none"
    for estimate in (found.prior_tr, found.prior_te):
        assert estimate.low < 0.3 < estimate.high and estimate.high - estimate.low > 0.15


def test_a_strong_change_of_mix_is_loud_and_its_interval_holds():
    with pytest.warns(AssumptionWarning, match="Column 2 alone|negatives have shifted"):
        found = estimate_priors(*sets_of(remixed_task(0.9, 500)), random_state=0)
    assert found.negative_shift == "remixed"
    assert found.prior_te.low < 0.3 < found.prior_te.high


@pytest.mark.parametrize(
    "priors", [{"prior_tr": 0.4, "prior_te": 0.3}, {"prior_te": "auto", "prior_tr": 0.4}]
)
def test_the_papers_methods_warn_of_drift(priors):
    with pytest.warns(AssumptionWarning, match="negatives have shifted.*trusts growth only"):
        quick_purr(alpha="auto", kernel="rbf", n_components=40, cv=3, **priors).fit(
            *sets_of(remixed_task())
        )


def test_new_negatives_fall_back_on_the_source_and_the_column_is_named():
    task = gaussian_task(target_centers=[[4, 0, 0]])

    def frame(X, offset):
        return pd.DataFrame(X, columns=["a", "b", "rate"]).assign(rate=lambda d: d.rate + offset)

    sets = [frame(X, offset) for X, offset in zip(sets_of(task), (0, 0, 10), strict=True)]
    with pytest.warns(AssumptionWarning, match="Column 'rate' alone.*trusts growth only"):
        model = auto().fit(*sets)
    assert model.negative_shift_ == "new"
    assert model.prior_te_interval_[0] < 0.5 < model.prior_te_interval_[1]
    assert error(model, task, lambda X: frame(X, 10)) < 0.25


def test_drift_that_outweighs_rare_positives_leans_on_the_source():
    task, rng = remixed_task(n=1500), np.random.default_rng(0)

    def rare(X, y):
        # A kind of negative that was rare grows, and the positives are far from all of them.
        kept = (y == 0) | (rng.random(len(y)) < 0.05)
        return X[kept] * np.where(y[kept, None], 2, 1), y[kept]

    (U_te, _), (X, y) = rare(task.U_te, task.y_te), rare(task.X_test, task.y_test)
    U_te[:150] = rng.normal([-2.2, 0, 0], [0.1, 1, 1], (150, 3))
    with pytest.warns(AssumptionWarning):
        model = auto(prior_tr=0.4, prior_te=0.02).fit(task.P, task.U_tr, U_te)
    assert average_precision_score(y, model.decision_function(X)) > 8 * y.mean()


def test_the_diagnosis_and_its_display_name_the_users_columns_as_typed():
    def frame(X):
        return pd.DataFrame(
            {"a": X[:, 0], "b": X[:, 1], "$ or $_": np.where(X[:, 2] > 3, "web", "shop")}
        )

    found = check_assumptions(*map(frame, sets_of(remixed_task(n=500))), random_state=0)
    assert (found.ok, found.negative_shift, found.columns) == (False, "remixed", ["$ or $_"])
    assert found.column_gaps[0] == pytest.approx(0.4, abs=0.12)
    assert "'$ or $_'" in str(found)
    display = NegativeShiftDisplay(found).plot()
    display.figure_.canvas.draw()
    assert [label.get_text() for label in display.axes_[1].get_yticklabels()] == ["$ or $_"]


def test_overlap_is_no_excuse_when_nearly_all_of_the_target_looks_new():
    centres = {"source_centers": [[1.2, 0, 0]], "target_centers": [[1.2, 0, 0]]}
    P, U_tr, U_te = sets_of(gaussian_task(600, prior_tr=0.2, prior_te=0.2, **centres))
    with pytest.warns(AssumptionWarning, match="negatives"):
        found = estimate_priors(P, U_tr, U_te + np.array([0, 2, 2]), random_state=0).prior_te
    assert found.low < 0.2 < found.high and found.value < 0.4


def test_under_overlap_the_estimate_lies_below_the_bound_and_the_interval_reaches_it():
    centres = {"source_centers": [[0.8, 0, 0]], "target_centers": [[0.8, 0, 0]]}
    task = gaussian_task(800, prior_tr=0.1, prior_te=0.1, **centres)
    with pytest.warns(AssumptionWarning, match="cannot be told within|too few to measure"):
        model = auto().fit(*sets_of(task))
    bound = check_assumptions(*sets_of(task), random_state=0).max_prior_tr.value
    assert model.prior_tr_interval_[0] < 0.1 < bound < model.prior_tr_interval_[1] + 0.1
    assert model.prior_tr_ < bound / 2
    assert model.prior_te_interval_[0] < 0.1 < model.prior_te_interval_[1]
    assert error(model, task) < task.y_test.mean() + 0.01


def test_a_real_surge_is_found_and_draws_no_warning():
    task = gaussian_task(prior_tr=0.15, prior_te=0.5)
    model = auto().fit(*sets_of(task))
    assert model.prior_te_ == pytest.approx(task.y_te.mean(), abs=0.06)
    assert model.findings_ == [] and error(model, task) < 0.05


def test_rebalancing_gives_the_source_the_positives_share_of_its_formula():
    # The ratio is 1/2 for P and for half of the negatives, and 1 for the other half.
    P, U_tr = sample(np.zeros(10))[1], sample(np.zeros(20))[1]
    log_ratios = Named(P=np.full(10, -np.log(2)), U_tr=np.tile([-np.log(2), 0], 10))
    _, a = rebalanced(Sets(Named(P=P, U_tr=U_tr), 0), log_ratios, U_tr, 0.4)
    assert a == pytest.approx(0.4 * 0.5 / (0.4 * 0.5 + 0.6 * 0.75))


# PURR only fits a penalised model to those log-odds.
@pytest.mark.parametrize(("make", "tolerance"), [(auto, 1e-3), (quick_purr, 0.2)])
def test_the_slope_after_drift_scales_the_models_log_odds(make, tolerance, monkeypatch):
    P, U_tr, _ = sets_of(gaussian_task(prior_tr=0.3))
    U_te, spreads = gaussian_task(seed=1, prior_tr=0.3).U_tr + np.array([0, 0, 20]), []
    for slope in (0.5, 0.25):
        monkeypatch.setattr(_growth, "_slope", lambda _, slope=slope: slope)
        with may_warn("alone tells|negatives|cannot be told|constant"):
            model = make(prior_tr=0.3, prior_te=(0.1, 0.5)).fit(P, U_tr, U_te)
        spreads.append(model.decision_function(U_te).std())
    assert spreads[1] / spreads[0] == pytest.approx(0.5, abs=tolerance)

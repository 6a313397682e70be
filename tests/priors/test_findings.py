import numpy as np
import pytest
from helpers import (
    LINEAR,
    PRIORS,
    gaussian_task,
    name_of,
    quick_purr,
    quick_three_set_classifiers,
    sets_of,
)
from sklearn import pipeline
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import cross_val_predict

import apu_sklearn as apu
from apu_sklearn._utils.findings import warn_of
from apu_sklearn.exceptions import AssumptionWarning
from apu_sklearn.metrics import choose_threshold, evaluate, make_apu_scorer

TASK = gaussian_task(400)
P, U_TR, U_TE = SETS = sets_of(TASK)
WITH_ID = [np.c_[X, 400 * i + np.linspace(0, 399.5, 400)] for i, X in enumerate(SETS)]
CASES = {
    "P and U_tr look swapped": ((U_TR, P, U_TE), {}),
    "Column 3 alone tells U_te from U_tr": (WITH_ID, {}),
    "Column 2 alone.*changed unit": ((P, U_TR, U_TE * [1, 1, 100]), {}),
    "prior of U_tr, 0.75, is not feasible": (SETS, {"prior_tr": 0.75}),
    "more than the stated prior_te, 0.20": (SETS, {"prior_te": 0.2}),
    "negatives are too few": (sets_of(gaussian_task(400, prior_tr=0.98)), {"prior_tr": 0.98}),
    "P has only 15 rows": ((P[:15], U_TR, U_TE), {}),
}


@pytest.mark.parametrize("message", CASES)
@pytest.mark.parametrize(
    "model",
    [
        quick_purr(kernel="rbf", alpha="auto", n_components=100),
        apu.AutoAPUClassifier(cv=2, random_state=0),
    ],
    ids=name_of,
)
def test_each_fault_draws_one_warning_that_names_it(model, message):
    sets, priors = CASES[message]
    with pytest.warns(AssumptionWarning, match=message) as found:
        model.set_params(**PRIORS | priors).fit(*sets)
    assert len(found) == 1
    assert found[0].filename == __file__


@pytest.mark.parametrize("model", quick_three_set_classifiers(), ids=name_of)
@pytest.mark.usefixtures("rough_fits")
def test_sound_data_draws_no_warning_and_swapped_sets_always_do(model):
    P, U_tr, U_te = sets_of(gaussian_task(400, target_centers=[[3, 2, 0]]))
    assert model.fit(P, U_tr, U_te).prior_tr_ == 0.5
    with pytest.warns(AssumptionWarning, match="swapped"):
        model.fit(U_tr, P, U_te)


def test_one_heavy_weight():
    with pytest.warns(AssumptionWarning, match="U_te counts as only 1 row.*sample_weight"):
        quick_purr().fit(*SETS, sample_weight=np.r_[np.ones(1199), 1e4])


def test_sets_swapped_by_a_wrapper_or_by_text_labels():
    clf, (X, sets) = apu.PUClassifier(prior=0.5, **LINEAR), apu.stack(P, U_TR)
    with pytest.raises(ValueError, match=r"takes the set names for classes.*cross_evaluate"):
        cross_val_predict(clf, X, sets, cv=2, method="predict_proba")
    with pytest.warns(AssumptionWarning, match="'unlabeled' sorts after 'positive'"):
        clf.fit(X, np.where(sets == "P", "positive", "unlabeled"))


def test_a_fit_to_pure_noise_warns():
    for seed in range(10):
        with pytest.warns(AssumptionWarning, match="noise alone"):
            quick_purr(random_state=seed).fit(
                *np.random.default_rng(seed).normal(size=(3, 1000, 4))
            )


def test_impossible_numbers_warn_and_evaluate_keeps_to_what_is_feasible():
    model, new = quick_purr().fit(*SETS), sets_of(gaussian_task(2000, 1, prior_te=0.1))
    wrong = {"prior_tr": 0.5, "prior_te": 0.02}
    with pytest.warns(AssumptionWarning, match="imply a recall"):
        found = evaluate(model, *new, **wrong)
    assert found.precision.high == pytest.approx(0.02 / model.predict(new[2]).mean(), rel=0.2)
    with pytest.raises(ValueError, match="contradict"):
        choose_threshold(model, *new, **wrong, recall=0.5)
    for metric in ("f1", "roc_auc"):
        with pytest.warns(AssumptionWarning, match="contradict"):
            make_apu_scorer(metric, **wrong)(model, *new)


@pytest.mark.usefixtures("rough_fits")
def test_every_finding_is_kept_and_only_the_cause_is_warned_of():
    with pytest.warns(AssumptionWarning, match="Column 3 alone") as said:
        found = apu.AutoAPUClassifier(cv=2, random_state=0).fit(*WITH_ID).findings_
    assert [finding.kind for finding in found[:2]] == ["giveaway", "new"]
    assert (found[0].columns, found[0].affects) == ((3,), ("ranking", "counts"))
    assert [str(warning.message) for warning in said] == [found[0].message]


def test_a_small_fault_hides_no_grave_one():
    with pytest.warns(AssumptionWarning) as said:
        quick_purr(prior_tr=0.3).fit(gaussian_task(prior_tr=0.3).U_tr[:15], P, U_TE)
    assert "swapped" in str(said[0].message) and "only 15 rows" in str(said[1].message)


@pytest.mark.parametrize("small", ["loose_prior", "constant", "few_rows", "stray_cells"])
@pytest.mark.parametrize("grave", ["swapped", "giveaway", "prior_tr"])
def test_the_gravest_finding_is_warned_of_first_in_any_order(small, grave):
    with pytest.warns(AssumptionWarning) as said:
        warn_of([apu.Finding(small, "small"), apu.Finding(grave, "grave")])
    assert str(said[0].message) == "grave"


@pytest.mark.parametrize("module", [apu.pipeline, pipeline], ids=["ours", "stock"])
@pytest.mark.usefixtures("rough_fits")
def test_drift_behind_a_vectoriser_is_named_in_words(module):
    rng = np.random.default_rng(0)

    def mail(n, share, extra=""):
        words = rng.choice([f"word{i}" for i in range(20)], (n, 5))
        return [f"{' '.join(row)} {'prize' * (rng.random() < share)} {extra}" for row in words]

    steps = CountVectorizer(), quick_purr(prior_tr="auto", prior_te="auto", cv=2)
    with pytest.warns(AssumptionWarning, match="Column 'invoice' alone"):
        module.make_pipeline(*steps).fit(
            *apu.stack(mail(80, 1), mail(200, 0.3), mail(200, 0.3, "invoice"))
        )

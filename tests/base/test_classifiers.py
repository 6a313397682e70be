import numpy as np
import pytest
from helpers import (
    BAYES_ERROR,
    LINEAR,
    PRIORS,
    THREE_METHODS,
    error,
    may_warn,
    name_of,
    quick_purr,
    quick_three_set_classifiers,
    sets_of,
    shift_task,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import normalize

import apu_sklearn as apu
from apu_sklearn._base.classifier import priors_of_rows
from apu_sklearn._validation.arguments import read_fit_input
from apu_sklearn.datasets import load_digits_shift, make_positive_shift
from apu_sklearn.risks import purr_risk


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("kind", "params", "source"),
    [
        (apu.PURRClassifier, {}, [[6, 1], [6, -1]]),
        (apu.PU2wUUClassifier, {}, [[6, 1], [6, -1]]),
        (apu.PU2aPNUClassifier, {"rho": 0.75}, [[6, 1], [6, -1]]),
        (apu.PURRClassifier, {}, [[6, 1], [6, -1], [-6, 0]]),
    ],
)
def test_the_papers_two_dimensional_problem(kind, params, source, seed):
    task = make_positive_shift((1000, 1000, 1000, 50_000), source_centers=source, random_state=seed)
    model = kind(**PRIORS, kernel="linear", random_state=seed, **params).fit(*sets_of(task))
    assert error(model, task) < BAYES_ERROR + 0.01


@pytest.mark.parametrize("kind", THREE_METHODS)
def test_defaults_find_a_curved_boundary(kind):
    task = shift_task(400, target_centers=[[-3, 0], [7, 0]])
    # Positives on both sides bend the curve of drift, which is a known false alarm.
    with may_warn("negatives have shifted"):
        model = kind(random_state=0).fit(*sets_of(task))
    assert model.kernel_ == "rbf"
    assert not hasattr(model, "coef_")
    # No straight line gets below 0.25.
    assert error(model, task) < 0.15


def test_purr_beats_ordinary_pu_learning_on_shifted_digits():
    task = load_digits_shift(random_state=0)
    ours = apu.PURRClassifier(prior_tr=0.4, prior_te=0.5, cv=3, random_state=0).fit(*sets_of(task))
    plain = apu.PUClassifier(prior=0.4, kernel="rbf", cv=3, random_state=0).fit(task.P, task.U_tr)
    assert error(ours, task) < 0.15
    assert error(plain, task) > 0.3


@pytest.mark.parametrize("alpha", ["auto", 1e-3])
def test_probabilities_are_near_the_true_posterior(alpha):
    centres = {"target_centers": [[-1, 0]], "negative_centers": [[1, 0]]}
    task = shift_task(4000, prior_te=0.3, **centres)
    model = quick_purr(prior_te=0.3, alpha=alpha).fit(*sets_of(task))
    truth = expit(-2 * task.X_test[:, 0] + np.log(0.3 / 0.7))
    assert np.abs(model.predict_proba(task.X_test)[:, 1] - truth).mean() < 0.04


@pytest.mark.parametrize("model", quick_three_set_classifiers(), ids=name_of)
@pytest.mark.usefixtures("rough_fits")
def test_both_forms_of_call_give_one_model_whose_outputs_agree(model):
    task = shift_task(80, target_centers=[[0, 4]])
    apart = clone(model).fit(*sets_of(task))
    stacked = clone(model).fit(*apu.stack(*sets_of(task)))
    scores = apart.decision_function(task.X_test)
    assert_array_equal(scores, stacked.decision_function(task.X_test))
    assert_allclose(apart.predict_proba(task.X_test), np.c_[expit(-scores), expit(scores)])
    assert_array_equal(apart.predict(task.X_test), scores > 0)
    assert error(apart, task) < 0.15


def test_linear_attributes_and_the_reported_risk():
    task = shift_task()
    model = quick_purr().fit(*sets_of(task))
    expected = task.X_test @ model.coef_.T + model.intercept_
    assert_allclose(model.decision_function(task.X_test), expected[:, 0])
    raw = quick_purr(calibration=None).fit(*sets_of(task))
    risk, _ = purr_risk(*map(raw.decision_function, sets_of(task)), **PRIORS)
    assert raw.risk_ == raw.risk_trace_[-1] == pytest.approx(risk)
    assert len(raw.risk_trace_) == raw.n_iter_ + 1


@pytest.mark.parametrize("loss", ["sigmoid", "logistic", "squared"])
@pytest.mark.parametrize("correction", ["abs", "nn", "none"])
def test_every_loss_and_correction_learns(loss, correction):
    task = shift_task(1000)
    assert error(quick_purr(loss=loss, correction=correction).fit(*sets_of(task)), task) < 0.07


@pytest.mark.parametrize(
    "kernel",
    ["rbf", "laplacian", "poly", "sigmoid", "chi2", "additive_chi2", "cosine", rbf_kernel, np.dot],
)
def test_every_kernel_learns(kernel):
    task = shift_task(200)
    positive = lambda X: X + 8  # noqa: E731
    with may_warn("noise alone" if kernel is rbf_kernel else "^$"):
        model = quick_purr(kernel=kernel, n_components=30).fit(*map(positive, sets_of(task)))
    assert error(model, task, positive) < 0.15


@pytest.mark.parametrize("kernel", ["linear", "auto"])
def test_units_do_not_matter(kernel):
    task, convert = shift_task(), lambda X: X * [1e-6, 1e5] + [0, 1e9]
    plain = quick_purr(kernel=kernel, n_components=50).fit(*sets_of(task))
    mixed = clone(plain).fit(*map(convert, sets_of(task)))
    assert np.mean(plain.predict(task.X_test) != mixed.predict(convert(task.X_test))) < 0.005


def test_rare_noise_columns_and_an_outlier_do_little_harm():
    task, rng = shift_task(500), np.random.default_rng(0)
    widen = lambda X: np.c_[X, rng.random((len(X), 100)) < 0.004]  # noqa: E731
    P, U_tr, U_te = map(widen, sets_of(task))
    U_tr[0, 0] = 1e9
    model = apu.PURRClassifier(**PRIORS, n_components=200, random_state=0).fit(P, U_tr, U_te)
    assert error(model, task, widen) < 0.07


@pytest.mark.parametrize("kernel", ["auto", "linear"])
def test_wide_sparse_text_stays_sparse_and_float32(kernel, monkeypatch):
    rng, width = np.random.default_rng(0), 200_000

    def documents(topics):
        words = rng.integers(0, 3000, (len(topics), 30))
        words[:, :10] = 3000 + 60 * topics[:, None] + rng.integers(0, 60, (len(topics), 10))
        rows = np.repeat(np.arange(len(topics)), 30)
        X = sparse.csr_matrix((np.ones(words.size), (rows, words.ravel())), (len(topics), width))
        return normalize(X).astype(np.float32)

    original = sparse.csr_matrix.toarray

    def narrow_only(self, *args, **kwargs):
        assert min(self.shape) == 1 or self.shape[1] < 2000
        return original(self, *args, **kwargs)

    monkeypatch.setattr(sparse.csr_matrix, "toarray", narrow_only)
    y = np.arange(300) % 2
    model = quick_purr(kernel=kernel, n_components=100)
    model.fit(documents(np.ones(300, int)), documents(y), documents(2 * y))
    X = documents(2 * y)
    assert model.predict_proba(X).dtype == np.float32
    assert np.mean(model.predict(X) != y) < 0.05


def test_weights_act_like_repeated_rows_and_are_normalised_within_each_set():
    task = shift_task(100)
    counts = np.random.default_rng(0).integers(0, 4, (3, 100))
    model = quick_purr(calibration=None, loss="logistic", tol=1e-12)
    weighted = clone(model).fit(*sets_of(task), sample_weight=(counts * [[1], [50], [0.1]]).ravel())
    model.fit(*(np.repeat(X, c, axis=0) for X, c in zip(sets_of(task), counts, strict=True)))
    assert_allclose(weighted.coef_, model.coef_, atol=1e-4)


def test_score_is_the_formula_for_sets_and_plain_accuracy_for_labels():
    task, new = shift_task(), shift_task(seed=1)
    model = quick_purr(prior_tr=0.45, prior_te=0.55).fit(*sets_of(task))
    q_P, q_tr, q_te = (model.predict(X).mean() for X in sets_of(new))
    a, b = priors_of_rows(read_fit_input(new.P, new.U_tr, [new.U_te]), None)
    assert (a, b) == pytest.approx((new.y_tr.mean(), new.y_te.mean()), abs=0.08)
    fpr = (q_tr - a * q_P) / (1 - a)
    assert model.score(*sets_of(new)) == pytest.approx(q_te + (1 - b) * (1 - 2 * fpr))
    assert model.score(*apu.stack(*sets_of(new))) == model.score(*sets_of(new))
    assert model.score(task.X_test, task.y_test) == pytest.approx(1 - error(model, task))


def test_two_labels_mean_pu_data_without_shift():
    task = shift_task(target_centers=[[2, 5]])
    X, y = np.vstack([task.U_tr, task.P]), np.repeat(["other", "spam"], 300)
    with pytest.warns(UserWarning, match="prior_te is ignored"):
        model = quick_purr(prior_te=0.2).fit(X, y)
    assert model.prior_te_ == 0.5
    assert np.mean((model.predict(task.X_test) == "spam") != task.y_test) < 0.05
    with pytest.warns(UserWarning, match="stack"):
        model.score(X, y)


@may_warn("noise alone")
def test_warnings_and_progress(capsys):
    sets = sets_of(shift_task())
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert quick_purr(max_iter=1).fit(*sets).n_iter_ == 1
    with pytest.warns(UserWarning, match="constant.*alpha"):
        quick_purr(alpha=1e6).fit(*sets)
    with pytest.warns(UserWarning, match="constant.*columns"):
        quick_purr(kernel="auto", alpha="auto").fit(*(np.ones_like(X) for X in sets))
    assert not capsys.readouterr().out
    quick_purr(alpha="auto", verbose=1).fit(*sets)
    assert "held-out risk" in capsys.readouterr().out


def test_apnu_warns_when_p_misleads_it():
    task = make_positive_shift(500, random_state=0)
    with pytest.warns(UserWarning, match="better than a constant.*rho"):
        apu.PU2aPNUClassifier(**PRIORS, **LINEAR, rho=0).fit(*sets_of(task))


def test_a_refit_drops_the_old_attributes():
    sets = sets_of(shift_task(100))
    model = quick_purr().fit(*sets).set_params(kernel="rbf").fit(*sets)
    assert not hasattr(model, "coef_")

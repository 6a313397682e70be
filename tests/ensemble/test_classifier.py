import numpy as np
import pandas as pd
import pytest
from helpers import BAYES_ERROR, PRIORS, error, gaussian_task, sets_of, shift_task
from numpy.testing import assert_allclose

from apu_sklearn import AutoAPUClassifier
from apu_sklearn.datasets import make_positive_shift


def test_blend_is_near_the_bayes_error_and_shows_its_choice(capsys):
    errors = []
    for seed in range(3):
        task = make_positive_shift((300, 500, 500, 10_000), random_state=seed)
        model = AutoAPUClassifier(**PRIORS, cv=2, random_state=seed, verbose=1)
        errors.append(error(model.fit(*sets_of(task)), task))
    assert np.mean(errors) < BAYES_ERROR + 0.02
    table = pd.DataFrame(model.cv_results_).set_index("method")
    assert table.weight.sum() == pytest.approx(1)
    assert table.weight.min() >= 0
    assert "aPNU(rho=0.8)" in capsys.readouterr().out


@pytest.mark.usefixtures("rough_fits")
def test_a_table_as_people_save_it_gives_the_clean_result():
    task = shift_task(120)

    def clean(X):
        return pd.DataFrame({"side": np.where(X[:, 0] > 0, "east", "west"), "height": X[:, 1]})

    def typed(X):
        table = clean(X).assign(side=lambda d: d.side.str.upper() + " ").reindex(range(len(X) + 3))
        return table.rename(columns={"side": " Side"})

    model = AutoAPUClassifier(cv=2, random_state=0)
    expected = model.fit(*map(clean, sets_of(task))).predict_proba(clean(task.X_test))
    model.fit(clean(task.P), typed(task.U_tr), typed(task.U_te))
    assert_allclose(model.predict_proba(typed(task.X_test))[:-3], expected)
    assert error(model, task, clean) < 0.1


@pytest.mark.usefixtures("rough_fits")
def test_plain_lists_of_strings():
    rng = np.random.default_rng(0)
    words = [
        w.split()
        for w in ("the meeting notes agenda", "the cheap pills dose", "the crypto offer tip")
    ]
    ham, old, new = ([" ".join(rng.choice(w, 6)) for _ in range(160)] for w in words)
    model = AutoAPUClassifier(cv=2, random_state=0).fit(
        old[:80], old[80:] + ham[:80], new[:80] + ham[80:]
    )
    assert model.predict(["Crypto tip: the OFFER", "agenda of the meeting"]).tolist() == [1, 0]


def test_rows_beyond_the_survey_are_learnt_from(monkeypatch):
    # Each of the 150 columns says little, so the 200 rows of the survey cannot weigh them well.
    monkeypatch.setattr("apu_sklearn.priors._estimation.ESTIMATION_ROWS", 200)
    task = gaussian_task(2000, width=150, target_centers=np.full((1, 150), 3 / np.sqrt(150)))
    model = AutoAPUClassifier(**PRIORS, cv=2, random_state=0)
    few = error(model.fit(*(X[:200] for X in sets_of(task))), task)
    assert error(model.fit(*sets_of(task)), task) < 0.7 * few
    assert "PlugIn" not in model.cv_results_["method"]

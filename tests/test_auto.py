import numpy as np
import pandas as pd
import pytest
from helpers import BAYES_ERROR, PRIORS, error, sets_of

from apu_sklearn import AutoAPUClassifier
from apu_sklearn.datasets import make_positive_shift


def test_blend_is_near_the_bayes_error_and_shows_its_choice(capsys):
    errors = []
    for seed in range(3):
        task = make_positive_shift((300, 500, 500, 10_000), random_state=seed)
        model = AutoAPUClassifier(**PRIORS, cv=3, random_state=seed, verbose=1)
        errors.append(error(model.fit(*sets_of(task)), task))
    assert np.mean(errors) < BAYES_ERROR + 0.02
    table = pd.DataFrame(model.cv_results_).set_index("method")
    assert table.weight.sum() == pytest.approx(1)
    assert table.weight.min() >= 0
    assert "aPNU(rho=0.8)" in capsys.readouterr().out

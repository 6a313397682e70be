import numpy as np
import pandas as pd
import pytest
from helpers import BAYES_ERROR, PRIORS, error, sets_of
from numpy.testing import assert_allclose

from apu_sklearn import AutoAPUClassifier
from apu_sklearn._blending import Scored, mix, stacking_weights
from apu_sklearn._estimates import HeldOut, Priors
from apu_sklearn._models import FeatureMap, LinearScore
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


def test_stacking_drops_a_useless_member_and_merging_keeps_the_scores():
    task, features = make_positive_shift(2000, random_state=0), FeatureMap()

    def member(coef):
        model = LinearScore(features, np.array(coef), 0.3)
        scores = [model(X) for X in sets_of(task)]
        held_out = HeldOut(scores, [np.full(2000, 1 / 2000)] * 3, Priors(0.5, 0.5))
        return Scored([(1.0, model)], held_out).standardised()

    members = [member([-1.0, 0]), member([0, 1.0])]
    assert stacking_weights(members)[0] > 0.85
    blend = mix(members, np.array([0.3, 0.7]))
    assert len(blend.model(0).parts) == 1
    assert_allclose(blend.model(2.0)(task.U_te), blend.held_out.values[2] + 2)

import numpy as np
from helpers import sets_of
from numpy.testing import assert_allclose

from apu_sklearn._ensemble.stacking import Ensemble, Learner, stacking_weights
from apu_sklearn._linear.fitted import FeatureMap, LinearScore
from apu_sklearn._linear.held_out import HeldOut, Priors
from apu_sklearn._utils.types import Named
from apu_sklearn._validation.sets import Sample
from apu_sklearn.datasets import make_positive_shift


def test_stacking_drops_a_useless_member_and_merging_keeps_the_scores():
    task, features = make_positive_shift(2000, random_state=0), FeatureMap()

    def learner(coef):
        model = LinearScore(features, np.array(coef), 0.3)
        scores = Named.in_stack_order(map(model, sets_of(task)))
        held_out = HeldOut(
            scores, scores.map(lambda g: Sample(g, np.full(2000, 1 / 2000))), Priors(0.5, 0.5)
        )
        return Learner(str(coef), [(1.0, model)], held_out).standardised()

    learners = [learner([-1.0, 0]), learner([0, 1.0])]
    assert stacking_weights(learners)[0] > 0.85
    blend = Ensemble(learners, np.array([0.3, 0.7]))
    assert len(blend.model().parts) == 1
    assert_allclose(blend.rescaled(1, 2).model()(task.U_te), blend.held_out.values.U_te + 2)

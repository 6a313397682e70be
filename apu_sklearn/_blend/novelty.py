"""How unlike the source a row is."""

import numpy as np

from .._diagnosis.survey import SurveyModels
from .._learning.trees import boosting
from .._learning.wrapped import fit_ratio
from .._models.fitted import Blend, LogRatio, TargetShare
from .._sets.sets import Pair, Sample
from .._utils.blocks import join, normalised
from .._utils.row_limits import NOVELTY_ROWS


def fit_novelty(models: SurveyModels, b: float) -> Blend:
    """Return ``U_te / (U_te + U_tr + b·P)`` in densities, as a function of the user's numbers.

    P is added so that a known kind is not new even if U_tr lacks it.
    """
    sets = models.contraster.for_trees(models.folds).sets
    weights = normalised(np.r_[b * sets.P.weights, sets.U_tr.weights])
    pair = Pair.of(sets.U_te, Sample(join([sets.P.X, sets.U_tr.X]), weights), sets.seed)
    pair = pair.drawn(NOVELTY_ROWS)
    # A kind that is large enough to matter is found by the first trees.
    trees = boosting(20).set_params(learning_rate=0.3)
    ratio = LogRatio(fit_ratio(trees, pair.X, pair.weights, sets.seed).estimator, np.log1p(b))
    return models.features.then(models.contraster.tree_features.then(TargetShare(ratio)))

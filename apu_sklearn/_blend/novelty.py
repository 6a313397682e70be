"""How unlike the source a row is."""

import numpy as np

from .._diagnosis.survey import Groundwork
from .._learning.trees import boosting
from .._learning.wrapped import fit_ratio
from .._models.fitted import Blend, LogRatio, TargetShare
from .._sets.sets import Pair, Sample
from .._utils.blocks import join, normalised


def fit_novelty(done: Groundwork, b: float) -> Blend:
    """Return ``U_te / (U_te + U_tr + b·P)`` in densities, as a function of the user's numbers.

    P is added so that a known kind is not new even if U_tr lacks it.
    """
    sets = done.contraster.for_trees(done.folds).sets
    weights = normalised(np.r_[b * sets.P.weights, sets.U_tr.weights])
    pair = Pair.of(sets.U_te, Sample(join([sets.P.X, sets.U_tr.X]), weights), sets.seed)
    # A kind that matters shows in a few thousand rows, and in the first trees.
    pair = pair.drawn(3000)
    trees = boosting(20).set_params(learning_rate=0.3)
    ratio = LogRatio(fit_ratio(trees, pair.X, pair.weights, sets.seed).estimator, np.log1p(b))
    return done.features.then(done.contraster.tree_features.then(TargetShare(ratio)))

"""How unlike the source a row is."""

import numpy as np

from .._learning.trees import boosting
from .._learning.wrapped import fit_ratio
from .._models.fitted import Blend, TargetShare
from .._sets.sets import Pair, Sample
from .._survey.survey import Groundwork
from .._utils.blocks import join

# About what boosting takes to tell U_te from the negatives on most tables.
_ROUNDS = 40


def fit_novelty(done: Groundwork) -> Blend:
    """Return trees that tell U_te from P and U_tr together, as a function of the user's numbers."""
    sets = done.contraster.for_trees(done.folds).sets
    source = Sample(join([sets.P.X, sets.U_tr.X]), np.r_[sets.P.weights, sets.U_tr.weights] / 2)
    pair = Pair.of(sets.U_te, source, sets.seed)
    ratio = fit_ratio(boosting(_ROUNDS), pair.X, pair.weights, sets.seed)
    trees = done.contraster.tree_features.then(TargetShare(ratio))
    return done.features.then(trees)

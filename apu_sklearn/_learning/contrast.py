"""Cross-validated scores that tell one set from another, and what their tails reveal."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._estimates.rates import Estimate, shares_above
from .._models.feature_grid import FeatureGrid
from .._models.fitted import DecisionFunction
from .._sets.folds import Folds
from .._sets.named import Named
from .._sets.sets import Pair
from .._solver.solver import Solver
from .._utils.typing import Array
from ..risks import _formulas
from ..risks._formulas import Risk
from .tuning import FEW_ALPHAS, CrossValidation, search
from .wrapped import fit_ratios

_FOLDS = 5
# The rows of each set that priors and diagnostics are computed from, at most.
CONTRAST_ROWS = 8000


class Contrast(NamedTuple):
    """Held-out scores of two sets, high for the first, and the folds' models."""

    scores: Named[Array]
    pair: Pair
    models: list[DecisionFunction]

    def score_others(self, X: Any) -> Array:
        """Score rows that no fold saw, each by one model as the held-out rows were."""
        scores = [model(X) for model in self.models]
        return np.choose(np.arange(len(scores[0])) % len(scores), scores)


def _log_loss(pair: Pair, scores: Named[Array]) -> float:
    first, second = np.logaddexp(0, -scores.first), np.logaddexp(0, scores.second)
    return (pair.first.mean(first) + pair.second.mean(second)) / 2


def contrast(pair: Pair, estimator: Any = None) -> Contrast:
    """Learn to tell two sets apart, with the user's classifier or else a tuned logistic model."""
    folds = Folds.split(pair, _FOLDS)
    if estimator is not None:
        models = fit_ratios(estimator, folds, folds.weights())
        return Contrast(folds.held_out_scores(models), pair, list(models))
    solver = Solver(Risk(_formulas.contrast, "logistic", "none"))
    trial = CrossValidation(
        solver, folds, folds.weights(), partial(_log_loss, pair), alphas=FEW_ALPHAS
    )
    best, design = search(FeatureGrid.build(pair, tuning_rows=max(pair.sizes)), trial)
    return Contrast(best.scores, pair, [design.model(x) for x in best.solution.x])


def mixture_share(found: Contrast, caution: float = 1.36, softness: float = 0.5) -> Estimate:
    """Estimate what share of the second set is distributed like the first.

    Above any threshold, the second set's share over the first's is an upper bound on it. Best bin
    estimation (Garg et al., 2021) takes the threshold where that bound, widened by `caution` times
    the sampling error, is least. Averaging over the thresholds within `softness` of the best one
    is less noisy than that minimum.
    """
    q = shares_above(found.scores, found.pair, np.unique(found.scores.first))
    n = np.array([sample.effective_size for sample in found.pair])
    error = (n**-0.5).sum()
    bound = (q.second + caution * error) / np.maximum(q.first, 1e-12)
    closeness = np.exp((bound.min() - bound) / (softness * error))
    first, second = shares = np.array(list(q)) @ closeness / closeness.sum()
    ratio, variances = second / first, (shares * (1 - shares) + 1 / n) / n
    return Estimate.of_share(ratio, np.sqrt(variances @ [ratio**2, 1]) / first)

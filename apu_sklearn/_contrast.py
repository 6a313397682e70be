"""Cross-validated scores that tell one set from another, and what their tails reveal."""

from typing import Any, NamedTuple

import numpy as np

from . import _formulas
from ._data import Sets
from ._estimates import HeldOut, Priors
from ._foreign import fit_ratios, held_out_scores
from ._models import Score
from ._rates import Estimate, shares_above
from ._solver import Solver
from ._spaces import Menu
from ._tuning import FEW_ALPHAS, Trial, masked_weights, search, training_masks
from ._typing import Array

_FOLDS = 5
# The rows of each set that priors and diagnostics are computed from, at most.
CONTRAST_ROWS = 8000


class Contrast(NamedTuple):
    """Held-out scores of two sets, high for the first, and the folds' models."""

    scores: list[Array]
    weights: list[Array]
    models: list[Score]

    def score_others(self, X: Any) -> Array:
        """Score rows that no fold saw, each by one model as the held-out rows were."""
        scores = [model(X) for model in self.models]
        return np.choose(np.arange(len(scores[0])) % len(scores), scores)


def _log_loss(held_out: HeldOut) -> float:
    (first, second), (u, v) = held_out.values, held_out.weights
    return float(np.logaddexp(0, -first) @ u + np.logaddexp(0, second) @ v) / 2


def contrast(pair: Sets, estimator: Any = None) -> Contrast:
    """Learn to tell two sets apart, with the user's classifier or else a tuned logistic model."""
    masks = training_masks(pair, _FOLDS)
    weights = masked_weights(pair, masks)
    models: list[Score]
    if estimator is not None:
        models = list(fit_ratios(estimator, pair.X, weights, pair.seed))
        return Contrast(held_out_scores(models, pair, masks), pair.weights, models)
    solver = Solver(_formulas.Risk(_formulas.contrast, "logistic", "none"))
    trial = Trial(
        solver, Priors(0.5, 0.5), masks, weights, FEW_ALPHAS, _log_loss, prefer_simple=False
    )
    best, design = search(Menu.build(pair, pilot_rows=max(pair.sizes)), trial)
    return Contrast(best.held_out.values, pair.weights, [design.model(x) for x in best.folds.x])


def effective_size(weights: Array) -> float:
    """Return the number of equally weighted rows that would be as informative."""
    return float(1 / (weights @ weights))


def mixture_share(found: Contrast, caution: float = 1.36, softness: float = 0.5) -> Estimate:
    """Estimate what share of the second set is distributed like the first.

    Above any threshold, the second set's share over the first's is an upper bound on it. Best bin
    estimation (Garg et al., 2021) takes the threshold where that bound, widened by `caution` times
    the sampling error, is least. Averaging over the thresholds within `softness` of the best one
    is less noisy than that minimum.
    """
    q = shares_above(found.scores, found.weights, np.unique(found.scores[0]))
    n = np.array([effective_size(w) for w in found.weights])
    error = (n**-0.5).sum()
    bound = (q[1] + caution * error) / np.maximum(q[0], 1e-12)
    closeness = np.exp((bound.min() - bound) / (softness * error))
    shares = q @ closeness / closeness.sum()
    ratio = shares[1] / shares[0]
    variances = (shares * (1 - shares) + 1 / n) / n
    return Estimate.of_share(ratio, np.sqrt(variances[1] + ratio**2 * variances[0]) / shares[0])

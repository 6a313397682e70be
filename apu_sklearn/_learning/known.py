"""Models of the kinds of positive that are already known: P against the unlabeled rows."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.utils.parallel import Parallel, delayed

from .._models.feature_grid import default_rbf
from .._models.fitted import Bounded, DecisionFunction, FeatureMap, LinearScore, LogRatio
from .._models.whitening import nystroem_axes
from .._sets.sets import FEW_ROWS, Pair
from .._utils.typing import Array
from .trees import boosting, default_forest, importances_of
from .wrapped import fit_ratio

#: The number of models in `Known`.
N_KNOWN = 4
# Each positive counts once, and the unlabeled rows together this many times as much. On equal
# masses, every penalty would be too weak for a few dozen positives.
_ODDS = 3
# The least and the most rows of a side to learn from. Between them, five for each positive do.
_ROWS = (4000, 20_000)


class Known(NamedTuple):
    """Models of the bounded log ratio, and how much the forest uses each column (n_columns,)."""

    models: tuple[DecisionFunction, ...]
    importances: Array


def _linear(ratio: LogRatio, features: FeatureMap, axes: Array) -> LinearScore:
    model = ratio.estimator
    intercept = float(model.intercept_[0]) - ratio.log_balance
    return LinearScore(features, axes @ model.coef_[0].astype(float), intercept)


def _fit_model(learner: Any, pair: Pair) -> LogRatio:
    masses = pair.first.effective_size, _ODDS * pair.first.effective_size
    return fit_ratio(learner, pair.X, pair.weights, pair.seed, masses)


def rows_needed(n_positives: int) -> int:
    """Return the most rows of a side that the models learn from."""
    return int(np.clip(5 * n_positives, *_ROWS))


def fit_known(pair: Pair, n_jobs: int | None = None, is_late: Array | None = None) -> Known:
    """Fit boosted trees, extra trees, a linear and a kernel model to the trees' columns.

    `is_late` marks the positives that were confirmed only after their period, as those to be found
    will be. They may differ from the others, so the forest and the kernel model learn from them
    alone, if they are enough.
    """
    late = pair
    if is_late is not None and FEW_ROWS <= is_late.sum() < len(is_late):
        late = Pair.of(pair.first.take(np.flatnonzero(is_late)), pair.second, pair.seed)
    pair, late = (own.drawn(rows_needed(len(pair.first))) for own in (pair, late))
    kernel = default_rbf(late.sample(150).pooled()[0])
    axes = nystroem_axes(kernel)
    # With few and noisy positives, larger trees or steps and weaker penalties overfit.
    tasks = [
        (boosting(80).set_params(learning_rate=0.07, max_leaf_nodes=8), pair),
        (default_forest(40), late),
        (LogisticRegression(C=0.3, max_iter=1000), pair),
        (
            LogisticRegression(C=10, max_iter=1000),
            late.with_rows(late.X.map(lambda Z: kernel.transform(Z) @ axes)),
        ),
    ]
    trees, forest, linear, curved = Parallel(n_jobs, prefer="threads")(
        delayed(_fit_model)(*task) for task in tasks
    )
    flat = _linear(linear, FeatureMap(), np.eye(pair.n_columns))
    models = trees, forest, flat, _linear(curved, kernel, axes)
    return Known(tuple(map(Bounded, models)), importances_of(forest.estimator))

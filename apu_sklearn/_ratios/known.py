"""Models of the kinds of positive that are already known: P against the unlabeled rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from .._linear.design import nystroem_axes
from .._linear.feature_maps import default_rbf
from .._linear.fitted import Bounded, DecisionFunction, FeatureMap, LinearScore, LogRatio
from .._utils.compute import side_by_side
from .._utils.types import Array
from .._validation.sets import FEW_ROWS, Pair
from .trees import boosting, default_forest, importances_of, selection, strongest_columns
from .wrapped import fit_ratio

#: The number of models in `Known`.
N_KNOWN = 4
# Each positive counts once, and the unlabeled rows together this many times as much. On equal
# masses, every penalty would be too weak for a few dozen positives.
_ODDS = 3
# The least rows of a side to learn from. Beyond them, five for each positive do.
_LEAST_ROWS = 4000
# The boosted trees' rounds times their learning rate.
_BOOSTING_LENGTH = 5.6


class Effort(NamedTuple):
    """How much work the models get."""

    rounds: int
    trees: int
    #: The most rows of a side.
    rows: int
    #: Whether the trees get only the strongest columns.
    is_screened: bool

    def rows_needed(self, n_positives: int) -> int:
        """Return the most rows of a side that the models learn from."""
        return int(np.clip(5 * n_positives, _LEAST_ROWS, self.rows))


#: For one fit; and for the review loop, which fits every window of its backtest.
FULL, LIGHT = Effort(80, 40, 20_000, False), Effort(45, 24, 10_000, True)


class Known(NamedTuple):
    """Models of the bounded log ratio, and how much the forest uses each column (n_features,)."""

    models: tuple[DecisionFunction, ...]
    importances: Array


def _linear(ratio: LogRatio, features: FeatureMap, axes: Array) -> LinearScore:
    model = ratio.estimator
    intercept = float(model.intercept_[0]) - ratio.log_balance
    return LinearScore(features, axes @ model.coef_[0].astype(float), intercept)


def _fit_model(learner: Any, pair: Pair, features: Callable[[Array], Array]) -> LogRatio:
    masses = pair.first.effective_size, _ODDS * pair.first.effective_size
    return fit_ratio(learner, pair.X.map(features), pair.weights, pair.seed, masses)


def fit_known(
    pair: Pair, n_jobs: int | None = None, is_late: Array | None = None, effort: Effort = FULL
) -> Known:
    """Fit boosted trees, extra trees, a linear and a kernel model to the trees' columns.

    `is_late` marks the positives that were confirmed only after their period, as those to be found
    will be. They may differ from the others, so the forest and the kernel model learn from them
    alone, if they are enough.
    """
    limit, late = effort.rows_needed(len(pair.first)), None
    if is_late is not None and FEW_ROWS <= is_late.sum() < len(is_late):
        late = Pair.of(pair.first.take(np.flatnonzero(is_late)), pair.second, pair.seed)
    pair = pair.drawn(limit)
    late = pair if late is None else late.drawn(limit)
    kernel = default_rbf(late.sample(150).pooled()[0])
    axes = nystroem_axes(kernel)
    columns = late_columns = (
        strongest_columns(pair) if effort.is_screened else np.arange(pair.n_columns)
    )
    if effort.is_screened and late is not pair:
        late_columns = strongest_columns(late)
    rate = _BOOSTING_LENGTH / effort.rounds
    # With few and noisy positives, larger trees or steps and weaker penalties overfit.
    tasks = [
        (boosting(effort.rounds, rate, n_leaves=8), pair, selection(columns).transform),
        (default_forest(effort.trees), late, selection(late_columns).transform),
        (LogisticRegression(C=0.3, max_iter=1000), pair, np.asarray),
        (LogisticRegression(C=10, max_iter=1000), late, lambda Z: kernel.transform(Z) @ axes),
    ]
    trees, forest, linear, curved = side_by_side(_fit_model, tasks, n_jobs, prefer="threads")
    models: tuple[DecisionFunction, ...] = (
        selection(columns).then(trees),
        selection(late_columns).then(forest),
        _linear(linear, FeatureMap(), np.eye(pair.n_columns)),
        _linear(curved, kernel, axes),
    )
    importances = np.bincount(late_columns, importances_of(forest.estimator), pair.n_columns)
    return Known(tuple(map(Bounded, models)), importances)

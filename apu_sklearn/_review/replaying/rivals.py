"""The rankings that a replay sets beside the model's."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from ..._utils.typing import Array
from ..data.labels import Labels
from ..data.log import read_values
from ..data.sample import LogRows
from ..data.vectors import check_vector
from ..record import Models

#: The rankings that every replay has.
MODEL, TREES, RANDOM = "model", "trees", "random"
# The latest rows of each side that the trees learn from. More do not move small trees.
_ROWS = 10_000


def read_against(against: Any, labels: Labels) -> dict[str, Array]:
    """Check the argument `against`, and return each of its scores as numbers."""
    if not isinstance(against := {} if against is None else against, Mapping):
        raise ValueError(
            'against must give a name to each score, as in against={"our rules": log.score}.'
        )
    scores = {}
    for name, values in against.items():
        if name in (MODEL, TREES, RANDOM):
            raise ValueError(f"against has the name {name!r}, which is taken. Choose another.")
        check_vector(values, f"against[{name!r}]", len(labels.period), labels.index)
        scores[str(name)] = read_values(values, f"against[{name!r}]")
    return scores


def tree_chances(rows: LogRows, models: Models, seed: int) -> Array:
    """Return the probabilities of boosted trees for the period under review, in X's order.

    They learn the earlier periods' known cases against their other rows, from the model's own
    features, with small, slow and penalised trees as suits few and noisy labels.
    """
    encoding, now = models.encoding, models.current.rows.Z
    is_earlier, is_case = (rows.period < rows.period[-1]) & (rows.counts > 0), rows.labels == 1
    sides = [np.flatnonzero(is_earlier & side)[-_ROWS:] for side in (is_case, ~is_case)]
    if not all(map(len, sides)):
        return np.ones(len(now))
    some = rows.take(used := np.concatenate(sides))
    earlier = encoding.tree_columns(encoding.numbers(some.cells), some.derived).astype(now.dtype)
    trees = HistGradientBoostingClassifier(
        learning_rate=0.1,
        max_iter=50,
        max_leaf_nodes=8,
        l2_regularization=10,
        max_features=0.3,
        early_stopping=False,
        random_state=seed,
    )
    odds = np.exp(trees.fit(earlier, is_case[used]).decision_function(now))
    # The other rows are a sample, so the odds are scaled back to the share of known cases.
    odds *= len(sides[1]) / len(sides[0]) * (rows.counts @ is_case) / (rows.counts @ ~is_case)
    return np.asarray(odds / (1 + odds))


def top_shares(scores: Array, budget: int) -> Array:
    """Return each row's share of a review, if the `budget` goes to the top scores (n_rows,).

    Rows that tie for the last places share them evenly, and a gap comes last.
    """
    scores = np.nan_to_num(scores, nan=-np.inf, neginf=-np.inf, posinf=np.inf)
    if budget >= len(scores):
        return np.ones(len(scores))
    bar = np.sort(scores)[-budget]
    is_above, is_tied = scores > bar, scores == bar
    return is_above + is_tied * (budget - is_above.sum()) / is_tied.sum()

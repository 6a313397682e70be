"""Training a user's own classifier to tell two weighted sets apart."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from ._data import Sets
from ._models import LogRatio, Score
from ._tables import concatenate, take
from ._typing import Array, Table
from ._validation import check_matrix


def check_probabilistic(estimator: Any) -> None:
    """Require a scikit-learn classifier that gives probabilities."""
    needed = ("fit", "predict_proba", "get_params")
    if isinstance(estimator, type) or not all(hasattr(estimator, name) for name in needed):
        raise ValueError(
            f"estimator must be a classifier instance with predict_proba, but is {estimator!r}. "
            "Wrap one that has only scores in CalibratedClassifierCV."
        )


@contextmanager
def naming_bad_input(estimator: Any, tables: dict[str, Table]) -> Iterator[None]:
    """If the classifier rejects its input, name the set and column at fault where possible."""
    try:
        yield
    except ValueError:
        if estimator is not None and not isinstance(estimator, Pipeline):
            allow_nan = get_tags(estimator).input_tags.allow_nan
            for name, table in tables.items():
                check_matrix(table, name, allow_nan=allow_nan)
        raise


def _weight_keyword(estimator: Any) -> str | None:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        keyword = _weight_keyword(last)
        return keyword and f"{name}__{keyword}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def _resample(weights: Array, rng: np.random.Generator) -> Array:
    """Draw rows in proportion to their weights, systematically: equal weights give each once."""
    count = max(round(1 / (weights @ weights)), 1)
    marks = (np.arange(count) + rng.uniform(0.01, 0.99)) / count
    return np.minimum(np.searchsorted(np.cumsum(weights), marks), len(weights) - 1)


def fit_ratio(estimator: Any, tables: list[Table], weights: list[Array], seed: int) -> LogRatio:
    """Fit a clone to tell the first table (label 1) from the second. Weights sum to 1 in each."""
    model, keyword, rng = clone(estimator), _weight_keyword(estimator), np.random.default_rng(seed)
    unset = (k for k, v in model.get_params().items() if k.endswith("random_state") and v is None)
    model.set_params(**dict.fromkeys(unset, seed))
    rows = [np.flatnonzero(w) if keyword else _resample(w, rng) for w in weights]
    X = concatenate({str(s): take(table, rows[s]) for s, table in enumerate(tables)})
    y = np.repeat([1, 0], [len(r) for r in rows])
    # Shuffled, for classifiers that split their input or read it in order.
    order = rng.permutation(len(y))
    options, log_balance = {}, float(np.log(len(rows[0]) / len(rows[1])))
    if keyword:
        balanced = np.concatenate([w[r] for w, r in zip(weights, rows, strict=True)]) * len(y) / 2
        options, log_balance = {keyword: balanced[order]}, 0.0
    # The keyword is in the form that a Pipeline takes when routing is off.
    with config_context(enable_metadata_routing=False):
        model.fit(take(X, order), y[order], **options)
    return LogRatio(model, log_balance)


def fit_ratios(
    estimator: Any, tables: list[Table], weights: list[Array], seed: int, n_jobs: int | None = None
) -> list[LogRatio]:
    """Fit one clone for each row of the two tables' weight matrices."""
    tasks = (
        delayed(fit_ratio)(estimator, tables, list(pair), seed + i)
        for i, pair in enumerate(zip(*weights, strict=True))
    )
    return list(Parallel(n_jobs, prefer="threads")(tasks))


def score_left_out(models: list[Any], table: Table, mask: Array) -> Array:
    """Score with each model the rows that its mask leaves out; the other entries are 0."""
    scores = np.zeros(mask.shape)
    for k, (model, trained) in enumerate(zip(models, mask, strict=True)):
        if not trained.all():
            scores[k, ~trained] = model(take(table, np.flatnonzero(~trained)))
    return scores


def held_out_scores(models: list[Score], sets: Sets, masks: list[Array]) -> list[Array]:
    """Score each row of each set by the fold's model that left it out."""
    pairs = zip(sets.X, masks, strict=True)
    return [score_left_out(models, X, mask).sum(axis=0) for X, mask in pairs]

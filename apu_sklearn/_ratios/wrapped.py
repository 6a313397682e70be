"""Training a user's own classifier to tell two weighted sets apart."""

from operator import itemgetter
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn import config_context
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from .._linear.fitted import LogRatio
from .._utils.compute import normalised, side_by_side, threads_for
from .._utils.types import Array, Named, Table
from .._validation.folds import Folds
from .._validation.joining import concatenate
from .._validation.sets import Sample
from .._validation.tables import take


def check_probabilistic(estimator: Any, fitted: bool = False) -> None:
    """Require a classifier that gives probabilities, which some do only once they are fitted."""
    needed, holder = (
        ("fit", "predict_proba", "get_params"),
        estimator if fitted else type(estimator),
    )
    if isinstance(estimator, type) or not all(
        hasattr(holder, n) or hasattr(estimator, n) for n in needed
    ):
        raise ValueError(
            f"estimator must be a classifier instance with predict_proba, but is {estimator!r}. "
            "Wrap one that has only scores in CalibratedClassifierCV."
        )


def _has_sampler(estimator: Any) -> bool:
    steps = estimator.steps if isinstance(estimator, Pipeline) else []
    return any(hasattr(step, "fit_resample") for _, step in steps)


def _weight_keyword(estimator: Any) -> str | None:
    if _has_sampler(estimator):
        # Weights would pass the sampler by, and no longer belong to the rows.
        return None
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


def fit_ratio(
    estimator: Any,
    tables: Named[Table],
    weights: Named[Array],
    seed: int,
    masses: tuple[float, float] | None = None,
) -> LogRatio:
    """Fit a clone to tell a pair's first table (label 1) from the second.

    `masses` are the two tables' total weights. By default each has half the number of rows.
    """
    model, keyword, rng = clone(estimator), _weight_keyword(estimator), np.random.default_rng(seed)
    unset = (k for k, v in model.get_params().items() if k.endswith("random_state") and v is None)
    model.set_params(**dict.fromkeys(unset, seed))
    weights = weights.map(normalised)
    rows = weights.map(lambda w: np.flatnonzero(w) if keyword else _resample(w, rng))
    X = concatenate(tables.map(take, rows))
    y = np.repeat([1, 0], [len(r) for r in rows])
    # Shuffled, for classifiers that split their input or read it in order.
    order = rng.permutation(len(y))
    options, log_balance = {}, float(np.log(len(rows.first) / len(rows.second)))
    if keyword:
        masses = masses or (len(y) / 2, len(y) / 2)
        scaled = np.concatenate([m * w[r] for m, w, r in zip(masses, weights, rows, strict=True)])
        options, log_balance = {keyword: scaled[order]}, float(np.log(masses[0] / masses[1]))
    # The keyword is in the form that a Pipeline takes when routing is off.
    with config_context(enable_metadata_routing=False), threads_for(X):
        if _has_sampler(model):
            counter = clone(model).set_params(**{model.steps[-1][0]: DummyClassifier()})
            log_balance = float(logit(counter.fit(take(X, order), y[order])[-1].class_prior_[1]))
        model.fit(take(X, order), y[order], **options)
    check_probabilistic(model, fitted=True)
    return LogRatio(model, log_balance)


def fit_ratios(
    estimator: Any, folds: Folds, weights: Named[Array], n_jobs: int | None = None
) -> list[LogRatio]:
    """Fit one clone in each fold of a pair."""
    tasks = (
        (estimator, folds.sets.X, weights.map(itemgetter(k)), folds.sets.seed + k)
        for k in range(len(folds))
    )
    return side_by_side(fit_ratio, tasks, n_jobs, prefer="threads")


def log_loss(pair: Named[Sample], scores: Named[Array]) -> float:
    """Return the logistic loss of telling a pair apart, with equal weight on each side."""
    first, second = np.logaddexp(0, -scores.first), np.logaddexp(0, scores.second)
    return (pair.first.mean(first) + pair.second.mean(second)) / 2

"""Metrics with intervals, by cross-fitting."""

import itertools
from dataclasses import astuple, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from .._linear.held_out import Estimate, HeldOut, Priors
from .._utils.checks import check_prior, draw_seed
from .._utils.compute import one_thread_if_small, side_by_side
from .._utils.docstrings import document
from .._utils.findings import once_each
from .._utils.types import Table
from .._validation.arguments import read_fit_input, stack
from .._validation.folds import Folds, check_splitter
from .._validation.routing import to_steps
from ._evaluate import Evaluation, check_threshold, evaluation_of, without_weak_labels
from ._predictions import probability, unwrap


@document
@one_thread_if_small
def cross_evaluate(
    estimator: Any,
    P: Table,
    U_tr: Table,
    U_te: Table,
    *,
    cv: Any = 3,
    prior_tr: float | None = None,
    prior_te: float | None = None,
    threshold: float | None = None,
    groups: Any = None,
    y_tr: Any = None,
    y_te: Any = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Evaluation:
    """Do as `evaluate` does, by cross-fitting, so that no rows need be set aside.

    Each row is scored by a clone that was fitted without it. The clones see fewer rows than a fit
    to all of them, so the result is a little pessimistic.

    Parameters
    ----------
    estimator : classifier
        A classifier of three sets from this package, or a pipeline or search that ends in one.
    P, U_tr, U_te : array, sparse matrix, DataFrame or list of str
        All the rows of each set.
    cv : int, splitter or list of splits, default=3
        The number of shuffled folds, or splits of the stacked rows that test each row once.
    prior_tr, prior_te : float, default=None
        By default the estimator's. If it estimates them, the intervals span their uncertainty too.
    threshold : float, default=None
        Count a row as flagged if its probability is at least this. By default, use `predict`.
    {groups}
    {labels}
    n_jobs : int, default=None
        The number of folds to fit side by side.
    random_state : int, RandomState or None, default=0
        The seed of the folds.

    Returns
    -------
    result : object
        As from `evaluate`. Its `proba_te` holds the held-out probability of each row of U_te,
        or NaN for an empty one.

    Examples
    --------
    >>> from apu_sklearn import PURRClassifier
    >>> from apu_sklearn.datasets import make_positive_shift
    >>> from apu_sklearn.metrics import cross_evaluate
    >>> task = make_positive_shift(random_state=0)
    >>> clf = PURRClassifier(prior_tr=0.5, prior_te=0.5, kernel="linear", random_state=0)
    >>> found = cross_evaluate(clf, task.P, task.U_tr, task.U_te)
    >>> found.error.high < 0.1, found.proba_te.shape
    (True, (1000,))
    """
    check_threshold(threshold)
    check_splitter("cv", cv)
    inputs = read_fit_input(P, U_tr, [U_te], groups=groups, y_tr=y_tr, y_te=y_te)
    inputs, cv = inputs.split_by(cv)
    sets = inputs.sets(draw_seed(random_state), 3)
    if min(sets.sizes) < cv:
        raise ValueError(f"cv={cv} is more folds than the smallest set has rows. Lower cv.")
    folds = Folds.split(sets, cv)

    def fit(k: int) -> Any:
        training = sets.take(folds.masks.map(lambda mask: np.flatnonzero(mask[k])))
        X, y = stack(*training.X, y_tr=training.U_tr.labels, y_te=training.U_te.labels)
        if groups is None:
            return clone(estimator).fit(X, y)
        params = {"groups": np.concatenate([sample.groups for sample in training])}
        return clone(estimator).fit(X, y, **to_steps(estimator, params))

    with once_each():
        models = side_by_side(fit, ((k,) for k in range(len(folds))), n_jobs)
    # Probabilities, unlike raw scores, mean the same in every fold.
    values = folds.held_out_scores([partial(probability, model) for model in models])
    flags = values.map(lambda p: p > 0.5 if threshold is None else p >= threshold)
    intervals = [
        _own_prior(models, *named) for named in (("prior_tr", prior_tr), ("prior_te", prior_te))
    ]
    scores = without_weak_labels(HeldOut(values, sets, Priors(*(e.value for e in intervals))))
    corners = itertools.product(*({min(e.low, 0.99), min(e.high, 0.99)} for e in intervals))
    found = evaluation_of(
        scores.with_values(flags), scores, (Priors(a, max(b, 0.001)) for a, b in corners)
    )
    proba_te = np.full(len(inputs.weights.U_te), np.nan)
    proba_te[inputs.weights.U_te > 0] = values.U_te
    return replace(found, proba_te=proba_te)


def _own_prior(models: list[Any], name: str, stated: float | None) -> Estimate:
    """Return a stated prior, or else the mean of the fitted models' with their intervals."""
    if stated is not None:
        check_prior(name, stated)
        return Estimate.exactly(stated)
    lasts = [unwrap(getattr(model, "best_estimator_", model))[1] for model in models]
    if not all(hasattr(last, "_intervals_") for last in lasts):
        raise ValueError(f"estimator has no {name} of its own. Pass {name} to cross_evaluate.")
    return Estimate(*np.mean([astuple(last._intervals_[name]) for last in lasts], axis=0).tolist())

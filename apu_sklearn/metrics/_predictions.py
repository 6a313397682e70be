"""A fitted classifier's outputs on each of the sets."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from .._linear.fitted import DecisionFunction
from .._linear.held_out import HeldOut, Priors
from .._utils.checks import check_prior
from .._utils.compute import normalised
from .._utils.findings import warn
from .._utils.types import Array, Table
from .._validation.arguments import (
    check_indexes,
    check_stacked_indexes,
    check_weights,
    holds_set_names,
    missing_set,
    read_labels,
    separate_sets,
)
from .._validation.folds import check_groups, find_groups
from .._validation.sets import Sample, merge_labels
from .._validation.tables import as_tables, filled_rows, filled_rows_of, is_plain, stacked_rows


def stated_priors(prior_tr: float, prior_te: float) -> Priors:
    """Check two priors that must be numbers."""
    check_prior("prior_tr", prior_tr)
    check_prior("prior_te", prior_te)
    return Priors(float(prior_tr), float(prior_te))


def unwrap(estimator: Any) -> tuple[list[Any], Any]:
    """Split a possibly nested pipeline into its preprocessing steps and its last estimator."""
    steps = []
    while isinstance(estimator, Pipeline):
        *before, (_, estimator) = estimator.steps
        # Samplers, as in imbalanced-learn, change no row's columns.
        steps += [step for _, step in before if hasattr(step, "transform")]
    return steps, estimator


def needs_target(estimator: Any) -> bool:
    """Tell whether leaving out U_te would be a mistake, rather than ordinary PU data."""
    last = unwrap(estimator)[1]
    if hasattr(last, "_n_sets"):
        return bool(last._n_sets == 3)
    # A search or another wrapper.
    return needs_target(last.estimator) if hasattr(last, "estimator") else True


def predicts_positive(estimator: Any, X: Table) -> Array:
    """Return 1 where the classifier predicts its greater class, else 0."""
    positive = getattr(estimator, "classes_", [1])[-1]
    return (np.asarray(estimator.predict(X)) == positive).astype(float)


def probability(estimator: Any, X: Table) -> Array:
    """Return the probability of the positive class."""
    return np.asarray(estimator.predict_proba(X)[:, 1])


def ranking(estimator: Any, X: Table) -> Array:
    """Return the classifier's finest score: its decision function, or else its probability."""
    if hasattr(estimator, "decision_function"):
        return np.asarray(estimator.decision_function(X))
    return probability(estimator, X)


def describes_sets(X: Table, y: Any, rest: Sequence[Table]) -> bool:
    """Tell a call with sets, separate or stacked, from one with class labels."""
    return separate_sets(X, y, rest) is not None or holds_set_names(y)


def warn_of_two_labels() -> None:
    """Say how `score` reads y after a fit to two labels."""
    warn(
        "This model was fitted to two labels, and score takes y for the true classes. If y marks "
        "P and U, this score means nothing: use apu_sklearn.stack."
    )


def predict_on_sets(
    response: Any,
    estimator: Any,
    priors: Priors,
    arguments: Sequence[Any],
    sample_weight: Any = None,
    need_target: bool = True,
    *,
    groups: Any = None,
    y_tr: Any = None,
    y_te: Any = None,
) -> HeldOut:
    """Apply ``response(estimator, X)`` to the sets in `arguments`, which are in either form."""
    X, y, *rest = arguments
    score: DecisionFunction = partial(response, estimator)
    given = separate_sets(X, y, rest)
    by_row = {"sample_weight": sample_weight, "groups": groups, "y_tr": y_tr, "y_te": y_te}
    if given is None:
        stacked = score(X)
        rows, _, marked = read_labels(y, len(stacked))
        check_stacked_indexes(X, rows, by_row)
        values, filled = rows.map(stacked.take), rows.map(filled_rows_of(X, len(stacked)).take)
    else:
        filled = as_tables(given).map(filled_rows)
        check_indexes(given, by_row)
        values = given.map_names(lambda name: _on_set(score, given[name], name))
        rows, marked = stacked_rows(values.map(len)), {}
    if need_target and not values.has_target:
        raise missing_set("U_te")
    weights = check_weights(sample_weight, rows, filled)
    labels = merge_labels(rows, marked, y_tr, y_te)
    together = check_groups(groups, rows)
    if given is not None and need_target:
        tables = as_tables(given)
        together = find_groups(tables, together, all(map(is_plain, tables)), trusts_P=False)
    samples = rows.map_names(
        lambda name: Sample(
            None, normalised(weights[name]), together[name] if together else None, labels.get(name)
        )
    )
    if not all(map(np.all, filled)):
        kept = filled.map(np.flatnonzero)
        values = values.map(np.take, kept)
        samples = samples.map(lambda sample, rows: replace(sample.take(rows), origin=None), kept)
    return HeldOut(values, samples, priors)


def _on_set(score: DecisionFunction, table: Table, name: str) -> Array:
    try:
        return score(table)
    except ValueError as error:
        if type(error) is not ValueError:
            raise
        raise ValueError(f"While scoring {name}: {error}") from error

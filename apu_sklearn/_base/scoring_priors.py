"""The one pair of priors under which candidates are compared."""

from typing import Any

import joblib

from .._diagnosis.entry import encode
from .._estimates.held_out import Priors
from .._sets.arguments import FitInput
from .settling import Settled, settle_priors

# A search scores all its candidates on the same few folds, so each fold's estimate is kept. This
# many cover repeated folds with training scores. Only digests and pairs of numbers are stored.
_KEPT = 128
_ESTIMATES: dict[str, Priors] = {}


def estimate_for_scoring(
    inputs: FitInput, prior_tr: Any, prior_te: Any, wrapped: Any, seed: int
) -> Settled:
    """Settle the priors with our own models, or with `wrapped` for rows that only it reads."""
    n_sets = len(inputs.tables.names)
    try:
        _, inputs, sets, _ = encode(inputs, seed, n_sets)
    except ValueError:
        if wrapped is None:
            raise
        return settle_priors(inputs, inputs.sets(seed, n_sets), prior_tr, prior_te, wrapped)
    return settle_priors(inputs, sets, prior_tr, prior_te)


def priors_of_rows(inputs: FitInput, wrapped: Any) -> Priors:
    """Estimate both priors from the rows to be scored, and from nothing else."""
    key = joblib.hash((inputs.given, inputs.weights, inputs.labels))
    if (priors := _ESTIMATES.get(key)) is None:
        if len(_ESTIMATES) >= _KEPT:
            _ESTIMATES.clear()
        priors = _ESTIMATES[key] = estimate_for_scoring(inputs, "auto", "auto", wrapped, 0).priors
    return priors

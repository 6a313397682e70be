"""The ways into prior estimation: before a fit, and from raw tables."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._linear.held_out import Estimate, Priors
from .._utils.checks import check_prior, draw_seed, is_open
from .._utils.compute import as_csr
from .._utils.findings import Finding
from .._utils.types import Array
from .._validation.arguments import FitInput
from .._validation.joining import concatenate
from .._validation.sets import Sets
from .._validation.tables import (
    as_matrix,
    as_table,
    is_plain,
    is_sparse_frame,
    n_rows,
    stacked_rows,
)
from ..preprocessing._encoder import TableEncoder, fit_encoder, steps_of
from ._checks import check_estimation, check_sizes
from ._estimation import PriorEstimation, estimate_from_sets
from ._shares import stated_or_labeled

# --------------------------------------------------------------------------------------------------
# Inferring the priors before a fit.
# --------------------------------------------------------------------------------------------------


class InferredPriors(NamedTuple):
    """The priors with their intervals, and what became known on the way."""

    prior_tr: Estimate
    prior_te: Estimate
    findings: Sequence[Finding]
    #: None if the priors were taken as stated, and nothing has checked them yet.
    estimation: PriorEstimation | None = None

    @property
    def priors(self) -> Priors:
        """The priors' values."""
        return Priors(self.prior_tr.value, self.prior_te.value)


def estimate_and_check(
    inputs: FitInput,
    sets: Sets,
    prior_tr: Any,
    prior_te: Any,
    wrapped: Any = None,
    cv: int = 5,
    n_jobs: int | None = None,
) -> InferredPriors:
    """Estimate the priors and check the sets. `wrapped` serves if the rows are not numbers."""
    if wrapped is not None:
        with suppress(ValueError):
            numeric = inputs.numeric().sets(sets.seed, len(sets.names))
            sets, wrapped = numeric, None
    estimation = estimate_from_sets(sets, prior_tr, prior_te, wrapped=wrapped, cv=cv, n_jobs=n_jobs)
    findings = check_estimation(estimation, inputs, sets)
    return InferredPriors(estimation.source.prior, estimation.target.prior, findings, estimation)


def infer_priors(
    inputs: FitInput,
    sets: Sets,
    prior_tr: Any,
    prior_te: Any,
    wrapped: Any = None,
    cv: int = 5,
    n_jobs: int | None = None,
) -> InferredPriors:
    """Estimate the priors that are open. Two stated ones cost nothing."""
    if is_open(prior_tr) or is_open(prior_te):
        return estimate_and_check(inputs, sets, prior_tr, prior_te, wrapped, cv, n_jobs)
    a, findings = stated_or_labeled(prior_tr, "prior_tr", sets.U_tr)
    b, more = stated_or_labeled(prior_te, "prior_te", sets.U_te) if sets.has_target else (a, [])
    return InferredPriors(a, b, findings + more)


# --------------------------------------------------------------------------------------------------
# The one way in for raw tables: the blend, the priors and the diagnostics all take it.
# --------------------------------------------------------------------------------------------------

# Plain numbers need only their medians, so large arrays are not copied whole.
_NUMERIC_ROWS = 20_000


class Encoded(NamedTuple):
    """Raw tables as numbers."""

    encoder: TableEncoder
    inputs: FitInput
    sets: Sets
    findings: list[Finding]


def encode(inputs: FitInput, seed: int, n_sets: int = 3) -> Encoded:
    """Fit one encoder to tables of shape (n_samples, n_features) or (n_samples,), and apply it.

    Each cell is read once.
    """
    tables, encoder = inputs.given, TableEncoder()
    is_numbers = all(is_plain(table) or is_sparse_frame(table) for table in tables)
    shown, weights, thinning, groups = tables, inputs.weights, 1, None
    if is_numbers:
        tables = tables.map_names(lambda name: as_matrix(inputs.given[name], name))
        rows = weights.map(partial(_some_rows, seed=seed))
        thinning = -(-int(max(weights.map(np.count_nonzero))) // _NUMERIC_ROWS)
        shown = tables.map(lambda X, own: X if len(own) == n_rows(X) else X[own], rows)
        weights = weights.map(np.take, rows)
    elif inputs.groups:
        groups = np.concatenate(list(inputs.groups))
    X, sizes = as_table(concatenate(shown), "X"), shown.map(n_rows)
    sets = np.repeat(shown.names, list(sizes))
    whole, findings = fit_encoder(
        encoder,
        X,
        sets,
        groups,
        thinning,
        encode=not is_numbers,
        weights=np.concatenate(list(weights)),
    )
    if whole is None:
        matrices = tables.map_names(lambda name: steps_of(encoder).encode(tables[name], name))
    else:
        matrices = stacked_rows(sizes).map(lambda rows: whole[rows[0] : rows[-1] + 1])
    if any(map(sparse.issparse, matrices)):
        matrices = matrices.map(as_csr)
    own = inputs.column_names or range(len(encoder.kinds_))
    inputs = inputs._replace(
        matrices=matrices, origins=[own[j] for j in steps_of(encoder).origins()]
    )
    return Encoded(encoder, inputs, inputs.sets(seed, n_sets), findings)


def _some_rows(weights: Array, seed: int) -> Array:
    rows = np.flatnonzero(weights)
    if len(rows) <= _NUMERIC_ROWS:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, _NUMERIC_ROWS, replace=False))


# --------------------------------------------------------------------------------------------------
# A prior estimation and its checks with no model of the target, for the functions that only report.
# --------------------------------------------------------------------------------------------------


class Examination(NamedTuple):
    """The priors of raw tables, with the findings on their form and then on their content."""

    inputs: FitInput
    estimation: PriorEstimation
    on_input: list[Finding]
    on_estimation: list[Finding]


def examine(
    inputs: FitInput, prior_tr: Any, prior_te: Any, random_state: Any, handling: str
) -> Examination:
    """Encode three raw sets, estimate their priors and check them, as the blend does."""
    check_prior("prior_tr", prior_tr, auto=True)
    check_prior("prior_te", prior_te, auto=True)
    _, inputs, sets, findings = encode(inputs, draw_seed(random_state))
    estimation = estimate_from_sets(sets, prior_tr, prior_te)
    on_estimation = check_estimation(estimation, inputs, sets, handling)
    return Examination(inputs, estimation, [*findings, *check_sizes(sets)], on_estimation)

"""The transformer from a raw table to finite numbers."""

from dataclasses import replace
from itertools import chain, count
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._utils.checks import unfitted_copy
from .._utils.findings import Finding, warn, warn_of
from .._utils.saving import SavedFormatMixin
from .._utils.types import Array, Matrix, Named, Table
from .._validation.arguments import (
    check_stacked_indexes,
    holds_set_names,
    set_names,
    stated_weights,
)
from .._validation.folds import check_groups
from .._validation.tables import (
    as_matrix,
    check_filled,
    check_rows,
    checked_rows,
    filled_rows,
    input_names,
    is_plain,
    n_rows,
    record_columns,
)
from ._fitting import Fitting, repeats_of
from ._steps import Step
from ._styles import Style
from ._table_steps import TableSteps, dtype_for


def _sets_of(y: Any, n: int) -> Array:
    """Return each row's set, from set names or from two labels, or else no names."""
    if holds_set_names(y):
        return set_names(y)
    labels = np.asarray(y).ravel()
    if len(labels) == n and labels.dtype.kind in "biuf" and len(np.unique(labels)) == 2:
        return np.where(labels == labels.max(), "P", "U_tr")
    return np.full(n, "")


class TableEncoder(SavedFormatMixin, TransformerMixin, BaseEstimator):
    """Turn a table as it comes into finite numbers.

    ======================================  =======================================================
    Column                                  Becomes
    ======================================  =======================================================
    numbers, booleans, time spans           itself, with the median if it is missing or infinite
    dates                                   days since 1970, the weekday and the hour
    strings and categoricals                0/1 columns for up to 100 values; rare ones share one
    ordered categoricals                    also each value's place in the order
    categories of over 100 values           also how much more common each is in P, and in U_te
    free text, or a plain list of strings   up to 50 topics: tf-idf, then an SVD
    names or numbers of the rows            nothing, with a warning
    ======================================  =======================================================

    Numbers and dates that had missing values during `fit` also get a 0/1 column that marks them.
    Letter case and stray spaces are ignored, and numbers and dates may be written as text. `fit`
    infers each column's kind and spelling, so a row's encoding depends on no other row. Columns
    are not scaled: this package's classifiers do that themselves. A sparse matrix stays sparse,
    with 0 for a missing value.

    Attributes
    ----------
    kinds_ : list of str
        How each column is read: ``"number"``, ``"date"``, ``"category"``, ``"text"``,
        ``"calendar"`` for a date of which only the weekday and hour are kept, or ``"dropped"``.
    output_to_input_ : dict of str
        For each output column's name, that of the input column which it comes from.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if they had any.

    Examples
    --------
    >>> from apu_sklearn.preprocessing import TableEncoder
    >>> rows = [["Oslo", 1.0], ["oslo ", None], ["Rome", 3.0]] * 5
    >>> encoder = TableEncoder().fit(rows)
    >>> encoder.get_feature_names_out(["town", "size"]).tolist()
    ['size', 'size_missing', 'town_oslo', 'town_rome']
    >>> encoder.transform([["ROME", None]]).tolist()
    [[2.0, 1.0, 0.0, 1.0]]
    """

    _by_column_: list[Step]
    _columns_: list[Any] | None
    # Weights and groups that were passed are never meant to be ignored.
    __metadata_request__fit: ClassVar[dict[str, Any]] = {"sample_weight": True, "groups": True}

    def fit(
        self, X: Table, y: Any = None, *, sample_weight: Any = None, groups: Any = None
    ) -> "TableEncoder":
        """Learn what each column holds.

        Parameters
        ----------
        X : DataFrame, array, sparse matrix or list of str
            The rows of all the sets together.
        y : array-like of shape (n_samples,), default=None
            The rows' set names, as :func:`~apu_sklearn.stack` gives them. With them, it learns
            from categories of many values, and leaves out a date that tells U_te from U_tr. Of two
            numbers as labels, the greater marks P. Other labels are ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            Counts act as repeated rows, and rows of weight 0 are left out.
        groups : array-like of shape (n_samples,), default=None
            Rows that share a value stay in one fold of the cross-fitting. A category that only one
            group holds counts as rare.

        Returns
        -------
        self : object
            The fitted encoder.
        """
        self._fit_public(X, y, sample_weight, groups, encode=False)
        return self

    def fit_transform(
        self, X: Table, y: Any = None, *, sample_weight: Any = None, groups: Any = None
    ) -> Matrix:
        """Fit, and encode the same rows.

        Categories of many values are cross-fitted, as in scikit-learn's ``TargetEncoder``, so for
        those the result differs from ``fit(X, y).transform(X)``.

        Parameters
        ----------
        X, y, sample_weight, groups : object
            As for `fit`.

        Returns
        -------
        Xt : ndarray or sparse matrix of shape (n_samples, n_features_out)
            Finite numbers.
        """
        return self._fit_public(X, y, sample_weight, groups, encode=True)

    def _fit_public(
        self, X: Table, y: Any, sample_weight: Any, groups: Any, encode: bool
    ) -> Matrix | None:
        """Fit or else stay as before, and warn."""
        table, draft = check_rows(X), unfitted_copy(self)
        rows = Named(X=np.arange(n_rows(table)))
        check_stacked_indexes(X, rows, {"sample_weight": sample_weight, "groups": groups})
        weights, codes = stated_weights(sample_weight, rows)["X"], check_groups(groups, rows)
        encoded, findings = fit_encoder(
            draft,
            table,
            _sets_of(y, len(weights)),
            codes["X"] if codes else None,
            encode=encode,
            weights=weights,
        )
        warn_of(findings)
        if holds_set_names(y) and (n_empty := (~filled_rows(table)).sum()):
            warn(
                f"X has {n_empty} empty rows, which later steps will take for ordinary ones. Drop "
                "them, or use apu_sklearn.pipeline.Pipeline, which does."
            )
        self.__dict__ = draft.__dict__
        return encoded

    def transform(self, X: Table) -> Matrix:
        """Encode rows.

        Parameters
        ----------
        X : DataFrame, array, sparse matrix, or list of str or of dict
            Rows with the columns that `fit` saw. A category that it never saw counts as a rare one.

        Returns
        -------
        Xt : ndarray or sparse matrix of shape (n_samples, n_features_out)
            Finite numbers.
        """
        check_is_fitted(self)
        return self._steps.encode(checked_rows(self, X), "X")

    @property
    def _steps(self) -> TableSteps:
        return TableSteps(self._by_column_, self._columns_)

    @property
    def output_to_input_(self) -> dict[str, str]:
        """For each output column's name, that of the input column which it comes from."""
        names = input_names(self, None)
        return dict(
            zip(
                self.get_feature_names_out(),
                (names[j] for j in self._steps.origins()),
                strict=True,
            )
        )

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the names of the output columns, each of which starts with its input's.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the columns that `fit` saw.

        Returns
        -------
        names : ndarray of str
            In the order of the output.
        """
        names = input_names(self, input_features)
        found: dict[str, None] = {}
        for output in self._steps.outputs():
            name = names[output.column] + output.suffix
            spellings = chain([name], (f"{name}_{k}" for k in count(2)))
            found[next(own for own in spellings if own not in found)] = None
        return np.array(list(found), dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


# --------------------------------------------------------------------------------------------------
# The ways in for the rest of the package, which reads no private member of an encoder.
# --------------------------------------------------------------------------------------------------


def steps_of(encoder: TableEncoder) -> TableSteps:
    """Return a fitted encoder's steps."""
    return encoder._steps


def with_steps(encoder: TableEncoder, steps: TableSteps) -> TableEncoder:
    """Store fitted steps in an encoder, and return it."""
    encoder._by_column_, encoder._columns_ = steps.by_column, steps.frame_names
    encoder.kinds_ = [step.kind for step in steps.by_column]
    return encoder


def fit_encoder(
    encoder: TableEncoder,
    table: Table,
    sets: Array,
    groups: Array | None = None,
    thinning: int = 1,
    encode: bool = True,
    weights: Array | None = None,
) -> tuple[Matrix | None, list[Finding]]:
    """Fit, reading each cell once. Return the table's encoding and the findings.

    `sets`, `groups` and `weights` have the shape (n_samples,). One in `thinning` rows was passed.
    """
    record_columns(encoder, table)
    steps = TableSteps([], encoder._columns_)
    if (columns := steps.read(table, "X")) is None:
        number = Step("number", Style("number"), np.zeros(1))
        steps = replace(steps, by_column=[number] * as_matrix(table, "X").shape[1])
        with_steps(encoder, steps)
        return steps.encode(table, "X") if encode else None, []
    repeats = filled_rows(table) * (1 if weights is None else repeats_of(weights, sets))
    rows = np.repeat(np.arange(len(sets)), check_filled(repeats, "X"))
    used = columns if (repeats == 1).all() else [column.take(rows) for column in columns]
    fitting = Fitting(used, sets[rows], None if groups is None else groups[rows], thinning)
    steps = replace(TableSteps.fit(fitting), frame_names=steps.frame_names)
    with_steps(encoder, steps)
    if not encode or (steps.keeps_numbers() and is_plain(table)):
        return steps.encode(table, "X") if encode else None, fitting.findings
    if repeats.max() > 1:
        rows, first = np.unique(rows, return_index=True)
        fitting.keep(first)
    X = steps.encode_columns(fitting.columns, "X", dtype_for(table), fitting)
    if repeats.all():
        return X, fitting.findings
    whole, unused = np.empty((len(sets), X.shape[1]), X.dtype), np.flatnonzero(repeats == 0)
    whole[rows], whole[unused] = X, steps.encode_columns([c.take(unused) for c in columns], "X")
    return whole, fitting.findings

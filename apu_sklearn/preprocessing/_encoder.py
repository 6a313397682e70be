"""The transformer from a raw table to finite numbers."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, OneHotEncoder
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._sets.columns import check_columns, input_names, record_columns
from .._sets.numeric import as_matrix, is_finite, is_plain
from .._sets.stacking import holds_set_names, set_names
from .._sets.tables import check_rows, is_frame, n_rows
from .._utils.blocks import dense
from .._utils.drafts import unfitted_copy
from .._utils.findings import RANKING, Finding, warn_of
from .._utils.typing import Array, Matrix, Table
from ._cells import DAY, as_word
from ._columns import (
    READERS,
    Column,
    Reading,
    check_one_type,
    columns_of,
    filled_rows,
    identifies_rows,
    read_strictly,
    reading_of,
)
from ._outputs import Output

# A category in fewer rows than this cannot be told from chance, and shares a column with the rest.
_MIN_FREQUENCY = 5
_MAX_CATEGORIES = 100
_TEXT_COMPONENTS = 50
# A median is settled long before this many rows.
_MEDIAN_ROWS = 1000
_DATE_PARTS = ("days", "weekday", "hour")


def _date_parts(seconds: Array) -> list[Array]:
    # 1 January 1970 was a Thursday.
    return [seconds / DAY, (seconds // DAY + 3) % 7, seconds % DAY / 3600]


def _marks_the_target(seconds: Array, sets: Array) -> bool:
    """Tell whether a good part of U_te is dated outside the span of U_tr."""
    source, target = (seconds[(sets == name) & ~np.isnan(seconds)] for name in ("U_tr", "U_te"))
    if min(len(source), len(target)) < 10:
        return False
    return bool(np.mean((target < source.min()) | (target > source.max())) > 0.5)


def _fit_text(documents: Array) -> Any:
    """Return a fitted pipeline from documents to topics, or None if they have too few words."""
    words = TfidfVectorizer(
        token_pattern=r"[\u3040-\u9fff]|\w+|[^\w\s]", sublinear_tf=True, min_df=2
    )
    try:
        counts = words.fit_transform(documents)
    except ValueError:
        return None
    if counts.shape[1] <= _TEXT_COMPONENTS:
        return make_pipeline(words)
    topics = TruncatedSVD(min(_TEXT_COMPONENTS, len(documents)), random_state=0).fit(counts)
    return make_pipeline(words, topics, Normalizer().fit(topics.transform(counts[:1])))


def _strings(column: Column, kind: str) -> Array:
    if kind == "text":
        return column.each(lambda cell: "" if cell is None else str(cell))
    return column.each(as_word)[:, None]


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a table as it comes into finite numbers.

    ======================================  =======================================================
    Column                                  Becomes
    ======================================  =======================================================
    numbers, booleans, time spans           itself, with the median for a gap or an infinity
    dates                                   days since 1970, the weekday and the hour
    strings and categoricals                0/1 columns for up to 100 values; rare ones share one
    free text, or a plain list of strings   up to 50 topics: tf-idf, then an SVD
    names or numbers of the rows            nothing, with a warning
    ======================================  =======================================================

    Numbers and dates that had gaps during `fit` also get a 0/1 column that marks them. Letter case
    and stray spaces are ignored, and numbers and dates may be written as text. Columns are not
    scaled: this package's classifiers do that themselves. A sparse matrix stays sparse, with 0 for
    a gap.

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

    def fit(self, X: Table, y: Any = None) -> "TableEncoder":
        """Learn what each column holds.

        Parameters
        ----------
        X : DataFrame, array, sparse matrix or list of str
            The rows of all the sets together.
        y : array-like of shape (n_rows,), default=None
            The rows' set names, as :func:`~apu_sklearn.stack` gives them. With them, a date that
            tells U_te from U_tr is left out, with a warning. Other labels are ignored.

        Returns
        -------
        self : object
            The fitted encoder.
        """
        self._fit_public(X, y)
        return self

    def fit_transform(self, X: Table, y: Any = None) -> Matrix:
        """Fit, and encode the same rows without reading their cells again.

        Parameters
        ----------
        X, y : object
            As for `fit`.

        Returns
        -------
        Xt : ndarray or sparse matrix of shape (n_rows, n_features_out)
            Finite numbers.
        """
        table, columns = self._fit_public(X, y)
        return self._encode(table, "X", columns)

    def _fit_public(self, X: Table, y: Any) -> tuple[Table, list[Column] | None]:
        """Fit or else stay as before, and warn. Return the table, and its columns as read."""
        table, draft = check_rows(X), unfitted_copy(self)
        columns = None if sparse.issparse(table) else columns_of(table, "X")
        sets = set_names(y) if holds_set_names(y) else np.full(n_rows(table), "")
        warn_of(draft._fit(table, columns, sets))
        self.__dict__ = draft.__dict__
        return table, columns

    def _fit(
        self, table: Table, columns: list[Column] | None, sets: Array, thinning: int = 1
    ) -> list[Finding]:
        """Fit to a sparse table, or a dense one's columns. A row may stand for `thinning` rows."""
        record_columns(self, table)
        self._imputer_: Any = None
        self._steps_: dict[int, Any] = {}
        self._spellings_: dict[int, dict[str, str]] = {}
        self._styles_: dict[int, tuple[str, tuple[Any, ...]]] = {}
        if columns is None:
            self.kinds_ = ["number"] * as_matrix(table, "X").shape[1]
            return []
        if not (filled := filled_rows(columns)).any():
            raise ValueError("Every cell of X is empty. Check how the table was read.")
        if not filled.all():
            columns, sets = [column.take(filled) for column in columns], sets[filled]
        # Copies of a row share its name.
        n_distinct = cache(
            lambda: len(np.unique(np.nan_to_num([c.values for c in columns]), axis=1).T)
        )
        findings: list[Finding] = []
        is_identifier = partial(
            identifies_rows, sets=sets, n_distinct=n_distinct, thinning=thinning
        )
        self.kinds_ = [
            self._fit_column(j, column, sets, is_identifier, findings)
            for j, column in enumerate(columns)
        ]
        if set(self.kinds_) == {"dropped"}:
            raise ValueError("No column is left to learn from. Add columns that describe the rows.")
        if (numbers := self._numbers(columns, "X")).size:
            gaps = np.isnan(numbers)
            # The first gap and the first value of every column must be among the rows.
            rows = np.r_[
                0 : len(gaps) : len(gaps) // _MEDIAN_ROWS + 1, gaps.argmax(0), gaps.argmin(0)
            ]
            imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
            self._imputer_ = imputer.fit(numbers[np.unique(rows)])
        return findings

    def _fit_column(
        self,
        j: int,
        column: Column,
        sets: Array,
        is_identifier: Callable[[Column, Reading], bool],
        findings: list[Finding],
    ) -> str:
        def note(kind: str, text: str) -> None:
            findings.append(
                Finding(kind, f"Column {column.name!r} {text}", RANKING, (column.name,))
            )

        if column.cells is not None:
            check_one_type(column, sets)
        kind, style, strays = reading = reading_of(column)
        if column.cells is not None and kind in READERS:
            self._styles_[j] = style, strays
        if strays:
            note(
                "stray_cells",
                f"holds {', '.join(map(repr, strays))} among its {kind}s. "
                "Such cells count as gaps: correct them, or leave them empty.",
            )
        if kind == "text":
            self._steps_[j] = _fit_text(_strings(column, kind))
        if is_identifier(column, reading) or self._steps_.get(j, "") is None:
            self._steps_.pop(j, None)
            note(
                "identifier", "identifies rows, so it is left out. Drop it to silence this warning."
            )
            return "dropped"
        if kind == "date" and _marks_the_target(column.read(kind, style), sets):
            note(
                "date",
                "dates U_te apart from U_tr, so only its weekday and hour "
                "are used. Drop it, or replace it by a time span such as an age.",
            )
            return "calendar"
        if kind == "category":
            spelt = zip(column.cells or (), column.spellings or (), strict=True)
            self._spellings_[j] = {as_word(cell): text for cell, text in spelt}
            self._steps_[j] = OneHotEncoder(
                min_frequency=_MIN_FREQUENCY,
                max_categories=_MAX_CATEGORIES,
                handle_unknown="infrequent_if_exist",
                sparse_output=False,
            ).fit(_strings(column, kind))
        return kind

    def _numbers(self, columns: list[Column], name: str) -> Array:
        """Return the columns of numbers and dates, with NaN for all that is not finite."""
        parts = []
        for j, (column, kind) in enumerate(zip(columns, self.kinds_, strict=True)):
            if kind not in ("number", "date", "calendar"):
                continue
            wanted, usual = ("number", ".") if kind == "number" else ("date", "")
            style, strays = self._styles_.get(j, (usual, ()))
            values = read_strictly(column, Reading(wanted, style, strays), name)
            parts += [values] if kind == "number" else _date_parts(values)[kind == "calendar" :]
        numbers = np.array(parts).reshape(len(parts), len(columns[0].values)).T
        return np.where(np.isinf(numbers), np.nan, numbers)

    def transform(self, X: Table) -> Matrix:
        """Encode rows.

        Parameters
        ----------
        X : DataFrame, array, sparse matrix or list of str
            Rows with the columns that `fit` saw. A category that it never saw counts as a rare one.

        Returns
        -------
        Xt : ndarray or sparse matrix of shape (n_rows, n_features_out)
            Finite numbers.
        """
        check_is_fitted(self)
        table = check_rows(X)
        if len(table.shape) == 2:
            check_columns(self, table)
        return self._encode(table, "X")

    def _encode(self, table: Table, name: str, columns: list[Column] | None = None) -> Matrix:
        """Encode a table whose columns have been checked. Clean numbers are not copied."""
        has_flags = self._imputer_ is not None and len(self._imputer_.indicator_.features_)
        if set(self.kinds_) == {"number"} and not has_flags and is_plain(table):
            X = as_matrix(table, name)
            if is_finite(X):
                return X
            if sparse.issparse(X):
                return type(X)(
                    (np.nan_to_num(X.data, posinf=0, neginf=0), X.indices, X.indptr), X.shape
                )
        columns = columns or columns_of(dense(table) if sparse.issparse(table) else table, name)
        if len(columns) != len(self.kinds_):
            raise ValueError(
                f"{name} has {len(columns)} columns, but fit saw {len(self.kinds_)}. Pass the same."
            )
        is_single = not is_frame(table) and table.dtype == np.float32
        return self._encode_columns(columns, name, np.float32 if is_single else np.float64)

    def _encode_columns(self, columns: list[Column], name: str, dtype: Any = np.float64) -> Array:
        numbers = self._numbers(columns, name)
        # The steps' own output must stay an array, whatever the user has configured.
        with config_context(transform_output="default"):
            parts = [
                np.nan_to_num(numbers)
                if self._imputer_ is None
                else self._imputer_.transform(numbers)
            ]
            parts += [
                dense(step.transform(_strings(columns[j], self.kinds_[j])))
                for j, step in self._steps_.items()
            ]
        return np.hstack(parts, dtype=dtype)

    def _read(self, table: Table, name: str) -> list[Column] | None:
        """Split a dense table into columns."""
        return None if sparse.issparse(table) else columns_of(table, name)

    def _topics(self, j: int, documents: Any) -> Array:
        with config_context(transform_output="default"):
            return dense(self._steps_[j].transform(documents))

    def _word_counts(self, j: int, column: Column) -> tuple[Matrix, Array]:
        """Return the weights (n_rows, n_words) of a text column's words, and the words."""
        words = self._steps_[j][0]
        return words.transform(_strings(column, "text")).tocsc(), words.get_feature_names_out()

    def _known_words(self, j: int, column: Column) -> list[list[str]]:
        """Return those words of each row's text that have a part in the topics."""
        words = self._steps_[j][0]
        documents = map(words.build_analyzer(), _strings(column, "text"))
        return [[word for word in document if word in words.vocabulary_] for document in documents]

    def _input_names(self) -> list[Any]:
        return self._columns_ or list(range(len(self.kinds_)))

    def _outputs(self) -> list[Output]:
        """Describe each output column."""
        found = []
        for j, kind in enumerate(self.kinds_):
            if kind == "number":
                found.append(Output(j, kind))
            elif kind in ("date", "calendar"):
                found += [Output(j, part, f"_{part}") for part in _DATE_PARTS[kind == "calendar" :]]
        flagged = () if self._imputer_ is None else self._imputer_.indicator_.features_
        found += [Output(found[i].column, "gap", f"{found[i].suffix}_missing") for i in flagged]
        for j, step in self._steps_.items():
            if self.kinds_[j] == "text":
                found += [
                    Output(j, "topic", f"_topic{i}") for i in range(self._topics(j, [""]).size)
                ]
                continue
            spellings = getattr(self, "_spellings_", {}).get(j, {})
            for word in (name.removeprefix("x0_") for name in step.get_feature_names_out()):
                found.append(
                    Output(j, "rare", "_infrequent")
                    if word == "infrequent_sklearn"
                    else Output(j, "level", f"_{word or 'missing'}", spellings.get(word, word))
                )
        return found

    def _origins(self) -> Array:
        """Return for each output column the position of the input that it comes from."""
        return np.array([output.column for output in self._outputs()])

    @property
    def output_to_input_(self) -> dict[str, str]:
        """For each output column's name, that of the input column which it comes from."""
        names = input_names(self, None)
        return dict(
            zip(self.get_feature_names_out(), (names[j] for j in self._origins()), strict=True)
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
        return np.array([names[o.column] + o.suffix for o in self._outputs()], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

"""The estimator for a review team's loop."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base.estimator import LogOddsMixin, check_params
from .._base.explaining import ExplainingMixin
from .._utils.checks import check_count, draw_seed, is_auto, unfitted_copy
from .._utils.compute import one_thread_if_small
from .._utils.docstrings import document
from .._utils.findings import Finding, warn, warn_of
from .._utils.types import Array, Matrix, Table
from .._validation.sets import UNKNOWN
from .._validation.tables import as_frame, backend_of, is_frame, n_rows, record_columns
from ..preprocessing._columns import Column
from ..preprocessing._encoder import TableEncoder, steps_of
from .data.log import log_at, moment_of, read_arguments
from .data.vectors import warn_of_repeated_labels, without_columns
from .fitting import Settings, fit_models, learn_verdicts
from .outputs.audit import draw_audit
from .reading import explainer_of, next_rows, report_of
from .record import Record
from .report.front import Report

_EARLIER_VERDICTS = "Verdicts of earlier periods have changed, and are not yet learnt from."


class WarnedScoreMixin(LogOddsMixin):
    """Gives the accuracy, with a warning."""

    def score(self, X: Table, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy against y, and warn that it misleads if y is the confirmations.

        Parameters
        ----------
        X : array, sparse matrix, DataFrame or list of dict
            Rows with the columns that `fit` saw.
        y : array-like of shape (n_samples,)
            Their labels.
        sample_weight : array-like of shape (n_samples,), default=None
            One weight for each row.

        Returns
        -------
        accuracy : float
            The share of rows whose prediction equals y.
        """
        accuracy = float(super().score(X, y, sample_weight=sample_weight))
        warn(
            "score is the accuracy against y, so each case that is found but not confirmed counts "
            "as an error. In a search or a cross-validation, pass scoring='roc_auc', which judges "
            "the ranking. If y is the whole truth, use sklearn.metrics.accuracy_score."
        )
        return accuracy


@document
class ReviewClassifier(WarnedScoreMixin, ExplainingMixin):
    """Pick the rows to review each period, learn from the verdicts, and count the cases.

    It learns the known kinds of case from earlier periods, and finds new kinds where the last
    period holds more rows than the earlier negatives account for. One probability model weighs the
    two by the confirmations and the verdicts. The table is the only state: a new `fit` needs
    nothing from an earlier model.

    Parameters
    ----------
    period : {"day", "week", "month", "quarter"}, default=None
        Cuts dates into periods; weeks start on Monday. With None, each distinct value is a period.
    confirmation_rate : float or "auto", default="auto"
        The share of cases that is in the end confirmed from outside. ``"auto"`` learns it from the
        verdicts.
    entities : list of str or int, default=None
        The columns of X, by name or position, whose values recur, such as a customer or a terminal.
        The model learns from each one's history.
    value : str or int, default=None
        The column of X that holds what a case costs. It stays a feature, and the queue goes by
        chance times value. A gap or a negative value counts as 0.
    {n_jobs}
    {random_state}
    {verbose}

    Attributes
    ----------
    chances_ : ndarray of shape (n_rows_of_last_period,)
        Each row's probability of being a case, in X's order, without the row's own verdict. It is
        held out, and may use the whole period, so it differs from `predict_proba`.
    rows_ : ndarray of shape (n_rows_of_last_period,)
        Those rows' positions in X, as in ``X.iloc[desk.rows_].assign(chance=desk.chances_)``.
    cases_ : Estimate
        The last period's number of cases, found or not: its `value`, and the `low` and `high` of
        its 95% interval. It takes in any audit, and follows the audit where the two clash.
    audited_cases_ : Estimate or None
        The same from the `audit` alone. It is wider, and holds whatever the model gets wrong.
    missed_value_ : Estimate or None
        The summed `value` of the last period's cases that are not yet found.
    confirmation_rate_ : Estimate
        The rate that was stated or learnt.
    {findings}
    encoder_ : TableEncoder
        The fitted step from the table to numbers.
    {input_attributes}

    Examples
    --------
    >>> import numpy as np
    >>> from apu_sklearn import ReviewClassifier
    >>> rng = np.random.default_rng(0)
    >>> month, is_case = np.repeat([1, 2], 600), rng.random(1200) < 0.1
    >>> X = rng.normal(size=(1200, 2)) + 4 * is_case[:, None]
    >>> confirmed = is_case & (month == 1) & (rng.random(1200) < 0.5)
    >>> desk = ReviewClassifier(confirmation_rate=0.5, random_state=0)
    >>> rows = desk.fit(X, confirmed, periods=month).queue(20)["row"]
    >>> cases = desk.update(dict(zip(rows, is_case[rows]))).cases_
    >>> int(is_case[rows].sum()), bool(cases.low < is_case[month == 2].sum() < cases.high)
    (20, True)
    """

    def __init__(
        self,
        *,
        period: str | None = None,
        confirmation_rate: float | str = "auto",
        entities: Sequence[Any] | None = None,
        value: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.period = period
        self.confirmation_rate = confirmation_rate
        self.entities = entities
        self.value = value
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @one_thread_if_small
    def fit(
        self,
        X: Table,
        y: Any,
        *,
        periods: Any = None,
        verdicts: Any = None,
        draw_chances: Any = None,
        groups: Any = None,
        confirmed_at: Any = None,
        now: Any = None,
    ) -> "ReviewClassifier":
        """Learn from all periods so far. The last is the one under review.

        Parameters
        ----------
        X : DataFrame, array, sparse matrix or list of str
            The rows of all periods as they come, in any order.
        y : array-like of shape (n_samples,)
            1 for the cases that have been confirmed from outside so far, and 0 for all other rows.
        periods : array-like of shape (n_samples,) or str, default=None
            Each row's period, as dates, numbers, text such as ``"2024-03"`` or an ordered
            categorical; or the name of such a column, of which only the weekday and hour are then
            features. With one period, or None, this is a plain PU model.
        verdicts : array-like of shape (n_samples,), default=None
            1 or 0 for the rows that were reviewed, however they were picked. Otherwise NaN, None
            or -1.
        draw_chances : array-like of shape (n_samples,), default=None
            For the rows of an `audit`, their `draw_chance`. Otherwise NaN.
        groups : array-like of shape (n_samples,), default=None
            Rows that share a value, such as a customer's, stay in one fold.
        confirmed_at : array-like of shape (n_samples,) or str, default=None
            The date of each confirmation, and a gap elsewhere; or the name of such a column, which
            is then no feature. `periods` must be dates too. A confirmation with no date counts as
            coming at the table's latest date.
        now : date, number or str, default=None
            The moment of the fit, in the terms of `periods`. Rows and confirmations from then on
            are ignored, and the period under review is that of the last row before it.

        Returns
        -------
        self : object
            The fitted estimator. If the fit fails, the estimator stays as it was.
        """
        check_params(self.get_params(deep=False))
        arguments = read_arguments(
            X,
            y,
            periods=periods,
            confirmed_at=confirmed_at,
            verdicts=verdicts,
            groups=groups,
            period=self.period,
            entities=self.entities,
            value=self.value,
        )
        log = log_at(arguments, moment_of(arguments, now), self.period, verdicts, draw_chances)
        record = learn_verdicts(fit_models(log, self._settings()), log.labels)
        draft = unfitted_copy(self)
        record_columns(draft, arguments.X)
        draft.classes_, draft._backend_ = arguments.classes, backend_of(arguments.X)
        encoding = record.models.encoding
        is_dense = encoding.filled is None
        draft.encoder_ = encoding.encoder if is_dense else TableEncoder().fit(arguments.X)
        draft._dropped_columns_ = arguments.dropped_columns
        warn_of_repeated_labels(arguments.index)
        # A count is expected to be wide until the period has verdicts.
        has_verdicts = (log.labels.verdicts[log.labels.now] != UNKNOWN).any()
        warn_of(finding for finding in record.findings if has_verdicts or finding.kind != "wide")
        self.__dict__ = draft._keep(record).__dict__
        return self

    def _settings(self) -> Settings:
        rate = None if is_auto(self.confirmation_rate) else float(self.confirmation_rate)
        report = self._reporter() or (lambda _: None)
        return Settings(rate, draw_seed(self.random_state), self.n_jobs, report)

    def _keep(self, record: Record) -> "ReviewClassifier":
        """Store a record, and show its public parts."""
        self._record_ = record
        self.chances_ = expit(record.calibration.of_any_rows(record.log_odds))
        self.cases_, self.audited_cases_ = record.counts.cases[-1], record.counts.audited[-1]
        self.confirmation_rate_ = record.counts.rate
        self.missed_value_ = record.missed_value
        return self

    @one_thread_if_small
    def update(self, verdicts: Any, *, draw_chances: Any = None) -> "ReviewClassifier":
        """Learn from this period's verdicts, at a small part of the cost of a fit.

        Parameters
        ----------
        verdicts : array-like of shape (n_samples,), Series or dict
            A column for all of X, or only some rows by X's index (by position if it has none).
            An unknown verdict changes nothing, and a known one replaces the row's earlier one.
            To withdraw a verdict, fit again.
        draw_chances : array-like of shape (n_samples,), Series or dict, default=None
            The same for the `draw_chance` of all the rows of an `audit`.

        Returns
        -------
        self : object
            The updated estimator. If the update fails, the estimator stays as it was.
        """
        check_is_fitted(self)
        before = self._record_
        labels = before.labels.with_verdicts(verdicts, draw_chances, partial=True)
        findings = [finding for finding in before.findings if finding.kind == "earlier_verdicts"]
        if not findings and np.delete(labels.verdicts != before.labels.verdicts, labels.now).any():
            message = "Verdicts of earlier periods have changed. Fit again to learn from those."
            findings = [Finding("earlier_verdicts", message, plain=_EARLIER_VERDICTS)]
        record = learn_verdicts(before.models, labels, findings)
        said = {finding.kind for finding in before.findings}
        warn_of(finding for finding in record.findings if finding.kind not in said)
        return self._keep(record)

    @property
    def rows_(self) -> Array:
        """The positions in X of the rows that `chances_` is about."""
        check_is_fitted(self)
        return self._record_.labels.now.copy()

    @property
    def findings_(self) -> list[Finding]:
        """All that the checks found, causes before their effects."""
        check_is_fitted(self)
        return self._record_.findings

    def _table(self, places: Array, **columns: Array) -> Table:
        """Return columns about some of the last period's rows, as a table like X."""
        labels = self._record_.labels
        rows = labels.now[places]
        index = None if labels.index is None else (labels.index[rows], labels.index_names)
        return as_frame({"row": rows, **columns}, self._backend_, index)

    @one_thread_if_small
    def queue(self, n: int, *, reasons: bool = True, skip: Any = None) -> Table:
        """Return the next rows to review, of those with no verdict that are not confirmed.

        Parameters
        ----------
        n : int
            How many rows. There are fewer if the last period has no more.
        reasons : bool, default=True
            Whether to work out each row's `reason`.
        skip : array-like, default=None
            The rows that are with an analyst already: their labels in X's index (positions if it
            has none), or booleans in any form that `update` takes.

        Returns
        -------
        queue : DataFrame or dict of ndarray
            In X's library and under its index, if X was a frame. `row` is the position in X.
            `chance` is that of being a case; with a `value`, `expected_value` is that times the
            value. `picked_for` is ``"likely"``, or ``"new"`` for a row that is picked in order to
            learn: it comes before likelier rows, or helps to settle one of the report's kinds.
            `reason` is `explain` in words.
        """
        check_is_fitted(self)
        check_count("n", n, 0)
        labels = self._record_.labels
        skipped = None if skip is None else np.isin(labels.now, labels.read_skip(skip))
        places, columns = next_rows(self._record_, n, reasons, skipped)
        return self._table(places, **columns)

    @one_thread_if_small
    def report(self) -> Report:
        """Sum up the last period for a reader who is no data scientist.

        Returns
        -------
        report : object
            Plain data. ``str(report)`` gives it in words, and ``report.to_html(path)`` writes it as
            one page, which a notebook shows too.

            `periods`
                For each period its `name`, `rows`, `confirmed`, `reviewed`, the cases that reviews
                have `found`, those that are `both`, and an estimate of all its `cases`.
            `kinds`
                The groups of rows that are new or much grown: each one's `rule` in words, its
                `rows` in X, the number `expected`, the numbers `reviewed` and of `positives`, the
                `cases` that it likely holds, and its `status`: ``"cases"``, ``"harmless"``, or
                ``"unreviewed"`` until its verdicts tell. `to_review` reviews are its next step.
            `backtest`
                For recent periods, from `first` to `last`: the number of cases `confirmed` since,
                and their share in the top tenth by the `model`, its `known_kinds` and `chance`.
            `delays`
                For each `age` in periods, the `share` of the confirmations that has come by then.
            `findings`
                As `findings_`.
        """
        check_is_fitted(self)
        return report_of(self._record_)

    @document
    def audit(self, n: int, *, random_state: Any = None) -> Table:
        """Draw open rows at random, for a count that does not rest on the model.

        Draw once, after the period's queue. Review every row that is drawn, and pass its
        `draw_chance` in `draw_chances`.

        Parameters
        ----------
        n : int
            How many rows. There are fewer if the last period has no more.
        {random_state}

        Returns
        -------
        audit : DataFrame or dict of ndarray
            As from `queue`, with the columns `row` and `draw_chance`.
        """
        check_is_fitted(self)
        check_count("n", n, 1)
        places, z = self._record_.open_rows()
        drawn, chances = draw_audit(expit(z), n, draw_seed(random_state))
        return self._table(places[drawn], draw_chance=chances)

    def _checked(self, X: Table) -> Table:
        check_is_fitted(self)
        return super()._checked(without_columns(X, self._dropped_columns_) if is_frame(X) else X)

    def _new_cells(self, X: Table) -> tuple[Table, Matrix, list[Column] | None, Array]:
        """Return new rows as a checked table and as numbers; and their columns and times."""
        table, derived = self._checked(X), self._record_.models.derived
        columns = steps_of(self.encoder_).read(table, "X") if derived.histories else None
        numbers = steps_of(self.encoder_).encode(table, "X", columns)
        if (filled := self._record_.models.encoding.filled) is not None:
            numbers = sparse.csr_matrix(numbers)[:, filled]
        return table, numbers, columns, derived.times_of(X, n_rows(table))

    @one_thread_if_small
    def _scores(self, X: Table) -> Array:
        _, numbers, columns, times = self._new_cells(X)
        derived, columns = self._record_.models.derived, columns or []
        features = derived.of_rows(columns, times, None)
        scores = self._record_.score(numbers, features, derived.entities(columns))
        return scores + self._record_.models.later_offset

    def _explain(self, X: Table, n: int) -> tuple[Table, dict[str, Array]]:
        table, numbers, columns, times = self._new_cells(X)
        cells = (
            numbers
            if sparse.issparse(numbers)
            else columns or steps_of(self.encoder_).read(table, "X")
        )
        return table, explainer_of(self._record_).explain_rows(numbers, cells, times, None, n)[0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

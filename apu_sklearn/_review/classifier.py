"""The estimator for a review team's loop."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.special import expit
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base.constraints import check_params
from .._base.explaining import ExplainingMixin
from .._base.rows import LogOddsMixin
from .._explain.reasons import Explainer
from .._sets.columns import record_columns
from .._sets.tables import as_frame, backend_of, check_rows, column_names, is_frame, tidy
from .._utils.checks import check_count, draw_seed, is_auto
from .._utils.docstrings import document
from .._utils.drafts import unfitted_copy
from .._utils.findings import Finding, warn_of
from .._utils.typing import Array, Table
from .data.labels import read_labels, split_periods
from .fitting import fit_models
from .outputs.audit import draw_audit
from .reading import next_rows, report_of
from .record import Record
from .report.front import Report
from .updating import learn_verdicts


@document
class ReviewClassifier(LogOddsMixin, ExplainingMixin):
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
    {n_jobs}
    {random_state}
    {verbose}

    Attributes
    ----------
    chances_ : ndarray of shape (n_rows_of_last_period,)
        Each row's probability of being a case, in X's order, without the row's own verdict.
    cases_ : Estimate
        The last period's number of cases, found or not: its `value`, and the `low` and `high` of
        its 95% interval.
    audited_cases_ : Estimate or None
        The same from the `audit` alone. It is wider, and holds whatever the model gets wrong.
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
    >>> verdicts = np.full(1200, np.nan)
    >>> verdicts[rows] = is_case[rows]
    >>> cases = desk.update(verdicts).cases_
    >>> int(is_case[rows].sum()), bool(cases.low < is_case[month == 2].sum() < cases.high)
    (20, True)
    """

    def __init__(
        self,
        *,
        period: str | None = None,
        confirmation_rate: float | str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.period = period
        self.confirmation_rate = confirmation_rate
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Table,
        y: Any,
        *,
        periods: Any = None,
        verdicts: Any = None,
        draw_chances: Any = None,
        groups: Any = None,
    ) -> "ReviewClassifier":
        """Learn from all periods so far. The last is the one under review.

        Parameters
        ----------
        X : DataFrame, array, sparse matrix or list of str
            The rows of all periods as they come, in any order.
        y : array-like of shape (n_rows,)
            1 for the cases that have been confirmed from outside so far, and 0 for all other rows.
        periods : array-like of shape (n_rows,) or str, default=None
            Each row's period, as dates, numbers, text such as ``"2024-03"`` or an ordered
            categorical; or the name of such a column, which is then no feature. With one period,
            or None, this is a plain PU model.
        verdicts : array-like of shape (n_rows,), default=None
            1 or 0 for the rows that were reviewed, however they were picked. Otherwise NaN, None
            or -1.
        draw_chances : array-like of shape (n_rows,), default=None
            For the rows of an `audit`, their `draw_chance`. Otherwise NaN.
        groups : array-like of shape (n_rows,), default=None
            Rows that share a value, such as a customer's, stay in one fold.

        Returns
        -------
        self : object
            The fitted estimator. If the fit fails, the estimator stays as it was.
        """
        check_params(self.get_params(deep=False))
        draft, seed = unfitted_copy(self), draw_seed(self.random_state)
        table, periods, draft._period_column_ = split_periods(check_rows(X), periods)
        record_columns(draft, table)
        draft._backend_ = backend_of(table)
        labels, draft.classes_, groups = read_labels(
            table, y, periods, self.period, verdicts, draw_chances, groups
        )
        rate = None if is_auto(self.confirmation_rate) else float(self.confirmation_rate)
        report = self._reporter() or (lambda _: None)
        models = fit_models(table, labels, draft.classes_, groups, rate, seed, self.n_jobs, report)
        record = learn_verdicts(models, labels)
        warn_of(record.findings)
        self.__dict__ = draft.__dict__
        return self._keep(record)

    def _keep(self, record: Record) -> "ReviewClassifier":
        """Store a record, and show its public parts."""
        self._record_, self.encoder_ = record, record.models.encoder
        self.chances_, self.confirmation_rate_ = expit(record.log_odds), record.confirmation_rate
        self.cases_, self.audited_cases_ = record.cases, record.audited_cases
        return self

    def update(self, verdicts: Any, *, draw_chances: Any = None) -> "ReviewClassifier":
        """Learn from this period's verdicts, at a small part of the cost of a fit.

        Parameters
        ----------
        verdicts : array-like of shape (n_rows,)
            The whole column again, for all of X. A verdict may be revised or withdrawn.
        draw_chances : array-like of shape (n_rows,), default=None
            The whole column too, once there has been an `audit`.

        Returns
        -------
        self : object
            The updated estimator. If the update fails, the estimator stays as it was.
        """
        check_is_fitted(self)
        before = self._record_
        labels = before.labels.with_verdicts(verdicts, draw_chances)
        findings = [finding for finding in before.findings if finding.kind == "earlier_verdicts"]
        if not findings and np.delete(labels.verdicts != before.labels.verdicts, labels.now).any():
            message = "Verdicts of earlier periods have changed. Fit again to learn from those."
            findings = [Finding("earlier_verdicts", message)]
        record = learn_verdicts(before.models, labels, findings)
        said = {finding.kind for finding in before.findings}
        warn_of(finding for finding in record.findings if finding.kind not in said)
        return self._keep(record)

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

    def queue(self, n: int, *, reasons: bool = True) -> Table:
        """Return the next rows to review, of those with no verdict that are not confirmed.

        Parameters
        ----------
        n : int
            How many rows. There are fewer if the last period has no more.
        reasons : bool, default=True
            Whether to work out each row's `reason`.

        Returns
        -------
        queue : DataFrame or dict of ndarray
            In X's library and under its index, if X was a frame. `row` is the position in X.
            `chance` is that of being a case. `picked_for` is ``"likely"``, or ``"new"`` for a row
            whose verdict helps to settle one of the report's kinds. `reason` is `explain` in words.
        """
        check_is_fitted(self)
        check_count("n", n, 0)
        places, columns = next_rows(self._record_, n, reasons)
        return self._table(places, **columns)

    def report(self) -> Report:
        """Sum up the last period for a reader who is no data scientist.

        Returns
        -------
        report : object
            Plain data. ``str(report)`` gives it in words, and ``report.to_html(path)`` writes it as
            one page, which a notebook shows too.

            `periods`
                For each period its `name`, `rows`, `confirmed`, `reviewed`, the cases that only a
                review has `found`, and an estimate of all its `cases`.
            `kinds`
                The groups of rows that are new or much grown: each one's `rule` in words, its
                `rows` in X, the number `expected`, the numbers `reviewed` and of `positives`, the
                `cases` that it likely holds, and its `status`: ``"cases"``, ``"harmless"``, or
                ``"unreviewed"`` below three verdicts.
            `backtest`
                For recent periods, from `first` to `last`: the number of cases `confirmed` since,
                and their share in the top tenth by the `model`, its `known_kinds` and `chance`.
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
        if is_frame(X) and self._period_column_ is not None:
            dropped = [name for name in column_names(X) if tidy(name) == tidy(self._period_column_)]
            X = nw.from_native(X, eager_only=True).drop(dropped).to_native()
        return super()._checked(X)

    def _prepare_new(self, table: Table) -> Table:
        return self.encoder_._encode(table, "X")

    def _scores(self, X: Table) -> Array:
        numbers = self._new_rows(X)
        return self._record_.score(numbers)

    def _explainer(self) -> Explainer:
        check_is_fitted(self)
        return Explainer(self.encoder_, self._record_.score, self._record_.models.usual)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

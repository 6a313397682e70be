"""The estimator for a review team's loop."""

import copy
from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.special import expit
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base.constraints import check_params
from .._base.explaining import ExplainingMixin
from .._base.rows import LogOddsMixin
from .._estimates.rates import Estimate
from .._explain.reasons import as_reasons
from .._explain.usual import find_usual
from .._sets.columns import record_columns
from .._sets.labels import UNKNOWN
from .._sets.tables import as_frame, backend_of, check_rows, column_names, is_frame, tidy
from .._utils.checks import check_count, draw_seed, is_auto
from .._utils.docstrings import document
from .._utils.drafts import unfitted_copy
from .._utils.findings import EVIDENCE, Finding, warn_of
from .._utils.typing import Array, Table
from .data.labels import Ledger, read_ledger, split_periods
from .data.windows import choose_rows
from .model.backtest import metrics_of, new_groups, prepare
from .model.likelihood import fit_history, log_odds
from .model.posterior import Belief, Rows
from .outputs.audit import audited_count, draw_audit
from .outputs.counts import confirmation_rate, count_cases
from .outputs.queue import SETTLING, pick, with_probes
from .report.checks import check_backtest, check_cases, check_counts, check_dating, check_rate
from .report.summarise import kinds_of, outlook_of, periods_of, trials_of
from .report.summary import Report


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
        ledger, draft.classes_, groups = read_ledger(
            table, y, periods, self.period, verdicts, draw_chances, groups
        )
        draft._learn_history(table, ledger, groups, seed)
        draft._learn_verdicts(ledger)
        warn_of(draft._findings_)
        self.__dict__ = draft.__dict__
        return self

    def _learn_history(self, table: Table, ledger: Ledger, groups: Array | None, seed: int) -> None:
        """Do the costly part of a fit, which this period's verdicts do not change."""
        report = self._reporter() or (lambda _: None)
        report(f"reading {len(ledger.period):,} rows in {len(ledger.names)} period(s)")
        spans = choose_rows(ledger, groups, seed)
        prepared = prepare(table, spans, seed, self.n_jobs)
        self.encoder_, columns, X, self._features_, backtest, findings = prepared
        evidence, scored = backtest.run(report)

        report("weighing the confirmations and the verdicts")
        now = np.flatnonzero(spans.span == spans.last)
        Z = backtest.Z[now]
        self._rows_, self._detectors_ = Rows(Z, scored.signals), scored.detectors
        self._stated_ = None if is_auto(self.confirmation_rate) else float(self.confirmation_rate)
        # A stated rate is checked against the belief that does without it.
        beliefs = [
            Belief.before_verdicts(
                fit_history(evidence, rate, len(ledger.names) > 1),
                metrics_of(scored, Z),
                self._rows_,
            )
            for rate in dict.fromkeys([self._stated_, None])
        ]
        self._belief_, self._open_belief_ = beliefs[0], beliefs[-1]
        self._backend_ = backend_of(table)

        report("looking for new groups of rows")
        dated = [name for finding in findings if finding.kind == "date" for name in finding.columns]
        dated = list(dict.fromkeys([*dated, *backtest.names_of(scored.dating)]))
        self._groups_ = new_groups(prepared, dated, seed)
        self._trials_ = trials_of(evidence, self._belief_.prior.mean, ledger.names)
        # The queue's reasons need the last period's cells, and their cross-fitted encoding.
        self._cells_ = None if columns is None else [column.take(now) for column in columns]
        self._numbers_ = X[now]
        z = self._belief_.log_odds(self._rows_)
        self._usual_ = find_usual(self._numbers_, z, expit(z).mean(), self.encoder_._outputs())

        is_found = evidence.confirmed | (evidence.verdicts == 1)
        self._fit_findings_ = [
            *(finding for finding in findings if finding.kind != "date"),
            *check_cases(ledger.confirmed, ledger.found, self.classes_),
            *check_backtest(
                log_odds(self._belief_.prior.mean, evidence.signals)[0], is_found, evidence.counts
            ),
            *check_dating(dated),
        ]

    def _learnt(self, belief: Belief, ledger: Ledger, used: Array) -> Belief:
        """Return a belief after the verdicts on the `used` ones of the last period's rows."""
        return belief.learn(self._rows_.take(used), ledger.verdicts[ledger.now][used])

    def _learn_verdicts(self, ledger: Ledger, findings: Sequence[Finding] = ()) -> None:
        now, rows = ledger.now, self._rows_
        y, is_open = ledger.verdicts[now], ledger.is_open[now]
        # The backtest's model has counted the confirmed rows already.
        reviewed = (y != UNKNOWN) & ~ledger.confirmed[now]
        self._ledger_, self._belief_ = ledger, self._learnt(self._belief_, ledger, reviewed)
        z = self._belief_.log_odds(rows)
        z[reviewed] = self._belief_.left_out(rows.take(reviewed), y[reviewed])
        self._log_odds_, self.chances_ = z, expit(z)
        self.cases_ = count_cases(
            self._belief_, rows.take(is_open), self._open_rows()[1], int(ledger.found[now].sum())
        )
        self.audited_cases_ = self._audited(ledger, reviewed)
        self._findings_ = [*self._fit_findings_, *findings]
        if self._stated_ is None:
            self.confirmation_rate_ = confirmation_rate(self._belief_.parameters)
        else:
            self.confirmation_rate_ = Estimate.exactly(self._stated_)
            parameters = self._learnt(self._open_belief_, ledger, reviewed).parameters
            self._note(check_rate(self._stated_, confirmation_rate(parameters, EVIDENCE)))
        has_verdicts = bool((ledger.verdicts != UNKNOWN).any())
        self._note(
            check_counts(self.cases_, self.audited_cases_, has_verdicts, self._stated_ is not None)
        )

    def _audited(self, ledger: Ledger, reviewed: Array) -> Estimate | None:
        now = ledger.now
        # A row that was confirmed after the draw has left the audit, like those not drawn.
        drawn = ~np.isnan(ledger.draw_chances[now]) & ~ledger.confirmed[now]
        if not (answered := drawn & reviewed).any():
            return None
        belief, frame = (
            self._learnt(self._belief_, ledger, reviewed & ~drawn),
            drawn | ledger.is_open[now],
        )
        return audited_count(
            expit(belief.log_odds(self._rows_.take(frame)) + belief.unconfirmed),
            answered[frame],
            ledger.verdicts[now][answered],
            # The rows that still wait for a verdict are taken to be like the others.
            ledger.draw_chances[now][answered].astype(float) * answered.sum() / drawn.sum(),
            int(ledger.found[now][~frame].sum()),
        )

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
        ledger, draft = self._ledger_.with_verdicts(verdicts, draw_chances), copy.copy(self)
        findings = [finding for finding in self._findings_ if finding.kind == "earlier_verdicts"]
        if not findings and np.delete(ledger.verdicts != self._ledger_.verdicts, ledger.now).any():
            message = "Verdicts of earlier periods have changed. Fit again to learn from those."
            findings = [Finding("earlier_verdicts", message)]
        draft._learn_verdicts(ledger, findings)
        said = {finding.kind for finding in self._findings_}
        warn_of(finding for finding in draft._findings_ if finding.kind not in said)
        self.__dict__ = draft.__dict__
        return self

    @property
    def findings_(self) -> list[Finding]:
        """All that the checks found, causes before their effects."""
        check_is_fitted(self)
        return self._findings_

    def _open_rows(self) -> tuple[Array, Array]:
        """Return the open rows' places in the last period, and their log-odds of being a case."""
        places = np.flatnonzero(self._ledger_.is_open[self._ledger_.now])
        return places, self._log_odds_[places] + self._belief_.unconfirmed

    def _table(self, places: Array, **columns: Array) -> Table:
        """Return columns about some of the last period's rows, as a table like X."""
        ledger = self._ledger_
        rows = ledger.now[places]
        index = None if ledger.index is None else (ledger.index[rows], ledger.index_names)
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
        places, columns = self._next(n, reasons)
        return self._table(places, **columns)

    def _next(self, n: int, reasons: bool) -> tuple[Array, dict[str, Array]]:
        """Return the queue's places in the last period, and its other columns."""
        places, z = self._open_rows()
        rows, is_grouped = self._rows_.take(places), np.zeros(len(places), bool)
        is_new, groups = self._belief_.new_share(rows) > 0.5, []
        for group in self._groups_:
            own = np.flatnonzero(np.isin(places, group.places))
            groups.append((own, len(group.places) - len(own)))
            is_grouped[own] = True
            is_new[own] |= groups[-1][1] < SETTLING
        order = with_probes(pick(self._belief_, rows, z, n), z, groups)
        columns = {
            "chance": expit(z[order]),
            "picked_for": np.where((is_grouped & is_new)[order], "new", "likely"),
        }
        if reasons:
            columns["reason"] = self._reasons(places[order])
        return places[order], columns

    def _reasons(self, places: Array) -> Array:
        if not len(places):
            return np.array([], str)
        X, columns = self._numbers_[places], self._cells_ and [c.take(places) for c in self._cells_]
        return as_reasons(self._explainer().explain(X, columns, 3), len(places))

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
        ledger, (places, top) = self._ledger_, self._next(10, reasons=True)
        rows, (waiting, z) = ledger.now[places], self._open_rows()
        return Report(
            periods_of(ledger, self._belief_.parameters, self.cases_),
            kinds_of(ledger, self._groups_, waiting, expit(z)),
            list(self._trials_),
            list(self._findings_),
            self.audited_cases_,
            outlook_of(expit(z)),
            {"label": rows if ledger.index is None else ledger.index[rows], **top},
        )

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
        places, z = self._open_rows()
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

    def _score_(self, numbers: Table) -> Array:
        Z = self._features_.transform_all(numbers, np.float32)
        return self._belief_.log_odds(Rows(Z, self._detectors_(Z)))

    def _scores(self, X: Table) -> Array:
        return self._score_(self._new_rows(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

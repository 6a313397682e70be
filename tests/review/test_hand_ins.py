"""Verdicts as analysts hand them in, and logs with one thing wrong."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from threading import Barrier

import numpy as np
import pandas as pd
import pytest
from helpers import ignoring, monthly_job
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from apu_sklearn import ReviewClassifier
from apu_sklearn._review.counting.census import learn_from_queue
from apu_sklearn._review.counting.strata import ScoredRows
from apu_sklearn._review.data.confirmations import horizon_of
from apu_sklearn._review.data.entities import History, links_of
from apu_sklearn._review.data.history import Close, Events, Sums, Tally
from apu_sklearn._review.data.labels import Labels
from apu_sklearn._review.data.log import log_at, moment_of, read_arguments
from apu_sklearn._review.data.periods import cut_periods
from apu_sklearn._review.data.times import read_times
from apu_sklearn._review.model.chances import Scores
from apu_sklearn._review.model.laplace import Gaussian
from apu_sklearn._review.model.posterior import Posterior, Rows
from apu_sklearn._review.outputs.reasons import history_in_words
from apu_sklearn._utils.findings import silenced, warn
from apu_sklearn.preprocessing._columns import Column

JOB = monthly_job()
X = JOB.X.set_axis([f"order {row}" for row in range(1000)])
TRUTH = pd.Series(1.0 * JOB.y, X.index)
DAY = pd.Timedelta(days=1)


@pytest.fixture(scope="module")
def fitted():
    return JOB.fit(X)


@pytest.mark.parametrize(
    "form", [lambda v: v, lambda v: v.reindex(X.index), lambda v: v.reindex(X.index[::-1]), dict]
)
def test_two_analysts_verdicts_add_up_in_any_form(fitted, form):
    first, second = np.split(fitted.queue(20, reasons=False).index.to_numpy(), 2)
    apart = deepcopy(fitted).update(form(TRUTH[first])).update(form(TRUTH[second]))
    together = deepcopy(fitted).update(TRUTH[[*first, *second]].reindex(X.index))
    assert apart.report().periods[-1].reviewed == 20
    assert_array_equal(apart.chances_, together.chances_)


def test_an_audit_may_be_handed_in_in_parts_and_outlasts_a_later_column(fitted):
    audit, desk = fitted.audit(60, random_state=0), deepcopy(fitted)
    whole = deepcopy(fitted).update(TRUTH[audit.index], draw_chances=audit.draw_chance)
    for part in (audit[:30], audit[30:]):
        desk.update(TRUTH[part.index], draw_chances=part.draw_chance.reindex(X.index))
    assert desk.update(np.full(1000, np.nan)).audited_cases_ == whole.audited_cases_


def test_rows_are_skipped_by_label_or_by_boolean(fitted):
    top = fitted.queue(5, reasons=False).index
    expected = fitted.queue(5, reasons=False, skip=X.index.isin(top))
    assert not expected.index.isin(top).any()
    for skip in (top, list(top), set(top), pd.Series(True, top)):
        assert fitted.queue(5, reasons=False, skip=skip).equals(expected)
    assert fitted.queue(5, reasons=False, skip=[]).index.equals(top)


def test_a_label_that_is_unknown_or_repeated_is_refused(fitted):
    with pytest.raises(ValueError, match="verdicts names the row 7, which X does not have"):
        fitted.update(pd.Series(1, [7]))
    with pytest.warns(UserWarning, match="repeats labels"):
        desk = JOB.fit(X.set_axis([*range(500)] * 2))
    with pytest.raises(ValueError, match="labels that the index of X repeats"):
        desk.queue(5, skip=[7])


def test_the_chances_join_to_the_table(fitted):
    assert_array_equal(fitted.rows_, np.flatnonzero(JOB.now))


@pytest.mark.parametrize(("confirmed", "other"), [(1, 2), (0, 1), ("fraud", "ok")])
def test_reversed_labels_are_refused(confirmed, other):
    with pytest.raises(ValueError, match=f"look swapped: {other} sorts last"):
        ReviewClassifier().fit(X, np.where(JOB.confirmed, confirmed, other), periods=JOB.month)


def test_a_wide_count_is_a_finding_and_no_warning_before_the_verdicts():
    desk = ReviewClassifier(random_state=0).fit(X, JOB.confirmed, periods=JOB.month)
    assert [finding.kind for finding in desk.findings_] == ["wide"]


def test_silence_in_one_thread_leaves_the_others_warnings_on():
    inside = Barrier(2)

    def work(is_silenced):
        if is_silenced:
            with silenced():
                warn("hidden")
                inside.wait(), inside.wait()
        else:
            inside.wait(), warn("shown"), inside.wait()

    with warnings.catch_warnings(record=True) as caught, ThreadPoolExecutor(2) as pool:
        warnings.simplefilter("always")
        list(pool.map(work, [True, False]))
    assert [str(warning.message) for warning in caught] == ["shown"]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("strays", [[], [60], [53, 56], [400, 3e6, 3e6]])
def test_the_horizon_is_where_confirmations_stop(seed, strays):
    dates = np.random.default_rng(seed).uniform(0, 50, 300)
    assert horizon_of(dates, 50, 7) == 50
    assert horizon_of(np.r_[dates, strays], max([64, *strays]), 7) == dates.max()


@ignoring("Confirmations stop", "long after the others")
@pytest.mark.parametrize("fault", ["far future", "next month", "stall"])
def test_wrong_dates_of_confirmation_do_not_cut_the_count(fault):
    rng, start = np.random.default_rng(0), pd.Timestamp("2024-01-01")
    time = pd.Series(start + DAY * np.sort(rng.uniform(0, 42, 2400)))
    y, end = rng.random(2400) < 0.1, start + 42 * DAY
    came = (time + DAY * rng.exponential(6, 2400)).astype("M8[s]")
    came = came.where(y & (rng.random(2400) < 0.6) & (came < end - 14 * (fault == "stall") * DAY))
    if fault != "stall":
        typo = "9999-12-31" if fault == "far future" else "2024-03-10"
        came[came.first_valid_index()] = np.datetime64(typo, "s")
    desk = ReviewClassifier(period="week", confirmation_rate=0.6, random_state=0)
    desk.fit(
        rng.normal(size=(2400, 2)) + 3 * y[:, None], came.notna(), periods=time, confirmed_at=came
    )
    assert desk.cases_.value == pytest.approx(y[desk.rows_].sum(), rel=0.3)
    assert "dates" in [finding.kind for finding in desk.findings_]


def test_an_entitys_sum_of_values_does_not_depend_on_the_order():
    rng, none = np.random.default_rng(0), np.empty(0, int)
    keys, values = rng.integers(5, size=500), rng.uniform(0, 9, 500).astype(np.float32)
    sums = [
        Tally(keys[rows], Events(np.zeros(500, int), values[rows], none, none)).values.toarray()
        for rows in (np.arange(500), rng.permutation(500))
    ]
    assert_array_equal(*sums)
    assert_allclose(sums[0][:5, 0], np.bincount(keys, values), 1e-6)


def test_a_stray_old_date_adds_few_periods():
    dates = np.array(["1970-01-01", "2024-01-01", "2024-01-04"], "M8[D]")
    found = cut_periods(read_times(dates, True), "day", np.ones(3, bool))
    assert found.numbers.tolist() == [0, 100, 103]
    assert_array_equal(found.edges[found.numbers], dates.astype("M8[s]").astype(float))


def test_histories_grow_in_step_with_the_columns_that_share_codes():
    codes = np.random.default_rng(0).zipf(1.5, (12, 2000)) % 300
    assert len(links_of(range(12), [Column.from_array(0, own) for own in codes])) == 12 + 3 * 3


@ignoring("no better than chance")
def test_empty_sparse_columns_are_left_out_and_the_others_keep_their_numbers():
    cells = sparse.coo_matrix(JOB.X[["b", "a"]].to_numpy())
    wide = sparse.csr_matrix((cells.data, (cells.row, 700 * cells.col)), (1000, 5000))
    desk = JOB.fit(wide)
    assert desk._record_.models.usual.row.shape == (2,)
    assert np.mean(desk.predict(wide) == JOB.y) > 0.95
    assert desk.queue(1)["reason"][0].startswith("column 700 ")
    assert desk.encoder_.transform(wide).shape == wide.shape


@pytest.mark.parametrize(
    ("days", "now", "is_running"),
    [
        (21, None, False),
        (19, None, False),
        (17, None, True),
        (21, "2024-01-21", True),
        (21, "2024-01-22", False),
    ],
)
def test_a_period_is_running_if_it_ends_sooner_than_the_others(days, now, is_running):
    """No row comes at a weekend."""
    time = pd.Series(pd.bdate_range("2024-01-01", pd.Timestamp("2023-12-31") + days * DAY))
    unused = dict.fromkeys(["confirmed_at", "verdicts", "groups", "entities", "value"])
    X, y = np.arange(len(time))[:, None], time.index == 0
    arguments = read_arguments(X, y, periods=time, period="week", **unused)
    log = log_at(arguments, moment_of(arguments, now), "week", None, None)
    assert log.labels.is_running == is_running


def test_the_page_keeps_a_find_that_is_confirmed_and_promises_what_the_queue_holds():
    verdicts = np.where(np.arange(1000) < 200, JOB.y, -1)
    desk = JOB.fit(X.assign(amount=np.exp(2 * X.b)), {"value": "amount"}, verdicts=verdicts)
    first, outlook = (report := desk.report()).periods[0], report.outlook
    assert (first.found, first.both) == (JOB.y[:200].sum(), JOB.confirmed[:200].sum())
    promised = np.interp(100, outlook["reviews"], outlook["cases"])
    assert promised == pytest.approx(desk.queue(100, reasons=False).chance.sum())


def test_rows_that_their_value_brings_to_the_top_are_no_tip_offs():
    """Twenty unlikely rows are cases. A queue picks them only if they are worth much."""
    z, rows = np.r_[np.zeros(40), np.full(960, -4.0)], np.arange(1000)
    verdicts = np.where(rows < 40, rows % 2, np.where(rows < 60, 1, -1))
    no = np.zeros(1000, bool)
    labels = Labels(np.zeros(1000, int), [0], no, verdicts, np.full(1000, np.nan))
    own = Rows(100.0 * rows[:, None], Scores(np.c_[z, 0 * z], 0 * z))
    theta = Gaussian(np.array([0.0, 1, 0, 0]), np.zeros((4, 4)))
    prior = Posterior.before_verdicts(theta, np.ones((2, 1)), own)
    for worth, n_tips in ((0.1, 20), (100, 0)):
        values = np.where(verdicts == 1, worth, 1)
        scored = ScoredRows(rows, z, 0 * z, 1 + 0 * z, no, no, values)
        assert learn_from_queue(prior, own, labels, scored)[0].tipped.sum() == n_tips


def test_an_entity_with_no_rows_is_set_against_the_median_one():
    everyone = Sums(*np.full((4, 1, 3), [100.0, 500, 900]))
    history = History(None, None, None, Close(everyone, np.array([[2.0, 12, 1]])))
    said = history_in_words(history, "activity", Sums(*np.zeros((4, 1, 3))), 0)
    assert said == ("no earlier rows", "12")

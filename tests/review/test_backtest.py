"""What each window learns from, and with which weights."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from apu_sklearn._ratios.trees import shares_below, strongest_columns
from apu_sklearn._review.counting import census
from apu_sklearn._review.counting.timing import dated_timing, undated_timing
from apu_sklearn._review.data.log import NEVER, log_at, read_arguments
from apu_sklearn._review.data.windows import half_life, join_periods
from apu_sklearn._review.fitting import prepare
from apu_sklearn._review.model.backtest import Scored, evidence_of, task_for
from apu_sklearn._review.model.chances import Scores
from apu_sklearn._review.model.delays import learn_delays
from apu_sklearn._review.model.detectors import _training_set
from apu_sklearn._review.model.growth import dating_columns
from apu_sklearn._review.model.known_kinds import TrainingSet, thinned, training_weights
from apu_sklearn._review.model.posterior import Rows
from apu_sklearn._validation.sets import Pair, Sample

WEEK, START = 7 * 86_400, np.datetime64("2024-01-01", "s")


def weekly_log(weeks, size, dated=True, audited=0):
    """A tenth of the rows are confirmed, after a week on average. Some others are reviewed."""
    rng, week = np.random.default_rng(0), np.repeat(weeks, size)
    times = START + (WEEK * (week + rng.random(len(week)))).astype(int)
    dates = times + rng.exponential(WEEK, len(week)).astype(int)
    y = (rng.random(len(week)) < 0.1) & (dates < START + WEEK * (week.max() + 1))
    verdicts = np.where(~y & (rng.random(len(y)) < 0.05), rng.integers(2, size=len(y)), -1)
    drawn = np.where(np.arange(len(y))[::-1] < audited, 0.5, np.nan)
    dates[~y] = np.datetime64("NaT")
    known = {"periods": times, "confirmed_at": dates if dated else None, "verdicts": verdicts}
    unused = dict.fromkeys(["groups", "entities", "value"])
    arguments = read_arguments(rng.normal(size=(len(y), 2)), y, period="week", **known, **unused)
    return log_at(arguments, np.inf, "week", verdicts, drawn)


def test_periods_are_joined_from_the_last_until_each_window_has_ten_cases():
    sizes, found = np.array([9, 9, 9, 0, 9, 9, 9, 9]), np.array([3, 12, 4, 0, 6, 9, 1, 0])
    windows = join_periods(sizes, found)
    assert windows == [(0, 1), (2, 4), (5, 6), (7, 7)] and half_life(windows[:3]) == 6


def test_a_sample_stands_for_all_the_rows_and_keeps_the_labeled_ones():
    log = weekly_log([0, 1], 30_000)
    _, drawn, *_ = prepare(log, 0)
    rows, labels = drawn.rows, log.labels
    assert (rows.period == 1).sum() == 30_000 and (rows.period == 0).sum() < 15_000
    assert_allclose(np.bincount(rows.period, rows.counts), 30_000, rtol=0.03)
    assert_allclose(
        np.bincount(rows.period, rows.counts * (rows.labels == 1)), labels.count(labels.found)
    )
    fewer = census.thinned_counts(rows, np.zeros(len(rows), bool))
    assert np.count_nonzero(fewer) < 0.7 * np.count_nonzero(rows.counts)
    assert_allclose(np.bincount(rows.period, fewer), 30_000, rtol=0.04)


def test_training_weights_follow_their_formula():
    labels, window = np.array([1, -1, -1, 0, 1, 1, -1]), np.array([0, 0, 0, 0, 1, 1, 1])
    counts = np.array([1, 4, 4, 1, 1, 1, 5.0])
    expected = [1 / 2, 4 * 0.2 / 2, 4 * 0.2 / 2, 6 * 0.2 / 2, 1, 1, 5 * 0.5]
    assert_allclose(training_weights(counts, labels, window, 1.0 - window), expected)


def test_thinning_keeps_each_rows_weight_on_average():
    rng = np.random.default_rng(0)
    weights, is_case = rng.choice([0, 1, 3.0], 60_000), np.arange(60_000) < 300
    kept = thinned(TrainingSet(weights, is_case, is_case), rng.random(60_000)).weights
    assert_allclose(kept[is_case], weights[is_case])
    assert np.count_nonzero(kept[~is_case]) == pytest.approx(4000, rel=0.05)
    assert_allclose([kept[weights == w].mean() for w in (0, 1, 3)], [0, 1, 3], rtol=0.08)


def test_a_window_learns_what_was_known_at_its_close_and_recent_rows_weigh_most():
    windows, drawn, *_ = prepare(weekly_log([0, 1, 4, 5, 6], 400), 0)
    task, is_held = task_for(drawn.rows, windows[:-1], 0)
    whole, rows = drawn.rows.take(np.flatnonzero(is_held)), task.rows
    assert not task.is_cross_fitted and rows.period.max() == 5 and len(rows) == 1600
    was_known = (whole.confirmed_in <= 5) & (whole.period < 5)
    assert ((rows.confirmed_in != NEVER) == was_known).all()
    assert (whole.confirmed_in[whole.period < 5] == 6).any()
    assert (rows.labels[rows.period == 5] == -1).all()
    training = _training_set(task, rows.labels, np.searchsorted([0, 1, 4, 5], rows.period))
    # The half-life is three weeks of the calendar, on which two weeks have no rows.
    expected = np.where(rows.period == 5, 0, 0.5 ** ((4 - rows.period) / 3))
    assert_allclose(training.weights[training.is_case], expected[training.is_case])
    assert task_for(drawn.rows, windows[:1], 0)[0].is_cross_fitted


@pytest.mark.parametrize(("confirmed_in", "is_cross_fitted"), [(1, False), (2, True)])
def test_a_window_learns_from_itself_if_too_few_cases_were_known_at_its_close(
    confirmed_in, is_cross_fitted
):
    windows, drawn, *_ = prepare(weekly_log([0, 1, 2], 400), 0)
    dates = np.where(np.arange(1200) % 10 == 0, confirmed_in, NEVER)
    rows = replace(drawn.rows, confirmed_in=dates, verdicts=np.full(1200, -1))
    assert task_for(rows, windows[:2], 0)[0].is_cross_fitted == is_cross_fitted


def test_no_learner_sees_the_verdicts_of_this_periods_audit():
    log = weekly_log([0], 600, audited=300)
    _, drawn, *_ = prepare(log, 0)
    assert (log.labels.verdicts[300:] != -1).any()
    assert (drawn.rows.verdicts[drawn.positions >= 300] == -1).all()


@pytest.mark.parametrize("dated", [True, False])
def test_the_evidence_stands_for_the_rows_that_a_queue_could_hold_at_their_ages(dated):
    log = weekly_log([0, 1, 3], 4000, dated)
    windows, drawn, *_ = prepare(log, 0)
    rows, rng = drawn.rows, np.random.default_rng(0)
    scores = Scores(rng.normal(size=(4000, 2)), np.zeros(4000))
    scored = [Scored(window, None, Rows(None, scores), False) for window in windows]
    evidence = evidence_of(log, rows, scored)
    could_wait = (rows.confirmed_in > rows.period) | (not dated)
    assert (
        len(evidence.period) < 0.6 * len(rows)
        and (evidence.period == np.array([0, 1, 3])[evidence.window]).all()
    )
    assert_allclose(
        np.bincount(evidence.window, evidence.counts),
        np.bincount(rows.period, could_wait)[[0, 1, 3]],
        atol=3,
    )
    assert evidence.counts @ evidence.confirmed == (could_wait & (rows.confirmed_in != NEVER)).sum()


def test_with_few_late_cases_those_confirmed_at_once_stay_in_the_evidence():
    log = weekly_log([0, 1], 300)
    windows, drawn, *_ = prepare(log, 0)
    is_late = (drawn.rows.period < drawn.rows.confirmed_in) & (drawn.rows.confirmed_in != NEVER)
    # All the late confirmations come at once instead.
    confirmed_in = np.where(is_late, drawn.rows.period, drawn.rows.confirmed_in)
    rows = replace(drawn.rows, confirmed_in=confirmed_in, verdicts=np.full(600, -1))
    scores = Scores(np.zeros((300, 2)), np.zeros(300))
    scored = [Scored(window, None, Rows(None, scores), False) for window in windows]
    evidence = evidence_of(log, rows, scored)
    assert evidence.counts @ evidence.confirmed == log.labels.confirmed.sum() > 30


def test_an_old_audits_rows_are_all_kept_when_the_old_periods_are_thinned(monkeypatch):
    monkeypatch.setattr(census, "_ROWS", 200)
    monkeypatch.setattr(census, "tree_columns", lambda fit, rows: np.zeros((len(rows), 1)))
    log = weekly_log([0, 1], 1000, audited=1300)
    windows, drawn, *_ = prepare(log, 0)
    found = census._older_rows(log, drawn, [Scored(windows[-1], None, None, False)], 0, 0)
    is_audit = found.positions >= 700
    assert is_audit.sum() == 300 and (found.counts[is_audit] == 1).all()
    assert (~is_audit).sum() < 400 and found.counts.sum() == pytest.approx(1000, rel=0.1)


def test_tip_offs_are_sought_in_an_old_period_whose_every_row_is_a_case(monkeypatch):
    monkeypatch.setattr(census, "tree_columns", lambda fit, rows: np.zeros((len(rows), 1)))
    monkeypatch.setattr(census, "find_tips", lambda z, counts, is_reviewed, is_case: is_reviewed)
    log = weekly_log([0, 1, 2], 50, dated=False)
    log.labels.verdicts[:50], log.labels.verdicts[50:] = 1, -1
    windows, drawn, *_ = prepare(log, 0)
    found = census._older_rows(log, drawn, [Scored(windows[-1], None, None, False)], 0, 0)
    assert (found.is_tip == (found.positions < 50)).all()


def test_old_rows_are_scored_by_the_other_halfs_cases_against_its_other_rows():
    """In one half the cases lie at 1, and in the other at 0, so each half misleads the other."""
    half, is_case = np.arange(800) < 400, np.arange(800) % 4 == 0
    Z = (is_case == half).astype(float)[:, None]
    scores = census.cross_fitted_ratios(Z, is_case, ~is_case, np.ones(800), half, 0)
    assert scores[is_case].max() < -2 and scores[~is_case].min() > 2


def test_each_periods_share_of_confirmations_is_that_of_its_age():
    log = weekly_log([0, 1, 2, 5, 6, 7], 4000)
    timing = dated_timing(log, learn_delays(log), np.arange(24_000))
    # A row's age is uniform within its week, and its delay exponential.
    expected = 1 - np.exp(np.arange(8) - 7) * (1 - np.exp(-1))
    by_now, by_close = 1 - np.exp(-np.exp([timing.offset, timing.close_offset]))
    has_rows = log.labels.count() > 0
    assert_allclose(by_now[has_rows], expected[has_rows], atol=0.04)
    assert_allclose(by_close[has_rows], expected[-1], atol=0.04)


def test_with_no_dates_the_delays_start_at_the_youngest_confirmed_age():
    labels = weekly_log([0, 1, 2, 3, 4], 100, dated=False).labels
    labels.confirmed[labels.period > 2] = False
    timing = undated_timing(labels)
    assert_allclose(timing.basis, [[1, np.log(3)], [1, np.log(2)], [1, 0], [0, 0], [0, 0]])
    assert (timing.offset < -20).tolist() == [False] * 3 + [True] * 2
    assert (timing.close_offset < -20).all() and not timing.close_basis.any()


def pair_of(first, second):
    return Pair.of(*(Sample(Z, np.full(len(Z), 1 / len(Z))) for Z in (first, second)), 0)


def test_the_strongest_columns_include_one_that_differs_only_in_its_tail():
    first, second = np.random.default_rng(0).uniform(-0.5, 0.5, (2, 2000, 300)).round(1)
    first[:30, 77], first[:, 200] = 1, first[:, 200] + 0.05
    assert {77, 200} <= set(strongest_columns(pair_of(first, second)))
    shares = shares_below(pair_of(first, second).first)
    assert_allclose(shares[77, [40, 79]], stats.ecdf(first[:, 77]).cdf.evaluate([0.001, 0.99]))


def test_a_column_dates_the_rows_if_over_half_of_them_have_moved():
    first, second = np.random.default_rng(0).uniform(-1, 0, (2, 1000, 4))
    first[:, :2] += [0.6, 0.4]
    first[:, 2:], second[:, 2:] = np.eye(2)[(np.arange(1000) < 400) * 1], [1, 0]
    marks = dating_columns(pair_of(first, second), np.array([0, 1, 2, 2]), np.arange(4) > 1)
    assert marks.tolist() == [True, False, False, False]

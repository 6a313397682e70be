"""The arithmetic of the model that counts the cases, against simulations and direct sums."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime, minimize_scalar
from scipy.special import expit, logit, xlogy

from apu_sklearn._review.counting.census import Census, layout_of
from apu_sklearn._review.counting.formula import Predictors, fates, observed, outcome_chances
from apu_sklearn._review.counting.inference import CountModel
from apu_sklearn._review.counting.strata import ScoredRows, stratify
from apu_sklearn._review.counting.timing import undated_timing
from apu_sklearn._review.counting.tips import find_tips, queue_share
from apu_sklearn._review.data.labels import Labels
from apu_sklearn._review.data.windows import Window
from apu_sklearn._review.model.delays import chain_ladder
from apu_sklearn._review.outputs.calibration import calibrate
from apu_sklearn._review.outputs.counts import count_cases


def labels_of(period, confirmed, verdicts):
    names = list(range(period.max() + 1))
    return Labels(period, names, confirmed, verdicts, np.full(len(period), np.nan))


def rows_of(z, came_at_once=None, new_share=0.0, values=0.0):
    n, no = len(z), np.zeros(len(z), bool)
    at_once = no if came_at_once is None else came_at_once
    return ScoredRows(np.arange(n), z, no + new_share, np.ones(n), at_once, no, no + values)


def test_the_outcomes_chances_are_those_of_a_simulation():
    rng, n = np.random.default_rng(0), 400_000
    y, is_new = rng.random(n) < 0.4, rng.random(n) < 0.25
    is_ever, delay = y & (rng.random(n) < np.where(is_new, 0.2, 0.6)), rng.random(n)
    early = is_ever & (delay < 0.3)
    is_reviewed, confirmed = ~early & (rng.random(n) < 0.35), is_ever & (delay < 0.8)
    labels = labels_of(np.zeros(n, int), confirmed, np.where(is_reviewed, y, -1))
    strata, _ = stratify(rows_of(np.zeros(n), early, 0.25), labels)
    hazards = np.log(-np.log([0.7, 0.2]))
    values = logit(0.4), logit(0.6), logit(0.6), logit(0.2) - logit(0.6), *hazards, 0
    given = Predictors(*np.array(values)[:, None])
    successes, trials = observed(strata)
    assert_allclose(outcome_chances(given, strata), successes / trials, atol=0.004)
    fate = fates(given, strata)
    assert sum(fate) == pytest.approx(1) and fate.due == pytest.approx(0.4 * 0.5 * 0.2)
    assert fate.open_chance == pytest.approx(y[labels.is_open].mean(), abs=0.004)


def test_reviewed_rows_lie_above_their_stratum_and_the_others_below():
    labels = labels_of(np.zeros(4, int), np.zeros(4, bool), np.array([0, -1, -1, -1]))
    strata, _ = stratify(rows_of(np.zeros(4)), labels)
    given = Predictors(*np.zeros((7, 1)))._replace(picked=2.0)
    assert 1 - fates(given, strata, is_reviewed=True).harmless == pytest.approx(expit(1.5))
    assert 1 - fates(given, strata).harmless == pytest.approx(expit(-0.5))


def test_strata_hold_the_numbers_of_the_table_whatever_the_sample():
    confirmed = np.array([1, 1, 1, 0, 0, 0, 0, 0, 0, 0], bool)
    labels = labels_of(np.zeros(10, int), confirmed, np.array([-1, 1, 1, 1, 0, 1, 1, -1, -1, -1]))
    labels.draw_chances[5] = 0.5
    rows = rows_of(np.full(8, 0.1), np.arange(8) == 2, values=np.arange(8.0))
    strata, _ = stratify(rows._replace(is_tip=np.arange(8) == 6), labels)
    expected = {"open": 5, "confirmed": 2, "harmless": 1, "cases": 2, "cases_confirmed": 1}
    expected |= {"tips": 1, "waiting": 3, "waiting_value": 21, "waiting_squares": 147}
    expected |= {"confirmed_value": 2, "confirmed_squares": 4, "rows": 10}
    assert {name: getattr(strata, name).item() for name in expected} == pytest.approx(expected)


def test_each_period_bin_and_sort_of_kind_has_a_stratum_of_its_own():
    period, z, is_new = np.array(list(product(range(30), [-3.2, -2.7, 0.2], [0, 1]))).T
    labels = labels_of(period.astype(int), np.zeros(180, bool), np.full(180, -1))
    strata, members = stratify(rows_of(z, new_share=is_new), labels)
    assert members.tolist() == list(range(180))
    assert_allclose([strata.period, strata.log_odds, strata.new_share], [period, z, is_new])


def drawn_from_the_model(seed=0, n=4000, shift=0.0, levels=(0, 0, 0, 0, 0), hazard=1.0):
    """Half of the cases get confirmed, from the next period on. The top 3% are reviewed."""
    rng, period = np.random.default_rng(seed), np.repeat(range(len(levels)), n)
    z, age = rng.normal(-3.5, 1.6, len(period)), len(levels) - 1 - period
    y = rng.random(len(z)) < expit(z + np.array(levels)[period])
    confirmed = y & (rng.random(len(z)) < 0.5 * (1 - (1 - hazard) ** age))
    labels = labels_of(period, confirmed, np.where(z > -0.5, y, -1))
    windows = [Window(p, p) for p in range(len(levels))]
    layout = layout_of(windows, np.zeros(len(windows), bool), undated_timing(labels))
    values = rng.lognormal(3, 0.5, len(z)) * np.where(y, 1.5, 1)
    rows = rows_of(z + shift, values=values)
    return Census.of(rows, labels, layout), labels, y, rows


def counted(census, labels, rows, rate=None):
    return count_cases(census, labels, rate, rows.take(labels.now), np.full(len(labels.now), -1))


def test_the_gradient_of_the_counts_likelihood_is_a_numerical_one():
    census = drawn_from_the_model(n=500)[0]
    model = CountModel(census.strata, census.layout)
    theta = np.random.default_rng(0).normal(0, 0.2, len(model.names))
    numerical = approx_fprime(theta, model.outcomes.log_likelihood, 1e-6)
    assert_allclose(model.outcomes.gradient_and_information(theta)[0], numerical, atol=0.01)


@pytest.mark.parametrize(("shift", "hazard"), [(0, 1), (1.5, 1), (0, 0.3)])
def test_counts_and_money_are_recovered_from_data_drawn_from_the_model(shift, hazard):
    census, labels, y, rows = drawn_from_the_model(shift=shift, hazard=hazard)
    counts, truths = counted(census, labels, rows), np.bincount(labels.period, y)
    for found, truth in zip(counts.cases, truths, strict=True):
        assert found.low <= truth <= found.high < 4 * found.low
        assert found.value == pytest.approx(truth, rel=0.3)
    assert counts.rate.low < 0.5 < counts.rate.high
    assert counts.arrived[0, -2] == pytest.approx(hazard, abs=0.16) and counts.arrived[2, -1] < 1e-6
    missed = (y & labels.is_open)[labels.now]
    each = counts.missed_value.value / (counts.cases[-1].value - labels.found[labels.now].sum())
    assert each == pytest.approx(rows.values[labels.now][missed].mean(), rel=0.1)
    assert counts.due.low < missed.sum() / 2 < counts.due.high and counts.share_confirmed < 1e-6


def test_a_change_is_surer_than_either_count_and_the_slope_is_learnt():
    census, labels, y, rows = drawn_from_the_model(levels=(0, 0, 0, 0, 0.9))
    counts, truths = counted(census, labels, rows), np.bincount(labels.period, y)
    (*_, before, now), change = counts.cases, counts.changes[1]
    assert now.low / before.high < change.low < truths[-1] / truths[-2] < change.high
    assert change.value > 1.2 and change.high < now.high / before.low
    steep = rows._replace(log_odds=1.3 * rows.log_odds)
    slope = counted(Census.of(steep, labels, census.layout), labels, steep).slope
    assert slope == pytest.approx(1 / 1.3, abs=0.1)


def test_a_table_whose_level_has_jumped_before_gets_a_wider_interval():
    def width(levels):
        census, labels, _, rows = drawn_from_the_model(levels=levels)
        found = counted(census, labels, rows, 0.5).cases[-1]
        return found.high / found.low

    assert width((0, 1.2, -1, 1, -1.2, 0.8, 0)) > 1.15 * width((0,) * 7)


def test_old_windows_share_their_parameters_and_an_empty_period_takes_time():
    layout = layout_of([Window(p, p) for p in (0, 1, 4)], np.array([1, 0, 0]), None)
    assert (layout.window.tolist(), layout.places.tolist()) == ([0, 1, 2, 2, 2], [0, 1, 4])
    many = layout_of([Window(2 * p, 2 * p + 1) for p in range(60)], np.zeros(60), None)
    assert np.bincount(many.window).tolist() == [6] * 12 + [2] * 24
    assert_allclose(np.diff(many.places)[[0, -1]], [3, 1])


@pytest.mark.parametrize("tips", [0.0, 0.2, 0.7])
def test_the_queues_share_maximises_the_likelihood(tips):
    def loss(q):
        return -xlogy(4, q) - xlogy(9, q + (1 - q) * tips) - xlogy(30, 1 - q)

    best = minimize_scalar(loss, bounds=(0, 1), method="bounded").x
    assert queue_share(np.array(4), np.array(9), np.array(30), tips) == pytest.approx(best, 1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_tip_offs_are_told_from_a_queue_and_from_random_reviews(seed):
    rng = np.random.default_rng(seed)
    z = rng.normal(-3.5, 1.5, 3000)
    y, ones = rng.random(3000) < expit(z), np.ones(3000)
    queue, at_random, tips = z > -0.7, rng.random(3000) < 0.05, y & (rng.random(3000) < 0.3)
    for is_reviewed in (queue, at_random, queue | at_random):
        assert not find_tips(z, ones, is_reviewed, y).any()
    found = find_tips(z, ones, queue | tips, y)
    assert (
        found.sum() > 0.6 * (tips & ~queue).sum() and found[~queue].sum() > 3 * found[queue].sum()
    )


def test_the_chain_ladder_recovers_delays_that_most_rows_are_too_young_to_show():
    rng = np.random.default_rng(0)
    ages, delays = rng.uniform(0, 12, 20_000), rng.gamma(3, 1, 20_000)
    has_come, at = delays < ages, np.array([[0.5], [2], [4], [8]])
    low, share, high = np.quantile(
        chain_ladder(delays[has_come], ages[has_come]).at(at), [0.025, 0.5, 0.975], axis=0
    )
    truth = (delays < at).mean(axis=1)
    assert_allclose(share, truth, atol=0.03)
    assert (low < truth).all() and (high - low).max() < 0.2
    assert np.mean(delays[has_come] < 2) > truth[1] + 0.05


def test_past_the_oldest_age_the_delays_stay_uncertain():
    rng = np.random.default_rng(0)
    ages, delays = rng.uniform(0, 2, 20_000), rng.gamma(3, 1, 20_000)
    draws = chain_ladder(delays[delays < ages], ages[delays < ages]).at(np.array([[2.0]]))
    assert np.quantile(draws, 0.025) < np.mean(delays < 2) < np.quantile(draws, 0.975) - 0.2


@pytest.mark.parametrize(("n_placed", "n_missed"), [(30, 30), (30, 12), (30, 200)])
def test_the_open_rows_chances_sum_to_the_missed_cases(n_placed, n_missed):
    z = np.linspace(-9, 2, 1000)
    calibration = calibrate(z, n_placed, n_missed, share_confirmed=0.25, slope=0.8)
    chances = expit(calibration.of_open_rows(z))
    assert chances.sum() == pytest.approx(n_missed) and (np.diff(chances) > 0).all()
    # Cases that only an audit shows are spread evenly, and do not lift the top.
    assert chances[0] == pytest.approx(max(n_missed - n_placed, 0) / 970, abs=2e-4)
    p = expit(calibration.of_any_rows(z))
    assert_allclose(0.75 * p / (1 - 0.25 * p), chances)

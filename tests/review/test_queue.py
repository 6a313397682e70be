from types import SimpleNamespace

import numpy as np
from numpy.testing import assert_allclose
from scipy.special import expit

from apu_sklearn._review.outputs.queue import (
    OpenGroup,
    greedy_order,
    information_gains,
    jumps_the_queue,
    pick,
    settles_a_group,
    with_probes,
)


def test_the_gain_of_a_verdict_agrees_with_a_simulation():
    """100 rows are sure, and 20 more share one uncertain level."""
    z, covariance = np.r_[np.zeros(100), np.full(20, -0.5)], np.zeros((120, 120))
    covariance[100:, 100:] = 4
    level = np.random.default_rng(0).normal(-0.5, 2, 100_000)
    after_yes = expit(np.average(level, weights=expit(level)))
    expected = expit(level).mean() * 19 * (after_yes - 0.5)
    assert_allclose(
        information_gains(z, covariance), np.repeat([0, expected], [100, 20]), 0.05, 1e-9
    )


def test_a_verdict_that_would_reveal_more_comes_first_but_is_not_asked_for_twice():
    p, covariance = np.array([0.5, 0.4, 0.3, 0.3]), np.eye(4)
    covariance[2:, 2:] = 4
    assert greedy_order(p, np.zeros(4), covariance, 4) == [0, 1, 2, 3]
    # The first pick halves the other's variance, which leaves it 1/16 of a quarter of its gain.
    assert greedy_order(p, np.array([0, 0, 6.0, 6]), covariance, 4) == [2, 0, 1, 3]
    assert greedy_order(p, np.array([0, 0, 7.0, 7]), covariance, 4) == [2, 0, 3, 1]


def test_every_fifth_pick_probes_a_group_until_it_would_be_settled():
    groups = [OpenGroup(np.array([52, 50, 51]), 1, 2), OpenGroup(np.array([0, 60, 61]), 1, 2)]
    queue = with_probes(np.arange(22), -np.arange(70.0), groups)
    assert queue[4::5].tolist() == [50, 51, 60, 16] and len(set(queue)) == 22


def test_groups_take_turns_and_a_doubted_one_gives_its_median_row():
    groups = [OpenGroup(np.arange(50, 60), 8, 2), OpenGroup(np.arange(60, 69), 8, 1, True)]
    assert with_probes(np.arange(22), -np.arange(70.0), groups)[4::5].tolist() == [50, 64, 51, 16]


def test_a_pick_is_one_to_learn_from_if_a_likelier_row_waits_or_its_group_is_unsettled():
    order, worth = np.array([0, 3, 1, 4]), np.array([0.9, 0.8, 0.5, 0.1, 0.499])
    assert jumps_the_queue(order, worth).tolist() == [False, True, False, False]
    assert jumps_the_queue(order, np.r_[worth, 0.6]).tolist() == [False, True, False, True]
    groups = [OpenGroup(np.array([4, 1, 3]), 1, 2), OpenGroup(np.array([0]), 5, 0)]
    assert settles_a_group(order, groups).tolist() == [False, True, True, False]


def test_only_what_would_pass_the_hundredth_row_is_a_gain():
    """Rows that are far above it stay in the queue, and change no gain."""
    z, covariance = np.r_[np.full(2, 5.0), np.zeros(98), np.full(2, -0.1)], np.zeros((102, 102))
    covariance[100:, 100:] = 1
    alone = information_gains(np.r_[0, 0, z[2:]], covariance)
    assert_allclose(information_gains(z, covariance), alone, atol=1e-9)
    assert alone[-1] > 0.01


def test_with_nothing_to_learn_rows_go_by_chance_times_value():
    """Past the horizon too. Rows that are worth nothing go last, by their chance."""
    rng, n = np.random.default_rng(0), 500
    z, values = rng.normal(size=n), rng.lognormal(size=n) * (np.arange(n) >= 50)
    known = SimpleNamespace(
        new_deviation=np.zeros_like, new_share=np.zeros_like, covariance=lambda r: np.eye(len(r))
    )
    expected = sorted(range(n), key=lambda i: (-expit(z[i]) * values[i], -z[i]))
    assert pick(known, np.zeros(n), z, values, n).tolist() == expected


def test_the_gain_of_a_verdict_is_in_the_unit_of_the_values():
    rng = np.random.default_rng(0)
    z, values, factor = rng.normal(size=130), rng.lognormal(size=130), rng.normal(size=(130, 3))
    gains = information_gains(z, factor @ factor.T, values)
    assert gains.max() > 0.1
    assert_allclose(information_gains(z, factor @ factor.T, 7 * values), 7 * gains)


def test_a_row_of_an_unsettled_kind_can_come_from_far_down():
    """450 sure rows stand above the last 50, which share one very uncertain level."""
    is_new = np.arange(500) >= 450
    posterior = SimpleNamespace(
        new_deviation=lambda new: 2.5 * new,
        new_share=lambda new: 1.0 * new,
        covariance=lambda new: 2.5**2 * np.outer(new, new) + 1e-6 * np.eye(len(new)),
    )
    first, second = pick(posterior, is_new, np.where(is_new, -2.5, -2), np.ones(500), 2)
    assert is_new[first] and first != second


def test_rows_that_no_verdict_could_lift_to_the_hundredth_place_change_no_gain():
    z, covariance = np.r_[np.full(2, -0.1), np.zeros(100), np.full(150, -6.0)], np.zeros((252, 252))
    covariance[:2, :2] = 1
    alone = information_gains(z[:102], covariance[:102, :102])
    assert_allclose(information_gains(z, covariance)[:102], alone, atol=1e-9)

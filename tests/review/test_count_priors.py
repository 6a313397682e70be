"""The parts of the count's model, against values worked out by hand."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, logit

from apu_sklearn._review.counting import inference, parameters, tips
from apu_sklearn._review.counting.formula import design_effects
from apu_sklearn._review.counting.parameters import Hypothesis, Layout, blocks
from apu_sklearn._review.counting.strata import Strata, bins_of
from apu_sklearn._review.counting.timing import Regime, Timing
from apu_sklearn._review.data.labels import Labels
from apu_sklearn._review.outputs import counts

REGIME = Regime(1.0, np.array([0.5]), np.array([3.0]))


def strata_of(**fields):
    zeros = np.zeros(len(fields["period"]))
    return Strata(**dict.fromkeys(Strata._fields, zeros) | {k: np.r_[v] for k, v in fields.items()})


def some_blocks(sampling="random", volatility=2.0, rate=None, jump=0.0):
    strata = strata_of(
        period=(0, 1, 1),
        log_odds=(-5.0, -4.0, -1.0),
        new_share=(0, 0, 0.8),
        confirmed=(0, 3, 1),
        cases=(0, 0, 2),
    )
    timing = Timing(np.zeros(2), np.c_[[1.0, 2]], np.zeros(2), np.c_[[3.0, 4]], [REGIME])
    layout = Layout(np.arange(2), np.array([1.0, 4.0]), np.array([True, False]), timing)
    return blocks(strata, layout, Hypothesis(REGIME, sampling, volatility, rate, jump))


def test_the_levels_walk_back_from_the_last_window():
    levels = some_blocks()["levels"]
    shared, older = (2 * 0.6) ** 2, (2 * 0.15) ** 2 * 3
    own = (2 * np.array([0.25, 0.3, 0.7])) ** 2
    expected = np.full((6, 6), shared) + np.diag(np.r_[own + 0.5**2, own])
    expected[:3, :3] += older
    assert_allclose(levels.prior.covariance, expected)
    design = [[1, 0, 0, 0, 0, 0], [0, 0, 0, 0.5, 0.5, 0], [0, 0, 0, 0, 0, 1]]
    assert_allclose(levels.designs["case"], design)


def test_a_jump_moves_the_last_window_alone():
    added = (
        some_blocks(jump=0.7)["levels"].prior.covariance - some_blocks()["levels"].prior.covariance
    )
    assert_allclose(added, np.kron([[0, 0], [0, 0.49]], np.ones((3, 3))), atol=1e-12)


def test_the_other_blocks_have_their_stated_priors_and_designs():
    named = some_blocks()
    assert_allclose(
        named["bends"].prior.covariance[0, [0, 3]], 0.35**2 * np.exp([0, -2]) + [1e-4, 0]
    )
    # The known cases lie at -4 and -1, three at each.
    assert_allclose(named["slope"].designs["case"][:, 0], [-2.5, -1.5, 1.5])
    assert_allclose(named["rate_tilt"].designs["rate"][:, 0], [-5 / 3, -1, 1])
    assert_allclose(named["new"].designs["case"], [[0], [0], [0.8]])
    variances = {"slope": 0.04, "new_rate": 2.2**2 + 0.7**2, "delays": 9, "noise": 0.01}
    found = {name: named[name].prior.covariance[0, 0] for name in variances}
    assert found == pytest.approx(variances)
    assert_allclose(named["delays"].designs["at_close"][:, 0], [3, 4, 4])


@pytest.mark.parametrize(
    ("sampling", "rate", "means", "covariance", "tilt", "picked"),
    [
        ("random", None, (-0.4, -0.4), [[1.44, 1.44], [1.44, 1.4409]], 0, 0.3),
        ("sorts", 0.5, (0, 0), [[9e-4, 9e-4], [9e-4, 18e-4]], 0.8, 0.3),
        ("all", None, (4, 4), [[2.25, 2.25], [2.25, 2.2509]], 0, 0.3),
        ("reviews", None, (-0.4, -3), [[1.44, 0], [0, 4]], 0, 2.2),
    ],
)
def test_each_way_of_confirming_has_its_own_rates(sampling, rate, means, covariance, tilt, picked):
    named = some_blocks(sampling, rate=rate)
    assert_allclose(named["rates"].prior.mean, means)
    assert_allclose(named["rates"].prior.covariance, covariance)
    assert (named["rate_tilt"].prior.mean, named["picked"].prior.mean) == (tilt, picked)
    assert len(parameters.joint_prior(named).mean) == 6 + 1 + 7 + 1 + 2 + 6 + 1


def test_bins_are_half_a_unit_wide_between_their_ends():
    assert bins_of(np.array([-20, -8.6, -8.4, 0.1, 20])).tolist() == [0, 0, 1, 18, 28]


def test_the_hidden_cases_have_the_mean_of_their_parts():
    strata = strata_of(period=(0, 1), open=(1000, 4), confirmed=(500, 900), tips=(30, 0))
    chances = np.tile([0.1, 0.99], (4000, 1))
    hidden = counts.draw_hidden(strata, chances, 2, np.random.default_rng(0))
    placed = 1000 * stats.norm(logit(0.1), 0.17).expect(expit)
    assert hidden[:, 0].mean() == pytest.approx(placed + 0.07 * (placed + 500) - 30, rel=0.03)
    assert hidden[:, 1].max() == 4


def test_a_cases_worth_is_drawn_towards_its_stratums():
    """Ten confirmed rows are worth 4 each, and thirty waiting ones 2 each."""
    strata = strata_of(
        period=(0,),
        confirmed=10,
        confirmed_value=40,
        confirmed_squares=160,
        waiting=30,
        waiting_value=60,
        waiting_squares=120,
    )
    weight = 10 * 2.5**2 / 7
    variance = 1 / (1 / 0.3**2 + weight)
    expected = weight * variance * np.log(4 / 2.5), np.sqrt(variance + 0.1**2)
    assert counts.value_factor(strata) == pytest.approx(expected)
    # A stratum in which one of a million rows is worth 10¹² changes nothing.
    huge = strata._replace(
        waiting=np.r_[1e6], waiting_value=np.r_[1e12], waiting_squares=np.r_[1e24]
    )
    assert counts.value_factor(strata.then(huge)) == pytest.approx(expected, rel=1e-3)


def test_the_missed_value_is_spread_like_a_sum_of_waiting_values():
    """The likely rows' values are exponential with a mean of 5. One unlikely row is huge."""
    rng, n = np.random.default_rng(1), 40_000
    values, p = np.r_[rng.exponential(5, n), 1e12], np.r_[np.full(n, 0.1), 1e-3]
    found = counts.missed_value(values, p, np.full(n, 3), (np.log(2), 0.0), rng)
    expected = stats.gamma(3, scale=10).ppf([0.5, 0.025, 0.975])
    assert_allclose([found.value, found.low, found.high], expected, 0.05)


def test_a_groups_share_follows_bayes_rule():
    """With a uniform share, three verdicts of 0 have the probability 1/4."""
    shares, posterior = counts.group_share(np.zeros(3), np.zeros(3), np.ones(3), 0.5)
    assert posterior[0] == pytest.approx(1 / (1 + 1 / 4), abs=0.01)
    shares, posterior = counts.group_share(np.zeros(3), np.ones(3), np.ones(3), 0.5)
    assert posterior @ shares == pytest.approx(4 / 5, abs=0.015)


def test_an_audit_is_read_against_its_own_periods_open_rows():
    strata = strata_of(period=(0, 1, 1), open=(50, 100, 22), tips=(0, 0, 2))
    verdicts, draw_chances = np.array([1, 1, 0, -1, -1]), np.r_[0.2, 0.02, 0.1, 0.1, 0.1]
    labels = Labels(np.array([0, 1, 1, 1, 1]), [0, 1], np.zeros(5, bool), verdicts, draw_chances)
    census = SimpleNamespace(
        strata=strata, audit_rows=np.arange(5), audit_strata=np.r_[0, 2, 1, 1, 1]
    )
    audit = counts.audit_of(census, labels, np.array([0.9, 0.1, 0.5]), 1)
    assert_allclose(np.r_[audit[:3]], [1, 0, 0.5, 0.1, 0.01, 0.05])
    assert audit[3:] == pytest.approx((120, 20, 6))


def test_the_evidence_for_tip_offs_is_a_sum_of_multinomial_likelihoods():
    z, rows, share = np.array([-3.0, 0.0]), np.array([[1, 4, 200], [9, 12, 5]]), 0.3
    queued, total = tips.queue_share(*rows.T, share), 0.0
    centre = np.average(z, weights=rows.sum(axis=1) * expit(z))
    for level in np.linspace(-3, 3, 13):
        for slope in np.linspace(-0.6, 0.6, 5):
            term = stats.norm.pdf(level, 0, 0.7) * stats.norm.pdf(slope, 0, 0.3)
            for p, q, n in zip(expit(z + level + slope * (z - centre)), queued, rows, strict=True):
                harmless, case = (1 - p) * q, p * (1 - (1 - q) * (1 - share))
                term *= np.prod(np.array([harmless, case, 1 - harmless - case]) ** n)
            total += term
    assert tips._log_evidence(z, *rows.T, share) == pytest.approx(np.log(total) - 2)


def test_the_design_effect_is_that_of_a_simulation():
    """On average 2,000 rows are confirmed and 6,000 open, and one in 20 of those is sampled."""
    rng = np.random.default_rng(0)
    confirmed, every, sampled = rng.poisson([2000, 6000, 300], (20_000, 3)).T
    expected = np.var(np.log(confirmed / sampled)) / np.var(np.log(confirmed / every))
    strata = strata_of(period=(0,), confirmed=2000, open=6000, sampling_weight=20)
    assert_allclose(design_effects(strata)[:, 0], [expected, 1, expected, 1], rtol=0.05)


@pytest.mark.parametrize(("weight", "effect"), [(1, 1), (2, 1.25)])
def test_the_design_effect_of_a_large_sample(weight, effect):
    """With 100 confirmed rows and 300 open, the log-odds have the variance 1/100 + weight/300."""
    strata = strata_of(period=(0,), confirmed=100, open=300, sampling_weight=weight)
    assert design_effects(strata)[0] == pytest.approx(effect)


def test_a_case_is_a_tip_off_only_where_the_queue_hardly_picks():
    """Tip-offs reveal half the cases. The queue takes 1%, 60% and none of the three bins' rows."""
    z, p = np.repeat([-4.0, -1.0, -2.0], 3), np.repeat(expit([-4.0, -1.0, -2.0]), 3)
    queued, sort = np.repeat([0.01, 0.6, 0], 3), np.tile(np.arange(3), 3)
    harmless, case = (1 - p) * queued, p * (1 + queued) / 2
    rows = 5000 * np.choose(sort, [harmless, case, 1 - harmless - case])
    assert np.flatnonzero(tips.find_tips(z, rows, sort < 2, sort == 1)).tolist() == [1, 7]


def test_a_hypothesis_weighs_its_prior_chance_times_its_evidence():
    hypothesis = Hypothesis(REGIME._replace(chance=0.4), "sorts", 2.5, None)
    found = inference._log_weight(hypothesis, SimpleNamespace(log_evidence=np.log(0.5)))
    assert np.exp(found) == pytest.approx(0.4 * 0.1 * 0.25 * 0.5)


@pytest.mark.parametrize(("chance", "hits"), [(0.05, 99), (0.6, 99), (0.6, 0)])
def test_the_form_is_least_sure_where_reviews_hit_and_open_rows_are_likely_cases(
    chance, hits, monkeypatch
):
    monkeypatch.setattr(counts, "_UNSEEN_SHARE", 0)
    strata, chances = strata_of(period=(0,), open=1e6, cases=hits), np.full((20_000, 1), chance)
    drawn = counts.draw_hidden(strata, chances, 1, np.random.default_rng(0)) / 1e6
    assert logit(drawn).std() == pytest.approx(
        np.hypot(0.17, (3.48 if hits else 1.75) * chance**2), rel=0.02
    )


def test_the_rest_may_not_be_there_if_reviews_have_found_most_cases(monkeypatch):
    monkeypatch.setattr(counts, "_UNSEEN_SHARE", 0)
    strata, chances = strata_of(period=(0,), open=1e6, cases=3000), np.full((20_000, 1), 1e-3)
    drawn = counts.draw_hidden(strata, chances, 1, np.random.default_rng(0))
    assert np.mean(drawn < 400) == pytest.approx(0.4 * 0.5 * 0.75**2, rel=0.1)

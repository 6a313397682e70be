import pickle
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from helpers import may_warn
from numpy.testing import assert_allclose
from scipy.special import expit, logit

from apu_sklearn import ReviewClassifier
from apu_sklearn._review.data.keys import EMPTY
from apu_sklearn._review.model.chances import Scores
from apu_sklearn._review.model.clusters import Past, entity_variance
from apu_sklearn._review.model.laplace import Gaussian
from apu_sklearn._review.model.posterior import Posterior, Rows


def drawn(variance, n_entities, size, level, seed=0):
    """Two periods in which each entity has an effect of its own. Half of the cases are known."""
    rng = np.random.default_rng(seed)
    cluster = np.repeat(range(2 * n_entities), size)
    z = rng.normal(level, 0.5, len(cluster))
    effects = rng.normal(0, variance**0.5, 2 * n_entities)[cluster]
    y = rng.random(len(z)) < expit(z + effects) / 2
    return cluster // 2, Past(cluster % 2, expit(z), y, np.zeros(len(z), bool), np.ones(len(z)))


@pytest.mark.parametrize("variance", [0, 0.5, 1])
def test_the_variance_of_drawn_effects_is_recovered(variance):
    assert entity_variance(*drawn(variance, 10_000, 30, -4.5)) == pytest.approx(variance, abs=0.2)


def test_the_variance_equals_a_sum_over_all_pairs():
    keys, past = drawn(9, 12, 10, 0)
    rng = np.random.default_rng(1)
    keys[keys == 0] = EMPTY
    is_reviewed = rng.random(len(keys)) < 0.3
    past = past._replace(is_reviewed=is_reviewed, counts=rng.integers(1, 3, len(keys)))
    table = pd.DataFrame(past._asdict())
    w, y, p = past.counts, past.is_case, past.chances
    sums = table.assign(y=w * y, p=w * p).groupby(["period", "is_reviewed"]).transform("sum")
    m = (p * sums.y / sums.p).to_numpy()
    excess = slopes = noise = 0
    for i, j in combinations(range(len(keys)), 2):
        if keys[i] == keys[j] != EMPTY and past.period[i] == past.period[j]:
            excess += w[i] * w[j] * (y[i] - m[i]) * (y[j] - m[j])
            slopes += w[i] * w[j] * m[i] * (1 - p[i]) * m[j] * (1 - p[j])
            noise += (w[i] * w[j]) ** 2 * m[i] * (1 - m[i]) * m[j] * (1 - m[j])
    expected = np.log(1 + (excess - 2 * noise**0.5) / (slopes + 1))
    assert expected > 0.1
    assert entity_variance(keys, past) == pytest.approx(expected)


def test_a_verdict_moves_its_own_entitys_rows_by_the_variance_times_its_residual():
    # The rows are too far apart, and the parameters too certain, for a verdict to reach them else.
    keys = np.array([[1, EMPTY], [1, 5], [2, EMPTY], [2, 6]])
    rows = Rows(100.0 * np.arange(4)[:, None], Scores(np.zeros((4, 2)), np.zeros(4)), keys)
    theta = np.array([-1.0, 1, 0, 0])
    prior = Posterior.before_verdicts(Gaussian(theta, np.zeros((4, 4))), np.ones((2, 1)), rows)
    prior = replace(prior, entity_variances=np.array([1.5, 0.7]))
    posterior = prior.learn(rows.take(slice(1)), np.array([1]))
    z = posterior.log_odds(rows)
    residual = 1 - expit(z[0])
    assert_allclose(z + 1, [(1 + 1.5) * residual, 1.5 * residual, 0, 0], atol=1e-4)
    assert_allclose(posterior.entity_effects(keys)[1], [1.5 * residual, 0], atol=1e-4)


@pytest.fixture(scope="module")
def orders():
    """Orders of five lines that are sent back whole. The shop says nothing."""
    rng = np.random.default_rng(0)
    order = np.repeat(range(1000), 5)
    X = pd.DataFrame(
        {
            "order": [f"o{i}" for i in order],
            "shop": [f"s{i}" for i in rng.integers(100, size=len(order))],
            "size": rng.normal(size=len(order)),
        }
    )
    time = pd.Timestamp("2024-01-01") + pd.to_timedelta(order * 28 / 1000, "D")
    y = (rng.random(1000) < 0.1)[order]
    dates = pd.Series(time + pd.Timedelta(days=8)).where(y)
    desk = ReviewClassifier(period="week", entities=["order", "shop"], random_state=0)
    with may_warn("no better than chance"):
        desk.fit(X, y, periods=time, confirmed_at=dates, now="2024-01-29")
        lines = np.flatnonzero(y & (order >= 750))[:5]
        desk.update(np.where(np.arange(len(X)) == lines[0], 1, np.nan))
    return desk, X, lines


def test_a_case_brings_up_the_rest_of_its_order_and_the_reason_says_so(orders):
    desk, X, lines = orders
    by_order, by_shop = desk._record_.posterior.entity_variances
    assert by_order > 1 and by_shop < 0.1
    queue = desk.queue(4)
    assert sorted(queue.row) == list(lines[1:])
    said = f"order {X.order[lines[0]]}: a case found by this period's reviews, where none would"
    assert queue.reason.str.startswith(said).all()


def test_a_new_line_of_that_order_scores_higher_also_after_saving(orders):
    desk, X, lines = orders
    new = X.iloc[lines[[1, 1]]].assign(order=[X.order[lines[0]], X.order[lines[0] - 5]])
    own, other = pickle.loads(pickle.dumps(desk)).predict_proba(new)[:, 1]
    assert logit(own) > logit(other) + np.log(2)
    assert desk.predict_proba(new[:1])[0, 1] == pytest.approx(own)


def test_the_chances_of_a_later_period_sum_to_its_cases():
    """Only orders of one item are risky. A later order has no items yet, so it looks like one."""
    rng = np.random.default_rng(0)
    order = np.concatenate(
        [1000 * week + np.r_[np.arange(100), 100 + np.arange(500) // 5] for week in range(5)]
    )
    X = pd.DataFrame({"order": order, "noise": rng.normal(size=len(order))})
    week, is_case = order // 1000, (order % 1000 < 100) & (rng.random(len(order)) < 0.4)
    past = week < 4
    desk = ReviewClassifier(confirmation_rate=0.5, entities=["order"], random_state=0)
    confirmed = is_case & (week < 3) & (rng.random(len(order)) < 0.5)
    desk.fit(X[past], confirmed[past], periods=week[past])
    # There are 40. Were all 600 rows taken for orders of one item, it would be 240.
    assert 20 < desk.predict_proba(X[~past])[:, 1].sum() < 60

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from apu_sklearn.datasets import make_payment_log, make_positive_shift, make_shift_task

CLASSES = np.arange(1000) % 5
ROWS = np.arange(1000)[:, None]


def test_gaussians_have_the_stated_centres_and_priors():
    task = make_positive_shift(20_000, prior_tr=0.2, prior_te=0.7, random_state=0)
    assert_allclose([task.y_tr.mean(), task.y_te.mean()], [0.2, 0.7], atol=0.01)
    parts = task.P, task.U_tr[task.y_tr == 0], task.U_te[task.y_te == 1]
    assert_allclose([X.mean(axis=0) for X in parts], [[6, 0], [2, 0], [-2, 0]], atol=0.04)


@given(
    seed=st.integers(0, 1000),
    a=st.floats(0.1, 0.9),
    b=st.floats(0.1, 0.9),
    target=st.sampled_from([[0, 1], [1, 2], [2]]),
)
def test_a_cut_uses_no_row_twice_and_keeps_the_priors(seed, a, b, target):
    task = make_shift_task(
        ROWS,
        CLASSES,
        source_positives=[0, 1],
        target_positives=target,
        prior_tr=a,
        prior_te=b,
        random_state=seed,
    )
    used = np.concatenate([task.P, task.U_tr, task.U_te, task.X_test])
    assert len(np.unique(used)) == len(used)
    assert set(CLASSES[task.P[:, 0]]) <= {0, 1}
    assert np.array_equal(np.isin(CLASSES[task.U_te[:, 0]], target), task.y_te)
    assert abs(task.y_tr.sum() - a * len(task.y_tr)) <= 0.51


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n_samples": 900}, "too few"),
        ({"negatives": [0]}, "also positive"),
        ({"target_positives": 9}, "lacks"),
    ],
)
def test_impossible_cuts(change, message):
    with pytest.raises(ValueError, match=message):
        make_shift_task(ROWS, CLASSES, **{"source_positives": 0, "target_positives": 1} | change)


def test_the_payment_log_is_as_its_docstring_says():
    log = pd.DataFrame(make_payment_log(random_state=0))
    assert log.equals(pd.DataFrame(make_payment_log(random_state=0)))
    week = (log.time - pd.Timestamp("2024-01-01")).dt.days // 7
    assert log.time.is_monotonic_increasing and (week.value_counts() == 2000).all()
    assert 0.03 < log.fraud.mean() < 0.045
    assert 0.4 < log.chargeback[log.fraud].notna().mean() < 0.6
    assert log.chargeback[~log.fraud].isna().all()
    assert 9 < (log.chargeback - log.time).mean() / pd.Timedelta(days=1) < 11
    gifts, watches = log.category == "gift cards", log.channel == "watch"
    assert set(week[gifts]) == {8, 9} and log.fraud[gifts].all()
    assert set(week[watches]) == {7, 8, 9} and not log.fraud[watches].any()


def test_the_least_payment_log_has_one_row():
    assert len(pd.DataFrame(make_payment_log(1, 1, random_state=0))) == 1

"""Small work gets one thread, and the user's limits come back."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from threadpoolctl import ThreadpoolController

from apu_sklearn import PU2wUUClassifier, SurrogateNegativeWeighter
from apu_sklearn._utils import compute as threads
from apu_sklearn._utils.compute import one_thread, side_by_side, threads_for
from apu_sklearn.datasets import make_positive_shift

POOLS = ThreadpoolController()


def limits():
    return {pool["num_threads"] for pool in POOLS.info()}


@pytest.fixture(autouse=True)
def users_limit_of_two():
    threads._pools.cache_clear()
    with POOLS.limit(limits=2):
        if limits() != {2}:
            pytest.skip("a library was built without threads")
        yield


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (np.empty((1000, 50)), 1),
        (pd.DataFrame({"a": range(10)}), 1),
        (sparse.eye(10_000, format="csr"), 1),
        ([{"a": 1}], 1),
        ([], 1),
        (None, 1),
        (np.broadcast_to(0.0, (10**6, 2)), 2),
        (np.broadcast_to(0.0, (10**4, 10**3)), 2),
        ([[0.0] * 10**3] * 10**4, 2),
    ],
)
def test_only_large_tables_keep_the_users_threads(table, expected):
    with threads_for(table):
        assert limits() == {expected}
    assert limits() == {2}


def test_limits_come_back_after_nesting_and_an_error():
    with pytest.raises(KeyError), one_thread():
        with one_thread():
            pass
        assert limits() == {1}
        raise KeyError
    assert limits() == {2}


def test_the_first_thread_to_enter_may_leave_first():
    entered, left = Event(), Event()

    def second():
        with one_thread():
            inside = limits()
            entered.set()
            left.wait(10)
        return inside

    with ThreadPoolExecutor(1) as pool:
        with one_thread():
            seen = pool.submit(second)
            entered.wait(10)
        left.set()
        assert seen.result() == {1}
    assert limits() == {2}


@pytest.mark.parametrize(("is_large", "expected"), [(False, 1), (True, 2)])
def test_what_a_wrapped_classifier_gets(is_large, expected, monkeypatch):
    seen = set()

    class Spy(LogisticRegression):
        def fit(self, X, y, sample_weight=None):
            seen.update(limits())
            return super().fit(X, y, sample_weight)

    if is_large:
        monkeypatch.setattr(threads, "_MANY_ROWS", 1)
    task = make_positive_shift(200, random_state=0)
    model = PU2wUUClassifier(
        weighter=SurrogateNegativeWeighter(estimator=Spy()),
        prior_tr=0.5,
        prior_te=0.5,
        kernel="linear",
        alpha=1e-3,
        random_state=0,
    )
    model.fit(task.P, task.U_tr, task.U_te)
    assert (seen, limits()) == ({expected}, {2})


@pytest.mark.parametrize(("n_jobs", "expected"), [(None, 2), (2, 1)])
def test_jobs_do_not_multiply_with_inner_threads(n_jobs, expected):
    assert side_by_side(limits, [()] * 4, n_jobs, prefer="threads") == [{expected}] * 4
    assert limits() == {2}

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from apu_sklearn._validation.arguments import read_fit_input
from apu_sklearn.preprocessing import TableEncoder
from apu_sklearn.priors._inference import encode


def table(seed, n=60):
    rng = np.random.default_rng(seed)
    shops = [f"corner shop {k}" for k in rng.integers(12, size=n)]
    amounts = np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n))
    X = pd.DataFrame({"shop": shops, "town": rng.choice(list("abcdefghijklmnop"), n)})
    return X.assign(amount=amounts), np.repeat(["P", "U_tr", "U_te"], n // 3), rng


@given(seed=st.integers(0, 1000))
def test_counts_act_as_repeated_rows(seed):
    X, sets, rng = table(seed)
    counts = rng.integers(0, 9, len(X))
    rows = np.repeat(np.arange(len(X)), counts)
    expected = TableEncoder().fit(X.iloc[rows], sets[rows]).transform(X)
    assert_allclose(TableEncoder().fit_transform(X, sets, sample_weight=counts), expected)


def test_shares_are_counts_too_and_other_weights_are_not():
    X, sets, rng = table(0)

    def names(weights):
        return TableEncoder().fit(X, sets, sample_weight=weights).get_feature_names_out().tolist()

    counts = np.tile([1, 9], 30)
    assert names(counts / counts.sum()) == names(counts) != names(None)
    assert names(rng.random(60)) == names(None)


@pytest.mark.parametrize("is_numbers", [False, True])
def test_rows_of_weight_zero_do_not_shape_a_classifiers_encoder(is_numbers):
    X = table(0, 90)[0]
    junk = X[:30].assign(town="nowhere", amount=1e6)
    if is_numbers:
        X, junk = (frame[["amount"]].assign(one=1).to_numpy() for frame in (X, junk))
    padded = np.r_[X[60:], junk] if is_numbers else pd.concat([X[60:], junk])
    clean = encode(read_fit_input(X[:30], X[30:60], [X[60:]]), 0)
    found = encode(read_fit_input(X[:30], X[30:60], [padded], np.arange(120) < 90), 0)
    assert_array_equal(found.sets.U_te.X, clean.sets.U_te.X)


def test_groups_keep_a_value_that_one_owner_has_from_giving_its_set_away():
    groups = np.arange(1500) // 5
    X = pd.DataFrame({"device": [f"d{k}" for k in groups], "x": np.sin(np.arange(1500))})
    sets = np.repeat(["P", "U_tr", "U_te"], 500)
    assert "device_known" in TableEncoder().fit(X, sets).get_feature_names_out()
    assert "device_known" not in TableEncoder().fit(X, sets, groups=groups).get_feature_names_out()

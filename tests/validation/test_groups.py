import numpy as np
import pytest
import sklearn
from helpers import gaussian_task, may_warn, quick_purr, sets_of
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.preprocessing import StandardScaler

import apu_sklearn as apu
from apu_sklearn._utils.types import Named
from apu_sklearn._validation.arguments import read_fit_input
from apu_sklearn._validation.folds import Folds, find_groups
from apu_sklearn.model_selection import GridSearchCV
from apu_sklearn.pipeline import make_pipeline
from apu_sklearn.priors import estimate_priors


def read(tables, groups=None, numeric=True):
    inputs = read_fit_input(*tables[:2], tables[2:], groups=groups)
    return (inputs.numeric() if numeric else inputs).sets(0, 3)


@given(
    seed=st.integers(0, 10**6),
    container=st.sampled_from([np.asarray, np.float32, sparse.csr_matrix]),
    numeric=st.booleans(),
)
def test_copies_and_groups_share_a_fold_across_the_sets(seed, container, numeric):
    rng = np.random.default_rng(seed)
    rows, owner = rng.normal(size=(200, 12)), rng.integers(0, 150, 200)
    rows[:, :9] = 1
    picked = rng.permutation(np.r_[0:200, 0:100]).reshape(3, 100)
    tables = [container(rows[r]) for r in picked]
    for groups, together in ((None, picked.ravel()), (owner[picked.ravel()],) * 2):
        sets = read(tables, groups, numeric)
        for folds in (Folds.split(sets, 4), Folds.hold_out(sets)):
            for mask in np.hstack(list(folds.masks)):
                assert not set(together[mask]) & set(together[~mask])
                assert 0.1 < np.mean(~mask) < 0.4


def test_variances_count_groups_and_not_rows():
    tables = sets_of(gaussian_task(50))
    once, thrice = read(tables).P, read([np.repeat(X, 3, axis=0) for X in tables]).P
    assert thrice.effective_size == pytest.approx(50)
    assert thrice.variance(thrice.X[:, 0]) == pytest.approx(once.X[:, 0].var() / 50)


def test_the_common_values_of_a_table_of_few_distinct_rows_are_in_every_fold():
    tables = list(np.random.default_rng(0).integers(0, 30, (3, 600, 1)))
    for mask in Folds.split(read(tables), 5).masks.U_te:
        assert len(np.unique(tables[2][mask])) == 30


@pytest.mark.parametrize("is_in_U_tr", [False, True])
@pytest.mark.parametrize(
    ("name", "copies"), [("P", 8), ("P", 60), ("P", [1] * 45 + [20] * 5), ("U_tr", 8), ("U_te", 8)]
)
def test_the_copies_of_an_oversampled_set_stay_together(name, copies, is_in_U_tr):
    tables = dict(zip(("P", "U_tr", "U_te"), sets_of(gaussian_task(50)), strict=True))
    if is_in_U_tr:
        tables["U_tr"][:15] = tables["P"][:15]
    tables[name] = np.repeat(tables[name], copies, axis=0)
    assert len(np.unique(read(list(tables.values()))[name].groups)) == 50


@pytest.mark.parametrize("noise", [0, 0.01])
def test_repeated_rows_leave_the_priors_alone(noise):
    task, rng = gaussian_task(200, width=10), np.random.default_rng(0)
    tables = [rng.normal(np.repeat(X, 3, axis=0), noise) for X in sets_of(task)]
    found = estimate_priors(*tables, groups=np.arange(1800) // 3 if noise else None, random_state=0)
    assert found.prior_tr.value == pytest.approx(task.y_tr.mean(), abs=0.08)
    # Three standard errors of a share of 200 rows. Copies across folds would give 0.99.
    assert found.prior_te.value == pytest.approx(task.y_te.mean(), abs=0.11)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.usefixtures("rough_fits")
def test_groups_reach_the_classifier_and_the_folds_of_a_search(routing):
    seen = []

    class Spy(apu.PURRClassifier):
        def _read_sets(self, inputs, seed):
            inputs, sets = super()._read_sets(inputs, seed)
            seen.append(set(np.bincount(sets.P.groups)) - {0})
            return inputs, sets

    clf = Spy(**quick_purr().get_params())
    pipe = make_pipeline(StandardScaler(), clf)
    with sklearn.config_context(enable_metadata_routing=routing):
        for model in (clf, pipe, GridSearchCV(clf, {}, cv=2), GridSearchCV(pipe, {}, cv=2)):
            with may_warn("noise alone"):
                model.fit(*sets_of(gaussian_task(200)), groups=np.arange(600) // 4)
    assert seen == [{4}] * 8


@pytest.mark.parametrize(
    ("groups", "message"),
    [(np.arange(5), "one vector of 150"), (np.arange(150) // 50, "all of P into 1")],
)
def test_bad_groups_are_named(groups, message):
    with pytest.raises(ValueError, match=f"groups.*{message}"):
        quick_purr().fit(*sets_of(gaussian_task(50)), groups=groups)


@pytest.mark.parametrize("width", [3, 20])
def test_a_single_copy_among_many_rows_is_found(width):
    rng = np.random.default_rng(0)
    P, U = rng.normal(size=(2, 2000, width)).astype(np.float32)
    assert find_groups(Named(P=P, U_tr=U), None, numeric=True) is None
    for row in range(0, 2000, 50):
        copied = U.copy()
        copied[row] = P[-row]
        groups = find_groups(Named(P=P, U_tr=copied), None, numeric=True)
        assert groups.U_tr[row] == groups.P[-row]
        assert len(np.unique(np.r_[groups.P, groups.U_tr])) == 3999

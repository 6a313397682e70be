import numpy as np
import pandas as pd
import pytest
from helpers import (
    PRIORS,
    THREE_METHODS,
    error,
    ignoring,
    name_of,
    quick_purr,
    quick_three_set_classifiers,
    sets_of,
    shift_task,
)
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import apu_sklearn as apu

TASK = shift_task(200)
P, U_TR, U_TE = SETS = sets_of(TASK)
X, NAMES = apu.stack(*SETS)


def frame(X, columns=("age", "size")):
    return pd.DataFrame(X, columns=list(columns))


def spoiled(X, value):
    X = X.copy()
    X[5, 1] = value
    return X


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


BAD_CALLS = {
    "U_te contains NaN in column 1.*SimpleImputer": (P, U_TR, spoiled(U_TE, np.nan)),
    "U_tr contains infinity in column 'size'": (
        frame(P),
        frame(spoiled(U_TR, np.inf)),
        frame(U_TE),
    ),
    "P contains NaN in column 1": (sparse.csr_matrix(spoiled(X, np.nan)), NAMES),
    "P contains NaN in column 'size'": (frame(spoiled(X, np.nan)).convert_dtypes(), NAMES),
    "P is empty": (P[:0], U_TR, U_TE),
    "U_te is empty": (P, U_TR, []),
    "U_tr is too small": (P, U_TR[:2], U_TE),
    "U_te has 1 features but P has 2": (P, U_TR, U_TE[:, :1]),
    r"U_te differ.*lacks \['size'\] and adds \['mass'\]": (
        frame(P),
        frame(U_TR),
        frame(U_TE, ["age", "mass"]),
    ),
    "U_tr are in another order": (frame(P), frame(U_TR, ["size", "age"]), frame(U_TE)),
    "Column 'town' of P holds text.*OneHotEncoder": tuple(
        frame(S).assign(town="Oslo") for S in SETS
    ),
    "Column 1 of P holds text": ([[1, "a"]] * 20, U_TR, U_TE),
    "rows of P differ in length": ([[1, 2], [3]], U_TR, U_TE),
    "2D array for P.*reshape": tuple(S[:, 0] for S in SETS),
    "U_te is missing.*PUClassifier": (P, U_TR),
    "U_te is missing. Pass": apu.stack(P, U_TR),
    "U_te is missing. Pass the": (P[:, :1], U_TR[:, :1]),
    "U_te is None": (P, U_TR, None),
    "P is missing": (X[200:], NAMES[200:]),
    "unknown set name 'test'": (X, np.where(NAMES == "U_te", "test", NAMES)),
    "3 classes.*label encoding": (X, np.arange(600) % 3),
    "inconsistent numbers of samples": (X, NAMES[1:]),
}


@pytest.mark.parametrize("message", BAD_CALLS)
def test_bad_sets_are_named_and_leave_nothing_fitted(message):
    model = quick_purr()
    with pytest.raises(ValueError, match=message):
        model.fit(*BAD_CALLS[message])
    with pytest.raises(NotFittedError):
        model.predict(P)


@pytest.mark.parametrize("model", quick_three_set_classifiers(), ids=name_of)
@pytest.mark.usefixtures("rough_fits")
def test_every_classifier_names_a_set_with_nan_and_a_forgotten_set(model):
    if isinstance(model, apu.AutoAPUClassifier):
        assert error(clone(model).fit(P, spoiled(U_TR, np.nan), U_TE), TASK) < 0.07
    else:
        with pytest.raises(ValueError, match="U_tr contains NaN"):
            model.fit(P, spoiled(U_TR, np.nan), U_TE)
    with pytest.raises(ValueError, match="U_te is missing"):
        model.fit(P, U_TR)


@pytest.mark.parametrize(
    ("name", "value"),
    {
        "prior_tr": 40,
        "prior_te": 0,
        "kernel": "gauss",
        "alpha": -1,
        "gamma": "scale",
        "n_components": 0.5,
        "loss": "hinge",
        "correction": None,
        "cv": 1,
        "calibration": "isotonic",
        "max_iter": 0,
        "tol": np.nan,
        "n_jobs": 0,
        "random_state": "x",
        "verbose": -1,
        "rho": 2,
    }.items(),
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        apu.PU2aPNUClassifier(**{name: value}).fit(*SETS)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.ones(200), "600 numbers"),
        (np.ones((600, 1)), "600 numbers"),
        (np.r_[np.ones(599), -1], "negative.*U_te"),
        (np.arange(600) >= 200, "zero for all of P"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=f"sample_weight.*{message}"):
        quick_purr().fit(*SETS, sample_weight=weights)


def test_bad_rows_at_predict():
    model = quick_purr().fit(*map(frame, SETS))
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame(P)[["size", "age"]])
    with pytest.raises(ValueError, match="X contains NaN in column 'size'"):
        model.predict(frame(spoiled(P, np.nan)))
    with pytest.raises(ValueError, match="1 features"):
        quick_purr().fit(*SETS).predict(P[:, :1])


def test_a_fit_that_fails_late_keeps_the_earlier_model():
    def broken(x, y):
        raise RuntimeError("no kernel")

    model = quick_purr().fit(*SETS)
    before = model.decision_function(P)
    with pytest.raises(RuntimeError):
        model.set_params(kernel=broken, prior_tr=0.2).fit(*(S[:, :1] for S in SETS))
    assert model.prior_tr_ == 0.5
    assert_array_equal(model.decision_function(P), before)


ORDINARY = {
    "list": np.ndarray.tolist,
    "integer": lambda X: (10 * X).astype(np.int16),
    "unsigned": lambda X: (10 * X + 100).astype(np.uint8),
    "boolean": lambda X: X > [0, 3],
    "float16": lambda X: X.astype(np.float16),
    "nullable": lambda X: (
        frame((10 * X).round())
        .astype({"age": "Int64", "size": "Float32"})
        .assign(flag=pd.array(X[:, 0] > 0))
    ),
    "read-only": read_only,
    "fortran": np.asfortranarray,
    "constant and repeated": lambda X: np.c_[X, X, np.full(len(X), 0.1)],
    "single feature": lambda X: X[:, :1],
    **{
        kind: lambda X, kind=kind: sparse.coo_array(X).asformat(kind)
        for kind in ("csr", "csc", "coo", "lil", "dok", "bsr")
    },
}


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("kind", ORDINARY)
@pytest.mark.usefixtures("rough_fits")
def test_ordinary_input_just_works(kind, kernel):
    convert = ORDINARY[kind]
    model = quick_purr(kernel=kernel, n_components=40).fit(*map(convert, SETS))
    assert error(model, TASK, convert) < 0.07


@pytest.mark.parametrize("kind", THREE_METHODS)
def test_sorted_rows_and_ten_positives(kind):
    by_class = U_TR[np.argsort(TASK.y_tr)], U_TE[np.argsort(TASK.y_te)]
    with pytest.warns(UserWarning, match="P has only 10 rows"):
        model = kind(**PRIORS, n_components=50, random_state=0).fit(P[:10], *by_class)
    assert error(model, TASK) < 0.12


def test_a_handful_of_rows_draws_a_warning():
    with pytest.warns(UserWarning, match="P has only 4 rows"):
        quick_purr().fit(P[:4], U_TR, U_TE)


@pytest.mark.parametrize("model", quick_three_set_classifiers(), ids=name_of)
@ignoring("noise alone", "model is constant")
@pytest.mark.usefixtures("rough_fits")
def test_inputs_are_not_modified(model):
    sets, weights = [read_only(S[:40]) for S in SETS], read_only(np.ones(120))
    unsorted = [sparse.csr_matrix(S)[:, [1, 0]] for S in sets]
    before = [S.indices.copy() for S in unsorted]
    for tables in (sets, unsorted):
        clone(model).fit(*tables, sample_weight=weights).predict(tables[0])
    assert_array_equal([S.indices for S in unsorted], before)


@given(
    sizes=st.lists(st.integers(1, 5), min_size=2, max_size=3),
    container=st.sampled_from([np.asarray, sparse.csc_array, pd.DataFrame]),
)
def test_stack_keeps_each_row_with_its_name(sizes, container):
    X, names = apu.stack(*(container(np.full((n, 2), s)) for s, n in enumerate(sizes)))
    values = X.toarray() if sparse.issparse(X) else np.asarray(X)
    assert_array_equal(np.array(["P", "U_tr", "U_te"])[values[:, 0]], names)


def test_stack_unites_categories_and_keeps_documents():
    frames = [pd.DataFrame({"c": pd.Categorical([level]), "n": [1]}) for level in "xyx"]
    X, _ = apu.stack(*frames)
    assert X.c.dtype == "category"
    assert X.to_dict("list") == {"c": ["x", "y", "x"], "n": [1, 1, 1]}
    assert list(frames[0].c.cat.categories) == ["x"]
    assert apu.stack(["a b"], ["c"], pd.Series(["d"]))[0] == ["a b", "c", "d"]
    with pytest.raises(ValueError, match="'n' holds numbers in P but text in U_tr"):
        apu.stack(frames[0], frames[1].assign(n="1"))

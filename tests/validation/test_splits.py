import numpy as np
import pytest
from helpers import error, gaussian_task, may_warn, name_of, quick_purr, sets_of
from helpers import quick_three_set_classifiers as classifiers
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn import model_selection as stock
from sklearn.base import clone

from apu_sklearn import stack
from apu_sklearn._validation.arguments import read_fit_input
from apu_sklearn._validation.folds import Folds
from apu_sklearn.metrics import cross_evaluate

TASK = gaussian_task(90)
X, NAMES = stack(*sets_of(TASK))


def folds_of(cv, X, names, groups=None):
    inputs, n_folds = read_fit_input(X, names, (), groups=groups).split_by(cv)
    sets = inputs.numeric().sets(0, 3)
    return sets, n_folds, np.argsort(np.concatenate(list(inputs.rows)))


@given(seed=st.integers(0, 1000), n_folds=st.integers(2, 5), is_list=st.booleans())
def test_the_folds_are_the_splitters_in_any_order_of_the_rows(seed, n_folds, is_list):
    order = np.random.default_rng(seed).permutation(len(X))
    cv = stock.StratifiedKFold(n_folds, shuffle=True, random_state=seed)
    splits = list(cv.split(X[order], NAMES[order]))
    sets, found, back = folds_of(splits if is_list else cv, X[order], NAMES[order])
    masks = np.hstack(list(Folds.split(sets, found).masks))[:, back]
    for mask, (train, _) in zip(masks, splits, strict=True):
        assert_array_equal(np.flatnonzero(mask), train)
    assert_array_equal(np.hstack(list(Folds.hold_out(sets).masks))[0, back], masks[0])


@pytest.mark.parametrize("cv", [stock.StratifiedKFold(3), stock.StratifiedGroupKFold(3)])
def test_a_splitter_parts_no_group(cv):
    groups = np.arange(len(X)) % 30
    sets, n_folds, _ = folds_of(cv, X, NAMES, groups)
    for mask in np.hstack(list(Folds.split(sets, n_folds).masks)):
        assert not set(groups[mask]) & set(groups[~mask])
        assert 0.1 < np.mean(~mask) < 0.6


@pytest.mark.parametrize("model", classifiers(), ids=name_of)
@pytest.mark.usefixtures("rough_fits")
def test_every_classifier_takes_a_splitter_and_keeps_it(model):
    cv = stock.StratifiedKFold(2, shuffle=True, random_state=0)
    with may_warn("noise alone|constant"):
        found = clone(model).set_params(cv=cv).fit(X, NAMES)
        listed = clone(model).set_params(cv=list(cv.split(X, NAMES))).fit(*sets_of(TASK))
    assert found.cv is cv
    assert_array_equal(found.decision_function(X), listed.decision_function(X))


def test_cross_evaluate_takes_a_splitter():
    cv, expected = stock.StratifiedKFold(2), np.empty(len(X))
    with may_warn("noise alone"):
        for train, test in cv.split(X, NAMES):
            model = quick_purr().fit(X[train], NAMES[train])
            expected[test] = model.predict_proba(X[test])[:, 1]
        found = cross_evaluate(quick_purr(), *sets_of(TASK), cv=cv)
    assert error(model, TASK) < 0.2
    assert found.proba_te == pytest.approx(expected[NAMES == "U_te"])


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        (stock.ShuffleSplit(3, random_state=0), "test each of the 270 stacked rows once"),
        (stock.TimeSeriesSplit(3), "test each"),
        (list(stock.KFold(2).split(X[:100])), "test each"),
        (stock.KFold(3), "no rows of P to train on"),
        (stock.KFold, "a splitter or a list"),
        (2.5, "a splitter or a list"),
    ],
)
def test_splits_that_cannot_serve_are_refused(cv, message):
    with pytest.raises(ValueError, match=f"^cv .*{message}"):
        quick_purr(cv=cv).fit(X, NAMES)

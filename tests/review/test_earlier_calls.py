"""Tables with no dates of confirmation, entities or values, in all the forms that `fit` takes."""

import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import ignoring
from scipy import sparse
from sklearn.metrics import roc_auc_score

from apu_sklearn import ReviewClassifier

pytestmark = [
    pytest.mark.usefixtures("rough_fits"),
    ignoring("cannot be told closely", "no better than chance"),
]
RNG, MONTH = np.random.default_rng(0), np.repeat([0, 1], 300)
CASE = RNG.random(600) < 0.2
X = pd.DataFrame({"a": RNG.normal(size=600) + 5 * CASE, "b": RNG.normal(size=600)})
Y = CASE & (MONTH == 0) & (RNG.random(600) < 0.6)
DATED = X.assign(month=np.array(["2024-01", "2024-02"])[MONTH])
WORDS = [
    "left",
    "door",
    "gate",
    "desk",
    "early",
    "late",
    "box",
    "bag",
    "blue",
    "red",
    "van",
    "bike",
]
NOTES = [" ".join([*RNG.choice(WORDS, 4), "never came" if c else "came well"]) for c in CASE]
TABLES = {
    "lists": lambda: (X.to_numpy().tolist(), MONTH.tolist()),
    "array": lambda: (X.to_numpy(np.float32), MONTH),
    "sparse": lambda: (sparse.coo_matrix(X.to_numpy()), MONTH),
    "text": lambda: (NOTES, MONTH),
    "numbered columns": lambda: (X.set_axis([0, 1], axis=1), DATED.month),
    "pandas": lambda: (DATED, "month"),
    "polars": lambda: (pytest.importorskip("polars").DataFrame(DATED.to_dict("list")), "month"),
    "pyarrow": lambda: (pytest.importorskip("pyarrow").table(DATED.to_dict("list")), "month"),
}


@pytest.mark.parametrize("form", TABLES)
def test_each_kind_of_table_is_fitted_queued_and_scored(form):
    table, periods = TABLES[form]()
    desk = ReviewClassifier(random_state=0).fit(table, Y.tolist(), periods=periods)
    assert CASE[np.asarray(desk.queue(10)["row"])].mean() >= 0.8
    chances = desk.predict_proba(table)
    assert roc_auc_score(CASE, chances[:, 1]) > 0.9
    if isinstance(periods, str):
        for same in (X, X.to_dict("records"), DATED.to_dict("records")):
            np.testing.assert_allclose(desk.predict_proba(same), chances)


def test_an_index_with_a_gap_matches_itself():
    index = np.where(np.arange(600) == 7, np.nan, np.arange(600))
    desk = ReviewClassifier(random_state=0).fit(
        X.set_axis(index), pd.Series(Y, index), periods=MONTH
    )
    queue = desk.queue(5, reasons=False)
    assert list(queue.index) == list(queue.row)


def test_long_ids_stay_apart():
    shop = np.where(CASE, 3, 4 + np.arange(600) % 5)
    table = X[["b"]].assign(shop=(10**17 + shop).astype(str))
    queue = ReviewClassifier(random_state=0).fit(table, Y, periods=MONTH).queue(10)
    assert CASE[queue.row].all() and str(10**17 + 3) in queue.reason.iloc[0]


@ignoring("many and recur")
def test_a_saved_desk_is_not_many_times_its_table():
    n, rng = 20_000, np.random.default_rng(0)
    d = pd.DataFrame(rng.normal(size=(n, 5))).add_prefix("x")
    d["shop"] = pd.Series(rng.zipf(1.2, n) % 3000).map("s{}".format)
    month = np.arange(n) * 2 // n
    desk = ReviewClassifier(random_state=0).fit(d, (d.x0 > 2) & (month == 0), periods=month)
    assert len(pickle.dumps(desk)) < 5 * len(pickle.dumps(d))

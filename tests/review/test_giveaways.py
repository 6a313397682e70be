"""Columns that are filled in on confirmation, and other traps in the user's own workflow."""

import numpy as np
import pandas as pd
import pytest
from helpers import ignoring
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_val_score

from apu_sklearn import ReviewClassifier
from apu_sklearn._review.data.log import log_at, moment_of, read_arguments
from apu_sklearn._review.fitting import prepare

pytestmark = [
    pytest.mark.usefixtures("rough_fits"),
    ignoring("cannot be told closely", "no better than chance", "little more than a guess"),
]


def orders(months=3, rows=300, rate=0.5):
    """Cases lie far out in column a. The share `rate` of them is confirmed a month later."""
    rng, month = np.random.default_rng(0), np.repeat(np.arange(months), rows)
    d = pd.DataFrame({"month": month, "case": rng.random(len(month)) < 0.15})
    d["a"], d["b"] = rng.normal(size=len(d)) + 4 * d.case, rng.normal(size=len(d))
    d["ever"] = d.case & (rng.random(len(d)) < rate)
    d["y"] = d.ever & (month < max(months - 1, 1))
    d["time"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(31 * month, "D")
    return d


def read(d, column, y=None, now=None, **given):
    """Return the findings' columns, and the positions of the hidden ones."""
    given = {"periods": d.time, "confirmed_at": None, "verdicts": None, "groups": None} | given
    X, y = d[["a", "b"]].assign(extra=column), d.y if y is None else y
    arguments = read_arguments(X, y, **given, period="month", entities=None, value=None)
    log = log_at(arguments, moment_of(arguments, now), "month", given["verdicts"], None)
    cells = prepare(log, 0).drawn.cells
    return [f.columns for f in cells.findings if f.kind == "leak"], list(cells.hidden)


FILLED_IN = {
    "status": lambda d: np.where(d.y, "disputed", "settled"),
    "statuses": lambda d: np.array(["paid", "sent", "won", "lost"])[2 * d.y + d.index % 2],
    "flag": lambda d: d.y.astype(int),
    "date": lambda d: (d.time + pd.to_timedelta(30 + d.index % 20, "D")).where(d.y),
    "ambiguous date": lambda d: np.where(d.y, "01/02/2024", ""),
    "amount or gap": lambda d: d.b.abs().where(d.y),
    "amount or 0": lambda d: d.b.abs() * d.y,
    "emptied": lambda d: d.b.mask(d.y),
    "reference": lambda d: np.where(d.y, "cb" + d.index.astype(str), ["", "n/a"] * (len(d) // 2)),
    "with slips": lambda d: (d.y & (d.index % 15 > 0)) | (d.index == 3),
}
HONEST = {
    "marks every case": lambda d: np.where(d.case, "abroad", "home"),
    "filled for every case": lambda d: d.b.where(d.case),
    "score": lambda d: 100 * d.case + d.b,
    "name of the row": lambda d: "r" + d.index.astype(str),
    "constant": lambda d: 1,
}


@pytest.mark.parametrize("name", FILLED_IN)
def test_a_column_filled_in_on_confirmation_is_named_and_hidden(name):
    d = orders()
    assert read(d, FILLED_IN[name](d)) == ([("extra",)], [2])


@pytest.mark.parametrize("name", HONEST)
@pytest.mark.parametrize(("months", "rate"), [(3, 0.5), (30, 1.0)])
def test_a_strong_honest_column_stays(name, months, rate):
    d = orders(months, 100, rate)
    assert read(d, HONEST[name](d)) == ([], [])


def test_a_giveaway_is_found_in_a_table_that_is_sampled():
    d = orders(2, 25_000)
    assert read(d, d.y)[1] == [2] and read(d, d.case)[1] == []


def test_a_status_that_reviews_set_too_is_hidden():
    d = orders()
    verdicts = d.case.astype(float).where((d.month < 2) & (d.index % 2 == 0))
    assert read(d, d.y | (verdicts == 1), verdicts=verdicts)[1] == [2]


def test_a_status_saved_after_now_is_hidden():
    d = orders()
    dates = (d.time + pd.Timedelta(days=40)).where(d.ever)
    assert read(d, d.ever, y=d.ever, confirmed_at=dates, now="2024-04-01")[1] == [2]


def test_with_one_period_a_giveaway_is_only_named():
    d = orders(months=1)
    assert read(d, d.y) == ([("extra",)], [])


def test_a_hidden_column_leaves_the_results_of_the_clean_table():
    d = orders()
    X = d[["a"]].assign(status=FILLED_IN["status"](d), b=d.b, on=FILLED_IN["date"](d))
    clean = ReviewClassifier(random_state=0).fit(X[["a", "b"]], d.y, periods=d.month)
    with pytest.warns(UserWarning, match="Column '(status|on)' alone tells .* left out"):
        desk = ReviewClassifier(random_state=0).fit(X, d.y, periods=d.month)
    assert_allclose(desk.chances_, clean.chances_)
    assert_allclose(desk.cases_.value, clean.cases_.value)
    assert_allclose(desk.predict_proba(X), clean.predict_proba(X[["a", "b"]]))
    assert desk.queue(10).equals(clean.queue(10))
    assert [kind.rule for kind in desk.report().kinds] == [k.rule for k in clean.report().kinds]


def test_a_repeated_index_draws_a_warning_and_the_positions_hold():
    d = orders(months=2).set_axis(np.tile(np.arange(300), 2))
    with pytest.warns(UserWarning, match="index of X repeats labels, first at row 300"):
        desk = ReviewClassifier(random_state=0).fit(d[["a", "b"]], d.y, periods=d.month)
    queue = desk.queue(5, reasons=False)
    assert list(queue.index) == list(queue.row - 300)


def test_score_is_the_accuracy_and_names_a_scorer_that_works():
    d = orders(months=1)
    X, desk = d[["a", "b"]], ReviewClassifier(random_state=0)
    with pytest.warns(UserWarning, match="scoring='roc_auc'"):
        assert desk.fit(X, d.y).score(X, d.y) == np.mean(desk.predict(X) == d.y)
    assert cross_val_score(desk, X, d.y, cv=2, scoring="roc_auc").mean() > 0.8

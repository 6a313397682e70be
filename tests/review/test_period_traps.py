"""Times and rows that could be misread in silence."""

import numpy as np
import pandas as pd
import pytest
from helpers import ignoring

from apu_sklearn import ReviewClassifier
from apu_sklearn._review.data.periods import cut_periods
from apu_sklearn._review.data.times import read_times


def cut(values, period=None):
    return cut_periods(read_times(values, period is not None), period, np.ones(len(values), bool))


@pytest.mark.parametrize("numbers", [[10, 11, 12, 1], [50, 51, 52, 1], [12, 1, 2, 3], [3, 4, 1, 2]])
def test_numbers_that_start_again_at_new_year_keep_their_order(numbers):
    periods = cut(np.repeat(numbers, 5))
    assert periods.names == numbers and "turn of a year" in periods.findings[0].message


def test_one_moment_lies_in_one_period_whatever_its_offset():
    moments = pd.date_range("2024-03-04", periods=48, freq="h", tz="UTC")
    zones = ["Asia/Tokyo", "America/Los_Angeles"] * 24
    text = [t.tz_convert(zone).isoformat() for t, zone in zip(moments, zones, strict=True)]
    assert cut(text, "day").numbers.tolist() == [0] * 24 + [1] * 24


def test_pandas_weeks_are_periods():
    weeks = pd.Series(pd.period_range("2024-01-01", periods=2, freq="W").repeat(3))
    assert cut(weeks).names == ["2024-01-01", "2024-01-08"]


def test_a_stated_period_is_used_or_else_named():
    assert cut([f"2024-W{week:02}" for week in range(1, 10)], "month").names == [
        "2024-01",
        "2024-02",
    ]
    assert "period='week'" in cut(["2024-01", "2024-02"] * 3, "week").findings[0].message


@ignoring("cannot be told closely", "no better than chance")
def test_repeated_rows_are_no_new_kinds(rough_fits):
    rng, month = np.random.default_rng(0), np.repeat([0, 1, 2], 200)
    is_case = rng.random(600) < 0.15
    X, y = rng.normal(size=(600, 3)) + 3 * is_case[:, None], is_case & (month < 2)
    rows = np.arange(600).repeat(8)
    desk = ReviewClassifier(random_state=0).fit(X[rows], y[rows], periods=month[rows])
    assert not desk.report().kinds


@ignoring("cannot be told closely", "no better than chance")
def test_new_rows_that_lose_their_zone_draw_a_warning(rough_fits):
    time = pd.Series(pd.date_range("2024-01-01", periods=336, freq="h", tz="Asia/Tokyo"))
    X = pd.DataFrame({"time": time, "a": np.random.default_rng(0).normal(size=336)})
    desk = ReviewClassifier(period="week", random_state=0)
    desk.fit(X, (X.a > 0.5) & (X.index < 168), periods="time")
    with pytest.warns(UserWarning, match="zone"):
        desk.predict_proba(X.assign(time=time.dt.tz_convert(None)))

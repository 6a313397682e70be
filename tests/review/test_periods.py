import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest

from apu_sklearn._review.data.periods import cut_periods
from apu_sklearn._review.data.times import read_times

DAYS = ["2023-11-30", "2023-12-31", "2024-01-01", "2024-01-07"]


def read_periods(values, period=None):
    return cut_periods(read_times(values, period is not None), period, np.ones(len(values), bool))


def numbers(values, period=None):
    """Return the periods of some values along the calendar."""
    values = pd.concat([values] * 3) if isinstance(values, pd.Series) else list(values) * 3
    return read_periods(values, period).numbers[: len(values) // 3].tolist()


@pytest.mark.parametrize(
    "values",
    [
        ["11/2023", "03/2024", "10/2024"],
        ["Dec 2023", " FEB  2024", "April 2024"],
        ["2024-9", "2024-10", "2025-1"],
        ["Q4 2023", "q1 2024", "2024Q2"],
        ["2024-W9", "2024-W10", "2025-W1"],
        ["9", "10", "100"],
        [202312, 202401, 202402],
        ["31/12/2023", "02/01/2024", "01/02/2024"],
        [dt.date(2023, 12, 1), dt.date(2024, 1, 1), dt.date(2024, 2, 1)],
        pd.Series(pd.period_range("2023-12", periods=3, freq="M")),
        pd.Series(pd.Categorical(["Nov", "Dec", "Jan"], ["Nov", "Dec", "Jan"], ordered=True)),
    ],
    ids=lambda values: str(next(iter(values))),
)
def test_periods_are_put_in_order_of_time(values):
    assert np.argsort(numbers(values[::-1])).tolist() == [2, 1, 0]


@pytest.mark.parametrize(
    "values", [["Jan", "Feb", "Mar"], ["spring", "summer"], ["week 1", "week 10"]]
)
def test_periods_with_no_clear_order_are_refused(values):
    with pytest.raises(ValueError, match="place in time is not clear"):
        numbers(values)


@pytest.mark.parametrize(
    ("period", "expected"),
    [
        ("day", [0, 31, 32, 38]),
        ("week", [0, 4, 5, 5]),
        ("month", [0, 1, 2, 2]),
        ("quarter", [0, 0, 1, 1]),
    ],
)
def test_dates_are_cut_into_periods(period, expected):
    assert numbers(DAYS, period) == expected
    assert numbers(pd.Series(pd.to_datetime(DAYS)), period) == expected
    series = pl.Series(DAYS * 3).str.to_date()
    assert read_periods(series, period).numbers[:4].tolist() == expected


def test_moments_need_a_period():
    with pytest.raises(ValueError, match="set period to one of"):
        read_periods(pd.Series(pd.date_range("2024", periods=50)))


@pytest.mark.parametrize(
    "values",
    [
        [1, 2, 3, 6],
        [10.0, 20, 30, 60],
        [202310, 202311, 202312, 202403],
        [20232, 20233, 20234, 20243],
        [20231229, 20231230, 20231231, 20240103],
        ["2023-11", "2023-12", "2024-01", "2024-04"],
        ["2023-W51", "2023-W52", "2024-W01", "2024-W04"],
        ["2023-12-31", "2024-01-31", "2024-02-29", "2024-05-31"],
        pd.Series(pd.period_range("2024-01-01", periods=6, freq="W")[[0, 1, 2, 5]]),
        pd.Series(pd.Categorical(list("abcf"), list("abcdef"), ordered=True)),
    ],
    ids=lambda values: str(next(iter(values))),
)
def test_a_period_with_no_rows_takes_its_time(values):
    assert numbers(values) == [0, 1, 2, 5]

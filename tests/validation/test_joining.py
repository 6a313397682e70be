import datetime as dt
from zoneinfo import ZoneInfo

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import quick_purr, sets_of, shift_task
from numpy.testing import assert_allclose

from apu_sklearn import stack

KINDS = [pd.DataFrame, pl.DataFrame, pa.table]


@pytest.mark.parametrize("first", KINDS)
@pytest.mark.parametrize("second", KINDS)
def test_frames_of_any_two_kinds_keep_their_columns(first, second):
    X, _ = stack(first({"a": [1, 2], "b": ["u", "v"]}), second({"a": [0.5], "b": ["w"]}))
    assert type(X) is type(first({"a": [1]}))
    assert pa.table(X).to_pydict() == {"a": [1, 2, 0.5], "b": ["u", "v", "w"]}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.usefixtures("rough_fits")
def test_every_kind_of_frame_gives_the_model_of_its_numbers(kind):
    sets = sets_of(shift_task(100))
    frames = [kind({"a": X[:, 0], "b": X[:, 1]}) for X in sets]
    for arguments in (frames, stack(*frames), (frames[0], *sets[1:]), stack(frames[0], *sets[1:])):
        scores = quick_purr().fit(*arguments).decision_function(frames[2])
        assert_allclose(scores, quick_purr().fit(*sets).decision_function(sets[2]), atol=1e-5)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [("ac", "abc", "abc"), ("bc", "ab", "abc"), ("ab", "ba", None), ("ab", "ac", None)],
)
def test_ordered_categories_claim_only_an_order_that_the_sets_settle(first, second, expected):
    levels = list(first), list(second)
    column = stack(*(pd.DataFrame({"c": pd.Categorical(v, v, ordered=True)}) for v in levels))[0].c
    assert "".join(column) == first + second
    assert ("".join(column.cat.categories) if column.cat.ordered else None) == expected
    series = stack(*(pl.DataFrame({"c": pl.Series(v, dtype=pl.Enum(v))}) for v in levels))[0]["c"]
    assert "".join(series) == first + second
    assert series.dtype == (pl.Enum(list(expected)) if expected else pl.Categorical)


@pytest.mark.parametrize("kind", KINDS)
def test_a_column_that_one_set_leaves_empty(kind):
    X, _ = stack(kind({"a": [None], "b": [1]}), kind({"a": ["u"], "b": [None]}))
    assert pd.isna(np.asarray(X["a"])).tolist() == [True, False]
    assert pd.isna(np.asarray(X["b"])).tolist() == [False, True]


def test_token_lists_of_one_length_join_those_of_another():
    assert stack([["a", "b"]], [["c"], ["d", "e"]])[0] == [["a", "b"], ["c"], ["d", "e"]]


@pytest.mark.parametrize("kind", KINDS)
def test_dates_keep_their_time_of_day_and_their_instant(kind):
    day, moment = dt.date(2024, 1, 1), dt.datetime(2024, 1, 1, 15)
    assert (
        list(nw.from_native(stack(kind({"c": [day]}), kind({"c": [moment]}))[0])["c"])[1] == moment
    )
    utc, tokyo = (moment.replace(tzinfo=ZoneInfo(zone)) for zone in ("UTC", "Asia/Tokyo"))
    assert nw.from_native(stack(kind({"c": [utc]}), kind({"c": [tokyo]}))[0])["c"].to_list() == [
        utc,
        tokyo,
    ]
    with pytest.raises(ValueError, match="Column 'c' is of the type"):
        stack(kind({"c": [moment]}), kind({"c": [tokyo]}))


def test_types_that_differ_only_in_their_storage_join():
    loose = pa.table({"c": ["u", "v"]})
    strict = loose.cast(pa.schema([pa.field("c", pa.string(), nullable=False)]))
    view = pa.table({"c": pa.array(["u", "v"], pa.string_view())})
    assert stack(strict, view, loose)[0]["c"].to_pylist() == ["u", "v"] * 3
    coded = pd.DataFrame({"c": pd.arrays.ArrowExtensionArray(loose["c"].dictionary_encode())})
    assert stack(coded, coded)[0].c.tolist() == ["u", "v"] * 2
    small, large = pl.DataFrame({"c": [1]}).cast(pl.Int8), pl.DataFrame({"c": [2**60 + 1]})
    assert stack(small, large)[0]["c"].to_list() == [1, 2**60 + 1]

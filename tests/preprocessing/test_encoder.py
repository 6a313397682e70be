import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import PRIORS, ignoring
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import apu_sklearn as apu
from apu_sklearn.exceptions import AssumptionWarning
from apu_sklearn.preprocessing import TableEncoder


def encoded(**columns):
    return TableEncoder().set_output(transform="pandas").fit_transform(pd.DataFrame(columns))


def test_each_kind_of_column_gets_its_known_values():
    out = encoded(
        n=[1, None, 5, np.inf, 2] * 5,
        flag=pd.array([True, False, True, True, True] * 5),
        town=["Oslo", " OSLO", "Rome", None, "rome  "] * 5,
        when=pd.to_datetime(["1970-01-05 06:00"] * 25).tz_localize("Asia/Tokyo"),
        span=pd.to_timedelta(["90s"] * 25),
    )
    assert out[:5].to_dict("list") == {
        "n": [1, 2, 5, 2, 2],
        "n_missing": [0, 1, 0, 1, 0],
        "flag": [1, 0, 1, 1, 1],
        "town_missing": [0, 0, 0, 1, 0],
        "town_oslo": [1, 1, 0, 0, 0],
        "town_rome": [0, 0, 1, 0, 1],
        "when_days": [4.25] * 5,
        "when_weekday": [0] * 5,
        "when_hour": [6] * 5,
        "span": [90] * 5,
    }


@pytest.mark.parametrize(
    "typed",
    [
        ["1234.5", " 2", "-0.25 "],
        ["1,234.5", "2", "−0.25"],
        ["1.234,5", "2", "-0,25"],
        ["$1,234.50", "$2", "-$0.25"],
        ["1.2345E+03", 2, "-.25"],
        ["₹1,234.50", "₹ 2", "(₹0.25)"],
        ["R$ 1.234,5", "R$ 2", "0,25-"],
        ["1’234.5 ₣", "٢ ₣", "-0.25 ₣"],
        ["1\u202f234,5 ₽", "2 ₽", "−0,25 ₽"],
    ],
)
def test_numbers_as_people_type_them(typed):
    assert encoded(n=pd.Series(typed, dtype=object)).n.tolist() == [1234.5, 2, -0.25]


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y/%m/%d %H:%M",
        "%d.%m.%Y %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d-%b-%Y %H:%M",
        "%B %d, %Y %H:%M",
        "%a, %d %b %Y %H:%M:%S +0000",
        "%Y-%m-%d %H:%M:%S.%f+00",
        "%Y-%m-%d %H:%M:%S CET",
        "%a %b %d %H:%M:%S %Y",
        "%d%b%Y %H:%M",
        "%Y%m%dT%H%M%S",
    ],
)
def test_dates_as_people_type_them(spelling):
    dates = pd.to_datetime(["2024-02-01 15:30", "2023-12-25 00:05"])
    assert_allclose(encoded(d=dates.strftime(spelling)), encoded(d=dates))


@pytest.mark.parametrize(
    "cells", [["01/02/2024", "03/04/2024"], ["1,234", "12"], ["1.250 €", "980 €"], ["1.250", "980"]]
)
def test_an_ambiguous_spelling_is_named(cells):
    with pytest.raises(ValueError, match=f"Column 'c' holds '{cells[0]}'.*two different"):
        encoded(c=cells)


def test_rare_and_unseen_categories_share_a_column_and_codes_keep_their_meaning():
    encoder = TableEncoder().fit(pd.DataFrame({"c": ["250"] * 9 + ["V5"] * 9 + list("wxyz")}))
    assert encoder.get_feature_names_out().tolist() == ["c_250", "c_v5", "c_infrequent"]
    assert encoder.transform(pd.DataFrame({"c": [250.0, 7]})).tolist() == [[1, 0, 0], [0, 0, 1]]
    many = np.random.default_rng(0).integers(0, 300, 6000)
    with pytest.warns(AssumptionWarning, match="'c' has 300 values.*Pass y"):
        assert encoded(c=[f"k{i}" for i in many]).shape == (6000, 100)


def test_text_alone_or_beside_other_columns_keeps_its_topics():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    words = [a + b for a in "abcdefghij" for b in "klmnopqrst"]
    documents = [" ".join(rng.choice(words[40 * k : 40 * k + 60], 8)) for k in y]
    for table in (documents, pd.DataFrame({"t": documents, "n": rng.random(200)})):
        X = TableEncoder().fit_transform(table)
        assert LogisticRegression().fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.95


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", np.arange(90)[::-1]),
        ("n", np.repeat(np.arange(90), 3)),
        ("orderId", np.arange(90) ** 2),
        ("code", [f"A-{i:05x}" for i in range(90)]),
    ],
)
def test_a_column_that_identifies_rows_is_left_out_and_named(name, values):
    amounts = np.repeat(np.arange(90) ** 3, len(values) // 90)
    with pytest.warns(UserWarning, match=f"Column '{name}' identifies rows"):
        assert list(encoded(amount=amounts, **{name: values})) == ["amount"]


def test_a_date_that_marks_the_target_keeps_only_its_calendar():
    X, sets = apu.stack(
        *(
            pd.DataFrame({"d": pd.date_range(start, periods=30)})
            for start in ("2023", "2023", "2024")
        )
    )
    with pytest.warns(AssumptionWarning, match="Column 'd'"):
        assert list(TableEncoder().fit(X, sets).get_feature_names_out()) == ["d_weekday", "d_hour"]


def test_numbers_in_one_set_and_text_in_another_are_named_with_a_value():
    numbers, text = pd.DataFrame({"n": [1, 2, 3]}), pd.DataFrame({"n": ["1", "2", "three"]})
    with pytest.raises(ValueError, match=r"'n' holds numbers in P but text in U_te.*'three'"):
        apu.AutoAPUClassifier().fit(numbers, numbers, text)
    with pytest.raises(ValueError, match=r"'n' holds numbers in P but text in U_te.*'three'"):
        TableEncoder().fit(pd.concat([numbers, text]), ["P"] * 3 + ["U_te"] * 3)
    with pytest.raises(ValueError, match="'n' of X holds text such as 'three'"):
        TableEncoder().fit(numbers).transform(text)


def test_masked_cells_are_gaps_and_sparse_input_stays_sparse():
    X = np.array([[1.0, 1], [-999, 1], [3, 1]])
    assert TableEncoder().fit_transform(np.ma.masked_equal(X, -999)).tolist() == [
        [1, 1, 0],
        [2, 1, 1],
        [3, 1, 0],
    ]
    out = TableEncoder().fit_transform(sparse.csr_matrix([[np.nan, 2]]))
    assert out.toarray().tolist() == [[0, 2]]


def mixed_columns(seed, kinds, n, shift):
    rng = np.random.default_rng([seed, shift])
    signal = rng.normal(size=n) + (-4 if shift == 3 else 4) * (np.arange(n) % 2 | (shift == 1))
    makers = {
        "integer": lambda: int(rng.integers(-3, 9)),
        "boolean": lambda: bool(rng.integers(2)),
        "string": lambda: str(rng.choice(["Red", "red ", "blue", "é"])),
        "date": lambda: dt.date(2024, 1, 1) + dt.timedelta(int(rng.integers(99))),
        "time": lambda: dt.datetime(2024, 1, 1) + dt.timedelta(seconds=int(rng.integers(10**6))),
        "span": lambda: dt.timedelta(minutes=int(rng.integers(99))),
        "text": lambda: " ".join(rng.choice(["we", "sell", "buy", "fish", "now", "later"], 5)),
        "empty": lambda: None,
    }
    columns = {k: [None if rng.random() < 0.1 else makers[k]() for _ in range(n)] for k in kinds}
    return {"signal": signal.tolist(), **columns}


KINDS = st.lists(
    st.sampled_from(["integer", "boolean", "string", "date", "time", "span", "text", "empty"]),
    unique=True,
)


@given(seed=st.integers(0, 10**6), kinds=KINDS)
def test_pandas_polars_and_pyarrow_encode_alike(seed, kinds):
    columns = mixed_columns(seed, kinds, 40, 0)
    first, *others = frames = [kind(columns) for kind in (pd.DataFrame, pl.DataFrame, pa.table)]
    encoder = TableEncoder()
    expected = encoder.fit_transform(first)
    assert np.isfinite(expected).all()
    assert expected.shape == (40, len(encoder.get_feature_names_out()))
    for frame in others:
        assert_array_equal(TableEncoder().fit_transform(frame), expected)
    for frame in frames:
        assert_allclose(encoder.transform(frame[7:8]), expected[7:8])


# Sixty rows of random columns may draw any of these.
@ignoring("negatives have shifted", "noise alone", "not feasible", "too low", "model is constant")
@pytest.mark.usefixtures("rough_fits")
@settings(max_examples=2, phases=[Phase.generate])
@given(seed=st.integers(0, 10**6), kinds=KINDS.filter(lambda kinds: len(kinds) > 2))
def test_the_blend_agrees_on_pandas_and_polars(seed, kinds):
    sets, found = [mixed_columns(seed, kinds, 60, shift) for shift in (1, 2, 3)], []
    for kind in (pd.DataFrame, pl.DataFrame):
        model = apu.AutoAPUClassifier(**PRIORS, cv=2, random_state=0).fit(*map(kind, sets))
        found.append(model.predict_proba(kind(sets[2])))
    assert np.isfinite(found).all()
    assert_array_equal(*found)


def test_a_stray_word_among_numbers_is_a_gap_and_is_named():
    with pytest.warns(UserWarning, match="Column 'n' holds '#div/0!' among its numbers"):
        assert encoded(n=["1", "２", "3", "#DIV/0!"]).n.tolist() == [1, 2, 3, 2]


def test_both_encodings_of_an_accent_are_one_category():
    assert list(encoded(c=["Z\u00fcrich", "Zu\u0308rich"] * 5)) == ["c_zürich"]

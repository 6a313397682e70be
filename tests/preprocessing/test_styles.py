import datetime as dt
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import may_warn
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context

from apu_sklearn.exceptions import AssumptionWarning
from apu_sklearn.preprocessing import TableEncoder

DAYS = pd.date_range("2024-01-01", periods=90, freq="31h")


def table(cells):
    return pd.DataFrame({"c": cells, "x": 1.5})


def fitted(cells):
    return TableEncoder().fit(table(cells))


def days(text):
    return (pd.Timestamp(text) - pd.Timestamp(0)).days


@pytest.mark.parametrize(
    ("seen", "good", "value", "odd"),
    [
        (["1,250.5", "3.25"], "1,250", 1250, "12,5"),
        (["1.250,5", "3,25"], "1.250", 1250, "12.5"),
        (DAYS.strftime("%d/%m/%Y"), "01/03/2024", days("2024-03-01"), "03/25/2024"),
        (DAYS.strftime("%m/%d/%Y"), "01/03/2024", days("2024-01-03"), "25/03/2024"),
        (DAYS.strftime("%Y-%m-%d"), "25/03/2024", days("2024-03-25"), "03/04/2024"),
        ([1.5, 2.5], "1.250", 1.25, "1,250"),
    ],
)
def test_a_cell_that_does_not_fit_the_style_is_a_gap_and_changes_no_other(seen, good, value, odd):
    encoder = fitted(seen)
    with pytest.warns(AssumptionWarning, match=f"Column 'c' of X holds '{odd}'"):
        found = encoder.transform(table([good, odd, None]))
    assert found[0, 0] == value and found[1, 0] == found[2, 0]


CELLS = st.sampled_from(
    [
        None,
        "",
        "n/a",
        3,
        2.5,
        True,
        "12,5",
        "1,250",
        "1.250",
        "₹7",
        "(4)",
        "web",
        "Web ",
        "007",
        "03/04/2024",
        "25/03/2024",
        "03/25/24",
        "2024-03-04 10:00+02",
        dt.date(2024, 3, 4),
    ]
)
STRAY = ["unknown"]
ENCODED = pd.DataFrame(
    {
        "point": [f"{v:,.2f}" for v in range(990, 1019)] + STRAY,
        "plain": [*map(str, range(29)), *STRAY],
        "day first": [*DAYS[:29].strftime("%d/%m/%Y"), *STRAY],
        "iso": [*DAYS[:29].strftime("%Y-%m-%d %H:%M+00"), *STRAY],
        "word": ["web", "7", "yes"] * 10,
    }
)


@given(st.lists(st.tuples(*[CELLS] * 5), min_size=2, max_size=8))
def test_a_row_encodes_alike_alone_and_in_any_batch(rows):
    # The encoder names each odd cell that it meets.
    with may_warn("Column '.*' (of X )?holds"):
        encoder, batch = (
            TableEncoder().fit(ENCODED),
            pd.DataFrame(rows, None, ENCODED.columns, object),
        )
        alone = [encoder.transform([record])[0] for record in batch.to_dict("records")]
        assert_array_equal(encoder.transform(batch), alone)


@pytest.mark.parametrize(
    ("cells", "kind", "words"),
    [
        (
            [*(f"{v}.5" for v in range(60)), "#REF!", "?!", "tbd", "ask", "x"],
            "number",
            "count as gaps",
        ),
        ([*map(str, range(9)), "V1", "V2", "E3", "E4"] * 2, "category", "mostly numbers"),
        ([f"Rs. {v}" for v in range(30)] * 2, "category", "not read as numbers"),
        ([f"2024年3月{v}日" for v in range(1, 30)] * 2, "category", "not read as numbers or dates"),
        (["25/12/58", "13/01/71"], "date", "read as 2058"),
    ],
)
def test_a_doubtful_column_is_named(cells, kind, words):
    with pytest.warns(AssumptionWarning, match=f"Column 'c'.*{words}"):
        assert fitted(cells).kinds_[0] == kind


@pytest.mark.parametrize(
    "cells",
    [
        ["10-20", "20-29"],
        ["1.2.3", "2.0.1"],
        ["May", "Sun"],
        ["may 12", "jun 30"],
        ["1 to 7", "more than 30"],
    ],
)
def test_what_only_a_lenient_parser_takes_for_a_date_is_a_category(cells):
    assert fitted(cells * 9).kinds_[0] == "category"


def test_two_spellings_in_one_column_are_refused_and_lakhs_are_read():
    with pytest.raises(ValueError, match=r"'c' holds '1.5' and '2,5', which spell numbers in two"):
        fitted(["1.5", "2,5"] * 9)
    assert TableEncoder().fit_transform(table(["12,34,567.5", "2"]))[0, 0] == 1234567.5


@pytest.mark.parametrize(
    "form",
    [
        lambda X: X,
        pl.from_pandas,
        pa.table,
        lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
        lambda X: X.assign(c=X.c.astype(str)),
        lambda X: X.to_dict("records"),
    ],
)
def test_an_instant_keeps_the_hour_of_the_fits_zone(form):
    local = DAYS.tz_localize("UTC").tz_convert("America/New_York")
    assert_allclose(
        fitted(local).transform(form(table(local.tz_convert("Asia/Tokyo"))))[:, 2], local.hour
    )


@pytest.mark.parametrize(
    "levels", [["NA", "none", None], ["1.1", "1.10", "01.1"], [str(10**17 + i) for i in range(3)]]
)
def test_declared_categories_stay_apart_whatever_type_new_rows_have(levels):
    encoder = fitted(pd.Categorical(levels * 5))
    assert_array_equal(np.sort(encoder.transform(table(levels))[:, 1:].argmax(axis=1)), range(3))


def test_yes_and_no_may_come_as_booleans_and_an_empty_column_as_anything():
    encoder = fitted(["yes", "no"] * 5)
    assert_array_equal(
        encoder.transform(table([True, False])), encoder.transform(table(["Yes", "NO"]))
    )
    assert fitted([np.nan] * 3).transform(table(["held"])).tolist() == [[0, 1.5, 1]]


@pytest.mark.parametrize(
    ("words", "space"),
    [
        ("免费 中奖 会议 明天 报告", ""),
        ("ฟรี เงิน ประชุม รายงาน", ""),
        ("टाका बाड़ी खाना पानी सेवा", " "),
        ("café reçu dépôt gagné", " "),
    ],
)
def test_sentences_in_any_script_and_normal_form_are_text(words, space):
    rng = np.random.default_rng(0)
    documents = [space.join(rng.choice(words.split(), 6)) for _ in range(99)]
    with config_context(transform_output="pandas"):
        encoder = fitted(documents)
    assert encoder.kinds_[0] == "text"
    decomposed = [unicodedata.normalize("NFD", text) for text in documents]
    assert_allclose(encoder.transform(table(decomposed)), encoder.transform(table(documents)))
    assert not space or set(encoder._by_column_[0].topics[0].vocabulary_) == {
        unicodedata.normalize("NFKC", w) for w in words.split()
    }


def test_names_are_unique_and_the_median_is_exact():
    names = fitted(["missing", None] * 5).get_feature_names_out()
    assert names.tolist() == ["x", "c_missing", "c_missing_2"]
    assert fitted(np.tile([0, 100.5, 100.5], 900)).transform(table([None]))[0, 0] == 100.5


def test_a_date_that_is_later_in_a_tenth_of_the_target_loses_its_days():
    dates = pd.Timestamp("2024") + pd.to_timedelta(np.r_[np.arange(950) % 60, [70] * 50], "D")
    with pytest.warns(AssumptionWarning, match="Column 'c' dates U_te"):
        assert (
            TableEncoder().fit(table(dates), np.repeat(["U_tr", "U_te"], 500)).kinds_[0]
            == "calendar"
        )


@pytest.mark.parametrize(
    "X",
    [
        pl.DataFrame({"c": [1, 2, 3]}).cast(pl.Int128),
        pa.record_batch({"c": [1, 2, 3]}),
        pa.table({"c": pa.array(["1", "2", "3"], pa.string_view())}),
        [[1, "word " * 9], [2, "b"], [3, "c"]],
    ],
)
def test_rarer_containers(X):
    assert TableEncoder().fit(X).transform(X)[:, 0].tolist() == [1, 2, 3]


def test_named_categories_of_polars_are_declared_too():
    codes = pl.Series("c", ["10", "20"] * 5, pl.Categorical(pl.Categories("shop")))
    assert TableEncoder().fit(codes.to_frame()).kinds_ == ["category"]

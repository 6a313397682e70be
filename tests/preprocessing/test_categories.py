import itertools
from decimal import Decimal

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from apu_sklearn import stack
from apu_sklearn._utils.types import Named
from apu_sklearn._validation.folds import check_groups
from apu_sklearn._validation.tables import as_table
from apu_sklearn.exceptions import AssumptionWarning
from apu_sklearn.preprocessing import TableEncoder
from apu_sklearn.preprocessing._columns import columns_of

SIZES = ["small", "medium", "large", "huge"]


def table(cells):
    return pd.DataFrame({"c": cells, "x": 1.5})


def gapless(ids):
    return [0 if i is None else i for i in ids]


ID_FORMS = {
    "text": lambda ids: table([i and str(i) for i in ids]),
    "pandas": lambda ids: table(pd.array(ids, "Int64")),
    "arrow-backed": lambda ids: table(pd.array(ids, "int64[pyarrow]")),
    "objects": lambda ids: table(pd.Series(ids, dtype=object)),
    "polars": lambda ids: pl.DataFrame({"c": ids, "x": 1.5}),
    "wide polars": lambda ids: pl.DataFrame({"c": pl.Series(ids, dtype=pl.Int128), "x": 1.5}),
    "pyarrow": lambda ids: pa.table({"c": ids, "x": [1.5] * len(ids)}),
    "decimal": lambda ids: pl.DataFrame({"c": [i and Decimal(i) for i in ids], "x": 1.5}),
    "masked": lambda ids: np.ma.masked_equal([[i, 1] for i in gapless(ids)], 0),
    "lists": lambda ids: [[np.nan if i is None else i, 1.5] for i in ids],
}


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("first", [4 * 10**15, 10**17, -(2**62)])
@pytest.mark.parametrize("form", ID_FORMS.values(), ids=ID_FORMS)
def test_long_ids_stay_apart_and_match_in_any_form(form, first):
    ids = [first + 1, first + 2, None, first + 3]
    column = columns_of(as_table(form(ids), "X"), "X")[0].take(np.arange(1, 4)).as_cells()
    assert [column.spellings[i] for i in column.values] == [str(first + 2), "", str(first + 3)]
    assert TableEncoder().fit(form(ids * 5)).kinds_[0] == "category"
    encoder = TableEncoder().fit(ID_FORMS["text"](ids * 5))
    names = encoder.get_feature_names_out()[1:][encoder.transform(form(ids))[:, 1:].argmax(axis=1)]
    assert names.tolist() == [f"c_{i or 'missing'}" for i in ids]


def test_long_ids_in_a_plain_array_stay_apart():
    X = np.c_[10**17 + np.arange(20) % 4, np.ones(20, int)]
    assert_array_equal(TableEncoder().fit_transform(X)[:, 1:], np.tile(np.eye(4), (5, 1)))


@pytest.mark.parametrize(
    "values",
    [
        1_700_000_000 * 10**9 + np.arange(60) % 7 * 86_400 * 10**9,
        1_700_000_000 * 10**9 + np.random.default_rng(0).integers(10**15, size=60),
        [*range(9), 2**63 - 1] * 2,
    ],
)
def test_nanoseconds_and_sentinels_are_still_numbers(values):
    assert TableEncoder().fit(table(values)).kinds_[0] == "number"


def test_ids_that_became_floats_match_if_they_can_and_else_draw_a_warning():
    cards, ids = 4 * 10**15 + np.arange(20) % 4, 10**17 + np.arange(20) % 4
    found = TableEncoder().fit(table(cards)).transform(table(cards[:4].astype(float)))
    assert_array_equal(found[:, 1:], np.eye(4))
    with pytest.warns(AssumptionWarning, match="'c' of X .* lost the last digits"):
        TableEncoder().fit(table(ids)).transform(table(ids.astype(float)))
    with pytest.warns(AssumptionWarning, match="'shop_id' .* lost the last digits"):
        TableEncoder().fit(pd.DataFrame({"shop_id": ids.astype(float)}))


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("other", [np.array([7], np.uint64), np.array([None])])
def test_stack_keeps_long_ids_beside_another_type(form, other):
    other = other if other[0] else [None]
    X, _ = stack(form({"c": [10**17 + 1]}), form({"c": other}))
    assert nw.from_native(X)["c"].to_list()[0] == 10**17 + 1


def test_groups_of_long_ids_stay_apart_beside_a_gap():
    groups = pl.Series([10**17, 10**17 + 1, 10**17 + 2, 10**17, None])
    assert check_groups(groups, Named(P=np.arange(5))).P.tolist() == [0, 1, 2, 0, 3]


@pytest.mark.parametrize(
    ("seen", "new", "words"),
    [
        (SIZES, [0, 1, 2], "numbers such as '0', but held words"),
        (SIZES, pd.to_datetime(["2024"]), "dates, but held categories"),
        (SIZES, ["0", "1", None], "numbers such as '0', but held words"),
        (["yes", "no", "maybe"], [0.0, 1.0, 2.0], "numbers such as '2', but held words"),
        (pd.Categorical([0, 1, 2]), SIZES, "words such as 'small', but held numbers"),
        ([f"sent to {a} {b} house" for a in SIZES for b in SIZES], [3], "numbers, but held text"),
    ],
)
def test_codes_in_place_of_words_draw_a_warning(seen, new, words):
    encoder = TableEncoder().fit(pd.concat([table(seen)] * 5))
    with pytest.warns(AssumptionWarning, match=f"Column 'c' of X holds {words}"):
        encoder.transform(table(new))


@pytest.mark.parametrize("new", [["tiny"], ["small", 3], [None], ["3", "small"]])
def test_an_unseen_word_is_no_code(new):
    encoder = TableEncoder().fit(table(SIZES * 5))
    assert encoder.transform(table(new))[:, 1:].sum() == new.count("small")


def ordered(cells):
    return table(pd.Categorical(cells, SIZES, ordered=True))


@pytest.mark.parametrize(
    "form",
    [
        lambda X: X,
        pa.table,
        lambda X: pa.table(X).to_pandas(types_mapper=pd.ArrowDtype),
        lambda X: pl.from_pandas(X).cast({"c": pl.Enum(SIZES)}),
    ],
)
def test_an_ordered_categorical_keeps_its_order_even_for_a_level_not_yet_seen(form):
    encoder = TableEncoder().fit(form(ordered(["huge", "small", "medium", None] * 5)))
    assert encoder.get_feature_names_out()[-1] == "c_rank"
    found = encoder.transform(table(["Small", "medium", "large", "huge", None]))
    assert found[:, -1].tolist() == [0, 1, 2, 3, 1]


@pytest.mark.parametrize(
    "form", [lambda X: X, pa.table, lambda X: pl.from_pandas(X).cast({"c": pl.Enum(SIZES)})]
)
def test_the_order_survives_a_stack_with_an_empty_set(form):
    # A plain cast would write the gap as "nan" under pandas 2.
    as_text = nw.when(~nw.col("c").is_null()).then(nw.col("c").cast(nw.String))
    empty = nw.from_native(form(ordered([None]))).with_columns(c=as_text)
    X, _ = stack(empty.to_native(), form(ordered(SIZES)), form(ordered(SIZES[::-1])))
    assert TableEncoder().fit_transform(X)[1:, -1].tolist() == [0, 1, 2, 3, 3, 2, 1, 0]


@pytest.mark.parametrize("form", [lambda X: X, pl.DataFrame.to_arrow])
def test_an_all_null_column_of_any_type_takes_the_other_sets_type(form):
    types = [pl.Null, pl.String, pl.Float64, pl.Categorical, pl.Date, pl.Datetime("us", "UTC")]
    empty = [pl.Series("c", [None], dtype) for dtype in types]
    filled = [pl.Series("c", [cell]) for cell in (1.5, "a", True, pd.Timestamp(0).date())]
    for one, other in itertools.product(empty, empty + filled):
        X, _ = stack(form(one.to_frame()), form(other.to_frame()))
        assert nw.from_native(X)["c"].to_list() == [None, other[0]]


def test_binary_ids_stay_apart_and_bytes_of_text_are_text():
    ids = [number.to_bytes(8, "big") for number in (9, 10, 32, 65, 97, 200, 201)]
    X = pd.DataFrame({"id": [*ids, b"Web ", b"web"] * 30})
    assert len(np.unique(TableEncoder().fit_transform(X), axis=0)) == len(ids) + 1

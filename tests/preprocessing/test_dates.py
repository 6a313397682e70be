import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from apu_sklearn.exceptions import AssumptionWarning
from apu_sklearn.preprocessing import TableEncoder, _cells
from apu_sklearn.preprocessing._columns import Column

DAYS = pd.date_range("2024-01-01", periods=90)
TIMES = pd.date_range("2024-03-20", periods=60, freq="7h", tz="UTC")


def table(cells):
    return pd.DataFrame({"c": cells, "x": 1.5})


def encoded(cells):
    return TableEncoder().fit_transform(table(cells))


@pytest.mark.parametrize("form", ["%y/%m/%d", "%y-%m-%d %H:%M", "%y.%m.%d", "%y-%b-%d"])
@pytest.mark.parametrize("start", ["2024-01-01", "2011-05-01", "1999-12-01"])
def test_days_that_fill_the_last_field_put_the_year_first(form, start):
    days = pd.date_range(start, periods=90)
    with pytest.warns(AssumptionWarning, match="'c' holds .* read with its year first"):
        encoder = TableEncoder().fit(table(days.strftime(form)))
    assert_allclose(encoder.transform(table(days[:3].strftime(form))), encoded(days[:3]))


@pytest.mark.parametrize("form", ["%d/%m/%y", "%m/%d/%y", "%d.%m.%y %H:%M", "%d-%b-%y"])
def test_a_column_that_settles_its_year_as_last_is_read_in_silence(form):
    assert_allclose(encoded(DAYS.strftime(form)), encoded(DAYS))


@pytest.mark.parametrize("days", [DAYS[12:20], pd.date_range("2015", "2024", freq="MS")])
def test_a_year_that_may_be_at_either_end_draws_a_warning(days):
    with pytest.warns(AssumptionWarning, match="'c' holds .* may have it first"):
        encoded(days.strftime("%y/%m/%d"))
    with pytest.warns(AssumptionWarning, match="'c' of X .* year first or last"):
        TableEncoder().fit(table(DAYS)).transform(table(days.strftime("%y/%m/%d")))


@pytest.mark.parametrize(
    ("zone", "hours"),
    [
        ("GMT+3", 3),
        ("UTC-5", -5),
        ("UTC −5", -5),
        ("UTC +05:30", 5.5),
        ("(GMT+03:00)", 3),
        ("GMT+0300 (Moscow Standard Time)", 3),
        ("+0300 MSK", 3),
        ("CET+1", 1),
        ("EST", -5),
        ("CEST", 2),
        ("GMT", 0),
    ],
)
@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M", "%a %b %d %Y %I:%M:%S %p"])
def test_a_zone_is_read_as_people_mean_it(zone, hours, form):
    local = (TIMES + pd.Timedelta(hours=hours)).strftime(form) + f" {zone}"
    encoder = TableEncoder().fit(table(TIMES))
    assert_allclose(encoder.transform(table(local[:9]))[:, 2], TIMES[:9].hour)


def test_a_zone_name_with_several_meanings_is_named():
    with pytest.warns(AssumptionWarning, match="'c' holds .* zone IST"):
        found = encoded(TIMES.strftime("%Y-%m-%d %H:%M IST"))
    assert_allclose(found[:, 2], TIMES.hour)


def test_a_saved_model_that_reversed_gmt_keeps_its_hours():
    cells = table(TIMES.strftime("%Y-%m-%d %H:%M GMT+3"))
    encoder = TableEncoder().fit(cells)
    state = vars(encoder._by_column_[0])
    state["style"] = state["style"]._replace(zone=dt.timezone(dt.timedelta(hours=-3)))
    opened = TableEncoder()
    opened.__setstate__(encoder.__getstate__() | {"_format": 3})
    assert_allclose(pickle.loads(pickle.dumps(opened)).transform(cells)[:, 2], TIMES.hour)


@pytest.mark.parametrize("form", ["%b %d %H:01", "%d %B %H:01", "%m/%d %H:%M"])
def test_no_year_is_made_up(form):
    with pytest.warns(AssumptionWarning, match="'c' .* not read as numbers or dates"):
        assert TableEncoder().fit(table(TIMES[:40].strftime(form))).kinds_[0] == "category"


@pytest.mark.parametrize(
    ("zones", "clock"), [(["Asia/Tokyo", "America/Lima"], "UTC"), (["Europe/Berlin"], "Etc/GMT-1")]
)
@pytest.mark.parametrize("spell", [str, lambda moment: moment.strftime("%d %b %Y %H:%M %z")])
def test_mixed_offsets_are_instants_on_one_clock(zones, clock, spell):
    cells = [spell(moment.tz_convert(zones[i % len(zones)])) for i, moment in enumerate(TIMES)]
    assert_allclose(encoded(cells), encoded(TIMES.tz_convert(clock)))


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, pa.table, lambda X: X.astype(str)])
@pytest.mark.parametrize("step", [1, -1])
def test_a_zone_on_one_side_only_draws_a_warning(form, step):
    seen, new = [table(TIMES), table(TIMES.tz_localize(None))][::step]
    encoder = TableEncoder().fit(form(seen))
    with pytest.warns(AssumptionWarning, match="'c' of X .*time zone"):
        assert_allclose(encoder.transform(form(new))[:, 2], TIMES.hour)
    assert np.isfinite(encoder.transform(table(pd.to_datetime([None])))).all()


def test_one_cell_with_no_zone_among_many_is_named():
    cells = pd.date_range("2024", periods=2000, freq="h", tz="UTC").astype(str).tolist()
    cells[1001] = "2024-06-01 10:00:00"
    with pytest.warns(AssumptionWarning, match="'2024-06-01 10:00:00', which has no time zone"):
        encoded(cells)


@pytest.mark.parametrize("piece", ["the parcel never came ", "1", "1,00", "mar 1 ", "(", "a$ "])
def test_no_parser_sees_a_long_cell(piece, monkeypatch):
    """Their patterns backtrack, which is harmless only on short text."""
    lengths = []

    class Spy:
        def __init__(self, pattern):
            self.pattern = pattern

        def __getattr__(self, method):
            def call(*arguments):
                lengths.append(len(arguments[-1]))
                return getattr(self.pattern, method)(*arguments)

            return call

    for name in ("_DATE", "_UNIT", "_SPAN"):
        monkeypatch.setattr(_cells, name, Spy(getattr(_cells, name)))
    TableEncoder().fit(table([piece * 5000, "web", "shop"] * 2))
    assert 0 < max(lengths) <= 100


def test_a_pile_of_accents_is_cut_before_it_is_normalised():
    (cell,) = Column.from_objects("c", ["a" + "\u0301\u0316" * 50_000 + " b"]).cells
    assert len(cell) < 2000 and cell.endswith(" b")

"""Dated logs as people keep them, read without fitting a model."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context

from apu_sklearn._review.data.log import log_at, moment_of, read_arguments
from apu_sklearn._review.fitting import prepare
from apu_sklearn._review.report import checks
from apu_sklearn.datasets import make_payment_log

NOW = "2024-01-29"
LOG = pd.DataFrame(make_payment_log(5, 300, random_state=0))
FEATURES = ["customer", "terminal", "amount"]
CASES = np.flatnonzero(LOG.chargeback < NOW)


def read(d=LOG, now=NOW, **changes):
    given = {"X": d[FEATURES], "y": d.chargeback.notna(), "periods": d.time, "groups": None}
    given |= {"confirmed_at": d.chargeback, "verdicts": None, "period": "week"}
    given |= {"entities": ["customer", "terminal"], "value": "amount"} | changes
    arguments = read_arguments(**given)
    return log_at(arguments, moment_of(arguments, now), given["period"], given["verdicts"], None)


def features(log):
    """Return the derived columns in X's order."""
    drawn = prepare(log, 0).drawn
    return drawn.rows.derived[np.argsort(drawn.positions)]


def with_cell(column, row, cell):
    return LOG.assign(**{column: LOG[column].astype(object).mask(LOG.index == row, cell)})


def times(convert):
    return {"periods": convert(LOG.time), "confirmed_at": convert(LOG.chargeback)}


def in_library(name):
    library, d = pytest.importorskip(name), LOG[["time", "chargeback", *FEATURES]]
    X = pytest.importorskip("pyarrow").table(d.astype({"time": "M8[us]", "chargeback": "M8[us]"}))
    X = library.from_arrow(X) if name == "polars" else X
    return {"X": X.drop(["time"]), "periods": X["time"], "confirmed_at": "chargeback"}


def long_ids():
    return 10**17 + LOG.customer.str[1:].astype("int64")


def in_tokyo(column):
    return column.dt.tz_localize("Asia/Tokyo")


FORMS = {
    "ISO text": lambda: times(lambda c: c.dt.strftime("%Y-%m-%d %H:%M:%S")),
    "day first": lambda: times(lambda c: c.dt.strftime("%d.%m.%Y %H:%M:%S").fillna("")),
    "US text": lambda: times(lambda c: c.dt.strftime("%m/%d/%Y %I:%M:%S %p").fillna("n/a")),
    "lists": lambda: times(list) | {"y": list(LOG.chargeback.notna())},
    "arrays": lambda: (
        times(np.array) | {"X": LOG[FEATURES].to_numpy(), "entities": [0, 1], "value": -1}
    ),
    "one zone": lambda: times(in_tokyo),
    "two zones": lambda: (
        times(in_tokyo) | {"confirmed_at": in_tokyo(LOG.chargeback).dt.tz_convert("UTC")}
    ),
    "now as a date": lambda: {"now": dt.date(2024, 1, 29)},
    "now from NumPy": lambda: {"now": np.datetime64(NOW)},
    "now in another zone": lambda: (
        times(in_tokyo) | {"now": pd.Timestamp("2024-01-28 15:00", tz="UTC")}
    ),
    "named dates": lambda: {"X": LOG[["chargeback", *FEATURES]], "confirmed_at": "Chargeback "},
    "18-digit IDs": lambda: {"X": LOG[FEATURES].assign(customer=long_ids())},
    "18-digit text": lambda: {"X": LOG[FEATURES].assign(customer=long_ids().astype(str))},
    "categories": lambda: {"X": LOG[FEATURES].astype({"customer": "category"})},
    "letter case": lambda: {
        "X": LOG[FEATURES].assign(
            customer=LOG.customer.mask(LOG.index % 2 == 0, LOG.customer.str.upper() + " ")
        )
    },
    "money as text": lambda: {"X": LOG[FEATURES].assign(amount=LOG.amount.map("${:,.2f}".format))},
    "entity as groups": lambda: {"groups": "customer"},
    "repeated index": lambda: {"d": LOG.set_axis(LOG.index % 300)},
    "polars": lambda: in_library("polars"),
    "pyarrow": lambda: in_library("pyarrow"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_log_reads_the_same_in_any_form(form):
    log, is_before = read(**FORMS[form]()), LOG.time < NOW
    assert_array_equal(log.labels.period, np.where(is_before, LOG.index // 300, -1))
    assert_array_equal(np.flatnonzero(log.labels.confirmed), CASES)
    assert_array_equal(log.confirmed_in()[CASES], LOG.chargeback[CASES].dt.day.sub(1) // 7)
    assert_allclose(features(log), features(read()), atol=1e-5)
    assert not log.findings


def test_blocks_of_rows_change_nothing():
    with config_context(working_memory=0.02):
        in_blocks = features(read())
    assert_allclose(in_blocks, features(read()), atol=1e-5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"y": LOG.chargeback.notna() & (LOG.index != CASES[1])},
            f"confirmed_at .* row {CASES[1]}.* Set y",
        ),
        ({"now": "2023-12-01"}, "now='2023-12-01' .* row 0.* Pass a later"),
        ({"now": "soon"}, "now holds 'soon'"),
        ({"now": [NOW, NOW]}, "now must be one moment"),
        ({"entities": ["client"]}, "entities='client' is not .* Name one of"),
        ({"entities": [7]}, "entities=7 .* position below 3"),
        ({"value": "cost"}, "value='cost' is not .* Name one of"),
        ({"confirmed_at": "disputed"}, "confirmed_at='disputed' is not"),
        ({"d": with_cell("amount", 7, "free")}, "value='amount' holds 'free' at row 7.* Correct"),
        ({"d": with_cell("time", 7, None)}, "periods has a gap at row 7.* Give"),
        ({"d": with_cell("chargeback", 7, "pending")}, "confirmed_at holds 'pending' at row 7"),
        ({"periods": LOG.index // 300, "period": None}, "confirmed_at needs the rows' own dates"),
        ({"confirmed_at": LOG.chargeback[:-1]}, "confirmed_at has shape"),
        ({"confirmed_at": LOG.chargeback[::-1]}, "index of confirmed_at is not"),
        ({"X": LOG[["chargeback", *FEATURES]]}, "confirmed_at itself.* confirmed_at='chargeback'"),
        (
            {
                "X": LOG[["chargeback", *FEATURES]],
                "confirmed_at": "chargeback",
                "value": "chargeback",
            },
            "value names 'chargeback', which is",
        ),
    ],
)
def test_bad_input_names_the_argument_and_the_remedy(changes, message):
    with pytest.raises(ValueError, match=message):
        read(**changes)


@pytest.mark.parametrize(("hours", "is_dated"), [(None, False), (-5, True), (-30, False)])
def test_a_confirmation_with_no_date_or_an_early_one(hours, is_dated):
    row = CASES[0]
    date = pd.NaT if hours is None else LOG.time[row] + pd.Timedelta(hours=hours)
    dates = LOG.chargeback.mask(LOG.index == row, date)
    assert read(confirmed_at=dates).labels.confirmed[row] == is_dated
    log = read(confirmed_at=dates, now=None)
    assert log.confirmed_in()[row] == (row // 300 if is_dated else 4)
    assert [f"1 confirmation(s), as at row {row}," in f.message for f in log.findings] == [True]


def test_stray_rows_of_the_next_period_draw_a_finding_that_names_now():
    (finding,) = checks.check_last_period(read(LOG[:1203], now=None))
    assert "only 3 row" in finding.message and "as now" in finding.message
    assert not list(checks.check_last_period(read(LOG[:1203])))
    assert not list(checks.check_last_period(read(LOG[:1260], now=None)))


@pytest.mark.parametrize("cell", [np.nan, -5.0])
def test_a_gap_or_a_negative_value_counts_as_zero(cell):
    log = read(with_cell("amount", 7, cell))
    assert "1 row(s), as at row 7" in next(checks.check_values(log, "amount")).message
    assert_array_equal(features(log), features(read(with_cell("amount", 7, 0.0))))


def test_a_cleared_row_that_is_confirmed_is_a_case():
    labels = read(verdicts=np.where(LOG.index == CASES[0], 0, np.nan)).labels
    assert labels.found[CASES[0]]
    assert f"row {CASES[0]}" in next(checks.check_overruled(labels)).message


@pytest.mark.parametrize(
    ("name", "is_entity"),
    [
        ("customer", True),
        ("CardNo", True),
        ("pos_terminal", True),
        ("user_id", True),
        ("customer_age", False),
        ("n_customer", False),
        ("price", False),
    ],
)
def test_recurring_integers_are_an_entity_if_their_name_says_so(name, is_entity):
    X = pd.DataFrame({"amount": LOG.amount, name: LOG.index * 7 % 200})
    assert prepare(read(X=X, entities=None), 0).unlisted == [1] * is_entity


@pytest.mark.parametrize(
    ("form", "unlisted"), [("Acme{} Ltd", [1]), ("left at the gate{} today", [])]
)
def test_recurring_names_are_an_entity_and_recurring_sentences_are_not(form, unlisted):
    X = pd.DataFrame({"amount": LOG.amount, "c": (LOG.index % 200).map(form.format)})
    assert prepare(read(X=X, entities=None), 0).unlisted == unlisted


def test_a_named_time_gives_its_weekday_and_hour():
    derived = features(read(X=LOG[["time", "amount"]], periods="time", entities=None))
    clock = LOG.time[:1200].dt
    assert_allclose(derived, np.c_[clock.day_of_week, clock.hour + clock.minute / 60], atol=0.02)


def test_periods_with_no_rows_take_time():
    d = LOG[LOG.index // 300 != 2]
    assert read(d).labels.count().tolist() == [300, 300, 0, 300]


def small_log(seed):
    """Return payments among 12 people in weeks 0, 1, 3 and 4, with gaps and verdicts."""
    rng, n = np.random.default_rng(seed), 160
    d = pd.DataFrame({"week": np.repeat([0, 1, 3, 4], n // 4), "amount": rng.uniform(1, 99, n)})
    busy = 0.7 ** np.arange(12)
    for column in ("customer", "terminal"):
        names = pd.Series(rng.choice(12, n, p=busy / busy.sum())).map("p{}".format)
        d[column] = names.mask(rng.random(n) < 0.05)
    d["time"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(7 * d.week + rng.random(n), "D")
    delay = rng.integers(3, size=n)
    d["chargeback"] = (d.time + pd.to_timedelta(7 * delay, "D")).where(rng.random(n) < 0.2)
    d["verdict"] = np.where(rng.random(n) < 0.1, 1, np.nan)
    d["known_in"] = np.fmin((d.week + delay).where(d.chargeback.notna()), d.week + d.verdict)
    return d


def sums_by_loop(d, i, link):
    """Return row i's K, E, N and log values (4, 3), from the definitions."""
    rows, sums = d.to_dict("records"), np.zeros((4, 3))
    close, own = rows[i]["week"], [rows[i][FEATURES[j]] for j in link.own]
    shares = (d.known_in <= close).groupby(d.week).mean()
    for k, row in enumerate(rows):
        is_same = [row[FEATURES[j]] for j in link.past] == own and not pd.isna(own).any()
        if is_same and (age := close - row["week"]) >= 0 and (k != i or link.own != link.past):
            parts = row["known_in"] <= close, shares[row["week"]], 1, np.log1p(row["amount"])
            sums += np.outer(parts, [age == 0, 0.5**age, 0.5 ** (age / 8)])
    return sums


def test_histories_equal_a_loop_over_the_rows():
    d = small_log(0)
    log = read(d, now="2024-02-05", verdicts=d.verdict)
    prepared, found = prepare(log, 0), features(log)
    histories, width = prepared.derived.histories, len(prepared.derived.aspects)
    assert len(histories) == 5
    for h, history in enumerate(histories):
        for i in range(h, len(d), 7):
            known, expected, _, _ = sums_by_loop(d, i, history.link)
            # The features are rounded to a tenth.
            ratios = np.log((known + 0.5) / (expected + 0.5))
            assert_allclose(found[i, h * width :][:3], ratios, atol=0.051)
        place = np.argmax(prepared.drawn.positions == len(d) - 1 - h)
        i, cells = len(d) - 1 - h, prepared.drawn.cells.take(np.array([place])).typed
        sums = prepared.derived.sums(history, cells, log.labels.confirmed[[i]])
        assert_allclose(np.vstack(sums), sums_by_loop(d, i, history.link), atol=1e-4)


@pytest.mark.parametrize("copies", [1, 3])
def test_a_rows_own_confirmation_is_not_in_its_history(copies):
    """Customer x has one payment, confirmed at once. A join may have repeated its row."""
    d = with_cell("customer", 700, "x")
    d["chargeback"] = d.chargeback.mask(d.index == 700, d.time)
    d = d.loc[d.index.repeat(np.where(d.index == 700, copies, 1))].reset_index(drop=True)
    assert (features(read(d))[700, :5] <= 0).all()


def test_an_empty_entity_has_no_history():
    d = LOG.assign(customer=LOG.customer.mask(LOG.chargeback.notna(), ""))
    prepared = prepare(read(d), 0)
    assert not prepared.derived.histories[0].sums.known.any()
    assert len(prepared.derived.histories[0].keys) == len(set(d.customer[:1200]) - {""})


@pytest.mark.parametrize("seed", range(5))
def test_nothing_from_now_on_is_read(seed):
    rng = np.random.default_rng(seed)
    now = pd.Timestamp("2024-01-20") + pd.Timedelta(hours=int(rng.integers(300)))
    then = LOG[LOG.time < now]
    then = then.assign(chargeback=then.chargeback.where(then.chargeback < now))
    later = (now + pd.to_timedelta(rng.integers(60, size=len(LOG)), "D")).to_series(LOG.index)
    later = later.clip(lower=LOG.time).where(rng.random(len(LOG)) < 0.3)
    other = LOG.assign(chargeback=LOG.chargeback.where(LOG.chargeback < now, later))
    assert_allclose(features(read(other, now)), features(read(then, now)), atol=1e-5)

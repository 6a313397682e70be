import datetime as dt
import pickle
import re

import numpy as np
import pandas as pd
import pytest

from apu_sklearn._compat.migrations import blend_usual
from apu_sklearn._explain.reasons import Explainer, as_reasons
from apu_sklearn._explain.usual import find_usual
from apu_sklearn.preprocessing import TableEncoder
from apu_sklearn.preprocessing._encoder import steps_of


def explainer_of(X):
    """Return reasons by a score that rises with any change from the usual row."""
    encoder = TableEncoder().fit(X)
    usual = find_usual(encoder.transform(X), np.zeros(len(X)), 0, steps_of(encoder).outputs())
    return Explainer(steps_of(encoder), lambda Z: 1.0 * (usual.row != Z).any(axis=1), usual)


def lines_of(explainer, X):
    return explainer.explain(explainer.steps.encode(X, "X"), explainer.steps.read(X, "X"), 1)


def reasons(seen, new):
    lines = lines_of(explainer_of(pd.DataFrame({"c": seen})), pd.DataFrame({"c": new}))
    return as_reasons(lines, len(new)).tolist()


COUNTRIES = [None] * 40 + ["FR"] * 36 + ["DE", "IT", "ES", "NL"] * 30 + ["MT"] * 4
HOURS = pd.Timestamp("2024-03-01") + pd.to_timedelta(
    [24 * day + hour for day in range(21) for hour in (9, 12, 17)], "h"
)
TOKYO = HOURS.tz_localize("Asia/Tokyo")
NIGHT = pd.DatetimeIndex(["2024-03-13 18:30"], tz="UTC")
SPANS = pd.to_timedelta([30, 60, 300] * 9, "min")


@pytest.mark.parametrize(
    ("seen", "new", "reason"),
    [
        (COUNTRIES, ["FR"], "c FR (in 18% of rows)"),
        (COUNTRIES, ["MT"], "c MT (a rare value)"),
        (COUNTRIES, ["Mars"], "c Mars (a rare value)"),
        (["Web"] * 995 + ["App"] * 5, ["app"], "c app (in 0.5% of rows, most are Web)"),
        ([1.0, 2, 3, None] * 9, [None], "c empty (in 25% of rows)"),
        ([7.0, None, None, None] * 9, [7], "c 7 (filled in 25% of rows)"),
        (
            [10**17 + 1] * 8 + [10**17 + 2] * 6 + [10**17 + 3] * 6,
            [10**17 + 3],
            f"c {10**17 + 3} (in 30% of rows)",
        ),
        (TOKYO, NIGHT, "c 2024-03-14 03:30 Asia/Tokyo (usual 09:00 to 17:00)"),
        (
            TOKYO.astype(str),
            NIGHT.astype(str),
            "c 2024-03-14 03:30 UTC+09:00 (usual 09:00 to 17:00)",
        ),
        (SPANS, pd.to_timedelta([76], "h"), "c 3.17 days (usual 30 minutes to 5 hours)"),
        (SPANS.astype(str), ["3 days 04:00"], "c 3 days 04:00 (usual 30 minutes to 5 hours)"),
        (HOURS.time, [dt.time(3)], "c 03:00:00 (usual 09:00 to 17:00)"),
        (
            [52.520011, 52.520013, 52.520019] * 9,
            [52.520042],
            "c 52.520042 (usual 52.520011 to 52.520019)",
        ),
        ([1234.5] * 9, [1200], "c 1,200 (usual 1,234.5)"),
        ([100_000] * 9, [100_000.4], "c 100,000.4 (usual 100,000)"),
        ([1.0] * 9, [1.0000001], "c 1.0000001 (usual 1)"),
        ([1.0, 2, 3] * 9, [10 / 3], "c 3.33333 (usual 1 to 3)"),
        ([1.0, 2, 3] * 9, [np.inf], "c inf (usual 1 to 3)"),
    ],
)
def test_a_reason_says_what_a_reader_can_check(seen, new, reason):
    lines = lines_of(explainer_of(pd.DataFrame({"c": seen})), pd.DataFrame({"c": new}))
    assert as_reasons(lines | {"effect": [1]}, 1).tolist() == [reason]


def test_a_column_has_one_usual_range_which_ignores_its_gaps():
    seen = [*np.arange(101) + 0.5, *[None] * 80]
    assert {text.partition("(")[2] for text in reasons(seen, [3, 40, 500])} == {"usual 10 to 90)"}


def test_a_value_never_prints_as_a_usual_one_that_it_is_not():
    rng = np.random.default_rng(0)
    for _ in range(40):
        usual = rng.uniform(-1, 1) * 10.0 ** rng.integers(-4, 10)
        value = usual * (1 + 10.0 ** -rng.integers(1, 11))
        (text,) = reasons([usual] * 3, [value])
        said = [
            float(n.replace(",", "")) for n in re.fullmatch(r"c (.+) \(usual (.+)\)", text).groups()
        ]
        assert said[0] - said[1] == pytest.approx(value - usual, rel=0.2, abs=0)


def test_a_name_of_two_levels_stays_one_name():
    X = pd.DataFrame({("amount", "sum"): [1.0, 2, 3] * 9, ("shop", ""): 1.0})
    lines = lines_of(explainer_of(X), X[2:3])
    assert lines["column"].tolist() == [("amount", "sum")]
    assert as_reasons(lines, 1).tolist() == ["amount sum 3 (usual 1 to 3)"]


def test_what_was_saved_without_shares_still_explains():
    explainer = explainer_of(X := pd.DataFrame({"c": ["Web"] * 9 + ["App"] * 5}))
    del vars(explainer.usual)["shares"]
    usual = blend_usual({"_usual_": explainer.usual})["_usual_"]
    saved = Explainer(explainer.steps, explainer.score, pickle.loads(pickle.dumps(usual)))
    assert as_reasons(lines_of(saved, X[-1:]), 1).tolist() == ["c App (usual Web)"]

"""A desk that is fitted to a dated log, as a team uses it."""

import numpy as np
import pandas as pd
import pytest
from helpers import ignoring
from numpy.testing import assert_allclose, assert_array_equal

from apu_sklearn import ReviewClassifier
from apu_sklearn.datasets import make_payment_log

pytestmark = [
    pytest.mark.usefixtures("rough_fits"),
    ignoring("cannot be told closely", "no better than chance", "little more than a guess"),
]
NOW, COLUMNS = "2024-01-22", ["time", "customer", "terminal", "amount", "chargeback"]


def payments():
    """Return four weeks in which all frauds are at terminal t17, and half are confirmed soon."""
    rng, d = np.random.default_rng(0), pd.DataFrame(make_payment_log(4, 300, random_state=0))
    d["terminal"] = pd.Series(rng.integers(120, size=len(d))).map("t{}".format)
    d.loc[rng.random(len(d)) < 0.12, "terminal"] = "t17"
    is_confirmed = (d.terminal == "t17") & (rng.random(len(d)) < 0.5)
    return d.assign(chargeback=(d.time + pd.Timedelta(days=3)).where(is_confirmed))[COLUMNS]


def fit(d):
    desk = ReviewClassifier(
        period="week", entities=["customer", "terminal"], value="amount", random_state=0
    )
    return desk.fit(d, d.chargeback.notna(), periods="time", confirmed_at="chargeback", now=NOW)


def test_nothing_from_now_on_changes_any_result():
    d = payments()
    then = d[d.time < NOW]
    first, second = (
        fit(d),
        fit(then.assign(chargeback=then.chargeback.where(then.chargeback < NOW))),
    )
    assert d.equals(payments())
    assert_allclose(first.chances_, second.chances_, atol=1e-6)
    assert_allclose(first.predict_proba(d), second.predict_proba(d), atol=1e-6)
    assert str(first.report()) == str(second.report())


def test_the_order_of_the_rows_changes_nothing():
    d = payments()
    shuffled = d.sample(frac=1, random_state=0)
    week = shuffled.index[shuffled.index // 300 == 2]
    assert_allclose(fit(shuffled).chances_[np.argsort(week)], fit(d).chances_, atol=1e-4)


def test_a_new_row_scores_the_same_alone_or_in_a_batch():
    d = payments()
    desk, new = fit(d), d[-6:].assign(customer=["c1", "c1", "c2", "unseen", "", None])
    batch = desk.predict_proba(new)
    assert_allclose(np.vstack([desk.predict_proba(new[i : i + 1]) for i in range(6)]), batch, 1e-4)
    assert_allclose(desk.predict_proba(new.to_dict("records")), batch, 1e-4)
    assert_allclose(desk.predict_proba(new.drop(columns="chargeback")), batch)
    assert np.isfinite(desk.predict_proba(new.drop(columns="time"))).all()
    strangers = (desk.predict_proba(new.assign(customer=name)) for name in ("unseen", None))
    assert_array_equal(*strangers)


def test_the_queue_has_values_and_reasons_and_skips_rows():
    d = payments()
    desk = fit(d)
    queue = desk.queue(10)
    assert_allclose(queue.expected_value, queue.chance * d.amount[queue.row])
    when = "(?:in this period|lately|over time)"
    wording = rf"terminal t17: \d+ confirmed cases {when}, where [\d.]+ would be usual"
    assert queue.reason.str.match(f".*{wording}").any()
    assert not desk.queue(60).reason.str.contains("no confirmed cases").any()
    skip = d.index.isin(queue.row[:5])
    rest = desk.queue(300, reasons=False, skip=skip)
    is_open = (d.index // 300 == 2) & ~(d.chargeback < NOW)
    assert sorted(rest.row) == list(d.index[is_open & ~skip])
    with pytest.raises(ValueError, match="skip has shape"):
        desk.queue(5, skip=skip[:300])
    assert 0 < desk.missed_value_.value < d.amount[is_open].sum()


def test_a_failed_fit_leaves_the_desk_as_it_was():
    d = payments()
    desk = fit(d)
    before = desk.predict_proba(d)
    with pytest.raises(ValueError, match="now="):
        desk.fit(
            d, d.chargeback.notna(), periods="time", confirmed_at="chargeback", now="2020-01-01"
        )
    assert_array_equal(desk.predict_proba(d), before)

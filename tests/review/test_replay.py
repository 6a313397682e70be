import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import ignoring
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.base import clone

from apu_sklearn import ReviewClassifier, datasets, replay
from apu_sklearn._review.replaying import closes
from apu_sklearn._review.replaying.closes import top_shares
from apu_sklearn._review.replaying.result import difference

pytestmark = [
    ignoring("cannot be told closely", "no better than chance", "are known"),
    pytest.mark.usefixtures("rough_fits"),
]
LOG = pd.DataFrame(datasets.make_payment_log(5, 900, random_state=0))
LOG["chargeback"] = LOG.chargeback.where(LOG.chargeback < LOG.time.max())
LOG["verdict"] = np.where(LOG.amount > LOG.amount.quantile(0.97), LOG.fraud, np.nan)
COLUMNS = ["terminal", "amount", "channel"]
DESK = ReviewClassifier(period="week", entities=["terminal"], value="amount", random_state=0)


def replayed(log=LOG, **options):
    known = {"periods": log.time, "confirmed_at": log.chargeback, "verdicts": log.verdict}
    options = {"budget": 30, "n_periods": 2, **known, **options}
    return replay(DESK, log[COLUMNS], log.chargeback.notna(), **options)


def test_a_replay_equals_separate_fits_to_the_table_as_it_stood(monkeypatch, capsys):
    tasks, fit_window = [], closes.fit_window
    monkeypatch.setattr(closes, "fit_window", lambda *a: tasks.append(a) or fit_window(*a))
    result = replayed(against={"$rules$": LOG.amount}, verbose=1)
    assert "period 2 of 2" in capsys.readouterr().out and len(tasks) < 3 + 4
    table = result.table.set_index(["period", "ranking"])
    is_hit = LOG.chargeback.notna() | (LOG.verdict == 1)
    for start, came in zip(result.confirmations.period, result.confirmations.came, strict=True):
        close = pd.Timestamp(start) + pd.Timedelta(days=7)
        then = LOG[LOG.time < close]
        dates = then.chargeback.where(then.chargeback < close)
        known = {"confirmed_at": dates, "verdicts": then.verdict.where(then.time < start)}
        desk = clone(DESK).fit(then[COLUMNS], dates.notna(), periods=then.time, now=close, **known)
        is_open = then[(then.time >= start) & dates.isna()]
        picks = {"model": desk.queue(30).index, "$rules$": is_open.amount.nlargest(30).index}
        for name, rows in picks.items():
            expected = is_hit[rows].sum(), LOG.amount[rows] @ is_hit[rows]
            assert_allclose(table.loc[(start, name), ["hits", "value"]].astype(float), expected)
        by_chance, hits = table.loc[start, "random"], is_hit[is_open.index]
        assert by_chance.hits == pytest.approx(30 * hits.mean())
        assert by_chance.hits_possible == min(hits.sum(), 30) and 0.3 < by_chance.arrived <= 1
        assert came == is_open.chargeback.notna().sum()

    totals = result.table.groupby("ranking").hits.sum()
    assert result.differences["trees"].value == pytest.approx(totals.trees - totals.model)
    said = str(pickle.loads(pickle.dumps(result)))
    assert f"would have had {totals.model:.0f} hits" in said and "undercount" in said
    lines = result.plot().get_lines()
    assert_allclose([line.get_ydata().sum() for line in lines], totals[table.index.unique(1)])


def test_later_rows_and_confirmations_do_not_move_an_earlier_ranking(monkeypatch):
    picks, replay_close = [], closes.replay_close

    def recording(*arguments):
        found = replay_close(*arguments)
        picks.append(np.array(list(found[0].picks.values())))
        return found

    monkeypatch.setattr("apu_sklearn._review.replay.replay_close", recording)
    close = pd.Timestamp(replayed(n_periods=1).table.period[0]) + pd.Timedelta(days=7)
    rng, is_later = np.random.default_rng(0), LOG.time >= close
    dates = LOG.chargeback.mask(LOG.chargeback >= close)
    dates = dates.mask(dates.isna() & (rng.random(len(LOG)) < 0.05), LOG.time.max())
    replayed(LOG.assign(amount=LOG.amount.mask(is_later, 1.0), chargeback=dates), n_periods=1)
    assert_allclose(*picks)


def test_with_unrelated_labels_and_no_dates_it_reports_chance_and_says_that_it_flatters():
    rng, month = np.random.default_rng(0), np.repeat([10, 11, 12, 1], 400)
    X, y = rng.normal(size=(1600, 2)), rng.random(1600) < 0.2
    with pytest.warns(UserWarning, match="flatters|turn of a year"):
        result = replay(ReviewClassifier(random_state=0), X, y, periods=month, budget=50)
    assert result.confirmations["period"].tolist() == [11, 12] and "flatters" in str(result)
    assert result.differences["random"].low < 0 < result.differences["random"].high
    assert np.isnan(result.table["value"]).all() and "no clear difference" in str(result)


def test_ties_share_the_last_reviews_and_a_gap_comes_last():
    assert top_shares(np.array([1, 5, np.nan, 1, 1, 0]), 3).tolist() == [
        2 / 3,
        1,
        0,
        2 / 3,
        2 / 3,
        0,
    ]


def test_a_difference_gets_the_wider_of_two_intervals():
    gaps = np.array([9.0, -4, 12, 3])
    ends = 4 * np.array(stats.ttest_1samp(gaps, 0).confidence_interval())
    assert_allclose(list(vars(difference(gaps, 4)).values()), [20, *ends])
    assert_allclose(list(vars(difference(gaps, 2500)).values()), [20, -78, 118], atol=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 0}, "budget must"),
        ({"against": LOG.amount}, "against must give a name"),
        ({"against": {"model": LOG.amount}}, "which is taken"),
        ({"against": {"ours": LOG.channel}}, r"against\['ours'\] holds .* at row 0"),
        ({"against": {"ours": [1, 2]}}, "has shape"),
        ({"periods": LOG.time[:1].repeat(len(LOG)).to_numpy()}, "no period to replay"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        replayed(**options)

import copy

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import may_warn, monthly_job
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score

from apu_sklearn import ReviewClassifier
from apu_sklearn.exceptions import AssumptionWarning

JOB = monthly_job()
BLANK = np.full(1000, np.nan)


@pytest.fixture(scope="module")
def fitted():
    return JOB.fit()


@pytest.fixture
def desk(fitted):
    return copy.deepcopy(fitted)


def auc(desk, job=JOB):
    return roc_auc_score(job.y[job.now], desk.chances_)


def kinds(desk):
    return [finding.kind for finding in desk.findings_]


def test_the_loop_finds_a_new_kind_and_passes_over_a_harmless_one():
    job = monthly_job((1500, 1500, 1500), new=0.03, harmless=0.03, share=0.02, rate=0.5)
    desk = job.fit()
    assert "new" in set(desk.queue(20)["picked_for"])
    # There are about 75 cases. Once they are found, one pick is as good as another.
    verdicts = job.review(desk, 20, rounds=4)
    assert np.sum(job.kind[verdicts == 0] == 3) < 0.35 * np.sum(job.kind[verdicts == 1] == 2)
    reviewed = job.kind[~np.isnan(job.review(desk, 20, verdicts=verdicts))]
    assert np.sum(reviewed == 2) > 0.7 * np.sum(job.kind == 2)
    assert desk.cases_.low <= job.y[job.now].sum() <= desk.cases_.high
    assert desk.cases_.low >= np.isin(reviewed, (1, 2)).sum()
    new, harmless = desk.predict_proba(job.X.iloc[:2].assign(a=0, b=[5, 0], c=[0, 5]))[:, 1]
    assert new > 0.7 and harmless < 0.2


def test_with_no_verdict_the_interval_is_wide_and_a_finding_says_why(desk):
    assert auc(desk) > 0.98 and desk.audited_cases_ is None
    assert desk.cases_.low < JOB.y[JOB.now].sum() < desk.cases_.high
    [finding] = desk.findings_
    assert finding.affects == ("counts",) and "verdicts" in finding.message


def test_a_queue_changes_nothing_and_ends_with_the_rows(desk):
    pd.testing.assert_frame_equal(desk.queue(5), desk.queue(20)[:5])
    verdicts = JOB.review(desk, 30)
    left = desk.queue(10_000, reasons=False)
    assert sorted(left["row"]) == list(np.flatnonzero(JOB.now & np.isnan(verdicts)))
    desk.update(np.where(JOB.now, JOB.y, np.nan))
    assert len(desk.queue(5)) == 0 and desk.cases_.high == JOB.y[JOB.now].sum()


def test_a_verdict_is_revised_by_an_update_and_withdrawn_by_a_fit(desk, fitted):
    verdicts = JOB.review(desk, 30)
    with may_warn("cannot be told"):
        assert desk.cases_.value > desk.update(1 - verdicts).cases_.value + 10
    assert desk.update(BLANK).report().periods[-1].reviewed == 30
    assert_allclose(desk.fit(JOB.X, JOB.confirmed, periods=JOB.month).chances_, fitted.chances_)


def test_the_table_is_the_only_state(desk):
    verdicts = JOB.review(desk, 20, rounds=2)
    again = JOB.fit(verdicts=verdicts)
    assert again.cases_.value == pytest.approx(desk.cases_.value, rel=0.1)


def test_rows_may_come_in_any_order_under_any_index():
    order = np.random.default_rng(0).permutation(1000)
    X = JOB.X.assign(month=JOB.month).iloc[order].rename(index="r{}".format)
    with may_warn("cannot be told"):
        desk = ReviewClassifier(random_state=0).fit(X, JOB.confirmed[order], periods="month")
    queue = desk.queue(20)
    assert list(queue.index) == list(X.index[queue["row"]]) and JOB.y[order][queue["row"]].all()
    assert list(desk.feature_names_in_) == list(JOB.X)
    assert_array_equal(desk.predict(X), desk.predict(X.drop(columns="month")))


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_other_frames_give_the_same_queue_in_their_own_kind(convert, fitted):
    X = convert(JOB.X)
    queue = JOB.fit(X).queue(10)
    assert type(queue) is type(X)
    assert_array_equal(queue["row"], fitted.queue(10)["row"])


@pytest.mark.parametrize("form", ["array", "sparse", "text"])
def test_arrays_and_documents_give_a_dict(form):
    X, rng = JOB.X[["a", "b", "c"]].to_numpy(), np.random.default_rng(0)
    words = np.array(["pay", "card", "late", "gift", "box", "mail", "shop", "cash"])
    text = [" ".join([*rng.choice(words, 5), "urgent" * int(y)]) for y in JOB.y]
    queue = JOB.fit({"array": X, "sparse": sparse.csr_matrix(X), "text": text}[form]).queue(20)
    assert isinstance(queue, dict) and JOB.y[queue["row"]].all()


def test_periods_of_unequal_size_with_gaps_and_with_no_positive():
    job = monthly_job((600, 20, 90, 300, 400))
    job.confirmed[job.month == 2] = False
    assert auc(job.fit(periods=np.array([1, 2, 7, 8, 20])[job.month]), job) > 0.97


def test_verdicts_serve_without_any_confirmation():
    job = monthly_job(rate=0)
    verdicts = np.where(~job.now & (job.X.a > 1), job.y, np.nan)
    assert auc(job.fit(verdicts=verdicts), job) > 0.97


def test_one_period_is_a_plain_pu_model():
    X, y, confirmed = JOB.X[:500], JOB.y[:500], JOB.confirmed[:500]
    with may_warn("cannot be told"):
        desk = ReviewClassifier(confirmation_rate=0.5, random_state=0).fit(X, confirmed)
    assert y[desk.queue(10)["row"]].all() and not confirmed[desk.queue(500)["row"]].any()
    assert desk.cases_.low <= y.sum() <= desk.cases_.high
    assert np.mean(desk.predict(JOB.X[500:]) == JOB.y[500:]) > 0.97


def test_groups_keep_near_copies_from_passing_for_signal():
    rng, groups = np.random.default_rng(0), np.arange(900) // 6
    X = rng.normal(size=(150, 6))[groups] + rng.normal(0, 0.01, (900, 6))
    y = (rng.random(150) < 0.2)[groups]
    with may_warn("cannot be told|no better than chance"):
        leaky, apart = (
            ReviewClassifier(random_state=0).fit(X, y, groups=g) for g in (None, groups)
        )
    assert roc_auc_score(y, leaky.chances_) > 0.9 > 0.7 > roc_auc_score(y, apart.chances_)


def test_a_column_that_dates_the_rows_does_not_fill_the_queue():
    X = JOB.X.assign(counter=np.linspace(0, 1, 1000))
    with pytest.warns(AssumptionWarning, match="'counter' mostly tell a row's period"):
        desk = JOB.fit(X)
    assert JOB.y[desk.queue(25)["row"]].all()


def test_empty_rows_change_nothing(fitted):
    padded = (pd.Series(v).reindex(range(1050)) for v in (JOB.confirmed, JOB.month))
    with may_warn("cannot be told"):
        desk = ReviewClassifier(random_state=0)
        desk.fit(JOB.X.reindex(range(1050)), next(padded), periods=next(padded))
    assert_allclose(desk.chances_, fitted.chances_)


def test_a_stated_rate_is_used_and_checked_against_the_verdicts():
    job = monthly_job((1500, 1500, 500), rate=0.7)
    verdicts = np.where((job.month < 2) & (job.X.a > 4.5), job.y, np.nan)
    learnt = job.fit(verdicts=verdicts).confirmation_rate_
    assert 0.55 < learnt.low < 0.7 < learnt.high < 0.85
    with pytest.warns(AssumptionWarning, match="stated confirmation_rate is 10%"):
        desk = job.fit(params={"confirmation_rate": 0.1}, verdicts=verdicts)
    assert desk.confirmation_rate_.value == 0.1


def test_an_audit_counts_without_the_model(desk):
    verdicts, chances = JOB.review(desk, 20), BLANK.copy()
    audit = desk.audit(100, random_state=0)
    assert np.isnan(verdicts[audit["row"]]).all() and audit["row"].is_unique
    verdicts[audit["row"]], chances[audit["row"]] = JOB.y[audit["row"]], audit["draw_chance"]
    for model in (
        desk.update(verdicts, draw_chances=chances),
        JOB.fit(verdicts=verdicts, draw_chances=chances),
    ):
        assert model.audited_cases_.low <= JOB.y[JOB.now].sum() <= model.audited_cases_.high


def test_verbose_shows_progress(capsys):
    JOB.fit(params={"verbose": 1})
    assert "scoring window 2 of 2" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": JOB.confirmed[1:]}, "y has shape .* 1000 rows"),
        ({"periods": JOB.month[1:]}, "periods has shape"),
        ({"verdicts": BLANK[1:]}, "verdicts has shape"),
        ({"groups": [1, 2]}, "groups has shape"),
        ({"periods": np.r_[np.nan, JOB.month[1:]]}, "periods has a gap at row 0"),
        ({"periods": "day"}, "periods='day' is not the name of a column"),
        ({"y": pd.Series(JOB.confirmed)[::-1]}, "index of y is not that of X"),
        ({"verdicts": ["maybe"] * 1000}, "verdicts holds 'maybe'"),
        ({"draw_chances": np.full(1000, 2)}, "draw_chances holds 2"),
        ({"y": np.zeros(1000)}, "no known positive"),
    ],
)
def test_bad_input_names_the_argument_and_leaves_no_model(options, message):
    desk = ReviewClassifier()
    with pytest.raises(ValueError, match=message):
        desk.fit(JOB.X, **{"y": JOB.confirmed, "periods": JOB.month, **options})
    with pytest.raises(NotFittedError):
        desk.queue(1)


def test_a_failed_update_leaves_the_model_as_it_was(desk):
    JOB.review(desk, 10)
    before = desk.queue(10)
    with pytest.raises(ValueError, match="verdicts holds 2"):
        desk.update(np.full(1000, 2))
    pd.testing.assert_frame_equal(desk.queue(10), before)


def test_a_table_that_still_holds_its_labels_is_refused_and_counts_print_whole(desk):
    X = JOB.X.assign(confirmed=JOB.confirmed)
    with pytest.raises(ValueError, match="column 'confirmed', which is y itself"):
        clone(desk).fit(X, X.confirmed, periods=JOB.month)
    assert str(desk.cases_) == "{:.0f}  [{:.0f}, {:.0f}]".format(*vars(desk.cases_).values())


def test_reviews_that_all_hit_draw_a_finding_until_the_hits_thin_out(desk):
    verdicts = JOB.review(desk, 25)
    assert np.nanmean(verdicts) == 1 and "saturated" in kinds(desk)
    JOB.review(desk, 60, verdicts=verdicts)
    assert "saturated" not in kinds(desk)


@pytest.mark.usefixtures("rough_fits")
def test_a_tiny_period_is_not_warned_of_as_zero_to_zero():
    with may_warn("has only 3 row"):
        desk = monthly_job((500, 3), seed=1).fit()
    assert desk.cases_.high <= 3 and not any("0 to 0" in str(found) for found in desk.findings_)

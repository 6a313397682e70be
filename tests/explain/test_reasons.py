import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import PRIORS, gaussian_task, ignoring, monthly_job, sets_of
from numpy.testing import assert_allclose
from scipy import sparse

from apu_sklearn import AutoAPUClassifier, ReviewClassifier
from apu_sklearn._explain.reasons import Explainer
from apu_sklearn._explain.usual import find_usual
from apu_sklearn.preprocessing import TableEncoder
from apu_sklearn.preprocessing._encoder import steps_of

WORDS = ["please", "send", "the", "parcel", "soon", "thanks", "for", "your", "help", "today"]


def planted(cause, n=1000):
    """Four columns of noise, one of which gives the cases away."""
    rng = np.random.default_rng(0)
    y = rng.random(n) < 0.15
    on = {name: y & (name == cause) for name in ("amount", "channel", "opened", "note")}
    hours = 24 * rng.integers(0, 90, n) + np.where(on["opened"], 3, rng.integers(9, 18, n))
    X = {
        "amount": np.round(rng.uniform(10, 240, n) + 4000 * on["amount"]),
        "channel": np.where(on["channel"], "Phone", rng.choice(["Web", "Web", "Shop"], n)),
        "opened": pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h"),
        "note": [" ".join([*rng.choice(WORDS, 6), *["voucher"] * int(k)]) for k in on["note"]],
    }
    return pd.DataFrame(X, 5000 + np.arange(n)), y


@ignoring("number of cases cannot be told closely")
@pytest.mark.parametrize(
    ("cause", "pattern"),
    [
        ("amount", r"amount 4,\d{3} \(usual \d\d to 2\d0\)"),
        ("channel", r"channel Phone \(in 1\d% of rows, most are Web\)"),
        ("opened", r"opened 2024-\d\d-\d\d 03:00 \(usual 09:00 to 1[67]:00\)"),
        ("note", 'note "voucher"'),
    ],
)
def test_the_first_reason_is_the_planted_cause(cause, pattern):
    X, y = planted(cause)
    is_new = np.arange(len(y)) >= 600
    confirmed = y & ~is_new & (np.arange(len(y)) % 2 == 0)
    desk = ReviewClassifier(confirmation_rate=0.5, random_state=0).fit(X, confirmed, periods=is_new)
    assert desk.queue(30).reason.str.match(pattern).mean() >= 0.9
    blend = AutoAPUClassifier(cv=2, random_state=0).fit(X[confirmed], X[~is_new], X[is_new])
    for model in (desk, blend):
        lines = model.explain(cases := X[y & is_new], n=1)
        assert list(lines) == ["row", "column", "value", "usual", "effect"]
        assert lines.index.equals(cases.index) and (lines.column == cause).mean() >= 0.9


def test_the_effects_of_a_linear_score_are_its_terms():
    X = np.random.default_rng(0).normal(size=(201, 4))
    encoder, slopes = TableEncoder().fit(X), np.array([2.0, -1, 0.5, 0])
    usual = find_usual(X, np.zeros(201), 0, steps_of(encoder).outputs())
    lines = Explainer(steps_of(encoder), lambda Z: Z @ slopes, usual).explain(X, None, 9)
    terms = (X - np.median(X, axis=0)) * slopes
    assert_allclose(lines["effect"], -np.sort(-terms).ravel(), atol=1e-12)
    assert_allclose(lines["effect"], terms[lines["row"], lines["column"]], atol=1e-12)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, pl.DataFrame])
@pytest.mark.usefixtures("rough_fits")
def test_every_form_of_table_is_explained(form):
    task = gaussian_task(100)
    model = AutoAPUClassifier(**PRIORS, cv=2, random_state=0).fit(*map(form, sets_of(task)))
    lines = model.explain(form(np.array([[0, 4.5, 0]])), n=2)
    assert (str(lines["column"][0])[-1], lines["value"][0], len(lines["row"])) == ("1", "4.5", 2)
    with pytest.raises(ValueError, match="n must"):
        model.explain(form(task.P), n=0)


def test_a_gap_is_a_reason_and_the_queue_agrees_with_explain():
    job = monthly_job()
    X = job.X.assign(a=job.X.a.mask(job.y))
    desk = job.fit(X)
    queue = desk.queue(5)
    assert queue.reason.str.startswith("a empty (in ").all()
    assert desk.explain(X.iloc[queue.row], n=1).value.tolist() == ["empty"] * 5
    assert desk.encoder_.output_to_input_["a_missing"] == "a"

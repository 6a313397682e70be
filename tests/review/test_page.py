import pickle
import re
import sys
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from helpers import monthly_job

from apu_sklearn._review.report.summarise import expected_finds, share_on_top

MARKUP = '<img src=x>"$a_$&'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, text):
        if self.tags[-1:] != ["style"] and text.strip():
            self.texts.append(text.strip())


@pytest.fixture(scope="module")
def reviewed():
    job = monthly_job((600, 600, 600), new=0.06)
    X = job.X.drop(columns="b").assign(**{MARKUP: np.where(job.kind == 2, "<script>", "plain")})
    periods = pd.Series(pd.Categorical.from_codes(job.month, ["a", "二月", MARKUP], ordered=True))
    desk = job.fit(X, periods=periods)
    return job, job.review(desk, 40), desk


def test_the_data_is_the_tables_own(reviewed):
    job, verdicts, desk = reviewed
    report = pickle.loads(pickle.dumps(desk.report()))
    table = pd.DataFrame(report.periods)
    assert table.confirmed.tolist() == np.bincount(job.month, job.confirmed).tolist()
    assert (table.reviewed.tolist(), table.found.sum()) == ([0, 0, 40], np.nansum(verdicts))
    for period, truth in zip(report.periods, np.bincount(job.month, job.y), strict=True):
        assert period.cases.low <= truth <= period.cases.high
    (trial,) = report.backtest
    assert (trial.first, trial.confirmed) == ("二月", table.confirmed[1]) and trial.model > 0.7


def test_the_page_gives_the_reports_figures_in_order(reviewed, tmp_path):
    report = reviewed[2].report()
    html = report.to_html(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text("utf-8") == html
    text, now, (kind,) = " ".join(Page(html).texts), report.periods[-1], report.kinds
    cases, found = now.cases, np.interp(100, *report.outlook.values())
    expected = [
        f"about {cases.value:.0f} cases in 600 rows (95% range {cases.low:.0f} to {cases.high:.0f}",
        f"40 reviews found {now.found} cases",
        f"about {cases.value - now.found:.0f} missed",
        f"{len(kind.rows)} rows, against none expected.",
        f"{kind.positives} cases among {kind.reviewed}",
        f"had put {report.backtest[0].model:.0%} in",
    ]
    for said in (text, str(report)):
        places = [said.index(words) for words in expected]
        assert f"100 reviews should find about {found:.0f} cases" in said
        assert places == sorted(places) and not re.search(r"prior|U_t[er]|\bPU\b", said)
    assert text.index(report.queue["reason"][0]) > text.index("To keep in mind")


def test_the_users_markup_stays_text_and_nothing_is_loaded(reviewed):
    report = reviewed[2].report()
    page = Page(html := report.to_html())
    assert not {"script", "img", "link"} & set(page.tags) and "http" not in html
    assert f"{MARKUP} is <script>" in page.texts or f"{MARKUP} is not plain" in page.texts
    assert any(
        text.startswith(MARKUP[:7])
        for text in Page(html.split("<figure")[1].split("</figure")[0]).texts
    )
    framed = Page(report._repr_html_())
    assert framed.tags == ["iframe"] and dict(framed.attributes)["srcdoc"].strip() == html.strip()


def test_a_first_period_says_what_it_cannot_tell():
    job = monthly_job()
    text = " ".join(Page(job.fit(periods=None).report().to_html()).texts)
    for words in (
        "cannot tell closely how many",
        "cannot tell whether anything",
        "cannot tell yet",
    ):
        assert words in text


def test_the_page_stays_small_for_many_periods(reviewed):
    report = reviewed[2].report()
    assert len(replace(report, periods=report.periods * 400).to_html().encode()) < 150_000


def test_without_the_extra_the_words_still_work(reviewed, monkeypatch):
    monkeypatch.setitem(sys.modules, "jinja2", None)
    report = reviewed[2].report()
    with pytest.raises(ImportError, match=r"\[report\]"):
        report.to_html()
    assert report._repr_html_() is None and "40 reviews" in repr(report)


def test_a_constant_score_does_as_well_as_chance_and_the_outlook_adds_the_chances():
    weights, is_case = np.full(100, 0.01), np.arange(100) >= 80
    assert share_on_top(np.zeros(100), weights, is_case) == pytest.approx(0.1)
    assert share_on_top(np.arange(100), weights, is_case) == pytest.approx(0.5)
    assert expected_finds(np.array([0.25, 0.5]))["cases"].tolist() == [0, 0.25, 0.75]

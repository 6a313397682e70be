"""The page of reports that are built by hand: its words, its file, and its looks in a browser."""

import errno
import html
import json
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from apu_sklearn import Estimate, Finding, Report
from apu_sklearn._review.report import charts
from apu_sklearn._review.report.summary import BacktestResult, Kind, Period

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
MARKUP = '<img src=x>"$a_$&'
RULE = "country is MT"


def period(name, cases, rows=1000, spread=0.1, audit=None):
    estimate = Estimate(cases, cases * (1 - spread), cases * (1 + spread))
    return Period(name, rows, cases // 4, cases // 2, cases // 5, estimate, audit)


def report_of(*periods, **fields):
    queue = {
        "label": np.array([7, 8, 9]),
        "chance": np.array([0.08, 0.3, 0.95]),
        "picked_for": np.array(["new", "new", "likely"]),
        "kind": np.array([RULE, "", ""]),
        "reason": np.array(["first", "second", "third"]),
    }
    outlook = {"reviews": np.array([0, 100, 300]), "cases": np.array([0, 20.0, 30])}
    periods = list(periods) or [period("May", 100), period("June", 100)]
    return replace(Report(periods, [], [], [], periods[-1].audited_cases, outlook, queue), **fields)


def text_of(report):
    body = report.to_html().partition("<body>")[2]
    return html.unescape(" ".join(re.sub("<[^>]*>", " ", body).split()))


def crowded(name="{}-{:02}".format, n=24, rule=RULE):
    """Counts of five digits, and every part that a page can have."""
    audits = [
        Estimate(c, c - 9000, c + 14_000) if i % 3 == 2 else None
        for i, c in enumerate(range(40_000, 99_000, 900))
    ]
    periods = [
        period(name(2024 + i // 12, 1 + i % 12), 41_000 + 1500 * i, 1_234_567, 0.12, audits[i])
        for i in range(n)
    ]
    rows, ages, plain = np.arange(12_345), np.arange(9), report_of()
    share = 1 - 0.9 * 0.6**ages
    return report_of(
        *periods,
        kinds=[
            Kind(rule, rows, 210.0, 40, 32, "cases", 10_500.0, 10_300),
            Kind("amount is over 4,000", rows, 0.0, 1, 1, "unreviewed", 9.0, 2),
            Kind("channel is partner", rows, 5000.0, 9, 0, "harmless", 0.4),
        ],
        backtest=[BacktestResult(periods[0].name, periods[1].name, 12_345, 0.81, 0.74, 0.1)],
        findings=[Finding("date", f"The values of {rule} mostly tell a row's period.")],
        outlook={"reviews": np.array([0, 100, 9000, 45_000]), "cases": np.array([0, 95, 7e3, 2e4])},
        queue=plain.queue
        | {
            "label": np.array([10**17, name(2024, 1), 9], object),
            "kind": np.array([rule, "", ""]),
            "reason": np.array([f"{rule}; amount 4,165 (usual 12 to 240)"] * 3),
            "expected_value": np.array([1_234_567.0, 80, 3.5]),
        },
        value_column=rule.partition(" ")[0],
        found_value=12_345_678.0,
        missed_value=Estimate(23_456_789, 12_000_000, 45_000_000),
        delays={"age": ages, "share": share, "low": 0.8 * share, "high": share**0.7},
        period="month",
    )


def long_name(year, month):
    return f"Northern_region_accounting_period_{year}_{month}"


@pytest.mark.parametrize(
    ("periods", "opening"),
    [
        (
            [("May", 100), ("June", 150)],
            "Things are getting worse. About 15% of rows are cases, against 10% in May.",
        ),
        (
            [("May", 150), ("June", 50)],
            "Things are getting better. About 5% of rows are cases, against 15% in May.",
        ),
        ([("May", 100), ("June", 115)], "There is no clear change."),
        ([("May", 100), ("June", 30, 300)], "There is no clear change."),
        (
            [(1, 40), (2, 50), (3, 60), (4, 70)],
            "got worse. About 7.0% of rows are cases, against 5.0% in the 3 periods before.",
        ),
        ([("May", 100, 1000, 0.5), ("June", 150)], "We cannot tell whether things are getting"),
        ([("June", 100)], "We cannot tell whether things are getting better or worse."),
    ],
)
def test_the_report_opens_with_the_trend_that_the_intervals_allow(periods, opening):
    report = report_of(*(period(*fields) for fields in periods))
    assert opening in str(report).splitlines()[1]
    assert text_of(report).index(opening) < 45


def test_a_run_of_hits_is_no_good_news():
    report = report_of(period("May", 150), period("June", 50), findings=[Finding("saturated", "")])
    text = text_of(report)
    assert "We cannot tell whether things" in text and "may be many more" in text
    assert "found nothing" not in text and "Review a random sample" in text


def test_the_money_and_each_kinds_next_step_come_before_the_first_chart():
    opening = text_of(crowded()).partition("Cases by month")[0]
    for words in (
        "about 23,456,789 in country (95% range 12,000,000 to 45,000,000)",
        "Those found add up to 12,345,678",
        f"Review 10,300 more of these, which are mostly cases: {RULE}",
        "Review 2 more of these, to tell if they are cases: amount is over 4,000",
        "Leave these, which are mostly harmless: channel is partner",
    ):
        assert words in opening
    assert "At stake" not in text_of(report_of())


def test_an_audit_leads_only_where_it_contradicts_the_model():
    agreeing, clashing = (
        report_of(period("May", 100), period("June", 100, audit=Estimate(c, c - 30, c + 30)))
        for c in (110, 300)
    )
    assert "It agrees, with about 110 cases" in text_of(agreeing)
    text = text_of(clashing)
    assert text.startswith("Review report: June The random audit contradicts the model.")
    assert "That leaves about 255 missed" in text and "getting worse." not in text
    assert re.findall(r"about (\d+) cases", text.partition("What to do")[0]) == ["300"]
    assert "June 1,000 25 20 100 90 to 110 300 270 to 330 May" in text


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ((1.6, 1.1, 2.4), "Things are getting worse."),
        ((1.0, 0.8, 1.3), "There is no clear change."),
        ((1.1, 0.8, 1.7), "may be 0.8 to 1.7 times as much. What would settle it: more reviews"),
    ],
)
def test_the_trend_goes_by_the_ratio_of_the_two_counts(change, words):
    periods = period("May", 100, spread=0.6), period("June", 110, spread=0.6)
    assert words in str(report_of(*periods, changes={1: Estimate(*change)}))


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"audit_progress": (5, 100)}, "only 5 of its 100 answers"),
        ({"unaudited_cases": Estimate(40, 10, 120)}, "It has raised it a lot"),
        ({"audited_cases": Estimate(400, 60, 900)}, "too small to confirm or refute"),
    ],
)
def test_an_audit_agrees_only_if_it_does(fields, words):
    text = str(report_of(period("June", 100, audit=Estimate(105, 70, 150)), **fields))
    assert words in text and "agrees" not in text


def test_the_page_says_what_it_cannot_know_and_counts_no_case_twice():
    first = replace(period("June", 100), both=5)
    text = str(report_of(first, missed_value=Estimate(777, 555, 999), is_running=True))
    assert "(still running)" in text and "1,000 rows so far" in text and "777" not in text
    assert "5 of them among those" in text and "about 60 missed" in text


def test_the_chart_puts_each_count_at_its_height_and_labels_six_periods():
    chart = charts.cases([period("June", 100, audit=Estimate(150, 50, 200))])
    heights = {
        name: {2 * (100 - float(y)) for y in re.findall(r",([\d.]+)", path)}
        for name, path in chart.paths.items()
    }
    assert chart.ticks == ["0", "50", "100", "150", "200"]
    assert (heights["found"], heights["range"]) == ({25, 45}, {90, 110})
    assert (heights["audit"], heights["audit dot"]) == ({50, 200}, {150})
    labels = charts.cases(crowded(n=6).periods).labels
    assert [label.text for label in labels if label.is_main] == [f"2024-0{m}" for m in range(1, 7)]


def test_a_row_picked_to_learn_says_so_and_names_its_kind():
    report = report_of()
    assert (
        f"7 8% picked to learn about the group {RULE} first "
        "8 30% picked to learn about rows like it second 9 95% third"
    ) in text_of(report)
    del report.queue["kind"]
    assert "7 8% picked to learn about rows like it first" in text_of(report)


def test_the_delays_are_said_and_an_interval_has_one_name():
    text = text_of(crowded())
    assert "About 10% of the confirmations come by the end of a case's own month" in text
    assert "93% by 5 months after that" in text and not re.search("likely|in all", text)


def test_the_reader_gets_a_findings_plain_words():
    finding = Finding(
        "confirmation_rate", "confirmation_rate is too high.", plain="It is too high."
    )
    report = report_of(findings=[finding])
    for text in (text_of(report), str(report)):
        assert "It is too high." in text and "confirmation_rate" not in text
    assert str(finding) == "confirmation_rate is too high."


def test_markup_stays_text_in_every_part():
    page = crowded(lambda *_: MARKUP, rule=MARKUP.replace(" ", "/")).to_html()
    assert "<img" not in page and page.count("&lt;img/src=x&gt;") >= 5


def test_pages_from_several_threads_are_those_from_one():
    reports = [crowded(n=n) for n in range(2, 5)]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(Report.to_html, reports)) == list(map(Report.to_html, reports))


def test_a_failed_write_keeps_the_page_that_was_there(tmp_path, monkeypatch):
    (path := tmp_path / "page.html").write_text("May")

    def fill_the_disk(self, text, encoding):
        self.write_bytes(text[:9].encode())
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_text", fill_the_disk)
    with pytest.raises(OSError, match=r"No space.*page\.html"):
        report_of().to_html(path)
    assert path.read_text() == "May" and list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_a_new_page_keeps_the_old_ones_link_and_mode(tmp_path):
    (path := tmp_path / "page.html").touch(0o600)
    (link := tmp_path / "latest.html").symlink_to(path)
    assert report_of().to_html(link) == path.read_text("utf-8")
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600


# Lists, for each frame, the text that is cut off, spills from its cell, overlaps or is too faint.
INSPECT = """
const light = colour => {
  const [r, g, b] = colour.match(/[\\d.]+/g).map(v => ((v / 255 + 0.055) / 1.055) ** 2.4);
  return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
};
const paper = e => {
  const colour = getComputedStyle(e).backgroundColor;
  return colour.startsWith("rgba") ? paper(e.parentElement) : colour;
};
function inspect(frame) {
  const page = frame.contentDocument, width = page.documentElement.clientWidth;
  const faults = page.documentElement.scrollWidth > width ? ["scrolls"] : [], boxes = [];
  const texts = page.createTreeWalker(page.body, NodeFilter.SHOW_TEXT), range = page.createRange();
  while (texts.nextNode()) {
    const text = texts.currentNode.data.trim(), owner = texts.currentNode.parentElement;
    range.selectNode(texts.currentNode);
    const lines = text ? [...range.getClientRects()] : [];
    const cell = (owner.closest("td, th") ?? page.documentElement).getBoundingClientRect();
    const contrast = light(getComputedStyle(owner).color) / light(paper(owner));
    if (Math.max(contrast, 1 / contrast) < 4.5) faults.push("faint: " + text);
    const isFigure = owner.matches("td + td, td small") && /^[\\d,.% to]+$/.test(text);
    if ((isFigure || owner.matches("th")) && lines.length > text.split(" ").length)
      faults.push("broken: " + text);
    for (const a of lines) {
      if (a.left < cell.left - 1 || a.right > cell.right + 1) faults.push("spills: " + text);
      const meets = b => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
      if (boxes.some(meets)) faults.push("overlaps: " + text);
    }
    boxes.push(...lines);
  }
  return {width, faults, lines: boxes.length, paper: paper(page.body)};
}
onload = () => document.body.textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(inspect));
"""


@pytest.mark.skipif(BROWSER is None, reason="needs chromium on PATH")
def test_in_a_browser_nothing_overflows_overlaps_or_is_faint(tmp_path):
    reports = [
        crowded(),
        crowded(n=6),
        crowded(long_name, rule=f"{'long_name_' * 6} is {'W' * 60}"),
    ]
    # 660 pixels is about a printed page, and the least that gets the wide layout.
    screens = [(375, "light"), (375, "dark"), (660, "light"), (1280, "light")]
    frames = "".join(
        f'<iframe style="width: {width}px; color-scheme: {scheme}" srcdoc="{page}"></iframe>'
        for page in (html.escape(report.to_html()) for report in reports)
        for width, scheme in screens
    )
    path = tmp_path / "frames.html"
    path.write_text(
        f'<!doctype html><meta charset="utf-8"><script>{INSPECT}</script>{frames}', "utf-8"
    )
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync hide-scrollbars dump-dom"
    # Chromium refuses to start as root with its sandbox.
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [BROWSER, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path}/new"]
    shown = subprocess.run([*command, path.as_uri()], capture_output=True, check=True, timeout=300)
    found = json.loads(
        html.unescape(re.search("<body>(.*)</body>", shown.stdout.decode(), re.S)[1])
    )
    assert [frame["faults"] for frame in found] == [[]] * 12
    assert [frame["width"] for frame in found] == [width for width, _ in screens] * 3
    assert min(frame["lines"] for frame in found) > 100 and found[0]["paper"] != found[1]["paper"]

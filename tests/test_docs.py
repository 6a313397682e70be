import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ignoring
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import HashingVectorizer

import apu_sklearn as apu

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.S | re.M)
PAGES = [page for page in sorted(ROOT.glob("docs/*.md")) if BLOCK.search(page.read_text("utf-8"))]
README = (ROOT / "README.md").read_text("utf-8")
OUTPUT, DEMO = re.findall(r"^```text\n(.*?)^```", README, re.S | re.M)
# Rough fits may learn too little.
pytestmark = ignoring("cannot be told closely", "model is constant")


@pytest.fixture
def in_a_clone(monkeypatch, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "examples")


def assert_printed(printed, shown):
    """Rounding can change a model's choices, and so move an error by some points."""
    number = r"\d+(?![\d,)])"
    assert re.sub(number, "#", printed).split() == re.sub(number, "#", shown).split()
    found, wanted = (list(map(int, re.findall(number, text))) for text in (printed, shown))
    assert_allclose(found, wanted, atol=8)


def run_page(page):
    # Some of the pages' models have no random_state.
    np.random.seed(0)  # noqa: NPY002
    names = {"__name__": "__main__"}
    exec(compile("\n".join(BLOCK.findall(page.read_text("utf-8"))), page.name, "exec"), names)
    return names


def test_the_first_command_prints_what_the_readme_shows(in_a_clone, capsys):
    runpy.run_path("examples/quickstart.py", run_name="__main__")
    assert_printed(capsys.readouterr().out, DEMO)
    assert Path("digits_shift.png").read_bytes().startswith(b"\x89PNG")


def test_the_readme_shows_what_its_code_prints(capsys):
    names = run_page(ROOT / "README.md")
    assert_printed(capsys.readouterr().out, OUTPUT)
    task = names["task"]
    assert np.mean(names["search"].predict(task.X_test) == task.y_test) > 0.7
    assert np.mean((names["weights"] < 0.5) == task.y_tr) > 0.9


@pytest.mark.usefixtures("rough_fits")
def test_the_payments_demo_writes_its_page(in_a_clone, capsys):
    runpy.run_path("examples/payments.py", run_name="__main__")
    assert "This week has 81 frauds" in capsys.readouterr().out
    assert re.search(r"terminal t\d+: ", Path("report.html").read_text("utf-8"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.usefixtures("rough_fits")
def test_the_code_of_each_page_runs(page, in_a_clone):
    assert len(run_page(page)) > 2


@pytest.mark.usefixtures("rough_fits")
@pytest.mark.filterwarnings("ignore::apu_sklearn.exceptions.AssumptionWarning")
def test_the_applications_find_the_new_positives():
    recipes, rng = run_page(ROOT / "docs" / "applications.md"), np.random.default_rng(0)
    is_new = np.arange(800) >= 500
    y = rng.random(800) < np.where(is_new, 0.3, 0.15)
    known, kind = y & ~is_new & (rng.random(800) < 0.6), y * (1 + is_new)
    table = pd.DataFrame(rng.normal(5 * np.eye(3)[kind]), columns=(columns := ["a", "b", "c"]))
    table["text"] = [" ".join(f"w{w}" for w in 20 * k + rng.integers(20, size=8)) for k in kind]
    table = table.assign(reported=known, surveyed=known, confirmed=known, field=np.arange(800) // 2)
    new = table[is_new]

    embed = HashingVectorizer(n_features=64).transform
    texts = table.text[known], table.text[~known & ~is_new], new.text
    for predicted in (
        recipes["spam_filter"](table.assign(year=2022 + is_new)).predict(new.text),
        recipes["crop_map"](table.assign(year=2014 + is_new), columns).predict(new[columns]),
        recipes["fit_on_embeddings"](lambda rows: embed(rows).toarray(), *texts)(new.text),
    ):
        assert np.mean(predicted == y[is_new]) > 0.85
    share, _ = recipes["prevalence"](table.assign(month=7 + 2 * is_new), columns)
    assert share == pytest.approx(0.3, abs=0.1)


def test_every_public_name_has_an_example():
    for name in apu.__all__:
        public = getattr(apu, name)
        members = [getattr(public, n) for n in getattr(public, "__all__", ())] or [public]
        assert all(">>>" in member.__doc__ for member in members), name

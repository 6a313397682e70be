import re
import runpy
import shutil
from pathlib import Path

import pytest
from helpers import ignoring
from numpy.testing import assert_allclose

import apu_sklearn as apu

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.S | re.M)
PAGES = [page for page in sorted(ROOT.glob("docs/*.md")) if BLOCK.search(page.read_text("utf-8"))]
README = (ROOT / "README.md").read_text("utf-8")
DEMO, *OUTPUTS = re.findall(r"^```text\n(.*?)^```", README, re.S | re.M)
# The pages show what a warning looks like.
pytestmark = ignoring("cannot be told closely", "model is constant")


@pytest.fixture
def in_a_clone(monkeypatch, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "examples")


def assert_printed(printed, shown):
    """Rounding can change a tree's split, and so a few picks; most of all an interval's top."""
    number, top = r"(?<![\d-])\d+(?![\d-])", r"\d+(?=[)\]])"
    assert re.sub(number, "#", printed).split() == re.sub(number, "#", shown).split()
    for pattern, tolerance in ((number + r"(?![)\]])", 0.15), (top, 0.5)):
        found, wanted = (list(map(int, re.findall(pattern, text))) for text in (printed, shown))
        assert_allclose(found, wanted, rtol=tolerance, atol=2)


def test_the_first_command_prints_what_the_readme_shows(in_a_clone, capsys):
    runpy.run_path("examples/quickstart.py", run_name="__main__")
    assert_printed(capsys.readouterr().out, DEMO)
    assert re.search(r"terminal t\d+: ", Path("report.html").read_text("utf-8"))


@pytest.mark.parametrize("block", range(len(OUTPUTS)))
def test_the_readme_shows_what_its_code_prints(block, in_a_clone, capsys):
    exec(BLOCK.findall(README)[block], {})
    assert_printed(capsys.readouterr().out, OUTPUTS[block])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.usefixtures("rough_fits")
def test_the_code_of_each_page_runs(page, in_a_clone):
    code = "\n".join(BLOCK.findall(page.read_text("utf-8")))
    names = {"__name__": "__main__"}
    exec(compile(code, page.name, "exec"), names)
    assert len(names) > 2


def test_every_public_name_has_an_example():
    for name in apu.__all__:
        public = getattr(apu, name)
        members = [getattr(public, n) for n in getattr(public, "__all__", ())] or [public]
        assert all(">>>" in member.__doc__ for member in members), name

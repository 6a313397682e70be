import re
import shutil
from pathlib import Path

import pytest

import apu_sklearn as apu

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.S | re.M)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


# The pages show what a warning looks like.
@pytest.mark.filterwarnings("ignore::apu_sklearn.exceptions.AssumptionWarning")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_the_code_of_each_page_runs(page, monkeypatch, tmp_path):
    code = "\n".join(BLOCK.findall(page.read_text("utf-8")))
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    exec(compile(code, page.name, "exec"), names)
    assert len(names) > 2


def test_every_public_name_has_an_example():
    for name in apu.__all__:
        public = getattr(apu, name)
        members = [getattr(public, n) for n in getattr(public, "__all__", ())] or [public]
        assert all(">>>" in member.__doc__ for member in members), name

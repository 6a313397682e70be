import re
import subprocess
import sys
from pathlib import Path

import pytest

import apu_sklearn as apu

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.S | re.M)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_the_code_of_each_page_runs(page):
    code = "\n".join(BLOCK.findall(page.read_text("utf-8")))
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_every_public_name_has_an_example():
    for name in apu.__all__:
        public = getattr(apu, name)
        members = [getattr(public, n) for n in getattr(public, "__all__", ())] or [public]
        assert all(">>>" in member.__doc__ for member in members), name

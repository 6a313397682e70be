"""benchmarks/paper.py with no data folder. Stand-ins take the place of scikit-learn's fetchers."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture
def paper(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    monkeypatch.delenv("APU_DATA", raising=False)
    monkeypatch.setenv("APU_TINY", "1")
    module = import_module("paper")
    module.load.cache_clear()
    return module


def test_fetched_data_take_the_form_of_the_folders(paper):
    with paper.stand_ins() as (mnist, news):
        news.return_value = ["red red fox", " ", "blue fox", "red red fox"], np.array([3, 4, 5, 3])
        images, posts = paper.load("mnist"), paper.load("20news")
    assert mnist.call_args.args == ("mnist_784",) and news.call_args.kwargs["subset"] == "all"
    assert images["X"].dtype == np.float32 and (images["X"].min(), images["X"].max()) == (0, 1)
    assert_array_equal(np.unique(images["y"]), range(10))
    assert_array_equal(posts["y"], [3, 5])
    # Sublinear counts times the smoothed inverse frequency, at unit length.
    weights = np.array([1, (1 + np.log(2)) * (1 + np.log(3 / 2))])
    assert_allclose(np.sort(posts["X"][0].data), weights / np.linalg.norm(weights), rtol=1e-6)


def test_one_command_prints_the_table_and_draws_both_curves(paper, tmp_path, capsys):
    with paper.stand_ins():
        paper.main(["--methods", "nnPU", "PURR", "--seeds", "0", "--figures", str(tmp_path)])
    lines = [line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()]
    errors = {row[0]: [float(cell) for cell in row[1:]] for row in lines if row[0] in paper.SETUPS}
    assert len(errors) == 8
    # Each generated topic has words of its own, and a guess errs on 46%.
    assert errors["news-soc-talk"][1] < 15
    assert {path.name for path in tmp_path.iterdir()} == {"shift.png", "priors.png"}

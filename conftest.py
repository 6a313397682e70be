"""Settings for the tests and the docstring examples."""

import gc
import os
import sys

import pytest
from hypothesis import settings

# The workers inherit this. Each has a core, so more threads would only compete.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MPLBACKEND="agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_collection():
    # Imports and collection make many objects that live to the end, and hardly any garbage.
    gc.disable()


def pytest_collection_finish():
    gc.freeze()
    gc.enable()


def pytest_runtest_teardown():
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture
def rough_fits(monkeypatch):
    """Stop the solver early, and use few trees, landmarks and points of the posterior's grids.

    All of the real code still runs. This suits a test of how data and arguments are passed on,
    and no test of how well a method learns.
    """
    from apu_sklearn._linear import feature_maps, solver
    from apu_sklearn._ratios import cross_validated, trees
    from apu_sklearn.priors import _likelihoods

    def override(module, name, **settings):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *args, **given: real(*args, **given | settings))

    monkeypatch.setattr(solver, "PATIENCE", 1)
    override(solver, "minimize", tol=0.1)
    monkeypatch.setattr(feature_maps, "_LANDMARKS", 100)
    monkeypatch.setattr(feature_maps, "_GRAPH_LANDMARKS", 50)
    monkeypatch.setattr(cross_validated, "_LANDMARKS", 50)
    for grid in ("_SLOPES", "_DISTANCES", "_KIND_EDGES"):
        monkeypatch.setattr(_likelihoods, grid, getattr(_likelihoods, grid)[1::3])
    override(trees, "HistGradientBoostingClassifier", max_iter=3)
    forest = trees.ExtraTreesClassifier
    monkeypatch.setattr(trees, "ExtraTreesClassifier", lambda _, **given: forest(3, **given))

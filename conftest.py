"""Settings for the tests and the docstring examples."""

import os

import matplotlib
import pytest
from hypothesis import settings

# The workers inherit this. Each has a core, so more threads would only compete.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
matplotlib.use("agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    from matplotlib import pyplot

    pyplot.close("all")

"""Which rows are sampled depends on their times and cells, and not on where they stand."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from apu_sklearn._review.data import sample
from apu_sklearn._review.data.log import log_at, read_arguments
from apu_sklearn._review.data.windows import Window

N = 600
RNG = np.random.default_rng(0)
# No column tells all the rows of a month apart, but together they do.
CELLS = np.c_[np.arange(N) % 7, np.arange(N) // 7 % 10, np.arange(N) // 70].astype(float)
MONTH, CONFIRMED = RNG.integers(2, size=N), RNG.random(N) < 0.1
FORMS = {
    "array": lambda X: X,
    "sparse": sparse.coo_matrix,
    "pandas": lambda X: pd.DataFrame(X, columns=list("abc")),
    "polars": lambda X: pl.DataFrame(X, schema=list("abc")),
    "text": lambda X: [f"some words {row}" for row in X],
}


@pytest.fixture(autouse=True)
def _small_samples(monkeypatch):
    monkeypatch.setattr(sample, "_WINDOW_ROWS", 100)


def draws_of(form, order, entities=None):
    """Return the draw of each sampled row, by its place in `CELLS`."""
    unused = dict.fromkeys(["confirmed_at", "verdicts", "groups", "period", "value"])
    X, y = form(CELLS[order]), CONFIRMED[order]
    arguments = read_arguments(X, y, periods=MONTH[order], entities=entities, **unused)
    log = log_at(arguments, np.inf, None, None, None)
    drawn = sample.draw_rows(log, [Window(0, 0), Window(1, 1)], 0)
    return dict(zip(order[drawn.positions], drawn.rows.draws, strict=True))


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_rows_of_one_time_are_drawn_alike_in_any_order(form):
    draws = draws_of(form, np.arange(N))
    assert len(draws) < 0.8 * N
    for seed in range(3):
        assert draws_of(form, np.random.default_rng(seed).permutation(N)) == draws


def test_of_exact_copies_the_confirmed_ones_are_drawn_alike_in_any_order():
    def draws_by_label(order):
        draws = draws_of(np.ones_like, order)
        return sorted((MONTH[row], CONFIRMED[row], draw) for row, draw in draws.items())

    assert draws_by_label(np.arange(N)[::-1]) == draws_by_label(np.arange(N))


def test_rows_are_drawn_alike_in_any_spelling():
    def clean(X):
        return pd.DataFrame({"a": X[:, 0], "b": [f"c{v:.0f}" for v in X[:, 1]], "c": X[:, 2]})

    def typed(X):
        table = clean(X)
        return table.assign(a=table.a.map(" {:.2f}".format), b=table.b.str.upper() + " ")

    assert draws_of(typed, np.arange(N)[::-1], ["b"]) == draws_of(clean, np.arange(N), ["b"])

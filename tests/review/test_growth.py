import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from apu_sklearn._review.model import growth
from apu_sklearn._utils.types import Named
from apu_sklearn._validation.sets import Pair, Sample


def excess_of(first, second):
    pair = Pair.of(*(Sample(None, np.full(len(g), 1 / len(g))) for g in (first, second)), 0)
    return np.interp(first, *growth.excess_knots(Named(first=first, second=second), pair))


@pytest.mark.parametrize(("grown", "n_before"), [(0, 3000), (100, 3000), (0, 1500), (100, 9000)])
def test_only_a_kind_that_grew_has_an_excess(grown, n_before):
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=3000), rng.normal(size=n_before)
    first[:grown] += 6
    assert excess_of(first, second).sum() == pytest.approx(grown, abs=20)


def test_growth_of_much_of_a_period_is_taken_for_drift():
    first, second = np.random.default_rng(0).normal(size=(2, 3000))
    assert excess_of(first + 1.5, second).mean() == pytest.approx(0.05)


@pytest.mark.parametrize(("n_columns", "per_split"), [(10, 3), (64, 12)])
def test_a_split_sees_three_tenths_of_the_forty_strongest_columns(n_columns, per_split):
    sets = np.random.default_rng(0).normal(size=(2, 100, n_columns))
    trees, _ = growth._trees(Pair.of(*(Sample(Z, np.full(100, 0.01)) for Z in sets), 0))
    assert trees.parts[0].log_ratio.estimator.max_features == per_split


@pytest.mark.parametrize("n_rows", [500, 1500])
def test_held_out_scores_are_on_the_scale_of_a_new_rows(n_rows, monkeypatch):
    """Else the excess, which is read off the first, would be wrong for the second."""
    monkeypatch.setattr(growth, "_ROWS", 1000)
    first, second, new = np.random.default_rng(0).normal(size=(3, n_rows, 3))
    first[:40, 0] += 6
    new[:40, 0] += 6
    pair = Pair.of(*(Sample(Z, np.full(n_rows, 1 / n_rows)) for Z in (first, second)), 0)
    found = growth.fit_growth(pair, np.arange(3), None)
    for rows in (slice(40), slice(40, None)):
        assert found.held_out[rows].mean() == pytest.approx(found.score(new)[rows].mean(), abs=0.04)
    assert roc_auc_score(np.arange(n_rows) < 40, found.held_out) > 0.95
    assert found.importances.argmax() == 0

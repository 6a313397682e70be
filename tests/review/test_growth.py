import numpy as np
import pytest

from apu_sklearn._review.model.growth import excess_knots
from apu_sklearn._sets.sets import Pair, Sample
from apu_sklearn._utils.named import Named


def excess_of(first, second):
    pair = Pair.of(*(Sample(None, np.full(len(g), 1 / len(g))) for g in (first, second)), 0)
    return np.interp(first, *excess_knots(Named(first=first, second=second), pair))


@pytest.mark.parametrize(("grown", "n_before"), [(0, 3000), (100, 3000), (0, 1500), (100, 9000)])
def test_only_a_kind_that_grew_has_an_excess(grown, n_before):
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=3000), rng.normal(size=n_before)
    first[:grown] += 6
    assert excess_of(first, second).sum() == pytest.approx(grown, abs=20)


def test_growth_of_much_of_a_period_is_taken_for_drift():
    first, second = np.random.default_rng(0).normal(size=(2, 3000))
    assert excess_of(first + 1.5, second).mean() == pytest.approx(0.05)

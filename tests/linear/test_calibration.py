import numpy as np
import pytest

from apu_sklearn._linear.calibration import calibrate, refine
from apu_sklearn._linear.held_out import HeldOut, Priors
from apu_sklearn._utils.types import Named
from apu_sklearn._validation.sets import Sample


def gaussian_scores(gap, seed, n=20_000):
    """Negatives at 0 and the target's positives at `gap`: the log-odds have the slope `gap`."""
    rng = np.random.default_rng(seed)
    means = (np.full(n, -1.0), -1.0 * (np.arange(n) < 0.4 * n), gap * (np.arange(n) < 0.3 * n))
    scores = Named.in_stack_order(map(rng.normal, means))
    return HeldOut(scores, scores.map(lambda g: Sample(g, np.full(n, 1 / n))), Priors(0.4, 0.3))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("gap", [1.0, 2.0, 3.0])
def test_recovers_the_true_log_odds_and_refining_keeps_the_threshold(gap, seed):
    held_out = gaussian_scores(gap, seed)
    first = calibrate(held_out, trust=0)
    slope, offset = refine(held_out, *first)
    assert slope == pytest.approx(gap, rel=0.2)
    assert -offset / slope == pytest.approx(gap / 2 - np.log(0.3 / 0.7) / gap, abs=0.15)
    assert offset / slope == pytest.approx(first[1] / first[0])


def test_useless_scores_get_a_flat_probability():
    held_out = gaussian_scores(0.0, 0)
    assert refine(held_out, *calibrate(held_out, trust=0))[0] < 0.2

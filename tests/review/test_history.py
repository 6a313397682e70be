"""An entity's sums and features, against values worked out by hand."""

import numpy as np
from numpy.testing import assert_allclose

from apu_sklearn._review.data.history import Close, Events, Sums, Tally, codes_in, own_parts


def sums_of(*fields):
    return Sums(*(np.array([own], float) for own in fields))


def test_the_features_follow_their_formulas():
    everyone = sums_of([10, 30, 60], [10, 30, 60], [100, 150, 300], [200, 300, 600])
    own = sums_of([1, 3, 7], [0.5, 0.5, 1], [5, 6, 9], [20, 22, 33])
    # Four earlier rows of 200 make two of 100 usual, so the growth is (5 + 1) / (2 + 1).
    close = Close(everyone, np.array([[1, 0, 1], [2, 4, 1.9], [3, 5, 2.1], [5, 6, 2.2]]))
    assert_allclose(close.activity(own), [[5, 4, 2]])
    cases = np.log([1.5, 3.5, 5, 1 + 1 / (6 * 0.1), 1 + 3 / (7 * 0.2)]).round(1)
    # The usual log value is (13 + 2) / (4 + 1).
    expected = [*cases, 0.75, -0.25, 0, 7 - 3, (20 - 5 * 3) / 6]
    assert_allclose(close.features(own, np.array([7.0])), [expected], atol=1e-6)


def test_the_sums_at_a_close_know_nothing_later():
    """Entity 7 has a case that is known in period 1, and one that is known only in period 2."""
    keys, period = np.array([7, 7, 9, 7, 9, 9, 7], np.uint64), np.array([0, 0, 0, 1, 1, -1, 2])
    events = Events(period, np.arange(7.0), cases=np.array([0, 3]), known_in=np.array([1, 2]))
    tally, earlier = Tally(keys, events), np.array([0, 0.5, 0.5 ** (1 / 8)])
    codes = codes_in(tally.keys, np.array([7, 8], np.uint64))
    own, everyone = tally.sums_at(1, codes)
    expected = [earlier, earlier * 2 / 3, 2 * earlier + 1, earlier + 3]
    assert_allclose(np.array(own)[:, 0], expected, rtol=1e-6)
    assert not np.array(own)[:, 1].any()
    assert_allclose(np.vstack(everyone[2:]), [3 * earlier + 2, 3 * earlier + 7])


def test_a_row_takes_out_its_own_part():
    everyone = sums_of([10] * 3, [10] * 3, [40] * 3, [0] * 3)
    parts = own_parts(everyone, np.array([True, False]), np.array([2, 2]), np.array([3.0, 3.0]))
    left = sums_of([5] * 3, [1] * 3, [4] * 3, [9] * 3).without(parts)
    assert_allclose(np.array(left)[:, :, 0].T, [[3, 0.75, 3, 6], [5, 1, 4, 9]])

import numpy as np
import pytest
from helpers import ignoring, quick_purr, sets_of, shift_task

from apu_sklearn.priors import estimate_priors


@pytest.mark.parametrize(("a", "b"), [(0.4, 0.7), (0.5, 0.5), (0.6, 0.2)])
def test_estimates_are_near_the_truth_even_on_sorted_rows(a, b):
    task = shift_task(3000, prior_tr=a, prior_te=b)
    by_class = task.U_tr[np.argsort(task.y_tr)], task.U_te[np.argsort(task.y_te)]
    found = estimate_priors(task.P, *by_class, random_state=0)
    for estimate, y in ((found.prior_tr, task.y_tr), (found.prior_te, task.y_te)):
        assert estimate.value == pytest.approx(y.mean(), abs=0.06)
        assert estimate.low < y.mean() < estimate.high < estimate.low + 0.2
    assert "prior_te" in str(found)


@pytest.mark.parametrize("stated", [{}, {"prior_tr": 0.45}, {"prior_te": 0.45}])
@pytest.mark.usefixtures("rough_fits")
@ignoring("cannot be told within a factor")
def test_auto_is_this_estimate_and_a_stated_prior_is_kept(stated):
    sets = sets_of(shift_task(200))
    model = quick_purr(**{"prior_tr": "auto", "prior_te": "auto"} | stated).fit(*sets)
    found = estimate_priors(*sets, **stated, random_state=0)
    assert (model.prior_tr_, model.prior_te_) == (found.prior_tr.value, found.prior_te.value)
    assert all(getattr(found, name).value == value for name, value in stated.items())


def test_says_when_it_cannot_know():
    task, other = shift_task(300), shift_task(300, seed=1)
    with pytest.warns(UserWarning, match="U_te seems to hold no positives"):
        estimate_priors(task.P, task.U_tr, task.U_te[task.y_te == 0], random_state=0)
    with pytest.warns(UserWarning, match="P cannot be told from U_tr"):
        estimate_priors(other.U_tr, task.U_tr, task.U_te, prior_te=0.5, random_state=0)
    with pytest.warns(UserWarning, match="U_tr seems to hold no positives"):
        estimate_priors(task.P, task.U_tr[task.y_tr == 0], task.U_te, random_state=0)

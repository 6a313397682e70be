import pytest
from helpers import PRIORS, sets_of, shift_task

from apu_sklearn.diagnostics import check_assumptions

TASK = shift_task(300)


def check(*sets, **priors):
    return check_assumptions(*sets, **PRIORS | priors, random_state=0)


@pytest.mark.parametrize(("target", "shifted"), [([[-2, 0]], True), ([[2, 5]], False)])
def test_sound_data_is_ok_whether_or_not_the_positives_moved(target, shifted):
    found = check(*sets_of(shift_task(300, target_centers=target)))
    assert found.ok
    assert found.positives_shifted is shifted
    assert ("PUClassifier" in str(found)) is not shifted


def test_shifted_negatives():
    found = check(TASK.P, TASK.U_tr, shift_task(300, 1, negative_centers=[[3, -2]]).U_te)
    assert found.negatives_shifted
    assert found.prior_tr_feasible
    assert not found.ok
    assert "negatives have" in str(found)


@pytest.mark.parametrize("priors", [{"prior_tr": 0.75}, {"prior_te": 0.2}])
def test_infeasible_priors(priors):
    found = check(*sets_of(TASK), **priors)
    assert not found.priors_feasible
    assert not found.ok
    assert not found.swapped


def test_swapped_sets():
    found = check(TASK.U_tr, TASK.P, TASK.U_te)
    assert found.swapped
    assert not found.ok
    assert "swapped" in str(found)

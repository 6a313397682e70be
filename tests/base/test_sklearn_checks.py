import pytest
from helpers import PRIORS, quick_three_set_classifiers
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

import apu_sklearn as apu

ESTIMATORS = [
    *quick_three_set_classifiers(),
    apu.preprocessing.TableEncoder(),
    apu.ReviewClassifier(),
    apu.PURRClassifier(cv=2, n_components=20),
    apu.PUClassifier(prior=0.5, cv=2, kernel="rbf", n_components=20),
    apu.PUSBClassifier(prior=0.5, cv=2, kernel="linear"),
    apu.PUcClassifier(prior_tr=0.5, cv=2, n_components=20),
    apu.PU2wUUClassifier(**PRIORS, cv=2, alpha=1e-3, gamma=0.5, n_components=20),
    apu.SurrogateNegativeWeighter(cv=2),
    apu.SurrogateNegativeWeighter(LogisticRegression(), prior_tr=0.5, cv=2),
]


def expected_failures(estimator):
    reason = "folds are random; test_solver.py checks this equivalence on the objective"
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


# The checks' data is tiny or pure noise, and the estimators rightly say so.
@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_follows_scikit_learns_conventions(estimator, check):
    check(estimator)

import pytest
from helpers import LINEAR, PRIORS, ignoring
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

import apu_sklearn as apu

FOLDS = {"cv": 2, "random_state": 0}
# Every class is here, and so is every way to fit one: linear or kernel, stated or tuned, with
# the priors given or estimated, and with a wrapped classifier or without.
ESTIMATORS = [
    apu.preprocessing.TableEncoder(),
    apu.ReviewClassifier(random_state=0),
    apu.AutoAPUClassifier(**PRIORS, **FOLDS),
    apu.PlugInClassifier(LogisticRegression(), **PRIORS, **FOLDS),
    apu.PURRClassifier(**PRIORS, **LINEAR, cv=2),
    apu.PURRClassifier(**FOLDS, n_components=20),
    apu.PU2aPNUClassifier(**PRIORS, **LINEAR, cv=2),
    apu.PU2wUUClassifier(**PRIORS, **FOLDS, alpha=1e-3, gamma=0.5, n_components=20),
    apu.PUClassifier(prior=0.5, **FOLDS, kernel="rbf", n_components=20),
    apu.PUSBClassifier(prior=0.5, **FOLDS, kernel="linear"),
    apu.PUcClassifier(prior_tr=0.5, **LINEAR, eta=0.5, cv=2),
    apu.PUcClassifier(prior_tr=0.5, **FOLDS, n_components=20),
    apu.SurrogateNegativeWeighter(prior_tr=0.5, **FOLDS),
    apu.SurrogateNegativeWeighter(LogisticRegression(), prior_tr=0.5, cv=2),
]


# The checks' data is tiny or pure noise, and the estimators rightly say so.
@ignoring(
    "has only .* rows",
    "noise alone",
    "all but constant",
    "P cannot be told from U_tr",
    "seems to hold no positives",
    "is not feasible",
    "little more than a guess",
    "no better than chance",
    "cannot be told closely",
    "fitted to two labels",
    "model is constant",
    "score is the accuracy against y",
    "alone tells which rows are confirmed",
)
# They fit each estimator over a hundred times.
@pytest.mark.usefixtures("rough_fits")
@parametrize_with_checks(ESTIMATORS)
def test_follows_scikit_learns_conventions(estimator, check):
    if check.func.__name__.startswith("check_sample_weight_equivalence_on_"):
        pytest.xfail("folds are random; test_solver.py checks this equivalence on the objective")
    check(estimator)

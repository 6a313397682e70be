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


def expected_failures(estimator):
    """Return the checks that may fail, each with its reason. They are run all the same."""
    failures = {}
    if hasattr(estimator, "cv"):
        for kind in ("dense", "sparse"):
            failures[f"check_sample_weight_equivalence_on_{kind}_data"] = (
                "repeats change the draw of landmarks, and the sampling errors that steer tuning "
                "and calibration; test_contracts.py checks the equivalence without those"
            )
    if isinstance(estimator, apu.SurrogateNegativeWeighter):
        for kind in ("general", "data_not_an_array"):
            failures[f"check_transformer_{kind}"] = (
                "fit_transform gives U_tr its held-out weights, and transform the final model's"
            )
    return failures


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
    "sorts last, so it is taken to mark",
)
# They fit each estimator over a hundred times.
@pytest.mark.usefixtures("rough_fits")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_follows_scikit_learns_conventions(estimator, check):
    check(estimator)

"""Small tasks and quick settings that the tests share."""

import numpy as np
from sklearn.linear_model import LogisticRegression

import apu_sklearn as apu
from apu_sklearn.datasets import make_positive_shift

PRIORS = {"prior_tr": 0.5, "prior_te": 0.5}
LINEAR = {"kernel": "linear", "alpha": 1e-3, "random_state": 0}
# Unit Gaussians 4 apart: Φ(−2).
BAYES_ERROR = 0.02275
THREE_METHODS = (apu.PURRClassifier, apu.PU2wUUClassifier, apu.PU2aPNUClassifier)


def shift_task(n=300, seed=0, **options):
    """Source and target positives on different sides of the negatives, not opposite ones."""
    options = {"source_centers": [[2, 5]], **options}
    return make_positive_shift((n, n, n, 4000), random_state=seed, **options)


def sets_of(task):
    return task.P, task.U_tr, task.U_te


def error(model, task, convert=lambda X: X):
    return np.mean(model.predict(convert(task.X_test)) != task.y_test)


def quick_purr(**params):
    return apu.PURRClassifier(**{**PRIORS, **LINEAR, **params})


def quick_three_set_classifiers():
    return [
        *(kind(**PRIORS, **LINEAR, cv=3) for kind in THREE_METHODS),
        apu.PUcClassifier(prior_tr=0.5, **LINEAR, eta=0.5, cv=2),
        apu.PlugInClassifier(LogisticRegression(), **PRIORS, cv=2, random_state=0),
        apu.AutoAPUClassifier(**PRIORS, cv=2, random_state=0),
    ]


def name_of(estimator):
    return type(estimator).__name__

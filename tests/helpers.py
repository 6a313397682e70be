"""Small tasks and quick settings that the tests share."""

import warnings
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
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


@contextmanager
def may_warn(pattern):
    """Allow the warnings that some of a test's many fits draw. Any other still fails it."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", f".*({pattern})", UserWarning)
        yield


def ignoring(*patterns):
    """Return a mark that allows the warnings whose messages hold one of these patterns."""
    return pytest.mark.filterwarnings(f"ignore:.*({'|'.join(patterns)})")


def name_of(estimator):
    return type(estimator).__name__


def gaussian_task(n=300, seed=0, width=3, **options):
    """Negatives at the origin, old positives 4 along one axis and new ones 4 along another."""
    centres = {"source_centers": 4 * np.eye(1, width), "target_centers": 4 * np.eye(1, width, 1)}
    return shift_task(n, seed, **centres | {"negative_centers": np.zeros((1, width))} | options)


def remixed_task(share=0.7, n=1000, seed=0):
    """Negatives of two kinds, the first of which goes from `share` of them to 1 − share."""

    def mix(first):
        return np.repeat(
            [[0, 0, 0], [0, 0, 6]], [round(10 * first), round(10 - 10 * first)], axis=0
        )

    source, task = (
        gaussian_task(n, seed + i, prior_tr=0.4, prior_te=0.3, negative_centers=mix(first))
        for i, first in enumerate((share, 1 - share))
    )
    task.update(P=source.P, U_tr=source.U_tr, y_tr=source.y_tr)
    return task


def some_labels(y, count):
    return np.where(np.arange(len(y)) < count, y, -1)


@dataclass
class Job:
    """A review team's table. `kind` is 0 if usual, 1 and 2 for old and new cases, 3 if harmless."""

    X: pd.DataFrame
    month: np.ndarray
    kind: np.ndarray
    confirmed: np.ndarray

    @property
    def y(self):
        return np.isin(self.kind, (1, 2))

    @property
    def now(self):
        return self.month == self.month.max()

    def fit(self, X=None, params=None, **options):
        desk = apu.ReviewClassifier(**{"random_state": 0, **(params or {})})
        with may_warn("cannot be told closely"):
            options = {"periods": self.month, **options}
            return desk.fit(self.X if X is None else X, self.confirmed, **options)

    def review(self, desk, n, rounds=1, verdicts=None):
        verdicts = np.full(len(self.y), np.nan) if verdicts is None else verdicts.copy()
        for _ in range(rounds):
            rows = np.asarray(desk.queue(n, reasons=False)["row"])
            verdicts[rows] = self.y[rows]
            with may_warn("cannot be told closely"):
                desk.update(verdicts)
        return verdicts


def monthly_job(sizes=(500, 500), new=0.0, harmless=0.0, share=0.1, rate=0.6, seed=0):
    """Each kind lies 5 deviations out along its own column. Only the last month has new kinds."""
    rng, month = np.random.default_rng(seed), np.repeat(range(len(sizes)), sizes)
    n, now = len(month), month == len(sizes) - 1
    kind = np.digitize(rng.random(n), np.cumsum([share, new, harmless])) + 1
    kind = np.where((kind == 4) | (~now & (kind > 1)), 0, kind)
    X = pd.DataFrame(rng.normal(size=(n, 3)) + 5 * np.eye(4, 3, -1)[kind], columns=list("abc"))
    X["channel"] = rng.choice(["web", "shop"], n)
    return Job(X, month, kind, (kind == 1) & ~now & (rng.random(n) < rate))

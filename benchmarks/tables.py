"""Categories of many values, and the time to score one record."""

import timeit
import warnings
from argparse import Namespace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import parse, print_frame
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from tasks import sized

import apu_sklearn as apu


def fit_both(X: pd.DataFrame, y: np.ndarray, seed: int) -> dict[str, Any]:
    """Fit to three periods of equal size. Half of the first two's cases are confirmed."""
    warnings.simplefilter("ignore")
    period = np.arange(len(y)) * 3 // len(y)
    confirmed = y & (period < 2) & (np.random.default_rng([seed, 1]).random(len(y)) < 0.5)
    sets = X[confirmed], X[(period < 2) & ~confirmed], X[period == 2]
    return {
        "AutoAPUClassifier": apu.AutoAPUClassifier(random_state=seed).fit(*sets),
        "ReviewClassifier": apu.ReviewClassifier(random_state=seed).fit(
            X, confirmed, periods=period
        ),
    }


def merchants(args: Namespace) -> None:
    """5,000 merchants in 30,000 rows, a fifth of them cases. The AUC is on 10,000 more."""
    rows = []
    for seed in args.seeds:
        rng, (n, n_fitted) = np.random.default_rng(seed), sized((40_000, 30_000), (800, 600))
        y = rng.random(n) < 0.2
        discriminative = 10 * rng.integers(n // 80, size=n) + np.where(y, 0, rng.integers(1, 10, n))
        X = pd.DataFrame(rng.normal(size=(n, 3)), columns=list("abc"))
        signal = X.assign(a=X.a + 2 * y)
        tables = {
            "merchants settle the class": X.assign(merchant=[f"M{i}" for i in discriminative]),
            "another column tells; merchants are noise": signal.assign(
                merchant=[f"M{i}" for i in rng.permutation(discriminative)]
            ),
            "the same with no merchants": signal,
        }
        for name, table in tables.items():
            models = fit_both(table[:n_fitted], y[:n_fitted], seed)
            scores = {k: m.decision_function(table[n_fitted:]) for k, m in models.items()}
            rows.append(
                pd.Series({k: roc_auc_score(y[n_fitted:], g) for k, g in scores.items()}, name=name)
            )
    print_frame("Merchants: AUC", pd.DataFrame(rows).groupby(level=0, sort=False).mean(), 3)


def record(args: Namespace) -> None:
    """One row of 30 numbers and 10 categories, with negatives that stay or change their mix."""
    rng, n, rows = np.random.default_rng(0), sized(4500, 600), {}
    y = rng.random(n) < 0.2
    X = pd.DataFrame(rng.normal(size=(n, 30)) + 0.5 * y[:, None]).add_prefix("x")
    X = X.assign(**{f"c{k}": pd.Categorical(rng.choice(list("abcdef"), n)) for k in range(10)})
    grown = rng.random(n) < np.where(np.arange(n) < 2 * n // 3, 0.2, 0.7)
    for name, table in (("steady", X), ("drifting", X.assign(x0=X.x0 + 6 * grown))):
        models = {"trees": HistGradientBoostingClassifier().fit(table, y), **fit_both(table, y, 0)}
        calls = {k: partial(model.predict_proba, table[:1]) for k, model in models.items()}
        runs = range(sized(50, 1))
        times = np.min([[timeit.timeit(c, number=1) for c in calls.values()] for _ in runs], axis=0)
        rows[name] = pd.Series(
            [1000 * times[0], *times[1:] / times[0]], ["trees, ms", *list(calls)[1:]]
        )
    print_frame("One row: time against HistGradientBoostingClassifier", pd.DataFrame(rows).T, 2)


if __name__ == "__main__":
    known = {part.__name__: part for part in (merchants, record)}
    options = parse(__doc__, known)
    for part in options.parts:
        known[part](options)

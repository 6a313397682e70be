"""Target error, calibration error and fit time of every estimator on the benchmark tasks."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from common import load_tasks, mean_over_seeds, parser, print_table, priors_of, sets_of
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

import apu_sklearn as apu

# The error in % of the authors' program (github.com/ZaydH/arbitrary_pu) on the core tasks.
AUTHORS_METHODS = ("PURR", "aPNU", "wUU", "PUc")
AUTHORS = {
    "mnist-no-shift": (9.4, 9.7, 12.2, np.nan),
    "mnist-partial": (10.7, 7.1, 6.8, np.nan),
    "mnist-disjoint": (2.2, 3.6, 2.9, np.nan),
    "banana": (14.7, 14.6, 17.5, 19.0),
    "a9a": (25.0, 27.5, 26.5, 34.8),
    "phishing": (13.1, 9.3, 10.5, 14.0),
    "connect4": (38.5, 39.2, 38.3, 41.0),
    "w8a": (21.8, 26.4, 17.6, 29.5),
    "ijcnn1": (17.2, 11.9, 21.0, 9.7),
    "landsat": (5.8, 4.4, 4.8, 10.1),
    "forest-cover": (9.6, 11.4, 13.0, 13.1),
}
OURS = {
    "Auto": apu.AutoAPUClassifier,
    "PURR": apu.PURRClassifier,
    "aPNU": apu.PU2aPNUClassifier,
    "wUU": apu.PU2wUUClassifier,
    "PlugIn": apu.PlugInClassifier,
    "PUc": apu.PUcClassifier,
    "PU": apu.PUClassifier,
    "PUSB": apu.PUSBClassifier,
}
# Factors on the true prior_tr and prior_te; None leaves them to be estimated.
PRIORS = {
    "true": (1, 1),
    "auto": None,
    "tr-20": (0.8, 1),
    "tr+20": (1.2, 1),
    "te-20": (1, 0.8),
    "te+20": (1, 1.2),
}


def fit_ours(name: str, task: Any, priors: str, seed: int) -> Callable[[Any], np.ndarray]:
    """Fit one of this package's estimators at its defaults, and return its probability."""
    model, stated, factors = OURS[name](random_state=seed), {}, PRIORS[priors]
    if factors is not None:
        stated = {key: f * p for f, (key, p) in zip(factors, priors_of(task).items(), strict=True)}
        stated["prior"] = stated["prior_tr"]
    params = model.get_params()
    model.set_params(**{key: value for key, value in stated.items() if key in params})
    model.fit(*sets_of(task)[: 2 if "prior" in params else 3])
    return lambda X: model.predict_proba(X)[:, 1]


def fit_pulearn(task: Any, seed: int) -> Callable[[Any], np.ndarray]:
    """Fit Elkan and Noto's method with a random forest, on normalised SVD components for text."""
    from pulearn import ElkanotoPuClassifier

    X, sets = apu.stack(task.P, task.U_tr)
    reduce = np.asarray
    if sparse.issparse(X):
        topics = make_pipeline(TruncatedSVD(100, random_state=seed), Normalizer())
        reduce = topics.fit(apu.stack(*sets_of(task))[0]).transform
    model = ElkanotoPuClassifier(RandomForestClassifier(random_state=seed), random_state=seed)
    model.fit(reduce(X), (sets == "P").astype(int))
    return lambda X: model.predict_proba(reduce(X))[:, 1].clip(0, 1)


def calibration_error(p: np.ndarray, y: np.ndarray) -> float:
    """Return the mean gap between probability and frequency over 10 equal-mass bins, in points."""
    bins = np.array_split(np.argsort(p, kind="stable"), 10)
    return 100 * float(sum(abs(np.sum(p[rows] - y[rows])) for rows in bins) / len(y))


def measure(columns: list[tuple[str, str]], task: Any, seed: int) -> list[tuple[float, ...]]:
    """Return the error, the calibration error and the seconds of each (estimator, priors)."""
    results = []
    for name, priors in columns:
        start = time.perf_counter()
        model = fit_pulearn(task, seed) if name == "pulearn" else fit_ours(name, task, priors, seed)
        seconds, p = time.perf_counter() - start, model(task.X_test)
        error = 100 * np.mean((p > 0.5) != task.y_test)
        results.append((error, calibration_error(p, task.y_test), seconds))
    return results


def with_means(rows: dict[str, list[float]]) -> list[list[Any]]:
    """Append the mean of the core tasks and of all tasks."""
    groups = {
        "core": [row for name, row in rows.items() if name in AUTHORS],
        "all": list(rows.values()),
    }
    means = {f"**mean, {k} ({len(g)})**": np.mean(g, axis=0) for k, g in groups.items() if g}
    return [[name, *row] for name, row in (rows | means).items()]


def main() -> None:
    """Run the benchmark and print its tables."""
    options = parser(__doc__)
    names = [*OURS, "pulearn"]
    options.add_argument("--estimators", nargs="+", choices=names, default=names)
    options.add_argument("--priors", nargs="+", choices=PRIORS, default=["true"])
    args = options.parse_args()
    columns = {
        name if priors == "true" else f"{name} {priors}": (name, priors)
        for name in args.estimators
        for priors in args.priors
        if name != "pulearn" or priors == "true"
    }
    results = mean_over_seeds(partial(measure, list(columns.values())), args, load_tasks(args))
    for i, title in enumerate(("Target error, %", "Calibration error, points", "Fit time, s")):
        rows = {name: list(result[:, i]) for name, result in results.items()}
        header = ["task", *columns]
        if i == 0:
            header += [f"authors' {method}" for method in AUTHORS_METHODS]
            rows = {t: [*row, *AUTHORS.get(t, [np.nan] * 4)] for t, row in rows.items()}
        print_table(title, header, with_means(rows))


if __name__ == "__main__":
    main()

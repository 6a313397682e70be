"""Fit time as a ratio to supervised scikit-learn on the same rows, with peak memory.

Each ratio is the median over pairs of runs, ours and the baseline's in turn. Memory is the peak
that tracemalloc sees above the input, in a run of its own.
"""

import argparse
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from common import error, load_tasks, print_table, priors_of, sets_of
from scipy import sparse
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize
from sklearn.utils import Bunch

import apu_sklearn as apu

Run = Callable[[], Any]
Rows = Iterator[list[Any]]
LINEAR = {"kernel": "linear", "alpha": 1e-4}
# The sets' shares of the rows.
SHARES = (0.2, 0.4, 0.4)


def synthetic(n: int, draw: Callable[[np.ndarray], Any], rng: np.random.Generator) -> Bunch:
    """Build a task by drawing rows of kind 0 (negative), 1 (source positive) or 2 (target)."""
    sizes = [*(int(n * share) for share in SHARES), 50_000]
    y = [rng.random(size) < prior for size, prior in zip(sizes, (1, 0.5, 0.5, 0.5), strict=True)]
    P, U_tr, U_te, X_test = (
        draw(kind * labels) for kind, labels in zip((1, 1, 2, 2), y, strict=True)
    )
    return Bunch(
        P=P,
        U_tr=U_tr,
        U_te=U_te,
        X_test=X_test,
        y_tr=y[1],
        y_te=y[2],
        y_test=y[3],
        prior_tr=0.5,
        prior_te=0.5,
    )


def gaussians(n: int, width: int, curved: bool = False) -> Bunch:
    """Unit Gaussians, 2.5 apart. If `curved`, the target's positives lie on both sides."""
    rng = np.random.default_rng(0)
    means = np.vstack([np.zeros(width), 2.5 * normalize(rng.normal(size=(2, width)))]).astype("f")

    def draw(kinds: np.ndarray) -> np.ndarray:
        X = means[kinds]
        if curved:
            X[(kinds == 2) & (rng.random(len(kinds)) < 0.5)] *= -1
        return X + rng.standard_normal(X.shape, dtype=np.float32)

    return synthetic(n, draw, rng)


def documents(n: int, width: int, length: int = 50) -> Bunch:
    """Unit-length rows of Zipf-like words, whose frequencies differ by kind."""
    rng = np.random.default_rng(0)
    frequencies = np.exp(0.35 * rng.normal(size=(3, width))) / (np.arange(width) + 50)
    frequencies /= frequencies.sum(axis=1, keepdims=True)

    def draw(kinds: np.ndarray) -> Any:
        words = np.empty((len(kinds), length), np.int32)
        for kind, p in enumerate(frequencies):
            words[kinds == kind] = rng.choice(width, ((kinds == kind).sum(), length), p=p)
        parts = np.ones(words.size, np.float32), words.ravel(), np.arange(len(kinds) + 1) * length
        X = sparse.csr_matrix(parts, shape=(len(kinds), width))
        X.sum_duplicates()
        return normalize(X)

    return synthetic(n, draw, rng)


def ours(task: Any, kind: type = apu.PURRClassifier, **params: Any) -> Run:
    """Return a fit with the true priors."""
    return partial(kind(**priors_of(task), random_state=0, **params).fit, *sets_of(task))


def supervised(task: Any, model: Any) -> Run:
    """Return a fit to the same rows with their true labels."""
    y = np.r_[np.ones(task.P.shape[0]), task.y_tr, task.y_te]
    return partial(model.fit, apu.stack(*sets_of(task))[0], y)


def seconds(run: Run) -> float:
    """Time one run."""
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def peak_megabytes(run: Run) -> int:
    """Return the most memory that one run holds at once."""
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return round(peak / 1e6)


def compare(name: str, run: Run, baseline: Run, pairs: int) -> list[Any]:
    """Return a row of the table."""
    peak = peak_megabytes(run)
    times = np.array([(seconds(run), seconds(baseline)) for _ in range(pairs)])
    return [name, np.median(times[:, 0] / times[:, 1]), *np.median(times, axis=0), peak]


def alone(name: str, run: Run) -> list[Any]:
    """Return a row with no baseline."""
    return [name, np.nan, seconds(run), np.nan, peak_megabytes(run)]


def linear(args: argparse.Namespace) -> Rows:
    """Linear PURR against LogisticRegression."""
    tasks = {
        "1,000,000 × 100": partial(gaussians, 10**6, 100),
        "sparse 200,000 × 100,000": partial(documents, 200_000, 100_000),
    }
    for name, make in tasks.items():
        task = make()
        run = ours(task, **LINEAR)
        floor = error(LogisticRegression().fit(task.U_te, task.y_te), task)
        name = f"linear, {name} (error {error(run(), task):.2f}%, supervised {floor:.2f}%)"
        yield compare(name, run, supervised(task, LogisticRegression()), args.pairs)


def mnist(args: argparse.Namespace) -> Rows:
    """Kernel models against Nystroem and logistic regression, and against each other."""
    task = load_tasks(args)["mnist-partial"](seed=0)
    features = Nystroem(n_components=1000, random_state=0)
    fixed = make_pipeline(features, LogisticRegression(C=100, max_iter=1000))
    tuned = make_pipeline(features, LogisticRegressionCV(cv=3, max_iter=1000))
    rbf = ours(task, kernel="rbf", alpha=1e-4, gamma=0.01, n_components=1000)
    yield compare("RBF PURR, all stated", rbf, supervised(task, fixed), args.pairs)
    yield compare("PURR, self-tuned", ours(task), supervised(task, tuned), args.pairs)
    for kind in (apu.PU2wUUClassifier, apu.PU2aPNUClassifier, apu.AutoAPUClassifier):
        yield compare(f"{kind.__name__} against PURR", ours(task, kind), ours(task), args.pairs)


def scale(args: argparse.Namespace) -> Rows:
    """Growth from 100,000 to 1,000,000 rows, and memory on large inputs."""
    small, large = (gaussians(n, 100) for n in (10**5, 10**6))
    growth = "1,000,000 against 100,000 rows"
    yield compare(f"linear, {growth}", ours(large, **LINEAR), ours(small, **LINEAR), args.pairs)
    with tempfile.TemporaryDirectory() as folder:
        for name in ("P", "U_tr", "U_te"):
            np.save(Path(folder, f"{name}.npy"), large[name])
            large[name] = np.load(Path(folder, f"{name}.npy"), mmap_mode="r")
        yield alone("linear, 1,000,000 × 100 memory-mapped", ours(large, **LINEAR))

    small, large = (gaussians(n, 50, curved=True) for n in (10**5, 10**6))
    for name, params in {"RBF, all stated": {"alpha": 1e-4, "gamma": 0.01}, "default": {}}.items():
        run = ours(large, **params)
        yield compare(f"{name}, {growth}", run, ours(small, **params), args.pairs)
    model, X = run(), np.tile(large.X_test, (100, 1))
    yield alone(f"{model.kernel_} predict_proba, 5,000,000 × 50", partial(model.predict_proba, X))


def main() -> None:
    """Run the chosen parts."""
    parts = {part.__name__: part for part in (linear, mnist, scale)}
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("folder", type=Path, nargs="?", help="holds tasks.py, for the mnist part")
    options.add_argument("--parts", nargs="+", choices=parts)
    options.add_argument("--pairs", type=int, default=3)
    options.set_defaults(tasks=None)
    args = options.parse_args()
    if args.folder is None and "mnist" in (args.parts or ()):
        options.error("the mnist part needs the folder that holds tasks.py")
    warnings.simplefilter("ignore", FutureWarning)
    for name in args.parts or [name for name in parts if args.folder or name != "mnist"]:
        print_table(
            name, ["case", "ratio", "ours, s", "baseline, s", "peak, MB"], parts[name](args), 2
        )


if __name__ == "__main__":
    main()

"""Fit time as a ratio to supervised scikit-learn on the same rows, with peak memory.

Each ratio is the median over pairs of runs, ours and the baseline's in turn. Memory is the peak
that tracemalloc sees above the input, in a run of its own.
"""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from common import draw, error, names_in, parse, print_table, priors_of, sets_of
from rivals import RIVALS
from scipy import sparse
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize
from sklearn.utils import Bunch
from tasks import sized

import apu_sklearn as apu
from apu_sklearn._linear.objective import Objective
from apu_sklearn._utils.types import Named
from apu_sklearn._validation.folds import find_groups
from apu_sklearn._validation.tables import check_matrix

Run = Callable[[], Any]
Rows = Iterator[list[Any]]
LINEAR = {"kernel": "linear", "alpha": 1e-4}
PAIRS = 3
# The sets' shares of the rows.
SHARES = (0.2, 0.4, 0.4)


def synthetic(n: int, rows_of: Callable[[np.ndarray], Any], rng: np.random.Generator) -> Bunch:
    """Build a task by drawing rows of kind 0 (negative), 1 (source positive) or 2 (target)."""
    n, n_test = sized((n, 50_000), (400, 100))
    sizes = [*(int(n * share) for share in SHARES), n_test]
    y = [rng.random(size) < prior for size, prior in zip(sizes, (1, 0.5, 0.5, 0.5), strict=True)]
    P, U_tr, U_te, X_test = (
        rows_of(kind * labels) for kind, labels in zip((1, 1, 2, 2), y, strict=True)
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

    def rows_of(kinds: np.ndarray) -> np.ndarray:
        X = means[kinds]
        if curved:
            X[(kinds == 2) & (rng.random(len(kinds)) < 0.5)] *= -1
        return X + rng.standard_normal(X.shape, dtype=np.float32)

    return synthetic(n, rows_of, rng)


def documents(n: int, width: int, length: int = 50) -> Bunch:
    """Unit-length rows of Zipf-like words, whose frequencies differ by kind."""
    rng = np.random.default_rng(0)
    frequencies = np.exp(0.35 * rng.normal(size=(3, width))) / (np.arange(width) + 50)
    frequencies /= frequencies.sum(axis=1, keepdims=True)

    def rows_of(kinds: np.ndarray) -> Any:
        words = np.empty((len(kinds), length), np.int32)
        for kind, p in enumerate(frequencies):
            words[kinds == kind] = rng.choice(width, ((kinds == kind).sum(), length), p=p)
        parts = np.ones(words.size, np.float32), words.ravel(), np.arange(len(kinds) + 1) * length
        X = sparse.csr_matrix(parts, shape=(len(kinds), width))
        X.sum_duplicates()
        return normalize(X)

    return synthetic(n, rows_of, rng)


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


def ratio_row(name: str, times: np.ndarray) -> list[Any]:
    """Return the median ratio and the median times of pairs (ours, the baseline's)."""
    return [name, np.median(times[:, 0] / times[:, 1]), *np.median(times, axis=0)]


def compare(name: str, run: Run, baseline: Run, pairs: int) -> list[Any]:
    """Return a row of the table."""
    peak = peak_megabytes(run)
    times = np.array([(seconds(run), seconds(baseline)) for _ in range(sized(pairs, 1))])
    return [*ratio_row(name, times), peak]


def growth(name: str, large: Run, small: Run, pairs: int) -> Rows:
    """Yield the ratios of time and of peak memory between a fit and one on a tenth of the rows."""
    row, peak = compare(f"{name}: time", large, small, pairs), peak_megabytes(small)
    yield row
    yield [f"{name}: memory", row[-1] / max(peak, 1), np.nan, np.nan, row[-1]]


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
        yield compare(name, run, supervised(task, LogisticRegression()), PAIRS)


def passes(args: argparse.Namespace) -> Rows:
    """The linear fit's passes over all its rows, each against one product of them with a vector."""
    task = gaussians(10**6, 100)
    sets, vector = sets_of(task), np.ones(100, np.float32)
    n_rows = sum(map(len, sets))
    steps: list[float] = []
    real = Objective.passes

    def timed(objective: Objective, *point: Any) -> Any:
        start, found = time.perf_counter(), real(objective, *point)
        if sum(objective.design.sets.sizes) == n_rows:
            steps.append(time.perf_counter() - start)
        return found

    def one_round() -> dict[str, float]:
        steps.clear()
        with mock.patch.object(Objective, "passes", timed):
            whole = seconds(ours(task, **LINEAR))
        tables = Named(P=task.P, U_tr=task.U_tr, U_te=task.U_te)
        return {
            "product": seconds(lambda: [X @ vector for X in sets]),
            "check for NaN": seconds(lambda: [check_matrix(X, "X") for X in sets]),
            "search for copies": seconds(partial(find_groups, tables, None, numeric=True)),
            **{f"solver's pass {i} of {len(steps)}": t for i, t in enumerate(steps, 1)},
            "the whole fit": whole,
        }

    times = pd.DataFrame([one_round() for _ in range(sized(PAIRS, 1))]).median()
    for name, own in times.drop("product").items():
        yield [name, own / times["product"], own, times["product"], np.nan]


def mnist(args: argparse.Namespace) -> Rows:
    """Kernel models against Nystroem and logistic regression, and the blend against --release."""
    task = draw("mnist-partial" if args.folder else "digits", 0)
    features = Nystroem(gamma=0.01, n_components=1000, random_state=0)
    fixed = make_pipeline(features, LogisticRegression(C=100, max_iter=1000))
    tuned = make_pipeline(features, LogisticRegressionCV(cv=3, max_iter=1000))
    rbf = ours(task, kernel="rbf", alpha=1e-4, gamma=0.01, n_components=1000)
    cases = {"RBF PURR, all stated": (rbf, fixed), "PURR, self-tuned": (ours(task), tuned)}
    for name, (run, baseline) in cases.items():
        name = f"{name} (error {error(run(), task):.2f}%)"
        yield compare(name, run, supervised(task, baseline), PAIRS)
    if args.release:
        roots = Path(apu.__file__).parents[1], args.release
        times = np.array(
            [
                [_timed(task, root, **priors_of(task)) for root in roots]
                for _ in range(sized(PAIRS, 1))
            ]
        )
        yield [*ratio_row("the blend, against --release", times), np.nan]


def priors(args: argparse.Namespace) -> Rows:
    """The default fit with open priors, against the same with stated ones."""
    task = draw("forest-cover" if args.folder else "digits", 0)
    for kind in (apu.PURRClassifier, apu.PU2wUUClassifier):
        estimated = partial(kind(random_state=0).fit, *sets_of(task))
        times = np.array(
            [(seconds(estimated), seconds(ours(task, kind))) for _ in range(sized(3, 1))]
        )
        yield [*ratio_row(f"{kind.__name__}, open priors against stated", times), np.nan]


def scale(args: argparse.Namespace) -> Rows:
    """Growth from 100,000 to 1,000,000 rows, and memory on large inputs."""
    small, large = (gaussians(n, 100) for n in (10**5, 10**6))
    sizes = "1,000,000 against 100,000 rows"
    yield from growth(f"linear, {sizes}", ours(large, **LINEAR), ours(small, **LINEAR), PAIRS)
    with tempfile.TemporaryDirectory() as folder:
        for name in ("P", "U_tr", "U_te"):
            np.save(Path(folder, f"{name}.npy"), large[name])
            large[name] = np.load(Path(folder, f"{name}.npy"), mmap_mode="r")
        yield alone("linear, 1,000,000 × 100 memory-mapped", ours(large, **LINEAR))

    small, large = (gaussians(n, 50, curved=True) for n in (10**5, 10**6))
    for name, params in {"RBF, all stated": {"alpha": 1e-4, "gamma": 0.01}, "default": {}}.items():
        run = ours(large, **params)
        yield from growth(f"{name}, {sizes}", run, ours(small, **params), 1)
    model, X = run(), np.tile(large.X_test, (100, 1))
    yield alone(f"{model.kernel_} predict_proba, 5,000,000 × 50", partial(model.predict_proba, X))


def graph(args: argparse.Namespace) -> Rows:
    """Growth of the graph kernel's fit, beyond the rows that its graph holds."""
    stated = {"kernel": "graph", "alpha": 1e-4, "gamma": 0.01}
    large, small = (ours(gaussians(n, 50, curved=True), **stated) for n in (300_000, 30_000))
    yield from growth("graph, 300,000 against 30,000 rows", large, small, 1)


def blend(args: argparse.Namespace) -> Rows:
    """The blend with no priors, from 100,000 to 1,000,000 rows. The runs are traced."""
    times = []
    for n in (10**5, 10**6):
        task, model = gaussians(n, 50, curved=True), apu.AutoAPUClassifier(random_state=0)
        start = time.perf_counter()
        peak = peak_megabytes(partial(model.fit, *sets_of(task)))
        times.append(time.perf_counter() - start)
        yield [
            f"Auto, {n:,} × 50 (error {error(model, task):.2f}%)",
            times[-1] / times[0],
            times[-1],
            times[0],
            peak,
        ]


_TIMER = """
import pickle, sys, time, apu_sklearn
(sets, params), start = pickle.load(sys.stdin.buffer), time.perf_counter()
apu_sklearn.AutoAPUClassifier(random_state=0, **params).fit(*sets)
print(time.perf_counter() - start)
"""


def _timed(task: Any, root: Path, **params: Any) -> float:
    """Time a fit by the package that lies under `root`."""
    command, sets = [sys.executable, "-c", _TIMER], pickle.dumps((sets_of(task), params))
    return float(subprocess.check_output(command, input=sets, cwd=root))


def raw(args: argparse.Namespace) -> Rows:
    """The blend with no priors on raw tables, against boosted trees or the one in --release."""
    totals = np.zeros(2)
    for name in names_in(args, "field"):
        task = draw(name, 0)
        times = [_timed(task, Path(apu.__file__).parents[1])]
        if args.release:
            times.append(_timed(task, args.release))
        else:
            times.append(seconds(partial(RIVALS["trees, U_te"], task, 0, 0)))
        totals += times
        yield [f"Auto, {name}", times[0] / times[1], *times, np.nan]
    yield ["**all**", totals[0] / totals[1], *totals, np.nan]


_TASK = """
import apu_sklearn as apu
from apu_sklearn.datasets import make_positive_shift
from apu_sklearn.model_selection import GridSearchCV
task = make_positive_shift({rows}, random_state=0)
{model}.fit(task.P, task.U_tr, task.U_te).predict(task.X_test)
"""
_BLEND = "apu.AutoAPUClassifier(random_state=0)"
_SEARCH = (
    "GridSearchCV(apu.PURRClassifier(prior_tr=0.5, prior_te=0.5, random_state=0), "
    "{'alpha': [1e-3, 1e-4]}, cv=3, n_jobs=2)"
)


def _at_once(arguments: list[str], copies: int, **variables: str) -> float:
    """Time copies of a Python program from start to end, with only these thread variables."""
    env = {name: value for name, value in os.environ.items() if not name.endswith("_THREADS")}
    env |= {"PYTHONPATH": str(Path(apu.__file__).parents[1]), **variables}
    with tempfile.TemporaryDirectory() as folder:
        command, start = [sys.executable, "-W", "ignore", *arguments], time.perf_counter()
        runs = [
            subprocess.Popen(command, env=env, cwd=folder, stdout=subprocess.DEVNULL)
            for _ in range(copies)
        ]
        codes = [run.wait() for run in runs]
        if any(codes):
            raise RuntimeError(f"{command} failed")
        return time.perf_counter() - start


def busy(args: argparse.Namespace) -> Rows:
    """Three programs at once against one, and that one against itself with a single thread."""
    quickstart = Path(__file__).resolve().parents[1] / "examples" / "quickstart.py"
    programs = {
        "quickstart": [str(quickstart)],
        "blend": ["-c", _TASK.format(rows=1000, model=_BLEND)],
        "grid search, n_jobs=2": ["-c", _TASK.format(rows=1000, model=_SEARCH)],
    }
    tiny = {"blend": ["-c", _TASK.format(rows=50, model=_BLEND)]}
    single = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    for name, arguments in sized(programs, tiny).items():
        limited, one = _at_once(arguments, 1, **single), _at_once(arguments, 1)
        yield [f"{name}, against a single thread", one / limited, one, limited, np.nan]
        three = _at_once(arguments, sized(3, 1))
        yield [f"{name}, three at once against one", three / one, three, one, np.nan]


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (linear, passes, mnist, priors, scale, graph, blend, raw, busy)
    }
    options = parse(__doc__, parts)
    warnings.simplefilter("ignore", FutureWarning)
    for part in options.parts:
        header = ["case", "ratio", "ours, s", "baseline, s", "peak, MB"]
        print_table(part, header, parts[part](options), 3 if part == "passes" else 2)

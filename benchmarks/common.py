"""What the benchmark scripts share: the command line, the tasks and Markdown tables."""

import argparse
import importlib
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from joblib import Parallel, delayed


def parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser of the folder, the seeds, the tasks and the number of processes."""
    result = argparse.ArgumentParser(description=description)
    result.add_argument("folder", type=Path, help="the folder that holds tasks.py")
    result.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    result.add_argument("--tasks", nargs="+", help="default: all")
    result.add_argument("--jobs", type=int, default=1, help="processes that share the cores")
    return result


def load_tasks(args: argparse.Namespace) -> dict[str, Callable[..., Any]]:
    """Return the chosen tasks of the folder's tasks.py, in its order."""
    if not (args.folder / "tasks.py").is_file():
        sys.exit(f"{args.folder} holds no tasks.py")
    sys.path.insert(0, str(args.folder))
    tasks = importlib.import_module("tasks").TASKS
    if unknown := set(args.tasks or ()) - set(tasks):
        sys.exit(f"unknown tasks {sorted(unknown)}; choose from {list(tasks)}")
    return {name: draw for name, draw in tasks.items() if name in (args.tasks or tasks)}


def mean_over_seeds(
    measure: Callable[[Any, int], Any], args: argparse.Namespace, names: Iterable[str]
) -> dict[str, np.ndarray]:
    """Return for each named task the mean of ``measure(task, seed)``."""
    tasks, names = load_tasks(args), list(names)
    results = Parallel(args.jobs, verbose=10)(
        delayed(measure)(_fields(tasks[name](seed=seed)), seed)
        for name in names
        for seed in args.seeds
    )
    by_task = np.split(np.array(results, dtype=float), len(names))
    return {name: rows.mean(axis=0) for name, rows in zip(names, by_task, strict=True)}


def _fields(task: Any) -> SimpleNamespace:
    """Free a task of its class, which a worker could not import."""
    return SimpleNamespace(**vars(task))


def sets_of(task: Any) -> tuple[Any, Any, Any]:
    """Return P, U_tr and U_te."""
    return task.P, task.U_tr, task.U_te


def priors_of(task: Any) -> dict[str, float]:
    """Return the true priors as keyword arguments."""
    return {"prior_tr": task.prior_tr, "prior_te": task.prior_te}


def error(model: Any, task: Any) -> float:
    """Return the error on the target's test set, in %."""
    return 100 * float(np.mean(model.predict(task.X_test) != task.y_test))


def print_table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[Any]], digits: int = 1
) -> None:
    """Print a Markdown table under a heading."""

    def cell(value: Any) -> str:
        if isinstance(value, float):
            return "–" if np.isnan(value) else f"{value:.{digits}f}"
        return str(value)

    print(f"\n## {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(cell, row)) + " |", flush=True)

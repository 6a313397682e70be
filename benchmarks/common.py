"""What the benchmark scripts share: the command line, the tasks and Markdown tables."""

import argparse
import importlib
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np


def parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser of the folder, the seeds and the tasks."""
    result = argparse.ArgumentParser(description=description)
    result.add_argument("folder", type=Path, help="the folder that holds tasks.py")
    result.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    result.add_argument("--tasks", nargs="+", help="default: all")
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

"""What the benchmark scripts share: the command line, the tasks and Markdown tables."""

import argparse
import os
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import bundled_tasks
import numpy as np
import pandas as pd
from applications import APPLICATIONS, MONTHS, SURGES
from field_tasks import DRIFTING, FIELD, HOPELESS, MIXES
from logs import available_logs
from streams import AWKWARD, NATURAL, WAVES
from tasks import TASKS, sized


def parse(description: str | None, parts: Iterable[str]) -> argparse.Namespace:
    """Read the data folder, the parts, the seeds, the tasks and the number of processes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "folder", type=Path, nargs="?", help="the data; by default, a bundled suite"
    )
    parser.add_argument("--parts", nargs="+", choices=list(parts), default=list(parts))
    parser.add_argument("--seeds", type=int, nargs="+", help="default: 0 1 2")
    parser.add_argument("--tasks", nargs="+", help="default: all")
    parser.add_argument("--jobs", type=int, default=1, help="processes that share the cores")
    parser.add_argument(
        "--cache", type=Path, help="keeps fits for other runs; clear it after a change"
    )
    parser.add_argument(
        "--release", type=Path, help="an unpacked release, for speed.py to compare with"
    )
    parser.add_argument(
        "--tiny", action="store_true", help="only show that the script runs; its figures are noise"
    )
    args = parser.parse_args()
    if args.tiny:
        if args.folder is not None:
            parser.error("--tiny shrinks the bundled suite, so it takes no data folder")
        os.environ["APU_TINY"] = "1"
    args.seeds = args.seeds or sized([0, 1, 2], [0])
    if args.folder is not None:
        if not args.folder.is_dir():
            parser.error(f"{args.folder} is not a folder; docs/data.md says what it must hold")
        os.environ["APU_DATA"] = str(args.folder.resolve())
    known = {name for suite in (*suites().values(), *stream_families().values()) for name in suite}
    if unknown := set(args.tasks or ()) - known - set(available_logs()):
        parser.error(f"unknown tasks {sorted(unknown)}")
    return args


def suites() -> dict[str, dict[str, Callable[..., Any]]]:
    """Return each suite's tasks, as functions of the seed."""
    if "APU_DATA" not in os.environ:
        return bundled_tasks.SUITES
    return {
        "numeric": TASKS,
        "field": FIELD,
        "drifting": DRIFTING,
        "hopeless": HOPELESS,
        "mixes": MIXES,
        "months": MONTHS,
        "surges": SURGES,
        "applications": APPLICATIONS,
    }


def stream_families() -> dict[str, dict[str, Callable[..., Any]]]:
    """Return each family's streams of months, as functions of the seed."""
    if "APU_DATA" not in os.environ:
        return {"staged": {"staged": bundled_tasks.staged}}
    return {"natural": NATURAL, "waves": WAVES, "awkward": AWKWARD}


def names_in(args: argparse.Namespace, *wanted: str) -> list[str]:
    """Return the chosen tasks of some suites."""
    names = dict.fromkeys(name for suite in wanted for name in suites()[suite])
    return [name for name in names if name in (args.tasks or names)]


@lru_cache(4)
def draw(name: str, seed: int) -> Any:
    """Return a task."""
    return next(suite[name] for suite in suites().values() if name in suite)(seed=seed)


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


def print_frame(title: str, frame: pd.DataFrame, digits: int = 1) -> None:
    """Print a frame whose index holds the tasks."""
    print_table(title, ["task", *map(str, frame.columns)], frame.astype(float).itertuples(), digits)


def print_counts(title: str, counts: pd.DataFrame, by: str) -> None:
    """Print how counts with the columns estimate, low and high compare with the true positives."""
    counts = counts.assign(
        off=np.exp(np.abs(np.log(counts.estimate.clip(1) / counts.positives))),
        held=(counts.low <= counts.positives) & (counts.positives <= counts.high),
        width=counts.high / counts.low.clip(1),
    )
    rows = [
        (
            name,
            len(own),
            own.off.median(),
            (own.off > 2).mean(),
            own.held.mean(),
            own.width.median(),
        )
        for name, own in [*counts.groupby(by, sort=False), ("**all**", counts)]
    ]
    header = [by, "counts", "median factor off", "share off by over 2", "share held", "high / low"]
    print_table(title, header, rows, 3)

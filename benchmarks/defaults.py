"""`fit(P, U_tr, U_te)` with no priors, with ranges and with the true ones, beside a constant."""

from argparse import Namespace

import numpy as np
import pandas as pd
from common import names_in, parse, print_frame
from fits import Setting, by_task, run

OPEN, RANGE = Setting(priors=None), Setting(form="range")


def _with_constant(results: pd.DataFrame) -> pd.DataFrame:
    """Return each task's errors, after that of the better constant."""
    constant = results.drop_duplicates(["task", "seed"])
    constant = constant.assign(setting="a constant", error=constant.constant)
    return by_task(pd.concat([constant, results]), "error")


def _summary(results: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each setting. A task counts as worse by its mean over the seeds."""
    results = results.assign(excess=results.error - results.constant)
    own = results.groupby("setting", sort=False)
    excess = results.groupby(["setting", "task"]).excess.mean()
    columns = {
        "error, %": own.error.mean(),
        "average precision": own.AP.mean(),
        "draws over 2 points worse than a constant": own.excess.agg(lambda e: np.mean(e > 2)),
        "the worst task, points over a constant": excess.groupby("setting").max(),
        "prior_te off by a median factor of": own["te factor"].median(),
        "its interval holds": own["te covered"].mean(),
        "least AUC": own.AUC.min(),
    }
    return pd.DataFrame(columns).loc[results.setting.unique()]


def _report(title: str, results: pd.DataFrame) -> None:
    print_frame(f"{title}: error, %", _with_constant(results))
    print_frame(f"{title}: in all", _summary(results), 3)


def months(args: Namespace) -> None:
    """The blend between consecutive months."""
    settings = {"no priors": OPEN, "half to twice the truth": RANGE, "true priors": Setting()}
    _report("Months", run(args, names_in(args, "months"), settings))


def methods(args: Namespace) -> None:
    """The paper's methods on the same months, with no priors."""
    settings = {name: Setting(name, None) for name in ("PURR", "wUU", "aPNU")}
    _report("Months, the paper's methods", run(args, names_in(args, "months"), settings))


def surges(args: Namespace) -> None:
    """The share of positives truly jumps or falls."""
    _report("Surges", run(args, names_in(args, "surges"), {"no priors": OPEN}))


def applications(args: Namespace) -> None:
    """Spam, crops and infections, beside ordinary PU learning."""
    settings = {"no priors": OPEN, "ordinary PU, no prior": Setting("PU", None)}
    _report("Applications", run(args, names_in(args, "applications"), settings))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (months, methods, surges, applications)}
    options = parse(__doc__, parts)
    for part in options.parts:
        parts[part](options)

"""Target error on the tasks whose negatives stay put."""

from argparse import Namespace

import numpy as np
import pandas as pd
from common import names_in, parse, print_frame
from fits import Setting, by_task, run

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
AUTO = {"Auto, no priors": Setting(priors=None), "Auto": Setting()}
METHODS = {name: Setting(name) for name in ("PURR", "aPNU", "wUU")}
RIVALS = {name: Setting(name) for name in ("IsolationForest", "trees, P", "trees, U_te")}
#: Quick tasks, for the parts that take many fits.
SMALL = ("digits", "banana", "phishing", "landsat")


def numeric(args: Namespace) -> None:
    """Numbers and tf-idf, beside the authors' own program."""
    results = run(args, names := names_in(args, "numeric"), AUTO | METHODS)
    authors = pd.DataFrame(AUTHORS, [f"authors' {name}" for name in AUTHORS_METHODS]).T.iloc[:, :3]
    authors.loc[f"**mean, core ({len(AUTHORS)})**"] = authors.mean()
    print_frame(
        "Numeric tasks: error, %", by_task(results, "error", core=AUTHORS, all=names).join(authors)
    )
    means = results.groupby("setting", sort=False)[["calibration", "seconds"]].mean()
    print_frame("Numeric tasks: calibration error in points, and seconds", means.T)


def tables(args: Namespace) -> None:
    """Raw tables, beside what a user would try first."""
    results = run(args, names_in(args, "field"), AUTO | RIVALS)
    print_frame("Raw tables: error, %", by_task(results, "error"))
    print_frame("Raw tables: average precision", by_task(results, "AP"), 2)


def encoded(args: Namespace) -> None:
    """The paper's methods on the raw tables, behind TableEncoder."""
    results = run(args, names_in(args, "field"), METHODS)
    print_frame("Raw tables behind TableEncoder: error, %", by_task(results, "error"))


def dummies(args: Namespace) -> None:
    """The paper's methods on rare positives, with no help from TableEncoder."""
    if names := [name for name in names_in(args, "field") if name.endswith("rare")]:
        results = run(args, names, {name: Setting(name, form="dummies") for name in METHODS})
        print_frame("pandas.get_dummies: average precision", by_task(results, "AP"), 2)


def repeats(args: Namespace) -> None:
    """Every row three times: exactly, or with noise of 1% of each column's spread and `groups`."""
    names = [name for name in names_in(args, "numeric") if name in SMALL]
    results = run(
        args, names, {form: Setting(priors=None, form=form) for form in ("raw", "copies", "groups")}
    )
    for value, digits in (("error", 1), ("prior_tr", 3), ("prior_te", 3)):
        print_frame(f"Repeated rows: {value}", by_task(results, value), digits)


def wrong_priors(args: Namespace) -> None:
    """One stated prior off by a fifth."""
    factors = {
        "true": (1, 1),
        "tr −20%": (0.8, 1),
        "tr +20%": (1.2, 1),
        "te −20%": (1, 0.8),
        "te +20%": (1, 1.2),
    }
    names = [name for name in names_in(args, "numeric") if name in SMALL]
    results = run(args, names, {key: Setting(priors=pair) for key, pair in factors.items()})
    print_frame("Auto under wrong priors: error, %", by_task(results, "error"))


def baselines(args: Namespace) -> None:
    """The other estimators, and pulearn."""
    names = [name for name in names_in(args, "numeric") if name in SMALL]
    settings = {name: Setting(name) for name in ("Auto", "PlugIn", "PUc", "PU", "PUSB", "pulearn")}
    print_frame("Other methods: error, %", by_task(run(args, names, settings), "error"))


if __name__ == "__main__":
    every = numeric, tables, encoded, dummies, repeats, wrong_priors, baselines
    parts = {part.__name__: part for part in every}
    options = parse(__doc__, parts)
    for part in options.parts:
        parts[part](options)

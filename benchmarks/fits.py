"""One fit of one method to one task, and what is measured of it."""

import argparse
import time
import warnings
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from common import draw, priors_of, sets_of
from joblib import Memory, Parallel, delayed
from rivals import RIVALS
from sklearn.metrics import average_precision_score, roc_auc_score

import apu_sklearn as apu
from apu_sklearn.preprocessing import TableEncoder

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


class Setting(NamedTuple):
    """A method, and what it is given."""

    method: str = "Auto"
    #: Factors on the true prior_tr and prior_te; None leaves them to be estimated.
    priors: tuple[float, float] | None = (1, 1)
    #: The number of U_te's rows that are labeled. They are in random order.
    labels: int = 0
    #: "raw"; "dummies" for pandas.get_dummies; "copies" or "groups" for every row three times;
    #: "fixed" for raw rows and negative_shift=None; "range" for priors from half to twice those.
    form: str = "raw"


def as_dummies(task: Any) -> Any:
    """Return the task as pandas.get_dummies encodes it."""
    tables = {name: getattr(task, name) for name in ("P", "U_tr", "U_te", "X_test")}
    X = pd.get_dummies(pd.concat(tables.values()), dtype=float).fillna(0).to_numpy(float)
    parts = np.split(X, np.cumsum([len(table) for table in tables.values()])[:-1])
    fields = dict(task) if isinstance(task, dict) else vars(task)
    return SimpleNamespace(**fields | dict(zip(tables, parts, strict=True)))


def _thrice(sets: Iterable[np.ndarray], noise: float, seed: int) -> list[np.ndarray]:
    rng = np.random.default_rng(seed)
    # One scale for all the sets, or the noise itself would tell them apart.
    scale = noise * np.vstack(list(sets)).std(axis=0)
    return [rng.normal(np.repeat(X, 3, axis=0), scale) for X in sets]


def _fit_ours(task: Any, setting: Setting, seed: int) -> tuple[Any, Any]:
    """Return the fitted model, and the classifier at its end."""
    model = last = OURS[setting.method](random_state=seed)
    if setting.priors is not None:
        stated = {
            k: f * p for f, (k, p) in zip(setting.priors, priors_of(task).items(), strict=True)
        }
        if setting.form == "range":
            stated = {name: (p / 2, min(2 * p, 1)) for name, p in stated.items()}
        stated["prior"] = stated["prior_tr"]
        last.set_params(**{key: stated[key] for key in stated.keys() & last.get_params()})
    sets, options = sets_of(task)[: 2 if hasattr(last, "prior") else 3], {}
    if setting.method != "Auto" and isinstance(task.P, pd.DataFrame):
        model = apu.pipeline.make_pipeline(TableEncoder(), last)
    if setting.form == "fixed":
        last.set_params(negative_shift=None)
    if setting.form in ("copies", "groups"):
        sets = _thrice(sets, 0.01 * (setting.form == "groups"), seed)
    if setting.form == "groups":
        options["groups"] = np.arange(sum(map(len, sets))) // 3
    if setting.labels:
        options["y_te"] = np.where(np.arange(len(task.y_te)) < setting.labels, task.y_te, -1)
    return model.fit(*sets, **options), last


def calibration_error(p: np.ndarray, y: np.ndarray) -> float:
    """Return the mean gap between probability and frequency over 10 equal-mass bins, in points."""
    bins = np.array_split(np.argsort(p, kind="stable"), 10)
    return 100 * float(sum(abs(np.sum(p[rows] - y[rows])) for rows in bins) / len(y))


def measure(name: str, seed: int, setting: Setting) -> dict[str, Any]:
    """Fit, and score on the target's test set."""
    task = draw(name, seed)
    task = as_dummies(task) if setting.form == "dummies" else task
    found: dict[str, Any] = {}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", apu.exceptions.AssumptionWarning)
        start = time.perf_counter()
        score: Callable[[Any], np.ndarray]
        if setting.method in RIVALS:
            score = RIVALS[setting.method](task, setting.labels, seed)
        else:
            model, last = _fit_ours(task, setting, seed)
            score = lambda X: model.predict_proba(X)[:, 1]  # noqa: E731
            # The same intervals as estimate_priors gives, without a second survey.
            a, b = last._intervals_.values()
            found |= {"prior_tr": a.value, "prior_te": b.value, "width": b.high - b.low}
            found |= {
                "tr off": abs(a.value - task.prior_tr),
                "te off": abs(b.value - task.prior_te),
                "te factor": max(b.value / task.prior_te, task.prior_te / b.value),
            }
            found |= {
                "tr covered": a.low <= task.prior_tr <= a.high,
                "te covered": b.low <= task.prior_te <= b.high,
            }
        found["seconds"] = time.perf_counter() - start
    if setting.method == "Auto":
        found |= {
            "alarm": last.negative_shift_ != "none",
            "p_P": score(task.P),
            "novelty": last.predict_novelty(task.X_test),
        }
    p, y = score(task.X_test), task.y_test
    said = [str(w.message) for w in caught if w.category is apu.exceptions.AssumptionWarning]
    return found | {
        "error": 100 * np.mean((p > 0.5) != y),
        "constant": 100 * min(np.mean(y), 1 - np.mean(y)),
        "AP": average_precision_score(y, p),
        "AUC": roc_auc_score(y, p),
        "calibration": calibration_error(p, y),
        "warned": bool(said),
        "message": " ".join(said),
        "p": p,
    }


def run(
    args: argparse.Namespace, names: Iterable[str], settings: dict[str, Setting]
) -> pd.DataFrame:
    """Return a row for each task, seed and setting."""
    keys = [(name, seed, column) for name in names for seed in args.seeds for column in settings]
    cached = Memory(args.cache, verbose=0).cache(measure)
    rows = Parallel(args.jobs)(
        delayed(cached)(name, seed, settings[column]) for name, seed, column in keys
    )
    index = pd.MultiIndex.from_tuples(keys, names=["task", "seed", "setting"])
    return pd.DataFrame(rows, index).reset_index()


def by_task(results: pd.DataFrame, value: str, **groups: Iterable[str]) -> pd.DataFrame:
    """Average a value over the seeds, and add the mean of each group of tasks, or of all."""
    table = results.astype({value: float}).pivot_table(value, "task", "setting", sort=False)
    for label, names in (groups or {"all": table.index.tolist()}).items():
        if present := [name for name in names if name in table.index]:
            table.loc[f"**mean, {label} ({len(present)})**"] = table.loc[present].mean()
    return table

"""A few labels, promised thresholds, intervals and novelty."""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from common import draw, names_in, parse, print_frame, priors_of, sets_of
from field_tasks import is_new_attack
from fits import Setting, by_task, run
from sklearn.metrics import precision_recall_curve, roc_auc_score
from tasks import sized

from apu_sklearn import PURRClassifier
from apu_sklearn.datasets import make_positive_shift
from apu_sklearn.metrics import choose_threshold, cross_evaluate, evaluate

COUNTS = (20, 100, 1000)
GOALS = {"precision": 0.8, "recall": 0.8, "false_positive_rate": 0.05}
THRESHOLD_TASKS = ("intrusion", "network", "gas", "spam-drift", "table")
#: For each task and seed.
DRAWS = 70


class Recorded:
    """A classifier whose rows are its own probabilities, so that a draw needs no predictions."""

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Return the first column as the positive class's."""
        return np.column_stack([1 - X[:, 0], X[:, 0]])

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Cut at one half."""
        return X[:, 0] > 0.5


def resampled(row: Any, b: float) -> Iterator[tuple[list[np.ndarray], np.ndarray]]:
    """Treat a fit's scores as the population, and draw sets like the task's, with y_te."""
    task, rng = draw(row.task, row.seed), np.random.default_rng(row.seed)
    positive, negative = row.p[task.y_test == 1], row.p[task.y_test == 0]
    for _ in range(sized(DRAWS, 2)):
        sets = []
        for X, pool, prior in zip(
            sets_of(task), (row.p_P, row.p_P, positive), (1, task.prior_tr, b), strict=True
        ):
            y = rng.random(n := X.shape[0]) < prior
            # The second column keeps equal scores from passing for copies of one row.
            sets.append(
                np.c_[np.where(y, rng.choice(pool, n), rng.choice(negative, n)), rng.random(n)]
            )
        yield sets, y


def labels(args: Namespace) -> None:
    """Auto with no priors and a few random labels, beside trees."""
    settings = {f"Auto, {n}": Setting(priors=None, labels=n) for n in (0, *COUNTS)}
    settings |= {f"trees, {n}": Setting("trees, labels", labels=n) for n in COUNTS}
    groups = {suite: names_in(args, suite) for suite in ("field", "drifting")}
    results = run(args, names_in(args, *groups), settings)
    print_frame("Labels: error, %", by_task(results, "error", **groups))


def hundred(args: Namespace) -> None:
    """100 labels where the negatives have moved."""
    settings = {"Auto, 100": Setting(priors=None, labels=100)}
    results = run(args, names_in(args, "drifting", "hopeless"), settings)
    table = pd.concat({v: by_task(results, v).iloc[:, 0] for v in ("error", "te off")}, axis=1)
    print_frame("100 labels", table.set_axis(["error, %", "error of prior_te"], axis=1), 3)


def _promises(row: Any, b: float) -> Iterator[dict[str, Any]]:
    task = draw(row.task, row.seed)
    y, priors = task.y_test, {"prior_tr": task.prior_tr, "prior_te": b}
    w = np.where(y, b / y.sum(), (1 - b) / (1 - y).sum())
    precisions, recalls, _ = precision_recall_curve(y, row.p, sample_weight=w)
    best = recalls[precisions >= GOALS["precision"]].max()
    for sets, _ in resampled(row, b):
        found = {}
        for goal, wanted in GOALS.items():
            try:
                flagged = row.p >= choose_threshold(
                    Recorded(), *sets, **priors, **{goal: wanted}, confidence=0.9
                )
            except ValueError:
                # No promise was made, so none was broken; and nothing was found.
                flagged = np.zeros(len(y), bool)
            recall, alarms = flagged[y == 1].mean(), flagged[y == 0].mean()
            if goal == "precision":
                found[goal] = (1 - wanted) * b * recall >= wanted * (1 - b) * alarms
                found |= {
                    "refused": not flagged.any(),
                    "share of the possible recall": recall / best,
                }
            else:
                found[goal] = recall >= wanted if goal == "recall" else alarms <= wanted
        yield found


def thresholds(args: Namespace) -> None:
    """How often a goal is met at confidence=0.9."""
    names = [name for name in names_in(args, "numeric", "field") if name in THRESHOLD_TASKS]
    rows = [
        {"task": f"{row.task}, {b or 'own prior'}", **found}
        for row in run(args, names, {"": Setting()}).itertuples()
        for b in (None, 0.5, 0.1, 0.05)
        for found in _promises(row, b or draw(row.task, row.seed).prior_te)
    ]
    print_frame(
        "Goals met, share of draws", pd.DataFrame(rows).groupby("task", sort=False).mean(), 2
    )


def intervals(args: Namespace) -> None:
    """How often the 95% interval holds the true error."""
    rows = []
    for row in run(args, names_in(args, "drifting"), {"": Setting(priors=None)}).itertuples():
        for sets, y in resampled(row, draw(row.task, row.seed).prior_te):
            found = evaluate(Recorded(), *sets, y_te=np.where(np.arange(len(y)) < 100, y, -1)).error
            rows.append(
                (f"evaluate, 100 labels, {row.task}", found.low <= row.error / 100 <= found.high)
            )
    for seed in range(sized(DRAWS, 2) * len(args.seeds)):
        task = make_positive_shift(
            (300, 700, 700, 20_000), target_centers=[[0, 0]], random_state=seed
        )
        model = PURRClassifier(**priors_of(task), kernel="linear", alpha=1e-3, random_state=seed)
        found = cross_evaluate(model, *sets_of(task)).error
        truth = 1 - model.fit(*sets_of(task)).score(task.X_test, task.y_test)
        rows.append(("cross_evaluate, Gaussians", found.low <= truth <= found.high))
    print_frame(
        "Intervals that hold the truth",
        pd.DataFrame(rows, columns=["task", "share"]).groupby("task").mean(),
        2,
    )


def novelty(args: Namespace) -> None:
    """Among intrusion's true positives, new kinds of attack against known ones."""
    if "intrusion" in names_in(args, "field"):
        aucs = []
        for row in run(args, ["intrusion"], {"": Setting()}).itertuples():
            task = draw(row.task, row.seed)
            aucs.append(
                roc_auc_score(
                    is_new_attack(task.X_test)[task.y_test == 1], row.novelty[task.y_test == 1]
                )
            )
        print(f"\nNovelty on intrusion: AUC {np.mean(aucs):.3f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    parts = {part.__name__: part for part in (labels, hundred, thresholds, intervals, novelty)}
    options = parse(__doc__, parts)
    for part in options.parts:
        parts[part](options)

"""The ways of working that `streams.play` compares."""

from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier
from streams import CarefulTrees, Trees

import apu_sklearn as apu
from apu_sklearn._review.model import detectors


class Desk:
    """ReviewClassifier at its defaults."""

    def __init__(self) -> None:
        #: The estimator as each period's reviews left it.
        self.closed: list[apu.ReviewClassifier] = []

    def start(self, X: pd.DataFrame, month: Any, confirmed: Any, verdicts: Any) -> None:
        self.desk = apu.ReviewClassifier(random_state=0)
        self.desk.fit(X, confirmed, periods=month, verdicts=verdicts)

    def chances(self) -> np.ndarray:
        return self.desk.chances_

    def pick(self, n: int) -> np.ndarray:
        return np.asarray(self.desk.queue(n, reasons=False)["row"])

    def learn(self, verdicts: np.ndarray) -> None:
        self.verdicts = verdicts
        self.desk.update(verdicts)

    def cases(self) -> tuple[float, float, float]:
        self.closed.append(self.desk)
        return self.desk.cases_.value, self.desk.cases_.low, self.desk.cases_.high


def earlier_counts(team: Desk, truths: np.ndarray) -> pd.DataFrame:
    """Return the earlier periods' counts in each of a team's reports, beside the true ones."""
    rows = [
        (truth, period.cases.value, period.cases.low, period.cases.high)
        for desk in team.closed
        for period, truth in zip(desk.report().periods[:-1], truths, strict=False)
    ]
    return pd.DataFrame(rows, columns=["positives", "estimate", "low", "high"])


def without_new_kinds() -> Any:
    """Return a context in which every column is taken to date the rows, so none is searched."""
    return patch.object(detectors, "dating_columns", lambda pair, origins, _: origins >= 0)


class NoNewKinds(Desk):
    """Nothing is searched for growth."""

    def start(self, *table: Any) -> None:
        with without_new_kinds():
            super().start(*table)


class NoUpdates(Desk):
    """The queue is made once, at the start of the month."""

    def start(self, *table: Any) -> None:
        super().start(*table)
        self.waiting = super().pick(len(self.chances()))

    def pick(self, n: int) -> np.ndarray:
        rows, self.waiting = np.split(self.waiting, [n])
        return rows


class Bagging(Trees):
    """pulearn's bagged trees, refitted each round."""

    def learn(self, verdicts: np.ndarray) -> None:
        from pulearn import BaggingPuClassifier

        self.verdicts, known = verdicts, ~self.now | ~np.isnan(verdicts)
        X = pd.get_dummies(self.X, dtype=float).fillna(-1).to_numpy(np.float32)
        y = (self.confirmed | (verdicts == 1))[known].astype(int)
        model = BaggingPuClassifier(
            DecisionTreeClassifier(), 50, max_samples=int(y.sum()), oob_score=False, random_state=0
        )
        self.scores = model.fit(X[known], y).predict_proba(X[self.now])[:, 1]


TEAMS = {
    "ReviewClassifier": Desk,
    "Trees": Trees,
    "CarefulTrees": CarefulTrees,
    "pulearn": Bagging,
    "no new kinds": NoNewKinds,
    "no updates": NoUpdates,
}

"""The review loop on dated logs, beside boosted trees with hand-made history and without."""

import warnings
from argparse import Namespace
from dataclasses import replace
from itertools import product
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from common import parse, print_counts, print_frame
from joblib import Memory, Parallel, delayed
from logs import FREQUENCY, HistoryTrees, Log, Trees, View, available_logs, payments, play
from sklearn.metrics import average_precision_score
from tasks import sized
from teams import Desk, earlier_counts, without_new_kinds

import apu_sklearn as apu

WORDS = ["worse", "better", "no clear change"]


def desk_for(view: View, **params: Any) -> apu.ReviewClassifier:
    """Return the estimator at its defaults, told the log's period and entities."""
    own = {"period": view.period, "entities": list(view.entities), "random_state": 0}
    return apu.ReviewClassifier(**own | params)


def fit(view: View, verdicts: Any = None, **params: Any) -> apu.ReviewClassifier:
    """Fit to all that is known at the view's moment."""
    dates = {"periods": view.time, "confirmed_at": view.confirmed_at, "now": view.now}
    return desk_for(view, **params).fit(
        view.X, view.confirmed_at.notna(), verdicts=verdicts, **dates
    )


class LogDesk(Desk):
    """ReviewClassifier, picking by chance."""

    def start(self, view: View, verdicts: np.ndarray) -> None:
        self.desk = fit(view, verdicts)


class Promising(LogDesk):
    """Keeps each period's first queue, and the cases that the model before expected of it."""

    def __init__(self, budget: int) -> None:
        super().__init__()
        self.budget, self.queues, self.foreseen = budget, [], []

    def start(self, view: View, verdicts: np.ndarray) -> None:
        rows = view.X[view.number == view.number[-1]]
        self.foreseen.append(self.desk.predict_proba(rows)[:, 1].sum() if self.queues else np.nan)
        super().start(view, verdicts)
        self.queues.append(self.desk.queue(self.budget, reasons=False))


class ByValue(Desk):
    """Picking by chance times value."""

    def start(self, view: View, verdicts: np.ndarray) -> None:
        self.desk = fit(view, verdicts, value=view.value)


class NoHistory(LogDesk):
    """The entities' columns are dropped."""

    def start(self, view: View, verdicts: np.ndarray) -> None:
        X = view.X.drop(columns=list(view.entities))
        super().start(replace(view, X=X, entities=()), verdicts)


class NoDates(Desk):
    """The confirmations come without their dates."""

    def start(self, view: View, verdicts: np.ndarray) -> None:
        y = view.confirmed_at.notna()
        self.desk = desk_for(view).fit(view.X, y, periods=view.time, verdicts=verdicts)


class NoNewKinds(LogDesk):
    """Nothing is searched for growth."""

    def start(self, view: View, verdicts: np.ndarray) -> None:
        with without_new_kinds():
            super().start(view, verdicts)


TEAMS = {
    "ReviewClassifier": LogDesk,
    "by value": ByValue,
    "HistoryTrees": HistoryTrees,
    "Trees": Trees,
    "no history": NoHistory,
    "no dates": NoDates,
    "no new kinds": NoNewKinds,
}


def periods_of(name: str, kind: str) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Play one log. Return its periods, and the earlier periods' counts in each report."""
    warnings.simplefilter("ignore", apu.exceptions.AssumptionWarning)
    log = available_logs()[name]()
    team = Promising(log.budget) if kind == "ReviewClassifier" else TEAMS[kind]()
    played = play(log, team).assign(log=name, team=kind)
    if kind == "by value":
        values, number = log.whole.X[log.whole.value].clip(lower=0).to_numpy(), log.whole.number
        for k, desk in enumerate(team.closed):
            report, missed = desk.report(), desk.missed_value_
            truth = (values * log.y)[number == len(report.periods) - 1].sum() - report.found_value
            played.loc[k, "value held"] = float(missed.low <= truth <= missed.high)
    if kind != "ReviewClassifier":
        return played, None
    played["foreseen"] = team.foreseen
    played["promised"] = [queue.chance.sum() for queue in team.queues]
    played["held"] = [log.y[queue.row].sum() for queue in team.queues]
    return played, earlier_counts(team, np.bincount(log.whole.number, log.y)).assign(log=name)


def names_of(args: Namespace, with_value: bool = False) -> list[str]:
    """Return the chosen logs."""
    names = [name for name in available_logs() if name in (args.tasks or [name])]
    return [name for name in names if not with_value or available_logs()[name]().whole.value]


def run(args: Namespace, teams: list[str], with_value: bool = False) -> tuple[pd.DataFrame, list]:
    """Return a row for each log, team and period; and the earlier periods' counts."""
    cached = Memory(args.cache, verbose=0).cache(periods_of)
    keys = [(name, team) for name in names_of(args, with_value) for team in teams]
    played, earlier = zip(*Parallel(args.jobs)(delayed(cached)(*key) for key in keys), strict=True)
    return pd.concat(played), [counts for counts in earlier if counts is not None]


def _by_log(played: pd.DataFrame, column: str, how: str = "sum") -> pd.DataFrame:
    table = played.pivot_table(column, "log", "team", how, sort=False)
    table.loc["**all**"] = table.sum()
    return table


def found(args: Namespace) -> None:
    """Cases found in the same reviews, and what a period costs."""
    played = run(args, ["ReviewClassifier", "HistoryTrees", "Trees"])[0]
    print_frame("Cases found", _by_log(played, "found"), 0)
    print_frame("Average precision", _by_log(played, "ap", "mean")[:-1], 2)
    seconds = _by_log(played, "seconds", "mean")
    print_frame(
        "CPU seconds a period",
        seconds.assign(ratio=seconds.ReviewClassifier / seconds.HistoryTrees),
    )


def money(args: Namespace) -> None:
    """The value found, and how often the interval of the missed value holds."""
    played = run(args, ["by value", "ReviewClassifier", "HistoryTrees"], with_value=True)[0]
    print_frame("Value found", _by_log(played, "value")[:-1], 0)
    print_frame(
        "Periods in which missed_value_ holds",
        _by_log(played.dropna(subset="value held"), "value held"),
        0,
    )


def counts(args: Namespace) -> None:
    """The counts after a period's reviews, against the truth."""
    played, earlier = run(args, ["ReviewClassifier"])
    print_counts("The period under review", played, "log")
    print_counts("The earlier periods in each report", pd.concat(earlier), "log")
    first = played.set_index(played.log + " " + played.period)[["found", "promised", "held"]]
    factor = np.exp(np.abs(np.log(first.promised / first.held.clip(1))))
    first["off by over 1.5"] = (factor > 1.5).astype(int)
    first.loc["**all**"] = first.sum()
    print_frame("The cases that a period's first queue promises and holds", first, 0)
    off = np.exp(np.abs(np.log(played.foreseen / played.positives))).dropna()
    table = off.agg(["count", "median", "max"]).to_frame("factor off").T
    print_frame("The sum of predict_proba over the next period", table, 2)


def trend(args: Namespace) -> None:
    """What the page says after 60 reviews, with and without a new fraud that doubles the cases."""
    rows = {}
    for seed, is_planted in product(range(sized(10, 1)), (False, True)):
        log = payments(seed, n_weeks=6)
        view, y = log.at(_close(log)), log.y.copy()
        if is_planted:
            own = view.number == view.number[-1]
            rng, X = np.random.default_rng(seed), view.X.copy()
            planted = rng.choice(np.flatnonzero(own & (y == 0)), y[own].sum(), replace=False)
            X.loc[planted, "category"], y[planted] = "crypto", 1
            view = replace(view, X=X)
        desk = fit(view, value=view.value)
        for _ in range(3):
            desk.update({row: y[row] for row in desk.queue(log.budget // 3, reasons=False).row})
        said = str(desk.report()).splitlines()[1]
        rows[is_planted, seed] = [f" {word}. " in said and "cannot" not in said for word in WORDS]
    table = pd.DataFrame(rows, WORDS).T.groupby(level=0).sum()
    print_frame("Logs in which the page says", table.set_axis(["as it is", "doubled"]), 0)


def parts(args: Namespace) -> None:
    """What history, the dates and the new kinds each add."""
    teams = sized(["ReviewClassifier", "no history", "no dates", "no new kinds"], ["no dates"])
    print_frame("Cases found", _by_log(run(args, teams)[0], "found"), 0)


def _close(log: Log, before_last: int = 0) -> pd.Timestamp:
    return (
        log.whole.time.iloc[-1].to_period(FREQUENCY[log.whole.period]) + 1 - before_last
    ).start_time


def shuffled(args: Namespace) -> None:
    """The last period's ranking, with the rows in another order, and with an entity of noise."""
    rows, rng = {}, np.random.default_rng(0)
    for name in names_of(args):
        log = available_logs()[name]()
        view = log.at(_close(log))
        order = rng.permutation(len(view.X))
        columns = {k: getattr(view, k).iloc[order] for k in ("X", "time", "confirmed_at")}
        noise = view.X.assign(noise=view.X[view.entities[0]].to_numpy()[order])
        desk, mixed, noisy = map(
            fit,
            (
                view,
                replace(view, **columns),
                replace(view, X=noise, entities=(*view.entities, "noise")),
            ),
        )
        own = view.number == view.number[-1]
        is_open = view.confirmed_at.isna()[own]
        clean, with_noise = (
            average_precision_score(log.y[own][is_open], d.chances_[is_open]) for d in (desk, noisy)
        )
        tops = [set(d.queue(50, reasons=False).index) for d in (desk, mixed)]
        rows[name] = len(set.intersection(*tops)), with_noise / clean
    header = ["of the top 50 kept", "average precision with a shuffled entity, as a share"]
    print_frame("Shuffling", pd.DataFrame(rows, header).T, 3)


def replay(args: Namespace) -> None:
    """The CPU time of a replay, against that of a separate fit and queue at each close."""
    rows, n_periods = {}, sized(6, 2)
    for name in names_of(args):
        log = available_logs()[name]()
        view, began = log.whole, process_time()
        dates = {"periods": view.time, "confirmed_at": view.confirmed_at}
        options = {"budget": log.budget, "n_periods": n_periods}
        apu.replay(desk_for(view), view.X, view.confirmed_at.notna(), **dates, **options)
        replayed = process_time()
        for back in range(1, n_periods + 1):
            fit(log.at(_close(log, back))).queue(log.budget, reasons=False)
        rows[name] = replayed - began, process_time() - replayed
    table = pd.DataFrame(rows, ["replay, s", "separate fits, s"]).T
    print_frame("Replay", table.assign(ratio=table.iloc[:, 0] / table.iloc[:, 1]), 2)


if __name__ == "__main__":
    known = {part.__name__: part for part in (found, money, counts, trend, parts, shuffled, replay)}
    options = parse(__doc__, known)
    warnings.simplefilter("ignore", apu.exceptions.AssumptionWarning)
    for part in options.parts:
        known[part](options)

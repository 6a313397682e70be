"""A review team's job on dated logs, where cases are confirmed when they really were.

    from logs import LOGS, HistoryTrees, play
    outcome = play(LOGS["returns"](), HistoryTrees())     # a row for each period played

Unlike `streams.py`, a log keeps all its rows, its customers and terminals, and its own delays.
At the close of each of the last periods, the team sees the rows so far and the confirmations that
have come by then. It reviews some of that period's unconfirmed rows, in rounds, and keeps the
verdicts. Verdicts are simulated from the true labels. So are the confirmations of the logs that
have no dates for them, which `LOGS` gives the argument `simulated`.
"""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
import pandas as pd
from field_tasks import table
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score
from tasks import sized

from apu_sklearn.datasets import make_payment_log

PLAYED, ROUNDS = 4, 4
FREQUENCY = {"week": "W", "month": "M", "quarter": "Q"}


@dataclass(frozen=True)
class View:
    """What the team knows at the moment `now`. The rows are in order of time."""

    X: pd.DataFrame
    time: pd.Series
    confirmed_at: pd.Series  # NaT unless confirmed before `now`
    now: pd.Timestamp
    period: str  # "week", "month" or "quarter"
    entities: tuple[str, ...]  # columns of X that name a customer, a terminal or the like
    value: str | None  # the column of X that holds the money at stake

    @property
    def number(self) -> np.ndarray:
        """Each row's period, counted from 0."""
        ordinals = self.time.dt.to_period(FREQUENCY[self.period]).array.asi8
        return ordinals - ordinals[0]


@dataclass(frozen=True)
class Log:
    whole: View  # with every confirmation that ever came
    y: np.ndarray  # ground truth
    budget: int  # reviews in a period

    def at(self, now: pd.Timestamp) -> View:
        w, end = self.whole, int((self.whole.time < now).sum())
        known = w.confirmed_at[:end].where(w.confirmed_at[:end] < now)
        return View(w.X[:end], w.time[:end], known, now, w.period, w.entities, w.value)


class Team(Protocol):
    """As in `streams.py`, but for `start`."""

    def start(self, view: View, verdicts: np.ndarray) -> None: ...
    def chances(self) -> np.ndarray: ...
    def pick(self, n: int) -> np.ndarray: ...
    def learn(self, verdicts: np.ndarray) -> None: ...
    def cases(self) -> tuple[float, float, float]: ...


def play(log: Log, team: Team) -> pd.DataFrame:
    """Return each period's finds, the first ranking's average precision and the count."""
    periods = log.whole.time.dt.to_period(FREQUENCY[log.whole.period])
    verdicts, outcome = np.full(len(log.y), np.nan), []
    for period in periods.unique()[-PLAYED:]:
        view, began = log.at((period + 1).start_time), time.process_time()
        end, own = len(view.X), np.flatnonzero(periods == period)
        is_open = view.confirmed_at.isna().to_numpy()[own]
        team.start(view, verdicts[:end].copy())
        ranking = average_precision_score(log.y[own][is_open], team.chances()[is_open])
        for _ in range(ROUNDS):
            rows = np.asarray(team.pick(log.budget // ROUNDS))
            assert len(set(rows)) == log.budget // ROUNDS and np.isin(rows, own[is_open]).all()
            assert np.isnan(verdicts[rows]).all()
            verdicts[rows] = log.y[rows]
            team.learn(verdicts[:end].copy())
        hits = own[verdicts[own] == 1]
        outcome.append(
            {
                "period": str(period),
                "rows": len(own),
                "positives": log.y[own].sum(),
                "found": len(hits),
                "value": view.X[view.value].to_numpy()[hits].sum() if view.value else np.nan,
                "ap": ranking,
                **dict(zip(("estimate", "low", "high"), team.cases(), strict=True)),
                "seconds": time.process_time() - began,
            }
        )
    return pd.DataFrame(outcome)


def history(view: View) -> pd.DataFrame:
    """Return a practitioner's features: each entity's recent rows and confirmed share.

    A row sees what was known at the close of its own period, less its own confirmation.
    """
    number, columns = view.number, {}
    dated = view.confirmed_at.dt.to_period(FREQUENCY[view.period]).array.asi8
    start = view.time.dt.to_period(FREQUENCY[view.period]).array.asi8[0]
    known_in = np.where(view.confirmed_at.notna(), dated - start, np.inf)
    for name in view.entities:
        codes = pd.factorize(view.X[name], use_na_sentinel=False)[0]
        for window in (1, 4, 12):
            rows, share, ratio = (np.full(len(codes), np.nan) for _ in range(3))
            for p in np.unique(number):
                own, seen = number == p, (p - window < number) & (number <= p)
                n, k = (np.bincount(codes, w) for w in (seen, seen & (known_in <= p)))
                rows[own] = n[codes[own]]
                share[own] = (k[codes[own]] - (known_in[own] <= p)) / rows[own]
                if view.value:
                    value = view.X[view.value].to_numpy()
                    mean = np.bincount(codes, seen * value)[codes[own]] / rows[own]
                    ratio[own] = value[own] / np.maximum(mean, 1e-9)
            columns |= {f"{name}_rows_{window}": rows, f"{name}_share_{window}": share}
            columns |= {f"{name}_ratio_{window}": ratio} if view.value else {}
    return pd.DataFrame(columns, index=view.X.index)


class Trees:
    """Careful boosted trees on the known cases against the rest, fitted once a period."""

    def __init__(self, with_history: bool = False) -> None:
        self.with_history = with_history

    def start(self, view, verdicts):
        X = view.X.drop(columns=list(view.entities))
        X = X.apply(lambda c: c if pd.api.types.is_numeric_dtype(c) else _common(c))
        X = X.join(history(view)) if self.with_history else X
        self.view, self.own, self.verdicts = view, view.number == view.number[-1], verdicts
        self.confirmed = view.confirmed_at.notna().to_numpy()
        known = self.confirmed | (verdicts == 1)
        rest = np.random.default_rng(0).permutation(np.flatnonzero(~known & ~self.own))[:150_000]
        rows = np.r_[np.flatnonzero(known & ~self.own), rest]
        X = X.loc[:, X.iloc[rows].nunique() > 1]
        model = HistGradientBoostingClassifier(
            learning_rate=0.05,
            max_leaf_nodes=8,
            l2_regularization=10,
            max_features=0.3,
            early_stopping=False,
            random_state=0,
        )
        self.scores = model.fit(X.iloc[rows], known[rows]).predict_proba(X[self.own])[:, 1]

    def chances(self):
        return self.scores

    def pick(self, n):
        rows = np.flatnonzero(self.own)[np.argsort(-self.scores, kind="stable")]
        return rows[np.isnan(self.verdicts[rows]) & ~self.confirmed[rows]][:n]

    def learn(self, verdicts):
        self.verdicts = verdicts

    def cases(self):
        return np.nan, np.nan, np.nan


HistoryTrees = partial(Trees, with_history=True)


def _common(column: pd.Series) -> pd.Series:
    return column.where(column.isin(column.value_counts().index[:100])).astype("category")


def dated(
    name: str,
    span: tuple[str, str],
    period: str,
    entities: tuple[str, ...] = (),
    value: str | None = None,
    budget: int = 100,
    drop: tuple[str, ...] = (),
    simulated: tuple[float, float] | None = None,
    source: Callable[[str], pd.DataFrame] = table,
    seed: int = 0,
) -> Log:
    """Read a table's rows within a span.

    `simulated` is the share of cases confirmed, and their mean delay in days.
    """
    d = source(name)
    d = d.assign(time=pd.to_datetime(d.time, format="ISO8601"))
    d = d[d.time.between(*span, inclusive="left")].sort_values("time", kind="stable")
    d = d.reset_index(drop=True)
    if simulated:
        rng, (share, days) = np.random.default_rng(seed), simulated
        delay = pd.to_timedelta(rng.gamma(2, days / 2, len(d)), "D").round("s")
        confirmed_at = (d.time + delay).where((d.y == 1) & (rng.random(len(d)) < share))
    else:
        confirmed_at = pd.to_datetime(d.confirmed_at, format="ISO8601")
    X = d.drop(columns=d.columns.intersection(["time", "y", "confirmed_at", "kind", *drop]))
    whole = View(X, d.time, confirmed_at, pd.Timestamp.max, period, entities, value)
    return Log(whole, d.y.to_numpy(int), budget)


#: Each takes `seed`, which moves only the simulated confirmations.
LOGS: dict[str, Callable[..., Log]] = {
    "cards": partial(
        dated,
        "handbook_cards",
        ("2018-04-02", "2018-06-25"),
        "week",
        ("customer", "terminal"),
        "amount",
        budget=400,
        simulated=(0.5, 7),
    ),
    "returns": partial(
        dated,
        "retail_returns",
        ("2010-12-01", "2011-10-01"),
        "month",
        ("customer", "product", "invoice"),
        "amount",
        budget=200,
    ),
    "trades": partial(
        dated,
        "bitcoin_otc",
        ("2011-01-01", "2013-07-01"),
        "quarter",
        ("source", "target"),
        simulated=(0.5, 14),
    ),
    "commits": partial(dated, "jit_latency", ("2012-01-01", "2016-01-01"), "quarter", ("project",)),
    "loans": partial(
        dated,
        "lending_club",
        ("2007-07-01", "2012-01-01"),
        "quarter",
        ("zip3", "employer"),
        "amount",
    ),
}


def payments(seed: int = 0, n_weeks: int = 10) -> Log:
    """Return the simulated log that comes with the package."""
    d = pd.DataFrame(make_payment_log(sized(n_weeks, 6), sized(2000, 400), random_state=seed))
    X, entities = d.drop(columns=["time", "chargeback", "fraud"]), ("customer", "terminal")
    whole = View(X, d.time, d.chargeback, pd.Timestamp.max, "week", entities, "amount")
    return Log(whole, d.fraud.to_numpy(int), budget=sized(60, 12))


def available_logs() -> dict[str, Callable[..., Log]]:
    """Return `LOGS`, or with no data folder the bundled log. Call it after `common.parse`."""
    return LOGS if "APU_DATA" in os.environ else {"payments": payments}

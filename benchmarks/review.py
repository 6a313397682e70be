"""The review loop on streams of months, beside what a team would do without it."""

import tracemalloc
import warnings
from argparse import Namespace
from dataclasses import replace
from functools import partial
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from common import parse, print_counts, print_frame, print_table, stream_families
from joblib import Memory, Parallel, delayed
from scipy import stats
from sklearn.ensemble import HistGradientBoostingClassifier
from streams import BUDGET, play
from tasks import sized
from teams import TEAMS, earlier_counts

import apu_sklearn as apu

AUDIT, DRAWS = 50, 25


def stream_of(name: str, seed: int, share: float | None = None) -> Any:
    """Return a stream. With a `share`, its positives are dropped down to it."""
    stream = next(f[name] for f in stream_families().values() if name in f)(seed=seed)
    if share is None:
        return stream
    odds = share / (1 - share) * (1 - stream.y.mean()) / stream.y.mean()
    kept = (stream.y == 0) | (np.random.default_rng(seed).random(len(stream.y)) < odds)
    return replace(stream, **{k: v[kept] for k, v in vars(stream).items() if v is not None})


def months(name: str, seed: int, kind: str, share: float | None = None) -> tuple[pd.DataFrame, Any]:
    """Play one stream. Return its months, and the team as the last month leaves it."""
    warnings.simplefilter("ignore")
    team = TEAMS[kind]()
    played = play(stream := stream_of(name, seed, share), team)
    if kind == "ReviewClassifier":
        team.earlier, team.closed = earlier_counts(team, np.bincount(stream.month, stream.y)), []
    return played.assign(stream=name, seed=seed, team=kind), team


def run(args: Namespace, teams: list[str]) -> pd.DataFrame:
    """Return a row for each stream, seed, team and month."""
    family = {name: key for key, streams in stream_families().items() for name in streams}
    cached = Memory(args.cache, verbose=0).cache(months)
    keys = [(n, s, t) for t in teams for n in args.tasks or family for s in args.seeds]
    results = Parallel(args.jobs, return_as="generator")(delayed(cached)(*key) for key in keys)
    found = pd.concat(outcome for outcome, _ in results)
    return found.assign(family=found.stream.map(family))


def totals(played: pd.DataFrame) -> pd.DataFrame:
    """Return the cases found in each stream and family, as means over the seeds."""
    played = played.assign(found=played.found / played.seed.nunique())
    table = played.pivot_table("found", ["family", "stream"], "team", "sum", sort=False)
    own = played[played.team == played.team.iloc[0]]
    most = own.positives.clip(upper=BUDGET).groupby([own.family, own.stream]).sum()
    table["most possible"] = most / played.seed.nunique()
    parts = [
        pd.concat([part.droplevel(0), part.sum().to_frame(f"**{family}**").T])
        for family, part in table.groupby(level=0, sort=False)
    ]
    return pd.concat(parts)


def found(args: Namespace) -> None:
    """Cases found in the same reviews, and what a month costs."""
    played = run(args, ["ReviewClassifier", "Trees", "CarefulTrees"])
    print_frame("Cases found", totals(played), 0)
    seconds = played.pivot_table("seconds", "stream", "team", sort=False)
    seconds.loc["**mean**"] = seconds.mean()
    print_frame(
        "CPU seconds a month", seconds.assign(ratio=seconds.ReviewClassifier / seconds.CarefulTrees)
    )


def bagging(args: Namespace) -> None:
    """The same for pulearn's bagging."""
    print_frame("Cases found", totals(run(args, ["pulearn"])), 0)


def parts(args: Namespace) -> None:
    """What each part of the loop adds."""
    print_frame("Cases found", totals(run(args, ["no new kinds", "no updates"])), 0)


def counts(args: Namespace) -> None:
    """The count of cases after a month's reviews, against the truth."""
    played = run(args, ["ReviewClassifier"])
    print_counts("The month under review", played, "family")
    cached, earlier = Memory(args.cache, verbose=0).cache(months), []
    for name, seed, family in played[["stream", "seed", "family"]].drop_duplicates().to_numpy():
        earlier.append(cached(name, seed, "ReviewClassifier")[1].earlier.assign(family=family))
    print_counts("The earlier months in each report", pd.concat(earlier), "family")


def audits(name: str, seed: int, share: float | None, played: Any) -> list[tuple[bool, float]]:
    """Audit the last month many times. `played` is `months` with its cache."""
    warnings.simplefilter("ignore")
    _, team = played(name, seed, "ReviewClassifier", share)
    stream = stream_of(name, seed, share)
    desk, now = team.desk, stream.month == stream.month.max()
    truth, left = stream.y[now].sum(), stream.y[now & np.isnan(team.verdicts)]
    hits = np.arange(AUDIT + 1)
    exact = [np.ptp(stats.binomtest(k, AUDIT).proportion_ci()) for k in hits]
    width, results = len(left) * stats.binom.pmf(hits, AUDIT, left.mean()) @ exact, []
    for audit in [desk.audit(AUDIT, random_state=draw) for draw in range(sized(DRAWS, 2))]:
        verdicts, chances = team.verdicts.copy(), np.full(len(now), np.nan)
        verdicts[audit["row"]], chances[audit["row"]] = stream.y[audit["row"]], audit["draw_chance"]
        count = desk.update(verdicts, draw_chances=chances).audited_cases_
        results.append((count.low <= truth <= count.high, (count.high - count.low) / width))
    return results


def audit(args: Namespace) -> None:
    """The audited count, against the truth and the exact binomial interval from uniform rows."""
    names = [name for streams in stream_families().values() for name in streams]
    cases = [(name, None) for name in names if name in (args.tasks or names)]
    cases += [(name, 0.01) for name, _ in cases if name in ("commits", "inspections", "staged")]
    cached = Memory(args.cache, verbose=0).cache(months)
    keys = [(name, seed, share, cached) for name, share in cases for seed in args.seeds]
    drawn = Parallel(args.jobs)(delayed(audits)(*key) for key in keys)
    table = pd.DataFrame(
        np.reshape(drawn, (len(cases), -1, 2)).mean(axis=1),
        [f"{name} at 1%" if share else name for name, share in cases],
        ["share held", "width against the exact interval"],
    )
    table.loc["**mean**"] = table.mean()
    print_frame(f"Audits of {AUDIT} rows", table, 3)


def _seconds(function: Any) -> float:
    start = process_time()
    function()
    return process_time() - start


def scale(args: Namespace) -> None:
    """CPU time and memory on Gaussian tables of 40 columns."""
    warnings.simplefilter("ignore")
    rows, rng = [], np.random.default_rng(0)
    sizes = [(18_000, 6), (100_000, 12), (100_000, 120), (1_000_000, 12)]
    for n, n_periods in sized(sizes, [(1500, 2)]):
        X, month, y = rng.normal(size=(n, 40)), np.arange(n) * n_periods // n, rng.random(n) < 0.03
        X[y, :4] += 1.5
        confirmed = y & (month < n_periods - 1) & (rng.random(n) < 0.3)
        desk, verdicts = apu.ReviewClassifier(random_state=0), np.full(n, np.nan)
        fit = _seconds(run := partial(desk.fit, X, confirmed, periods=month))
        top = desk.queue(BUDGET, reasons=False)["row"]
        verdicts[top] = y[top]
        update = _seconds(partial(desk.update, verdicts))
        reasons = _seconds(partial(desk.queue, BUDGET))
        trees = _seconds(
            partial(HistGradientBoostingClassifier(early_stopping=False).fit, X, confirmed)
        )
        tracemalloc.start()
        run()
        memory = tracemalloc.get_traced_memory()[1] / X.nbytes
        tracemalloc.stop()
        rows.append(
            (f"{n:,} in {n_periods}", fit, fit / trees, update / fit, reasons / fit, memory)
        )
    header = [
        "rows and periods",
        "fit, s",
        "fit / trees",
        "update / fit",
        "100 reasons / fit",
        "memory / table",
    ]
    print_table("Scale", header, rows, 2)


if __name__ == "__main__":
    known = {part.__name__: part for part in (found, counts, parts, bagging, audit, scale)}
    options = parse(__doc__, known)
    for part in options.parts:
        known[part](options)

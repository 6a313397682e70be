"""Whether the reasons name what matters, and whether the kinds are the month's new attacks."""

import warnings
from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from common import parse, print_frame, stream_families
from joblib import Parallel, delayed
from review import stream_of
from streams import BUDGET, FIRST_PLAYED, play
from teams import Desk

import apu_sklearn as apu

HARMLESS = "ftp"


def _last_month(stream: Any) -> apu.ReviewClassifier:
    warnings.simplefilter("ignore")
    confirmed = stream.reported <= stream.month.max()
    return apu.ReviewClassifier(random_state=0).fit(stream.X, confirmed, periods=stream.month)


def drops(name: str, seed: int) -> tuple[float, float]:
    """Return what the queue's chances lose with usual values in three named or random columns."""
    stream, rng = stream_of(name, seed), np.random.default_rng(seed)
    desk, now = _last_month(stream), stream.X[stream.month == stream.month.max()]
    top = stream.X.iloc[desk.queue(BUDGET, reasons=False)["row"]]
    named = desk.explain(top)["column"].to_numpy().reshape(BUDGET, 3)
    random = np.array([rng.choice(top.columns, 3, replace=False) for _ in range(BUDGET)])

    def usual(column: pd.Series) -> Any:
        if pd.api.types.is_numeric_dtype(column):
            return column.quantile(0.5, interpolation="nearest")
        return column.mode(dropna=False)[0]

    def drop(columns: np.ndarray) -> float:
        changed = {c: top[c].mask((columns == c).any(axis=1), usual(now[c])) for c in top}
        return (desk.predict_proba(top) - desk.predict_proba(pd.DataFrame(changed)))[:, 1].mean()

    return drop(named), drop(random)


def faithful(args: Namespace) -> None:
    """The top of the last month's queue."""
    streams = next(iter(stream_families().values()))
    keys = [(n, s) for n in streams if n in (args.tasks or streams) for s in args.seeds]
    found = Parallel(args.jobs)(delayed(drops)(*key) for key in keys)
    table = pd.DataFrame(found, [n for n, _ in keys], ["named", "random"])
    table = table.groupby(level=0, sort=False).mean()
    table.loc["**mean**"] = table.mean()
    print_frame("Fall in the chance", table.assign(ratio=table.named / table.random), 3)


class Reporting(Desk):
    """Keeps each month's kinds, as they stand after its reviews."""

    def __init__(self) -> None:
        super().__init__()
        self.kinds: list[list[Any]] = []

    def cases(self) -> tuple[float, float, float]:
        self.kinds.append(self.desk.report().kinds)
        return super().cases()


def months_kinds(name: str, seed: int) -> list[tuple[bool, bool]]:
    """Tell for each month whether its new attack, or the harmless newcomer, is a kind of cases."""
    warnings.simplefilter("ignore")
    stream, team, results = stream_of(name, seed), Reporting(), []
    play(stream, team)
    for month, kinds in enumerate(team.kinds, FIRST_PLAYED):
        now, earlier = (
            stream.kind[(stream.y == 1) & m] for m in (stream.month == month, stream.month < month)
        )
        (attack,) = set(now) - set(earlier)
        cases = [stream.kind[kind.rows] for kind in kinds if kind.status == "cases"]
        harmless = 6 if name == "staged" else HARMLESS
        results.append(
            tuple(any(np.mean(k == one) > 0.5 for k in cases) for one in (attack, harmless))
        )
    return results


def has_kind_when_shuffled(name: str, seed: int) -> bool:
    """Deal a stream's rows to its months at random, so that nothing can have grown."""
    stream = stream_of(name, seed)
    month = np.random.default_rng(seed).permutation(stream.month)
    reported = np.where(np.isfinite(stream.reported), month + 1, np.inf)
    return bool(_last_month(replace(stream, month=month, reported=reported)).report().kinds)


def kinds(args: Namespace) -> None:
    """New attacks, harmless newcomers and still months."""
    names = [name for streams in stream_families().values() for name in streams]
    staged = "intrusion" if "intrusion" in names else "staged"
    months = Parallel(args.jobs)(delayed(months_kinds)(staged, seed) for seed in args.seeds)
    still = Parallel(args.jobs)(
        delayed(has_kind_when_shuffled)(n, s) for n in args.tasks or names for s in args.seeds
    )
    shares = [*np.concatenate(months).mean(axis=0), np.mean(still)]
    rows = ["new attack is a kind of cases", "harmless newcomer is", "shuffled month has a kind"]
    print_frame("Kinds: share of months", pd.DataFrame({"share": shares}, rows), 2)


if __name__ == "__main__":
    known = {part.__name__: part for part in (faithful, kinds)}
    options = parse(__doc__, known)
    for part in options.parts:
        known[part](options)

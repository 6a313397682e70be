"""The memory and time of a fit to a very long log.

    python benchmarks/log_scale.py

The log has 12 months, a customer for every ten rows, an amount and dated chargebacks. The peak is
what a fit allocates beside the log, by tracemalloc, in a second fit that is not timed.
"""

import time
import tracemalloc
import warnings

import numpy as np
import pandas as pd
from common import parse, print_table
from tasks import sized

from apu_sklearn import ReviewClassifier
from apu_sklearn.exceptions import AssumptionWarning

DAY = 24 * 3600


def long_log(n: int, ids: str, seed: int = 0) -> pd.DataFrame:
    """Return n rows in no order, with "integer" or "text" IDs. A few customers make most frauds."""
    rng = np.random.default_rng(seed)
    customer = rng.integers(n // 10, size=n)
    is_fraud = rng.random(n) < np.where(customer % 50 == 0, 0.6, 0.005)
    when = np.datetime64("2023-01-01T00:00:00") + rng.integers(365 * DAY, size=n)
    chargeback = when + rng.gamma(2, 10 * DAY, n).astype(int)
    chargeback[~is_fraud | (rng.random(n) < 0.5)] = np.datetime64("NaT")
    log = pd.DataFrame({"time": when, "customer": customer, "chargeback": chargeback})
    log["amount"] = rng.lognormal(3 + is_fraud, 1).round(2)
    return log.assign(customer="c" + log.customer.astype(str)) if ids == "text" else log


def fit(log: pd.DataFrame) -> ReviewClassifier:
    """Fit at the close of December."""
    desk = ReviewClassifier(period="month", entities=["customer"], value="amount", random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", AssumptionWarning)
        y = log.chargeback.notna()
        return desk.fit(log, y, periods="time", confirmed_at="chargeback", now="2024-01-01")


def seconds_of(log: pd.DataFrame) -> float:
    """Return the CPU time of a fit."""
    began = time.process_time()
    fit(log)
    return time.process_time() - began


def peak_of(log: pd.DataFrame) -> int:
    """Return the most bytes that a fit holds at once."""
    tracemalloc.start()
    try:
        fit(log)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def scale(seed: int) -> None:
    """Print the cost of a log, and its time against that of one a tenth its size."""
    n, rows = sized(10_000_000, 2000), []
    for ids in sized(["integer", "text"], ["text"]):
        tenth = seconds_of(long_log(n // 10, ids, seed))
        log = long_log(n, ids, seed)
        own, seconds, peak = log.memory_usage(deep=True).sum(), seconds_of(log), peak_of(log)
        rows.append([ids, own / 1e6, peak / 1e6, peak / own, seconds, seconds / tenth])
    header = ["IDs", "log, MB", "peak, MB", "peak / log", "CPU, s", "CPU / that of a tenth"]
    print_table(f"A fit to {n:,} rows", header, rows)


if __name__ == "__main__":
    scale(parse(__doc__, ["scale"]).seeds[0])

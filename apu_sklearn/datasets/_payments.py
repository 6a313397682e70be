"""A simulated log of card payments, with dated chargebacks."""

from typing import Any

import numpy as np
from scipy.special import softmax

from .._utils.checks import check_count, draw_seed
from .._utils.docstrings import document
from .._utils.types import Array

Columns = dict[str, Array]

# A Monday, so that the log's weeks are the calendar's.
_START = np.datetime64("2024-01-01T00:00:00")
_HOUR, _DAY = 3600, 24 * 3600
# Enough for a customer and a terminal to have a history within a few weeks.
_WEEKLY_ROWS_OF_CUSTOMER, _WEEKLY_ROWS_OF_TERMINAL = 2.5, 10
# The shares of a week's rows. Together the three frauds are 3 to 4.5% of them.
_COMPROMISED, _STOLEN, _NEW_FRAUD, _NEWCOMER = 0.018, 0.013, 0.012, 0.03
_CHANNELS, _CATEGORIES = ["shop", "web", "phone"], ["food", "fuel", "clothes", "travel", "gadgets"]


def _ordinary_payments(rng: np.random.Generator, n_weeks: int, rows_per_week: int) -> Columns:
    """Draw payments in order of time. Customers differ in how often and how much they pay."""
    n = n_weeks * rows_per_week
    day = 7 * np.repeat(np.arange(n_weeks), rows_per_week) + rng.integers(7, size=n)
    seconds = np.sort(day * _DAY + (rng.normal(14, 4, n) % 24 * _HOUR).astype(np.int64))
    n_customers = int(np.ceil(rows_per_week / _WEEKLY_ROWS_OF_CUSTOMER))
    n_terminals = int(np.ceil(rows_per_week / _WEEKLY_ROWS_OF_TERMINAL))
    customer = rng.choice(n_customers, n, p=softmax(rng.normal(0, 0.6, n_customers)))
    terminal = rng.choice(n_terminals, n, p=softmax(rng.normal(0, 0.4, n_terminals)))
    return {
        "seconds": seconds,
        "customer": customer,
        "terminal": terminal,
        "amount": rng.lognormal(rng.normal(3.5, 0.5, n_customers)[customer], 0.5),
        "channel": rng.choice(_CHANNELS, n_terminals, p=[0.6, 0.3, 0.1])[terminal].astype(object),
        "category": rng.choice(_CATEGORIES, n_terminals)[terminal].astype(object),
        "fraud": np.zeros(n, bool),
    }


def _compromise_terminals(rng: np.random.Generator, log: Columns, n_weeks: int) -> None:
    """Mark most payments at a few terminals for four weeks each. They look like any other."""
    n_terminals, weeks, share_of_payments = log["terminal"].max() + 1, 4, 0.8
    n_spells = _COMPROMISED / share_of_payments * n_terminals * (n_weeks + weeks) / weeks
    # Spells start at even steps, the first before the log does, so every week has about as many.
    starts = np.linspace(-weeks, n_weeks, int(np.ceil(n_spells)) + 2)[1:-1] * 7 * _DAY
    since = np.full(n_terminals, np.inf)
    since[rng.choice(n_terminals, len(starts))] = starts
    age = log["seconds"] - since[log["terminal"]]
    is_hit = rng.random(len(age)) < share_of_payments
    log["fraud"] |= (age >= 0) & (age < weeks * 7 * _DAY) & is_hit


def _steal_cards(rng: np.random.Generator, log: Columns, rows_per_week: int) -> None:
    """Give a few customers about five payments within ten days, at four times their usual size."""
    n, burst = len(log["fraud"]), 5
    first = np.arange(-2 * rows_per_week, n, burst / _STOLEN).astype(int)
    victims = np.repeat(rng.integers(n, size=len(first)), burst)
    rows = np.repeat(first, burst) + rng.integers(rows_per_week * 10 // 7, size=len(victims))
    is_inside = (rows >= 0) & (rows < n)
    rows, victims = rows[is_inside], victims[is_inside]
    log["customer"][rows] = log["customer"][victims]
    log["amount"][rows] = log["amount"][victims] * rng.lognormal(np.log(4), 0.3, len(rows))
    log["fraud"][rows] = True


def _add_newcomers(rng: np.random.Generator, log: Columns, n_weeks: int) -> None:
    """Start a fraud with gift cards in the last two weeks, and a harmless way to pay in three."""
    weeks_left = n_weeks - log["seconds"] // (7 * _DAY)
    draws = np.where(log["fraud"], np.nan, rng.random(len(weeks_left)))
    is_new = (weeks_left <= 2) & (draws < _NEW_FRAUD)
    log["channel"][is_new], log["category"][is_new] = "web", "gift cards"
    log["amount"][is_new] = rng.uniform(90, 250, is_new.sum())
    log["fraud"] |= is_new
    log["channel"][(weeks_left <= 3) & (draws > 1 - _NEWCOMER)] = "watch"


@document
def make_payment_log(
    n_weeks: int = 10, rows_per_week: int = 2000, *, random_state: Any = None
) -> dict[str, Array]:
    """Simulate a log of card payments, of which 3 to 4.5% are frauds.

    Compromised terminals show only in their history, and stolen cards as bursts of large payments.
    In the last two weeks a new fraud buys gift cards on the web, which no history foretells. In the
    last three, customers start to pay by watch, which is harmless.

    Parameters
    ----------
    n_weeks : int, default=10
        The number of weeks, from Monday 1 January 2024.
    rows_per_week : int, default=2000
        The number of payments in each.
    {random_state}

    Returns
    -------
    log : dict of ndarray
        The columns in order of time, as ``pandas.DataFrame(log)`` takes them: `time`, `customer`,
        `terminal`, `amount`, `channel`, `category`, `chargeback` and `fraud`. About half of the
        frauds have a `chargeback` date, on average ten days later, and all other rows have NaT.
        Some dates lie after the last row, so pass `now` to see the log as a team would have.
        `fraud` is the truth, for scoring only.

    Examples
    --------
    >>> from apu_sklearn.datasets import make_payment_log
    >>> log = make_payment_log(n_weeks=4, random_state=0)
    >>> len(log["time"]), str(log["time"][-1].astype("datetime64[D]"))
    (8000, '2024-01-28')
    """
    check_count("n_weeks", n_weeks, 1)
    check_count("rows_per_week", rows_per_week, 1)
    rng = np.random.default_rng(draw_seed(random_state))
    log = _ordinary_payments(rng, n_weeks, rows_per_week)
    _compromise_terminals(rng, log, n_weeks)
    _steal_cards(rng, log, rows_per_week)
    _add_newcomers(rng, log, n_weeks)
    time = _START + log["seconds"].astype("m8[s]")
    delay = (_DAY * (1 + rng.gamma(2, 4.5, len(time)))).astype("m8[s]")
    is_charged_back = log["fraud"] & (rng.random(len(time)) < 0.5)
    return {
        "time": time,
        "customer": np.char.add("c", log["customer"].astype(str)),
        "terminal": np.char.add("t", log["terminal"].astype(str)),
        "amount": log["amount"].round(2),
        "channel": log["channel"].astype(str),
        "category": log["category"].astype(str),
        "chargeback": np.where(is_charged_back, time + delay, np.datetime64("NaT")),
        "fraud": log["fraud"],
    }

"""Write orders.csv: six simulated months of a shop, as untidy as an export.

In April a new kind of fraud appears, in May a harmless campaign, and in June a second new fraud.
Two in five frauds are `confirmed` by a chargeback, which comes in the month after.
"""

from pathlib import Path

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
# The log of the amount, the log of the account's age in days, and the shares of the channels.
KINDS = {
    "web shopper": (4.2, 6.2, [0.9, 0.02, 0.08, 0]),
    "app shopper": (3.6, 5.6, [0.05, 0.92, 0.03, 0]),
    "campaign": (3.8, 3.0, [0, 0, 0, 1]),
    "stolen card fraud": (6.3, 3.4, [0.4, 0.1, 0.5, 0]),
    "card testing fraud": (0.5, 6.0, [0.6, 0.4, 0, 0]),
    "takeover fraud": (4.6, 7.0, [0, 1, 0, 0]),
}
# Each month's orders of each kind, out of a thousand.
MONTHS = {
    "2026-01": [640, 320, 0, 40, 0, 0],
    "2026-02": [630, 330, 0, 40, 0, 0],
    "2026-03": [620, 340, 0, 40, 0, 0],
    "2026-04": [590, 345, 0, 25, 40, 0],
    "2026-05": [560, 345, 50, 25, 20, 0],
    "2026-06": [540, 345, 45, 20, 10, 40],
}


def order(month: str) -> dict:
    """Draw one order."""
    kind = rng.choice(list(KINDS), p=np.divide(MONTHS[month], 1000))
    amount, age, channels = KINDS[kind]
    channel = rng.choice(["web", "app", "phone", "partner"], p=channels)
    is_fraud = kind.endswith("fraud")
    is_abroad = rng.random() < (0.9 if kind == "takeover fraud" else 0.003)
    return {
        "month": month,
        "amount": round(rng.lognormal(amount, 0.7), 2),
        "account_days": None if rng.random() < 0.03 else round(rng.lognormal(age, 0.9)),
        "channel": rng.choice([channel, channel.title(), f"{channel} "], p=[0.9, 0.05, 0.05]),
        "country": "MT" if is_abroad else rng.choice(["DE", "FR", "PL", "SE", None]),
        "confirmed": int(is_fraud and month < max(MONTHS) and rng.random() < 0.4),
        "fraud": int(is_fraud),
    }


orders = pd.DataFrame(order(month) for month in MONTHS for _ in range(1000))
orders.convert_dtypes().to_csv(Path(__file__).with_name("orders.csv"), index=False)

"""Write orders.csv: four simulated months of a shop, as untidy as an export.

In March a new kind of fraud appears, and honest customers move from the web to the app.
"""

from pathlib import Path

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
# The log of the amount, the log of the account's age in days, and the shares of the channels.
KINDS = {
    "web shopper": (4.0, 6.5, [0.95, 0.02, 0.03]),
    "app shopper": (3.0, 5.5, [0.03, 0.95, 0.02]),
    "old fraud": (6.3, 3.0, [0.3, 0.1, 0.6]),
    "new fraud": (0.8, 2.5, [0.4, 0.5, 0.1]),
}
BEFORE, AFTER = [0.6, 0.2, 0.2, 0.0], [0.3, 0.55, 0.05, 0.1]


def order(month: int) -> dict:
    """Draw one order."""
    kind = rng.choice(list(KINDS), p=BEFORE if month < 3 else AFTER)
    amount, age, channels = KINDS[kind]
    channel, is_fraud = rng.choice(["web", "app", "phone"], p=channels), kind.endswith("fraud")
    return {
        "month": month,
        "amount": round(rng.lognormal(amount, 0.8), 2),
        "account_days": None if rng.random() < 0.05 else round(rng.lognormal(age, 0.9)),
        "channel": rng.choice([channel, channel.title(), f"{channel} "]),
        "country": rng.choice(["DE", "FR", "PL", "SE", None]),
        "confirmed": int(is_fraud and month < 3 and rng.random() < 0.5),
        "fraud": int(is_fraud),
    }


orders = pd.DataFrame(order(month) for month in np.repeat([1, 2, 3, 4], [800, 800, 1400, 400]))
orders.convert_dtypes().to_csv(Path(__file__).with_name("orders.csv"), index=False)

"""A small suite that needs no data folder: scikit-learn's digits, and generated tables."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from applications import month
from sklearn.datasets import load_digits
from streams import FIRST_PLAYED, Stream, waves
from tasks import sized

from apu_sklearn.datasets import load_digits_shift, make_positive_shift


def digits(seed: int = 0) -> Any:
    """Other digits are positive in the target."""
    task, rows = load_digits_shift(random_state=seed), sized(None, 120)
    for name in ("P", "U_tr", "y_tr", "U_te", "y_te"):
        task[name] = task[name][:rows]
    task.update({name: task[name][:, :: sized(1, 5)] for name in ("P", "U_tr", "U_te", "X_test")})
    return task


def table(share: float = 0.5, offset: float = 0.0, prior_tr: float = 0.4, seed: int = 0) -> Any:
    """A skewed amount, a score and a channel. One goes from `share` of negatives to the rest."""

    def domain(first: float, random_state: int) -> Any:
        negatives = np.repeat(
            [[0, 0, 0], [0, 0, 6]], np.rint([10 * first, 10 - 10 * first]).astype(int), axis=0
        )
        return make_positive_shift(
            sized((300, 1000, 1000, 2000), (60, 150, 150, 300)),
            prior_tr=prior_tr,
            prior_te=0.3,
            source_centers=[[4, 0, 3]],
            target_centers=[[4, 0, 3], [0, 4, 3]],
            negative_centers=negatives,
            random_state=random_state,
        )

    source, task = domain(share, 2 * seed), domain(1 - share, 2 * seed + 1)
    task.update(P=source.P, U_tr=source.U_tr, y_tr=source.y_tr)
    for name in ("P", "U_tr", "U_te", "X_test"):
        amount, score, channel = task[name].T
        score = score + offset * (name in ("U_te", "X_test"))
        task[name] = pd.DataFrame(
            {
                "amount": np.exp(2 * amount),
                "score": score,
                "channel": np.where(channel > 3, "web", "shop"),
            }
        )
    return task


def staged(seed: int = 0) -> Stream:
    """Months of noisy copies of the digits, in which a new digit turns positive each month."""
    (X, digit), rng = load_digits(return_X_y=True), np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(np.tile(X[:, :: sized(1, 7)], (30, 1)), 4)).add_prefix("pixel")
    size = sized({}, {"rows": 800, "share": 0.1})
    stream = waves(X, np.tile(digit, 30), [5], [7, 3, 1, 9], [0, 2, 4, 8], 6, **size, seed=seed)
    kept = stream.month <= sized(np.inf, FIRST_PLAYED)
    return replace(stream, **{name: column[kept] for name, column in vars(stream).items()})


SUITES = {
    "numeric": {"digits": digits},
    "field": {"table": table},
    "drifting": {"table-remixed": partial(table, 0.7)},
    "hopeless": {"table-new": partial(table, 0.5, 20)},
    "months": {"staged-month": partial(month, staged, FIRST_PLAYED)},
    "surges": {"table-up": partial(table, prior_tr=0.08)},
    "applications": {"digits": digits},
    "mixes": {
        f"table {share}:{100 - share}": partial(table, share / 100) for share in (50, 60, 90)
    },
}

"""Three sets whose positives moved by themselves, for judging a fit with no priors.

APPLICATIONS are the paper's three: spam, land cover and epidemiology.
MONTHS come from the streams. Their positives are rare, their classes overlap and their negatives
drift. They are scored on U_te itself.
SURGES have fixed negatives, and a share of positives that truly rises or falls.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from field_tasks import cut, intrusion, network, table
from streams import NATURAL, WAVES, Stream
from tasks import Task, class_shift


def spam(old: str, new: str, priors: tuple[float, float], seed: int = 0) -> Task:
    """Text messages, with the spam of two collections, each named "source" or "source year"."""
    messages = table("sms_spam_years")

    def spam_of(collection: str) -> pd.Series:
        source, _, year = collection.partition(" ")
        is_dated = messages.month.fillna("").str.startswith(year)
        return (messages.y == 1) & (messages.source == source) & is_dated

    positives, sizes = (spam_of(old), spam_of(new)), (200, 2500, 2500, 2500)
    return cut(messages[["text"]], positives, messages.y == 0, sizes, priors, seed)


def crops(year: int, n_P: int, n_U_tr: int, seed: int = 0) -> Task:
    """Cropland of one year and then of 2015, among other land, from satellite readings."""
    pixels = table("mato_grosso_crops")
    positives = tuple((pixels.y == 1) & (pixels.year == own) for own in (year, 2015))
    sizes = n_P, n_U_tr, 400, 500
    return cut(pixels.iloc[:, 6:], positives, pixels.y == 0, sizes, (0.25, 0.4), seed)


def _in_time(
    X: pd.DataFrame, y: np.ndarray, known: np.ndarray, before: np.ndarray, now: np.ndarray
) -> Task:
    """Return the task whose P is the `known` rows among those `before`, and U_tr the others."""
    y, unknown = np.asarray(y, int), before & ~known
    return Task(
        P=X[before & known],
        U_tr=X[unknown],
        U_te=X[now],
        X_test=X[now],
        y_tr=y[unknown],
        y_te=y[now],
        y_test=y[now],
        prior_tr=y[unknown].mean(),
        prior_te=y[now].mean(),
    )


def infections(old: str, new: str, seed: int = 0) -> Task:
    """The symptoms of 30% of the people tested in two months. 30% of the infected are known."""
    tests, rng = table("covid_israel"), np.random.default_rng(seed)
    is_drawn, is_known = rng.random((2, len(tests))) < 0.3
    before, now = (is_drawn & tests.test_date.str.startswith(m).to_numpy() for m in (old, new))
    y = tests.y.to_numpy()
    return _in_time(tests.drop(columns=["test_date", "y"]), y, is_known & (y == 1), before, now)


def month(stream_of: Callable[..., Stream], number: int, seed: int = 0) -> Task:
    """One month of a stream, after the two before it and their confirmed cases."""
    stream = stream_of(seed=seed)
    before, now = np.isin(stream.month, (number - 2, number - 1)), stream.month == number
    return _in_time(stream.X, stream.y, stream.reported <= number, before, now)


APPLICATIONS = {
    "sms-2011-to-2023": partial(spam, "uci", "smishtank", (0.13, 0.13)),
    "sms-2018-to-2021": partial(spam, "spamhunter 2018", "spamhunter 2021", (0.1, 0.2)),
    "crops-2006-to-2015": partial(crops, 2006, 35, 200),
    "crops-2014-to-2015": partial(crops, 2014, 100, 400),
    "infections-jul-to-sep": partial(infections, "2020-07", "2020-09"),
    "infections-aug-to-oct": partial(infections, "2020-08", "2020-10"),
}

MONTHS = {
    f"{name}-{number}": partial(month, stream_of, number)
    for name, stream_of in (NATURAL | WAVES).items()
    if name != "intrusion-unreported"
    for number in (3, 5)
}

_TRAFFIC = 300, 4000, 4000, 3000
# The data, the source's and the target's positive classes, the negative ones, the sizes and priors.
_CLASSES = {
    "landsat-up": ("satimage", [0], [1, 4], [2, 3, 5], (200, 1000, 1000, 1000), (0.08, 0.45)),
    "forest-up": ("covtype", [2, 5], [5, 6], [0, 1, 4], (300, 2000, 2000, 2000), (0.08, 0.35)),
    "news-up": (
        "20news",
        range(6),
        range(15, 20),
        range(6, 11),
        (300, 2400, 2400, 1500),
        (0.08, 0.4),
    ),
    "digits-up": ("mnist", [5, 7], [3, 9], range(0, 10, 2), (200, 1500, 1500, 2000), (0.04, 0.25)),
}
SURGES = {
    "intrusion-up": partial(intrusion, _TRAFFIC, (0.05, 0.35)),
    "intrusion-down": partial(intrusion, _TRAFFIC, (0.4, 0.05)),
    "network-up": partial(network, _TRAFFIC, (0.05, 0.25)),
    "sms-up": partial(spam, "uci", "spamhunter", (0.05, 0.3)),
    **{name: partial(class_shift, *arguments) for name, arguments in _CLASSES.items()},
}

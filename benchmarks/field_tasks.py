"""Tasks as users meet them: raw tables and text, rare positives, and negatives that move too.

    from field_tasks import FIELD, DRIFTING, HOPELESS
    task = FIELD["intrusion"](seed=0)        # the fields of tasks.Task; the sets are DataFrames

FIELD keeps the assumption: the negatives of both domains are dealt from one pool.
DRIFTING bends it: the target has the source's kinds of negative, in other proportions.
HOPELESS breaks it: the target's negatives are new, and no method should claim to have succeeded.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from tasks import TASKS, Sizes, Task, data_folder, draw, load

_SETS = ("P", "U_tr", "U_te", "X_test")


@cache
def table(name: str) -> pd.DataFrame:
    """Return a table as pandas reads it, with "?" as a gap."""
    return pd.read_csv(data_folder() / f"{name}.csv.gz", na_values="?", low_memory=False)


def cut(
    X: pd.DataFrame,
    positives: tuple[Any, Any],
    negatives: tuple[Any, Any] | Any,
    sizes: Sizes,
    priors: tuple[float, float],
    seed: int,
) -> Task:
    """Draw a task from row masks, each pair being (source, target). Rows keep their index."""
    moved = isinstance(negatives, tuple)
    masks = (*positives, *(negatives if moved else [negatives]))
    pools = dict(zip(("old", "new", "neg", "moved"), map(np.flatnonzero, masks), strict=False))
    mixtures = ({"old": 1}, {"new": 1}), ({"neg": 1}, {"moved" if moved else "neg": 1})
    rows = draw(np.arange(len(X)), pools, *mixtures, sizes, priors, seed)
    return replace(rows, **{name: X.iloc[getattr(rows, name)] for name in _SETS})


def intrusion(sizes: Sizes, priors: tuple[float, float], own: bool = False, seed: int = 0) -> Task:
    """NSL-KDD's train split, then its test split. With `own`, each keeps its normal traffic."""
    d = table("nsl_kdd")
    bad, late = d.attack != "normal", d.split == "test"
    normal = (~bad & ~late, ~bad & late) if own else ~bad
    X = d.drop(columns=["attack", "difficulty", "split"])
    return cut(X, (bad & ~late, bad & late), normal, sizes, priors, seed)


def is_new_attack(rows: pd.DataFrame) -> np.ndarray:
    """Ground truth for the intrusion tasks: kinds of attack that the train split all but lacks."""
    d = table("nsl_kdd")
    seen = d.attack[d.split == "train"].value_counts()
    return (~d.attack.loc[rows.index].isin(seen.index[seen >= 30])).to_numpy()


def network(sizes: Sizes, priors: tuple[float, float], seed: int = 0) -> Task:
    """UNSW-NB15: three families of attack, then the six others. Heavy tails."""
    d = table("unsw_nb15")
    old = d.attack_cat.isin(["Generic", "DoS", "Reconnaissance"])
    X = d.drop(columns=["id", "attack_cat", "label"])
    return cut(X, (old, (d.label == 1) & ~old), d.label == 0, sizes, priors, seed)


def bank(own: bool = False, seed: int = 0) -> Task:
    """Clients who subscribed early in a campaign, then late. Five columns give the date away."""
    d = table("bank_marketing")
    yes = d.y == "yes"
    late = np.arange(len(d)) >= np.median(np.flatnonzero(yes))
    no, sizes = ~yes, (500, 4000, 4000, 3000)
    if own:
        no, sizes = (~yes & ~late, ~yes & late), (500, 2000, 2000, 1000)
    return cut(d.drop(columns="y"), (yes & ~late, yes & late), no, sizes, (0.15, 0.15), seed)


def gas(own: bool = False, seed: int = 0) -> Task:
    """Two gases, smelt by new sensors and then by aged ones. 128 columns in mixed units."""
    d = table("gas_drift")
    hit, late = d.gas.isin([1, 2]), d.batch >= 4
    other = (~hit & ~late, ~hit & late) if own else ~hit
    X, sizes = d.drop(columns=["batch", "gas"]), (200, 1200, 1200, 1200)
    return cut(X, (hit & ~late, hit & late), other, sizes, (0.3, 0.3), seed)


def readmission(seed: int = 0) -> Task:
    """Early readmission after an emergency, then after other stays. Gaps, codes, heavy overlap."""
    d = table("diabetes_130")
    back, emergency = d.readmitted == "<30", d.admission_source_id == 7
    X = d.drop(columns=["encounter_id", "patient_nbr", "readmitted"])
    sizes = (1000, 5000, 5000, 3000)
    return cut(X, (back & emergency, back & ~emergency), ~back, sizes, (0.3, 0.3), seed)


def comments(seed: int = 0) -> Task:
    """Spam under two videos, then under three others. One column of raw text; small."""
    d = table("youtube_spam")
    spam, early = d.CLASS == 1, d.video.isin(d.video.unique()[:2])
    sizes = (150, 500, 600, 400)
    return cut(d[["CONTENT"]], (spam & early, spam & ~early), ~spam, sizes, (0.4, 0.4), seed)


def remixed(
    name: str,
    source: Sequence[int],
    target: Sequence[int],
    fading: Sequence[int],
    growing: Sequence[int],
    sizes: Sizes,
    priors: tuple[float, float],
    seed: int = 0,
    share: float = 0.7,
) -> Task:
    """Like tasks.class_shift, but the `fading` negatives go from `share` of them to the rest."""
    data = load(name)
    groups = {str(c): [c] for c in sorted({*source, *target})} | {"-": fading, "+": growing}
    pools = {key: np.flatnonzero(np.isin(data["y"], cs)) for key, cs in groups.items()}
    positives = tuple({str(c): len(pools[str(c)]) for c in cs} for cs in (source, target))
    negatives = {"-": share, "+": round(1 - share, 9)}, {"-": round(1 - share, 9), "+": share}
    return draw(data["X"], pools, positives, negatives, sizes, priors, seed)


_USUAL = (500, 4000, 4000, 3000)

FIELD: dict[str, Callable[..., Task]] = {
    "intrusion": partial(intrusion, _USUAL, (0.4, 0.4)),
    "intrusion-rare": partial(intrusion, (300, 8000, 8000, 6000), (0.03, 0.02)),
    "network": partial(network, _USUAL, (0.3, 0.2)),
    "network-rare": partial(network, (500, 14000, 14000, 8000), (0.05, 0.03)),
    "bank": bank,
    "gas": gas,
    "readmission": readmission,
    "comments": comments,
}

DRIFTING: dict[str, Callable[..., Task]] = {
    "intrusion-own": partial(intrusion, _USUAL, (0.4, 0.4), True),
    "intrusion-own-rare": partial(intrusion, (400, 5000, 5000, 4500), (0.03, 0.02), True),
    "spam-drift-ham-too": TASKS["spam-drift-ham-too"],
    "mnist-remixed": partial(
        remixed, "mnist", (5, 7), (1, 3, 7), (0, 2), (4, 6, 8), (500, 2500, 2500, 2000), (0.4, 0.3)
    ),
    "landsat-remixed": partial(
        remixed, "satimage", (0,), (1, 4), (2, 3), (5,), (300, 1000, 1000, 800), (0.4, 0.3)
    ),
    "forest-remixed": partial(
        remixed, "covtype", (2, 5), (5, 6), (0, 1), (4,), (500, 1400, 1400, 1000), (0.3, 0.2)
    ),
}

HOPELESS: dict[str, Callable[..., Task]] = {
    "bank-own": partial(bank, True),
    "gas-own": partial(gas, True),
}


def _mixed(name: str, share: float) -> Callable[..., Task]:
    *classes, sizes, priors = DRIFTING[name].args
    # A lopsided mix would use up a class at the full size.
    return partial(remixed, *classes, tuple(int(0.8 * n) for n in sizes), priors, share=share)


MIXES: dict[str, Callable[..., Task]] = {
    f"{name} {share}:{100 - share}": _mixed(name, share / 100)
    for name in DRIFTING
    if name.endswith("remixed")
    for share in (50, 60, 90)
}

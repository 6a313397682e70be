"""The blend on three sets cut from consecutive months, beside trees that ignore U_te."""

import warnings
from argparse import Namespace

import numpy as np
import pandas as pd
from common import parse, print_frame, stream_families
from joblib import Memory, Parallel, delayed
from review import stream_of
from sklearn.metrics import average_precision_score
from streams import FIRST_PLAYED, MONTHS, CarefulTrees
from tasks import sized

import apu_sklearn as apu


def month_of(name: str, seed: int, month: int) -> dict[str, float]:
    """Take the two months before as the source, with no priors and no verdicts."""
    stream = stream_of(name, seed)
    X, confirmed = stream.X, stream.reported <= month
    source, now = (month - 2 <= stream.month) & (stream.month < month), stream.month == month
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        blend = apu.AutoAPUClassifier(random_state=seed)
        blend.fit(X[source & confirmed], X[source & ~confirmed], X[now])
    trees, rows = CarefulTrees(), source | now
    trees.start(X[rows], stream.month[rows], confirmed[rows], np.full(rows.sum(), np.nan))
    is_off = not 1 / 2 <= blend.prior_te_ / stream.y[now].mean() <= 2
    is_warned = bool(caught) and any("counts" in f.affects for f in blend.findings_)
    return {
        "blend": average_precision_score(stream.y[now], blend.decision_function(X[now])),
        "trees": average_precision_score(stream.y[now], trees.chances()),
        "prior_te off": is_off,
        "off with no warning": is_off and not is_warned,
    }


def ranking(args: Namespace) -> None:
    """Average precision, and the share of months with prior_te off by over a factor of 2."""
    cached, parts = Memory(args.cache, verbose=0).cache(month_of), []
    played = sized(range(FIRST_PLAYED, MONTHS), [FIRST_PLAYED])
    for family, streams in stream_families().items():
        names = [name for name in streams if name in (args.tasks or streams)]
        keys = [(n, s, m) for n in names for s in args.seeds for m in played]
        if keys and family != "awkward":
            rows = Parallel(args.jobs)(delayed(cached)(*key) for key in keys)
            table = pd.DataFrame(rows).groupby([key[0] for key in keys], sort=False).mean()
            parts += [table, table.mean().to_frame(f"**{family}**").T]
    print_frame("Three sets from months", pd.concat(parts), 3)


if __name__ == "__main__":
    ranking(parse(__doc__, ["ranking"]))

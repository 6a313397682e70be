"""The blend on three sets cut from consecutive months, beside trees that ignore U_te."""

import warnings
from argparse import Namespace

import numpy as np
import pandas as pd
from common import parse, print_frame, stream_families
from joblib import Memory, Parallel, delayed
from logs import available_logs
from review import stream_of
from sklearn.metrics import average_precision_score, roc_auc_score
from streams import FIRST_PLAYED, MONTHS, CarefulTrees
from tasks import sized

import apu_sklearn as apu
from apu_sklearn.preprocessing import TableEncoder

FEW = 70


def month_of(
    name: str, seed: int, month: int, most_positives: int | None = None, stated: bool = False
) -> dict[str, float]:
    """Take the two months before as the source, with no verdicts.

    Confirmed rows beyond `most_positives` are dropped at random. `stated` gives the true priors.
    """
    stream = stream_of(name, seed)
    X, confirmed = stream.X, stream.reported <= month
    source, now = (month - 2 <= stream.month) & (stream.month < month), stream.month == month
    shuffled = np.random.default_rng([seed, month]).permutation(np.flatnonzero(source & confirmed))
    if most_positives is not None:
        source[shuffled[most_positives:]] = False
    priors = {"prior_tr": stream.y[source & ~confirmed].mean(), "prior_te": stream.y[now].mean()}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        blend = apu.AutoAPUClassifier(random_state=seed, **(priors if stated else {}))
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


def _report(args: Namespace, title: str, *options: int | None) -> None:
    """Print average precision, and the share of months with prior_te off by over a factor of 2."""
    cached, parts = Memory(args.cache, verbose=0).cache(month_of), []
    played = sized(range(FIRST_PLAYED, MONTHS), [FIRST_PLAYED])
    for family, streams in stream_families().items():
        names = [name for name in streams if name in (args.tasks or streams)]
        keys = [(n, s, m) for n in names for s in args.seeds for m in played]
        if keys and family != "awkward":
            rows = Parallel(args.jobs)(delayed(cached)(*key, *options) for key in keys)
            table = pd.DataFrame(rows).groupby([key[0] for key in keys], sort=False).mean()
            parts += [table, table.mean().to_frame(f"**{family}**").T]
    table = pd.concat(parts)
    table.insert(2, "blend / trees", table.blend / table.trees)
    print_frame(title, table, 3)


def ranking(args: Namespace) -> None:
    """All the confirmed rows, and no priors."""
    _report(args, "Three sets from months")


def few(args: Namespace) -> None:
    """Few confirmed rows, and no priors."""
    _report(args, f"The same with at most {FEW} rows of P", FEW)


def stated(args: Namespace) -> None:
    """Few confirmed rows, and the true priors, which should rank no worse."""
    _report(args, f"At most {FEW} rows of P, and the true priors", FEW, True)


def loans_of(seed: int) -> dict[str, float]:
    """Fit half of the loans, 2007-10 against 2011, with the true priors. Score the rest of 2011."""
    log, start = available_logs()["loans"](), pd.Timestamp("2011-01-01")
    X = log.whole.X.drop(columns=list(log.whole.entities))
    old, known = (log.whole.time < start).to_numpy(), (log.whole.confirmed_at < start).to_numpy()
    fitted = np.random.default_rng(seed).random(len(X)) < 0.5
    sets, test = [X[rows & fitted] for rows in (known, old & ~known, ~old)], ~old & ~fitted
    given = {"prior_tr": log.y[old & ~known].mean(), "prior_te": log.y[~old].mean()}
    purr = apu.PURRClassifier(**given, random_state=seed)
    models = {
        "blend": apu.AutoAPUClassifier(**given, random_state=seed),
        "PURR": apu.pipeline.make_pipeline(TableEncoder(), purr),
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", apu.exceptions.AssumptionWarning)
        scores = {name: m.fit(*sets).decision_function(X[test]) for name, m in models.items()}
    return {name: roc_auc_score(log.y[test], values) for name, values in scores.items()}


def loans(args: Namespace) -> None:
    """Years of real loans, whose interest rates drift. It needs the data folder."""
    if "loans" in available_logs():
        cached = Memory(args.cache, verbose=0).cache(loans_of)
        rows = Parallel(args.jobs)(delayed(cached)(seed) for seed in args.seeds)
        print_frame("Loans: ROC AUC", pd.DataFrame(rows).mean().to_frame("loans").T, 3)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (ranking, few, stated, loans)}
    options = parse(__doc__, parts)
    for part in options.parts:
        parts[part](options)

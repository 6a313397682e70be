"""The experiments of Hammoudeh and Lowd on MNIST and 20 Newsgroups, and two curves.

The classes, priors and sizes are those of the authors' configuration files. With no data folder,
scikit-learn downloads both data sets. The authors give their networks ELMo vectors of whole posts;
ours are tf-idf without headers, so the errors on text cannot be compared with theirs.
"""

import argparse
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from common import error, print_frame, sets_of
from joblib import Memory, Parallel, delayed
from matplotlib.figure import Figure
from sklearn import datasets
from tasks import Sizes, Task, class_shift, draw, load, sized

import apu_sklearn as apu

METHODS: dict[str, Callable[..., Any]] = {
    "nnPU": partial(apu.PUClassifier, correction="nn"),
    "PUSB": apu.PUSBClassifier,
    "PUc": apu.PUcClassifier,
    "PURR": apu.PURRClassifier,
    "aPNU": apu.PU2aPNUClassifier,
    "wUU": apu.PU2wUUClassifier,
    "blend": apu.AutoAPUClassifier,
}
ODD, EVEN = (1, 3, 5, 7, 9), (0, 2, 4, 6, 8)
ALT, COMP, MISC, REC = (0,), (1, 2, 3, 4, 5), (6,), (7, 8, 9, 10)
SCI, SOC, TALK = (11, 12, 13, 14), (15,), (16, 17, 18, 19)
NEWS, OTHER_NEWS = ALT + COMP + MISC + REC, SCI + SOC + TALK
_MNIST, _NEWS = (1200, 6000, 6000), (600, 3000, 3000)
#: The data; the classes of the source's positives, the target's and the negatives; sizes; priors.
SETUPS = {
    "mnist-no-shift": ("mnist", ODD, ODD, EVEN, (*_MNIST, 5000), (0.5, 0.5)),
    "mnist-partial": ("mnist", (7, 9), ODD, EVEN, (*_MNIST, 5000), (0.5, 0.5)),
    "mnist-partial-135": ("mnist", (1, 3, 5), ODD, EVEN, (*_MNIST, 5000), (0.5, 0.5)),
    "mnist-disjoint": ("mnist", (5, 7), (1, 3), (0, 2), (*_MNIST, 3000), (0.5, 0.5)),
    "news-no-shift": ("20news", NEWS, NEWS, OTHER_NEWS, (*_NEWS, 5000), (0.56, 0.56)),
    "news-misc-rec": ("20news", MISC + REC, NEWS, OTHER_NEWS, (*_NEWS, 5000), (0.56, 0.56)),
    "news-comp": ("20news", COMP, NEWS, OTHER_NEWS, (*_NEWS, 5000), (0.56, 0.56)),
    "news-soc-talk": ("20news", ALT + COMP, SOC + TALK, MISC + REC, (*_NEWS, 1500), (0.55, 0.46)),
}
# The curves take many fits, so their sets are smaller.
_CURVE_SIZES, _TINY_SIZES = (600, 2000, 2000, 3000), (40, 80, 80, 100)


def paper_task(name: str, seed: int) -> Task:
    """Draw one of the paper's set-ups."""
    data, source, target, negative, sizes, priors = SETUPS[name]
    return class_shift(data, source, target, negative, sized(sizes, _TINY_SIZES), priors, seed)


def shifted_task(new_share: float, seed: int) -> Task:
    """Draw MNIST with 5 and 7 positive in the source, and a share of 1 and 3 in the target."""
    data = load("mnist")
    digits = {"old": (5, 7), "new": (1, 3), "negative": EVEN}
    pools = {name: np.flatnonzero(np.isin(data["y"], own)) for name, own in digits.items()}
    positives = {"old": 1.0}, {"old": 1 - new_share, "new": new_share}
    sizes: Sizes = sized(_CURVE_SIZES, _TINY_SIZES)
    return draw(data["X"], pools, positives, ({"negative": 1.0},) * 2, sizes, (0.5, 0.5), seed)


def measure(method: str, setup: str | float, seed: int, factors: tuple[float, float]) -> float:
    """Return the error in % on a named set-up or a share of new positives.

    The method is told the true prior_tr and prior_te, times `factors`.
    """
    task = paper_task(setup, seed) if isinstance(setup, str) else shifted_task(setup, seed)
    model = METHODS[method](random_state=seed)
    a, b = factors[0] * task.prior_tr, factors[1] * task.prior_te
    params = {"prior": a, "prior_tr": a, "prior_te": b, **sized({}, {"cv": 2, "kernel": "linear"})}
    model.set_params(**{name: params[name] for name in params.keys() & model.get_params()})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", apu.exceptions.AssumptionWarning)
        return error(model.fit(*sets_of(task)[: 2 if hasattr(model, "prior") else 3]), task)


def mean_errors(
    args: argparse.Namespace, cases: dict[Any, tuple[str | float, tuple[float, float]]]
) -> pd.DataFrame:
    """Return for each case, a set-up and its factors on the priors, each method's mean error."""
    cached = Memory(args.cache, verbose=0).cache(measure)
    errors = Parallel(args.jobs)(
        delayed(cached)(method, setup, seed, factors)
        for setup, factors in cases.values()
        for method in args.methods
        for seed in args.seeds
    )
    means = np.reshape(errors, (len(cases), len(args.methods), -1)).mean(axis=2)
    return pd.DataFrame(means, list(cases), args.methods)


def save_curves(path: Path, curves: dict[str, pd.DataFrame]) -> None:
    """Print each table, and draw it in a panel whose x axis has the table's name."""
    figure = Figure(figsize=(5.5 * len(curves), 4), layout="constrained")
    panels = figure.subplots(1, len(curves), sharey=True, squeeze=False)[0]
    for panel, (label, table) in zip(panels, curves.items(), strict=True):
        print_frame(f"Error against {label}, %", table.rename(index="{:g}".format))
        panel.plot(table.index, table.to_numpy(), marker="o", label=list(table))
        panel.set(xlabel=label)
    panels[0].set(ylabel="error on the target, %", ylim=(0, None))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=150)
    print(f"\n![]({path})")


def errors(args: argparse.Namespace) -> None:
    """The paper's set-ups, with the true priors."""
    cases = {name: (name, (1, 1)) for name in args.tasks}
    print_frame("The paper's experiments: error, %", mean_errors(args, cases))


def shift(args: argparse.Namespace) -> None:
    """Error against the size of the shift."""
    cases = {share: (share, (1, 1)) for share in sized((0, 0.25, 0.5, 0.75, 1), (0, 1))}
    curves = {"the share of the target's positives that are new": mean_errors(args, cases)}
    save_curves(args.figures / "shift.png", curves)


def priors(args: argparse.Namespace) -> None:
    """Error against one wrong prior, where half of the target's positives are new."""
    factors = sized((0.6, 0.8, 1, 1.2, 1.4), (0.8,))
    curves = {
        "stated / true prior_tr": mean_errors(args, {f: (0.5, (f, 1)) for f in factors}),
        "stated / true prior_te": mean_errors(args, {f: (0.5, (1, f)) for f in factors}),
    }
    save_curves(args.figures / "priors.png", curves)


@contextmanager
def stand_ins() -> Iterator[tuple[mock.Mock, mock.Mock]]:
    """Replace scikit-learn's two fetchers by its bundled digits and by generated posts."""
    pixels, digits = datasets.load_digits(return_X_y=True)
    images = 255 / 16 * pixels[:, ::3], digits.astype(str).astype(object)
    rng, topics = np.random.default_rng(0), np.arange(1200) % 20
    words = np.c_[4 * topics[:, None] + rng.integers(4, size=(1200, 6)), rng.integers(80, 90, 1200)]
    posts = [" ".join(f"word{word}" for word in post) for post in words]
    with (
        mock.patch.object(datasets, "fetch_openml", autospec=True, return_value=images) as mnist,
        mock.patch.object(
            datasets, "fetch_20newsgroups", autospec=True, return_value=(posts, topics)
        ) as news,
    ):
        yield mnist, news


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the parts that the command line names."""
    parts = {part.__name__: part for part in (errors, shift, priors)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="holds mnist.npz and 20news.npz")
    for name, choices in (("parts", parts), ("tasks", SETUPS), ("methods", METHODS)):
        parser.add_argument(f"--{name}", nargs="+", choices=list(choices), default=list(choices))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--jobs", type=int, default=1, help="processes that share the cores")
    parser.add_argument("--cache", type=Path, help="keeps errors; clear it after a change")
    parser.add_argument("--figures", type=Path, default=Path("build/paper"), help="their folder")
    parser.add_argument("--tiny", action="store_true", help="run on stand-ins, with no download")
    args = parser.parse_args(arguments)
    if args.folder is not None:
        if args.tiny or not args.folder.is_dir():
            parser.error(f"{args.folder} must be a folder of data, and goes without --tiny")
        os.environ["APU_DATA"] = str(args.folder.resolve())
    if args.tiny:
        # Other processes would not have the stand-ins.
        os.environ["APU_TINY"], args.jobs = "1", 1
        args.seeds, args.tasks = args.seeds[:1], args.tasks[-1:]
    with stand_ins() if args.tiny else nullcontext():
        # Loading here first keeps several processes from downloading the same files.
        for data in {"mnist", *(SETUPS[name][0] for name in args.tasks if "errors" in args.parts)}:
            load(data)
        for part in args.parts:
            parts[part](args)


if __name__ == "__main__":
    main()

"""Benchmark tasks with positive shift, drawn from the data sets of docs/data.md.

    from tasks import TASKS
    task = TASKS["mnist-disjoint"](seed=0)
    clf.fit(task.P, task.U_tr, task.U_te)
    error = (clf.predict(task.X_test) != task.y_test).mean()

No row is in two sets. The y_* arrays are ground truth, for scoring only.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from scipy import sparse
from sklearn import datasets
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.preprocessing import StandardScaler

Sizes = tuple[int, int, int, int]  # rows of P, U_tr, U_te and the test set
Mixture = dict[str, float]  # pool name -> share
T = TypeVar("T")


def data_folder() -> Path:
    """Return the folder that the scripts were given. Worker processes inherit it."""
    return Path(os.environ["APU_DATA"])


def sized(full: T, tiny: T) -> T:
    """Return a size or setting: the second under --tiny. Call it after `common.parse`."""
    return tiny if "APU_TINY" in os.environ else full


@dataclass
class Task:
    P: Any
    U_tr: Any
    U_te: Any
    X_test: Any
    y_tr: np.ndarray
    y_te: np.ndarray
    y_test: np.ndarray
    prior_tr: float
    prior_te: float


def fetch(name: str) -> dict[str, Any]:
    """Get "mnist" or "20news" through scikit-learn, which downloads each once."""
    if name == "mnist":
        X, y = datasets.fetch_openml("mnist_784", version=1, return_X_y=True, as_frame=False)
        return {"X": X, "y": y.astype(int)}
    posts, y = datasets.fetch_20newsgroups(
        subset="all", remove=("headers", "footers", "quotes"), return_X_y=True
    )
    # A repeated post could fall into two sets.
    topics = {post: topic for post, topic in zip(posts, y, strict=True) if post.strip()}
    words = HashingVectorizer(n_features=2**16, alternate_sign=False, norm=None)
    return {"X": words.transform(topics), "y": np.array(list(topics.values()))}


def _read(name: str) -> dict[str, Any]:
    arrays = dict(np.load(data_folder() / f"{name}.npz"))
    if "indptr" in arrays:
        parts = (arrays["data"].astype(np.float32), arrays["indices"], arrays["indptr"])
        arrays["X"] = sparse.csr_matrix(parts, shape=tuple(arrays["shape"]))
    return arrays


@cache
def load(name: str) -> dict[str, Any]:
    """Return a data set's arrays; X is float32, scaled unless the name ends in ":raw"."""
    arrays = (_read if "APU_DATA" in os.environ else fetch)(name.removesuffix(":raw"))
    if sparse.issparse(arrays["X"]):
        arrays["X"] = TfidfTransformer(sublinear_tf=True).fit_transform(arrays["X"])
    elif "mnist" in name:
        arrays["X"] = arrays["X"] / 255
    elif name in ("satimage", "covtype", "pendigits", "letter"):
        arrays["X"] = StandardScaler().fit_transform(arrays["X"])
    arrays["X"] = arrays["X"].astype(np.float32)
    return arrays


def draw(
    X: Any,
    pools: dict[str, np.ndarray],
    positives: tuple[Mixture, Mixture],
    negatives: tuple[Mixture, Mixture],
    sizes: Sizes,
    priors: tuple[float, float],
    seed: int,
) -> Task:
    """Sample the four sets without replacement; each pair is (source, target)."""
    rng = np.random.default_rng(seed)
    left = {name: rng.permutation(rows) for name, rows in pools.items()}

    def take(mixture: Mixture, n: int) -> np.ndarray:
        shares = np.array(list(mixture.values()), dtype=float)
        rows = []
        for name, k in zip(mixture, rng.multinomial(n, shares / shares.sum()), strict=True):
            if k > len(left[name]):
                raise ValueError(f"pool {name!r} has too few rows for these sizes")
            rows.append(left[name][:k])
            left[name] = left[name][k:]
        return np.concatenate(rows)

    def sample(domain: int, n: int, prior: float) -> tuple[Any, np.ndarray]:
        k = round(n * prior)
        rows = np.r_[take(positives[domain], k), take(negatives[domain], n - k)]
        order = rng.permutation(n)
        return X[rows[order]], (order < k).astype(int)

    P, _ = sample(0, sizes[0], 1.0)
    U_tr, y_tr = sample(0, sizes[1], priors[0])
    U_te, y_te = sample(1, sizes[2], priors[1])
    X_test, y_test = sample(1, sizes[3], priors[1])
    return Task(P, U_tr, U_te, X_test, y_tr, y_te, y_test, *priors)


def class_shift(
    name: str,
    source: Sequence[int],
    target: Sequence[int],
    negative: Sequence[int],
    sizes: Sizes,
    priors: tuple[float, float] = (0.5, 0.5),
    seed: int = 0,
) -> Task:
    """The positives are other classes in the target than in the source."""
    data = load(name)
    pools = {str(c): np.flatnonzero(data["y"] == c) for c in {*source, *target, *negative}}
    src, tgt, neg = ({str(c): len(pools[str(c)]) for c in cs} for cs in (source, target, negative))
    return draw(data["X"], dict(sorted(pools.items())), (src, tgt), (neg, neg), sizes, priors, seed)


def median_shift(name: str, n_test: int = 2000, seed: int = 0) -> Task:
    """Sakai and Shimizu's bias: positives near their mean are 90% in source, 10% in target."""
    data = load(name)
    X, pos = data["X"], np.flatnonzero(data["y"] == 1)
    order = np.argsort(np.linalg.norm(X[pos] - X[pos].mean(axis=0), axis=1), kind="stable")
    near, far = np.array_split(pos[order], 2)
    pools = {"near": near, "far": far, "neg": np.flatnonzero(data["y"] == 0)}
    mixtures = ({"near": 0.9, "far": 0.1}, {"near": 0.1, "far": 0.9})
    return draw(
        X, pools, mixtures, ({"neg": 1}, {"neg": 1}), (300, 700, 700, n_test), (0.5, 0.5), seed
    )


def spam_drift(negative_shift: bool = False, seed: int = 0) -> Task:
    """Spam of 2002 in the source, spam of 2003-05 in the target; optionally other people's ham."""
    data = load("spam_enron")
    groups = {"old": (6,), "new": (7, 8, 9), "ham_a": (0, 1, 2), "ham_b": (3, 4, 5)}
    pools = {name: np.flatnonzero(np.isin(data["corpus"], ids)) for name, ids in groups.items()}
    both = {"ham_a": 1.0, "ham_b": 1.0}
    ham = (
        ({"ham_a": 0.7, "ham_b": 0.3}, {"ham_a": 0.3, "ham_b": 0.7})
        if negative_shift
        else (both, both)
    )
    return draw(
        data["X"], pools, ({"old": 1}, {"new": 1}), ham, (600, 1500, 1500, 2000), (0.5, 0.5), seed
    )


_NEWS = (600, 2400, 2400, 1500)
_MNIST = (1200, 6000, 6000, 5000)
_ODD, _EVEN = (1, 3, 5, 7, 9), (0, 2, 4, 6, 8)

TASKS: dict[str, Callable[..., Task]] = {
    "mnist-no-shift": partial(class_shift, "mnist", _ODD, _ODD, _EVEN, _MNIST),
    "mnist-partial": partial(class_shift, "mnist", (7, 9), _ODD, _EVEN, _MNIST),
    "mnist-disjoint": partial(
        class_shift, "mnist", (5, 7), (1, 3), (0, 2), (1200, 6000, 6000, 3000)
    ),
    "banana": partial(median_shift, "banana", 1000),
    "a9a": partial(median_shift, "a9a"),
    "phishing": partial(median_shift, "phishing"),
    "connect4": partial(median_shift, "connect4"),
    "w8a": partial(median_shift, "w8a", 600),
    "ijcnn1": partial(median_shift, "ijcnn1", 600),
    "landsat": partial(
        class_shift, "satimage", (0,), (1, 4), (2, 3, 5), (300, 1000, 1000, 1000), (0.4, 0.3)
    ),
    "forest-cover": partial(
        class_shift, "covtype", (2, 5), (5, 6), (0, 1, 4), (500, 2000, 2000, 2000), (0.3, 0.2)
    ),
    "forest-cover-raw": partial(
        class_shift, "covtype:raw", (2, 5), (5, 6), (0, 1, 4), (500, 2000, 2000, 2000), (0.3, 0.2)
    ),
    "mnist-rare": partial(
        class_shift, "mnist", (5, 7), (1, 3), _EVEN, (300, 6000, 6000, 5000), (0.1, 0.05)
    ),
    "spam-drift": partial(spam_drift, False),
    "spam-drift-ham-too": partial(spam_drift, True),
    "news-partial": partial(
        class_shift, "20news", range(6, 11), range(11), range(11, 20), _NEWS, (0.56, 0.56)
    ),
    "news-disjoint": partial(
        class_shift, "20news", range(6), range(15, 20), range(6, 11), _NEWS, (0.55, 0.46)
    ),
}

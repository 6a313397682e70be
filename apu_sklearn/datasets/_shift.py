"""Positive-shift tasks with known answers, for examples and for trying the methods out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.utils import Bunch

from .._utils.checks import check_count, check_prior, draw_seed
from .._utils.docstrings import document
from .._utils.types import Array, Table
from .._validation.tables import as_table, n_rows, take

_SIZE_NAMES = ("P", "U_tr", "U_te", "the test set")


def _check_sizes(n_samples: Any) -> list[int]:
    sizes = [n_samples] * 4 if np.ndim(n_samples) == 0 else list(n_samples)
    if len(sizes) != 4:
        raise ValueError(f"n_samples must be one size, or one for each of {_SIZE_NAMES}.")
    for size in sizes:
        check_count("n_samples", size, 1)
    return sizes


def _task(X: Sequence[Table], y: Sequence[Array], prior_tr: float, prior_te: float) -> Bunch:
    tables = dict(zip(("P", "U_tr", "U_te", "X_test"), X, strict=True))
    labels = dict(zip(("y_tr", "y_te", "y_test"), y[1:], strict=True))
    return Bunch(**tables, **labels, prior_tr=prior_tr, prior_te=prior_te)


@document
def make_positive_shift(
    n_samples: int | Sequence[int] = 1000,
    *,
    prior_tr: float = 0.5,
    prior_te: float = 0.5,
    source_centers: Any = ((6, 1), (6, -1)),
    target_centers: Any = ((-2, 1), (-2, -1)),
    negative_centers: Any = ((2, 1), (2, -1)),
    random_state: Any = None,
) -> Bunch:
    """Draw a task from unit Gaussians. The default is Hammoudeh and Lowd's 2-d problem.

    Every row is drawn independently, so a set's share of positives varies around its prior.

    Parameters
    ----------
    n_samples : int or sequence of 4 ints, default=1000
        The number of rows of P, U_tr, U_te and the test set.
    prior_tr, prior_te : float, default=0.5
        The chance that a row is positive, in the source and in the target.
    source_centers, target_centers, negative_centers : array-like of shape (n_clusters, n_features)
        The centres of the source's positives, the target's positives and the negatives.
    {random_state}

    {task_returns}

    Examples
    --------
    >>> from apu_sklearn.datasets import make_positive_shift
    >>> task = make_positive_shift((100, 200, 300, 400), random_state=0)
    >>> task.P.shape, task.U_te.shape
    ((100, 2), (300, 2))
    """
    check_prior("prior_tr", prior_tr)
    check_prior("prior_te", prior_te)
    given = (source_centers, target_centers, negative_centers)
    source, target, negative = centers = [np.asarray(c, dtype=float) for c in given]
    if any(c.ndim != 2 or not c.size or c.shape[1:] != source.shape[1:] for c in centers):
        raise ValueError(
            "source_centers, target_centers and negative_centers must each have the shape "
            "(n_clusters, n_features), with the same n_features."
        )
    rng = np.random.default_rng(draw_seed(random_state))
    X, y = [], []
    domains = ((source, 1.0), (source, prior_tr), (target, prior_te), (target, prior_te))
    for n, (positive, prior) in zip(_check_sizes(n_samples), domains, strict=True):
        labels = rng.random(n) < prior
        means = np.where(labels[:, None], rng.choice(positive, n), rng.choice(negative, n))
        X.append(rng.normal(means))
        y.append(labels.astype(int))
    return _task(X, y, prior_tr, prior_te)


@document
def make_shift_task(
    X: Table,
    y: Any,
    *,
    source_positives: Any,
    target_positives: Any,
    negatives: Any = None,
    n_samples: int | Sequence[int] | None = None,
    prior_tr: float = 0.5,
    prior_te: float = 0.5,
    random_state: Any = None,
) -> Bunch:
    """Cut labeled data into a task whose positives are other classes in the target.

    No row is used twice, and each set's share of positives is its prior, up to rounding.

    Parameters
    ----------
    X : array, sparse matrix, DataFrame or list of str
        The rows.
    y : array-like of shape (n_samples,)
        Their classes.
    source_positives, target_positives : class or list of classes
        What is positive in each domain. The two may overlap.
    negatives : class or list of classes, default=None
        What is negative in both. By default, all the other classes.
    n_samples : int or sequence of 4 ints, default=None
        The number of rows of P, U_tr, U_te and the test set. By default, as many as the data
        allows, in the proportion 1:2:2:1.
    prior_tr, prior_te : float, default=0.5
        The share of positives in the source and in the target.
    {random_state}

    {task_returns}

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from apu_sklearn.datasets import make_shift_task
    >>> X, y = load_wine(return_X_y=True)
    >>> task = make_shift_task(X, y, source_positives=0, target_positives=2, n_samples=30)
    >>> int(task.y_te.sum())
    15
    """
    check_prior("prior_tr", prior_tr)
    check_prior("prior_te", prior_te)
    X, y = as_table(X, "X"), np.asarray(y)
    if y.shape != (n_rows(X),):
        raise ValueError(f"y must hold one class for each of the {n_rows(X)} rows of X.")
    source = _learners(y, "source_positives", source_positives)
    target = _learners(y, "target_positives", target_positives)
    negative = ~(source | target) if negatives is None else _learners(y, "negatives", negatives)
    if (negative & (source | target)).any():
        raise ValueError("negatives holds a class that is also positive. Remove it from one list.")

    priors = np.array([1, prior_tr, prior_te, prior_te])
    if n_samples is None:
        sizes = _largest_sizes(source, target, negative, priors)
    else:
        sizes = _check_sizes(n_samples)
    rng = np.random.default_rng(draw_seed(random_state))
    unused = np.ones(len(y), bool)

    def draw(pool: Array, count: int, what: str) -> Array:
        if count > (pool & unused).sum():
            raise ValueError(f"X has too few {what}. Lower n_samples or change the priors.")
        chosen = rng.choice(np.flatnonzero(pool & unused), count, replace=False)
        unused[chosen] = False
        return chosen

    counts = np.rint(priors * sizes).astype(int)
    # Each domain's positives are drawn at once, so that P and U_tr share one mixture of classes.
    positives = [
        *np.split(draw(source, counts[:2].sum(), "source positives"), [counts[0]]),
        *np.split(draw(target, counts[2:].sum(), "target positives"), [counts[2]]),
    ]
    rows = [
        rng.permutation(np.r_[chosen, draw(negative, n - len(chosen), "negatives")])
        for chosen, n in zip(positives, sizes, strict=True)
    ]
    labels = [(~negative[r]).astype(int) for r in rows]
    return _task([take(X, r) for r in rows], labels, prior_tr, prior_te)


def _learners(y: Array, name: str, classes: Any) -> Array:
    wanted: list[Any] = [classes] if np.isscalar(classes) else list(classes)
    absent = [c for c in wanted if not (y == c).any()]
    if absent or not wanted:
        raise ValueError(f"{name} must list classes of y, but y lacks {absent}.")
    return np.isin(y, wanted)


def _largest_sizes(source: Array, target: Array, negative: Array, priors: Array) -> list[int]:
    shares = np.array([1, 2, 2, 1])
    from_source, from_target = (shares * priors).reshape(2, 2).sum(axis=1)
    # The source's draw uses up a part of the classes that the target shares with it.
    shared = (source & target).sum() / source.sum()
    demands = (from_source, from_target + shared * from_source, shares @ (1 - priors))
    supplies = (source.sum(), target.sum(), negative.sum())
    # The margins cover rounding, and the chance in that draw.
    margin = 2 + 2 * np.sqrt((source & target).sum()) * (0 < shared < 1)
    unit = min((supply - margin) / demand for supply, demand in zip(supplies, demands, strict=True))
    return [max(int(unit), 1) * share for share in shares]


@document
def load_digits_shift(
    *,
    source_positives: Any = (5, 7),
    target_positives: Any = (1, 3, 9),
    negatives: Any = (0, 2, 4, 6, 8),
    prior_tr: float = 0.4,
    prior_te: float = 0.5,
    random_state: Any = None,
) -> Bunch:
    """Cut scikit-learn's bundled 8×8 digits into a task. By default the positives are disjoint.

    The images and their labels are Alpaydin and Kaynak's, from the UCI repository.

    Parameters
    ----------
    source_positives, target_positives, negatives : int or list of int
        The digits of each kind.
    prior_tr, prior_te : float, default=0.4 and 0.5
        The share of positives in the source and in the target.
    {random_state}

    {task_returns}

    Examples
    --------
    >>> from apu_sklearn.datasets import load_digits_shift
    >>> load_digits_shift(random_state=0).P.shape[1]
    64
    """
    return make_shift_task(
        *load_digits(return_X_y=True),
        source_positives=source_positives,
        target_positives=target_positives,
        negatives=negatives,
        prior_tr=prior_tr,
        prior_te=prior_te,
        random_state=random_state,
    )

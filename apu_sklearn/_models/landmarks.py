"""The training rows that a kernel model keeps."""

import itertools
from typing import Any

import numpy as np

from .._sets.folds import TUNING_ROWS
from .._sets.sets import Samples
from .._utils.blocks import join
from .._utils.checks import is_auto
from .._utils.typing import Matrix

_LANDMARKS = 1000
# A request for more bytes than these, which hardly any machine has, is taken for a slip.
_LARGE_MEMORY = 2**38


def _count_landmarks(sets: Samples, n_components: Any) -> int:
    return min(sum(sets.sizes), _LANDMARKS if is_auto(n_components) else int(n_components))


def check_landmark_memory(sets: Samples, kernel: Any, n_components: Any) -> None:
    """Refuse a kernel model that would need an impossible amount of memory."""
    count = 0 if kernel == "linear" else _count_landmarks(sets, n_components)
    tuning_rows = sum(min(n, TUNING_ROWS) for n in sets.sizes)
    # The Gram matrix, its eigenvectors and their workspace; then the sample's features, twice.
    needed = count * (4 * count + 2 * tuning_rows) * sets.dtype.itemsize
    if needed > _LARGE_MEMORY:
        raise ValueError(
            f"n_components={n_components} would need {needed / 1e9:,.0f} GB of memory. Lower "
            "n_components; a few thousand are almost always enough."
        )


def draw_landmarks(sets: Samples, n_components: Any) -> Matrix:
    """Choose rows at random from all the sets, in random order."""
    check_landmark_memory(sets, "rbf", n_components)
    total, count = sum(sets.sizes), _count_landmarks(sets, n_components)
    chosen = np.sort(sets.rng(2).choice(total, count, replace=False))
    starts = np.cumsum([0, *sets.sizes])
    rows = [chosen[(chosen >= a) & (chosen < b)] - a for a, b in itertools.pairwise(starts)]
    landmarks = join([X[r].astype(sets.dtype) for X, r in zip(sets.X, rows, strict=True)])
    return landmarks[sets.rng(3).permutation(count)]

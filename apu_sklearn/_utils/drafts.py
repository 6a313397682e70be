"""Fitting on a copy, so that a fit which fails leaves the estimator as it was."""

import copy
from typing import TypeVar

T = TypeVar("T")


def unfitted_copy(estimator: T) -> T:
    """Return a shallow copy without the fitted state."""
    draft = copy.copy(estimator)
    draft.__dict__ = {
        k: v for k, v in vars(estimator).items() if not k.endswith("_") or k.startswith("__")
    }
    return draft

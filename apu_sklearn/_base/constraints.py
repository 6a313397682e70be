"""The rule for each estimator parameter, which means the same wherever its name appears."""

from collections.abc import Callable
from functools import partial
from typing import Any

from .._learning.step_one import METHODS
from .._learning.wrapped import check_probabilistic
from .._models.kernels import KERNEL_NAMES
from .._sets.arguments import FitInput
from .._sets.splits import check_splitter
from .._sets.tables import n_rows
from .._utils.checks import (
    check_count,
    check_fraction,
    check_n_jobs,
    check_option,
    check_positive,
    check_prior,
    is_auto,
)
from .._utils.warnings import warn
from ..risks._formulas import CORRECTIONS
from ..risks._losses import LOSSES

# Beyond these, a fit takes many times as long as at the defaults.
_MANY_FOLDS, _MANY_LANDMARKS = 20, 2000


def _check_kernel(name: str, value: Any) -> None:
    if not callable(value):
        check_option(name, value, ("auto", *KERNEL_NAMES))


def _check_rate(name: str, value: Any) -> None:
    check_fraction(name, value, auto=True)
    check_positive(name, value, auto=True)


_RULES: dict[str, Callable[[str, Any], None]] = {
    "alpha": partial(check_positive, auto=True, zero=True),
    "calibration": partial(check_option, options=("auto", None)),
    "confirmation_rate": _check_rate,
    "correction": partial(check_option, options=CORRECTIONS),
    "cv": check_splitter,
    "estimator": lambda _, value: None if value is None else check_probabilistic(value),
    "eta": partial(check_fraction, auto=True),
    "gamma": partial(check_positive, auto=True),
    "kernel": _check_kernel,
    "loss": partial(check_option, options=LOSSES),
    "max_iter": partial(check_count, least=1),
    "method": partial(check_option, options=METHODS),
    "n_components": partial(check_count, least=1, auto=True),
    "n_jobs": lambda _, value: check_n_jobs(value),
    "negative_shift": partial(check_option, options=("auto", None)),
    "period": partial(check_option, options=(None, "day", "week", "month", "quarter")),
    "prior": partial(check_prior, auto=True),
    "prior_te": partial(check_prior, auto=True),
    "prior_tr": partial(check_prior, auto=True),
    "rho": check_fraction,
    "tol": partial(check_positive, zero=True),
    "verbose": partial(check_count, least=0),
}


def check_params(params: dict[str, Any]) -> None:
    """Raise a ValueError for the first parameter that breaks its rule."""
    for name, value in params.items():
        if name in _RULES:
            _RULES[name](name, value)


def check_effort(params: dict[str, Any], inputs: FitInput) -> None:
    """Stop a request that is out of proportion to the rows before it has taken minutes."""
    sizes, cv, count = (
        inputs.given.map(n_rows),
        params.get("cv", 0),
        params.get("n_components", "auto"),
    )
    if cv > max(min(sizes), _MANY_FOLDS):
        raise ValueError(
            f"cv={cv} is more folds than the smallest set has rows, {min(sizes)}. Use 3 to 10."
        )
    if cv > _MANY_FOLDS:
        warn(f"cv={cv} will be slow, and is no more accurate than 10 folds. Lower cv.")
    if not is_auto(count) and params["kernel"] != "linear" and count > sum(sizes) > _MANY_LANDMARKS:
        warn(
            f"n_components={count} is more than the {sum(sizes)} rows, so every row becomes a "
            "landmark and the fit will be slow. Lower n_components; 1,000 usually do."
        )

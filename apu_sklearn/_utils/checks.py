"""An estimator's parameters: the checks of their values, and a copy that holds nothing else."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
from sklearn.utils import check_random_state

# --------------------------------------------------------------------------------------------------
# Checks of parameter values. Each raises a ValueError that names the parameter.
# --------------------------------------------------------------------------------------------------


def is_auto(value: Any) -> bool:
    """Tell whether a parameter is left for the library to choose."""
    return isinstance(value, str) and value == "auto"


def is_range(prior: Any) -> bool:
    """Tell whether a prior is given as the ends of a range, and not as a number or a word."""
    return isinstance(prior, (tuple, list)) or (isinstance(prior, np.ndarray) and prior.ndim > 0)


def is_open(prior: Any) -> bool:
    """Tell whether a prior is left to be estimated: it is "auto", or a range."""
    return is_auto(prior) or is_range(prior)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _refuse(name: str, value: Any, wanted: str, auto: bool = False, hint: str = "") -> ValueError:
    choice = ' or "auto"' if auto else ""
    return ValueError(f"{name} must be {wanted}{choice}, but is {value!r}.{hint}")


def _check_range(name: str, value: Any) -> None:
    """Require two shares, the lesser first."""
    if len(value) != 2 or not all(map(_is_number, value)):
        raise _refuse(name, value, "two numbers (low, high) if it is a range")
    low, high = value
    if not (0 <= low <= 1 and 0 <= high <= 1):
        is_percent = 0 <= low < high <= 100
        hint = f" For percent, pass ({low / 100:g}, {high / 100:g})." if is_percent else ""
        raise _refuse(name, value, "a range of shares, from 0 to 1", hint=hint)
    if low > high:
        hint = f" Pass ({high:g}, {low:g})."
        raise _refuse(name, value, "a range with its low end first", hint=hint)
    if low == high:
        hint = " To state the prior, pass the number alone."
        raise _refuse(name, value, "a range that is not empty", hint=hint)


def check_prior(name: str, value: Any, *, auto: bool = False) -> None:
    """Require a share strictly between 0 and 1, or with `auto` one that is left open.

    Only U_tr may do without positives.
    """
    if auto and is_range(value):
        return _check_range(name, value)
    if name == "prior_tr" and _is_number(value) and value == 0:
        return
    if (auto and is_auto(value)) or (_is_number(value) and 0 < value < 1):
        return
    percent = _is_number(value) and 1 < value < 100
    hint = f" For {value:g}%, pass {value / 100:g}." if percent else ""
    wanted = "the share of positives, strictly between 0 and 1" + (", a range" if auto else "")
    raise _refuse(name, value, wanted, auto, hint)


def check_fraction(name: str, value: Any, *, auto: bool = False) -> None:
    """Require a number from 0 to 1."""
    if not ((auto and is_auto(value)) or (_is_number(value) and 0 <= value <= 1)):
        raise _refuse(name, value, "a number between 0 and 1", auto)


def check_positive(name: str, value: Any, *, auto: bool = False, zero: bool = False) -> None:
    """Require a finite number above 0, or from 0 if `zero`."""
    valid = _is_number(value) and (0 < value < np.inf or (zero and value == 0))
    if not (valid or (auto and is_auto(value))):
        raise _refuse(name, value, "a non-negative number" if zero else "a positive number", auto)


def check_count(name: str, value: Any, least: int, *, auto: bool = False) -> None:
    """Require an integer of at least `least`."""
    valid = isinstance(value, Integral) and int(value) >= least
    if not (valid or (auto and is_auto(value))):
        raise _refuse(name, value, f"an integer of at least {least}", auto)


def check_option(name: str, value: Any, options: Collection[str | None]) -> None:
    """Require one of `options`."""
    if not ((value is None or isinstance(value, str)) and value in options):
        raise _refuse(name, value, f"one of {list(options)}")


def check_n_jobs(value: Any) -> None:
    """Require what joblib takes as a number of workers."""
    if value is not None and not (isinstance(value, Integral) and value != 0):
        raise _refuse("n_jobs", value, "None or an integer other than 0")


def draw_seed(random_state: Any) -> int:
    """Return the one seed from which a fit derives all its randomness."""
    try:
        generator = check_random_state(random_state)
    except ValueError as error:
        raise _refuse("random_state", random_state, "None, an integer or a RandomState") from error
    return int(generator.randint(2**31 - 1))


# --------------------------------------------------------------------------------------------------
# Fitting on a copy, so that a fit which fails leaves the estimator as it was.
# --------------------------------------------------------------------------------------------------

T = TypeVar("T")


def unfitted_copy(estimator: T) -> T:
    """Return a shallow copy without the fitted state."""
    draft = object.__new__(type(estimator))
    draft.__dict__ = {
        k: v for k, v in vars(estimator).items() if not k.endswith("_") or k.startswith("__")
    }
    return draft

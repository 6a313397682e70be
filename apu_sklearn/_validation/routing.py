"""Bringing each row's weight and group to the steps that need them."""

from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from .._utils.findings import warn
from .._utils.types import Array
from .tables import take

_BY_ROW = ("sample_weight", "groups")


def is_routing_on() -> bool:
    """Tell whether scikit-learn routes metadata by the estimators' requests."""
    return bool(get_config()["enable_metadata_routing"])


def _leaves(estimator: Any, prefix: str = "") -> dict[str, Any]:
    """Return the steps of a possibly nested pipeline, under the prefixes of their parameters."""
    if not isinstance(estimator, Pipeline):
        return {prefix: estimator}
    nested = (_leaves(step, f"{prefix}{name}__") for name, step in estimator.steps)
    return {key: leaf for leaves in nested for key, leaf in leaves.items()}


def by_row(estimator: Any, params: dict[str, Any]) -> dict[str, Any]:
    """Return the weights and groups, whether they are addressed to the last step or to none."""
    *_, last = _leaves(estimator)
    found = {name: params.get(last + name, params.get(name)) for name in _BY_ROW}
    return {name: values for name, values in found.items() if values is not None}


def _is_encoder(step: Any) -> bool:
    return hasattr(type(step), "output_to_input_")


def to_steps(estimator: Any, params: dict[str, Any]) -> dict[str, Any]:
    """Address weights and groups to a pipeline's steps, as scikit-learn needs when routing is off.

    A plain keyword goes to the last step and to any other that takes it. The last step's own goes
    to a `TableEncoder` too.
    """
    if is_routing_on() or not isinstance(estimator, Pipeline):
        return params
    *before, (last, final) = _leaves(estimator).items()
    addressed = {key: value for key, value in params.items() if key not in _BY_ROW}
    for name, values in by_row(estimator, params).items():
        if not hasattr(final, "transform") or has_fit_parameter(final, name):
            addressed[last + name] = values
        for prefix, step in before:
            if _is_encoder(step) or (name in params and has_fit_parameter(step, name)):
                addressed.setdefault(prefix + name, values)
            elif hasattr(step, "get_params") and any(map(_is_encoder, step.get_params().values())):
                warn(
                    f"{name} cannot reach the TableEncoder inside step {prefix[:-2]!r}. Make it a "
                    "step of its own, or call sklearn.set_config(enable_metadata_routing=True)."
                )
    return addressed


def params_of_rows(params: dict[str, Any], rows: Array, n_rows: int) -> dict[str, Any]:
    """Cut each value that has an entry for each of the `n_rows` down to the given rows."""

    def cut(values: Any) -> Any:
        values = list(values) if isinstance(values, tuple | range) else values
        shape = (len(values),) if isinstance(values, list) else np.shape(values)
        return take(values, rows) if shape[:1] == (n_rows,) else None

    return {key: value if (part := cut(value)) is None else part for key, value in params.items()}

"""Refusing the ways in which scikit-learn's own tools would misread the sets.

These faults leave no sure trace in the data: a P that a pipeline has centred, while U went by as y,
looks just like the negatives. So the tools are read from the calls that lead to ours.
"""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin, VarianceThreshold
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import get_scorer_names
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.utils import get_tags

from .._utils.types import Table
from .._validation.arguments import holds_set_names, separate_sets

_PACKAGE = __name__.split(".")[0]
_TOOLKITS = ("sklearn", "imblearn", "joblib")


def _calls() -> Iterator[dict[str, Any]]:
    """Yield the variables of each of scikit-learn's running calls, up to the user's own code."""
    frame = inspect.currentframe()
    while frame is not None:
        package = frame.f_globals.get("__name__", "").split(".")[0]
        if package in _TOOLKITS:
            yield frame.f_locals
        elif package != _PACKAGE:
            return
        frame = frame.f_back


def _parts(estimator: Any) -> list[Any]:
    """Return an estimator and all that are inside it."""
    inner = estimator.get_params().values() if isinstance(estimator, BaseEstimator) else ()
    return [part for part in (estimator, *inner) if isinstance(part, BaseEstimator)]


def learns_from_names(step: Any) -> bool:
    """Tell a step that fits its columns to y, and so sets the training rows' sets too far apart."""
    parts = _parts(step)
    frozen = [part.estimator for part in parts if isinstance(part, FrozenEstimator)]
    return any(
        hasattr(part, "transform")
        and (get_tags(part).target_tags.required or isinstance(part, SelectorMixin))
        # TargetEncoder and the weighter cross-fit.
        and not isinstance(part, TargetEncoder | VarianceThreshold | FrozenEstimator)
        and not hasattr(part, "_n_sets")
        and part not in frozen
        for part in parts
    )


def check_steps(pipeline: Pipeline) -> None:
    """Refuse the weighter anywhere but at a pipeline's end."""
    for name, step in pipeline.steps[:-1]:
        while isinstance(step, Pipeline):
            step = step.steps[-1][1]
        if hasattr(step, "_n_sets") and hasattr(step, "transform"):
            raise ValueError(
                f"Step {name!r} would replace all the columns with one weight, and the next step "
                "would learn the set names. Pass it as weighter= to PU2wUUClassifier, to "
                "PU2aPNUClassifier, or to PlugInClassifier, which takes any classifier."
            )


def _check_pipeline(pipeline: Pipeline, is_stacked: bool, has_open_priors: bool) -> None:
    check_steps(pipeline)
    if type(pipeline).__module__.startswith(_PACKAGE):
        return
    for name, step in pipeline.steps[:-1]:
        if not is_stacked and step not in (None, "passthrough"):
            raise ValueError(
                f"This Pipeline takes U for y, so its step {name!r} has transformed P alone. Use "
                "apu_sklearn.pipeline.Pipeline, or pass the (X, sets) of apu_sklearn.stack."
            )
        if has_open_priors and learns_from_names(step):
            raise ValueError(
                f"Step {name!r} has learnt the set names of these very rows, which would skew the "
                "priors. Use apu_sklearn.pipeline.Pipeline, which sets rows aside for it."
            )


def _check_scoring(scoring: Any) -> None:
    metrics = scoring.values() if isinstance(scoring, dict) else scoring
    for metric in metrics if isinstance(scoring, dict | list | tuple | set) else [scoring]:
        if isinstance(metric, str) and metric in get_scorer_names():
            raise ValueError(
                f"scikit-learn's scoring={metric!r} would take the set names for classes. Pass "
                "scoring=apu_sklearn.metrics.make_apu_scorer(...), or use the searches of "
                "apu_sklearn.model_selection, which estimate such metrics without labels."
            )


def _check_search_weights(params: dict[str, Any]) -> None:
    for key in params:
        if key.endswith("__sample_weight") and "sample_weight" not in params:
            raise ValueError(
                f"scikit-learn's search gives {key} to no scorer, so it would score other sets "
                "than it fits. Use the searches of apu_sklearn.model_selection, or turn on "
                "metadata routing and pass sample_weight."
            )


def check_callers(X: Table, y: Any, rest: Any, has_open_priors: bool = False) -> None:
    """Raise if a tool that has led to this call of `fit` or `score` cannot handle the sets."""
    if not (calls := list(_calls())):
        return
    is_stacked = separate_sets(X, y, rest) is None
    has_names = is_stacked and holds_set_names(y)
    tools = {id(v): v for call in calls for v in call.values() if isinstance(v, BaseEstimator)}
    for tool in tools.values():
        if isinstance(tool, Pipeline):
            _check_pipeline(tool, is_stacked, has_open_priors)
        if holds_set_names(vars(tool).get("classes_", ())):
            raise ValueError(
                f"A tool around this estimator takes the set names for classes (see its "
                f"{type(tool).__name__}). predict_proba is calibrated already, and "
                "apu_sklearn.metrics.cross_evaluate gives it for held-out rows. Otherwise fit "
                "first, wrap the model in FrozenEstimator, and give the tool true labels."
            )
        if has_names and hasattr(tool, "estimator"):
            _check_scoring(getattr(tool, "scoring", None))
    for call in calls if has_names else ():
        _check_scoring(call.get("scoring"))
        if hasattr(call.get("self"), "refit") and isinstance(params := call.get("params"), dict):
            _check_search_weights(params)


def names_from_pipeline(estimator: Any) -> list[str] | None:
    """Return what the steps before `estimator` call their outputs, such as a vectoriser's words."""
    for call in _calls():
        pipeline = call.get("self")
        if isinstance(pipeline, Pipeline) and len(pipeline) > 1 and pipeline[-1] is estimator:
            # A step need not name its outputs, and "passthrough" names them None.
            with suppress(AttributeError, TypeError, ValueError):
                return list(map(str, pipeline[:-1].get_feature_names_out()))
    return None

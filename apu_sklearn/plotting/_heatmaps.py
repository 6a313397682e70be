"""Results over a grid of two parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from .._utils.checks import check_option, check_prior
from .._utils.docstrings import document
from .._utils.figures import pyplot
from .._utils.types import Array, Table
from .._validation.arguments import stack
from ..metrics._predictions import predicts_positive, unwrap
from ._display import Display


def _heatmap(
    ax: Any, values: Array, ticks: Sequence[Sequence[Any]], names: Sequence[str], label: str
) -> None:
    """Draw a table whose rows are ticks[0] and whose columns are ticks[1]."""
    image = ax.imshow(values, cmap="cividis", origin="lower", aspect="auto")
    ax.figure.colorbar(image, ax=ax, label=label)
    rows, columns = ([f"{t:.3g}" if isinstance(t, float) else str(t) for t in ts] for ts in ticks)
    ax.set_yticks(range(len(rows)), rows)
    ax.set_xticks(range(len(columns)), columns)
    ax.set(ylabel=names[0], xlabel=names[1])
    for i, j in np.argwhere(np.isfinite(values)) if max(values.shape) <= 10 else ():
        color = "black" if image.norm(values[i, j]) > 0.55 else "white"
        ax.text(j, i, f"{values[i, j]:.3f}", ha="center", va="center", color=color)


@document
@dataclass(eq=False)
class PriorSensitivityDisplay(Display):
    """How many target predictions change when the model is refitted under other priors.

    Parameters
    ----------
    priors_tr, priors_te : list of float
        The priors tried.
    changed : ndarray of shape (len(priors_tr), len(priors_te))
        The share of U_te whose prediction differs from the given model's.

    Attributes
    ----------
    {display_attributes}

    Examples
    --------
    {plot_example}
    >>> grid = dict(priors_tr=[0.45, 0.5], priors_te=[0.5, 0.55])
    >>> plotting.PriorSensitivityDisplay.from_estimator(clf, *sets, **grid).changed.shape
    (2, 2)
    """

    priors_tr: Sequence[float]
    priors_te: Sequence[float]
    changed: Array

    @classmethod
    @document
    def from_estimator(
        cls,
        estimator: Any,
        P: Table,
        U_tr: Table,
        U_te: Table,
        *,
        priors_tr: Sequence[float] | None = None,
        priors_te: Sequence[float] | None = None,
        ax: Any = None,
    ) -> "PriorSensitivityDisplay":
        """Refit a clone for each pair of priors, and draw how far its predictions move.

        Parameters
        ----------
        estimator : fitted classifier
            A classifier with `prior_tr` and `prior_te`, or a pipeline or search that ends in one.
            Give it a `random_state`, or chance will count as change.
        P, U_tr, U_te : array, sparse matrix, DataFrame or list of str
            The sets that it was fitted on.
        priors_tr, priors_te : list of float, default=None
            The priors to try. By default the fitted ones, and 20% less and more.
        {ax}

        {display_returns}
        """
        pyplot()
        model = getattr(estimator, "best_estimator_", estimator)
        check_is_fitted(model)
        last, axes = unwrap(model)[1], {}
        for name, values in (("prior_tr", priors_tr), ("prior_te", priors_te)):
            if not hasattr(last, name):
                raise ValueError(
                    f"estimator has no {name}. Pass a classifier that takes both priors."
                )
            around = [min(f * getattr(last, f"{name}_"), 0.99) for f in (0.8, 1, 1.2)]
            axes[name] = around if values is None else list(values)
            for value in axes[name]:
                check_prior(name, value)

        stacked, reference = stack(P, U_tr, U_te), predicts_positive(model, U_te)

        def change(a: float, b: float) -> float:
            other = clone(model)
            unwrap(other)[1].set_params(prior_tr=a, prior_te=b)
            return float(np.mean(predicts_positive(other.fit(*stacked), U_te) != reference))

        rows, columns = axes.values()
        changed = np.array([[change(a, b) for b in columns] for a in rows])
        return cls(rows, columns, changed).plot(ax)

    def _draw(self, ax: Any) -> None:
        ticks, label = (self.priors_tr, self.priors_te), "share of U_te whose prediction changes"
        _heatmap(ax, self.changed, ticks, ("prior_tr", "prior_te"), label)


@document
@dataclass(eq=False)
class SearchHeatmapDisplay(Display):
    """A search's held-out scores over two of its parameters.

    Parameters
    ----------
    scores : ndarray of shape (n_values of y, n_values of x)
        The best mean score over the other parameters, or NaN where nothing was tried.
    values : pair of lists
        The values of y and of x.
    names : pair of str
        The names of y and of x.

    Attributes
    ----------
    {display_attributes}

    Examples
    --------
    {plot_example}
    >>> from apu_sklearn.model_selection import GridSearchCV
    >>> search = GridSearchCV(clf, {"alpha": [1e-3, 1e-2], "prior_te": [0.4, 0.6]}).fit(*sets)
    >>> plotting.SearchHeatmapDisplay.from_estimator(search).scores.shape
    (2, 2)
    """

    scores: Array
    values: Sequence[Sequence[Any]]
    names: Sequence[str]

    @classmethod
    @document
    def from_estimator(
        cls,
        search: Any,
        *,
        x: str | None = None,
        y: str | None = None,
        metric: str | None = None,
        ax: Any = None,
    ) -> "SearchHeatmapDisplay":
        """Draw the results of a fitted search.

        Parameters
        ----------
        search : fitted GridSearchCV or RandomizedSearchCV
            This package's or scikit-learn's.
        x, y : str, default=None
            The parameters on the axes. By default, those with the most values.
        metric : str, default=None
            Which metric, if the search has several. By default the one it refits on.
        {ax}

        {display_returns}
        """
        check_is_fitted(search)
        results = search.cv_results_
        tried: dict[str, list[Any]] = {}
        for name, value in (item for params in results["params"] for item in params.items()):
            if value not in tried.setdefault(name, []):
                tried[name].append(value)
        for values in tried.values():
            values.sort(key=lambda v: (0, v) if isinstance(v, int | float) else (1, 0))
        spare = sorted(set(tried) - {x, y}, key=lambda name: (len(tried[name]), name))
        x, y = (name or (spare.pop() if spare else None) for name in (x, y))
        check_option("x", x, tried)
        check_option("y", y, [*tried, None])
        metrics = [
            key.removeprefix("mean_test_") for key in results if key.startswith("mean_test_")
        ]
        metric = metric or (search.refit if search.refit in metrics else metrics[0])
        check_option("metric", metric, metrics)

        axes = [tried.get(name or "", [""]) for name in (y, x)]
        scores = np.full([len(values) for values in axes], np.nan)
        for params, score in zip(results["params"], results[f"mean_test_{metric}"], strict=True):
            if x in params and (y is None or y in params):
                cell = axes[0].index(params.get(y, "")), axes[1].index(params[x])
                scores[cell] = np.fmax(scores[cell], score)
        return cls(scores, axes, [(name or "").split("__")[-1] for name in (y, x)]).plot(ax)

    def _draw(self, ax: Any) -> None:
        _heatmap(ax, self.scores, self.values, self.names, "best mean held-out score")

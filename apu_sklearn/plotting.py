"""Plots in the style of scikit-learn's Displays. They need the ``plot`` extra."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from ._call import read_call
from ._data import dense
from ._docs import document
from ._params import check_option, check_prior
from ._rates import Z95, rate, rate_deviation, roc_auc, shares_above
from ._scoring import predicts_positive, probability, ranking, respond, stated_priors
from ._sets import SET_NAMES, stack
from ._tables import is_frame
from ._typing import Array, Table

__all__ = [
    "DecisionBoundaryDisplay",
    "PrecisionRecallDisplay",
    "PriorSensitivityDisplay",
    "RocCurveDisplay",
    "ScoreDistributionDisplay",
    "SearchHeatmapDisplay",
]

# Okabe and Ito's colour-blind-safe palette. Markers and dashes tell the sets apart too.
_COLORS = ("#D55E00", "#0072B2", "#009E73")
_MARKERS = ("+", "o", "^")
_DASHES = ("-", "--", "-.")

Self = TypeVar("Self", bound="_Display")


def _pyplot() -> Any:
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError(
            "Plotting needs matplotlib. Install the plot extra of apu_sklearn: in its folder, run "
            'pip install ".[plot]".'
        ) from error
    return plt


class _Display:
    @document
    def plot(self: Self, ax: Any = None) -> Self:
        """Draw what was computed.

        Parameters
        ----------
        {ax}

        Returns
        -------
        display : object
            This display, with `ax_` and `figure_` set.
        """
        self.ax_ = _pyplot().subplots(layout="constrained")[1] if ax is None else ax
        self.figure_ = self.ax_.figure
        self._draw(self.ax_)
        return self

    def _draw(self, ax: Any) -> None:
        raise NotImplementedError


def _legend_above(ax: Any, n_columns: int) -> None:
    """Put the legend where it covers no data."""
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=n_columns, frameon=False)


@document
@dataclass(eq=False)
class DecisionBoundaryDisplay(_Display):
    """A classifier's probability and boundary over the three sets, for two columns.

    Parameters
    ----------
    grid : list of two ndarrays
        The coordinates of a mesh.
    probability : ndarray
        The probability of the positive class on the mesh.
    sets : list of ndarray
        The rows to draw of each set.
    labels : list of str
        The axes' labels.

    Attributes
    ----------
    {display_attributes}

    Examples
    --------
    {plot_example}
    >>> display = plotting.DecisionBoundaryDisplay.from_estimator(clf, *sets)
    """

    grid: Sequence[Array]
    probability: Array
    sets: Sequence[Array]
    labels: Sequence[str]

    @classmethod
    @document
    def from_estimator(
        cls, estimator: Any, P: Table, U_tr: Table, U_te: Table, *, ax: Any = None
    ) -> "DecisionBoundaryDisplay":
        """Draw a fitted classifier over at most 300 rows of each set.

        Parameters
        ----------
        estimator : fitted classifier
            A classifier of two columns.
        {sets}
        {ax}

        {display_returns}
        """
        call = read_call(P, U_tr, [U_te]).numeric()
        sets = [dense(X) for X in call.sets(0, 3).sample(300).X]
        if sets[0].shape[1] != 2:
            raise ValueError(
                f"A boundary can be drawn for 2 columns, but the sets have {sets[0].shape[1]}. "
                "Use ScoreDistributionDisplay, or fit a model to two columns."
            )
        rows = np.vstack(sets).astype(float)
        margin = 0.05 * np.ptp(rows, axis=0) + 1e-9
        ends = rows.min(axis=0) - margin, rows.max(axis=0) + margin
        grid = np.meshgrid(*np.linspace(*ends, 150).T)
        mesh, labels = np.column_stack([axis.ravel() for axis in grid]), ["column 0", "column 1"]
        if is_frame(call.template):
            labels = list(call.template.columns)
            mesh = type(call.template)(dict(zip(labels, mesh.T, strict=True)))
        return cls(grid, probability(estimator, mesh).reshape(grid[0].shape), sets, labels).plot(ax)

    def _draw(self, ax: Any) -> None:
        levels = np.linspace(0, 1, 11)
        shades = ax.contourf(*self.grid, self.probability, levels, cmap="Greys", vmin=0, vmax=2.5)
        self.figure_.colorbar(shades, ax=ax, label="probability of positive (line: 0.5)")
        for X, name, color, marker in zip(self.sets, SET_NAMES, _COLORS, _MARKERS, strict=True):
            style = {"color": color} if marker == "+" else {"facecolor": "none", "edgecolor": color}
            ax.scatter(*X.T, s=16, marker=marker, linewidths=0.8, label=name, **style)
        if self.probability.min() < 0.5 < self.probability.max():
            ax.contour(*self.grid, self.probability, [0.5], colors="black")
        ax.set(xlabel=self.labels[0], ylabel=self.labels[1])
        _legend_above(ax, 3)


@document
@dataclass(eq=False)
class ScoreDistributionDisplay(_Display):
    """Histograms of a classifier's scores on P, U_tr and U_te.

    A good target classifier gives U_te two humps, with the left one where U_tr has one.

    Parameters
    ----------
    scores : list of ndarray
        Each set's scores.

    Attributes
    ----------
    {display_attributes}

    Examples
    --------
    {plot_example}
    >>> display = plotting.ScoreDistributionDisplay.from_estimator(clf, *sets)
    """

    scores: Sequence[Array]

    @classmethod
    @document
    def from_estimator(
        cls, estimator: Any, P: Table, U_tr: Table, U_te: Table, *, ax: Any = None
    ) -> "ScoreDistributionDisplay":
        """Draw the decision function, or the probability if there is none.

        Parameters
        ----------
        {held_out_sets}
        {ax}

        {display_returns}
        """
        return cls([ranking(estimator, X) for X in (P, U_tr, U_te)]).plot(ax)

    def _draw(self, ax: Any) -> None:
        edges = np.histogram_bin_edges(np.concatenate(self.scores), 40)
        for scores, name, color, dash in zip(self.scores, SET_NAMES, _COLORS, _DASHES, strict=True):
            shares = np.histogram(scores, edges)[0] / len(scores)
            ax.stairs(shares, edges, color=color, linestyle=dash, linewidth=1.8, label=name)
        ax.set(xlabel="score (higher is more positive)", ylabel="share of the set")
        _legend_above(ax, 3)


@dataclass(eq=False)
class _CurveDisplay(_Display):
    x: Array
    y: Array
    low: Array
    high: Array
    label: str

    _rates = ("", "")

    @classmethod
    @document
    def from_estimator(
        cls,
        estimator: Any,
        P: Table,
        U_tr: Table,
        U_te: Table,
        *,
        prior_tr: float,
        prior_te: float,
        ax: Any = None,
    ) -> Any:
        """Estimate the curve on the target with no labels, and draw it.

        Parameters
        ----------
        {held_out_sets}
        {stated_priors}
        {ax}

        {display_returns}
        """
        priors = stated_priors(prior_tr, prior_te)
        found = respond(ranking, estimator, priors, (P, U_tr, U_te))
        thresholds = np.r_[np.quantile(found.values[-1], np.linspace(0.98, 0, 150)), -np.inf]
        q = shares_above(found.values, found.weights, thresholds)
        sizes = [len(values) for values in found.values]
        x, y = (rate(name, q, priors) for name in cls._rates)
        dx, dy = (Z95 * rate_deviation(name, q, sizes, priors) for name in cls._rates)
        x = np.maximum.accumulate(x)
        # The band holds every threshold's box of both intervals, since x is estimated too.
        covers = np.abs(x.clip(0, 1)[:, None] - x.clip(0, 1)) <= dx
        low = np.where(covers, y - dy, np.inf).min(axis=1)
        high = np.where(covers, y + dy, -np.inf).max(axis=1)
        label = f"estimate (AUC {np.clip(roc_auc(found)[0], 0, 1):.2f})"
        return cls(x.clip(0, 1), y.clip(0, 1), low.clip(0, 1), high.clip(0, 1), label).plot(ax)

    def _draw(self, ax: Any) -> None:
        ax.plot(self.x, self.y, color=_COLORS[1], label=self.label)
        band = {"color": _COLORS[1], "alpha": 0.2, "linewidth": 0}
        ax.fill_between(self.x, self.low, self.high, label="95% band", **band)
        xlabel, ylabel = (f"{name.replace('_', ' ')} on the target" for name in self._rates)
        ax.set(xlabel=xlabel, ylabel=ylabel, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        _legend_above(ax, 2)


@document
class RocCurveDisplay(_CurveDisplay):
    """The target's ROC curve, estimated with no labels.

    {curve}

    Examples
    --------
    {plot_example}
    >>> display = plotting.RocCurveDisplay.from_estimator(clf, *sets, **priors)
    """

    _rates = ("false_positive_rate", "recall")


@document
class PrecisionRecallDisplay(_CurveDisplay):
    """The target's precision against its recall, estimated with no labels.

    {curve}

    Examples
    --------
    {plot_example}
    >>> display = plotting.PrecisionRecallDisplay.from_estimator(clf, *sets, **priors)
    """

    _rates = ("recall", "precision")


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
class PriorSensitivityDisplay(_Display):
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
    >>> plotting.PriorSensitivityDisplay.from_estimator(clf, *sets).changed.shape
    (3, 3)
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
        _pyplot()
        model = last = getattr(estimator, "best_estimator_", estimator)
        check_is_fitted(model)
        prefix = ""
        while hasattr(last, "steps"):
            name, last = last.steps[-1]
            prefix += f"{name}__"
        axes = {}
        for name, values in (("prior_tr", priors_tr), ("prior_te", priors_te)):
            if not hasattr(last, name):
                raise ValueError(
                    f"estimator has no {name}. Pass a classifier that takes both priors."
                )
            around = [min(f * getattr(last, f"{name}_"), 0.99) for f in (0.8, 1, 1.2)]
            axes[prefix + name] = around if values is None else list(values)
            for value in axes[prefix + name]:
                check_prior(name, value)

        stacked, reference = stack(P, U_tr, U_te), predicts_positive(model, U_te)

        def change(*pair: float) -> float:
            other = clone(model).set_params(**dict(zip(axes, pair, strict=True))).fit(*stacked)
            return float(np.mean(predicts_positive(other, U_te) != reference))

        rows, columns = axes.values()
        return cls(rows, columns, np.array([[change(a, b) for b in columns] for a in rows])).plot(
            ax
        )

    def _draw(self, ax: Any) -> None:
        label = "share of U_te whose prediction changes"
        _heatmap(
            ax, self.changed, (self.priors_tr, self.priors_te), ("prior_tr", "prior_te"), label
        )


@document
@dataclass(eq=False)
class SearchHeatmapDisplay(_Display):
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

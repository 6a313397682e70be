"""ROC and precision-recall curves, estimated with no labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._linear.held_out import Z95, rate, rate_deviation, roc_auc, shares_above
from .._utils.docstrings import document
from .._utils.figures import COLORS
from .._utils.types import Array, Table
from ..metrics._predictions import predict_on_sets, ranking, stated_priors
from ._display import Display, legend_above


@dataclass(eq=False)
class _CurveDisplay(Display):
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
        found = predict_on_sets(ranking, estimator, priors, (P, U_tr, U_te))
        thresholds = np.r_[np.quantile(found.values.target, np.linspace(0.98, 0, 150)), -np.inf]
        q = shares_above(found.values, found.samples, thresholds)
        x, y = (rate(name, q, priors) for name in cls._rates)
        dx, dy = (Z95 * rate_deviation(name, q, found.samples, priors) for name in cls._rates)
        x = np.maximum.accumulate(x)
        # The band holds every threshold's box of both intervals, since x is estimated too.
        covers = np.abs(x.clip(0, 1)[:, None] - x.clip(0, 1)) <= dx
        low = np.where(covers, y - dy, np.inf).min(axis=1)
        high = np.where(covers, y + dy, -np.inf).max(axis=1)
        label = f"estimate (AUC {np.clip(roc_auc(found)[0], 0, 1):.2f})"
        return cls(x.clip(0, 1), y.clip(0, 1), low.clip(0, 1), high.clip(0, 1), label).plot(ax)

    def _draw(self, ax: Any) -> None:
        ax.plot(self.x, self.y, color=COLORS[1], label=self.label)
        band = {"color": COLORS[1], "alpha": 0.2, "linewidth": 0}
        ax.fill_between(self.x, self.low, self.high, label="95% band", **band)
        xlabel, ylabel = (f"{name.replace('_', ' ')} on the target" for name in self._rates)
        ax.set(xlabel=xlabel, ylabel=ylabel, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        legend_above(ax, 2)


@document
class RocCurveDisplay(_CurveDisplay):
    """The target's ROC curve, estimated with no labels.

    {curve}

    Examples
    --------
    {plot_example}
    {held_out_example}
    >>> display = plotting.RocCurveDisplay.from_estimator(clf, *held_out, **priors)
    """

    _rates = ("false_positive_rate", "recall")


@document
class PrecisionRecallDisplay(_CurveDisplay):
    """The target's precision against its recall, estimated with no labels.

    {curve}

    Examples
    --------
    {plot_example}
    {held_out_example}
    >>> display = plotting.PrecisionRecallDisplay.from_estimator(clf, *held_out, **priors)
    """

    _rates = ("recall", "precision")

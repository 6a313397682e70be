"""The objective ``R + (alpha/2)·‖w‖²``, and its gradient.

A point x = (w, intercept) scores row i as ``gᵢ = x·zᵢ``, where zᵢ is the row's centred features and
a last 1. The risk R reads each set only through two sums, under its row weights v:

    L = Σ vᵢ·l(gᵢ)      ∇L = Σ vᵢ·l′(gᵢ)·zᵢ      one pass over the rows: `_mean_loss`
    G = Σ vᵢ·gᵢ         ∇G = Σ vᵢ·zᵢ             constant: `centroids`

`Risk.combine` gives R with ∂R/∂L and ∂R/∂G. By the chain rule, which is `combine`,

    ∇ = alpha·(w, 0) + Σ over the sets of (∂R/∂L·∇L + ∂R/∂G·∇G).

A `Design` only decides how z is stored. Its `scored_blocks` gives g, and its `gradient` turns a
weighted sum of stored rows into the same sum of z.
"""

import numpy as np

from .._utils.compute import normalised, row_sums
from .._utils.types import Array, Named
from ..risks._formulas import LOSSES, Risk
from .design import Design

#: For each set: its mean loss (k,) and that mean's gradient (k, d).
Passes = list[tuple[Array, Array]]


class Objective:
    """The smoothed objective of several problems, each with its own row weights and alpha."""

    def __init__(
        self, design: Design, risk: Risk, weights: Named[Array], alphas: Array, smoothing: float
    ) -> None:
        self.design, self.risk, self.smoothing = design, risk, smoothing
        self.dtype = design.sets.dtype
        self.weights = weights.map(lambda w: w.astype(self.dtype, copy=False))
        self.alphas = alphas.astype(self.dtype)
        self.masses = np.array([w.sum(axis=1) for w in weights])
        self.loss = LOSSES[risk.loss]
        # Mean scores are linear in the point, so one pass serves every evaluation.
        tilted = self.weights.items() if self.loss.tilt else ()
        self.centroids = [design.weighted_sum(name, w) for name, w in tilted]

    def on_sample(self) -> "Objective":
        """Return the same objective on the design's sample."""
        assert self.design.sample is not None
        rows, design = self.design.sample
        weights = self.weights.map(
            lambda w, r: normalised(w[:, r].astype(float)) * w.sum(axis=1, dtype=float)[:, None],
            rows,
        )
        return Objective(design, self.risk, weights, self.alphas, self.smoothing)

    def _mean_loss(self, name: str, x: Array, problems: Array) -> tuple[Array, Array]:
        """Return one set's L (n_problems,) and ∇L (n_problems, n_features + 1)."""
        value, total = np.zeros(len(x)), np.zeros(len(x), self.dtype)
        weighted_sum = np.zeros((1, 1), self.dtype)
        for rows, block, scores in self.design.scored_blocks(name, x):
            w = self.weights[name][problems, rows]
            losses, slopes = self.loss.value_and_slope(scores)
            losses *= w
            slopes *= w
            value += losses.sum(axis=1)
            total += slopes.sum(axis=1)
            weighted_sum = weighted_sum + row_sums(slopes, block)
        return value, self.design.gradient(weighted_sum, total)

    def passes(self, x: Array, problems: Array) -> Passes:
        """Do the costly part of an evaluation."""
        return [self._mean_loss(name, x, problems) for name in self.weights.names]

    def __call__(self, x: Array, problems: Array) -> tuple[Array, Array, Array]:
        """Return the objective, its gradient, and the exact risk without the penalty."""
        return self.combine(self.passes(x, problems), x, problems)

    def combine(self, passes: Passes, x: Array, problems: Array) -> tuple[Array, Array, Array]:
        """Return what `__call__` does, from each set's L and ∇L."""
        losses = np.array([value for value, _ in passes])
        centroids = [centroid[problems] for centroid in self.centroids]
        scores = np.zeros_like(losses)
        for s, centroid in enumerate(centroids):
            scores[s] = (centroid * x).sum(axis=1)
        sums = losses, scores, self.masses[:, problems]
        risk = self.risk.of(problems)
        value, by_loss, by_score = risk.combine(*sums, self.smoothing)

        gradient = self.alphas[problems, None] * x
        gradient[:, -1] = 0
        value = value + 0.5 * (gradient * x).sum(axis=1)
        directions = [direction for _, direction in passes] + centroids
        for factor, direction in zip([*by_loss, *by_score], directions, strict=False):
            gradient += factor.astype(self.dtype)[:, None] * direction
        return value, gradient, risk.combine(*sums)[0]

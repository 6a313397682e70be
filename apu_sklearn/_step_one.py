"""Step 1 of the two-step methods: how likely each row of U_tr is to be negative."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import brentq

from ._calibration import calibrate
from ._data import Sets
from ._design import Design
from ._foreign import fit_ratio, fit_ratios, score_left_out
from ._learning import Learner
from ._models import Score, WeightRule
from ._tuning import masked_weights, out_of_fold, training_masks
from ._typing import Array

METHODS = ("soft", "hard", "top_k")
# The weights depend on the order of the scores far more than on their last digits.
_STEPS = 30
# Above this posterior, a region holds next to no negatives.
_CERTAIN = 0.95


class StepOne(ABC):
    """A model of P against U_tr, which can be fitted again without any given rows.

    It holds the sets, so it lives only as long as a fit; `score` and `rule` are what is kept.
    """

    #: Scores new rows.
    score: Score
    #: Turns scores into weights.
    rule: WeightRule
    #: The out-of-fold scores of U_tr.
    scores: Array

    def __init__(self, source: Sets, prior: float, cv: int) -> None:
        self.source, self.prior, self.cv = source, prior, cv

    @abstractmethod
    def _refit(self, sets: Sets, masks: list[Array]) -> Array:
        """Fit once per mask, and score at least the rows of U_tr that the mask leaves out."""

    def _finish(self, method: str, is_ratio: bool, slope: float) -> None:
        self.rule = WeightRule(method, is_ratio, slope, 0.0, 0.0)
        self.rule, self.weights = self._weigh(self.scores, self.source.weights[1])

    def _weigh(self, scores: Array, w: Array) -> tuple[WeightRule, Array]:
        """Fit the rule so that the weights average 1 − prior under w, and apply it."""
        scores = scores.astype(float)

        def excess(offset: float) -> float:
            return float(replace(self.rule, offset=offset).posterior(scores) @ w - self.prior)

        reach = self.rule.slope * np.abs(scores).max() + 40
        # Ties are broken at random, since rows are often sorted.
        shuffle = np.random.default_rng(self.source.seed).permutation(len(scores))
        order = shuffle[np.argsort(scores[shuffle], kind="stable")]
        middles = np.cumsum(w[order]) - w[order] / 2
        count = int(np.clip(np.searchsorted(middles, 1 - self.prior), 1, len(scores) - 1))
        threshold = float(scores[order[count - 1 : count + 1]].mean())
        rule = replace(self.rule, offset=brentq(excess, -reach, reach), threshold=threshold)
        if rule.method != "top_k":
            return rule, rule(scores)
        weights = np.zeros(len(scores))
        weights[order[:count]] = 1
        return rule, weights

    def negativity(self, rows: list[Array] | None, masks: list[Array]) -> Array:
        """Return out-of-fold weights for each mask, learnt from that mask's rows alone.

        Weights that had seen step 2's held-out rows would make its held-out risk look too good.
        """
        if all(mask.all() for mask in masks):
            return self.weights[None] if rows is None else self.weights[None, rows[1]]
        sets = self.source.take(rows)
        # With two folds inside two, nothing would be left to learn from.
        inner = training_masks(sets, max(self.cv, 3))
        nested = [
            (outer[:, None] & fold).reshape(-1, fold.shape[1])
            for outer, fold in zip(masks, inner, strict=False)
        ]
        # When the inner folds are the outer ones, leaving out (k, j) is leaving out (j, k).
        fits: dict[bytes, int] = {}
        which = np.full(len(nested[0]), -1)
        for i, (p, u) in enumerate(zip(*nested, strict=True)):
            if p.any() and u.any() and (masks[1][i // len(inner[1])] & ~u).any():
                which[i] = fits.setdefault(p.tobytes() + u.tobytes(), i)
        needed = list(fits.values())
        scores = np.zeros(nested[1].shape, np.float32)
        if needed:
            refitted = self._refit(sets, [mask[needed] for mask in nested])
            scores[which >= 0] = refitted[np.searchsorted(needed, which[which >= 0])]

        weights = np.zeros(masks[1].shape)
        for k, by_fold in enumerate(np.split(scores, len(weights))):
            trained = masks[1][k]
            w = sets.weights[1][trained]
            held_out = out_of_fold(by_fold, inner[1])[trained]
            _, weights[k, trained] = self._weigh(held_out, w / w.sum())
        return weights


class OwnStepOne(StepOne):
    """Step 1 by one of this package's PU models."""

    def __init__(self, source: Sets, learner: Learner, method: str) -> None:
        super().__init__(source, learner.priors.a, learner.cv)
        self.solver = replace(learner.solver.rough, max_iter=min(learner.solver.max_iter, _STEPS))
        learner = replace(learner, solver=self.solver)
        self.best, self.design = learner.choose(source, learner.menu(source))
        x, held_out = self.best.folds.x, self.best.held_out
        if self.design.sets is not source:
            masks = training_masks(source, self.cv)
            x, design = self._solve(source, masks)
            scores = [out_of_fold(design.scores(s, x), mask) for s, mask in enumerate(masks)]
            held_out = replace(held_out, values=scores, weights=source.weights)
        self.score, self.scores = self.design.model(x.mean(axis=0)), held_out.values[1]
        self._finish(method, is_ratio=False, slope=calibrate(held_out)[0])

    def doubtful_rows(self) -> list[Array]:
        """Mark the pilot's rows of P and of U_tr that may be negative, by their held-out scores."""
        return [self.rule.posterior(scores) < _CERTAIN for scores in self.best.held_out.values]

    def _solve(self, sets: Sets, masks: list[Array]) -> tuple[Array, Design]:
        weights, alphas = masked_weights(sets, masks), np.full(len(masks[0]), self.best.alpha)
        design = self.design
        if sets is not design.sets:
            design = Design(sets, design.features, design.basis)
        if sets.sizes == self.design.sets.sizes:
            return self.solver.solve(design, weights, alphas).x, design
        # On large data, one row's influence on this starting point is nil.
        start = np.tile(self.best.folds.x.mean(axis=0), (len(alphas), 1))
        return self.solver.descend(design, weights, alphas, start).x, design

    def _refit(self, sets: Sets, masks: list[Array]) -> Array:
        x, design = self._solve(sets, masks)
        return design.scores(1, x)


class ForeignStepOne(StepOne):
    """Step 1 by any classifier: the posterior is the prior times the density ratio of P to U_tr."""

    def __init__(
        self, source: Sets, estimator: Any, prior: float, method: str, cv: int, n_jobs: int | None
    ) -> None:
        super().__init__(source, prior, cv)
        self.estimator, self.n_jobs = estimator, n_jobs
        masks = training_masks(source, cv)
        self.scores = out_of_fold(self._refit(source, masks), masks[1])
        self.score = fit_ratio(estimator, source.X, source.weights, source.seed)
        self._finish(method, is_ratio=True, slope=1.0)

    def _refit(self, sets: Sets, masks: list[Array]) -> Array:
        weights = masked_weights(sets, masks)
        models = fit_ratios(self.estimator, sets.X, weights, sets.seed, self.n_jobs)
        return score_left_out(models, sets.X[1], masks[1])

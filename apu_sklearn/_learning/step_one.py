"""Step 1 of the two-step methods: how likely each row of U_tr is to be negative."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import brentq

from .._estimates.calibration import calibrate
from .._estimates.held_out import HeldOut, Priors
from .._models.design import Design
from .._models.fitted import Blend, DecisionFunction, FeatureMap, WeightRule, Zero
from .._sets.folds import Folds
from .._sets.sets import Pair, Sample, Sets
from .._utils.named import Named
from .._utils.typing import Array
from .contrast import Contrast
from .risk_fit import RiskMinimiser
from .wrapped import fit_ratio, fit_ratios

METHODS = ("soft", "hard", "top_k")


#: The rule for a U_tr of confirmed negatives: every weight is 1.
NO_POSITIVES = WeightRule("soft", False, 0.0, -np.inf, 0.0)


def _with_known(weights: Array, U_tr: Sample) -> Array:
    """Let the labels overrule the weights of their rows."""
    weights[..., U_tr.labeled] = 1 - U_tr.classes
    return weights


def _fit_rule(
    rule: WeightRule, scores: Array, w: Array, prior: float, seed: int
) -> tuple[WeightRule, Array]:
    """Fit the rule so that the weights average 1 − prior under w, and apply it."""
    scores = scores.astype(float)
    if not prior:
        return NO_POSITIVES, np.ones(len(scores))

    def excess(offset: float) -> float:
        return float(replace(rule, offset=offset).posterior(scores) @ w - prior)

    reach = rule.slope * np.abs(scores).max() + 40
    # Ties are broken at random, since rows are often sorted.
    shuffle = np.random.default_rng(seed).permutation(len(scores))
    order = shuffle[np.argsort(scores[shuffle], kind="stable")]
    middles = np.cumsum(w[order]) - w[order] / 2
    count = int(np.clip(np.searchsorted(middles, 1 - prior), 1, len(scores) - 1))
    threshold = float(scores[order[count - 1 : count + 1]].mean())
    rule = replace(rule, offset=brentq(excess, -reach, reach), threshold=threshold)
    if rule.method != "top_k":
        return rule, rule(scores)
    weights = np.zeros(len(scores))
    weights[order[:count]] = 1
    return rule, weights


class StepOne:
    """A model of P against U_tr, which can be fitted again without any given rows.

    It holds the sets, so it lives only as long as a fit; `score` and `rule` are what is kept.
    """

    #: Scores new rows.
    score: DecisionFunction
    #: Turns scores into weights.
    rule: WeightRule
    #: The out-of-fold scores of U_tr.
    scores: Array

    def __init__(self, source: Sets, prior: float, cv: int) -> None:
        self.source, self.prior, self.cv = source, prior, cv

    def _refit(self, folds: Folds) -> Array:
        """Fit once per fold, and score at least the rows of U_tr that the fold leaves out."""
        raise NotImplementedError

    def _finish(self, method: str, is_ratio: bool, slope: float) -> None:
        self.rule = WeightRule(method, is_ratio, slope, 0.0, 0.0)
        self.rule, weights = self._weigh(self.scores, self.source.U_tr.weights)
        self.weights = _with_known(weights, self.source.U_tr)

    def _weigh(self, scores: Array, w: Array) -> tuple[WeightRule, Array]:
        return _fit_rule(self.rule, scores, w, self.prior, self.source.seed)

    def negative_weights(self, folds: Folds) -> Array:
        """Return out-of-fold weights for each of step 2's folds, learnt from its rows alone.

        Weights that had seen step 2's held-out rows would make its held-out risk look too good.
        """
        if not self.prior:
            return np.ones(folds.masks.U_tr.shape)
        if folds.is_whole:
            return folds.sets.U_tr.part_of(self.weights[None]) / (1 - self.prior)
        sets = self.source.same_rows(folds.sets)
        # With two folds inside two, nothing would be left to learn from.
        inner = Folds.split(sets, max(self.cv, 3))
        nested = inner.within(folds)
        # When the inner folds are the outer ones, leaving out (k, j) is leaving out (j, k).
        fits: dict[bytes, int] = {}
        which = np.full(len(nested), -1)
        for i, (p, u) in enumerate(zip(nested.masks.P, nested.masks.U_tr, strict=True)):
            if p.any() and u.any() and (folds.masks.U_tr[i // len(inner)] & ~u).any():
                which[i] = fits.setdefault(p.tobytes() + u.tobytes(), i)
        needed = list(fits.values())
        scores = np.zeros(nested.masks.U_tr.shape, np.float32)
        if needed:
            refitted = self._refit(nested.subset(needed))
            scores[which >= 0] = refitted[np.searchsorted(needed, which[which >= 0])]

        weights = np.zeros(folds.masks.U_tr.shape)
        for k, by_fold in enumerate(np.split(scores, len(folds))):
            trained = folds.masks.U_tr[k]
            w = sets.U_tr.weights[trained]
            held_out = inner.out_of_fold("U_tr", by_fold)[trained]
            _, weights[k, trained] = self._weigh(held_out, w / w.sum())
        return _with_known(weights, sets.U_tr) / (1 - self.prior)


class OwnStepOne(StepOne):
    """Step 1 by one of this package's PU models."""

    def __init__(self, source: Sets, learner: RiskMinimiser, method: str) -> None:
        super().__init__(source, learner.priors.a, learner.cv)
        self.solver = learner.solver.rough
        learner = replace(learner, solver=self.solver)
        self.best, self.design = learner.choose(learner.grid(source))
        x, scores = self.best.solution.x, self.best.scores
        if self.design.sets.is_subsample:
            folds = Folds.split(source, self.cv)
            x, design = self._solve(folds)
            scores = source.map_names(lambda name: folds.out_of_fold(name, design.scores(name, x)))
        self.score, self.scores = self.design.model(x.mean(axis=0)), scores.U_tr
        slope, _ = calibrate(HeldOut(scores, source, learner.priors))
        self._finish(method, is_ratio=False, slope=slope)

    def _solve(self, folds: Folds) -> tuple[Array, Design]:
        sets, weights, alphas = folds.sets, folds.weights(), np.full(len(folds), self.best.alpha)
        design = self.design
        if sets is not design.sets:
            design = Design(sets, design.features, design.basis)
        if list(sets.sizes) == list(self.design.sets.sizes):
            return self.solver.solve(design, weights, alphas).x, design
        # On large data, one row's influence on this starting point is nil.
        start = np.tile(self.best.solution.x.mean(axis=0), (len(alphas), 1))
        return self.solver.descend(design, weights, alphas, start).x, design

    def _refit(self, folds: Folds) -> Array:
        x, design = self._solve(folds)
        return design.scores("U_tr", x)


class WrappedStepOne(StepOne):
    """Step 1 by any classifier: the posterior is the prior times the density ratio of P to U_tr."""

    def __init__(
        self, source: Sets, estimator: Any, prior: float, method: str, cv: int, n_jobs: int | None
    ) -> None:
        super().__init__(source, prior, cv)
        self.estimator, self.n_jobs = estimator, n_jobs
        folds, pair = Folds.split(source, cv), Pair.of(source.P, source.U_tr, source.seed)
        self.scores = folds.out_of_fold("U_tr", self._refit(folds))
        self.score = fit_ratio(estimator, pair.X, pair.weights, source.seed)
        self._finish(method, is_ratio=True, slope=1.0)

    def _refit(self, folds: Folds) -> Array:
        pair = folds.pair("P", "U_tr")
        return folds.score_left_out(
            "U_tr", fit_ratios(self.estimator, pair, pair.weights(), self.n_jobs)
        )


class ContrastStepOne(StepOne):
    """Step 1 by the models of P against U_tr that the priors' estimate has trained already.

    They were trained in `folds`, whose rows are all of `source` or some of it, after `features`.
    """

    def __init__(
        self,
        source: Sets,
        contrast: Contrast,
        folds: Folds,
        features: FeatureMap,
        prior: float,
        method: str,
    ) -> None:
        super().__init__(source, prior, len(folds))
        self.models, self.folds = contrast.models, folds
        mean = Blend(tuple(self.models), np.full(len(folds), 1 / len(folds)), features=features)
        self.score, self.scores = mean, contrast.scores.U_tr
        if folds.sets.is_subsample:
            # The other rows are new to every model, so one scores them as it did its held-out rows.
            self.scores = features.apply(self.models[0], source.U_tr.X)
            self.scores[folds.sets.U_tr.origin] = contrast.scores.U_tr
        surveyed = Named(P=folds.sets.P, U_tr=folds.sets.U_tr)
        held_out = HeldOut(
            surveyed.map_names(contrast.scores.__getitem__), surveyed, Priors(prior, prior)
        )
        self._finish(method, is_ratio=False, slope=calibrate(held_out)[0])

    def negative_weights(self, folds: Folds) -> Array:
        """Return weights for each of step 2's folds, by the model that was trained in that fold.

        Step 2 has other folds only on many rows, or for one hold-out. Single rows then move no
        choice, and the out-of-fold weights serve.
        """
        U_tr = self.folds.sets.U_tr
        if not np.array_equal(folds.masks.U_tr, self.folds.masks.U_tr):
            return folds.sets.U_tr.part_of(self.weights[None]) / (1 - self.prior)
        weights = [self._weigh(model(U_tr.X), U_tr.weights)[1] for model in self.models]
        return _with_known(np.array(weights), U_tr) / (1 - self.prior)


def surrogate_negatives(U_tr: Sample, scores: Array, prior: float, seed: int) -> Sample:
    """Take U_tr's known positives out, and the share `prior` with the top scores (n_rows,)."""
    rule = WeightRule("top_k", True, 1.0, 0.0, 0.0)
    weights = _fit_rule(rule, scores, U_tr.weights, prior, seed)[1]
    return U_tr.reweighted(_with_known(weights, U_tr))


class NoStepOne(StepOne):
    """Step 1 for a U_tr of confirmed negatives, which has nothing to learn."""

    def __init__(self, source: Sets) -> None:
        super().__init__(source, 0.0, 2)
        self.score, self.scores = Zero(), np.zeros(len(source.U_tr))
        self._finish("soft", is_ratio=False, slope=0.0)

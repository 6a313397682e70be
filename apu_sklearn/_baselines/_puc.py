"""The covariate-shift baseline, and its density ratio."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg
from scipy.optimize import minimize_scalar
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit

from .._base.classifier import LinearScoreClassifier
from .._linear.calibration import correct
from .._linear.design import Design, HeldDesign
from .._linear.feature_maps import (
    FeatureCandidate,
    FeatureGrid,
    check_landmark_memory,
    draw_landmarks,
)
from .._linear.fitted import FeatureMap, LinearScore
from .._linear.held_out import Estimate, HeldOut, Priors
from .._linear.kernels import typical_scales
from .._linear.scaling import fit_topics, fit_units
from .._utils.checks import is_auto, is_open
from .._utils.docstrings import document
from .._utils.types import Array, Named, Prior
from .._validation.arguments import FitInput
from .._validation.folds import TUNING_ROWS, Folds
from .._validation.sets import Pair, Samples, Sets
from .._validation.tables import take
from ..priors._checks import check_source

# --------------------------------------------------------------------------------------------------
# RuLSIF (Yamada et al., 2011): the ratio ``p_te / (η·p_te + (1−η)·p_tr)`` by least squares.
# --------------------------------------------------------------------------------------------------

_CENTERS = 100
_WIDTHS = (0.25, 1.0, 4.0, 16.0)
_PENALTIES = (1e-3, 1e-2, 1e-1, 1.0)


def _solve_ridge(H: Array, h: Array, penalty: float) -> Array:
    return linalg.solve(H + penalty * np.eye(len(H)), h, assume_a="pos")


def fit_relative_ratios(sets: Sets, etas: Sequence[float], cv: int) -> list[LinearScore]:
    """Return a model of the ratio for each η, tuned by its own held-out squared error.

    The models are not bounded below, so clip their values at 0.
    """
    units, text_like = fit_units(sets)
    embedding = fit_topics(sets, units) if text_like else units
    pair = Pair.of(sets.U_tr, sets.U_te, sets.seed)
    centers = embedding.transform(
        draw_landmarks(Samples(Named(U_te=sets.U_te), sets.seed), _CENTERS)
    )
    typical = typical_scales(centers, "rbf")[0]
    folds = Folds.split(pair, min(cv, *pair.sizes))
    # The problems: each fold's training rows, each fold's held-out rows, and all the rows.
    weights = Folds(pair, folds.masks.map(lambda m: np.vstack([m, ~m, m[:1] | True]))).weights()
    n_folds = len(folds)
    best: dict[float, tuple[float, LinearScore]] = {}
    for width in _WIDTHS:
        features = FeatureMap(embedding, centers, "rbf", width / typical)
        K = pair.X.map(lambda X: X[:].astype(float)).map(features.transform)
        source, target = (
            np.array([(k.T * w) @ k for w in ws]) for k, ws in zip(K, weights, strict=True)
        )
        h = weights.second @ K.second
        for eta in etas:
            H = eta * target + (1 - eta) * source
            for penalty in _PENALTIES:
                loss = 0.0
                for fold in range(n_folds):
                    coef, left_out = _solve_ridge(H[fold], h[fold], penalty), n_folds + fold
                    loss += coef @ H[left_out] @ coef / 2 - h[left_out] @ coef
                if eta not in best or loss < best[eta][0]:
                    best[eta] = (
                        loss,
                        LinearScore(features, _solve_ridge(H[-1], h[-1], penalty), 0.0),
                    )
    return [best[eta][1] for eta in etas]


# --------------------------------------------------------------------------------------------------
# The covariate-shift baseline.
# --------------------------------------------------------------------------------------------------

_ETAS = (0.1, 0.5, 0.9)
_ALPHAS = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5)
# All candidates are judged under one η. A smaller one is nearer the true ratio, but too noisy.
_JUDGING_ETA = 0.5
# Cross-validation cannot see the regions that the source lacks, where a linear model extrapolates
# and a kernel fades. So a kernel must win by this multiple of the held-out noise.
_KERNEL_HANDICAP = 1.5
# Each candidate solves a system of this size.
_LANDMARKS = 300


def _solve(design: Design, weights: Named[Array], a: float, alphas: Sequence[float]) -> Array:
    """Minimise the squared-loss uPU risk ``U[(1 + g)²/4] − a·P[g]`` plus each penalty.

    The minimiser solves a linear system: directly if the features are at hand, else by conjugate
    gradients.
    """
    P, U = (w[None].astype(design.sets.dtype) for w in weights)
    goal = (a * design.weighted_sum("P", P) - design.weighted_sum("U_tr", U) / 2)[0].astype(float)
    penalised = np.append(np.ones(len(goal) - 1), 0)
    if isinstance(design, HeldDesign):
        Z = np.column_stack([design.Z.U_tr, np.ones(U.shape[1], U.dtype)]) * np.sqrt(U.T / 2)
        H = (Z.T @ Z).astype(float)
        # The ridge of 1e-7 covers float32 rounding in H, and an alpha of 0.
        systems = (H + np.diag(alpha * penalised + 1e-7) for alpha in alphas)
        return np.array([linalg.lu_solve(linalg.lu_factor(A), goal) for A in systems], U.dtype)

    def solve(alpha: float) -> Array:
        def times(x: Array) -> Array:
            scores = design.scores("U_tr", x[None].astype(U.dtype))
            return design.weighted_sum("U_tr", U * scores / 2)[0] + (alpha * penalised + 1e-7) * x

        diagonal = np.append(design.basis.variances, 1) / 2 + alpha * penalised + 1e-7
        shape = (len(goal), len(goal))
        A = LinearOperator(shape, times, dtype=float)
        M = LinearOperator(shape, lambda x: x / diagonal, dtype=float)
        return cg(A, goal, M=M, rtol=1e-3, maxiter=500)[0]

    return np.array([solve(alpha) for alpha in alphas], U.dtype)


def _importance(ratio: LinearScore, source: Sets) -> Sets:
    """Return P and U_tr weighted by the ratio, on a scale at which U_tr's weights sum to 1."""
    weights = source.map(lambda sample: sample.weights * np.maximum(ratio(sample.X), 1e-6))
    return source.with_weights(weights.map(lambda w: w / weights.U_tr.sum()))


def _brier(h: Named[Array], weights: Named[Array], a: float) -> float:
    return float(h.U_tr**2 @ weights.U_tr + a * (1 - 2 * h.P) @ weights.P)


class _Choice(NamedTuple):
    risk: float
    feature_map: FeatureCandidate
    design: Design
    eta: float
    alpha: float
    scores: Named[Array]


@document
class PUcClassifier(LinearScoreClassifier):
    """PU learning under covariate shift (Sakai and Shimizu, 2019): a baseline.

    ``fit(P, U_tr, U_te)`` assumes that ``Pr[y | x]`` is the same in both domains, so it cannot
    find positives where the source had none. It weighs P and U_tr by the relative density ratio
    ``p_te / (η·p_te + (1−η)·p_tr)`` and minimises the squared-loss uPU risk exactly. All that is
    ``"auto"`` comes from importance-weighted cross-validation, with `alpha` from 1e-5 to 0.1.

    Parameters
    ----------
    prior_tr : float, (float, float) or "auto", default="auto"
        The share of positives in U_tr, above 0. ``"auto"`` estimates it.
    {model}
    eta : float or "auto", default="auto"
        From 0, the plain density ratio, to 1, no weighting.
    {cv}
    {random_state}

    Attributes
    ----------
    prior_tr_ : float
        The prior used, stated or estimated.
    prior_te_ : float
        The target's prior that covariate shift implies: the mean probability over U_te. `score`
        uses it.
    eta_ : float
        The η used.
    {model_attributes}
    {input_attributes}

    Examples
    --------
    >>> from apu_sklearn import PUcClassifier
    >>> from apu_sklearn.datasets import make_positive_shift
    >>> task = make_positive_shift(300, target_centers=[[6, 1]], random_state=0)
    >>> clf = PUcClassifier(prior_tr=0.5, random_state=0).fit(task.P, task.U_tr, task.U_te)
    >>> clf.predict([[6, 1], [2, 0]]).tolist()
    [1, 0]
    """

    def __init__(
        self,
        *,
        prior_tr: Prior = "auto",
        kernel: Any = "auto",
        alpha: float | str = "auto",
        gamma: float | str = "auto",
        n_components: int | str = "auto",
        eta: float | str = "auto",
        cv: Any = 5,
        random_state: Any = None,
    ) -> None:
        self.prior_tr = prior_tr
        self.kernel = kernel
        self.alpha = alpha
        self.gamma = gamma
        self.n_components = n_components
        self.eta = eta
        self.cv = cv
        self.random_state = random_state

    def _fit(self, inputs: FitInput, seed: int) -> None:
        inputs, sets = self._read_sets(inputs, seed)
        check_landmark_memory(sets, self.kernel, self.n_components)
        source, tuning_sample = sets.source, sets.sample(TUNING_ROWS)
        if not is_open(self.prior_tr) and self.prior_tr == 0:
            raise ValueError(
                "PUcClassifier learns only from U_tr's positives, so prior_tr cannot be 0. Use "
                "PURRClassifier."
            )
        inferred = self._record_priors(
            self._infer_priors(inputs, source, self.prior_tr, self.prior_tr)
        )
        a = inferred.priors.a
        etas = _ETAS if is_auto(self.eta) else (float(self.eta),)
        *fitted, judging = fit_relative_ratios(tuning_sample, (*etas, _JUDGING_ETA), self.cv)
        ratios = dict(zip(etas, fitted, strict=True))
        judge = _importance(judging, tuning_sample.source).weights
        best = self._choose(sets, ratios, judge)

        design = best.design
        if tuning_sample.is_subsample:
            design = Design(source, design.features, design.basis)
        x = _solve(design, self._weights(ratios, best.eta, source), a, [best.alpha])[0]
        # The squared loss makes g an estimate of 2·Pr[y=1 | x] − 1, not of the log-odds.
        slope = minimize_scalar(
            lambda s: _brier(best.scores.map(lambda g: expit(s * g)), judge, a), bounds=(0.5, 8)
        ).x
        model = design.model(x).rescaled(float(slope), 0.0)
        if len(rows := sets.U_te.labeled):
            # The model never trains on U_te, so these scores are held out.
            found = correct(
                model(take(sets.U_te.X, rows)),
                sets.U_te,
                HeldOut.unscored(sets, Priors(a, a)).noise,
            )
            model = model.rescaled(found.slope, found.offset)
            self._note(found.findings)
        self._keep(model, best.feature_map, best.alpha)
        self.eta_ = best.eta
        implied = expit(self._score_(tuning_sample.U_te.X)) @ tuning_sample.U_te.weights
        self.prior_te_ = float(np.clip(implied, 0.01, 0.99))
        self._intervals_["prior_te"] = Estimate.exactly(self.prior_te_)
        if inferred.estimation is None:
            self._note(check_source(best.scores, tuning_sample.source, a, self._from_labels_))
        self._check_fit(sets, None)

    @staticmethod
    def _weights(ratios: dict[float, LinearScore], eta: float, source: Sets) -> Named[Array]:
        return source.weights if eta == 1 else _importance(ratios[eta], source).weights

    def _choose(self, sets: Sets, ratios: dict[float, LinearScore], judge: Named[Array]) -> _Choice:
        n_components = _LANDMARKS if is_auto(self.n_components) else self.n_components
        grid = FeatureGrid.build(sets, self.kernel, self.gamma, n_components)
        source, a = sets.sample(TUNING_ROWS).source, self.prior_tr_
        noise = HeldOut.unscored(source.with_weights(judge), Priors(a, a)).noise
        alphas = _ALPHAS if is_auto(self.alpha) else (float(self.alpha),)
        folds = Folds.split(source, self.cv)
        importance = {eta: self._weights(ratios, eta, source) for eta in ratios}

        def attempt(feature_map: FeatureCandidate) -> _Choice:
            design, choices = feature_map.design(grid.tuning_sample), []
            is_kernel = feature_map.features.landmarks is not None
            handicap = feature_map.handicap + is_kernel * _KERNEL_HANDICAP * noise
            for eta, weights in importance.items():
                shares = Folds(source.with_weights(weights), folds.masks).weights()
                by_fold = zip(shares.P * weights.P.sum(), shares.U_tr, strict=True)
                x = np.stack(
                    [_solve(design, Named(P=p, U_tr=u), a, alphas) for p, u in by_fold], axis=1
                )
                for alpha, points in zip(alphas, x, strict=True):
                    g = Named(
                        **{k: folds.out_of_fold(k, design.scores(k, points)) for k in source.names}
                    )
                    risk = _brier(g.map(lambda v: np.clip((1 + v) / 2, 0, 1)), judge, a) + handicap
                    choices.append(_Choice(risk, feature_map, design, eta, alpha, g))
            return min(choices, key=lambda choice: choice.risk)

        return min(map(attempt, grid.usual), key=lambda choice: choice.risk)

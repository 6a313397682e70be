"""The ways to learn a base estimator. Each gives held-out scores of variance 1 on the target."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter

import numpy as np
from scipy.special import expit

from .._linear.design import Design
from .._linear.feature_maps import FeatureCandidate, draw_landmarks
from .._linear.fitted import TargetShare
from .._linear.held_out import HeldOut
from .._linear.solver import Solver
from .._linear.tuning import Candidate, CrossValidation, best_of, scaled
from .._ratios.cross_validated import DensityRatio, RatioFitter
from .._ratios.trees import default_forest
from .._utils.compute import ESTIMATION_ROWS
from .._utils.types import Named
from .._validation.folds import Folds
from .._validation.sets import FEW_ROWS, Sets
from ..priors._estimation import is_large
from ..risks import _formulas
from ..risks._formulas import Risk, Several
from .stacking import Learner, Terms, average_near_best
from .training import DriftPolicy, TrainingSet

# One aPNU that mostly trusts P, for positives that have not moved, and one that mostly does not.
_RHOS = {"aPNU(rho=0.15)": 0.15, "aPNU(rho=0.8)": 0.8}
# Near-best models are averaged, so coarse steps between penalties and early stops lose nothing.
_ALPHAS, _STEPS = ((2e-3, 2e-4, 2e-5),), 30
# The folds' forests are averaged, so each can be small.
_TREES = 20


def learn(training: TrainingSet, policy: DriftPolicy) -> list[Learner]:
    """Return the base estimators that the policy asks for, with their held-out scores."""
    learners = [*_risk_learners(training), *_ratio_learners(training, refit=policy.has_drifted)]
    # A model of the source alone is blind to the drift that rebalancing leaves. Under drift, its
    # held-out risk would therefore be too low.
    if not policy.has_drifted:
        learners.append(_folds_averaged("SourceOnly", training.source, training.unscored))
    return learners + _supervised_learners(training)


def _folds_averaged(name: str, density_ratio: DensityRatio, unscored: HeldOut) -> Learner:
    """Return the mean over the folds of ``expit(log ratio)``, which is bounded."""
    terms: Terms = [
        (1 / len(density_ratio.models), TargetShare(model)) for model in density_ratio.models
    ]
    held_out = unscored.with_values(density_ratio.scores.map(expit))
    return Learner(name, terms, held_out, density_ratio.description).standardised()


def _risk_trial(training: TrainingSet, folds: Folds, names: Sequence[str]) -> CrossValidation:
    """Return the cross-validation of the named risks, which share their passes over the rows.

    Each minimises its formula of `risks._formulas` under the sigmoid loss, plus a ridge penalty.
    """
    (a, b), scale = training.priors, training.priors.rarity
    formulas = {
        "PURR": partial(_formulas.purr, a=a, b=b),
        "wUU": partial(_formulas.wuu, b=b),
        **{name: partial(_formulas.apnu, b=b, rho=rho) for name, rho in _RHOS.items()},
    }
    several = Several([formulas[name] for name in names], np.repeat(range(len(names)), len(folds)))
    two_step = folds.weights(folds.sets.U_tr.part_of(training.negative_weights))
    first, *others = (folds.weights() if name == "PURR" else two_step for name in names)
    return CrossValidation.on_target(
        Solver(Risk(several, "sigmoid", "abs"), _STEPS, scale=scale),
        folds,
        first.map(lambda *w: np.vstack(w, dtype=np.float32), *others),
        training.unscored.on(folds.sets),
        scaled(_ALPHAS, scale),
    )


def _risk_feature_maps(
    training: TrainingSet, sample: Folds
) -> list[tuple[FeatureCandidate, Design]]:
    """Return the feature maps that the risks get, with their designs on the sample.

    That is the one on which the density ratio of U_te with the negatives did best; on few rows,
    where that is much a matter of luck, the second best too. The graph kernel takes their place if
    wUU does clearly better on it than on each of them.
    """
    sets, trial = sample.sets, _risk_trial(training, sample, ["wUU"])
    landmarks = draw_landmarks(training.ratio_fitter.sets, "auto")
    ranked = sorted(training.target.losses, key=itemgetter(0))[: 1 if is_large(sets) else 2]
    feature_maps = [feature_map.with_landmarks(landmarks) for _, feature_map in ranked]
    graph = training.ratio_fitter.embeddings.graph_rival()
    *plain, smoothed = (
        (feature_map, feature_map.design(sets)) for feature_map in (*feature_maps, graph)
    )
    bar = best_of(trial.run(*smoothed)).risk + trial.graph_margin
    return [smoothed] if all(best_of(trial.run(*pair)).risk > bar for pair in plain) else plain


def _risk_learners(training: TrainingSet) -> list[Learner]:
    """Learn PURR, wUU and aPNU, which share their features."""
    folds, names = training.folds, ["PURR", "wUU", *_RHOS]
    sample = folds.on(folds.sets.same_rows(training.ratio_fitter.sets))
    trial = _risk_trial(training, sample, names)

    def learner(c: Candidate, design: Design) -> Learner:
        terms: Terms = [(1.0, design.model(c.solution.x.mean(axis=0)))]
        held_out = training.unscored.with_values(c.scores)
        name = names[c.method]
        follows_P = _RHOS.get(name, 1) < 0.5
        return Learner(name, terms, held_out, str(c.feature_map), c.alpha, follows_P)

    runs = (
        (trial.run(feature_map, design), design)
        for feature_map, design in _risk_feature_maps(training, sample)
    )
    if sample.sets.is_subsample:
        candidates, design = min(runs, key=lambda run: best_of(run[0]).risk)
        best = [best_of([c for c in candidates if c.method == i]) for i in range(len(names))]
        design = Design(folds.sets, design.features, design.basis)
        refitted = _risk_trial(training, folds, names).refit(best, design)
        return [learner(c, design).standardised() for c in refitted]
    found = [(c.risk, learner(c, design)) for candidates, design in runs for c in candidates]
    return [average_near_best([row for row in found if row[1].name == name]) for name in names]


def _ratio_learners(training: TrainingSet, refit: bool) -> list[Learner]:
    """Learn extra trees, boosted trees and a logistic model of U_te against the negatives."""
    ratio_fitter, folds = training.ratio_fitter, training.folds
    task = folds, folds.weights(training.negative_weights), ("U_te", "U_tr")
    if ratio_fitter.sets.is_subsample:
        # Of the three, only boosting stays quick and small on very many rows.
        return [_folds_averaged("Boosting", ratio_fitter.boosted(*task), training.unscored)]
    kernel, boosted = (ratio_fitter.fit(*task) if refit else training.target).parts
    forest = replace(ratio_fitter.trees(default_forest(_TREES), *task), description="extra trees")
    density_ratios = {"PlugIn": forest, "Boosting": boosted, "Logistic": kernel}
    return [
        _folds_averaged(name, found, training.unscored) for name, found in density_ratios.items()
    ]


def _supervised_learners(training: TrainingSet) -> list[Learner]:
    """Learn from U_te's labeled rows alone, if there are enough."""
    sets = training.folds.sets
    U_te = sets.U_te
    rows = Named(P=U_te.labeled[U_te.classes == 1], U_tr=U_te.labeled[U_te.classes == 0])
    if min(rows.map(len)) < FEW_ROWS / 2:
        return []
    known = Sets(rows.map(U_te.take), sets.seed).as_whole()
    folds, ratio_fitter = Folds.split(known, 5), RatioFitter(known.sample(ESTIMATION_ROWS))
    task = folds, folds.weights(), ("P", "U_tr")
    parts = {"Labels(trees)": ratio_fitter.boosted(*task)}
    if not ratio_fitter.sets.is_subsample:
        parts = {"Labels(kernel)": ratio_fitter.kernel(*task), **parts}
    learners = []
    for name, part in parts.items():
        scores = sets.X.map(part.models[0])
        for side, own in rows.items():
            scores.U_te[own] = part.scores[side]
        terms: Terms = [(1 / len(part.models), model) for model in part.models]
        held_out = training.unscored.with_values(scores)
        learners.append(Learner(name, terms, held_out, part.description, is_supervised=True))
    return [learner.standardised() for learner in learners]

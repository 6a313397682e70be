"""The learners that the blend is made of."""

from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter

import numpy as np
from scipy.special import expit
from sklearn.ensemble import IsolationForest

from .._estimates.held_out import HeldOut, Priors
from .._models.design import Design
from .._models.feature_grid import FeatureCandidate
from .._models.fitted import Blend, DecisionFunction, Isolation, TargetShare
from .._models.landmarks import draw_landmarks
from .._sets.folds import Folds
from .._sets.named import Named
from .._sets.sets import Samples
from .._solver.solver import Solver
from .._utils.typing import Array
from ..risks import _formulas
from ..risks._formulas import Risk, Several
from .blending import average_near_best
from .contrast import Contrast, Contraster
from .learner import Member
from .trees import default_forest
from .tuning import Candidate, CrossValidation, best_of, scaled

# One aPNU that mostly trusts P, for positives that have not moved, and one that mostly does not.
_RHOS = (0.15, 0.8)
# Near-best models are averaged, so coarse steps between penalties and early stops lose nothing.
_ALPHAS, _STEPS = ((2e-3, 2e-4, 2e-5),), 30
# The risks get the spaces on which the contrast of U_te with the negatives did best.
_SPACES = 2
# The folds' forests are averaged, so each can be small.
_TREES = 30


def member_of(contrast: Contrast, method: str, blank: HeldOut) -> Member:
    """Return the average of a contrast's folds, as a bounded score."""
    terms: list[tuple[float, DecisionFunction]] = [
        (1 / len(contrast.models), TargetShare(model)) for model in contrast.models
    ]
    return Member(
        terms, blank.with_values(contrast.scores.map(expit)), method, contrast.description
    ).standardised()


@dataclass(frozen=True)
class RiskLearner:
    """PURR, wUU and aPNU, which share their features and their passes over the rows."""

    priors: Priors
    #: A contrast of U_te with the negatives, on the tuning sample.
    guide: Contrast
    tuning_sample: Samples

    def _spaces(self) -> list[FeatureCandidate]:
        rows = draw_landmarks(self.tuning_sample, "auto")
        return [
            space.with_landmarks(rows)
            for _, space in sorted(self.guide.losses, key=itemgetter(0))[:_SPACES]
        ]

    def learn(self, folds: Folds, negative_weights: Array, blank: HeldOut) -> list[Member]:
        """Return for each risk the average of its near-best models."""
        (a, b), scale = self.priors, self.priors.rarity
        formulas = {
            "PURR": partial(_formulas.purr, a=a, b=b),
            "wUU": partial(_formulas.wuu, b=b),
            **{f"aPNU(rho={rho})": partial(_formulas.apnu, b=b, rho=rho) for rho in _RHOS},
        }
        names, choices = list(formulas), np.repeat(range(len(formulas)), len(folds))
        solver = Solver(
            Risk(Several(list(formulas.values()), choices), "sigmoid", "abs"), _STEPS, scale=scale
        )

        def weights_of(part: Folds) -> Named[Array]:
            two_step = part.weights(part.sets.U_tr.part_of(negative_weights))
            return part.weights().map(
                lambda *w: np.vstack(w, dtype=np.float32), *[two_step] * (len(names) - 1)
            )

        sample = folds.on(folds.sets.same_rows(self.tuning_sample))
        trial = CrossValidation.on_target(
            solver, sample, weights_of(sample), blank.on(sample.sets), scaled(_ALPHAS, scale)
        )

        def member(c: Candidate, design: Design) -> Member:
            terms: list[tuple[float, DecisionFunction]] = [
                (1.0, design.model(c.solution.x.mean(axis=0)))
            ]
            return Member(
                terms, blank.with_values(c.scores), names[c.method], str(c.space), c.alpha
            )

        designs = ((space, space.design(sample.sets)) for space in self._spaces())
        runs = ((trial.run(space, design), design) for space, design in designs)
        if sample.sets.is_subsample:
            candidates, design = min(runs, key=lambda run: best_of(run[0]).risk)
            best = [best_of([c for c in candidates if c.method == i]) for i in range(len(names))]
            design = Design(folds.sets, design.features, design.basis)
            refitted = replace(trial, folds=folds, weights=weights_of(folds)).refit(best, design)
            return [member(c, design).standardised() for c in refitted]
        found = [(c.risk, member(c, design)) for candidates, design in runs for c in candidates]
        return [
            average_near_best([row for row in found if row[1].method == name]) for name in names
        ]


@dataclass(frozen=True)
class RatioLearner:
    """Extra trees, boosted trees and a logistic model, each of U_te against the negatives."""

    contraster: Contraster
    #: That contrast, if it has been fitted on the same folds and weights.
    known: Contrast | None = None

    def learn(self, folds: Folds, negative_weights: Array, blank: HeldOut) -> list[Member]:
        """Return the average of each model's folds."""
        task = folds, folds.weights(negative_weights), ("U_te", "U_tr")
        if self.contraster.sets.is_subsample:
            # Of the three, only boosting stays quick and small on very many rows.
            return [member_of(self.contraster.boosted(*task), "Boosting", blank)]
        kernel, boosted = (self.known or self.contraster.fit(*task)).parts
        forest = replace(
            self.contraster.trees(default_forest(_TREES), *task), description="extra trees"
        )
        contrasts = {"PlugIn": forest, "Boosting": boosted, "Logistic": kernel}
        return [member_of(contrast, method, blank) for method, contrast in contrasts.items()]


@dataclass(frozen=True)
class IsolationLearner:
    """How unusual a row is among the source's negatives. It learns nothing from U_te."""

    contraster: Contraster

    def learn(self, folds: Folds, negative_weights: Array, blank: HeldOut) -> list[Member]:
        """Return one forest. Each tree sees so few rows that its scores pass for held-out ones."""
        rows = self.contraster.for_trees(folds).sets.X
        negatives = rows.U_tr[np.atleast_2d(negative_weights).sum(axis=0) > 0]
        score = Isolation(IsolationForest(random_state=folds.sets.seed).fit(negatives))
        model = Blend((score,), np.ones(1), features=self.contraster.tree_features)
        return [
            Member(
                [(1.0, model)], blank.with_values(rows.map(score)), "Isolation", "isolation forest"
            ).standardised()
        ]

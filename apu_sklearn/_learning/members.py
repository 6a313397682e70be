"""The learners that the blend is made of."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from .._estimates.held_out import HeldOut, Priors
from .._models.feature_grid import FeatureCandidate, FeatureGrid
from .._models.fitted import Blend, FeatureMap
from .._models.scaling import fit_topics, fit_units
from .._sets.folds import Folds
from .._solver.solver import Solver
from .._utils.typing import Array
from ..risks import _formulas
from ..risks._formulas import Risk
from .blending import average_near_best
from .learner import Member
from .tuning import CrossValidation, explore
from .wrapped import cross_fit_target

# One aPNU that mostly trusts P, for positives that have not moved, and one that mostly does not.
_RHOS = (0.15, 0.8)
# The folds' forests are averaged, so each can be small.
_TREES = 40
# Trees split one column at a time, so on wider data they get the leading singular vectors.
_TREE_WIDTH, _TREE_COMPONENTS = 400, 50


def default_forest(n_trees: int = 100) -> ExtraTreesClassifier:
    """Return extra trees whose leaves are too large to memorise the negatives within U_te."""
    return ExtraTreesClassifier(n_trees, min_samples_leaf=3)


@dataclass(frozen=True)
class RiskLearner:
    """PURR, wUU and aPNU, on features that are built once for all of them."""

    priors: Priors
    n_jobs: int | None = None
    report: Callable[[str], Any] | None = None

    def learn(self, folds: Folds, negative_weights: Array, blank: HeldOut) -> list[Member]:
        """Return for each risk the average of its near-best models."""
        (a, b), plain, two_step = self.priors, folds.weights(), folds.weights(negative_weights)
        methods = {
            "PURR": (partial(_formulas.purr, a=a, b=b), plain),
            "wUU": (partial(_formulas.wuu, b=b), two_step),
            **{f"aPNU(rho={r})": (partial(_formulas.apnu, b=b, rho=r), two_step) for r in _RHOS},
        }
        trials = {
            name: CrossValidation.on_target(
                Solver(Risk(formula, "sigmoid", "abs")), folds, weights, blank
            )
            for name, (formula, weights) in methods.items()
        }

        def attempt(space: FeatureCandidate) -> tuple[float, list[tuple[float, Member]]]:
            design, found = space.design(folds.sets), []
            for name, trial in trials.items():
                for c in trial.run(space, design):
                    terms: list[Any] = [(1.0, design.model(c.solution.x.mean(axis=0)))]
                    found.append(
                        (
                            c.risk,
                            Member(terms, blank.with_values(c.scores), name, str(space), c.alpha),
                        )
                    )
            risk = min(risk for risk, _ in found)
            if self.report:
                self.report(f"{space}: best held-out risk {risk:.4f}")
            return risk, found

        grid = FeatureGrid.build(folds.sets)
        found = [row for _, rows in explore(grid, attempt, self.n_jobs) for row in rows]
        return [
            average_near_best([row for row in found if row[1].method == name]) for name in trials
        ]


@dataclass(frozen=True)
class TreeLearner:
    """Trees that tell U_te from the surrogate negatives."""

    n_jobs: int | None = None

    def learn(self, folds: Folds, negative_weights: Array, blank: HeldOut) -> list[Member]:
        """Return the average of the folds' forests."""
        sets = folds.sets
        embedding, _ = fit_units(sets)
        if len(embedding.columns) > _TREE_WIDTH:
            embedding = fit_topics(sets, embedding, _TREE_COMPONENTS)
        embedded = Folds(sets.with_rows(sets.floats().map(embedding.transform)), folds.masks)
        forests, scores = cross_fit_target(
            default_forest(_TREES), embedded, negative_weights, self.n_jobs
        )
        shares = np.full(len(forests), 1 / len(forests))
        average = Blend(tuple(forests), shares, features=FeatureMap(embedding))
        return [
            Member(
                [(1.0, average)], blank.with_values(scores), "PlugIn", "extra trees"
            ).standardised()
        ]

"""Cross-validated models that tell one set from another: a kernel model and boosted trees."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._linear.design import Design
from .._linear.feature_maps import Embeddings, FeatureCandidate, FeatureGrid
from .._linear.fitted import Blend, DecisionFunction, FeatureMap
from .._linear.solver import Solver
from .._linear.tuning import FEW_ALPHAS, Candidate, CrossValidation, best_of, explore
from .._utils.compute import normalised
from .._utils.types import Array, Matrix, Named
from .._validation.folds import Folds
from .._validation.sets import Samples
from ..risks import _formulas
from ..risks._formulas import Risk
from .trees import boosting, tree_embedding
from .wrapped import fit_ratios, log_loss

# Density ratios rank rows and pick the features for the risks, for which this many are enough.
_LANDMARKS = 400


@dataclass(frozen=True)
class DensityRatio:
    """Each fold's model of the log ratio of two sets, and the held-out scores of all the sets."""

    models: list[DecisionFunction]
    scores: Named[Array]
    description: str
    #: For a kernel model: the held-out loss of each feature map that was tried.
    losses: tuple[tuple[float, FeatureCandidate], ...] = ()
    #: For an average: the density ratios that it is made of.
    parts: tuple["DensityRatio", ...] = ()

    def extended(self, sample: Samples, sets: Samples) -> "DensityRatio":
        """Score the rows beyond the sample too, by one fold's model as the held-out rows were."""
        scores = sets.X.map(self.models[0])
        for name, part in sample.items():
            scores[name][part.origin] = self.scores[name]
        return replace(self, scores=scores)


def _only(weights: Named[Array], names: tuple[str, str]) -> Named[Array]:
    return Named(**{name: weights[name] for name in names})


def _judge(
    folds: Folds, weights: Named[Array], names: tuple[str, str]
) -> Callable[[Named[Array]], float]:
    """Return the held-out log loss, with each row at its mean weight in training."""
    mean_weights = weights.pick(*names).map(lambda w: normalised(w.sum(axis=0)))
    pair = folds.pair(*names).sets.with_weights(mean_weights)
    return lambda scores: log_loss(pair, scores.pick(*names))


def wrapped_ratio(
    estimator: Any,
    folds: Folds,
    weights: Named[Array],
    names: tuple[str, str],
    n_jobs: int | None = None,
) -> DensityRatio:
    """Tell the two named sets apart with any classifier."""
    models = fit_ratios(estimator, folds.pair(*names), weights.pick(*names), n_jobs)
    return DensityRatio(list(models), folds.held_out_scores(models), type(estimator).__name__)


class RatioFitter:
    """Fits density ratios among some sets, on features that are built once for all of them.

    Given a `wrapped` classifier, it uses that alone, on rows of any kind.
    """

    def __init__(self, sets: Samples, wrapped: Any = None, n_jobs: int | None = None) -> None:
        self.sets, self.wrapped, self.n_jobs = sets, wrapped, n_jobs
        if wrapped is None:
            self.embeddings = Embeddings(sets)
            self.grid = FeatureGrid.for_blend(self.embeddings, _LANDMARKS)
            self.tree_features = FeatureMap(tree_embedding(self.embeddings))
            self._tree_rows: dict[int, tuple[Matrix, Array]] = {}
            self._designs: dict[int, Design] = {}

    def fit(self, folds: Folds, weights: Named[Array], names: tuple[str, str]) -> DensityRatio:
        """Return the average of the two models that has the least held-out loss.

        `weights` has the shape (n_folds, n_samples) for each set, and `names` picks the two to tell
        apart. The first gets the high scores.
        """
        if self.wrapped is not None:
            return wrapped_ratio(self.wrapped, folds, weights, names, self.n_jobs)
        kernel, trees = self.kernel(folds, weights, names), self.boosted(folds, weights, names)
        judge = _judge(folds, weights, names)

        def mixed(share: float) -> Named[Array]:
            return kernel.scores.map(lambda k, t: share * k + (1 - share) * t, trees.scores)

        # Each keeps some weight: where one is sure and wrong, the other seldom is.
        share = min((0.2, 0.35, 0.5, 0.65, 0.8), key=lambda share: judge(mixed(share)))
        pairs = zip(kernel.models, trees.models, strict=True)
        return DensityRatio(
            [Blend(pair, np.array([share, 1 - share])) for pair in pairs],
            mixed(share),
            f"{kernel.description} and boosted trees",
            kernel.losses,
            (kernel, trees),
        )

    def quick(self, folds: Folds, weights: Named[Array], names: tuple[str, str]) -> DensityRatio:
        """Fit one model that needs no tuning: the wrapped classifier, or else boosted trees."""
        fit = self.boosted if self.wrapped is None else self.fit
        return fit(folds, weights, names)

    def kernel(self, folds: Folds, weights: Named[Array], names: tuple[str, str]) -> DensityRatio:
        """Fit a tuned logistic model."""
        solver = Solver(Risk(_formulas.supervised, "logistic", "none"), max_iter=40)
        own = _only(weights, names).map(normalised)
        trial = CrossValidation(
            solver, folds, own, _judge(folds, weights, names), alphas=FEW_ALPHAS
        )

        def attempt(feature_map: FeatureCandidate) -> tuple[float, Candidate]:
            if id(feature_map) not in self._designs:
                self._designs[id(feature_map)] = feature_map.design(self.sets)
            found = best_of(trial.run(feature_map, self._designs[id(feature_map)]))
            return found.risk, found

        candidates = [found for _, found in explore(self.grid, attempt, self.n_jobs)]
        best = best_of(candidates)
        design = self._designs[id(best.feature_map)]
        models: list[DecisionFunction] = [design.model(x) for x in best.solution.x]
        return DensityRatio(
            models,
            best.scores,
            str(best.feature_map),
            tuple((c.risk, c.feature_map) for c in candidates),
        )

    def boosted(self, folds: Folds, weights: Named[Array], names: tuple[str, str]) -> DensityRatio:
        """Fit boosted trees."""
        sizes = [folds.sets[name].effective_size for name in names]
        # Noise is fitted sooner in few rows, and more than this many rounds gain little in many.
        n_rounds = round(np.clip(np.sqrt(sum(sizes)) / 2, 7, 35))
        # A leaf's ratio is as noisy as its count of the smaller set. That noise flattens a weak
        # signal in the scores, and a flat ratio of P to U_tr is read as a high prior.
        n_leaves = round(np.clip(np.sqrt(min(sizes)) / 4, 5, 16))
        estimator = boosting(n_rounds, learning_rate=0.21, n_leaves=n_leaves)
        return self.trees(estimator, folds, weights, names)

    def trees(
        self, estimator: Any, folds: Folds, weights: Named[Array], names: tuple[str, str]
    ) -> DensityRatio:
        """Fit any trees."""
        found = wrapped_ratio(estimator, self.for_trees(folds), weights, names, self.n_jobs)
        models: list[DecisionFunction] = [self.tree_features.then(model) for model in found.models]
        return DensityRatio(models, found.scores, "boosted trees")

    def for_trees(self, folds: Folds) -> Folds:
        """Return folds of these sets, or of the whole that they sample, on the trees' columns."""

        def rows(X: Matrix) -> Array:
            # X is kept beside its result, so no other table can come to have its id.
            if id(X) not in self._tree_rows:
                self._tree_rows[id(X)] = X, self.tree_features.transform_all(X, np.float32)
            return self._tree_rows[id(X)][1]

        return Folds(folds.sets.with_rows(folds.sets.X.map(rows)), folds.masks)

"""Both steps with any probabilistic classifier."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, logit
from sklearn.utils import Tags, get_tags

from .._base.classifier import SetsClassifier
from .._linear.calibration import calibrate, link_with_labels
from .._linear.fitted import Blend, PlugInOdds, TargetShare
from .._linear.held_out import HeldOut
from .._ratios.cross_validated import wrapped_ratio
from .._ratios.trees import default_forest
from .._ratios.wrapped import fit_ratio
from .._utils.docstrings import document
from .._utils.types import Prior
from .._validation.arguments import FitInput
from .._validation.folds import Folds
from .._validation.sets import Sets
from .._weighter import SurrogateNegativeWeighter, fit_weighter
from ..priors._estimation import PriorEstimation
from ..priors._growth import as_soft_labels, needs_soft_labels


@document
class PlugInClassifier(SetsClassifier):
    """Run both steps with any classifier: ``Pr[negative | x] = (1 − b)·p_neg(x) / p_te(x)``.

    In ``fit(P, U_tr, U_te)``, step 1 weighs U_tr into surrogate negatives, and step 2 learns to
    tell U_te from them; its odds estimate the density ratio.

    Parameters
    ----------
    estimator : classifier, default=None
        Any classifier or pipeline with `predict_proba`; by default, 100 extra trees with at least
        3 rows a leaf. It gets rows as you gave them (DataFrames, NaN, text), 0/1 labels and
        non-negative weights, or resampled rows if it takes no weights. A `random_state` of None
        inside it is replaced by this classifier's seed.
    {prior_tr}
    {prior_te}
    {weighter}
    cv : int, splitter or list of splits, default=3
        The folds in each step. In all, `estimator` is fitted
        ``cv·(cv + 3)/2 + 2`` times.
    {calibration}
    {n_jobs}
    {random_state}

    Attributes
    ----------
    {prior_attributes}
    {findings}
    weighter_ : SurrogateNegativeWeighter
        The fitted step 1: by default `estimator` with top-k weights.
    estimator_ : classifier
        The fitted step 2. Its class 1 is U_te, not the positives. Where much of the growth is
        negatives, it is trained again, and class 1 is then the likely positives.
    {input_attributes}

    Examples
    --------
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from apu_sklearn import PlugInClassifier
    >>> from apu_sklearn.datasets import make_positive_shift
    >>> task = make_positive_shift(300, random_state=0)
    >>> clf = PlugInClassifier(KNeighborsClassifier(25), prior_tr=0.5, prior_te=0.5, random_state=0)
    >>> clf.fit(task.P, task.U_tr, task.U_te).predict([[-2, 0], [2, 0]]).tolist()
    [1, 0]
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        prior_tr: Prior = "auto",
        prior_te: Prior = "auto",
        weighter: Any = None,
        cv: Any = 3,
        calibration: str | None = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.prior_tr = prior_tr
        self.prior_te = prior_te
        self.weighter = weighter
        self.cv = cv
        self.calibration = calibration
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _wrapped(self) -> Any:
        return default_forest() if self.estimator is None else self.estimator

    def _fit(self, inputs: FitInput, seed: int) -> None:
        inputs, sets = self._read_sets(inputs, seed)
        inferred = self._fit_priors(inputs, sets)
        priors, estimator, weighter = inferred.priors, self._wrapped(), self.weighter
        if weighter is None:
            weighter = SurrogateNegativeWeighter(estimator, method="top_k", cv=self.cv)
        self.weighter_, negative_weights = fit_weighter(
            weighter, inputs, sets, priors.a, self.n_jobs
        )

        folds = Folds.whole(sets)
        weights = folds.weights(negative_weights(folds)).map(np.ravel).pick("U_te", "U_tr")
        ratio = fit_ratio(estimator, sets.X.pick("U_te", "U_tr"), weights, sets.seed)
        self.estimator_, self._score_, held_out = ratio.estimator, PlugInOdds(ratio, priors.b), None
        if self.calibration is not None:
            folds = Folds.split(sets, self.cv)
            weights = folds.weights(negative_weights(folds))
            density_ratio = wrapped_ratio(estimator, folds, weights, ("U_te", "U_tr"), self.n_jobs)
            held_out = HeldOut(density_ratio.scores.map(expit), sets, priors)
            # The share at which the formula's posterior is one half.
            even = (1 - priors.b) / (1.5 - priors.b)
            slope, offset = calibrate(held_out.rescaled(1, -even))
            link = slope, offset - slope * even
            slope, offset, findings = link_with_labels(
                TargetShare(ratio), held_out, sets.U_te, *link
            )
            self._note(findings)
            log_odds = Blend((TargetShare(ratio),), np.array([slope]), offset)
            estimation = self._check_priors(inferred, inputs, sets, held_out)
            if estimation is not None and needs_soft_labels(estimation):
                log_odds = self._refit_to_posterior(log_odds, sets, estimation)
            shift = self._offset_to_prior(log_odds, sets)
            self._score_ = replace(log_odds, offset=log_odds.offset + shift)
            held_out = held_out.rescaled(slope, offset)
        self._check_fit(sets, held_out)

    def _refit_to_posterior(
        self, log_odds: Blend, sets: Sets, estimation: PriorEstimation
    ) -> Blend:
        """Train step 2 again, on the probabilities that allow for drift."""
        pair, b = as_soft_labels(estimation, log_odds, sets).pick("P", "U_tr"), estimation.priors.b
        masses = b * len(pair.first), (1 - b) * len(pair.first)
        X, weights = pair.map(lambda sample: sample.X), pair.map(lambda sample: sample.weights)
        ratio = fit_ratio(self._wrapped(), X, weights, sets.seed, masses)
        self.estimator_ = ratio.estimator
        return Blend((ratio,), np.ones(1), float(logit(b)))

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self._wrapped()).input_tags
        tags.input_tags.sparse, tags.input_tags.allow_nan = inner.sparse, inner.allow_nan
        return tags

"""Step 1 of the two-step methods: how likely each row of U_tr is to be negative.

The weight of a row is ``w = 1 − Pr_tr[y=1 | x]``, so that U_tr under the weights ``w / (1 − a)`` is
distributed like the negatives. `WeightRule` is that formula. The `StepOne` classes give it held-out
scores, and `SurrogateNegativeWeighter` is the transformer around them.
"""

from dataclasses import dataclass, replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.base import TransformerMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import ClassifierTags, Tags, get_tags

from ._base.callers import check_callers
from ._base.estimator import SetsEstimator, check_params
from ._baselines._pu import PUClassifier
from ._linear.calibration import calibrate
from ._linear.design import Design
from ._linear.fitted import Blend, DecisionFunction, FeatureMap, Zero
from ._linear.held_out import HeldOut, Priors
from ._linear.tuning import FEW_ALPHAS, NegativeWeights, RiskMinimiser
from ._ratios.cross_validated import DensityRatio
from ._ratios.wrapped import fit_ratio, fit_ratios
from ._utils.checks import draw_seed, is_auto
from ._utils.docstrings import document
from ._utils.types import Array, Named, Prior, Table
from ._validation.arguments import FitInput, read_labels, stacked_with_labels
from ._validation.folds import Folds
from ._validation.sets import Pair, Sample, Sets
from ._validation.tables import input_names, is_frame, record_columns, take
from .priors._inference import infer_priors


@dataclass(frozen=True, eq=False)
class WeightRule:
    """Turns step 1's scores into the weight with which a row counts as negative.

    The posterior is ``expit(slope·s + offset)``, or ``min(1, exp(s + offset))`` if the score
    `is_ratio`, the log of ``p_P / p_U``. Only top-k reads `threshold`.
    """

    method: str
    is_ratio: bool
    slope: float
    offset: float
    threshold: float

    def posterior(self, scores: Array) -> Array:
        """Return the probability of being a source positive."""
        z = self.slope * scores + self.offset
        return np.exp(np.minimum(z, 0)) if self.is_ratio else expit(z)

    def __call__(self, scores: Array) -> Array:
        """Return the weights."""
        if self.method == "top_k":
            return (scores <= self.threshold).astype(scores.dtype)
        soft = 1 - self.posterior(scores)
        return soft if self.method == "soft" else (soft >= 0.5).astype(scores.dtype)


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


class ReusedStepOne(StepOne):
    """Step 1 by the models of P against U_tr that the priors' estimate has trained already.

    They were trained in `folds`, whose rows are all of `source` or some of it, after `features`.
    """

    def __init__(
        self,
        source: Sets,
        density_ratio: DensityRatio,
        folds: Folds,
        features: FeatureMap,
        prior: float,
        method: str,
    ) -> None:
        super().__init__(source, prior, len(folds))
        self.models, self.folds = density_ratio.models, folds
        mean = Blend(tuple(self.models), np.full(len(folds), 1 / len(folds)), features=features)
        self.score, self.scores = mean, density_ratio.scores.U_tr
        if folds.sets.is_subsample:
            # The other rows are new to every model, so one scores them as it did its held-out rows.
            self.scores = features.apply(self.models[0], source.U_tr.X)
            self.scores[folds.sets.U_tr.origin] = density_ratio.scores.U_tr
        scored = Named(P=folds.sets.P, U_tr=folds.sets.U_tr)
        held_out = HeldOut(
            scored.map_names(density_ratio.scores.__getitem__), scored, Priors(prior, prior)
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
    """Take U_tr's known positives out, and the share `prior` with the top scores (n_samples,)."""
    rule = WeightRule("top_k", True, 1.0, 0.0, 0.0)
    weights = _fit_rule(rule, scores, U_tr.weights, prior, seed)[1]
    return U_tr.reweighted(_with_known(weights, U_tr))


class NoStepOne(StepOne):
    """Step 1 for a U_tr of confirmed negatives, which has nothing to learn."""

    def __init__(self, source: Sets) -> None:
        super().__init__(source, 0.0, 2)
        self.score, self.scores = Zero(), np.zeros(len(source.U_tr))
        self._finish("soft", is_ratio=False, slope=0.0)


# --------------------------------------------------------------------------------------------------
# Step 1 as a transformer, and the way the two-step classifiers use it.
# --------------------------------------------------------------------------------------------------

_DEFAULTS = PUClassifier()
# Unless the user sets max_iter: the weights depend on the scores' order, not on their last digits.
_STEPS = 30


def _agreed(name: str, own: Any, inner_name: str, inner: Any, default: Any) -> Any:
    """Return the value that the weighter or its PUClassifier states, so that neither is ignored."""
    stated = [value for value in (own, inner) if repr(value) != repr(default)]
    if len(stated) == 2 and repr(own) != repr(inner) and not np.array_equal(own, inner):
        raise ValueError(
            f"The weighter has {name}={own!r}, but its PUClassifier has {inner_name}={inner!r}. "
            "Set only one of them."
        )
    return stated[0] if stated else default


def own_step_one(
    model: PUClassifier | None, source: Sets, prior: float, method: str, cv: int, n_jobs: int | None
) -> OwnStepOne:
    """Run step 1 with the model and the risk that a PUClassifier's parameters describe."""
    model = model or PUClassifier(loss="logistic")
    learner = model._learner(Priors(prior, prior))
    learner = replace(learner, cv=cv, alphas=FEW_ALPHAS, n_jobs=model.n_jobs or n_jobs)
    if model.max_iter == _DEFAULTS.max_iter:
        learner = replace(learner, solver=replace(learner.solver, max_iter=_STEPS))
    step = OwnStepOne(source, learner, method)
    if model.calibration is None:
        step._finish(method, is_ratio=False, slope=1.0)
    return step


@document
class SurrogateNegativeWeighter(TransformerMixin, SetsEstimator):
    """Transformer that weighs unlabeled source rows into surrogate negatives [1]_.

    A row x gets its probability of being negative, ``w = 1 − Pr_tr[y=1 | x]``. The weights
    average ``1 − prior_tr`` over U_tr, which under them is distributed like the negatives.

    ``fit(P, U_tr)`` learns the weights. It also takes three sets, and uses those two. To train on
    the weights, pass it as the `weighter` of a two-step classifier. In a pipeline, it comes last.

    Parameters
    ----------
    estimator : classifier, default=None
        None stands for ``PUClassifier(loss="logistic")``; pass a :class:`PUClassifier` to change
        its model or its risk. Its `prior` and `cv` count as the weighter's own, so state each in
        one place. Any other classifier with `predict_proba` is trained to tell P from U_tr, on rows
        as you gave them, and its odds are converted into the posterior.
    {prior_tr}
    method : {"soft", "hard", "top_k"}, default="soft"
        ``"soft"`` gives the probability of being negative, and ``"hard"`` rounds it. ``"top_k"``
        gives 0 to the share `prior_tr` of U_tr that is most like P, and 1 to the rest.
    {cv}
    {random_state}

    Attributes
    ----------
    weights_ : ndarray of shape (n_samples,)
        The weights of the fitted U_tr, each from a model that did not see that row. For those
        rows, prefer this to `transform`.
    prior_tr_ : float
        The prior used, stated or estimated.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if they had any.

    {references}

    Examples
    --------
    >>> from apu_sklearn import SurrogateNegativeWeighter
    >>> from apu_sklearn.datasets import make_positive_shift
    >>> task = make_positive_shift(300, random_state=0)
    >>> weighter = SurrogateNegativeWeighter(prior_tr=0.5, random_state=0).fit(task.P, task.U_tr)
    >>> weighter.sample_weight([[2, 0], [7, 0]]).round().tolist()
    [1.0, 0.0]
    """

    _n_sets = 2

    def __init__(
        self,
        estimator: Any = None,
        *,
        prior_tr: Prior = "auto",
        method: str = "soft",
        cv: Any = 5,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.prior_tr = prior_tr
        self.method = method
        self.cv = cv
        self.random_state = random_state

    def _wrapped(self) -> Any:
        return None if isinstance(self.estimator, PUClassifier) else self.estimator

    def _stated(self) -> tuple[Any, Any]:
        """Return the prior and the folds."""
        if not isinstance(model := self.estimator, PUClassifier):
            return self.prior_tr, self.cv
        check_params(model.get_params(deep=False))
        return (
            _agreed("prior_tr", self.prior_tr, "prior", model.prior, _DEFAULTS.prior),
            _agreed("cv", self.cv, "cv", model.cv, _DEFAULTS.cv),
        )

    def _fit(self, inputs: FitInput, seed: int) -> None:
        self._fit_step(self._read_sets(inputs, seed)[0], seed)

    def _fit_step(self, inputs: FitInput, seed: int, n_jobs: int | None = None) -> StepOne:
        """Fit, and return the means to fit again inside folds."""
        step: StepOne
        stated, cv = self._stated()
        inputs, cv = inputs.split_by(cv)
        if isinstance(self.estimator, PUClassifier) and self.estimator.random_state is not None:
            inner = draw_seed(self.estimator.random_state)
            seed = inner if self.random_state is None else (seed + inner) % 2**31
        sets = inputs.sets(seed, 2)
        inferred = infer_priors(inputs, sets, stated, stated, self._wrapped(), cv)
        self._note(inferred.findings)
        a = inferred.priors.a
        if not a:
            step = NoStepOne(sets)
        elif self._wrapped() is None:
            step = own_step_one(self.estimator, sets, a, self.method, cv, n_jobs)
        else:
            step = WrappedStepOne(sets, self.estimator, a, self.method, cv, n_jobs)
        self._keep(step, inputs)
        return step

    def _keep(self, step: StepOne, inputs: FitInput) -> None:
        """Store the model, the rule and the weights, and nothing that holds the sets."""
        self.prior_tr_, self._score_, self._rule_ = step.prior, step.score, step.rule
        # Rows of zero weight took no part in the fit, so the final model has not seen them.
        used = inputs.weights.U_tr > 0
        self.weights_ = np.empty(len(used))
        self.weights_[used] = step.weights
        if not used.all():
            self.weights_[~used] = step.rule(
                step.score(take(inputs.tables.U_tr, np.flatnonzero(~used)))
            )

    def sample_weight(self, X: Table) -> Array:
        """Return the weights of source rows, in the shape that a classifier's `fit` takes.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame
            Rows with the columns that `fit` saw.

        Returns
        -------
        weights : ndarray of shape (n_samples,)
            Between 0 and 1.
        """
        scores = self._scores(X)
        return self._rule_(scores)

    def transform(self, X: Table) -> Array:
        """Return the weights of source rows, as one column.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame
            Rows with the columns that `fit` saw.

        Returns
        -------
        weights : ndarray of shape (n_samples, 1)
            Between 0 and 1.
        """
        return self.sample_weight(X)[:, None]

    def fit_transform(
        self,
        X: Table,
        y: Any = None,
        *U_te: Table,
        sample_weight: Any = None,
        groups: Any = None,
        y_tr: Any = None,
        y_te: Any = None,
    ) -> Table:
        """Fit, then transform the rows of all the sets.

        The rows of U_tr get their held-out `weights_`, so for those the result differs from
        ``fit(X, y).transform(X)``, as that of scikit-learn's ``TargetEncoder`` does.

        Parameters
        ----------
        X, y, *U_te, sample_weight, groups, y_tr, y_te : object
            As for `fit`.

        Returns
        -------
        weights : ndarray of shape (n_samples, 1)
            In stack order.
        """
        check_callers(X, y, U_te)
        params = {"sample_weight": sample_weight, "groups": groups, "y_tr": y_tr, "y_te": y_te}
        X, y, params = stacked_with_labels(X, y, U_te, params)
        found: Table = self.fit(X, y, **params).transform(X)
        weights = np.array(found)
        weights[read_labels(np.asarray(y).ravel(), len(weights)).rows.U_tr, 0] = self.weights_
        if not is_frame(found):
            return weights
        # Under `set_output`, an array would be given the index of P alone.
        frame = nw.from_native(found, eager_only=True)
        column = nw.new_series(frame.columns[0], weights[:, 0], backend=frame.implementation)
        return frame.with_columns(column).to_native()

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the name of the one output column.

        Parameters
        ----------
        input_features : array-like of str, default=None
            If given, the names of the columns that `fit` saw.

        Returns
        -------
        names : ndarray of shape (1,)
            ``["negative_weight"]``.
        """
        input_names(self, input_features)
        return np.array(["negative_weight"], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # This tells scikit-learn's checks that y may hold two labels and no more.
        tags.classifier_tags = ClassifierTags(multi_class=False)
        if self._wrapped() is None:
            tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        else:
            inner = get_tags(self.estimator).input_tags
            tags.input_tags.sparse, tags.input_tags.allow_nan = inner.sparse, inner.allow_nan
        return tags


def fit_weighter(
    weighter: Any, inputs: FitInput, sets: Sets, prior_tr: float, n_jobs: int | None
) -> tuple[Any, NegativeWeights]:
    """Run step 1 for a classifier. Return the fitted weighter, and its weights for any folds."""
    inner = weighter.estimator if isinstance(weighter, FrozenEstimator) else weighter
    if not isinstance(inner, SurrogateNegativeWeighter):
        raise ValueError(
            f"weighter must be a SurrogateNegativeWeighter, but is {weighter!r}. To use a "
            "classifier for step 1, pass SurrogateNegativeWeighter(estimator=classifier)."
        )
    if inner is not weighter:
        fixed = inner.sample_weight(inputs.as_given().sets(sets.seed, 2).U_tr.X) / (
            1 - inner.prior_tr_
        )
        return weighter, lambda folds: folds.sets.U_tr.part_of(fixed)

    check_params(weighter.get_params(deep=False))
    fitted = clone(weighter)
    if is_auto(fitted._stated()[0]):
        fitted.prior_tr = prior_tr
    seed = sets.seed if fitted.random_state is None else draw_seed(fitted.random_state)
    inputs = inputs.numeric() if fitted._wrapped() is None else inputs.as_given()
    record_columns(fitted, inputs.template)
    fitted._findings_ = []
    return fitted, fitted._fit_step(inputs, seed, n_jobs).negative_weights

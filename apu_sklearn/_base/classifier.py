"""What the classifiers of sets share: their priors, their checks and their score."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import joblib
import numpy as np
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from .._linear.calibration import calibrate, link_with_labels
from .._linear.feature_maps import FeatureCandidate, check_landmark_memory
from .._linear.fitted import DecisionFunction, LinearScore
from .._linear.held_out import HeldOut, Priors, flagged_shares, match_share, rate
from .._linear.solver import Solver
from .._linear.tuning import Fit, NegativeWeights, RiskMinimiser
from .._utils.checks import is_auto, is_open
from .._utils.compute import ESTIMATION_ROWS, one_thread_if_small
from .._utils.findings import Finding, gravest_first, warn
from .._utils.types import Array, Table
from .._validation.arguments import FitInput, read_fit_input
from .._validation.folds import Folds
from .._validation.sets import FEW_ROWS, Sets
from ..metrics._contradictions import SCORES_MEAN_LITTLE, in_flags, warn_of_contradiction, worst
from ..metrics._predictions import (
    describes_sets,
    predict_on_sets,
    predicts_positive,
    warn_of_two_labels,
)
from ..priors._checks import check_constant, check_negatives, check_signal, check_source
from ..priors._estimation import PriorEstimation
from ..priors._growth import as_soft_labels, needs_soft_labels
from ..priors._inference import InferredPriors, encode, estimate_and_check, infer_priors
from ..priors._shares import lacks_negatives
from ..risks._formulas import Risk, supervised
from .callers import check_callers
from .estimator import LogOddsMixin, SetsEstimator

# --------------------------------------------------------------------------------------------------
# The one pair of priors under which candidates are compared.
# --------------------------------------------------------------------------------------------------

# A search scores all its candidates on the same few folds, so each fold's estimate is kept. This
# many cover repeated folds with training scores. Only digests and pairs of numbers are stored.
_KEPT = 128
_ESTIMATES: dict[str, Priors] = {}


def estimate_for_scoring(
    inputs: FitInput, prior_tr: Any, prior_te: Any, wrapped: Any, seed: int
) -> InferredPriors:
    """Infer the priors with our own models, or with `wrapped` for rows that only it reads."""
    n_sets = len(inputs.tables.names)
    try:
        _, inputs, sets, _ = encode(inputs, seed, n_sets)
    except ValueError:
        if wrapped is None:
            raise
        return infer_priors(inputs, inputs.sets(seed, n_sets), prior_tr, prior_te, wrapped)
    return infer_priors(inputs, sets, prior_tr, prior_te)


def priors_of_rows(inputs: FitInput, wrapped: Any) -> Priors:
    """Estimate both priors from the rows to be scored, and from nothing else."""
    key = joblib.hash((inputs.given, inputs.weights, inputs.labels))
    if (priors := _ESTIMATES.get(key)) is None:
        if len(_ESTIMATES) >= _KEPT:
            _ESTIMATES.clear()
        priors = _ESTIMATES[key] = estimate_for_scoring(inputs, "auto", "auto", wrapped, 0).priors
    return priors


# --------------------------------------------------------------------------------------------------
# What the classifiers share: their priors, their checks, and the way from a score to a class.
# --------------------------------------------------------------------------------------------------


class SetsClassifier(LogOddsMixin, SetsEstimator):
    """A classifier whose `_score_` is the log-odds of the positive class."""

    prior_tr: Any
    prior_te: Any

    def _fit_input(self, inputs: FitInput, seed: int) -> None:
        if self._n_sets == 2 and inputs.tables.has_target:
            raise ValueError(
                f"{type(self).__name__} learns from two sets, (P, U), and would ignore U_te. Leave "
                "it out, or use PURRClassifier to learn the target from all three."
            )
        self.classes_ = np.array([0, 1]) if inputs.classes is None else inputs.classes
        self._from_labels_ = inputs.classes is not None
        super()._fit_input(inputs, seed)

    def _stated_priors(self) -> tuple[Any, Any]:
        """Return the two priors as the user gave them."""
        if not self._from_labels_:
            return self.prior_tr, self.prior_te
        if not is_open(self.prior_tr) and self.prior_tr == 0:
            raise ValueError(
                "prior_tr=0 leaves no positives to find. Pass the three sets (P, U_tr, U_te)."
            )
        if not (is_auto(self.prior_te) or np.array_equal(self.prior_te, self.prior_tr)):
            warn(
                "y holds two labels, so there is one unlabeled set: prior_tr serves for both "
                "and prior_te is ignored. To give a target set, use stack(P, U_tr, U_te)."
            )
        return self.prior_tr, self.prior_tr

    def _fit_priors(self, inputs: FitInput, sets: Sets) -> InferredPriors:
        """Infer the priors and record them."""
        own = sets.source if self._from_labels_ else sets
        return self._record_priors(self._infer_priors(inputs, own, *self._stated_priors()))

    def _record_priors(self, inferred: InferredPriors) -> InferredPriors:
        a, b = priors = inferred.priors
        self._intervals_ = {"prior_tr": inferred.prior_tr, "prior_te": inferred.prior_te}
        self._note(inferred.findings)
        if self._n_sets == 2:
            self.prior_ = a
        else:
            self.prior_tr_, self.prior_te_ = priors
        if report := self._reporter():
            report(f"prior_tr={a:.3f}, prior_te={b:.3f}")
        return inferred

    def _check_priors(
        self, inferred: InferredPriors, inputs: FitInput, sets: Sets, held_out: HeldOut | None
    ) -> PriorEstimation | None:
        """Return the estimation behind the priors, if there is one.

        Two stated priors are held against the model's own held-out scores, which is free. Only if
        those contradict them, or P is too small for a hold-out to show it, are the priors estimated
        too.
        """
        if inferred.estimation is not None or held_out is None:
            return inferred.estimation
        (a, b), scores = inferred.priors, held_out.values
        faults = list(check_source(scores, held_out.samples, a, self._from_labels_))
        is_unchecked = sets.P.effective_size < FEW_ROWS - 1e-6
        if not (scores.has_target and (faults or is_unchecked or lacks_negatives(held_out))):
            self._note(faults)
            return None
        n_jobs = getattr(self, "n_jobs", None)
        inferred = estimate_and_check(inputs, sets, a, b, self._wrapped(), self.cv, n_jobs)
        self._note(inferred.findings)
        return inferred.estimation

    def _offset_to_prior(self, log_odds: DecisionFunction, sets: Sets) -> float:
        """Return what makes the probabilities average to an estimated prior over the target.

        A mean within the sampling error of that share stays as it is: where the classes part, the
        least change of the mean moves the threshold far. A stated prior is not forced on the
        probabilities at all, since that would pass its error on to the classes.
        """
        if not is_open(self._stated_priors()[1]):
            return 0.0
        rows, b = sets.sample(ESTIMATION_ROWS).target, self._fitted_priors().b
        scores, error = log_odds(rows.X).astype(float), np.sqrt(b * (1 - b) * rows.unit_variance)
        mean = rows.mean(expit(scores))
        if abs(mean - b) <= error:
            return 0.0
        return match_share(scores, rows.weights, float(np.clip(mean, b - error, b + error)))

    def _fitted_priors(self) -> Priors:
        return Priors(self.prior_tr_, self.prior_te_)

    def _own_remedy(self) -> str:
        """Return advice for a useless model that only this method's parameters allow."""
        return ""

    def _check_fit(self, sets: Sets, held_out: HeldOut | None) -> None:
        """Note if the model, by its calibrated held-out scores, has learnt nothing."""
        a, b = self._fitted_priors()
        self._note(check_negatives(sets, a))
        if held_out is not None and not sets.target.has_many_labels:
            self._note(check_signal(held_out, self._own_remedy()))
        self._note(check_constant(self._score_, sets, b))

    @one_thread_if_small
    def score(self, X: Table, y: Any, *U_te: Table, sample_weight: Any = None) -> float:
        """Return the target accuracy: estimated from ``(P, U_tr, U_te, /)``, or from true labels.

        The estimate needs rows that the model was not fitted on. Its priors are estimated from
        those rows, so that models with different priors can be compared. To score under priors that
        you know, use :func:`~apu_sklearn.metrics.make_apu_scorer`. It is not clipped, so noise can
        take it above 1. Beyond noise, that draws a warning.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame
            P, or stacked rows, or target rows.
        y : array, sparse matrix or DataFrame
            U_tr, or the rows' set names, or their true classes.
        *U_te : array, sparse matrix or DataFrame
            U_te, by position only.
        sample_weight : array-like of shape (n_samples,), default=None
            One weight for each row, in stack order.

        Returns
        -------
        accuracy : float
            The share of target rows that are classified correctly.
        """
        check_is_fitted(self)
        check_callers(X, y, U_te)
        if not describes_sets(X, y, U_te):
            if self._from_labels_:
                warn_of_two_labels()
            return float(accuracy_score(y, self.predict(X), sample_weight=sample_weight))
        need_target = self._n_sets == 3 and not self._from_labels_
        inputs = read_fit_input(X, y, U_te, sample_weight, need_target=need_target)
        flags = predict_on_sets(
            predicts_positive, self, Priors(0, 0), (X, y, *U_te), sample_weight, need_target
        )
        flags = replace(flags, priors=priors_of_rows(inputs, self._wrapped()))
        warn_of_contradiction(worst(*in_flags(flags)), SCORES_MEAN_LITTLE)
        return float(rate("accuracy", flagged_shares(flags), flags.priors))

    @property
    def findings_(self) -> list[Finding]:
        """All that the checks found, the gravest first."""
        check_is_fitted(self)
        return gravest_first(self._findings_)

    @property
    def prior_tr_interval_(self) -> tuple[float, float]:
        """The least and the most that the share of positives in U_tr may be."""
        return self._interval("prior_tr")

    @property
    def prior_te_interval_(self) -> tuple[float, float]:
        """The least and the most that the share of positives in the target may be."""
        return self._interval("prior_te")

    def _interval(self, name: str) -> tuple[float, float]:
        check_is_fitted(self)
        return float(self._intervals_[name].low), float(self._intervals_[name].high)


# --------------------------------------------------------------------------------------------------
# The base of the classifiers that minimise a risk over a linear or kernel model.
# --------------------------------------------------------------------------------------------------

# Raw scores live on a scale of 1; a spread below this is a penalty's doing.
_FLAT_SCORES = 1e-2
# Probabilities are far less noisy than labels, so a fit to them needs only a weak penalty.
_REFIT_ALPHA = 1e-4


def _refit_to_posterior(
    model: LinearScore, feature_map: FeatureCandidate, sets: Sets, estimation: PriorEstimation
) -> LinearScore:
    """Fit a logistic model, on the same features, to the probabilities that allow for drift."""
    pair = as_soft_labels(estimation, model, sets)
    design, solver = feature_map.design(pair), Solver(Risk(supervised, "logistic", "none")).rough
    x = solver.solve(design, Folds.whole(pair).weights(), np.array([_REFIT_ALPHA])).x
    refitted, U_te = design.model(x[0]), sets.sample(ESTIMATION_ROWS).U_te
    return refitted.rescaled(1.0, match_share(refitted(U_te.X), U_te.weights, estimation.priors.b))


class LinearScoreClassifier(SetsClassifier):
    """A classifier that is linear in some features, and shows which."""

    def _keep(self, model: LinearScore, feature_map: FeatureCandidate, alpha: float) -> None:
        self._score_ = model
        self.kernel_, self.gamma_, self.alpha_ = feature_map.kernel, feature_map.gamma, float(alpha)
        if model.features.is_identity:
            self.coef_, self.intercept_ = model.coef[None], np.array([model.intercept])


class RiskClassifier(LinearScoreClassifier):
    """A subclass names its risk in `_formula`; the rest is the same for all."""

    kernel: Any
    alpha: Any
    gamma: Any
    n_components: Any
    loss: str
    correction: str
    cv: int
    calibration: str | None
    max_iter: int
    tol: float
    n_jobs: int | None
    _matches_prior = True

    def _formula(self, priors: Priors) -> Callable[..., Array]:
        """Return a formula of `_formulas` with its constants bound."""
        raise NotImplementedError

    def _negative_weights(
        self, inputs: FitInput, sets: Sets, estimation: PriorEstimation | None
    ) -> NegativeWeights | None:
        """Return the weights that make U_tr stand for the negatives, if the risk wants that."""
        return None

    def _link(self, fit: Fit, sets: Sets) -> tuple[float, float]:
        """Return the slope and offset that turn the model's scores into log-odds."""
        if self.calibration is None or fit.held_out is None:
            return 1.0, 0.0
        # A small hold-out knows less about the threshold than the model, which saw every row.
        ratio = sum(sets.sizes) / sum(map(len, fit.held_out.values))
        link = calibrate(fit.held_out, trust=min(ratio, 10))
        slope, offset, findings = link_with_labels(fit.model, fit.held_out, sets.target, *link)
        self._note(findings)
        return slope, offset

    def _learner(
        self, priors: Priors, negative_weights: NegativeWeights | None = None
    ) -> RiskMinimiser:
        risk = Risk(self._formula(priors), self.loss, self.correction)
        return RiskMinimiser(
            Solver(risk, self.max_iter, self.tol, scale=priors.rarity),
            priors,
            kernel=self.kernel,
            alpha=self.alpha,
            gamma=self.gamma,
            n_components=self.n_components,
            cv=self.cv,
            n_jobs=self.n_jobs,
            negative_weights=negative_weights,
            report=self._reporter(),
        )

    def _fit(self, inputs: FitInput, seed: int) -> None:
        inputs, sets = self._read_sets(inputs, seed)
        check_landmark_memory(sets, self.kernel, self.n_components)
        inferred = self._fit_priors(inputs, sets)
        negative_weights = self._negative_weights(inputs, sets, inferred.estimation)
        learner = self._learner(inferred.priors, negative_weights)
        fit = learner.fit(sets, hold_out=self.calibration is not None)
        if not np.isfinite(fit.solution.mean_trace()[-1]):
            raise ValueError("The risk overflows on this data. Scale the columns, or raise alpha.")
        estimation = self._check_priors(inferred, inputs, sets, fit.held_out)
        slope, offset = self._link(fit, sets)
        model = fit.model.rescaled(slope, offset)
        if self.calibration is not None:
            if estimation is not None and needs_soft_labels(estimation):
                model = _refit_to_posterior(model, fit.feature_map, sets, estimation)
            model = model.rescaled(1.0, self._offset_to_prior(model, sets) * self._matches_prior)
        self._keep(model, fit.feature_map, fit.alpha)
        self.risk_trace_ = fit.solution.mean_trace()
        self.risk_, self.n_iter_ = float(self.risk_trace_[-1]), len(self.risk_trace_) - 1
        if learner.report:
            learner.report(
                f"fitted {fit.feature_map} at alpha={fit.alpha:.2g}: risk {self.risk_:.4f} after "
                f"{self.n_iter_} steps"
            )
        if not fit.solution.converged.all():
            warn(
                f"The solver did not converge in max_iter={self.max_iter} steps. Raise max_iter, "
                "tol or alpha.",
                ConvergenceWarning,
            )
        held_out = fit.held_out
        if held_out and not is_auto(self.alpha) and held_out.moments()[1] < _FLAT_SCORES:
            message = (
                f"The fit is all but constant before calibration: alpha={self.alpha} may be too "
                'strong, or the columns uninformative. Lower alpha, or leave it "auto".'
            )
            self._note([Finding("flat", message)])
        self._check_fit(sets, held_out and held_out.rescaled(slope or 1.0, offset))

"""The base of the classifiers that minimise a risk over a linear or kernel model."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._diagnosis.growth import as_soft_labels
from .._diagnosis.survey import Survey
from .._estimates.calibration import calibrate
from .._estimates.held_out import Priors, match_share
from .._learning.labels import link_with_labels
from .._learning.risk_fit import Fit, NegativeWeights, RiskMinimiser
from .._models.feature_grid import FeatureCandidate
from .._models.fitted import LinearScore
from .._models.landmarks import check_landmark_memory
from .._sets.arguments import FitInput
from .._sets.folds import Folds
from .._sets.sets import Sets
from .._solver.solver import Solver
from .._utils.checks import is_auto
from .._utils.findings import Finding
from .._utils.row_limits import SURVEY_ROWS
from .._utils.typing import Array
from .._utils.warnings import warn
from ..risks._formulas import Risk, contrast
from .classifier import SetsClassifier

# Raw scores live on a scale of 1; a spread below this is a penalty's doing.
_FLAT_SCORES = 1e-2
# Probabilities are far less noisy than labels, so a fit to them needs only a weak penalty.
_REFIT_ALPHA = 1e-4


def _refit_to_posterior(
    model: LinearScore, space: FeatureCandidate, sets: Sets, survey: Survey
) -> LinearScore:
    """Fit a logistic model, on the same features, to the probabilities that allow for drift."""
    pair = as_soft_labels(survey, model, sets)
    design, solver = space.design(pair), Solver(Risk(contrast, "logistic", "none")).rough
    x = solver.solve(design, Folds.whole(pair).weights(), np.array([_REFIT_ALPHA])).x
    refitted, U_te = design.model(x[0]), sets.sample(SURVEY_ROWS).U_te
    return refitted.rescaled(1.0, match_share(refitted(U_te.X), U_te.weights, survey.priors.b))


class LinearScoreClassifier(SetsClassifier):
    """A classifier that is linear in some features, and shows which."""

    def _keep(self, model: LinearScore, space: FeatureCandidate, alpha: float) -> None:
        self._score_ = model
        self.kernel_, self.gamma_, self.alpha_ = space.kernel, space.gamma, float(alpha)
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
        self, inputs: FitInput, sets: Sets, survey: Survey | None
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
        settled = self._fit_priors(inputs, sets)
        negative_weights = self._negative_weights(inputs, sets, settled.survey)
        learner = self._learner(settled.priors, negative_weights)
        fit = learner.fit(sets, hold_out=self.calibration is not None)
        if not np.isfinite(fit.solution.mean_trace()[-1]):
            raise ValueError("The risk overflows on this data. Scale the columns, or raise alpha.")
        survey = self._check_priors(settled, inputs, sets, fit.held_out)
        slope, offset = self._link(fit, sets)
        model = fit.model.rescaled(slope, offset)
        if self.calibration is not None:
            if survey is not None and survey.posterior.is_growth_misleading:
                model = _refit_to_posterior(model, fit.space, sets, survey)
            model = model.rescaled(1.0, self._offset_to_prior(model, sets) * self._matches_prior)
        self._keep(model, fit.space, fit.alpha)
        self.risk_trace_ = fit.solution.mean_trace()
        self.risk_, self.n_iter_ = float(self.risk_trace_[-1]), len(self.risk_trace_) - 1
        if learner.report:
            learner.report(
                f"fitted {fit.space} at alpha={fit.alpha:.2g}: risk {self.risk_:.4f} after "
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

"""What the classifiers share: their priors, their checks, and the way from a score to a class."""

from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.utils.validation import check_is_fitted

from .._diagnosis.checks.signal import check_constant, check_signal
from .._diagnosis.checks.sizes import check_negatives
from .._diagnosis.checks.source import check_source
from .._diagnosis.survey import Survey
from .._diagnosis.tails import lacks_negatives
from .._estimates.held_out import HeldOut, Priors, match_share
from .._models.fitted import DecisionFunction
from .._sets.arguments import FitInput
from .._sets.sets import FEW_ROWS, Sets
from .._utils.checks import is_auto, is_open
from .._utils.findings import Finding, gravest_first
from .._utils.row_limits import SURVEY_ROWS
from .._utils.warnings import warn
from .estimator import SetsEstimator
from .scoring import ScoringMixin
from .settling import Settled, survey_priors


class SetsClassifier(ScoringMixin, SetsEstimator):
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

    def _fit_priors(self, inputs: FitInput, sets: Sets) -> Settled:
        """Settle the priors and record them."""
        own = sets.source if self._from_labels_ else sets
        return self._record_priors(self._settle(inputs, own, *self._stated_priors()))

    def _record_priors(self, settled: Settled) -> Settled:
        a, b = priors = settled.priors
        self._intervals_ = {"prior_tr": settled.prior_tr, "prior_te": settled.prior_te}
        self._note(settled.findings)
        if self._n_sets == 2:
            self.prior_ = a
        else:
            self.prior_tr_, self.prior_te_ = priors
        if report := self._reporter():
            report(f"prior_tr={a:.3f}, prior_te={b:.3f}")
        return settled

    def _check_priors(
        self, settled: Settled, inputs: FitInput, sets: Sets, held_out: HeldOut | None
    ) -> Survey | None:
        """Return the survey behind the priors, if there is one.

        Two stated priors are held against the model's own held-out scores, which is free. Only if
        those contradict them, or P is too small for a hold-out to show it, are the sets surveyed.
        """
        if settled.survey is not None or held_out is None:
            return settled.survey
        (a, b), scores = settled.priors, held_out.values
        faults = list(check_source(scores, held_out.samples, a, self._from_labels_))
        is_unchecked = sets.P.effective_size < FEW_ROWS - 1e-6
        if not (scores.has_target and (faults or is_unchecked or lacks_negatives(held_out))):
            self._note(faults)
            return None
        n_jobs = getattr(self, "n_jobs", None)
        surveyed = survey_priors(inputs, sets, a, b, self._wrapped(), self.cv, n_jobs)
        self._note(surveyed.findings)
        return surveyed.survey

    def _offset_to_prior(self, log_odds: DecisionFunction, sets: Sets) -> float:
        """Return what makes the probabilities average to an estimated prior over the target.

        A mean within the sampling error of that share stays as it is: where the classes part, the
        least change of the mean moves the threshold far. A stated prior is not forced on the
        probabilities at all, since that would pass its error on to the classes.
        """
        if not is_open(self._stated_priors()[1]):
            return 0.0
        rows, b = sets.sample(SURVEY_ROWS).target, self._fitted_priors().b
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

    @property
    def findings_(self) -> list[Finding]:
        """All that the checks found, the gravest first."""
        check_is_fitted(self)
        # A model saved before 0.3.0 kept none.
        return gravest_first(getattr(self, "_findings_", []))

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
        # A model saved by 0.1.0 may have kept none.
        found = getattr(self, "_intervals_", {}).get(name)
        return (0.0, 1.0) if found is None else (float(found.low), float(found.high))

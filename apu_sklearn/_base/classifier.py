"""What the classifiers share: their priors, their checks, and the way from a score to a class."""

from typing import Any

import numpy as np

from .._diagnosis.checks.drift import UNCORRECTED
from .._diagnosis.checks.ordered import check_survey
from .._diagnosis.checks.signal import check_constant, check_signal
from .._diagnosis.checks.sizes import check_negatives
from .._diagnosis.own_scores import survey_own_scores
from .._estimates.held_out import HeldOut, Priors
from .._sets.arguments import FitInput
from .._sets.sets import Sets
from .._utils.checks import is_open
from .._utils.warnings import warn
from .estimator import SetsEstimator
from .scoring import ScoringMixin
from .settling import Settled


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
        if self.prior_tr == 0:
            raise ValueError(
                "prior_tr=0 leaves no positives to find. Pass the three sets (P, U_tr, U_te)."
            )
        if not is_open(self.prior_te) and self.prior_te != self.prior_tr:
            warn(
                "y holds two labels, so there is one unlabeled set: prior_tr serves for both "
                "and prior_te is ignored. To give a target set, use stack(P, U_tr, U_te)."
            )
        return self.prior_tr, self.prior_tr

    def _fit_priors(self, inputs: FitInput, sets: Sets) -> Priors:
        """Settle the priors and record them."""
        own = sets.source if self._from_labels_ else sets
        return self._record_priors(self._settle(inputs, own, *self._stated_priors()))

    def _record_priors(self, settled: Settled) -> Priors:
        a, b = priors = settled.priors
        self._intervals_ = {"prior_tr": settled.prior_tr, "prior_te": settled.prior_te}
        self._is_checked_ = settled.is_checked
        self._note(settled.findings)
        if self._n_sets == 2:
            self.prior_ = a
        else:
            self.prior_tr_, self.prior_te_ = priors
        if report := self._reporter():
            report(f"prior_tr={a:.3f}, prior_te={b:.3f}")
        return priors

    def _fitted_priors(self) -> Priors:
        return Priors(self.prior_tr_, self.prior_te_)

    def _own_remedy(self) -> str:
        """Return advice for a useless model that only this method's parameters allow."""
        return ""

    def _check_fit(self, inputs: FitInput, sets: Sets, held_out: HeldOut | None) -> None:
        """Note if the calibrated held-out scores contradict the priors, or have learnt nothing."""
        a, b = self._fitted_priors()
        if held_out is not None and not self._is_checked_:
            survey = survey_own_scores(held_out, sets.seed)
            self._note(check_survey(survey, inputs, sets, UNCORRECTED))
        self._note(check_negatives(sets, a))
        if held_out is not None and not sets.target.has_many_labels:
            self._note(check_signal(held_out, self._own_remedy()))
        self._note(check_constant(self._score_, sets, b))

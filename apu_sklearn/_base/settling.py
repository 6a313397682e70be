"""Settling the priors for a model that does not need the survey for anything else."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from .._diagnosis.checks.drift import UNCORRECTED
from .._diagnosis.checks.ordered import check_survey
from .._diagnosis.priors import with_labeled_share
from .._diagnosis.survey import take_survey
from .._estimates.held_out import Priors
from .._estimates.rates import Estimate
from .._sets.arguments import FitInput
from .._sets.sets import Sets
from .._utils.checks import is_open
from .._utils.findings import Finding


class Settled(NamedTuple):
    """The priors with their intervals, and what became known on the way."""

    prior_tr: Estimate
    prior_te: Estimate
    findings: Sequence[Finding]
    #: Whether a survey has checked them.
    is_checked: bool = True

    @property
    def priors(self) -> Priors:
        """The priors' values."""
        return Priors(self.prior_tr.value, self.prior_te.value)


def settle_priors(
    inputs: FitInput,
    sets: Sets,
    prior_tr: Any,
    prior_te: Any,
    wrapped: Any = None,
    cv: int = 5,
    n_jobs: int | None = None,
) -> Settled:
    """Estimate those left open, with the `wrapped` classifier only if the rows are not numbers."""
    if not (is_open(prior_tr) or is_open(prior_te)):
        a, b = (Estimate.exactly(prior) for prior in (prior_tr, prior_te))
        a, findings = with_labeled_share(a, "prior_tr", sets.U_tr)
        b, more = with_labeled_share(b, "prior_te", sets.U_te) if sets.has_target else (a, [])
        return Settled(a, b, findings + more, is_checked=False)
    if wrapped is not None:
        with suppress(ValueError):
            numeric = inputs.numeric().sets(sets.seed, len(sets.names))
            sets, wrapped = numeric, None
    survey = take_survey(sets, prior_tr, prior_te, wrapped=wrapped, cv=cv, n_jobs=n_jobs)
    findings = check_survey(survey, inputs, sets, UNCORRECTED)
    return Settled(survey.source.prior, survey.target.prior, findings)

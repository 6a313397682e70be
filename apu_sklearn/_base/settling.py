"""Settling the priors before a fit."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from .._diagnosis.checks.ordered import check_survey
from .._diagnosis.priors import stated_or_labeled
from .._diagnosis.survey import Survey, take_survey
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
    #: None if the priors were taken as stated, and nothing has checked them yet.
    survey: Survey | None = None

    @property
    def priors(self) -> Priors:
        """The priors' values."""
        return Priors(self.prior_tr.value, self.prior_te.value)


def survey_priors(
    inputs: FitInput,
    sets: Sets,
    prior_tr: Any,
    prior_te: Any,
    wrapped: Any = None,
    cv: int = 5,
    n_jobs: int | None = None,
) -> Settled:
    """Survey and check the sets, with the `wrapped` classifier only if the rows are not numbers."""
    if wrapped is not None:
        with suppress(ValueError):
            numeric = inputs.numeric().sets(sets.seed, len(sets.names))
            sets, wrapped = numeric, None
    survey = take_survey(sets, prior_tr, prior_te, wrapped=wrapped, cv=cv, n_jobs=n_jobs)
    findings = check_survey(survey, inputs, sets)
    return Settled(survey.source.prior, survey.target.prior, findings, survey)


def settle_priors(
    inputs: FitInput,
    sets: Sets,
    prior_tr: Any,
    prior_te: Any,
    wrapped: Any = None,
    cv: int = 5,
    n_jobs: int | None = None,
) -> Settled:
    """Estimate the priors that are open. Two stated ones cost nothing."""
    if is_open(prior_tr) or is_open(prior_te):
        return survey_priors(inputs, sets, prior_tr, prior_te, wrapped, cv, n_jobs)
    a, findings = stated_or_labeled(prior_tr, "prior_tr", sets.U_tr)
    b, more = stated_or_labeled(prior_te, "prior_te", sets.U_te) if sets.has_target else (a, [])
    return Settled(a, b, findings + more)

"""From the members' mixture to log-odds: calibrated, joined with the known kinds, and corrected."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from .._estimates.calibration import calibrate, refine
from .._estimates.held_out import match_share
from .._learning.labels import correct
from .._models.fitted import Blend, Either
from .._sets.sets import Samples
from .._utils.findings import Finding
from .._utils.typing import Array
from .drift_policy import DriftPolicy
from .member import Ensemble, Member


class FinalModel(NamedTuple):
    """The finished model."""

    model: Blend
    #: The held-out log-odds of U_te, (n_rows,).
    scores: Array
    #: The members under their final weights, without the known kinds.
    members: Ensemble
    findings: Sequence[Finding] = ()


def calibrated(mixture: Ensemble, validation: Samples) -> Ensemble:
    """Return log-odds from a mixture of variance 1, calibrated on the `validation` rows."""
    held_out = mixture.held_out.on(validation)
    return mixture.rescaled(*refine(held_out, *calibrate(held_out, trust=0)))


def _with_mean(log_odds: Ensemble, share: float) -> Ensemble:
    """Shift log-odds so that their probabilities average to `share` over U_te."""
    held_out = log_odds.held_out
    offset = match_share(held_out.values.U_te, held_out.samples.U_te.weights, share)
    return log_odds.rescaled(1.0, offset)


def _either(blend: Ensemble, known: Ensemble, policy: DriftPolicy) -> Ensemble:
    """Return the log-odds of ``f + (1 − f)·growth_weight·h``."""
    f = _with_mean(known, policy.known_share)
    h = blend if policy.growth_share is None else _with_mean(blend, policy.growth_share)
    chances = h.held_out.values.map(lambda z: policy.growth_weight * expit(z))
    values = f.held_out.values.map(Either.of, chances)
    model = Either(f.model(), h.model(), policy.growth_weight)
    return Ensemble([Member("Either", [(1.0, model)], h.held_out.with_values(values))], np.ones(1))


def _with_known(blend: Ensemble, known: Member, policy: DriftPolicy) -> Ensemble:
    """Join the members and the known kinds by the policy's formulas, with prior_te as the mean."""
    b, alone = blend.held_out.priors.b, Ensemble([known], np.ones(1))
    if policy.fallback == 1 or not policy.growth_weight:
        return _with_mean(alone, b)
    joined = _either(blend, alone, policy) if policy.known_share else blend
    if policy.fallback:
        joined = joined.rescaled(1 - policy.fallback).plus([known], np.array([policy.fallback]))
    return _with_mean(joined, b)


def final_model(blend: Ensemble, known: Member | None, policy: DriftPolicy) -> FinalModel:
    """Join the calibrated members with the known kinds, if the policy needs those.

    Labels on U_te then correct the result to ``slope·log-odds + offset + Σ weight·member``.
    """
    whole = blend if known is None else _with_known(blend, known, policy)
    U_te = blend.held_out.samples.U_te
    if not len(U_te.labeled):
        return FinalModel(whole.model(), whole.held_out.values.U_te, blend)

    # The labels may shift the whole, and weigh every member again.
    members = [
        *blend.members,
        *([] if known is None else [replace(known.standardised(), name="Known, standardised")]),
    ]
    before = whole.held_out.values.U_te[U_te.labeled]
    others = [member.held_out.values.U_te[U_te.labeled] for member in members]
    found = correct(before, U_te, blend.held_out.noise, others, policy.has_drifted)
    whole = whole.rescaled(found.slope, found.offset).plus(members, found.weights)
    blend = blend.rescaled(found.slope).plus(blend.members, found.weights[: len(blend.members)])
    return FinalModel(whole.model(), whole.held_out.values.U_te, blend, found.findings)

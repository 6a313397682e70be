"""From the members' mixture to log-odds: calibrated, joined with the known kinds, and corrected."""

from collections.abc import Sequence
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


def _with_known(blend: Ensemble, known: Member, policy: DriftPolicy) -> Ensemble:
    """Return the log-odds of ``f + (1 − f)·growth_weight·h``, shifted to average to prior_te."""
    held_out = blend.held_out
    weights = held_out.samples.U_te.weights
    shift = match_share(known.held_out.values.U_te, weights, policy.known_share)
    kinds = Ensemble([known], np.ones(1), shift)
    chances = held_out.values.map(lambda z: policy.growth_weight * expit(z))
    values = kinds.held_out.values.map(Either.of, chances)
    model = Either(kinds.model(), blend.model(), policy.growth_weight)
    member = Member("Either", [(1.0, model)], held_out.with_values(values))
    return Ensemble([member], np.ones(1), match_share(values.U_te, weights, held_out.priors.b))


def to_log_odds(
    mixture: Ensemble, known: Member | None, policy: DriftPolicy, validation: Samples
) -> FinalModel:
    """Return log-odds from a mixture of variance 1, calibrated on the `validation` rows.

    Labels on U_te then correct them to ``slope·log-odds + offset + Σ weight·member``.
    """
    held_out = mixture.held_out.on(validation)
    blend = mixture.rescaled(*refine(held_out, *calibrate(held_out, trust=0)))
    whole = blend if known is None else _with_known(blend, known, policy)
    U_te = mixture.held_out.samples.U_te
    if not len(U_te.labeled):
        return FinalModel(whole.model(), whole.held_out.values.U_te, blend)

    # The labels may shift the whole, and weigh every member again.
    members = [*blend.members, *([] if known is None else [known.standardised()])]
    before = whole.held_out.values.U_te[U_te.labeled]
    others = [member.held_out.values.U_te[U_te.labeled] for member in members]
    found = correct(before, U_te, mixture.held_out.noise, others, policy.has_drifted)
    whole = whole.rescaled(found.slope, found.offset).plus(members, found.weights)
    blend = blend.rescaled(found.slope).plus(blend.members, found.weights[: len(blend.members)])
    return FinalModel(whole.model(), whole.held_out.values.U_te, blend, found.findings)

"""From the members' mixture to log-odds: calibrated, joined with the known kinds, and corrected."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from .._diagnosis.growth import Split
from .._estimates.calibration import calibrate, refine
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


def _with_known(blend: Ensemble, known: Member, split: Split) -> Ensemble:
    """Return the log-odds of ``f + (1 − f)·w·h``, where the blend gives h."""
    U_te = blend.held_out.samples.U_te
    offsets = split.offsets(known.held_out.values.U_te, blend.held_out.values.U_te, U_te.weights)
    f, h = Ensemble([known], np.ones(1), offsets[0]), blend.rescaled(1.0, offsets[1])
    if not split.growth_weight:
        return f
    grown = h.held_out.values.map(lambda z: split.growth_weight * expit(z))
    values = f.held_out.values.map(Either.of, grown)
    model = Either(f.model(), h.model(), split.growth_weight)
    return Ensemble([Member("Either", [(1.0, model)], h.held_out.with_values(values))], np.ones(1))


def final_model(blend: Ensemble, known: Member | None, policy: DriftPolicy) -> FinalModel:
    """Join the calibrated members with the known kinds, if the policy needs those.

    Labels on U_te then correct the result to ``slope·log-odds + offset + Σ weight·member``.
    """
    whole = blend if known is None else _with_known(blend, known, policy.split)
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

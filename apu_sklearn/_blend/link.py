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
from .member import Ensemble, Member
from .recipe import Recipe


class Linked(NamedTuple):
    """The finished model."""

    model: Blend
    #: The held-out log-odds of U_te, (n_rows,).
    scores: Array
    #: The members under their final weights, without the known kinds.
    members: Ensemble
    findings: Sequence[Finding] = ()


def _with_known(blend: Ensemble, known: Member, recipe: Recipe) -> Ensemble:
    """Apply the recipe's rule, and bring the mean chance back to the prior."""
    held_out = blend.held_out
    weights = held_out.samples.U_te.weights
    shift = match_share(known.held_out.values.U_te, weights, recipe.known)
    kinds = Ensemble([known], np.ones(1), shift)
    chances = held_out.values.map(lambda z: recipe.trust * expit(z))
    values = kinds.held_out.values.map(Either.of, chances)
    model = Either(kinds.model(), blend.model(), recipe.trust)
    member = Member("Either", [(1.0, model)], held_out.with_values(values))
    return Ensemble([member], np.ones(1), match_share(values.U_te, weights, held_out.priors.b))


def link(mixture: Ensemble, known: Member | None, recipe: Recipe, judged: Samples) -> Linked:
    """Return log-odds from a mixture of variance 1, calibrated on the `judged` rows."""
    held_out = mixture.held_out.on(judged)
    blend = mixture.rescaled(*refine(held_out, *calibrate(held_out, trust=0)))
    whole = blend if known is None else _with_known(blend, known, recipe)
    U_te = mixture.held_out.samples.U_te
    if not len(U_te.labeled):
        return Linked(whole.model(), whole.held_out.values.U_te, blend)

    # The labels may shift the whole, and weigh every member again.
    members = [*blend.members, *([] if known is None else [known.standardised()])]
    before = whole.held_out.values.U_te[U_te.labeled]
    others = [member.held_out.values.U_te[U_te.labeled] for member in members]
    found = correct(before, U_te, mixture.held_out.noise, others, recipe.has_drifted)
    whole = whole.rescaled(found.slope, found.offset).plus(members, found.weights)
    blend = blend.rescaled(found.slope).plus(blend.members, found.weights[: len(blend.members)])
    return Linked(whole.model(), whole.held_out.values.U_te, blend, found.findings)

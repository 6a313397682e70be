"""From the members' mixture to log-odds, with no labels and then with any."""

from collections.abc import Sequence

from .._estimates.calibration import TYPICAL_SLOPE, calibrate, refine
from .._learning.labels import correct
from .._sets.sets import Samples
from .._utils.findings import Finding
from .._utils.weighted import quantile
from .member import Ensemble
from .recipe import Recipe


def link(mixture: Ensemble, recipe: Recipe, judged: Samples) -> tuple[Ensemble, Sequence[Finding]]:
    """Return log-odds from a mixture of variance 1, calibrated on the `judged` rows.

    The members and the shape of their weights, (n_members,), stay as they are.
    """
    held_out = mixture.held_out
    target = held_out.samples.target
    # Above this score lies the prior's share of the target.
    cut = float(quantile(held_out.values.target, target.weights, 1 - held_out.priors.b))
    if recipe.lean or not recipe.learns_from_target:
        # No held-out risk can calibrate these members.
        slope, offset = TYPICAL_SLOPE, -TYPICAL_SLOPE * cut
    else:
        held_out = held_out.on(judged)
        slope, offset = refine(held_out, *calibrate(held_out, trust=0))
        if recipe.rebalances:
            # The risk now trusts the rebalancing, and the cut the prior. Neither is exact.
            offset = (offset - slope * cut) / 2
    log_odds = mixture.rescaled(slope, offset)
    return _with_labels(log_odds, recipe) if len(target.labeled) else (log_odds, ())


def _with_labels(log_odds: Ensemble, recipe: Recipe) -> tuple[Ensemble, Sequence[Finding]]:
    """Let the labels shift the blend, and weigh every member again."""
    held_out = log_odds.held_out
    U_te = held_out.samples.U_te
    before = held_out.values.U_te[U_te.labeled]
    others = [member.held_out.values.U_te[U_te.labeled] for member in log_odds.members]
    found = correct(before, U_te, held_out.noise, others, recipe.has_drifted)
    moved = log_odds.rescaled(found.slope, found.offset)
    return Ensemble(moved.members, moved.weights + found.weights, moved.offset), found.findings

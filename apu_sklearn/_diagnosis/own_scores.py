"""A survey from a classifier's own held-out scores, for fits whose priors were both stated."""

from functools import partial

import numpy as np

from .._estimates.held_out import HeldOut
from .._estimates.rates import Estimate
from .._sets.sets import Sample, Sets
from .drift import Curve
from .survey import PriorEvidence, Survey
from .tails import LEVELS, lacks_negatives


def _negatives(held_out: HeldOut) -> Sample:
    """Weigh each row of U_tr by ``1 − a·P(bin)/U_tr(bin)``, the negatives' share of its bin."""
    g, samples = held_out.values, held_out.samples
    bins = g.map(partial(np.digitize, bins=np.quantile(g.U_tr, LEVELS[2:-2])))
    P, U_tr = (np.bincount(bins[k], samples[k].weights, len(LEVELS)) for k in ("P", "U_tr"))
    kept = np.clip(1 - held_out.priors.a * P / np.maximum(U_tr, 1e-12), 1e-6, 1)
    return samples.U_tr.reweighted(kept[bins.U_tr])


def survey_own_scores(held_out: HeldOut, seed: int) -> Survey:
    """Return what scores (n_rows,) for each set reveal: they can only contradict the priors."""
    (a, b), g, sets = held_out.priors, held_out.values, Sets(held_out.samples, seed)

    def evidence(prior: float, found: float) -> PriorEvidence:
        unknown = Estimate(found, 0.0, 1.0)
        return PriorEvidence(
            g, Estimate.exactly(prior), True, unknown, unknown, sets.target.has_many_labels
        )

    if not (sets.has_target and lacks_negatives(held_out)):
        return Survey(sets, evidence(a, a), evidence(b, b))
    curve = Curve(g.U_tr, _negatives(held_out), g.U_te, sets.U_te)
    target = evidence(b, curve.height.value)
    return Survey(sets, evidence(a, a), target, curve.shift(overlap=0.0), curve)

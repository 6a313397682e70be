"""Estimating the two priors from validated sets."""

from typing import Any

import numpy as np

from .._estimates.held_out import Priors
from .._estimates.rates import Estimate, share_below
from .._sets.arguments import FitInput
from .._sets.sets import Pair, Sets
from .._utils.checks import is_auto
from .._utils.typing import Array
from .._utils.warnings import warn
from .contrast import CONTRAST_ROWS, Contrast, contrast, mixture_share

# The risks divide by a prior and by its complement.
_LIMITS = (0.01, 0.99)


def separation(found: Contrast) -> float:
    """Return by how many standard errors the held-out AUC exceeds one half."""
    scores, pair = found.scores, found.pair
    auc = pair.first.mean(share_below(scores.first, scores.second, pair.second.weights))
    return float((auc - 0.5) / np.sqrt(sum(sample.unit_variance for sample in pair) / 12))


def source_share(source: Contrast) -> Estimate:
    """Estimate the share of positives in U_tr from its contrast with P."""
    # Negatives that overlap P bias a wide bin upwards, so this one is kept narrow.
    return mixture_share(source, caution=0.75, softness=0.2)


def surrogate_rows(source: Contrast, prior_tr: float) -> Array:
    """Return the rows of U_tr that are left once the share most like P is taken out."""
    order = np.argsort(source.scores.second, kind="stable")
    count = np.searchsorted(np.cumsum(source.pair.second.weights[order]), 1 - prior_tr)
    return np.sort(order[: max(int(count), 2)])


def target_contrast(sets: Sets, negatives: Array, estimator: Any = None) -> Contrast:
    """Contrast the given rows of U_tr with U_te."""
    return contrast(
        Pair.of(sets.U_tr.take(negatives), sets.U_te.take(np.arange(len(sets.U_te))), sets.seed),
        estimator,
    )


def target_share(target: Contrast) -> Estimate:
    """Estimate the share of positives in U_te: all that is not like the surrogate negatives."""
    # Here noise outweighs the bias of a wide bin, unlike in `source_share`.
    share = mixture_share(target, caution=2.0)
    return Estimate(1 - share.value, 1 - share.high, 1 - share.low)


def _usable(estimate: Estimate) -> Estimate:
    value = float(np.clip(estimate.value, *_LIMITS))
    return Estimate(value, min(estimate.low, value), max(estimate.high, value))


def _widened(estimate: Estimate, margin: float) -> Estimate:
    """Add an independent error: the negatives' share of U_te scales with their share of U_tr."""
    value = estimate.value
    below, above = np.hypot([value - estimate.low, estimate.high - value], margin).tolist()
    return Estimate(value, max(value - below, 0.0), min(value + above, 1.0))


def estimate(sets: Sets, prior_tr: Any, prior_te: Any, estimator: Any = None) -> list[Estimate]:
    """Return both priors, estimating those that are "auto". With two sets the two are the same."""
    a, b = (None if is_auto(p) else Estimate(*[float(p)] * 3) for p in (prior_tr, prior_te))
    if a is not None and (b is not None or not sets.has_target):
        return [a, b or a]
    sets = sets.sample(CONTRAST_ROWS)
    source = contrast(Pair.of(sets.P, sets.U_tr, sets.seed), estimator)
    if separation(source) < 2.5:
        warn(
            "P cannot be told from U_tr, so the estimated priors mean little. Either nearly all of "
            "U_tr is positive, or the columns do not separate the classes, or the sets are too "
            "small. State the priors, or add rows or columns."
        )
    if a is None:
        a = _usable(source_share(source))
        if a.low <= 0:
            warn(
                "U_tr seems to hold no positives like P, or too few to measure. Check that P and "
                "U_tr come from one source and are not swapped, or state the prior."
            )
    if b is None and sets.has_target:
        # A source positive left among the negatives does more harm than a negative taken out, so
        # an estimated prior_tr gives way to that of a wider bin, which errs on the high side.
        removed = max(a.value, mixture_share(source).value if is_auto(prior_tr) else 0)
        target = target_contrast(sets, surrogate_rows(source, removed), estimator)
        b = _usable(target_share(target))
        # The interval of a clipped value still reaches down to 0.
        if b.low <= 0 or separation(target) < 2.5:
            warn(
                "U_te seems to hold no positives, or too few to measure: it looks like the "
                "source's negatives. State prior_te if you know better."
            )
        b = _widened(b, (1 - b.value) / (1 - a.value) * (a.high - a.low) / 2)
    return [a, b or a]


def resolve_priors(sets: Sets, prior_tr: Any, prior_te: Any, estimator: Any = None) -> Priors:
    """Return the values of `estimate`."""
    return Priors(*(e.value for e in estimate(sets, prior_tr, prior_te, estimator)))


def priors_for(inputs: FitInput, sets: Sets, prior_tr: Any, prior_te: Any, wrapped: Any) -> Priors:
    """Estimate with this package's model, or the `wrapped` one if the rows are not numbers."""
    if wrapped is not None and (is_auto(prior_tr) or is_auto(prior_te)):
        try:
            sets = inputs.numeric().sets(sets.seed, len(sets.names))
        except ValueError:
            return resolve_priors(sets, prior_tr, prior_te, wrapped)
    return resolve_priors(sets, prior_tr, prior_te)

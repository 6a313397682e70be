"""Held-out scores that the priors and unchanged negatives cannot have produced.

Every label-free rate is a linear combination of the sets' flagged shares. If the assumptions hold,
it lies between 0 and 1 up to sampling error, at every threshold and for every classifier.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from .._linear.held_out import HeldOut, Priors, flagged_shares, rate, rate_deviation, roc_auc
from .._utils.findings import EVIDENCE, warn
from .._validation.sets import quantile
from ..exceptions import AssumptionWarning

# Priors are rounded, so a rate must be out of range by this share of the rows beyond its noise.
_SLACK = 0.005
# A prior that is off by a tenth puts a perfect model's rates out of range by a tenth of the smaller
# class, and its AUC by half of that. Estimates are still of use up to there.
_GROSS = 0.1
# A gross contradiction stops a program, so chance must next to never make one. It takes this many
# deviations, where a warning takes `EVIDENCE`.
_PROOF = 5.0
#: How every warning of a contradiction starts.
CONTRADICTED = "The flagged shares contradict"
#: What it means for a score.
SCORES_MEAN_LITTLE = "this score, and any search by it, means little"


class Contradiction(NamedTuple):
    """A label-free rate that lies outside 0 to 1 by more than its noise."""

    name: str
    value: float
    priors: Priors
    #: Whether it is too far out for chance or a slightly wrong prior to explain.
    is_gross: bool

    def message(self, consequence: str) -> str:
        """Say what was found, what follows from it, and the remedy."""
        if self.name == "false positive rate":
            cause = "prior_tr is probably too high"
        elif self.value > 1:
            cause = "prior_te is too low, or the negatives have moved"
        else:
            cause = "The negatives have probably moved"
        return (
            f"{CONTRADICTED} prior_tr={self.priors.a:.2f} and prior_te={self.priors.b:.2f}: they "
            f"imply a {self.name} of {self.value:.2f}, so {consequence}. {cause}. Correct the "
            "priors, or label some random rows of U_te (y_te)."
        )


def _excess(value: float) -> float:
    """Return by how much a value lies outside 0 to 1."""
    return max(-value, value - 1)


def in_flags(flags: HeldOut) -> Iterator[Contradiction]:
    """Check the two rates that a 0 or 1 for each row implies."""
    q, priors = flagged_shares(flags), flags.priors
    smaller_class = min(priors.b, 1 - priors.b)
    for name, class_share in (("false_positive_rate", 1 - priors.b), ("recall", priors.b)):
        value, error = float(rate(name, q, priors)), rate_deviation(name, q, flags.samples, priors)
        if _excess(value) > EVIDENCE * error + _SLACK / class_share:
            is_large = _excess(value) * class_share > _GROSS * smaller_class
            is_gross = bool(is_large and _excess(value) > _PROOF * error)
            yield Contradiction(name.replace("_", " "), value, priors, is_gross)


def in_ranking(scores: HeldOut) -> Iterator[Contradiction]:
    """Check the thresholds that flag the prior's share of the target and more, and the AUC."""
    b = scores.priors.b
    shares = (1 - b) * np.array([0.9, 0.5, 1])
    for cut in quantile(scores.values.target, scores.samples.target.weights, shares):
        yield from in_flags(scores.with_values(scores.values.map(partial(np.less, cut))))
    auc, error = roc_auc(scores)
    if _excess(auc) > EVIDENCE * error + _SLACK / b:
        is_gross = _excess(auc) > max(_GROSS / 2, _PROOF * error)
        yield Contradiction("ROC AUC", auc, scores.priors, is_gross)


def worst(*found: Contradiction) -> Contradiction | None:
    """Return the first gross contradiction, or else the first."""
    return max(found, key=lambda contradiction: contradiction.is_gross, default=None)


def warn_of_contradiction(found: Contradiction | None, consequence: str) -> None:
    """Warn if there is one."""
    if found is not None:
        warn(found.message(consequence), AssumptionWarning)

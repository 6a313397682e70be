"""Sets in the wrong order, and a prior that U_tr has no room for."""

from collections.abc import Iterator

import numpy as np

from ..._estimates.rates import Estimate
from ..._sets.sets import Sample
from ..._sets.tables import tidy
from ..._utils.findings import Finding
from ..._utils.named import Named
from ..._utils.typing import Array
from ..shares import narrow_share
from ..tails import SLACK, falls_below_zero


def _share(scores: Named[Array], samples: Named[Sample], part: str, whole: str) -> Estimate:
    """Return the most of the set `whole` that can be distributed like the set `part`."""
    both = (narrow_share(g, samples, part, whole) for g in (scores, scores.map(np.negative)))
    return min(both, key=lambda share: share.high)


def check_label_order(classes: Array | None) -> Iterator[Finding]:
    """Find two text labels that sort the wrong way round."""
    if classes is None:
        return
    lesser, greater = map(str, classes)
    if tidy(lesser).startswith("pos") or tidy(greater).startswith(("unl", "unk", "neg")):
        yield Finding(
            "swapped",
            f"The label {greater!r} sorts after {lesser!r}, so it is taken for P and the sets are "
            "swapped. Use 1 for confirmed positives and 0 for the rest, or apu_sklearn.stack.",
        )


def check_source(
    scores: Named[Array], samples: Named[Sample], a: float | None, from_labels: bool = False
) -> Iterator[Finding]:
    """Find sets in the wrong order, or a stated prior `a` that U_tr has no room for."""
    forward, backward = _share(scores, samples, "P", "U_tr"), _share(scores, samples, "U_tr", "P")
    is_too_high = bool(a) and falls_below_zero(scores, samples, P=-(a or 0), U_tr=1)
    # P holds no negatives, so it cannot contain a copy of an unlabeled set.
    if (
        a != 0
        and backward.low > max(forward.high, 2 * SLACK)
        and (is_too_high or forward.low < 2 * SLACK)
    ):
        remedy = "Pass the confirmed positives first."
        if from_labels:
            remedy = (
                "The greater label must mark P. Wrappers such as cross_val_predict and "
                "BaggingClassifier encode set names the other way round: give those 1 for P and "
                "0 for U."
            )
        yield Finding(
            "swapped",
            "P and U_tr look swapped: P contains rows like all of U_tr, but not the other way "
            f"round. {remedy}",
        )
    is_absent = a != 0 and forward.low < SLACK and (is_too_high or a is None)
    if (
        is_absent
        and samples.has_target
        and _share(scores, samples, "P", "U_te").low > forward.high + 2 * SLACK
        and forward.value < SLACK / 2
    ):
        yield Finding(
            "swapped",
            "U_tr and U_te look swapped: only U_te holds rows like P. Pass the unlabeled rows of "
            "P's own time or place second.",
        )
    if is_too_high:
        yield Finding(
            "prior_tr",
            f"The stated prior of U_tr, {a:.2f}, is not feasible: U_tr holds at most about "
            f"{forward.value:.2f} of rows like P. Lower it, or give a range that ends there.",
        )

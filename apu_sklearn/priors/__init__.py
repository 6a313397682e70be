"""Estimating the share of positives in each unlabeled set."""

from dataclasses import dataclass
from typing import Any

from .._linear.held_out import Estimate
from .._utils.compute import one_thread_if_small
from .._utils.docstrings import document
from .._utils.findings import warn_of
from .._utils.types import Prior, Table
from .._validation.arguments import read_fit_input
from ._inference import examine

__all__ = ["estimate_priors"]


@dataclass(frozen=True)
class PriorEstimates:
    """The result of `estimate_priors`."""

    prior_tr: Estimate
    prior_te: Estimate
    negative_shift: str = "none"

    def __str__(self) -> str:
        return (
            "Share of positives, with the range that the data allows\n"
            f"  prior_tr  {self.prior_tr}\n  prior_te  {self.prior_te}\n"
            f"Shift of the negatives: {self.negative_shift}"
        )


@document
@one_thread_if_small
def estimate_priors(
    P: Table,
    U_tr: Table,
    U_te: Table,
    *,
    prior_tr: Prior = "auto",
    prior_te: Prior = "auto",
    groups: Any = None,
    y_tr: Any = None,
    y_te: Any = None,
    random_state: Any = None,
) -> PriorEstimates:
    """Estimate the shares of positives in U_tr and U_te, as the medians of one posterior.

    The estimates are sharp where the classes part and the negatives stay. Where the classes overlap
    or the negatives drift, `prior_tr` leans to 10%, `prior_te` to `prior_tr`, and the intervals
    widen. A new kind of negative beside the old ones looks exactly like more positives.

    Parameters
    ----------
    {raw_sets}
    prior_tr, prior_te : float, (float, float) or "auto", default="auto"
        What you know of each. A number is kept, and an estimate stays within a range.
    {groups}
    {labels}
    {random_state}

    Returns
    -------
    result : object
        Its `prior_tr` and `prior_te` each have a `value`, and the ends `low` and `high` of a 95%
        interval, which without labels also reaches up to all that is like P, or all that grew. Its
        `negative_shift` is ``"none"``, ``"remixed"`` or ``"new"``.

    Warns
    -----
    AssumptionWarning
        If the negatives have moved, P cannot be told from U_tr, or a set seems to lack positives.

    Examples
    --------
    >>> from apu_sklearn.datasets import make_positive_shift
    >>> from apu_sklearn.priors import estimate_priors
    >>> task = make_positive_shift(prior_tr=0.4, prior_te=0.2, random_state=0)
    >>> found = estimate_priors(task.P, task.U_tr, task.U_te, random_state=0)
    >>> round(found.prior_tr.value, 1), round(found.prior_te.value, 1)
    (0.4, 0.2)
    """
    inputs = read_fit_input(P, U_tr, [U_te], groups=groups, y_tr=y_tr, y_te=y_te)
    handling = "The interval of prior_te shows what that leaves open."
    _, estimation, on_input, on_estimation = examine(
        inputs, prior_tr, prior_te, random_state, handling
    )
    warn_of(on_input + on_estimation)
    return PriorEstimates(estimation.source.prior, estimation.target.prior, estimation.shift)

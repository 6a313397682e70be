"""Estimating the share of positives in each unlabeled set."""

from dataclasses import dataclass
from typing import Any

from ._estimates.rates import Estimate
from ._learning.best_bin import estimate
from ._sets.arguments import read_fit_input
from ._utils.checks import check_prior, draw_seed
from ._utils.docstrings import document
from ._utils.typing import Table

__all__ = ["estimate_priors"]


@dataclass(frozen=True)
class PriorEstimates:
    """The result of `estimate_priors`."""

    prior_tr: Estimate
    prior_te: Estimate

    def __str__(self) -> str:
        return (
            "Share of positives, with 95% intervals for sampling error alone\n"
            f"  prior_tr  {self.prior_tr}\n  prior_te  {self.prior_te}"
        )


@document
def estimate_priors(
    P: Table,
    U_tr: Table,
    U_te: Table,
    *,
    prior_tr: float | str = "auto",
    prior_te: float | str = "auto",
    random_state: Any = None,
) -> PriorEstimates:
    """Estimate the shares of positives in U_tr and U_te, by best bin estimation.

    This assumes more than the classifiers do: some region must hold only source positives, and
    some region only negatives. Otherwise `prior_tr` comes out too high and `prior_te` too low, and
    the intervals do not show it. A shift of the negatives looks exactly like more positives.

    Parameters
    ----------
    {sets}
    prior_tr, prior_te : float or "auto", default="auto"
        State one that you know, and only the other is estimated.
    {random_state}

    Returns
    -------
    result : object
        Its `prior_tr` and `prior_te` each have a `value`, kept between 0.01 and 0.99, and the ends
        `low` and `high` of a 95% interval.

    Warns
    -----
    UserWarning
        If P cannot be told from U_tr, or an unlabeled set seems to hold no positives.

    Examples
    --------
    >>> from apu_sklearn.datasets import make_positive_shift
    >>> from apu_sklearn.priors import estimate_priors
    >>> task = make_positive_shift(prior_tr=0.4, prior_te=0.2, random_state=0)
    >>> found = estimate_priors(task.P, task.U_tr, task.U_te, random_state=0)
    >>> round(found.prior_tr.value, 1), round(found.prior_te.value, 1)
    (0.4, 0.2)
    """
    check_prior("prior_tr", prior_tr, auto=True)
    check_prior("prior_te", prior_te, auto=True)
    sets = read_fit_input(P, U_tr, [U_te]).numeric().sets(draw_seed(random_state), 3)
    return PriorEstimates(*estimate(sets, prior_tr, prior_te))

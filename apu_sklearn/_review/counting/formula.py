"""What becomes of a stratum's rows: the formulas of the model that counts the cases.

A row is a case with the chance p, of which the share s is that of a new kind. Known and new kinds
are in the end confirmed at the rates c and c′. The share F₀ of the confirmations comes by the close
of a row's own period, and F by now. Reviews pick among the rows that are open at their close.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..._utils.types import Array
from ..model.laplace import TINY
from .strata import Strata


def share_from_hazard(log_hazard: Array) -> Array:
    """Return ``F = 1 − exp(−H)``, from the logarithm of the cumulative hazard H."""
    return -np.expm1(-np.exp(np.minimum(log_hazard, 5)))


class Predictors(NamedTuple):
    """Each is linear in the parameters. Their last axis runs over the strata."""

    #: The log-odds of p.
    case: Array
    #: The log-odds of c, of the same for cases that a review has found, and what c′ adds to those.
    rate: Array
    reviewed_rate: Array
    new_rate: Array
    #: The log hazards of F₀ and of F.
    at_close: Array
    arrived: Array
    #: What the log-odds of a stratum's reviewed rows exceed those of its others by.
    picked: Array


class Fates(NamedTuple):
    """The chances of the things that a row can be. They sum to 1."""

    harmless: Array
    #: A case that is confirmed by its close, or since then; or will be later; or never will be.
    early: Array
    late: Array
    due: Array
    never: Array

    @property
    def open_chance(self) -> Array:
        """The chance that a row is a case, if it is not confirmed by now."""
        return (self.due + self.never) / (self.due + self.never + self.harmless + TINY)


def _review_share(strata: Strata) -> Array:
    return strata.reviewed / strata.rows.clip(TINY)


def fates(given: Predictors, strata: Strata, is_reviewed: bool = False) -> Fates:
    """Split p by the confirmed chance ``p·((1 − s)·c + s·c′)``, and that by F₀ and F.

    A team may pick by what the scores do not show. So with the share r of a stratum reviewed, those
    rows' log-odds lie ``(1 − r)·picked`` above its own, and the others' ``r·picked`` below.
    """
    p = expit(given.case + (is_reviewed - _review_share(strata)) * given.picked)
    new_share = strata.new_share
    ever = p * (
        (1 - new_share) * expit(given.rate) + new_share * expit(given.rate + given.new_rate)
    )
    arrived = share_from_hazard(given.arrived)
    early = ever * np.minimum(share_from_hazard(given.at_close), arrived)
    return Fates(1 - p, early, ever * arrived - early, ever * (1 - arrived), (p - ever).clip(0))


def observed(strata: Strata) -> tuple[Array, Array]:
    """Return the successes and the trials, (4, n_strata) each, of four binomial outcomes.

    A row is reviewed; a reviewed row is a case; a row that is not reviewed is confirmed; and a
    reviewed case is confirmed.
    """
    successes = [strata.reviewed, strata.cases, strata.confirmed, strata.cases_confirmed]
    trials = [strata.rows, strata.reviewed, strata.open + strata.confirmed, strata.cases]
    return np.array(successes), np.array(trials)


def design_effects(strata: Strata) -> Array:
    """Return the factors (4, n_strata) by which sampling inflates each outcome's variance.

    Where the open rows are counted from one in w, and the share k of the rows with no review is
    confirmed, the odds of that have ``1 + (w − 1)·k`` times the binomial variance. The outcomes of
    the reviewed rows do not depend on that count.
    """
    k = strata.confirmed / (strata.open + strata.confirmed + TINY)
    sampled, exact = 1 + (strata.sampling_weight - 1) * k, np.ones(len(k))
    return np.array([sampled, exact, sampled, exact])


def outcome_chances(given: Predictors, strata: Strata) -> Array:
    """Return the chances (4, n_strata) of the outcomes that `observed` lists.

    q is the share that the reviews took of the rows that were open at their close. A row that is
    not reviewed is confirmed with the chance ``(early + (1 − q)·late) / (1 − q·(1 − early))``.
    """
    fate, own = fates(given, strata), fates(given, strata, is_reviewed=True)
    after_review = fates(given._replace(rate=given.reviewed_rate), strata, is_reviewed=True)
    late = fate.late * (1 - _review_share(strata))
    n_late = strata.confirmed * late / (fate.early + late + TINY)
    q = strata.reviewed / (strata.reviewed + strata.open + n_late + TINY)
    reviewed, open_cases = q * (1 - fate.early), own.late + own.due + own.never
    chances = [
        reviewed,
        open_cases / (1 - own.early + TINY),
        (fate.early + (1 - q) * fate.late) / (1 - reviewed + TINY),
        after_review.late / (open_cases + TINY),
    ]
    return np.clip(chances, 0, 1)

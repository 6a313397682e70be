"""From the loop's state to the plain data of a report."""

from collections.abc import Sequence

import numpy as np

from ..._estimates.rates import Estimate
from ..._sets.labels import UNKNOWN
from ..._utils.blocks import normalised
from ..._utils.typing import Array
from ..._utils.weighted import share_below
from ..data.labels import Ledger
from ..model.kinds import Group
from ..model.likelihood import GROWN, Evidence, Gaussian, log_odds
from ..outputs.counts import earlier_cases
from ..outputs.queue import SETTLING
from .summary import Kind, Period, Trial

# The backtest counts the cases in this top share of each span.
_TOP = 0.1
# The outlook has so many points, up to the number of cases that are missing, or at least 300.
_POINTS, _LEAST_REVIEWS = 60, 300


def periods_of(ledger: Ledger, parameters: Gaussian, cases: Estimate) -> list[Period]:
    """Count every period's rows and cases. `cases` is the last one's."""
    kept = ledger.period >= 0
    marks = kept, ledger.confirmed, ledger.verdicts != UNKNOWN, ledger.found & ~ledger.confirmed
    counts = (np.bincount(ledger.period[kept & m], None, len(ledger.names)).tolist() for m in marks)
    estimates = [*earlier_cases(ledger, parameters), cases]
    return [Period(*fields) for fields in zip(ledger.names, *counts, estimates, strict=True)]


def kinds_of(ledger: Ledger, groups: Sequence[Group], places: Array, chances: Array) -> list[Kind]:
    """Add to each group its verdicts, and the `chances` of the open rows at these `places`."""
    kinds = []
    for group in groups:
        rows = ledger.now[group.places]
        # A confirmation counts as a yes.
        reviewed, positives = int((~ledger.is_open[rows]).sum()), int(ledger.found[rows].sum())
        cases = positives + float(chances[np.isin(places, group.places)].sum())
        # The reviewed rows were the likeliest, and may be a small corner of a harmless group.
        status = "cases" if 2 * positives >= reviewed and 4 * cases >= len(rows) else "harmless"
        status = status if reviewed >= SETTLING else "unreviewed"
        kinds.append(Kind(group.rule, rows, group.expected, reviewed, positives, status, cases))
    return sorted(kinds, key=lambda kind: ("cases", "unreviewed", "harmless").index(kind.status))


def _share_on_top(scores: Array, weights: Array, is_case: Array) -> float:
    """Return the share of the cases in the top of the rows. Ties are shared out evenly."""
    low, high = (share_below(scores[is_case], scores, weights, ties) for ties in (0, 1))
    inside = np.clip((high - (1 - _TOP)) / np.maximum(high - low, 1e-12), 0, 1)
    return float(normalised(weights[is_case]) @ inside)


def trials_of(evidence: Evidence, theta: Array, names: list) -> list[Trial]:
    """Judge the earlier spans' held-out signals by the cases that were confirmed since."""
    model = log_odds(theta, evidence.signals)[0]
    known = evidence.signals[:, :-2] @ theta[1:GROWN]
    trials = []
    for span in range(evidence.span.max()):
        own = evidence.span == span
        is_case, counts, ages = evidence.confirmed[own], evidence.counts[own], evidence.age[own]
        # The very first period had none before it to learn from.
        if is_case.any() and ages.max() < len(names) - 1:
            shares = (_share_on_top(z[own], normalised(counts), is_case) for z in (model, known))
            first, last = names[-1 - ages.max()], names[-1 - ages.min()]
            trials.append(
                Trial(first, last, round(counts @ is_case), next(shares), next(shares), _TOP)
            )
    return trials


def outlook_of(chances: Array) -> dict[str, Array]:
    """Return what reviewing the open rows (n_rows,) in the order of their chances should find."""
    found = np.r_[0, np.cumsum(np.sort(chances)[::-1])]
    most = min(max(found[-1], _LEAST_REVIEWS), len(chances))
    reviews = np.unique(np.r_[np.linspace(0, most, _POINTS + 1), min(100, most)].astype(int))
    return {"reviews": reviews, "cases": found[reviews]}

"""The report's parts in words that a manager can read."""

from collections import Counter

import numpy as np

from ..._estimates.rates import Estimate
from ..._utils.findings import Finding
from .summary import Kind, Period, Summary

# A share of fewer cases is uncertain by more than a seventh.
_FEW_CASES = 10
# Once this share of the confirmations has come, a period's count changes little.
_MOST = 0.9


def count(value: float, noun: str = "") -> str:
    """Write a whole number, with its noun in the right number."""
    return f"{value:,.0f} {noun}{'s' * (bool(noun) and round(value) != 1)}".strip()


def money(value: float) -> str:
    """Write a sum, with its cents if it is small."""
    return f"{value:,.2f}" if 0 < value < 10 else count(value)


def span(estimate: Estimate) -> str:
    """Write the two ends of a count."""
    return f"{count(estimate.low)} to {count(estimate.high)}"


def about(estimate: Estimate, noun: str, then: str = "") -> str:
    """Write a count, and after the words `then` its interval."""
    return f"about {count(estimate.value, noun)}{then} (95% range {span(estimate)})"


def has_finding(report: Summary, *kinds: str) -> bool:
    """Tell whether the checks found any of these."""
    return any(finding.kind in kinds for finding in report.findings)


def name_of(report: Summary, period: Period) -> str:
    """Name a period within a sentence."""
    if not isinstance(period.name, str):
        return f"{report.period} {period.name}"
    is_start = report.period in ("week", "quarter") and period.name.replace("-", "").isdigit()
    return f"the {report.period} from {period.name}" if is_start else period.name


def title(report: Summary) -> str:
    """Name the period, if there is more than one."""
    name = f": {name_of(report, report.periods[-1])}" if len(report.periods) > 1 else ""
    return f"Review report{name}{' (still running)' if report.is_running else ''}"


def status(kind: Kind) -> str:
    """Say what is known of a kind's rows."""
    if kind.status == "cases":
        return "mostly cases" if 2 * kind.cases >= len(kind.rows) else "unusually rich in cases"
    return "mostly harmless" if kind.status == "harmless" else "not reviewed enough to tell"


def news(report: Summary) -> str:
    """Say whether any group of rows is new."""
    if len(report.periods) == 1:
        return f"We cannot tell whether anything is new without an earlier {report.period}."
    if not report.kinds:
        return "No group of rows is clearly new or much grown."
    statuses = Counter(map(status, report.kinds))
    if len(report.kinds) == 1:
        return f"One group of rows is new or much grown, and it is {min(statuses)}."
    parts = [f"{number} {words}" for words, number in statuses.items()]
    said = ", ".join(parts) if len(parts) > 1 else f"each {min(statuses)}"
    return f"There are {len(report.kinds)} new or much grown groups of rows: {said}."


def size(kind: Kind) -> str:
    """Say how much a kind has grown."""
    expected = f"about {count(kind.expected)}" if kind.expected > 0.5 else "none"
    return f"{count(len(kind.rows), 'row')}, against {expected} expected."


def verdicts(kind: Kind) -> str:
    """Say what the reviews made of a kind."""
    said = "None has been reviewed."
    if kind.reviewed:
        said = f"{count(kind.positives, 'case')} among {count(kind.reviewed)} reviewed."
    if kind.earlier[0]:
        said += f" Earlier ones had {count(kind.earlier[1], 'case')} among {kind.earlier[0]:,}."
    if kind.status != "unreviewed" and (more := kind.cases - kind.positives) > 1:
        said += f" Its other rows should hold about {count(more, 'more case')}."
    return said


def outlook(report: Summary) -> str:
    """Say what the next reviews would find."""
    reviews, cases = report.outlook["reviews"], report.outlook["cases"]
    if not reviews[-1]:
        return "No row is left to review."
    n = min(100, reviews[-1])
    said = (
        f"The next {count(n, 'review')} should find about "
        f"{count(np.interp(n, reviews, cases), 'case')}."
    )
    is_rough = has_finding(report, "wide", "saturated", "audit")
    return said + " Take that as a rough guess, since the total is uncertain." * is_rough


def delays(report: Summary) -> str:
    """Say how long the confirmations take to come, if that is known."""
    if not report.delays or not len(ages := report.delays["age"]):
        return ""
    shares, unit = report.delays["share"], report.period
    last = int(np.argmax(shares >= _MOST)) if shares.max() >= _MOST else len(ages) - 1
    parts = [
        f"{shares[i]:.0%} by {count(ages[i], unit)} after that" if i else f"{shares[i]:.0%}"
        for i in dict.fromkeys([0, last])
    ]
    parts[0] = f"About {parts[0]} of the confirmations come by the end of a case's own {unit}"
    return f"{', and '.join(parts)}. The counts allow for those still to come."


def backtest(report: Summary) -> str:
    """Say how well the model would have ranked the cases that were confirmed later."""
    weights = [trial.confirmed for trial in report.backtest]
    if sum(weights) < _FEW_CASES:
        return (
            f"We cannot tell yet. That takes {_FEW_CASES} confirmed cases in {report.period}s "
            "after the first and before this one."
        )
    shares = [(trial.model, trial.known_kinds, trial.chance) for trial in report.backtest]
    model, known, chance = np.average(shares, axis=0, weights=weights)
    return (
        f"Of {count(sum(weights), 'case')} confirmed later, the model had put {model:.0%} in the "
        f"top tenth of their {report.period}'s rows. Without its search for new groups it would "
        f"have put {known:.0%} there, and a random order {chance:.0%}."
    )


def caveat(finding: Finding) -> str:
    """Return a finding in the reader's words."""
    return finding.plain or finding.message

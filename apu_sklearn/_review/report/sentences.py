"""The report in words that a manager can read."""

import numpy as np

from .summary import Kind, Summary

# A share of fewer cases is uncertain by more than a seventh.
_FEW_CASES = 10


def count(value: float, noun: str = "") -> str:
    """Write a whole number, with its noun in the right number."""
    return f"{value:,.0f} {noun}{'s' * (bool(noun) and round(value) != 1)}".strip()


def title(report: Summary) -> str:
    """Name the period, if there is more than one."""
    name = report.periods[-1].name
    if len(report.periods) == 1:
        return "Review report"
    return f"Review report: {name if isinstance(name, str) else f'period {name}'}"


def is_vague(report: Summary) -> bool:
    """Tell whether the number of cases cannot be told."""
    return any(finding.kind == "wide" for finding in report.findings)


def _cases(report: Summary) -> list[str]:
    now = report.periods[-1]
    cases, known = now.cases, now.confirmed + now.found
    span, rows = f"{count(cases.low)} to {count(cases.high)}", count(now.rows, "row")
    missed = f"{count(cases.low - known)} to {count(cases.high - known)}"
    total = f"This period has about {count(cases.value, 'case')} in {rows} (likely {span})."
    left = f"That leaves about {count(cases.value - known)} missed so far (likely {missed})."
    if is_vague(report):
        total = f"We cannot tell closely how many cases this period has: {span}, in {rows}."
        left = f"That leaves {missed} missed so far."
    found = "No row has been reviewed yet"
    if now.reviewed:
        found = f"{count(now.reviewed, 'review')} found {count(now.found, 'case')}"
    if now.confirmed:
        found += f"; {count(now.confirmed, 'case')} got confirmed from outside"
    said = [total, f"{found}.", left]
    if audit := report.audited_cases:
        said.append(
            f"The random audit alone gives {count(audit.low)} to {count(audit.high)} cases."
        )
    return said


def _news(report: Summary) -> str:
    if len(report.periods) == 1:
        return "We cannot tell whether anything is new: there is no earlier period to compare with."
    if not report.kinds:
        return "No group of rows is clearly new or much grown."
    statuses = [kind.status for kind in report.kinds]
    meanings = {
        "cases": "mostly cases",
        "harmless": "mostly harmless",
        "unreviewed": "not reviewed enough to tell",
    }
    if len(statuses) == 1:
        return f"One group of rows is new or much grown, and it is {meanings[statuses[0]]}."
    parts = [f"{statuses.count(key)} {words}" for key, words in meanings.items() if key in statuses]
    said = ", ".join(parts) if len(parts) > 1 else f"each {meanings[statuses[0]]}"
    return f"There are {len(statuses)} new or much grown groups of rows: {said}."


def headline(report: Summary) -> list[str]:
    """Say how many cases there are, how many were found and missed, and whether any are new."""
    return [*_cases(report), _news(report)]


def size(kind: Kind) -> str:
    """Say how much a kind has grown."""
    expected = f"about {count(kind.expected)}" if kind.expected > 0.5 else "none"
    return f"{count(len(kind.rows), 'row')}, against {expected} expected."


def verdicts(kind: Kind) -> str:
    """Say what the reviews made of a kind."""
    if not kind.reviewed:
        return "None has been reviewed."
    said = f"{count(kind.positives, 'case')} among {count(kind.reviewed)} reviewed"
    is_more = kind.status != "unreviewed" and kind.cases > kind.positives + 1
    return said + f"; about {count(kind.cases)} in all" * is_more + "."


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
    return said + " Take that as a rough guess, since the total is uncertain." * is_vague(report)


def backtest(report: Summary) -> str:
    """Say how well the model would have ranked the cases that were confirmed later."""
    weights = [trial.confirmed for trial in report.backtest]
    if sum(weights) < _FEW_CASES:
        return (
            f"We cannot tell yet. That takes {_FEW_CASES} confirmed cases in periods after the "
            "first and before this one."
        )
    shares = [(trial.model, trial.known_kinds, trial.chance) for trial in report.backtest]
    model, known, chance = np.average(shares, axis=0, weights=weights)
    return (
        f"Of {count(sum(weights), 'case')} confirmed later, the model had put {model:.0%} in the "
        f"top tenth of their period. Going by the known kinds of case alone puts {known:.0%} "
        f"there, and chance {chance:.0%}."
    )


def as_text(report: Summary) -> str:
    """Return the report without its charts and its queue."""
    kinds = [f"- {kind.rule}: {size(kind)} {verdicts(kind)}" for kind in report.kinds]
    findings = [f"- {finding}" for finding in report.findings]
    lines = [title(report), *headline(report), *kinds, outlook(report)]
    lines += [
        f"Track record: {backtest(report)}",
        *["To keep in mind:"] * bool(findings),
        *findings,
    ]
    return "\n".join(lines)

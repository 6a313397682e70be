"""The report's parts in words that a manager can read."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple
from typing import NamedTuple

import numpy as np

from ..._explain.words import name_in_words
from ..._linear.held_out import Estimate
from ..._utils.findings import Finding
from ..outputs.counts import LOOKS_BACK
from .checks import lie_apart
from .summary import Kind, Period, Summary

# A share of fewer cases is uncertain by more than a seventh.
_FEW_CASES = 10
# Once this share of the confirmations has come, a period's count changes little.
_MOST = 0.9
# A change by this factor matters. "No clear change" must rule it out, and an audit that moves the
# count by as much does not agree with it.
_LARGE = 1.5
# An audit with a smaller share of its answers may lack the rows that were hard to judge.
_ANSWERED = 0.9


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
    return f"{said} Take that as a rough guess, since the total is uncertain." if is_rough else said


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


class Trend(NamedTuple):
    """Where the share of cases is going."""

    #: "worse", "better" or "unclear".
    direction: str
    verdict: str
    evidence: str = ""


def _overruling_audit(report: Summary) -> Estimate | None:
    """Return the last period's audit, if it contradicts the model."""
    audit = report.audited_cases
    is_clash = audit and (
        has_finding(report, "audit") or lie_apart(audit, report.periods[-1].cases)
    )
    return audit if is_clash else None


def warning(report: Summary) -> str:
    """Say that the audit contradicts the model, if it does."""
    if not _overruling_audit(report):
        return ""
    return (
        "The random audit contradicts the model. The count below follows the audit, which rests "
        "only on reviews of rows drawn by lot."
    )


def _share(periods: Sequence[Period], is_audited: bool) -> Estimate | None:
    """Return these periods' cases as a share of their rows. Their errors are largely common."""
    counts = [period.audited_cases if is_audited else period.cases for period in periods]
    ends = [(cases.value, cases.low, cases.high) for cases in counts if cases]
    if len(ends) < len(periods):
        return None
    return Estimate(*np.sum(ends, axis=0) / max(sum(period.rows for period in periods), 1))


def _percents(*shares: float) -> list[str]:
    """Write shares with two digits of the larger one, or more if that tells them apart."""
    least = max(-1 - int(np.floor(np.log10(max(*shares, 1e-6)))), 0)
    forms = [[f"{share:.{digits}%}" for share in shares] for digits in (least, least + 1)]
    return next((form for form in forms if len(set(form)) > 1), forms[0])


def trend(report: Summary) -> Trend:
    """Judge the ratio of the share of cases to that of the period before, or else of several.

    A share, unlike a count, is not lowered by a period that is still running.
    """
    (*earlier, last), unit = report.periods, report.period
    unknown = "We cannot tell whether things are getting better or worse."
    if not earlier:
        return Trend("unclear", unknown, f"There is no earlier {unit} to compare with.")
    # A model that is wrong now was probably wrong before, so an audit is held against audits.
    audit, is_saturated = _overruling_audit(report), has_finding(report, "saturated")
    now = Estimate(*np.divide(astuple(_total(report)), max(last.rows, 1)))
    looks: list[tuple[str, float, float]] = []
    for periods in (earlier[-n:] for n in LOOKS_BACK):
        if (before := _share(periods, bool(audit))) is None:
            continue
        when, verb = name_of(report, periods[0]), "are getting"
        if len(periods) > 1:
            when, verb = f"the {count(len(periods), unit)} before", "have got"
        today, then = _percents(now.value, before.value)
        said = f"About {today} of rows are cases, against {then} in {when}"
        low, high = now.low / max(before.high, 1e-9), now.high / max(before.low, 1e-9)
        if not audit and (change := (report.changes or {}).get(len(periods))):
            low, high = change.low, change.high
        if low > 1:
            return Trend("worse", f"Things {verb} worse.", f"{said}.")
        # Where nearly every review finds a case, the count may be far too low.
        if high < 1 and not is_saturated and not any(look[2] >= _LARGE for look in looks):
            return Trend("better", f"Things {verb} better.", f"{said}.")
        looks.append((said, low, high))
    if not looks:
        said = f"The {unit} before had no audit to compare with. One each {unit} would settle it."
        return Trend("unclear", unknown, said)
    said, low, high = looks[0]
    if low > 1 / _LARGE and high < _LARGE and not is_saturated:
        return Trend(
            "unclear", "There is no clear change.", f"{said}; a rise by half is ruled out."
        )
    if high < 100:
        said += f", but it may be {low:.1f} to {high:.1f} times as much"
    remedy = f"more reviews, the confirmations still to come, or a random audit in each {unit}"
    return Trend("unclear", unknown, f"{said}. What would settle it: {remedy}.")


def _total(report: Summary) -> Estimate:
    """Return the last period's one count. A saved report's may not have taken in its audit."""
    cases, audit = report.periods[-1].cases, report.audited_cases
    return audit if audit and lie_apart(audit, cases) else cases


def _count(report: Summary) -> list[str]:
    """Say how many cases the period has, and how many of them were found and missed."""
    now, cases = report.periods[-1], _total(report)
    rows = count(now.rows, "row") + (" so far" if report.is_running else "")
    known = now.confirmed + now.found - now.both
    missed = Estimate(*(max(end - known, 0) for end in astuple(cases)))
    total = f"This {report.period} has {about(cases, 'case', f' in {rows}')}."
    left = about(missed, "", " missed so far")
    if has_finding(report, "wide") and not _overruling_audit(report):
        total = f"We cannot tell closely how many cases this {report.period} has"
        total, left = f"{total}: {span(cases)}, in {rows}.", f"{span(missed)} missed so far"
    found = "No row has been reviewed yet"
    if now.reviewed:
        found = f"{count(now.reviewed, 'review')} found {count(now.found, 'case')}"
    if now.confirmed:
        found += f"; {count(now.confirmed, 'case')} got confirmed from outside"
    if now.both:
        found += f", {count(now.both)} of them among those"
    return [total, f"{found}.", f"That leaves {left}."]


def _audit(report: Summary) -> str:
    """Say how far an audit bears the count out."""
    (n_answered, n_drawn), audit = report.audit_progress, report.audited_cases
    if n_answered < _ANSWERED * n_drawn:
        return f"The random audit has only {n_answered:,} of its {n_drawn:,} answers: finish it."
    if not audit or _overruling_audit(report):
        return ""
    said, cases = "A random audit checks the total by reviews of rows drawn by lot.", _total(report)
    model = report.unaudited_cases or cases
    if not 1 / _LARGE < (cases.value + 1) / (model.value + 1) < _LARGE:
        return f"{said} It has {'raised' if cases.value > model.value else 'lowered'} it a lot."
    if model.low <= audit.value <= model.high:
        return f"{said} It agrees, with {about(audit, 'case')}."
    return f"{said} It allows {span(audit)}, and is too small to confirm or refute the total."


def figures(report: Summary) -> list[str]:
    """Say how many cases there are, and how sure that is."""
    said = _count(report)
    if has_finding(report, "saturated"):
        said.append("Nearly every review found a case, so there may be many more than we count.")
    return [*said, *filter(None, [_audit(report)])]


def stake(report: Summary) -> str:
    """Say what the missed cases are worth, if the rows have a value."""
    if (missed := report.missed_value) is None:
        return ""
    column, ends = (
        name_in_words(report.value_column),
        f"{money(missed.low)} to {money(missed.high)}",
    )
    said = f"the missed cases add up to about {money(missed.value)} in {column} (95% range {ends})"
    if has_finding(report, "wide"):
        said = f"we cannot tell closely, but the missed cases may add up to {ends} in {column}"
    if len(report.periods) == 1 and not report.audited_cases:
        said = (
            f"with no earlier {report.period} or audit, we cannot tell the missed cases' {column}"
        )
    if report.found_value is not None:
        said += f". Those found add up to {money(report.found_value)}"
    doubt = " The audit puts that in doubt too." if _overruling_audit(report) else ""
    return f"At stake: {said}.{doubt}"


def next_step(kind: Kind) -> str:
    """Say what to do about a kind, in words that its rule can follow."""
    more = count(kind.to_review) if kind.to_review else "a few"
    if kind.status == "unreviewed":
        return f"Review {more}{' more' * bool(kind.reviewed)} of these, to tell if they are cases"
    if kind.status == "harmless":
        return "Leave these, which are mostly harmless"
    if kind.to_review:
        return f"Review {more} more of these, which are {status(kind)}"
    return f"Look into what lies behind these, which are {status(kind)}"


def other_steps(report: Summary) -> list[str]:
    """Say what to do about the period as a whole."""
    if not report.outlook["reviews"][-1]:
        return [outlook(report)]
    steps = [f"Work down the queue. {outlook(report)}"]
    if has_finding(report, "wide", "saturated") and not report.audited_cases:
        steps.append("Review a random sample of rows too, to make the count surer.")
    return steps

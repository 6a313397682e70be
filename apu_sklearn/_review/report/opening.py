"""How a report opens: whether things are getting worse, what is at stake, and what to do."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._estimates.rates import Estimate
from ..._explain.words import name_in_words
from .checks import lie_apart
from .sentences import about, count, has_finding, money, name_of, outlook, span
from .summary import Kind, Period, Summary

# The numbers of earlier periods to compare with, in turn. A slow change shows only against many.
_LOOKS_BACK = (1, 6, 24)
# Estimates further apart than this share would belie the words "no clear change".
_CLOSE = 0.25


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
    if not (audit := _overruling_audit(report)):
        return ""
    return (
        "The random audit contradicts the model. Go by the audit, which rests only on reviews of "
        f"rows drawn by lot: this {report.period} has {about(audit, 'case')}."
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
    """Compare the share of cases with the period before, or else with several.

    A share, unlike a count, is not lowered by a period that is still running.
    """
    *earlier, last = report.periods
    unknown = "We cannot tell whether things are getting better or worse."
    if not earlier:
        return Trend("unclear", unknown, f"There is no earlier {report.period} to compare with.")
    # A model that is wrong now was probably wrong before, so an audit is held against audits.
    audit = _overruling_audit(report)
    cases = audit or last.cases
    now = Estimate(*np.divide([cases.value, cases.low, cases.high], max(last.rows, 1)))
    said, is_close = [], []
    for periods in (earlier[-n:] for n in _LOOKS_BACK):
        if (before := _share(periods, bool(audit))) is None:
            continue
        when, verb = name_of(report, periods[0]), "are getting"
        if len(periods) > 1:
            when, verb = f"the {count(len(periods), report.period)} before", "have got"
        today, then = _percents(now.value, before.value)
        said.append(f"About {today} of rows are cases, against {then} in {when}")
        is_close.append(abs(now.value - before.value) <= _CLOSE * before.value)
        if now.low > before.high:
            return Trend("worse", f"Things {verb} worse.", f"{said[-1]}.")
        # Where nearly every review finds a case, the count may be far too low.
        if now.high < before.low and not has_finding(report, "saturated"):
            return Trend("better", f"Things {verb} better.", f"{said[-1]}.")
    if not said:
        return Trend(
            "unclear", unknown, f"The {report.period} before had no audit to compare with."
        )
    is_vague = has_finding(report, "wide", "saturated") or not is_close[0]
    verdict = unknown if is_vague else "There is no clear change."
    return Trend("unclear", verdict, f"{said[0]}; the counts are too unsure to tell these apart.")


def _count(report: Summary) -> list[str]:
    """Say how many cases the period has, and how many of them were found and missed."""
    now, audit = report.periods[-1], _overruling_audit(report)
    cases, known, rows = now.cases, now.confirmed + now.found, count(now.rows, "row")
    total = f"This {report.period} has {about(cases, 'case', f' in {rows}')}."
    if audit and lie_apart(audit, cases):
        total, cases = f"The model alone counts {about(cases, 'case', f' in {rows}')}.", audit
    missed = Estimate(*(max(end - known, 0) for end in (cases.value, cases.low, cases.high)))
    left = f"{'By the audit, that' if cases is audit else 'That'} leaves "
    if has_finding(report, "wide") and not audit:
        total = (
            f"We cannot tell closely how many cases this {report.period} has: {span(cases)}, "
            f"in {rows}."
        )
        left += f"{span(missed)} missed so far."
    else:
        left += f"{about(missed, '', ' missed so far')}."
    found = "No row has been reviewed yet"
    if now.reviewed:
        found = f"{count(now.reviewed, 'review')} found {count(now.found, 'case')}"
    if now.confirmed:
        found += f"; {count(now.confirmed, 'case')} got confirmed from outside"
    return [total, f"{found}.", left]


def figures(report: Summary) -> list[str]:
    """Say how many cases there are, and how sure that is."""
    said = _count(report)
    if has_finding(report, "saturated"):
        said.append("Nearly every review found a case, so there may be many more than we count.")
    if report.audited_cases and not _overruling_audit(report):
        said.append(
            "A random audit checks the total by reviews of rows drawn by lot. It agrees, with "
            f"{about(report.audited_cases, 'case')}."
        )
    return said


def stake(report: Summary) -> str:
    """Say what the missed cases are worth, if the rows have a value."""
    if (missed := report.missed_value) is None:
        return ""
    said = (
        f"At stake: the missed cases add up to about {money(missed.value)} in "
        f"{name_in_words(report.value_column)} (95% range {money(missed.low)} to "
        f"{money(missed.high)})"
    )
    if report.found_value is not None:
        said += f", and those found to {money(report.found_value)}"
    return f"{said}." + " The audit puts that in doubt too." * bool(_overruling_audit(report))


def next_step(kind: Kind) -> str:
    """Say what to do about a kind, in words that its rule can follow."""
    more = count(kind.to_review) if kind.to_review else "a few"
    if kind.status == "unreviewed":
        return f"Review {more}{' more' * bool(kind.reviewed)} of these, to tell if they are cases"
    if kind.status == "harmless":
        return "Leave these, which are mostly harmless"
    if kind.to_review:
        return f"Review {more} more of these, which are mostly cases"
    return "Look into what lies behind these, which are mostly cases"


def other_steps(report: Summary) -> list[str]:
    """Say what to do about the period as a whole."""
    if not report.outlook["reviews"][-1]:
        return [outlook(report)]
    steps = [f"Work down the queue. {outlook(report)}"]
    if has_finding(report, "wide", "saturated") and not report.audited_cases:
        steps.append("Review a random sample of rows too, to make the count surer.")
    return steps

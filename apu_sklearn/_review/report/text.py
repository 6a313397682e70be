"""The report as plain text."""

from . import opening, sentences
from .summary import Summary


def as_text(report: Summary) -> str:
    """Return the report without its charts, its tables and its queue."""
    trend = opening.trend(report)
    lines = [
        sentences.title(report),
        opening.warning(report),
        f"{trend.verdict} {trend.evidence}",
        *opening.figures(report),
        opening.stake(report),
        sentences.news(report),
        *(
            f"- {kind.rule}: {sentences.size(kind)} {sentences.verdicts(kind)} "
            f"{opening.next_step(kind)}."
            for kind in report.kinds
        ),
        *opening.other_steps(report),
        sentences.delays(report),
        f"Track record: {sentences.backtest(report)}",
        "To keep in mind:" * bool(report.findings),
        *(f"- {sentences.caveat(finding)}" for finding in report.findings),
    ]
    return "\n".join(filter(None, lines))

"""The object that `ReviewClassifier.report` returns, as plain text and as one HTML file."""

import shutil
from dataclasses import replace
from os import PathLike
from pathlib import Path
from uuid import uuid4

from . import charts, sentences
from .summary import Summary

# More bars than this would be hairlines on a phone.
_PERIODS = 60


def render(report: Summary, template: str) -> str:
    """Fill one of the templates."""
    try:
        import jinja2
    except ImportError as error:
        raise ImportError(
            'The page needs jinja2: install the report extra, with pip install ".[report]" in a '
            "clone. str(report) works without it."
        ) from error
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "whole": sentences.count,
        "money": sentences.money,
        "percent": "{:.0%}".format,
    }
    *earlier, now = report.periods[-_PERIODS:]
    periods = [*earlier, replace(now, audited_cases=report.audited_cases)]
    return environment.get_template(template).render(
        report=report, periods=periods, say=sentences, charts=charts
    )


def write(path: str | PathLike[str], html: str) -> None:
    """Put a page in place only once it is whole, so that a failed write keeps the one before."""
    target = Path(path)
    if target.exists() and not target.is_file():
        # A pipe or a device must not be replaced.
        target.write_text(html, encoding="utf-8")
        return
    target = target.resolve()
    draft = target.with_name(f".{uuid4().hex}.html")
    try:
        draft.write_text(html, encoding="utf-8")
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def as_text(report: Summary) -> str:
    """Return the report without its charts, its tables and its queue."""
    trend = sentences.trend(report)
    lines = [
        sentences.title(report),
        sentences.warning(report),
        f"{trend.verdict} {trend.evidence}",
        *sentences.figures(report),
        sentences.stake(report),
        sentences.news(report),
        *(
            f"- {kind.rule}: {sentences.size(kind)} {sentences.verdicts(kind)} "
            f"{sentences.next_step(kind)}."
            for kind in report.kinds
        ),
        *sentences.other_steps(report),
        sentences.delays(report),
        f"Track record: {sentences.backtest(report)}",
        "To keep in mind:" if report.findings else "",
        *(f"- {sentences.caveat(finding)}" for finding in report.findings),
    ]
    return "\n".join(filter(None, lines))


class Report(Summary):
    """What :meth:`ReviewClassifier.report` returns: data that shows itself in words or as a page.

    Examples
    --------
    >>> from apu_sklearn import Report
    >>> def rules_to_act_on(report: Report) -> list[str]:
    ...     return [kind.rule for kind in report.kinds if kind.status == "cases"]
    """

    def to_html(self, path: str | PathLike[str] | None = None) -> str:
        """Return the page, and write it to `path` if one is given. It needs the `report` extra."""
        html = render(self, "page.html")
        if path is not None:
            write(path, html)
        return html

    def _repr_html_(self) -> str | None:
        try:
            return render(self, "notebook.html")
        except ImportError:
            # The notebook then shows the text.
            return None

    def __str__(self) -> str:
        return as_text(self)

    __repr__ = __str__

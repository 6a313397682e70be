"""The report as one HTML file, with no script and nothing to load."""

import shutil
from dataclasses import replace
from os import PathLike
from pathlib import Path
from uuid import uuid4

from . import charts, opening, sentences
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
        report=report, periods=periods, say=sentences, opening=opening, charts=charts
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

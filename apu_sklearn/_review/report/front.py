"""The object that `ReviewClassifier.report` returns."""

from os import PathLike

from . import page
from .summary import Summary
from .text import as_text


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
        html = page.render(self, "page.html")
        if path is not None:
            page.write(path, html)
        return html

    def _repr_html_(self) -> str | None:
        try:
            return page.render(self, "notebook.html")
        except ImportError:
            # The notebook then shows the text.
            return None

    def __str__(self) -> str:
        return as_text(self)

    __repr__ = __str__

"""The object that `ReviewClassifier.report` returns."""

from os import PathLike
from pathlib import Path

from . import page, sentences
from .summary import Summary


class Report(Summary):
    """A summary that can show itself, in words or as a page."""

    def to_html(self, path: str | PathLike[str] | None = None) -> str:
        """Return the page, and write it to `path` if one is given. It needs the `report` extra."""
        html = page.render(self, "page.html")
        if path is not None:
            Path(path).write_text(html, encoding="utf-8")
        return html

    def _repr_html_(self) -> str | None:
        try:
            return page.render(self, "notebook.html")
        except ImportError:
            # The notebook then shows the text.
            return None

    def __str__(self) -> str:
        return sentences.as_text(self)

    __repr__ = __str__

"""Sphinx settings."""

from typing import Any

import apu_sklearn

project = "apu_sklearn"
release = apu_sklearn.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]
exclude_patterns = ["_build"]
myst_heading_anchors = 3
html_show_copyright = False
html_theme_options = {"page_width": "1100px"}
autodoc_default_options = {"members": True, "inherited-members": True}
autodoc_typehints = "none"
numpydoc_show_class_members = False


def _skip(app: Any, what: str, name: str, member: Any, skip: bool, options: Any) -> bool | None:
    """Leave scikit-learn's own methods to its manual."""
    is_ours = (getattr(member, "__module__", None) or "").startswith("apu_sklearn")
    return None if is_ours else True


def setup(app: Any) -> None:
    """Register the filter of members."""
    app.connect("autodoc-skip-member", _skip)

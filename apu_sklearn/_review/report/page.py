"""The report as one HTML file, with no script and nothing to load."""

from . import sentences
from .summary import Summary


def render(report: Summary, template: str) -> str:
    """Fill one of the templates."""
    try:
        import jinja2

        from . import charts
    except ImportError as error:
        raise ImportError(
            "The page needs jinja2 and matplotlib: install the report extra, with pip install "
            '".[report]" in a clone. str(report) works without them.'
        ) from error
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"whole": sentences.count, "percent": "{:.0%}".format}
    return environment.get_template(template).render(report=report, say=sentences, charts=charts)

"""How one column is encoded, once that has been learnt."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context

from .._utils.compute import dense
from .._utils.findings import warn
from .._utils.types import Array, Matrix
from ..exceptions import AssumptionWarning
from ._categories import Levels, Ranks, Ratios, recoding_warning
from ._cells import DAY
from ._columns import Column
from ._dates import other_clock, place_of_year, some_moments, zone_warning
from ._outputs import Output
from ._styles import Style, read
from ._text import documents_of

_PARTS = {
    "number": ("number",),
    "date": ("days", "weekday", "hour"),
    "calendar": ("weekday", "hour"),
}


def measures_of(values: Array, kind: str) -> Array:
    """Return numbers as one column, or the seconds of dates as their parts."""
    if kind == "number":
        return values[:, None]
    # 1 January 1970 was a Thursday.
    parts = values / DAY, (values // DAY + 3) % 7, values % DAY / 3600
    return np.column_stack(parts[kind == "calendar" :])


def lost_cells(cells: list[Any], style: Style) -> str:
    """Say that some cells do not fit a column, in words that follow its name."""
    return (
        f"holds {', '.join(map(repr, cells[:3]))}{' and others' * (len(cells) > 3)} among its "
        f"{style.kind}s. Such cells count as gaps: write them like the rest, or leave them empty."
    )


def _warnings_of_dates(column: Column, style: Style) -> list[str]:
    """Say where new rows' dates may not be read as the fit's were."""
    if column.cells is None:
        is_alike = (column.zone is None) == (style.zone is None) or column.gaps.all()
        return [] if is_alike else [other_clock("has", style.zone)]
    warnings = [zone_warning(some_moments(column.cells, style.spelling, 1), style.zone)]
    if not style.spelling and place_of_year(column.cells)[1]:
        warnings.append(
            "holds dates that may have their year first or last, which fit could not infer. They "
            "are read with it last: write years in four digits."
        )
    return list(filter(None, warnings))


def _warn_of(column: Column, name: str, warning: str) -> None:
    warn(f"Column {column.name!r} of {name} {warning}", AssumptionWarning)


@dataclass(frozen=True, eq=False)
class Step:
    """What a fit has inferred for one column. Saved models name its fields."""

    kind: str
    #: None for numbers or dates of which the fit saw none, so that no model can use them.
    style: Style | None = None
    #: One for each measure. If the fit saw missing values, they get a mark.
    medians: Array | None = None
    has_gaps: bool = False
    levels: Levels | None = None
    #: scikit-learn's pipeline from documents to topics.
    topics: Any = None
    ratios: Ratios | None = None
    ranks: Ranks | None = None

    def read(self, column: Column, name: str) -> Array:
        """Return new rows' numbers, or the seconds of their dates, with NaN for a missing value."""
        if (style := self.style) is None:
            return np.full(len(column.values), np.nan)
        if column.cells is None and column.declared != style.kind and not column.gaps.all():
            raise ValueError(
                f"Column {column.name!r} of {name} holds {column.declared}s, but held "
                f"{style.kind}s during fit. Convert it to the same type."
            )
        values, misfits, strays = read(column, style)
        if strays and not style.has_strays:
            raise ValueError(
                f"Column {column.name!r} of {name} holds text such as {strays[0]!r}, but held "
                f"{style.kind}s during fit. Correct such cells, or leave them empty."
            )
        if misfits:
            _warn_of(column, name, lost_cells(misfits, style))
        for warning in _warnings_of_dates(column, style) if style.kind == "date" else ():
            _warn_of(column, name, warning)
        return values

    def check_words(self, column: Column, name: str) -> None:
        """Warn if new rows hold codes for the fit's categories or text, and so match none."""
        warning = ""
        if self.levels is not None and column.declared != "date":
            known = (
                {**self.levels.lookup, **self.ranks.lookup} if self.ranks else self.levels.lookup
            )
            warning = recoding_warning(column, self.levels.words, known)
        elif (self.levels or self.topics) and column.cells is None and not column.gaps.all():
            held = "text" if self.topics else "categories"
            warning = f"holds {column.declared}s, but held {held} during fit. Pass the same type."
        if warning:
            _warn_of(column, name, warning)

    def measures(self, values: Array) -> list[Array]:
        """Return what `read` gave with the medians imputed, and the missing indicators."""
        assert self.medians is not None
        measures = measures_of(values, self.kind)
        gaps = ~np.isfinite(measures)
        return [np.where(gaps, self.medians, measures), gaps[:, : gaps.shape[1] * self.has_gaps]]

    def topics_of(self, documents: Any) -> Array:
        """Return (n_documents, n_topics), whatever output the user has configured."""
        with config_context(transform_output="default"):
            return dense(self.topics.transform(documents))

    def word_counts(self, column: Column) -> tuple[Matrix, Array]:
        """Return the weights (n_samples, n_words) of a text's words, and the words."""
        words = self.topics[0]
        return words.transform(documents_of(column)).tocsc(), words.get_feature_names_out()

    def known_words(self, column: Column) -> list[list[str]]:
        """Return those words of each row's text that have a part in the topics."""
        documents = map(self.topics[0].build_analyzer(), documents_of(column))
        known = self.topics[0].vocabulary_
        return [[word for word in document if word in known] for document in documents]

    def outputs(self, j: int) -> Iterator[Output]:
        """Describe the outputs of this step for the column j."""
        for part in _PARTS.get(self.kind, ()):
            yield Output(j, part, suffix := "" if part == "number" else f"_{part}")
            if self.has_gaps:
                yield Output(j, "gap", f"{suffix}_missing")
        if self.levels is not None:
            for word, spelling in zip(self.levels.words, self.levels.spellings, strict=True):
                yield Output(j, "level", f"_{word or 'missing'}", spelling)
            if self.levels.has_rare:
                yield Output(j, "rare", "_infrequent")
        if self.ranks is not None:
            yield Output(j, "rank", "_rank")
        if self.topics is not None:
            yield from (Output(j, "topic", f"_topic{i}") for i in range(self.topics_of([""]).size))
        if self.ratios is not None:
            yield from (Output(j, "ratio", f"_{name}") for name in self.ratios.names)

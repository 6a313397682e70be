"""Reading the sampled rows' cells once, for all the models that a fit makes of them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from ..._utils.findings import RANKING, Finding
from ..._utils.types import Array, Matrix, Table
from ..._validation.tables import as_matrix
from ...preprocessing._categories import LOST_DIGITS, MOST_LEVELS, has_lost_digits
from ...preprocessing._columns import Column, columns_of
from ...preprocessing._kinds import reading_of
from ...preprocessing._steps import lost_cells
from ...preprocessing._styles import Style, read
from .keys import joint_keys, keys_of

#: What a parsed column declares if it is no feature, as an entity's many names are not.
NAMES = "names"


def take_cells(cells: list[Column] | Matrix, rows: Array) -> list[Column] | Matrix:
    """Return some rows of a list of columns, or of a sparse matrix."""
    return cells[rows] if sparse.issparse(cells) else [column.take(rows) for column in cells]


@dataclass(frozen=True)
class Cells:
    """A table's columns as the user typed them, and with their numbers and dates parsed.

    For a sparse table, both are the matrix.
    """

    typed: list[Column] | Matrix
    parsed: list[Column] | Matrix
    #: How each column spells its numbers or dates, if it holds such.
    styles: list[Style | None]
    findings: list[Finding]
    #: The positions of the columns that give the confirmations away, and that no model may see.
    hidden: Collection[int] = ()

    def take(self, rows: Array) -> "Cells":
        """Return some of the rows."""
        return replace(
            self, typed=take_cells(self.typed, rows), parsed=take_cells(self.parsed, rows)
        )

    def row_keys(self) -> Array:
        """Return a hash of each row, which does not depend on how its cells are spelt."""
        if not isinstance(self.parsed, list):
            factors = np.random.default_rng(0).random(self.parsed.shape[1])
            return (self.parsed @ factors).view(np.int64)
        # Adding 0 turns −0 into 0, and all gaps get one pattern of bits.
        keys = (
            keys_of(column)
            if column.cells
            else np.where(column.gaps, np.nan, column.values + 0.0).view(np.int64)
            for j, column in enumerate(self.parsed)
            if j not in self.hidden
        )
        return joint_keys(*keys)


def _sorted_cells(column: Column) -> Column:
    """List a column's distinct cells in an order that does not depend on that of the rows."""
    if column.cells is None or column.spellings is None:
        return column
    order = sorted(range(len(column.cells)), key=list(map(str, column.cells)).__getitem__)
    cells, spellings = ([each[i] for i in order] for each in (column.cells, column.spellings))
    return replace(
        column, values=np.argsort(order)[column.values], cells=cells, spellings=spellings
    )


def _parse(column: Column) -> tuple[Column, Style | None, list[str]]:
    """Return a column as numbers if it holds numbers or dates, its style, and any warnings."""
    kind, style, warning = reading_of(column)
    if style is None:
        return _sorted_cells(column.as_cells()), None, []
    numbers, misfits, strays = read(column, style)
    lost = lost_cells([*strays, *misfits], style) if strays or misfits else ""
    return Column(column.name, numbers, None, kind), style, list(filter(None, (warning, lost)))


def _as_names(column: Column) -> tuple[Column, None, list[str]]:
    """Return an entity's column as a category if it has few values.

    Of many names only the histories are used, and a number for each keeps their rows apart.
    """
    keys, warnings = keys_of(column), [LOST_DIGITS] if has_lost_digits(column) else []
    if len(np.unique(keys)) > MOST_LEVELS:
        return Column(column.name, (keys % 2**52).astype(float), None, NAMES), None, warnings
    return replace(_sorted_cells(column.as_cells()), declared="category"), None, warnings


def _giveaway_finding(name: Any, is_hidden: bool) -> Finding:
    said = (
        f"Column {name!r} alone tells which rows are confirmed, as if it were filled in afterwards"
    )
    effect = "so it is left out" if is_hidden else "so the model will find hardly any other case"
    return Finding(
        "leak",
        f"{said}, {effect}. Drop it from X, or give it the values that it had before.",
        columns=(name,),
        plain=f"{said}, {effect}.",
    )


def read_cells(
    table: Table, entities: Collection[int], gives_away: Callable[[Column], bool], may_hide: bool
) -> Cells:
    """Split a table into columns. Those of the `entities` are names, whatever they look like.

    With `may_hide`, those that give the confirmations away are hidden, unless no other is left.
    """
    if sparse.issparse(table):
        X = as_matrix(table, "X")
        return Cells(X, X, [], [])
    typed = columns_of(table, "X")
    giveaways = [j for j, column in enumerate(typed) if j not in entities and gives_away(column)]
    hidden = giveaways if may_hide and len(giveaways) < len(typed) else []
    findings = [_giveaway_finding(typed[j].name, j in hidden) for j in giveaways]
    parsed: list[Column] = []
    styles: list[Style | None] = []
    for j, column in enumerate(typed):
        if j in hidden:
            parsed.append(Column(column.name, np.zeros(len(column.values)), None, NAMES))
            styles.append(None)
            continue
        own, style, warnings = _as_names(column) if j in entities else _parse(column)
        parsed.append(own)
        styles.append(style)
        for warning in warnings:
            message = f"Column {column.name!r} {warning}"
            findings.append(Finding("stray_cells", message, RANKING, (column.name,)))
    return Cells(typed, parsed, styles, findings, hidden)

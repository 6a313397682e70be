"""A table's fitted steps: all that the classifiers and the reasons use of a `TableEncoder`."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context

from .._utils.compute import dense
from .._utils.types import Array, Matrix, Table
from .._validation.tables import (
    as_matrix,
    is_finite,
    is_frame,
    is_plain,
    is_sparse,
    is_sparse_frame,
)
from ._columns import Column, columns_of
from ._fitting import Fitting
from ._outputs import Output
from ._steps import Step
from ._text import documents_of


def dtype_for(table: Table) -> type:
    return np.float32 if not is_frame(table) and table.dtype == np.float32 else np.float64


@dataclass(frozen=True, eq=False)
class TableSteps:
    """A step for each column, and the columns' names if they came in a frame."""

    by_column: list[Step]
    frame_names: list[Any] | None = None

    @classmethod
    def fit(cls, fitting: Fitting, left_out: Collection[int] = ()) -> "TableSteps":
        """Learn how to encode each column, but for those that the caller uses in another way."""
        with config_context(transform_output="default"):
            steps = [
                Step("dropped") if j in left_out else fitting.step(j)
                for j in range(len(fitting.columns))
            ]
        if {step.kind for step in steps} == {"dropped"} and not left_out:
            raise ValueError("No column is left to learn from. Add columns that describe the rows.")
        return cls(steps, [column.name for column in fitting.columns])

    def keeps_numbers(self) -> bool:
        """Tell whether finite numbers come out as they go in."""
        return all(
            step.kind == "number" and not (step.has_gaps or step.ratios) for step in self.by_column
        )

    def read(self, table: Table, name: str) -> list[Column] | None:
        """Split a dense table into columns, under the fit's names."""
        if is_sparse(table):
            return None
        columns, names = columns_of(table, name), self.frame_names
        if names and not is_frame(table) and len(names) == len(columns):
            return [replace(column, name=own) for column, own in zip(columns, names, strict=True)]
        return columns

    def encode(self, table: Table, name: str, columns: list[Column] | None = None) -> Matrix:
        """Encode a table whose columns have been checked. Clean numbers are not copied."""
        if is_sparse_frame(table):
            table = as_matrix(table, name)
        if is_plain(table) and self.keeps_numbers():
            X = as_matrix(table, name)
            if is_finite(X):
                return X
            if sparse.issparse(X):
                data = np.nan_to_num(X.data, posinf=0, neginf=0)
                return type(X)((data, X.indices, X.indptr), X.shape)
        columns = columns or self.read(table, name) or columns_of(dense(table), name)
        if len(columns) != len(self.by_column):
            raise ValueError(
                f"{name} has {len(columns)} columns, but fit saw {len(self.by_column)}. "
                "Pass the same."
            )
        return self.encode_columns(columns, name, dtype_for(table))

    def encode_columns(
        self, columns: list[Column], name: str, dtype: Any = float, fitting: Fitting | None = None
    ) -> Array:
        """Return the measures, their missing indicators, and the rest.

        A `fitting` has read some of them already.
        """
        measures, marks, others = [np.empty((len(columns[0].values), 0))], [], []
        for j, (column, step) in enumerate(zip(columns, self.by_column, strict=True)):
            if not fitting:
                step.check_words(column, name)
            if step.medians is not None:
                filled, gaps = step.measures(
                    fitting.numbers[j] if fitting else step.read(column, name)
                )
                measures.append(filled)
                marks.append(gaps)
            if step.levels is not None:
                others.append(step.levels(column))
            if step.ranks is not None:
                others.append(step.ranks(column))
            if step.topics is not None:
                others.append(step.topics_of(documents_of(column)))
            if step.ratios is not None:
                others.append(fitting.ratios[j] if fitting else step.ratios(column))
        return np.hstack([*measures, *marks, *others], dtype=dtype)

    def names(self) -> list[Any]:
        """Return the input columns' names, or else their positions."""
        return self.frame_names or list(range(len(self.by_column)))

    def outputs(self) -> list[Output]:
        """Describe each output column."""
        found = (output for j, step in enumerate(self.by_column) for output in step.outputs(j))
        return sorted(found, key=lambda output: (not output.is_measure, output.role != "gap"))

    def origins(self) -> Array:
        """Return for each output column the position of the input that it comes from."""
        return np.array([output.column for output in self.outputs()], int)

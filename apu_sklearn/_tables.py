"""Users' containers (arrays, sparse matrices, DataFrames, lists), before they become numbers."""

import sys
from typing import Any

import numpy as np
from scipy import sparse

from ._typing import Array, Table


def is_frame(table: Table) -> bool:
    """Tell whether `table` has named columns."""
    return hasattr(table, "columns")


def as_table(table: Table, name: str) -> Table:
    """Return `table` as something with a `shape`, copying only plain sequences."""
    if getattr(table, "shape", ()):
        return table
    try:
        documents = isinstance(table, list | tuple) and any(
            isinstance(row, str | bytes) for row in table[:1]
        )
        # A fixed-width string dtype would pad every document to the longest.
        array = np.asarray(table, dtype=object if documents else None)
        if array.dtype.kind in "US" and array.ndim > 1:
            array = np.asarray(table, dtype=object)
    except ValueError as error:
        raise ValueError(
            f"The rows of {name} differ in length. Give every row the same columns."
        ) from error
    if not array.ndim:
        raise ValueError(f"{name} must hold rows, but is {table!r}. Pass an array or a DataFrame.")
    return array


def n_rows(table: Table) -> int:
    """Return the number of rows."""
    return int(table.shape[0])


def take(table: Table, rows: Array) -> Table:
    """Return the given rows, in the same kind of container."""
    if hasattr(table, "iloc"):
        return table.iloc[rows]
    if isinstance(table, list):
        return [table[row] for row in rows]
    return (table.tocsr() if sparse.issparse(table) else table)[rows]


def check_alike(tables: dict[str, Table]) -> None:
    """Raise unless every set has rows, and all have the same columns."""
    for name, table in tables.items():
        if not n_rows(table):
            raise ValueError(
                f"{name} is empty (0 samples). Every set needs rows; check its filter."
            )
    frames = [(name, list(table.columns)) for name, table in tables.items() if is_frame(table)]
    for name, columns in frames[1:]:
        _check_same_names(name, columns, *frames[0])
    (first, reference), *others = tables.items()
    for name, table in others:
        if table.shape[1:] != reference.shape[1:]:
            raise ValueError(
                f"{name} has {_width(table)} but {first} has {_width(reference)}. Give every set "
                "the same columns, and fit any encoder on all the sets together."
            )


def _width(table: Table) -> str:
    return f"{table.shape[1]} features" if len(table.shape) == 2 else f"shape {table.shape}"


def _check_same_names(name: str, columns: list[Any], first: str, expected: list[Any]) -> None:
    if columns == expected:
        return
    missing = [column for column in expected if column not in columns]
    extra = [column for column in columns if column not in expected]
    if missing or extra:
        raise ValueError(
            f"The column names of {name} differ from those of {first}: it lacks {missing[:5]} and "
            f"adds {extra[:5]}. Select or rename columns so that every set has the same."
        )
    raise ValueError(
        f"The columns of {name} are in another order than those of {first}. Reorder them: "
        f"{name}[{first}.columns]."
    )


def concatenate(tables: dict[str, Table]) -> Table:
    """Join the sets' rows in one container of their kind."""
    check_alike(tables)
    parts = list(tables.values())
    if any(sparse.issparse(part) for part in parts):
        kind = type(next(part for part in parts if sparse.issparse(part)).tocsr())
        return sparse.vstack([kind(part) for part in parts], format="csr")
    if any(hasattr(part, "iloc") and is_frame(part) for part in parts):
        return _concatenate_pandas(tables)
    if all(type(part).__module__.startswith("polars") and is_frame(part) for part in parts):
        return sys.modules["polars"].concat(parts, how="vertical_relaxed")
    arrays = [np.asarray(part) for part in parts]
    if any(array.dtype.kind in "US" for array in arrays):
        arrays = [array.astype(object) for array in arrays]
    joined = np.concatenate(arrays)
    return joined.tolist() if joined.ndim == 1 and joined.dtype == object else joined


def _concatenate_pandas(tables: dict[str, Table]) -> Table:
    pandas = sys.modules["pandas"]
    columns = next(table.columns for table in tables.values() if is_frame(table))
    frames = {
        name: pandas.DataFrame(table, columns=None if is_frame(table) else columns).copy(deep=False)
        for name, table in tables.items()
    }
    for j, column in enumerate(columns):
        parts = {name: frame.iloc[:, j] for name, frame in frames.items()}
        if len({part.dtype for part in parts.values()}) > 1:
            dtype = _common_dtype(column, parts)
            for name, frame in frames.items() if dtype is not None else ():
                frame.isetitem(j, parts[name].astype(dtype))
    return pandas.concat(frames.values(), ignore_index=True)


def _common_dtype(column: Any, parts: dict[str, Any]) -> Any:
    """Return a dtype for a column whose sets disagree, or None if pandas finds a good one."""
    pandas = sys.modules["pandas"]
    filled = {name: part for name, part in parts.items() if part.notna().any()}
    if any(part.dtype == "category" for part in parts.values()):
        levels = [part.astype("category").cat.categories for part in parts.values()]
        ordered = all(part.dtype == "category" and part.cat.ordered for part in parts.values())
        return pandas.CategoricalDtype(levels[0].append(levels[1:]).unique(), ordered=ordered)
    numeric = [name for name, part in filled.items() if pandas.api.types.is_numeric_dtype(part)]
    text = [name for name, part in filled.items() if isinstance(part.dropna().iloc[0], str)]
    if numeric and text:
        raise ValueError(
            f"Column {column!r} holds numbers in {numeric[0]} but text in {text[0]}. Convert it "
            "to one type in every set, for instance with pandas.to_numeric."
        )
    return None

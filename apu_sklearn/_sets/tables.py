"""Users' containers (arrays, sparse matrices, DataFrames, lists), before they become numbers."""

from itertools import chain
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from .._utils.named import Named
from .._utils.typing import Array, Table
from .integers import has_long_numbers


def is_frame(table: Table) -> bool:
    """Tell whether `table` has named columns."""
    return bool(nw.dependencies.is_into_dataframe(table))


def sparse_columns(frame: Table) -> Array:
    """Mark the sparse columns of a pandas frame whose unstored cells are zeros or gaps."""
    fills = (getattr(dtype, "fill_value", 1) for dtype in frame.dtypes)
    return np.array([is_gap(fill) or fill == 0 for fill in fills], bool)


def is_sparse_frame(table: Table) -> bool:
    """Tell a pandas frame of numbers that has more sparse columns than dense ones."""
    return bool(
        nw.dependencies.is_pandas_dataframe(table)
        and all(dtype.kind in "biuf" for dtype in table.dtypes)
        and 2 * sparse_columns(table).sum() > table.shape[1]
    )


def is_sparse(table: Table) -> bool:
    """Tell a sparse matrix, or a frame that stands for one."""
    return sparse.issparse(table) or is_sparse_frame(table)


def column_names(frame: Table) -> list[Any]:
    """Return a frame's column names."""
    return list(nw.from_native(frame, eager_only=True).columns)


def backend_of(table: Table) -> str | None:
    """Return the name of a frame's library, or None for any other table."""
    return str(nw.from_native(table, eager_only=True).implementation) if is_frame(table) else None


def index_of(values: Any) -> Any:
    """Return the index of a pandas frame or series, or None for anything else."""
    frame = nw.from_native(values, allow_series=True, pass_through=True)
    return nw.maybe_get_index(frame) if isinstance(frame, nw.DataFrame | nw.Series) else None


def as_frame(
    columns: dict[str, Array], backend: Any, index: tuple[Array, tuple[Any, ...]] | None = None
) -> Table:
    """Return vectors as a frame, if a library is named. `index` is labels and their names."""
    if backend is None:
        return columns
    frame = nw.from_dict(columns, backend=backend).to_native()
    if index is not None and len(index[0]):
        labels = nw.get_native_namespace(nw.from_native(frame)).Index(list(index[0]))
        frame.index = labels.set_names(index[1])
    return frame


def _as_records(rows: Any) -> Array:
    return np.fromiter(rows, object, len(rows))


def as_table(table: Table, name: str) -> Table:
    """Return `table` as something with a `shape`, copying only plain sequences.

    Documents, dicts and rows of unequal length become a vector of objects.
    """
    if (pa := nw.dependencies.get_pyarrow()) and isinstance(table, pa.Table | pa.RecordBatch):
        # Few of pyarrow's functions take batches or views, and none joins unequal schemas.
        stored = (pa.large_string() if str(t) == "string_view" else t for t in table.schema.types)
        schema = pa.schema(zip(table.schema.names, stored, strict=True))
        return (table if isinstance(table, pa.Table) else pa.Table.from_batches([table])).cast(
            schema
        )
    if getattr(table, "shape", ()):
        return table
    # A fixed-width string dtype would pad every cell to the longest.
    if isinstance(table, list | tuple) and any(isinstance(row, str | bytes) for row in table[:1]):
        return _as_records(table)
    rows = (
        [row for row in table if isinstance(row, list | tuple)]
        if isinstance(table, list | tuple)
        else []
    )
    types = set(map(type, chain(*rows)))
    has_text = any(issubclass(kind, str | bytes) for kind in types)
    try:
        array = np.asarray(table, dtype=object if has_text else None)
    except ValueError:
        return _as_records(table)
    if not array.ndim:
        raise ValueError(f"{name} must hold rows, but is {table!r}. Pass an array or a DataFrame.")
    # A float among the cells would round the long integers beside it.
    is_rounded = (
        bool(types & {int, np.int64, np.uint64})
        and array.dtype.kind == "f"
        and has_long_numbers(array)
    )
    return np.asarray(table, dtype=object) if array.dtype.kind in "US" or is_rounded else array


def check_rows(X: Table) -> Table:
    """Return the argument X as a table, which must have rows."""
    table = as_table(X, "X")
    if not n_rows(table):
        raise ValueError("X is empty (0 samples). Pass at least one row.")
    return table


def as_tables(given: Named[Table]) -> Named[Table]:
    """Convert each set, and check that they are alike."""
    tables = given.map_names(lambda name: as_table(given[name], name))
    if len({table.shape[1:] for table in tables}) > 1:
        # The token lists of one set may happen to be of one length.
        is_list = all(isinstance(table, list | tuple) for table in given)
        if is_list and any(table.dtype == object for table in tables):
            tables = given.map(_as_records)
    if frames := list(filter(is_frame, tables)):
        names = column_names(frames[0])
        tables = tables.map(lambda table: with_spelling(table, names) if is_frame(table) else table)
    check_alike(tables)
    return tables


def with_spelling(frame: Table, names: list[Any]) -> Table:
    """Rename columns that differ from `names` only in letter case or stray spaces."""
    own, tidied = column_names(frame), list(map(tidy, names))
    if own == names or list(map(tidy, own)) != tidied or len(set(tidied)) < len(names):
        return frame
    return (
        nw.from_native(frame, eager_only=True)
        .rename(dict(zip(own, names, strict=True)))
        .to_native()
    )


def n_rows(table: Table) -> int:
    """Return the number of rows."""
    return int(table.shape[0])


def take(table: Table, rows: Array) -> Table:
    """Return the given rows, in the same kind of container."""
    if isinstance(table, list):
        return [table[row] for row in rows]
    if is_frame(table) or nw.dependencies.is_into_series(table):
        return nw.from_native(table, eager_only=True, allow_series=True)[rows].to_native()
    return (table.tocsr() if sparse.issparse(table) else table)[rows]


def check_alike(tables: Named[Table]) -> None:
    """Raise unless every set has rows, and all have the same columns."""
    for name, table in tables.items():
        if not n_rows(table):
            raise ValueError(
                f"{name} is empty (0 samples). Every set needs rows; check its filter."
            )
    frames = [(name, column_names(table)) for name, table in tables.items() if is_frame(table)]
    for name, columns in frames[1:]:
        check_same_names(name, columns, *frames[0])
    (first, reference), *others = tables.items()
    for name, table in others:
        if table.shape[1:] != reference.shape[1:]:
            refuse_ragged(reference, first)
            refuse_ragged(table, name)
            raise ValueError(
                f"{name} has {_width(table)} but {first} has {_width(reference)}. Give every set "
                "the same columns, and fit any encoder on all the sets together."
            )


def refuse_ragged(table: Table, name: str) -> None:
    """Raise if the table is a vector of rows that differ in length."""
    if len(table.shape) == 1 and any(
        isinstance(row, list | tuple | np.ndarray) for row in table[:1]
    ):
        raise ValueError(f"The rows of {name} differ in length. Give every row the same columns.")


def _width(table: Table) -> str:
    return f"{table.shape[1]} features" if len(table.shape) == 2 else f"shape {table.shape}"


def check_same_names(name: str, columns: list[Any], first: str, expected: list[Any]) -> None:
    """Raise unless two lists of column names are equal."""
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
        f"The columns of {name} are in another order than those of {first}. Select them in "
        f"the same order: {expected[:5]}..."
    )


def is_gap(value: Any) -> bool:
    """Tell whether a cell is None, NaN or another library's missing value."""
    # pandas.NA is not even unequal to itself.
    return value is None or str(value == value) != "True"


def tidy(value: Any) -> Any:
    """Return text without its letter case and stray spaces, and anything else as it is."""
    return " ".join(value.split()).casefold() if isinstance(value, str) else value

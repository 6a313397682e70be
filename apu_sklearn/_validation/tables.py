"""Users' tables, from their own containers to finite numbers or to a clear error."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from .._utils.compute import RowView, row_blocks
from .._utils.types import Array, Matrix, Named, Table

# --------------------------------------------------------------------------------------------------
# Integers too long to be taken for floats, as IDs often are.
# --------------------------------------------------------------------------------------------------

#: The least integer of 16 digits. Floats round some of those, and print none of them whole.
LONG = 10**15


def has_long_numbers(values: Array) -> bool:
    """Tell whether an array of numbers, which may hold NaN, reaches 16 digits."""
    if values.dtype.kind not in "iuf" or values.dtype.itemsize < 8 or not values.size:
        return False
    return bool(np.fmax.reduce(values, None) >= LONG or np.fmin.reduce(values, None) <= -LONG)


def has_long_integers(values: Array) -> bool:
    """Tell whether an array holds integers that must not become floats."""
    return values.dtype.kind in "iu" and has_long_numbers(values)


# --------------------------------------------------------------------------------------------------
# Users' containers (arrays, sparse matrices, DataFrames, lists), before they become numbers.
# --------------------------------------------------------------------------------------------------


def is_frame(table: Table) -> bool:
    """Tell whether `table` has named columns."""
    return bool(nw.dependencies.is_into_dataframe(table))


def sparse_columns(frame: Table) -> Array:
    """Mark the sparse columns of a pandas frame whose unstored cells are zeros or missing."""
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


def stacked_rows(sizes: Named[int]) -> Named[Array]:
    """Return the row numbers that sets of these sizes have in a stack."""
    return Named.in_stack_order(np.split(np.arange(sum(sizes)), np.cumsum(list(sizes))[:-1]))


# --------------------------------------------------------------------------------------------------
# Blank cells and empty rows, as every fit, pipeline, metric and threshold sees them.
# --------------------------------------------------------------------------------------------------

#: How people and programs write a missing value.
GAP_WORDS = frozenset(["", "?", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>"])


def is_blank(value: Any) -> bool:
    """Tell whether a cell is a missing value, or a word for one."""
    return (
        tidy(value) in GAP_WORDS
        if isinstance(value, str)
        else np.ndim(value) == 0 and is_gap(value)
    )


def _blanks(values: Array) -> Array:
    if values.dtype.kind in "biufmM":
        return np.ma.getmaskarray(values) | np.ma.getdata(values != values)
    return np.array([is_blank(value) for value in values.tolist()], bool)


def _blanks_at(column: Any, rows: Array) -> Array:
    """Mark the blank cells among some rows of an array or of a narwhals series."""
    some = column if len(rows) == len(column) else column[rows]
    if not isinstance(some, nw.Series):
        return _blanks(some)
    if some.dtype.is_numeric() and not some.dtype.is_float():
        return np.asarray(some.is_null().to_numpy(), bool)
    return _blanks(some.to_numpy())


def _each_column(table: Table) -> Iterator[Any]:
    """Yield the columns, and first those of numbers, whose missing values are quick to find."""
    if not is_frame(table):
        yield from (table if np.ma.isMA(table) else np.asarray(table)).T
        return
    frame = nw.from_native(table, eager_only=True)
    schema = frame.schema
    yield from map(frame.get_column, sorted(schema, key=lambda name: not schema[name].is_numeric()))


def filled_rows(table: Table) -> Array:
    """Mark the rows that hold something. With one column, a missing value counts too."""
    filled = np.ones(table.shape[0], bool)
    if len(table.shape) != 2 or table.shape[1] < 2 or is_sparse(table):
        return filled
    # The first column settles nearly all the rows.
    columns, empty = _each_column(table), np.arange(len(filled))
    while len(empty) and (column := next(columns, None)) is not None:
        empty = empty[_blanks_at(column, empty)]
    filled[empty] = False
    return filled


def filled_rows_of(X: Any, n: int) -> Array:
    """Do the same for whatever a pipeline's first step takes, of which only tables are read."""
    is_table = hasattr(X, "shape") or isinstance(X, list | tuple)
    return (
        filled_rows(table)
        if is_table and n_rows(table := as_table(X, "X")) == n
        else np.ones(n, bool)
    )


def check_filled(filled: Array, name: str) -> Array:
    """Require that some row is marked as filled."""
    if not filled.any():
        raise ValueError(f"Every cell of {name} is empty. Check how the table was read.")
    return filled


# --------------------------------------------------------------------------------------------------
# From a user's table to finite numbers, or to an error that names the fault and its remedy.
# --------------------------------------------------------------------------------------------------

_ENCODE = (
    "For raw tables, put apu_sklearn.preprocessing.TableEncoder first in an "
    "apu_sklearn.pipeline.Pipeline, or use AutoAPUClassifier."
)


def _column_name(table: Table, j: int) -> str:
    return repr(column_names(table)[j]) if is_frame(table) else str(j)


def _columns(table: Table) -> Iterator[Array]:
    if not is_frame(table):
        return iter(np.asarray(table).T)
    return (column.to_numpy() for column in nw.from_native(table, eager_only=True).iter_columns())


def series_as_floats(series: Any) -> Array:
    """Return a narwhals series as floats, with NaN for every kind of missing value."""
    if series.implementation.is_polars():
        # NumPy has no type for its longest integers.
        series = series.cast(nw.Float64)
    if (values := series.to_numpy()).dtype.kind in "biuf":
        return values.astype(float)
    values = np.full(len(series), np.nan)
    values[~series.is_null().to_numpy()] = series.drop_nulls().to_numpy()
    return values


def _frame_as_array(table: Table) -> Array:
    """Return a frame's numbers, with NaN for every kind of missing value."""
    frame = nw.from_native(table, eager_only=True)
    dtypes = frame.schema.dtypes()
    if (
        set(dtypes) in ({nw.Float32()}, {nw.Float64()})
        and (X := frame.to_numpy()).dtype.kind == "f"
    ):
        return X
    X = np.empty(
        frame.shape, np.float32 if all(d == nw.Float32 for d in dtypes) else float, order="F"
    )
    for j, column in enumerate(frame.iter_columns()):
        X[:, j] = series_as_floats(column)
    return X


def _frame_as_csr(frame: Table) -> Matrix:
    """Return a sparse frame's numbers. As in scikit-learn, a cell that is not stored is 0."""
    is_stored_sparse, columns = sparse_columns(frame), []
    for j, (_, column) in enumerate(frame.items()):
        if is_stored_sparse[j]:
            columns.append((column.array.sp_values, column.array.sp_index.indices))
        else:
            values = _frame_as_array(column.to_frame())[:, 0]
            columns.append((values[values != 0], np.flatnonzero(values)))
    values, rows = map(np.concatenate, zip(*columns, strict=True))
    starts = np.cumsum([0, *(len(own) for own, _ in columns)])
    return sparse.csc_matrix((values, rows, starts), frame.shape).tocsr()


def _refuse_text(table: Table, name: str) -> None:
    """Raise for the first column that holds text or dates, if there is one."""
    for j, column in enumerate(_columns(table)):
        if column.dtype.kind in "mM" or (
            column.dtype.kind in "OUST" and any(isinstance(v, str | bytes) for v in column)
        ):
            raise ValueError(
                f"Column {_column_name(table, j)} of {name} holds text or dates, not numbers. "
                f"Drop it, or encode it (OneHotEncoder, TfidfVectorizer). {_ENCODE}"
            )


def as_matrix(table: Table, name: str) -> Matrix:
    """Return numbers, dense or CSR, which may not be finite."""
    refuse_ragged(table, name)
    if len(table.shape) != 2:
        raise ValueError(
            f"Expected a 2D array for {name}, got {len(table.shape)}D array instead. Reshape your "
            f"data with reshape(-1, 1) if it has a single feature. {_ENCODE}"
        )
    if np.ma.isMaskedArray(table) and table.dtype.kind in "biuf":
        table = np.where(table.mask, np.nan, table.data)
    if isinstance(table, RowView | np.memmap) and table.dtype.kind in "biuf":
        return table
    if is_sparse_frame(table):
        table = _frame_as_csr(table)
    if is_frame(table) or table.dtype.kind not in "biuf":
        _refuse_text(table, name)
    if is_frame(table):
        table = _frame_as_array(table)
    X = check_array(
        np.asarray(table) if isinstance(table, np.matrix) else table,
        accept_sparse="csr",
        dtype=None if table.dtype.kind in "biuf" else np.float64,
        ensure_all_finite=False,
        ensure_min_samples=0,
        input_name=name,
    )
    if sparse.issparse(X) and not X.has_canonical_format:
        # scipy would otherwise sort the user's own arrays in place.
        X = X.copy()
        X.sum_duplicates()
    return X


def _check_finite(X: Matrix, name: str, original: Table, allow_nan: bool = False) -> None:
    if X.dtype.kind != "f":
        return
    values = X.data[:, None] if sparse.issparse(X) else X
    for rows in row_blocks(values.shape[0], values.shape[1] * values.dtype.itemsize, 2**20):
        block = values[rows]
        valid = ~np.isinf(block) if allow_nan else np.isfinite(block)
        if valid.all():
            continue
        i, j = np.argwhere(~valid)[0]
        kind = "NaN" if np.isnan(block[i, j]) else "infinity"
        column = X.indices[rows.start + i] if sparse.issparse(X) else j
        raise ValueError(
            f"{name} contains {kind} in column {_column_name(original, column)}. Drop those rows "
            f"or fill them (SimpleImputer); masked cells count as NaN. {_ENCODE}"
        )


def check_matrix(table: Table, name: str, allow_nan: bool = False) -> Matrix:
    """Return finite numbers, dense or CSR. Arrays keep their dtype and are not copied."""
    table = as_table(table, name)
    X = as_matrix(table, name)
    _check_finite(X, name, table, allow_nan)
    return X


def is_finite(X: Matrix) -> bool:
    """Tell whether a matrix holds no NaN and no infinity."""
    try:
        _check_finite(X, "X", X)
    except ValueError:
        return False
    return True


def is_plain(table: Table) -> bool:
    """Tell a table of numbers that need not be taken apart."""
    if isinstance(table, np.ndarray) and has_long_integers(np.asarray(table)):
        return False
    is_array = sparse.issparse(table) or isinstance(table, np.ndarray | RowView)
    return is_array and len(table.shape) == 2 and table.dtype.kind in "biuf"


# --------------------------------------------------------------------------------------------------
# Remembering a fit's columns, and holding new rows to them.
# --------------------------------------------------------------------------------------------------


def record_columns(estimator: Any, table: Table) -> None:
    """Set scikit-learn's attributes, and keep the names that it ignores for not being strings."""
    if len(table.shape) == 2:
        validate_data(estimator, table, skip_check_array=True)
    estimator._columns_ = column_names(table) if is_frame(table) else None


def check_columns(estimator: Any, table: Table) -> None:
    """Raise unless the table has the columns that `record_columns` saw."""
    expected = getattr(estimator, "_columns_", None) if is_frame(table) else None
    if expected is not None and column_names(with_spelling(table, expected)) == expected:
        return
    try:
        validate_data(estimator, table, reset=False, skip_check_array=True)
    except ValueError as error:
        raise ValueError(f"{error}\nPass the columns that fit saw, in the same order.") from None
    if expected is not None:
        # scikit-learn reads only names that are strings, and not from every kind of frame.
        check_same_names("X", column_names(table), "the training sets", expected)


def _from_records(records: Sequence[Any], names: list[Any]) -> Array:
    """Pick each dict's cells by name."""
    table = np.empty((len(records), len(names)), object)
    for i, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise ValueError(
                f"Row {i} of X is not a dict, as the first is. Give all rows one form."
            )
        if not all(name in record for name in names):
            record = {tidy(str(key)): value for key, value in record.items()} | dict(record)
        for j, name in enumerate(names):
            if (key := name if name in record else tidy(str(name))) not in record:
                raise ValueError(f"Row {i} of X lacks the key {name!r}. Give it a value, or None.")
            table[i, j] = record[key]
    return table


def checked_rows(estimator: Any, X: Table) -> Table:
    """Return new rows as a table of the fitted columns. Dicts are read by name, if it had names."""
    names = getattr(estimator, "_columns_", None)
    if names and isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        return _from_records(X, names)
    if len((table := check_rows(X)).shape) == 2:
        check_columns(estimator, table)
    return table


def input_names(estimator: Any, given: Any) -> list[str]:
    """Return the names of the fitted columns, for `get_feature_names_out`."""
    check_is_fitted(estimator)
    count = getattr(estimator, "n_features_in_", 1)
    if given is None:
        return [
            str(name)
            for name in getattr(estimator, "_columns_", None) or (f"x{j}" for j in range(count))
        ]
    if list(given) != list(getattr(estimator, "feature_names_in_", given)):
        raise ValueError("input_features is not equal to feature_names_in_.")
    if len(given) != count:
        raise ValueError("input_features should have length equal to n_features_in_.")
    return list(given)

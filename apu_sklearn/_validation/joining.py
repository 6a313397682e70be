"""Joining the sets' rows in one container, with no change to any value or type."""

import graphlib
import itertools
import re
from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from .._utils.compute import as_csr
from .._utils.types import Named, Table
from .tables import (
    check_alike,
    column_names,
    has_long_integers,
    has_long_numbers,
    is_frame,
    series_as_floats,
)

_CONVERTERS = {
    nw.Implementation.PANDAS: nw.DataFrame.to_pandas,
    nw.Implementation.POLARS: nw.DataFrame.to_polars,
    nw.Implementation.PYARROW: nw.DataFrame.to_arrow,
}


def concatenate(tables: Named[Table]) -> Table:
    """Join the rows. If any set is a frame, the result is a frame of the first one's kind."""
    check_alike(tables)
    if any(map(sparse.issparse, tables)):
        kind = type(next(filter(sparse.issparse, tables)).tocsr())
        return sparse.vstack(list(tables.map(as_csr).map(kind)), format="csr")
    if any(map(is_frame, tables)):
        return _concatenate_frames(tables)
    arrays = [np.asarray(part) for part in tables]
    is_mixed = len({array.dtype.kind for array in arrays}) > 1
    if any(a.dtype.kind in "US" or (is_mixed and has_long_integers(a)) for a in arrays):
        arrays = [array.astype(object) for array in arrays]
    is_masked = any(map(np.ma.isMaskedArray, tables))
    joined = np.ma.concatenate(list(tables)) if is_masked else np.concatenate(arrays)
    return joined.tolist() if joined.ndim == 1 and joined.dtype == object else joined


def frame_like(template: Table, table: Table) -> Any:
    """Return a frame or an array as a narwhals frame of the template's kind."""
    model = nw.from_native(template, eager_only=True)
    if not is_frame(table):
        columns = (c.tolist() if c.dtype == object else c for c in np.asarray(table).T)
        return nw.from_dict(
            dict(zip(model.columns, columns, strict=True)), backend=model.implementation
        )
    frame = nw.from_native(table, eager_only=True)
    if frame.implementation is not model.implementation:
        frame = nw.from_native(_CONVERTERS[model.implementation](frame), eager_only=True)
    return nw.maybe_reset_index(frame)


def _concatenate_frames(tables: Named[Table]) -> Table:
    template = next(filter(is_frame, tables))
    frames = tables.map(lambda table: frame_like(template, table))
    schemas = frames.map(lambda frame: frame.schema)
    for column in column_names(template):
        dtypes = {schema[column] for schema in schemas}
        # Categories and strings may differ in their levels or their storage under one name.
        if len(dtypes) > 1 or dtypes & {nw.Categorical(), nw.String()}:
            parts = _united(column, frames.map(lambda f, column=column: f.get_column(column)))
            frames = frames.map(lambda frame, part: frame.with_columns(part), parts)
    return nw.maybe_reset_index(nw.concat(list(frames), how="vertical")).to_native()


def _is_categorical(part: Any) -> bool:
    return part.dtype in (nw.Categorical, nw.Enum)


def _united(column: Any, parts: Named[Any]) -> Named[Any]:
    """Give one type to a column whose sets may disagree."""
    filled = {
        name: part.drop_nulls() for name, part in parts.items() if part.null_count() < len(part)
    }
    numeric = [name for name, part in filled.items() if part.dtype.is_numeric()]
    text = [name for name, part in filled.items() if isinstance(part.item(0), str)]
    if numeric and text:
        raise mixed_types(column, numeric[0], text[0], filled[text[0]].to_list())
    is_pandas = next(iter(parts)).implementation.is_pandas_like()
    # An empty column's type is an accident of how its set was read, so it takes another's.
    model = next(iter(filled.values()), next(iter(parts)))
    if not is_pandas or _is_categorical(model):
        parts = parts.map_names(
            lambda name: parts[name] if name in filled else _missing_like(model, len(parts[name]))
        )
    if any(map(_is_categorical, filled.values())):
        return _with_all_levels(parts)
    if _are_long_integers(list(filled.values())):
        # Floats would round them.
        dtype = nw.Int64 if any(part.min() < 0 for part in filled.values()) else nw.UInt64
        return parts.map(_as_objects if is_pandas else lambda part: part.cast(dtype))
    dtypes = {name: part.dtype for name, part in filled.items()}
    zones = [dtype.time_zone for dtype in dtypes.values() if dtype == nw.Datetime]
    if any(zones) and len(zones) == len(dtypes) and all(zones):
        parts = parts.map_names(
            lambda name: (
                parts[name].dt.convert_time_zone(zones[0]) if name in filled else parts[name]
            )
        )
    elif any(zones):
        raise _no_common_type(column, dtypes)
    if is_pandas or not filled:
        # pandas finds a common type by itself.
        return parts
    common = _common_type(column, dtypes, zones[0] if zones else None)
    return parts.map(lambda part: part.cast(common))


def _are_long_integers(parts: list[Any]) -> bool:
    return all(part.dtype.is_integer() and part.dtype != nw.Int128 for part in parts) and any(
        has_long_numbers(series_as_floats(part)) for part in parts
    )


def _missing_like(model: Any, n: int) -> Any:
    """Return n missing values, in exactly the type of a series."""
    return nw.maybe_reset_index(model[np.zeros(n, int)].shift(n))


def _common_type(column: Any, dtypes: dict[str, Any], zone: str | None) -> Any:
    """Return a type that holds the values of every set."""
    first, *others = kinds = list(dtypes.values())
    if all(dtype == first for dtype in others):
        return first
    if all(dtype.is_signed_integer() for dtype in kinds):
        return nw.Int64
    if all(dtype.is_numeric() or dtype == nw.Boolean for dtype in kinds):
        return nw.Float64
    if all(dtype in (nw.Date, nw.Datetime) for dtype in kinds):
        return nw.Datetime("us", zone)
    if all(dtype == nw.Duration for dtype in kinds):
        return nw.Duration("us")
    raise _no_common_type(column, dtypes)


def _no_common_type(column: Any, dtypes: dict[str, Any]) -> ValueError:
    found = ", ".join(f"{dtype} in {name}" for name, dtype in dtypes.items())
    return ValueError(
        f"Column {column!r} is of the type {found}. Convert it to one type in every set."
    )


def mixed_types(column: Any, numeric: str, text: str, values: Sequence[Any]) -> ValueError:
    """Return the error for a column of numbers that holds these values in another set."""
    words = (v for v in values if isinstance(v, str) and not re.fullmatch(r"[-+.\de ]+", v))
    return ValueError(
        f"Column {column!r} holds numbers in {numeric} but text in {text}, such as "
        f"{next(words, values[0])!r}. Convert it to one type in every set, for instance with "
        "pandas.to_numeric."
    )


def _with_all_levels(parts: Named[Any]) -> Named[Any]:
    """Unite the categories. They stay ordered only if the sets' orders settle a single one."""
    backend = next(iter(parts)).implementation
    if backend.is_pandas_like():
        # pandas has no categories for a column of pyarrow's own dictionaries.
        parts = parts.map(
            lambda part: part if hasattr(part.to_native(), "cat") else _as_objects(part)
        )
    orders = [
        (
            part.cat.get_categories()
            if _is_categorical(part)
            else part.drop_nulls().unique(maintain_order=True)
        ).to_list()
        for part in parts
    ]
    order = _merged_order(orders) if all(map(nw.is_ordered_categorical, parts)) else None
    if backend.is_pandas_like():
        levels = nw.Enum(order or dict.fromkeys(itertools.chain(*orders)))
        parts = parts.map(lambda part: part.cast(levels))
        if order is None:
            return parts.map(
                lambda p: nw.from_native(p.to_native().cat.as_unordered(), series_only=True)
            )
        return parts
    if order and backend.is_pyarrow():
        return parts.map(lambda part: _as_ordered_dictionary(part, order))
    dtype = nw.Enum(order) if order and backend.is_polars() else nw.Categorical
    return parts.map(lambda part: part.cast(nw.String).cast(dtype))


def _as_ordered_dictionary(part: Any, order: list[Any]) -> Any:
    pa, places = nw.get_native_namespace(part), {level: i for i, level in enumerate(order)}
    codes = pa.array(map(places.get, part.to_list()), pa.int32())
    native = pa.chunked_array([pa.DictionaryArray.from_arrays(codes, order, ordered=True)])
    return nw.from_native(native, series_only=True).alias(part.name)


def _as_objects(part: Any) -> Any:
    return nw.from_native(part.to_native().astype(object), series_only=True)


def _merged_order(orders: list[list[Any]]) -> list[Any] | None:
    steps = {step for order in orders for step in itertools.pairwise(order)}
    sorter = graphlib.TopologicalSorter({level: () for order in orders for level in order})
    for lower, higher in steps:
        sorter.add(higher, lower)
    try:
        merged = list(sorter.static_order())
    except graphlib.CycleError:
        return None
    return merged if steps.issuperset(itertools.pairwise(merged)) else None

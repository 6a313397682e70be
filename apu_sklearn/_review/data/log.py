"""From the arguments of `fit` to the log as it stood at the moment of the fit."""

from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from ..._utils.compute import row_blocks
from ..._utils.findings import Finding
from ..._utils.types import Array, Table
from ..._validation.sets import UNKNOWN
from ..._validation.tables import (
    check_filled,
    check_rows,
    column_names,
    filled_rows,
    index_of,
    is_frame,
    n_rows,
)
from ...preprocessing._kinds import reading_of
from ...preprocessing._styles import Style, read
from .confirmations import Confirmations, check_dated_rows, confirmations_before
from .labels import Labels, read_confirmed
from .periods import Periods, cut_periods
from .times import Times, read_dates, read_now, read_times
from .vectors import (
    as_column,
    cell_at,
    check_vector,
    column_at,
    find_column,
    is_name,
    labels_of,
    without_columns,
)

#: The period in which a row is confirmed, if it has not been.
NEVER = np.iinfo(np.int32).max
# About the memory that a number or a date takes as NumPy's text.
_TEXT_BYTES = 128


@dataclass(frozen=True)
class Arguments:
    """The arguments of `fit` and the parameters that name columns, read and checked."""

    #: Without the columns that `periods` and `confirmed_at` name, which are listed next.
    X: Table
    time_column: Any
    dropped_columns: list[Any]
    classes: Array
    #: Positions in X.
    entities: list[int]
    value_column: int | None
    #: Vectors (n_samples,). `values` has NaN for a gap.
    is_filled: Array
    y: Array
    times: Times
    confirmed_at: Times | None
    values: Array | None
    groups: Any
    index: Any


@dataclass(frozen=True)
class Log:
    """All that is known at one moment. Nothing later than that is read through it."""

    arguments: Arguments
    labels: Labels
    #: For dates: each period's first moment, and then the end of the last.
    edges: Array | None
    #: The moment, or else the table's latest time.
    now: float
    has_now: bool
    #: None unless `confirmed_at` was given.
    confirmations: Confirmations | None
    findings: list[Finding]

    def confirmed_in(self) -> Array:
        """Return the first period at whose close each row was confirmed, or `NEVER`.

        With no dates, that is taken to be the period after the row's own.
        """
        labels, dated = self.labels, self.confirmations
        periods = np.full(len(labels.period), NEVER, np.int32)
        if dated is None or self.edges is None:
            periods[labels.confirmed] = np.minimum(labels.period[labels.confirmed] + 1, labels.last)
        else:
            periods[dated.rows] = np.searchsorted(self.edges[1:-1], dated.dates, "right")
        return periods


def _refuse_own_column(X: Table, values: Any, name: str) -> None:
    """Raise if X still holds the column that an argument was taken from."""
    label = getattr(values, "name", None)
    if is_frame(X) and label in column_names(X):
        own = nw.from_native(X, eager_only=True).get_column(label).to_native()
        first, second = np.asarray(own), np.asarray(values)
        blocks = row_blocks(len(first), _TEXT_BYTES)
        if first.shape == second.shape and all(
            np.array_equal(first[rows].astype(str), second[rows].astype(str)) for rows in blocks
        ):
            remedy = f", or pass {name}={label!r}" if name == "confirmed_at" else ""
            raise ValueError(
                f"X holds the column {label!r}, which is {name} itself, so the model would learn "
                f"nothing else. Drop it from X{remedy}."
            )


def _is_plain_floats(values: Any) -> bool:
    dtype = getattr(values, "dtype", None)
    return isinstance(dtype, np.dtype) and dtype == np.float64 and not np.ma.isMA(values)


def read_values(values: Any, argument: str) -> Array:
    """Read a column of numbers. `argument` says how the user gave it."""
    column = as_column(values, argument)
    kind, style, _ = reading_of(column)
    numbers = read(column, style if kind == "number" and style else Style("number", "."))[0]
    if (bad := ~column.gaps & (~np.isfinite(numbers) | (kind == "date"))).any():
        row = int(np.argmax(bad))
        cell = cell_at(column, row)
        raise ValueError(
            f"{argument} holds {cell!r} at row {row}, which is not a number. Correct or empty "
            "such cells, or use another column."
        )
    # A column of plain floats is only read, so it needs no copy.
    return np.asarray(values) if _is_plain_floats(values) else numbers


def _positions(X: Table, features: Table, names: Any, argument: str) -> list[int]:
    """Return the positions among the features of the columns of X that a parameter lists."""
    names = [] if names is None else [names] if np.isscalar(names) else list(names)
    if names and sparse.issparse(X):
        raise ValueError(f"{argument} needs a DataFrame or a dense array, but X is sparse.")
    positions = [find_column(X, name, argument, by_position=True) for name in names]
    if features is not X:
        names, kept = [column_names(X)[j] for j in positions], column_names(features)
        if taken := [name for name in names if name not in kept]:
            raise ValueError(
                f"{argument} names {taken[0]!r}, which is periods or confirmed_at. Name another "
                "column."
            )
        positions = list(map(kept.index, names))
    return list(dict.fromkeys(positions))


def read_arguments(
    X: Table,
    y: Any,
    *,
    periods: Any,
    confirmed_at: Any,
    verdicts: Any,
    groups: Any,
    period: str | None,
    entities: Any,
    value: Any,
) -> Arguments:
    """Check the arguments against X and each other, and read those that no `now` changes."""
    whole = X = check_rows(X)
    if y is None:
        raise ValueError(
            "This estimator requires y to be passed, but the target y is None. Pass 1 for the rows "
            "that are confirmed from outside, and 0 for all others."
        )
    if periods is None and period is not None:
        raise ValueError(f"period={period!r} needs the rows' dates. Pass them to fit as periods.")
    vectors = {"y": y, "periods": periods, "confirmed_at": confirmed_at, "groups": groups}
    named = {}
    for argument in ("periods", "confirmed_at", "groups"):
        if is_name(vectors[argument]):
            position = find_column(X, vectors[argument], argument)
            named[argument], vectors[argument] = column_names(X)[position], column_at(X, position)
    if dropped := [name for argument, name in named.items() if argument != "groups"]:
        X = without_columns(X, dropped)
    n, index = n_rows(X), index_of(X)
    for argument, vector in vectors.items():
        if vector is not None and argument not in named:
            check_vector(vector, argument, n, labels_of(index))
    for argument, vector in (("y", y), ("verdicts", verdicts), ("confirmed_at", confirmed_at)):
        _refuse_own_column(X, vector, argument)

    is_filled = check_filled(filled_rows(X), "X")
    times = Times(np.zeros(n))
    if periods is not None:
        times = read_times(vectors["periods"], period is not None or confirmed_at is not None)
    if (gaps := np.isnan(times.values) & is_filled).any():
        raise ValueError(
            f"periods has a gap at row {np.argmax(gaps)}, and {gaps.sum()} in all. Give every row "
            "its period, or drop those rows."
        )
    confirmed, dates = np.zeros(n, bool), None
    confirmed[is_filled], classes = read_confirmed(np.asarray(y)[is_filled])
    if confirmed_at is not None:
        if times.style is None:
            raise ValueError("confirmed_at needs the rows' own dates. Pass those as periods.")
        dates = read_dates(vectors["confirmed_at"], "confirmed_at", times)
        check_dated_rows(confirmed, dates.values, is_filled)
    value_column = None if value is None else _positions(whole, X, [value], "value")[0]
    return Arguments(
        X=X,
        time_column=named.get("periods"),
        dropped_columns=dropped,
        classes=classes,
        entities=_positions(whole, X, entities, "entities"),
        value_column=value_column,
        is_filled=is_filled,
        y=confirmed,
        times=times,
        confirmed_at=dates,
        values=None
        if value_column is None
        else read_values(column_at(X, value_column), f"value={value!r}"),
        groups=vectors["groups"],
        index=index,
    )


def moment_of(arguments: Arguments, now: Any) -> float:
    """Read the argument `now`. With None, it is later than everything."""
    if now is None:
        return np.inf
    moment = read_now(now, arguments.times)
    if not (arguments.times.values[arguments.is_filled] < moment).any():
        first = int(np.nanargmin(np.where(arguments.is_filled, arguments.times.values, np.nan)))
        raise ValueError(
            f"now={now!r} is not after any row's time, not even that of row {first}, the first. "
            "Pass a later moment, or leave now out."
        )
    return moment


def _is_running(periods: Periods, times: Array, moment: float, is_stated: bool) -> bool:
    """Tell whether the last period goes on after the moment of the fit.

    With no stated moment, the table must end a tenth of a period sooner than any other period's
    rows did, since they may pause at weekends or hold dates alone.
    """
    if periods.edges is None or periods.unit == "period":
        return False
    *_, start, end = periods.edges
    is_earlier = (periods.numbers >= 0) & (times < start)
    idle = periods.edges[periods.numbers[is_earlier] + 1] - times[is_earlier]
    margin = (idle.min() if len(idle) else 0) + (end - start) / 10
    return bool(end - moment > (0 if is_stated else margin))


def log_at(
    arguments: Arguments, now: float, period: str | None, verdicts: Any, draw_chances: Any
) -> Log:
    """Return the log as it stood just before the moment `now`."""
    times, is_filled, index = arguments.times, arguments.is_filled, arguments.index
    is_kept = is_filled & (times.values < now)
    periods = cut_periods(times, period, is_kept)
    findings = [*times.findings, *periods.findings]
    confirmed, confirmations = arguments.y & is_kept, None
    latest = float(np.max(times.values, where=is_filled, initial=-np.inf))
    if (dates := arguments.confirmed_at) is not None:
        assert periods.edges is not None
        length = float(np.median(np.diff(periods.edges)))
        confirmations = confirmations_before(
            now, confirmed, times.values, dates.values, latest, length
        )
        latest = max(latest, confirmations.horizon)
        confirmed = np.zeros(len(confirmed), bool)
        confirmed[confirmations.rows] = True
        findings += [*dates.findings, *confirmations.findings]
    moment = latest if now == np.inf else now
    unreviewed = Labels(
        period=periods.numbers,
        names=periods.names,
        confirmed=confirmed,
        verdicts=np.full(len(confirmed), UNKNOWN, np.int8),
        draw_chances=np.broadcast_to(np.float32(np.nan), len(confirmed)),
        index=labels_of(index),
        index_names=() if index is None else tuple(index.names),
        unit=periods.unit,
        is_running=times.unit is None and _is_running(periods, times.values, moment, now < np.inf),
    )
    labels = unreviewed.with_verdicts(verdicts, draw_chances)
    if not labels.found.any():
        cause = "y holds one class only" if now == np.inf else "nothing is confirmed before now"
        raise ValueError(
            f"There is no known positive to learn from: {cause}, and verdicts has no 1. Mark the "
            "confirmed rows in y, or review some rows and pass their verdicts."
        )
    return Log(arguments, labels, periods.edges, moment, now < np.inf, confirmations, findings)

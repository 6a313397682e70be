"""The rows that a fit works on: all of the last period, and a sample of each earlier one."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from ..._utils.compute import normalised
from ..._utils.types import Array, Matrix, Named, Table
from ..._validation.folds import find_groups
from ..._validation.sets import UNKNOWN, Sample
from ..._validation.tables import is_frame, take
from ...preprocessing._columns import Column
from .cells import Cells, read_cells, take_cells
from .giveaways import Outcomes, gives_away
from .keys import EMPTY, joint_keys, keys_of
from .log import NEVER, Arguments, Log
from .vectors import as_column
from .windows import Window

# The rows that stand for a window. More no longer move its scores.
_WINDOW_ROWS = 10_000
# Known cases and verdicts are kept beyond the sample, up to this many of each in a window.
_LABELED_ROWS = 10_000
# Models learn from no window before the last so many. Those are only counted, and share one sample.
_RECENT_WINDOWS = 16
# Each period keeps enough rows to show how its scores are spread.
_LEAST_PERIOD_ROWS = 30


def _slices(X: Table) -> Iterator[Table]:
    """Yield each column as a table of its own. A sparse table, or one of text alone, is one."""
    if sparse.issparse(X) or len(X.shape) != 2:
        yield X
        return
    for j in range(X.shape[1]):
        yield nw.from_native(X)[:, j : j + 1].to_native() if is_frame(X) else X[:, j : j + 1]


def _repeated(keys: Array) -> Array:
    _, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return np.asarray(counts[places] > 1)


def by_time_and_cells(arguments: Arguments, rows: Array, confirmed_in: Array) -> Array:
    """Sort some positions in X by their times, and those of one time by a hash of their cells.

    Reading is slow, so each column is read only for the rows that those before it leave tied.
    Exact copies go by `confirmed_in` (n_samples of X,), which a later confirmation only refines.
    """
    times = arguments.times.values[rows]
    keys, tied = times.view(np.int64).copy(), np.arange(len(rows))
    for j, column in enumerate(_slices(arguments.X)):
        if not len(tied := tied[_repeated(keys[tied])]):
            break
        entities = [0] if j in arguments.entities else []
        cells = read_cells(take(column, rows[tied]), entities, lambda _: False, may_hide=False)
        keys[tied] = joint_keys(keys[tied], cells.row_keys())
    return rows[np.lexsort((confirmed_in[rows], keys, times))]


@dataclass(frozen=True, eq=False)
class LogRows:
    """Some rows of X, in an order that depends on their periods and cells alone."""

    #: The user's columns, with numbers and dates already parsed; or else a sparse matrix.
    cells: list[Column] | Matrix
    #: The columns of `Derived`, (n_samples, n_derived).
    derived: Array
    #: The rest are vectors (n_samples,).
    period: Array
    #: Equal for copies of a row; and for the rows of one of the user's groups, or else `EMPTY`.
    keys: Array
    group_keys: Array
    #: The first period at whose close each row was confirmed, or `NEVER`.
    confirmed_in: Array
    #: 1, 0 or `UNKNOWN`.
    verdicts: Array
    #: A row is in the sample if its draw is below its share: that of open rows, or of labeled ones.
    draws: Array
    open_shares: Array
    labeled_shares: Array

    def __len__(self) -> int:
        return len(self.period)

    def take(self, rows: Array) -> "LogRows":
        """Return the rows at some places."""
        vectors = {field.name: getattr(self, field.name)[rows] for field in fields(self)[1:]}
        return LogRows(take_cells(self.cells, rows), **vectors)

    @property
    def labels(self) -> Array:
        """1 for a known case, 0 for a row that was found harmless, and else `UNKNOWN`."""
        return np.where(self.confirmed_in == NEVER, self.verdicts, 1)

    @property
    def is_in_sample(self) -> Array:
        """Marks the rows that were drawn whatever their labels."""
        return self.draws < self.open_shares

    @property
    def counts(self) -> Array:
        """The number of X's rows that each stands for, or 0 if others stand for it."""
        shares = np.where(self.labels == UNKNOWN, self.open_shares, self.labeled_shares)
        return (self.draws < shares) / shares

    def units(self, is_apart: Array) -> Array | None:
        """Number the rows that are not independent: copies, and the user's groups.

        Equal rows on both sides of `is_apart` are taken for a common value, and not for copies.
        """
        sides = Named.in_stack_order(np.flatnonzero(m) for m in (is_apart, ~is_apart) if m.any())
        stated: Named[Array] | None = None
        if (self.group_keys != EMPTY).any():
            # A row with no group is one of its own.
            keys = np.where(self.group_keys == EMPTY, self.keys, self.group_keys)
            stated = sides.map(np.unique(keys, return_inverse=True)[1].take)
        patterns = np.unique(self.keys, return_inverse=True)[1].astype(float)[:, None]
        found = find_groups(sides.map(patterns.__getitem__), stated, numeric=True)
        return (
            None
            if found is None
            else np.concatenate(list(found))[np.argsort(np.hstack(list(sides)))]
        )


def as_sample(
    X: Matrix | None, rows: Array, weights: Array, units: Array | None, labels: Array | None = None
) -> Sample:
    """Return some of the rows, whose features are X."""
    X, units, labels = (None if each is None else each[rows] for each in (X, units, labels))
    return Sample(X, normalised(weights[rows]), units, labels)


class Drawn(NamedTuple):
    """The rows to work on, with their positions in X and their cells as the user typed them."""

    rows: LogRows
    positions: Array
    cells: Cells


def _draw(log: Log, windows: list[Window], seed: int) -> tuple[Array, Array, Array, Array]:
    """Return the positions of the rows to read, their draws, and their two shares.

    A period's draws go by its rows' times and cells, and depend on no other period.
    """
    labels = log.labels
    is_open, confirmed_in = labels.is_open, log.confirmed_in()
    sizes, n_labeled = labels.count(), labels.count(~is_open)
    by_period = np.argsort(labels.period, kind="stable")[(labels.period < 0).sum() :]
    parts, period_rows = [], np.split(by_period, np.cumsum(sizes)[:-1])
    recent = windows[-_RECENT_WINDOWS:]
    for window in [Window(0, recent[0].first - 1), *recent]:
        own = slice(window.first, window.last + 1)
        for period in window.first + np.flatnonzero(sizes[own]):
            rows = period_rows[period]
            open_share = max(_WINDOW_ROWS / sizes[own].sum(), _LEAST_PERIOD_ROWS / len(rows))
            if open_share < 1:
                rows = by_time_and_cells(log.arguments, rows, confirmed_in)
            labeled_share = max(_LABELED_ROWS / max(n_labeled[own].sum(), 1), open_share)
            shares = np.minimum([open_share, labeled_share], 1)
            draws = np.random.default_rng([seed, int(period)]).random(len(rows))
            is_kept = (draws < np.where(is_open[rows], *shares)) | (period == labels.last)
            parts.append((rows[is_kept], draws[is_kept], *np.outer(shares, is_kept[is_kept])))
    positions, draws, open_shares, labeled_shares = map(np.concatenate, zip(*parts, strict=True))
    return positions, draws, open_shares, labeled_shares


def _read_drawn(log: Log, positions: Array, draws: Array, shares: Array) -> Cells:
    """Read some rows' cells. Those whose draws are below their shares stand for all of X."""
    arguments, labels = log.arguments, log.labels
    places = np.flatnonzero(draws < shares)
    rows = positions[places]
    is_case = arguments.y[rows] | (labels.verdicts[rows] == 1)
    then = Outcomes(
        labels.confirmed[rows], is_case, labels.period[rows] == labels.last, 1 / shares[places]
    )
    # X's cells may be as they stood when the table was saved, which is after `now`.
    since = then._replace(is_confirmed=arguments.y[rows])
    moments = [then] if np.array_equal(then.is_confirmed, since.is_confirmed) else [then, since]

    def is_giveaway(column: Column) -> bool:
        some = column if len(places) == len(positions) else column.take(places)
        return any(gives_away(some, outcomes) for outcomes in moments)

    # With one period, no later one can show that a strong column is honest.
    may_hide = bool(np.count_nonzero(labels.count()) > 1)
    return read_cells(take(arguments.X, positions), arguments.entities, is_giveaway, may_hide)


def draw_rows(log: Log, windows: list[Window], seed: int) -> Drawn:
    """Read the sampled rows. They have no derived columns yet."""
    labels, groups = log.labels, log.arguments.groups
    positions, draws, open_shares, labeled_shares = _draw(log, windows, seed)
    shares = np.where(labels.is_open[positions], open_shares, labeled_shares)
    cells = _read_drawn(log, positions, draws, shares)
    period, times = labels.period[positions], log.arguments.times.values[positions]
    # Rows of different periods may be equal, if their times say no more than their periods do.
    since_start = times - log.edges[period] if log.edges is not None else np.zeros(len(times))
    keys = joint_keys(cells.row_keys(), since_start.view(np.int64))
    group_keys = np.full(len(positions), EMPTY)
    if groups is not None:
        vector = groups if hasattr(groups, "shape") else np.array(groups, object)
        group_keys = keys_of(as_column(take(vector, positions), "groups"))
    # The learners do not see this period's audit, which is to check them.
    is_audit = (period == labels.last) & ~np.isnan(labels.draw_chances[positions])
    verdicts = np.where(is_audit, UNKNOWN, labels.verdicts[positions]).astype(np.int8)
    # A confirmation outweighs a verdict of 0.
    verdicts[labels.confirmed[positions] & (verdicts == 0)] = 1
    # Where every row is kept, its draw is a hash of its cells.
    hashed = joint_keys(keys, np.full(len(keys), seed)) % 2**32 / 2**32
    rows = LogRows(
        cells=cells.parsed,
        derived=np.empty((len(positions), 0), np.float32),
        period=period,
        keys=keys,
        group_keys=group_keys,
        confirmed_in=log.confirmed_in()[positions],
        verdicts=verdicts,
        draws=np.where(open_shares == 1, hashed, draws),
        open_shares=open_shares,
        labeled_shares=labeled_shares,
    )
    order = np.lexsort((rows.confirmed_in, keys, period))
    return Drawn(rows.take(order), positions[order], cells.take(order))

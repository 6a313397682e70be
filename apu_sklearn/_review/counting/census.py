"""What a fit prepares for counting: the earlier periods' strata, and the parameters' layout."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..._linear.fitted import Bounded
from ..._ratios.trees import boosting, strongest_columns
from ..._ratios.wrapped import fit_ratio
from ..._utils.compute import normalised
from ..._utils.types import Array
from ..._validation.sets import FEW_ROWS, UNKNOWN, Pair, share_below
from ..data.labels import Labels
from ..data.log import NEVER, Log
from ..data.sample import Drawn, LogRows, as_sample
from ..data.windows import Window
from ..model.backtest import Scored, tree_columns
from ..model.posterior import Posterior, Rows
from .parameters import Layout
from .strata import ScoredRows, Strata, stratify
from .timing import Timing
from .tips import find_tips

# The open rows, and the labeled ones, that stand for all these periods; but each keeps some.
_ROWS, _LEAST_PERIOD_ROWS = 8000, 100
# The last so many windows have parameters of their own. Older ones share a few, to bound the cost.
_OWN_WINDOWS, _SHARED_WINDOWS = 24, 12
# The queue reorders as it learns, so its picks lie within this many times their number.
_QUEUE_DEPTH = 2


def thinned_counts(rows: LogRows, is_audit: Array) -> Array:
    """Return how many of X's rows each stands for in a smaller sample, or 0 if it is left out."""
    counts, is_open = rows.counts, rows.labels == UNKNOWN
    for sort in (is_open, ~is_open):
        own = np.flatnonzero(sort & (counts > 0) & ~is_audit)
        sizes = np.bincount(rows.period[own])[rows.period[own]]
        shares = np.maximum(_ROWS / max(len(own), 1), _LEAST_PERIOD_ROWS / sizes).clip(max=1)
        counts[own] *= (rows.draws[own] * counts[own] < shares) / shares
    return counts


def cross_fitted_ratios(
    Z: Array, is_first: Array, is_second: Array, counts: Array, half: Array, seed: int
) -> Array:
    """Return each row's log ratio of two sorts of row, from trees on the other half."""
    scores = np.zeros(len(Z))
    for own in (half, ~half):
        sides = is_first & ~own, is_second & ~own
        if own.any() and 2 * min(side.sum() for side in sides) >= FEW_ROWS:
            first, second = (as_sample(Z, side, counts, None) for side in sides)
            pair = Pair.of(first, second, seed)
            columns, mass = strongest_columns(pair), pair.first.effective_size
            trees = boosting(20, learning_rate=0.25, n_leaves=8, penalty=1)
            X = pair.X.map(lambda rows, columns=columns: rows[:, columns])
            scores[own] = fit_ratio(trees, X, pair.weights, seed, (mass, 3 * mass))(
                Z[own][:, columns]
            )
    return scores


def older_scores(rows: LogRows, Z: Array, counts: Array, seed: int) -> tuple[Array, Array]:
    """Return each row's held-out log ratio of cases to other rows, and its share of a new kind.

    A new kind is known by its cases, which reviews found and nothing confirmed. With r the ratio of
    such cases to the confirmed ones, the share is ``max(0, (r − 1) / (r + 1))``.
    """
    is_confirmed, is_case = rows.confirmed_in != NEVER, rows.labels == 1
    units = rows.units(is_case)
    units = np.arange(len(rows)) if units is None else units
    half = np.random.default_rng(seed).random(units.max() + 1)[units] < 0.5
    cases = cross_fitted_ratios(Z, is_case, ~is_case, counts, half, seed)
    unconfirmed = cross_fitted_ratios(Z, is_case & ~is_confirmed, is_confirmed, counts, half, seed)
    # Far from any case, the second ratio means nothing.
    return Bounded.of(cases), np.tanh(unconfirmed / 2).clip(0) * expit(cases)


@dataclass(frozen=True, eq=False)
class Census:
    """The strata of some periods, and what else it takes to count their cases."""

    strata: Strata
    #: The rows of their audits that are not confirmed: their positions in X, and their strata.
    audit_rows: Array
    audit_strata: Array
    layout: Layout

    @classmethod
    def of(cls, scored: ScoredRows, labels: Labels, layout: Layout) -> "Census":
        """Stratify some rows. One that was confirmed after its draw has left the audit."""
        strata, members = stratify(scored, labels)
        rows = scored.positions
        is_audit = ~np.isnan(labels.draw_chances[rows]) & ~labels.confirmed[rows]
        return cls(strata, rows[is_audit], members[is_audit], layout)

    def then(self, scored: ScoredRows, labels: Labels) -> "Census":
        """Append the rows of the last period."""
        last = self.of(scored, labels, self.layout)
        audit_strata = np.r_[self.audit_strata, len(self.strata.period) + last.audit_strata]
        audit_rows = np.r_[self.audit_rows, last.audit_rows]
        return Census(self.strata.then(last.strata), audit_rows, audit_strata, self.layout)


class Verdicts(NamedTuple):
    """Marks (n_samples,) on some rows' verdicts, by how the rows came to be reviewed."""

    queued: Array
    audited: Array
    tipped: Array
    #: Marks the cases among all the rows.
    is_case: Array


def sort_verdicts(labels: Labels, scored: ScoredRows) -> Verdicts:
    """Sort the verdicts of one window's rows, whose log-odds have seen none of them."""
    rows = scored.positions
    is_reviewed = (labels.verdicts[rows] != UNKNOWN) & ~scored.came_at_once
    is_case = labels.confirmed[rows] | (labels.verdicts[rows] == 1)
    audited = is_reviewed & ~np.isnan(labels.draw_chances[rows])
    # A new kind is expected to surprise, so none of its verdicts is taken for a tip-off.
    own = ~scored.came_at_once & (scored.new_share < 1 / 2) & (scored.counts > 0)
    tipped = np.zeros(len(rows), bool)
    tipped[own] = find_tips(
        scored.log_odds[own], scored.counts[own], (is_reviewed & ~audited)[own], is_case[own]
    )
    return Verdicts(is_reviewed & ~audited & ~tipped, audited, tipped, is_case)


def learn_from(
    prior: Posterior, rows: Rows, used: Array, is_case: Array
) -> tuple[Posterior, Array]:
    """Return the posterior after the `used` verdicts, and each row's log-odds without its own."""
    y = is_case[used].astype(int)
    posterior = prior.learn(rows.take(used), y)
    z = posterior.log_odds(rows)
    z[used] = posterior.leave_one_out(rows.take(used), y)
    return posterior, z


def learn_from_queue(
    prior: Posterior, rows: Rows, labels: Labels, scored: ScoredRows
) -> tuple[Verdicts, Posterior, Array]:
    """Sort one window's verdicts, and do as `learn_from` with those that came from the queue.

    A row is no tip-off if its value, or the queue's verdicts, would have brought it near the top.
    """
    verdicts = sort_verdicts(labels, scored)
    while True:
        posterior, z = learn_from(prior, rows, verdicts.queued, verdicts.is_case)
        worth = expit(z) * (scored.values if scored.values.any() else 1) * ~scored.came_at_once
        depth = scored.counts.sum() * (1 - share_below(worth, worth, normalised(scored.counts), 1))
        reached = verdicts.tipped & (depth < _QUEUE_DEPTH * verdicts.queued.sum())
        if not reached.any():
            return verdicts, posterior, z
        queued, tipped = verdicts.queued | reached, verdicts.tipped & ~reached
        verdicts = verdicts._replace(queued=queued, tipped=tipped)


def layout_of(windows: list[Window], is_other_scale: Array, timing: Timing) -> Layout:
    """Give the periods their windows' parameters. `is_other_scale` marks some of the windows."""
    n_old = max(len(windows) - _OWN_WINDOWS, 0)
    n_shared = min(n_old, _SHARED_WINDOWS)
    old = np.arange(n_old) * n_shared // max(n_old, 1)
    shared = np.r_[old, n_shared + np.arange(len(windows) - n_old)]
    firsts, lasts = np.transpose(windows)
    places = np.bincount(shared, lasts) / np.bincount(shared) / np.median(lasts + 1 - firsts)
    window = shared[np.searchsorted(lasts, np.arange(lasts[-1] + 1))]
    return Layout(window, places, np.bincount(shared, is_other_scale) > 0, timing)


def _unscored(log: Log, rows: LogRows, positions: Array, counts: Array) -> ScoredRows:
    values, zeros = log.arguments.values, np.zeros(len(rows))
    return ScoredRows(
        positions=positions,
        log_odds=zeros,
        new_share=zeros,
        counts=counts,
        came_at_once=rows.confirmed_in <= rows.period,
        is_tip=zeros > 0,
        values=zeros if values is None else np.fmax(values[positions], 0),
    )


def _backtest_rows(log: Log, drawn: Drawn, scored: Scored, last: Posterior) -> ScoredRows:
    """Give an earlier window's rows the chances that its own verdicts would have given them."""
    own = np.flatnonzero(scored.window.holds(drawn.rows.period))
    rows = drawn.rows.take(own)
    prior = replace(last, scales=scored.fit.scales, landmarks=scored.rows.take(slice(0)))
    before = _unscored(log, rows, drawn.positions[own], rows.counts)._replace(
        log_odds=prior.log_odds(scored.rows), new_share=prior.new_share(scored.rows)
    )
    verdicts, _, z = learn_from_queue(prior, scored.rows, log.labels, before)
    return before._replace(log_odds=z, is_tip=verdicts.tipped)


def _older_rows(
    log: Log, drawn: Drawn, scored: list[Scored], level: float, seed: int
) -> ScoredRows:
    """Score a smaller sample of the periods before the backtest."""
    older = np.flatnonzero(drawn.rows.period < scored[0].window.first)
    is_audit = ~np.isnan(log.labels.draw_chances[drawn.positions[older]])
    counts = thinned_counts(drawn.rows.take(older), is_audit)
    older, counts = older[counts > 0], counts[counts > 0]
    rows = drawn.rows.take(older)
    known, new = older_scores(rows, tree_columns(scored[-1].fit, rows), counts, seed)
    found = _unscored(log, rows, drawn.positions[older], counts)
    found = found._replace(log_odds=level + known, new_share=new)
    for period in np.unique(rows.period[rows.verdicts == 1]):
        own = rows.period == period
        found.is_tip[own] = sort_verdicts(log.labels, found.take(own)).tipped
    return found


def take_census(
    log: Log,
    drawn: Drawn,
    windows: list[Window],
    scored: list[Scored],
    prior: Posterior,
    timing: Timing,
    seed: int,
) -> Census:
    """Score and stratify the rows of every period before the last."""
    nothing = np.empty(0, np.intp)
    parts = [_unscored(log, drawn.rows.take(nothing), nothing, np.empty(0))]
    if len(windows) > len(scored):
        parts.append(_older_rows(log, drawn, scored, float(prior.prior_mean.level), seed))
    parts += [_backtest_rows(log, drawn, own, prior) for own in scored[:-1]]
    rows = ScoredRows(*map(np.concatenate, zip(*parts, strict=True)))

    is_other_scale = np.ones(len(windows), bool)
    is_other_scale[-len(scored) :] = [own.is_cross_fitted for own in scored]
    return Census.of(rows, log.labels, layout_of(windows, is_other_scale, timing))

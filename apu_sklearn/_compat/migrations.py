"""Turning the states that earlier releases saved into today's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg
from scipy.special import expit

from .._explain.usual import Usual
from .._linear.held_out import Estimate
from .._review.counting.census import Census, layout_of
from .._review.counting.strata import Strata, bins_of
from .._review.counting.timing import undated_timing
from .._review.data.derived import Derived
from .._review.data.labels import Labels
from .._review.data.windows import join_periods
from .._review.fitting import learn_verdicts
from .._review.model.chances import Scores
from .._review.model.encoding import Encoding
from .._review.model.laplace import Gaussian
from .._review.model.posterior import Posterior, Rows
from .._review.outputs.calibration import Calibration
from .._review.record import Current, Models, Record
from .._utils.compute import normalised
from .._utils.saving import State
from .._utils.types import Array, Matrix, Table
from .._validation.tables import check_matrix
from ..preprocessing._categories import Levels
from ..preprocessing._columns import Column
from ..preprocessing._outputs import Output
from ..preprocessing._steps import Step
from ..preprocessing._styles import STYLES, Style, read

_NO_REASONS = "This saved model keeps no usual values. Fit it again to explain."


@dataclass(frozen=True, eq=False)
class Isolation:
    """How easily a forest isolates a row. Only models saved by 0.2.0 hold one."""

    estimator: Any

    def __call__(self, X: Matrix) -> Array:
        """Score rows."""
        return np.asarray(-self.estimator.score_samples(X))


class NoEncoder:
    """Stands in for the encoder in a blend of 0.1.0, which took numbers only."""

    @property
    def _steps(self) -> "NoEncoder":
        return self

    def encode(self, table: Table, name: str) -> Matrix:
        """Check that the rows are finite numbers."""
        return check_matrix(table, name)

    def read(self, table: Table, name: str) -> None:
        """Refuse, since only `explain` reads the cells."""
        raise ValueError(_NO_REASONS)


class NoUsual:
    """Stands in for the usual values in a blend of 0.1.0 or 0.2.0."""

    @property
    def row(self) -> Array:
        """Refuse."""
        raise ValueError(_NO_REASONS)


class UsualWithoutShares(Usual):
    """The usual values of 0.3.0, which cannot say how rare a category is."""

    def _rarity(self, outputs: Sequence[Output], own: Array, values: Array) -> str:
        return ""


def _with_gmt_reversed(cell: Any) -> Any:
    """Turn a cell's "gmt+3" into "gmt-3", and the other way round."""
    if not isinstance(cell, str):
        return cell
    return re.sub(r"(?<=gmt|utc)[-+]", lambda sign: "-" if sign[0] == "+" else "+", cell)


@dataclass(frozen=True, eq=False)
class EarlierStep(Step):
    """A step that reads cells as the release that fitted it did."""

    #: 0.2.0 took a whole batch in the other spelling.
    may_switch: bool = False
    #: Releases up to 0.3.0 took GMT+3 for west of GMT.
    reverses_gmt: bool = True

    def read(self, column: Column, name: str) -> Array:
        """Return new rows' numbers, or the seconds of their dates."""
        if (style := self.style) is not None and (cells := column.cells):
            if self.reverses_gmt and style.zone:
                column = replace(column, cells=list(map(_with_gmt_reversed, cells)))
            # One odd cell among many is no whole batch.
            if self.may_switch and 10 * len(read(column, style)[1]) > len(cells):
                styles = [style._replace(spelling=s) for s in STYLES[style.kind]]
                style = min(styles, key=lambda other: len(read(column, other)[1]))
        return Step(self.kind, style).read(column, name)


class NoNovelty:
    """Stands in for the model of novelty in a blend of 0.1.0."""

    def __call__(self, X: Matrix) -> Array:
        """Refuse."""
        raise ValueError(
            "This model was saved by release 0.1.0, which had no novelty. Fit it again."
        )


def sets_classifier(state: State) -> State:
    """Add the findings and the intervals, which the first formats did not always keep."""
    if "_score_" not in state:
        return state
    unknown = Estimate(np.nan, 0.0, 1.0)
    intervals = {"prior_tr": unknown, "prior_te": unknown} | state.get("_intervals_", {})
    return {"_findings_": []} | state | {"_intervals_": intervals}


def blend(state: State) -> State:
    """Add what a blend of format 1 or 2 lacks."""
    fitted = {"encoder_": NoEncoder(), "_novelty_": NoNovelty(), "_usual_": None}
    return {"negative_shift": "auto"} | (fitted if "_score_" in state else {}) | state


def _levels(one_hot: Any) -> Levels:
    rare = one_hot.infrequent_categories_[0]
    words = sorted(set(one_hot.categories_[0]) - set(() if rare is None else rare))
    return Levels(words, words, rare is not None, {word: i for i, word in enumerate(words)})


def table_encoder(state: State) -> State:
    """Turn format 2's imputer, one-hot encoders and styles into a `Step` for each column."""
    if "_imputer_" not in state:
        return state
    imputer, fitted, styles = (state.pop(key) for key in ("_imputer_", "_steps_", "_styles_"))
    state["_by_column_"], start = [], 0
    step: Step
    for j, kind in enumerate(state["kinds_"]):
        if width := {"number": 1, "date": 3, "calendar": 2}.get(kind):
            spelling, strays = styles.get(j, ("." if kind == "number" else "", ()))
            style = Style("number" if kind == "number" else "date", spelling, bool(strays))
            # A fit to a sparse matrix had no imputer.
            medians = np.zeros(1) if imputer is None else imputer.statistics_[start : start + width]
            has_gaps = imputer is not None and start in imputer.indicator_.features_
            step = EarlierStep(kind, style, medians, has_gaps, may_switch=True)
            start += width
        elif kind == "category":
            step = Step(kind, levels=_levels(fitted[j]))
        else:
            step = Step(kind, topics=fitted.get(j))
        state["_by_column_"].append(step)
    return state


def earlier_steps(state: State) -> State:
    """Keep the way in which a step of format 3, or one that format 4 had migrated, read cells."""

    def migrated(step: Step) -> Step:
        saved: State = {"reverses_gmt": True, "may_switch": False} | vars(step)
        has_clock = step.style is not None and step.style.zone and saved["reverses_gmt"]
        return EarlierStep(**saved) if has_clock or saved["may_switch"] else step

    if "_by_column_" in state:
        state["_by_column_"] = list(map(migrated, state["_by_column_"]))
    return state


def _usual(old: Usual | None) -> Any:
    if old is None:
        return NoUsual()
    if vars(old).get("shares") is None:
        return UsualWithoutShares(old.low, old.row, old.high, np.empty(0))
    return old


def blend_usual(state: State) -> State:
    """Stand in for the usual values, or the part of them, that a blend lacks."""
    return state | {"_usual_": _usual(state["_usual_"])} if "_usual_" in state else state


class SavedRows(NamedTuple):
    """Format 3's rows, whose last signal was the excess."""

    Z: Array
    signals: Array

    def migrated(self) -> Rows:
        """Return today's rows."""
        return Rows(self.Z, Scores(self.signals[:, :-1], self.signals[:, -1]))


class SavedParameters(tuple[Any, ...]):
    """Format 4's cached copy of a posterior's prior mean, which nothing reads."""

    def __new__(cls, *fields: Any) -> "SavedParameters":
        return super().__new__(cls, fields)


def _without_confirmations(old: Posterior) -> Posterior:
    """Drop the last five parameters up to format 4, which had no part in a row's log-odds.

    The others were ``θ₀ + R[:n] @ w``. With their own root R′, that is ``w′ = R′⁻¹·R[:n] @ w``.
    """
    n, (rate, _, _, at_once, _) = len(old.prior.mean) - 5, expit(old.prior.mean[-5:])
    prior, w = Gaussian(old.prior.mean[:n], old.prior.covariance[:n, :n]), old.coefficients
    change = linalg.block_diag(
        linalg.solve(prior.root, old.prior.root[:n]), np.eye(old.whitening.shape[1])
    )
    coefficients = Gaussian(change @ w.mean, change @ w.covariance @ change.T)
    offset = float(np.log1p(-rate * at_once))
    return replace(old, prior=prior, coefficients=coefficients, unconfirmed_offset=offset)


def review_record(state: State) -> State:
    """Bring format 4's two posteriors up to date, and keep its queue's three probes a group."""
    if (record := state.get("_record_")) is None:
        return state
    models, posterior = record.models, record.posterior
    # Those of format 3 are up to date by now.
    if "unconfirmed_offset" not in vars(posterior):
        models = replace(models, prior=_without_confirmations(models.prior))
        posterior = _without_confirmations(posterior)
    groups = [replace(group, max_probes=3) for group in models.groups]
    models = replace(models, groups=groups, usual=_usual(models.usual))
    return state | {"_record_": replace(record, models=models, posterior=posterior)}


def _posterior(belief: Any) -> Posterior:
    landmarks = belief.landmarks.migrated()
    fields = belief.prior, belief.metrics, landmarks, belief.whitening, belief.coefficients
    return _without_confirmations(Posterior(*fields))


def _census(labels: Labels, z: Array) -> Census:
    """Make up for the earlier periods' scores, which format 3 did not keep.

    Their rows are taken to be spread like the last period's, whose log-odds are z, and their known
    cases like its chances. Their verdicts count as found, and as no evidence.
    """
    _, bins = np.unique(bins_of(z), return_inverse=True)
    by_rows, by_chance = (normalised(np.bincount(bins, w)) for w in (np.ones(len(z)), expit(z)))
    earlier = np.flatnonzero(labels.count()[:-1])
    n_open, n_confirmed, n_found = (
        labels.count(marks)[earlier]
        for marks in (labels.is_open, labels.confirmed, labels.found & ~labels.confirmed)
    )
    waiting, tips = np.outer(n_open, by_rows).ravel(), np.outer(n_found, by_chance).ravel()
    strata = Strata(*np.zeros((len(Strata._fields), len(waiting))))._replace(
        sampling_weight=np.ones(len(waiting)),
        period=np.repeat(earlier, len(by_rows)),
        log_odds=np.tile(np.bincount(bins, z) / np.bincount(bins), len(earlier)),
        open=waiting + tips,
        confirmed=np.outer(n_confirmed, by_chance).ravel(),
        tips=tips,
        waiting=waiting,
    )
    windows = join_periods(labels.count(), labels.count(labels.found))
    layout = layout_of(windows, np.zeros(len(windows), bool), undated_timing(labels))
    return Census(strata, np.empty(0, np.intp), np.empty(0, np.intp), layout)


def review_classifier(state: State) -> State:
    """Gather format 3's private attributes into a `Record`."""
    state |= {"entities": None, "value": None}
    if "_ledger_" not in state:
        return state
    posterior, rows = _posterior(state.pop("_belief_")), state.pop("_rows_").migrated()
    labels, z = Labels(**vars(state.pop("_ledger_"))), state.pop("_log_odds_")
    del state["_open_belief_"]
    cells, numbers = state.pop("_cells_"), state.pop("_numbers_")
    period_column = state.pop("_period_column_")
    state["_dropped_columns_"] = [] if period_column is None else [period_column]
    state["missed_value_"] = None
    models = Models(
        derived=Derived(),
        encoding=Encoding(state["encoder_"], state.pop("_features_")),
        detectors=state.pop("_detectors_"),
        current=Current(cells or numbers, np.full(len(rows.Z), np.nan), None, rows),
        usual=state.pop("_usual_"),
        prior=posterior,
        census=_census(labels, posterior.prior_log_odds(rows)),
        stated_rate=state.pop("_stated_"),
        groups=state.pop("_groups_"),
        backtest=state.pop("_trials_"),
        delays=None,
        findings=state.pop("_fit_findings_"),
    )
    # The chances and the last period's counts stay as they were saved, until the next update.
    counts, offset = learn_verdicts(models, labels).counts, posterior.unconfirmed_offset
    counts = replace(
        counts,
        cases=[*counts.cases[:-1], state["cases_"]],
        audited=[*counts.audited[:-1], state["audited_cases_"]],
        rate=state["confirmation_rate_"],
        changes=None,
    )
    calibration, findings = Calibration(shift=offset, unconfirmed=offset), state.pop("_findings_")
    state["_record_"] = Record(models, labels, posterior, z, calibration, counts, findings)
    return state

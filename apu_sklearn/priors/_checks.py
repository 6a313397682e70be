"""What is wrong with the sets, the priors or a fit, and how that is worded."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._linear.fitted import DecisionFunction
from .._linear.held_out import Estimate, HeldOut
from .._utils.checks import is_auto, is_range
from .._utils.findings import COUNTS, EVIDENCE, Finding, gravest_first
from .._utils.types import Array, Named
from .._validation.arguments import FitInput
from .._validation.sets import FEW_ROWS, Pair, Sample, Sets
from .._validation.tables import is_plain, tidy
from ._columns import drifted_columns, moved_columns
from ._drift import TOP
from ._estimation import PriorEstimation, PriorEvidence
from ._shares import SLACK, falls_below_zero, lacks_negatives, narrow_share, separation, tail_mass

# --------------------------------------------------------------------------------------------------
# Sets that are too small to learn from.
# --------------------------------------------------------------------------------------------------


def check_sizes(sets: Sets) -> Iterator[Finding]:
    """Find too few effective rows."""
    for name, sample in sets.items():
        if (size := sample.effective_size) < FEW_ROWS - 1e-6:
            text = (
                f"{name} has only {len(sample)} rows, so the result is mostly noise. Collect more."
            )
            if len(sample) >= FEW_ROWS:
                is_weights = sample.weights @ sample.weights > 1 / FEW_ROWS
                cause, remedy = (
                    ("sample_weight", "Cap the largest weights")
                    if is_weights
                    else ("its groups or copies", "Collect more distinct rows")
                )
                text = (
                    f"{name} counts as only {size:.0f} row(s) under {cause}, so the result is "
                    f"mostly noise. {remedy}."
                )
            yield Finding("few_rows", text)


def check_negatives(sets: Sets, a: float) -> Iterator[Finding]:
    """Find too few negatives under the prior `a`."""
    # The negatives' effective number is (1 − a)² / (a²/n_P + 1/n_tr), or up to 4 times as many.
    if a and (1 - a) ** 2 < FEW_ROWS / 4 * (a * a * sets.P.unit_variance + sets.U_tr.unit_variance):
        yield Finding(
            "few_negatives",
            f"With a share of {a:.2f} positives, U_tr's negatives are too few to be told from the "
            "sampling noise of P and U_tr. Collect more rows, or a U_tr with more negatives.",
        )


# --------------------------------------------------------------------------------------------------
# Sets in the wrong order, and a prior that U_tr has no room for.
# --------------------------------------------------------------------------------------------------


def _share(scores: Named[Array], samples: Named[Sample], part: str, whole: str) -> Estimate:
    """Return the most of the set `whole` that can be distributed like the set `part`."""
    both = (narrow_share(g, samples, part, whole) for g in (scores, scores.map(np.negative)))
    return min(both, key=lambda share: share.high)


def check_label_order(classes: Array | None) -> Iterator[Finding]:
    """Find two text labels that sort the wrong way round."""
    if classes is None:
        return
    lesser, greater = map(str, classes)
    if tidy(lesser).startswith("pos") or tidy(greater).startswith(("unl", "unk", "neg")):
        yield Finding(
            "swapped",
            f"The label {greater!r} sorts after {lesser!r}, so it is taken for P and the sets are "
            "swapped. Use 1 for confirmed positives and 0 for the rest, or apu_sklearn.stack.",
        )


def check_source(
    scores: Named[Array], samples: Named[Sample], a: float | None, from_labels: bool = False
) -> Iterator[Finding]:
    """Find sets in the wrong order, or a stated prior `a` that U_tr has no room for."""
    forward, backward = _share(scores, samples, "P", "U_tr"), _share(scores, samples, "U_tr", "P")
    is_too_high = bool(a) and falls_below_zero(scores, samples, P=-(a or 0), U_tr=1)
    # P holds no negatives, so it cannot contain a copy of an unlabeled set.
    if (
        a != 0
        and backward.low > max(forward.high, 2 * SLACK)
        and (is_too_high or forward.low < 2 * SLACK)
    ):
        remedy = "Pass the confirmed positives first."
        if from_labels:
            remedy = (
                "The greater label must mark P. Wrappers such as cross_val_predict and "
                "BaggingClassifier encode set names the other way round: give those 1 for P and "
                "0 for U."
            )
        yield Finding(
            "swapped",
            "P and U_tr look swapped: P contains rows like all of U_tr, but not the other way "
            f"round. {remedy}",
        )
    is_absent = a != 0 and forward.low < SLACK and (is_too_high or a is None)
    if (
        is_absent
        and samples.has_target
        and _share(scores, samples, "P", "U_te").low > forward.high + 2 * SLACK
        and forward.value < SLACK / 2
    ):
        yield Finding(
            "swapped",
            "U_tr and U_te look swapped: only U_te holds rows like P. Pass the unlabeled rows of "
            "P's own time or place second.",
        )
    if is_too_high:
        yield Finding(
            "prior_tr",
            f"The stated prior of U_tr, {a:.2f}, is not feasible: U_tr holds at most about "
            f"{forward.value:.2f} of rows like P. Lower it, or give a range that ends there.",
        )


# --------------------------------------------------------------------------------------------------
# Scores that have learnt nothing.
# --------------------------------------------------------------------------------------------------


def check_signal(held_out: HeldOut, remedy: str = "") -> Iterator[Finding]:
    """Find calibrated held-out scores that are useless, or that chance could have produced."""
    a, b = held_out.priors
    target = (
        {"P": a / (1 - a), "U_tr": -1 / (1 - a), "U_te": 1.0}
        if held_out.values.has_target
        else {"P": 1.0, "U_tr": -1.0}
    )
    mass, error = tail_mass(held_out.values, held_out.samples, **target)
    # On so few rows, even a perfect model cannot reach `EVIDENCE` standard errors.
    is_small = min(sample.effective_size for sample in held_out.samples) < 5 * FEW_ROWS
    if (mass < (EVIDENCE - is_small) * error).all():
        yield Finding(
            "noise",
            "On held-out rows the model is not significantly better than a constant, so noise "
            "alone could have made it."
            f"{remedy or ' Add columns that describe the positives, or more rows.'}",
        )
    elif held_out.error() > min(b, 1 - b) + np.sqrt(held_out.noise):
        yield Finding(
            "useless",
            "On held-out rows the model is no better than a "
            f"constant.{remedy or ' Check the priors.'}",
        )


def check_separation(scores: Named[Array], sets: Sets) -> Iterator[Finding]:
    """Find that P cannot be told from U_tr."""
    if separation(scores.pick("P", "U_tr"), sets.pick("P", "U_tr")) < EVIDENCE:
        yield Finding(
            "alike",
            "P cannot be told from U_tr, so the estimated priors mean little. Add columns that "
            "describe the positives, or more rows; or state the priors, or label some random rows.",
        )


def check_constant(score: DecisionFunction, sets: Sets, b: float) -> Iterator[Finding]:
    """Find log-odds that give all of the target one class, though the share `b` is positive."""
    # Enough rows that a model which finds the positives would flag some.
    flagged = score(sets.sample(max(500, int(20 / min(b, 1 - b)))).target.X) > 0
    if flagged.all() or not flagged.any():
        yield Finding(
            "constant",
            "The fitted model is constant: it gives every target row the same class. The "
            "columns may still rank the rows: use predict_proba with choose_threshold.",
            COUNTS,
        )


# --------------------------------------------------------------------------------------------------
# Priors that the data contradicts, or cannot measure.
# --------------------------------------------------------------------------------------------------

# An estimate is loose if its interval spans more than this factor to either side of its middle.
_LOOSE = 3


def as_given(prior: Any) -> str:
    """Write a stated prior or a range."""
    return f"{prior[0]:g} to {prior[1]:g}" if is_range(prior) else f"{prior:.2f}"


def check_prior_tr(source: PriorEvidence) -> Iterator[Finding]:
    """Find a U_tr with no positives, or with more rows like P than the user's prior allows."""
    if source.is_guess and source.bound.low <= 0:
        yield Finding(
            "no_positives",
            "U_tr seems to hold no positives like P, or too few to measure. State the prior (0 if "
            "U_tr holds confirmed negatives), or label some random rows (y_tr).",
            COUNTS,
        )
    elif not is_auto(source.given) and np.max(source.given) < source.found.low - 2 * SLACK:
        yield Finding(
            "prior_tr_low",
            f"About {source.found.value:.2f} of U_tr is like P, which is more than its stated "
            f"prior, {as_given(source.given)}, so the model takes the rest for negatives. If you "
            "measured the prior, keep it. If you guessed it, label some random rows (y_tr).",
        )


def check_loose(side: PriorEvidence, suffix: str) -> Iterator[Finding]:
    """Find an estimate of prior_tr or prior_te that cannot be told within a factor of `_LOOSE`."""
    value, low, high = side.prior.value, side.prior.low, side.prior.high
    if side.is_guess and high > _LOOSE**2 * low:
        yield Finding(
            "loose_prior",
            f"The share of positives in U_{suffix} cannot be told within a factor of {_LOOSE}: it "
            f"is estimated at {value:.2f}, but may lie anywhere from {low:.2f} to {high:.2f}. The "
            "ranking may still be good, but predict may flag several times too many rows, or too "
            f"few. State the prior or a range for it, or label some random rows (y_{suffix}).",
            COUNTS,
        )


def check_prior_te(estimation: PriorEstimation) -> Iterator[Finding]:
    """Find a U_te with no positives, or with another share than the user's prior allows."""
    given, found = estimation.target.given, estimation.target.found
    held_out = HeldOut(estimation.target.scores, estimation.sets, estimation.priors)
    if is_auto(given):
        if any(finding.kind == "noise" for finding in check_signal(held_out)):
            yield Finding(
                "no_positives",
                "U_te seems to hold no positives, or too few to measure: it looks like the "
                "source's negatives. State prior_te if you know better, or label some random rows "
                "(y_te).",
            )
    elif lacks_negatives(held_out):
        yield Finding(
            "prior_te",
            f"About {estimation.target.bound.value:.2f} of U_te is unlike the source's negatives, "
            f"which is more than the stated prior_te, {as_given(given)}, so the model takes the "
            "rest for new negatives. If you measured prior_te, keep it. If you guessed it, label "
            "some random rows (y_te).",
        )
    elif np.min(given) > found.high + 4 * SLACK:
        yield Finding(
            "prior_te_high",
            f"The stated prior_te, {as_given(given)}, looks too high: only about "
            f"{found.value:.2f} of U_te is unlike the source's negatives. If you measured it, the "
            "columns miss many positives. If you guessed it, lower it.",
            COUNTS,
        )


# --------------------------------------------------------------------------------------------------
# Negatives that have moved, and the columns that show it.
# --------------------------------------------------------------------------------------------------

# One column gives the domain away if some range of it holds this much more of one set.
_GIVEAWAY = 0.75
# A message names at most this many columns; its finding holds them all.
_NAMED = 5
_SHIFTS = {
    "new": "The negatives are new: next to nothing in U_te is like the source's.",
    "remixed": "The negatives have shifted: some kinds are more common in U_te than in the source.",
}
#: What the user is told of the classifiers' answer to drift.
HANDLING = "The model trusts growth only as far as positives can explain it."


def check_giveaway(
    sets: Sets, names: list[Any] | None, a: float, handling: str
) -> Iterator[Finding]:
    """Find a column that gives the domain away. This is slow: call it once a check has failed."""
    if not (sets.has_target and all(map(is_plain, sets.X))):
        return
    moved = moved_columns(Pair.of(sets.U_tr, sets.U_te, sets.seed), names)
    # The source's positives may all leave a range.
    if columns := [name for name, gap in moved.items() if gap > max(_GIVEAWAY, min(a + 0.1, 0.99))]:
        others = f", as do {', '.join(map(repr, columns[1:_NAMED]))}" if columns[1:] else ""
        yield Finding(
            "giveaway",
            f"Column {columns[0]!r} alone tells U_te from U_tr{others}, so the target's negatives "
            "look new. If it is an ID, a date or a changed unit, drop or convert it. If it "
            f"marks the positives, check that P and U_tr are not swapped. {handling}".strip(),
            columns=tuple(columns),
        )


def shifted_columns(estimation: PriorEstimation, names: list[Any] | None) -> dict[Any, float]:
    """Return the columns that tell the two domains' negatives apart, with their gaps.

    Only the rows that are most surely negative are compared, so that a shift of the positives does
    not count. If U_te has none, or those agree, all the rows are compared.
    """
    sets, curve = estimation.sets, estimation.curve
    if curve is None or not all(map(is_plain, sets.X)):
        return {}
    whole = Pair.of(sets.U_tr, sets.U_te, sets.seed)
    if estimation.shift == "new":
        return drifted_columns(whole, names)
    cut = curve.threshold(TOP)
    source = np.flatnonzero(curve.negative_scores <= cut)
    target = np.flatnonzero(curve.target_scores <= cut)
    U_te = sets.U_te.take(target) if len(target) else sets.U_te
    found = drifted_columns(Pair.of(curve.negatives.take(source), U_te, sets.seed), names)
    if found or estimation.shift == "none":
        return found
    return drifted_columns(whole, names)


def check_shift(
    estimation: PriorEstimation, names: list[Any] | None, handling: str
) -> Iterator[Finding]:
    """Describe a shift of the negatives, and name the columns that give the period away."""
    if estimation.shift not in _SHIFTS:
        return
    columns, where = tuple(shifted_columns(estimation, names)), ""
    if columns:
        where = f" These columns give the period away: {', '.join(map(repr, columns[:_NAMED]))}."
    yield Finding(
        estimation.shift, f"{_SHIFTS[estimation.shift]}{where} {handling}", columns=columns
    )


# --------------------------------------------------------------------------------------------------
# All the checks of a prior estimation.
# --------------------------------------------------------------------------------------------------


def check_estimation(
    estimation: PriorEstimation, inputs: FitInput, sets: Sets, handling: str = HANDLING
) -> list[Finding]:
    """Find what is wrong with the sets or the priors, the gravest first.

    The prior estimation holds scores (n_samples,) for `sets`, or for some of their rows. `handling`
    says what is done about drift.
    """
    source, target, a = estimation.source, estimation.target, estimation.priors.a
    known_a, from_labels = None if source.is_guess else a, inputs.classes is not None
    findings = list(check_source(source.scores, estimation.sets, known_a, from_labels))
    if estimation.has_own_target:
        if target.is_guess:
            handling += " To be surer, state prior_te or a range, or label some random rows (y_te)."
        findings += check_shift(estimation, inputs.column_names, handling)
        findings += [] if target.is_labeled else check_prior_te(estimation)
        # The search for a column is slow, so it runs only once another check has failed.
        if findings:
            findings += check_giveaway(sets, inputs.column_names, a, handling)
        findings += [*target.findings, *check_loose(target, "te")]
    if source.is_guess:
        findings += check_separation(source.scores, estimation.sets)
    findings += [*source.findings, *check_prior_tr(source), *check_loose(source, "tr")]
    return gravest_first([*findings, *check_negatives(sets, a)])

"""Warnings that the data contradicts the method or the stated priors, each with its cause."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._estimates.held_out import HeldOut
from .._estimates.rates import Estimate, shares_above
from .._sets.arguments import FitInput
from .._sets.named import Named
from .._sets.numeric import is_plain
from .._sets.sets import Pair, Sample, Sets
from .._sets.tables import tidy
from .._survey.columns import moved_columns
from .._survey.drift import Curve
from .._survey.shares import mixture_share, separation
from .._survey.survey import Survey
from .._utils.typing import Array
from .._utils.warnings import warn
from ..exceptions import AssumptionWarning

# Standard errors by which the data must contradict a claim. The worst of many thresholds is
# tested, so this is stricter than a single test would need.
_EVIDENCE = 3.5
# Priors are never known exactly, and on large data any discrepancy would be significant.
_SLACK = 0.025
# Standard errors by which a model must beat chance, at the best of several thresholds.
_SIGNAL = 3.0
# A share measured on fewer rows is uncertain by more than a tenth.
_FEW_ROWS = 20
# The same for the negatives, whose count below is a worst case by a factor of about 4.
_FEW_NEGATIVES = 5
# One column gives the domain away if some range of it holds this much more of one set.
_GIVEAWAY = 0.75
_LEVELS = np.r_[0.005, 0.01, np.linspace(0.02, 0.98, 25), 0.99, 0.995]


_SHIFTS = {
    "new": "The negatives are new: next to nothing in U_te is like the source's.",
    "remixed": "The negatives have shifted: some kinds are more common in U_te than in the source.",
}


class Finding(NamedTuple):
    """A kind of fault, and what to tell the user."""

    kind: str
    message: str


def sound(findings: Iterable[Finding]) -> str:
    """Warn of the first finding, from which any others follow, and return its message or ""."""
    for finding in findings:
        warn(finding.message, AssumptionWarning)
        return finding.message
    return ""


def _mass(
    scores: Named[Array], samples: Named[Sample], **coefficients: float
) -> tuple[Array, Array]:
    """Return Σ coefficient·(a set's share above a threshold) at many thresholds, and its error."""
    thresholds = np.quantile(np.concatenate([scores[name] for name in coefficients]), _LEVELS)
    q = shares_above(scores, samples, thresholds)
    unit = samples.map(lambda sample: sample.unit_variance)
    variance = sum(c**2 * (q[k] * (1 - q[k]) + unit[k]) * unit[k] for k, c in coefficients.items())
    return np.asarray(sum(c * q[k] for k, c in coefficients.items())), np.sqrt(variance)


def falls_below_zero(scores: Named[Array], samples: Named[Sample], **coefficients: float) -> bool:
    """Tell whether a sum of the sets, which should be a distribution, is negative in some tail."""
    tails = (_mass(g, samples, **coefficients) for g in (scores, scores.map(np.negative)))
    return any((mass < -np.maximum(_EVIDENCE * error, _SLACK)).any() for mass, error in tails)


def lacks_negatives(held_out: HeldOut) -> bool:
    """Tell whether U_te holds too few rows like the source's negatives for the priors."""
    a, b = held_out.priors
    share = (1 - b) / (1 - a)
    return falls_below_zero(held_out.values, held_out.samples, P=a * share, U_tr=-share, U_te=1)


def _share(scores: Named[Array], samples: Named[Sample], part: str, whole: str) -> Estimate:
    """Return the most of the set `whole` that can be distributed like the set `part`."""
    pair, g = samples.pick(part, whole), scores.pick(part, whole)
    return min(
        (mixture_share(s, pair, 0.75, 0.2) for s in (g, g.map(np.negative))), key=lambda e: e.high
    )


def of_sizes(sets: Sets) -> Iterator[Finding]:
    """Find too few effective rows."""
    for name, sample in sets.items():
        if (size := sample.effective_size) < _FEW_ROWS - 1e-6:
            text = (
                f"{name} has only {len(sample)} rows, so the result is mostly noise. Collect more."
            )
            if len(sample) >= _FEW_ROWS:
                is_weights = sample.weights @ sample.weights > 1 / _FEW_ROWS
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


def of_negatives(sets: Sets, a: float) -> Iterator[Finding]:
    """Find too few negatives under the prior `a`."""
    if a and (1 - a) ** 2 < _FEW_NEGATIVES * (
        a * a * sets.P.unit_variance + sets.U_tr.unit_variance
    ):
        yield Finding(
            "few_negatives",
            f"With a share of {a:.2f} positives, U_tr's negatives are too few to be told from the "
            "sampling noise of P and U_tr. Collect more rows, or a U_tr with more negatives.",
        )


def of_labels(classes: Array | None) -> Iterator[Finding]:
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


def of_source(
    scores: Named[Array], samples: Named[Sample], a: float | None, from_labels: bool = False
) -> Iterator[Finding]:
    """Find sets in the wrong order, or a stated prior `a` that U_tr has no room for."""
    forward, backward = _share(scores, samples, "P", "U_tr"), _share(scores, samples, "U_tr", "P")
    is_too_high = bool(a) and falls_below_zero(scores, samples, P=-(a or 0), U_tr=1)
    # P holds no negatives, so it cannot contain a copy of an unlabeled set.
    if (
        a != 0
        and backward.low > max(forward.high, 2 * _SLACK)
        and (is_too_high or forward.low < 2 * _SLACK)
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
    is_absent = a != 0 and forward.low < _SLACK and (is_too_high or a is None)
    if (
        is_absent
        and samples.has_target
        and _share(scores, samples, "P", "U_te").low > forward.high + 2 * _SLACK
        and forward.value < _SLACK / 2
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
            f'{forward.value:.2f} of rows like P. Lower it, or leave it "auto".',
        )


def of_columns(sets: Sets, names: list[Any] | None, a: float, handling: str) -> Iterator[Finding]:
    """Find a column that gives the domain away. This is slow: call it once a check has failed."""
    if not (sets.has_target and all(map(is_plain, sets.X))):
        return
    moved = moved_columns(Pair.of(sets.U_tr, sets.U_te, sets.seed), names)
    # The source's positives may all leave a range.
    if telling := [name for name, gap in moved.items() if gap > max(_GIVEAWAY, min(a + 0.1, 0.99))]:
        others = f", as do {', '.join(map(repr, telling[1:5]))}" if telling[1:] else ""
        yield Finding(
            "giveaway",
            f"Column {telling[0]!r} alone tells U_te from U_tr{others}, so the target's negatives "
            "look "
            f"new. If it is an ID, a date or a changed unit, drop or convert it. "
            f"{handling}".strip(),
        )


def of_shift(shift: str, handling: str) -> Iterator[Finding]:
    """Describe a shift of the negatives."""
    if shift in _SHIFTS:
        yield Finding(shift, f"{_SHIFTS[shift]} {handling}")


def _too_low(b: float, least: float) -> Finding:
    return Finding(
        "prior_te",
        f"The stated prior_te, {b:.2f}, is too low: about {least:.2f} of U_te is unlike the "
        'source\'s negatives. Raise it or leave it "auto"; if it is right, the rest are new '
        "negatives.",
    )


#: What the methods that do not correct for drift advise.
UNCORRECTED = (
    "This model will flag some negatives: use AutoAPUClassifier, which corrects for that as far "
    "as the data allows."
)


def of_fit(
    held_out: HeldOut, sets: Sets, names: list[Any] | None, from_labels: bool
) -> Iterator[Finding]:
    """Hold stated priors against a model's own held-out scores."""
    (a, b), g, samples = held_out.priors, held_out.values, held_out.samples
    faults = list(of_source(g, samples, a, from_labels))
    is_lacking = sets.has_target and not from_labels and lacks_negatives(held_out)
    yield from (fault for fault in faults if fault.kind == "swapped")
    if faults or is_lacking:
        yield from of_columns(sets, names, a, "")
    yield from faults
    if not is_lacking:
        return
    # Each row of U_tr counts as far as P does not explain the rows with scores like its own.
    bins = g.map(partial(np.digitize, bins=np.quantile(g.U_tr, _LEVELS[2:-2])))
    P, U_tr = (
        np.bincount(bins[name], samples[name].weights, len(_LEVELS)) for name in ("P", "U_tr")
    )
    negatives = samples.U_tr.reweighted(
        np.clip(1 - a * P / np.maximum(U_tr, 1e-12), 1e-6, 1)[bins.U_tr]
    )
    curve = Curve(g.U_tr, negatives, g.U_te, samples.U_te)
    shift = curve.shift(overlap=0.0)
    yield from of_shift(shift, UNCORRECTED)
    yield _too_low(b, curve.height.value)


def of_signal(held_out: HeldOut, remedy: str = "") -> Iterator[Finding]:
    """Find calibrated held-out scores that are useless, or that chance could have produced."""
    a, b = held_out.priors
    target = (
        {"P": a / (1 - a), "U_tr": -1 / (1 - a), "U_te": 1.0}
        if held_out.values.has_target
        else {"P": 1.0, "U_tr": -1.0}
    )
    mass, error = _mass(held_out.values, held_out.samples, **target)
    # On so few rows, even a perfect model falls short of the full evidence.
    is_small = min(sample.effective_size for sample in held_out.samples) < 5 * _FEW_ROWS
    if (mass < (_SIGNAL - is_small) * error).all():
        yield Finding(
            "noise",
            "On held-out rows the model does no better than a constant by more than chance, so "
            "noise alone could have made "
            f"it.{remedy or ' Add columns that describe the positives, or more rows.'}",
        )
    elif held_out.error() > min(b, 1 - b) + np.sqrt(held_out.noise):
        yield Finding(
            "useless",
            "On held-out rows the model is no better than a "
            f"constant.{remedy or ' Check the priors.'}",
        )


def of_survey(survey: Survey, inputs: FitInput, handling: str) -> Iterator[Finding]:
    """Find what is wrong with the sets or the priors, causes before their effects."""
    sets, scores, a = survey.sets, survey.source.scores, None
    if survey.source.is_stated or len(sets.U_tr.labeled):
        a = survey.source.prior.value
    faults = list(of_source(scores, sets, a, inputs.classes is not None))
    yield from (fault for fault in faults if fault.kind == "swapped")
    if a is None and separation(scores.pick("P", "U_tr"), sets.pick("P", "U_tr")) < _SIGNAL - 0.5:
        yield Finding(
            "alike",
            "P cannot be told from U_tr, so the estimated priors mean little. Add columns that "
            "describe the positives, or more rows; or state the priors.",
        )
    yield from of_negatives(sets, survey.priors.a)
    if survey.shift != "none" and not (survey.target.is_stated or len(sets.U_te.labeled)):
        handling += (
            " The estimate of prior_te may be far too high: state it, or label some random "
            "rows (y_te)."
        )
    if faults or survey.shift != "none":
        yield from of_columns(sets, inputs.column_names, survey.priors.a, handling)
    yield from faults
    yield from of_shift(survey.shift, handling)
    if a is None and survey.source.bound.low <= 0:
        yield Finding(
            "no_positives",
            "U_tr seems to hold no positives like P, or too few to measure. State the prior: 0 if "
            "U_tr holds confirmed negatives.",
        )
    elif a is not None and a < survey.source.found.low - 2 * _SLACK:
        yield Finding(
            "prior_tr_low",
            f"The stated prior of U_tr, {a:.2f}, looks too low: about {survey.source.found.value:.2f} "
            'of U_tr is like P. Raise it, or leave it "auto".',
        )
    if sets.has_target and not len(sets.U_te.labeled):
        yield from _of_prior_te(survey)


def _of_prior_te(survey: Survey) -> Iterator[Finding]:
    found, (_, b) = survey.target.found, survey.priors
    held_out = HeldOut(survey.target.scores, survey.sets, survey.priors)
    if not survey.target.is_stated:
        if any(finding.kind == "noise" for finding in of_signal(held_out)):
            yield Finding(
                "no_positives",
                "U_te seems to hold no positives, or too few to measure: it looks like the "
                "source's negatives. State prior_te if you know better.",
            )
    elif lacks_negatives(held_out):
        yield _too_low(b, found.value)
    elif b > found.high + 4 * _SLACK:
        yield Finding(
            "prior_te_high",
            f"The stated prior_te, {b:.2f}, looks too high: only about {found.value:.2f} of U_te "
            'is unlike the source\'s negatives. Lower it, or leave it "auto".',
        )

"""The first look at the sets: the priors, the source's negatives, and whether those moved.

It rests on two contrasts, which are cross-validated classifiers of one set against another. P
against U_tr gives a, the share of positives in U_tr. The rows of U_tr with the lowest scores then
stand for the negatives. U_te against those gives b, the share of positives in U_te.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit

from .._estimates.held_out import Priors
from .._estimates.rates import Z95, Estimate
from .._learning.contrast import Contrast, Contraster
from .._learning.step_one import surrogate_negatives
from .._models.fitted import FeatureMap
from .._models.scaling import in_single_precision
from .._sets.folds import Folds
from .._sets.sets import FEW_ROWS, Sample, Samples, Sets
from .._utils.checks import is_open
from .._utils.findings import Finding
from .._utils.named import Named
from .._utils.row_limits import SURVEY_ROWS
from .._utils.typing import Array
from .drift import OVERLAP_EFFECT, TOP, Curve, overlap_of
from .priors import with_labeled_share
from .shares import clipped_prior, mixture_share, narrow_share, target_share
from .tails import SLACK

# The shares of the negatives above which the excess of U_te sets a floor under prior_te.
_TAILS = np.array([TOP, 0.99])


@dataclass(frozen=True)
class PriorEvidence:
    """What is known of the positives' share of one unlabeled set."""

    #: Each set's held-out scores, which are high for this one's positives.
    scores: Named[Array]
    #: The prior to go on with: stated or estimated, and then weighed against any labels.
    prior: Estimate
    is_stated: bool
    #: The estimate from the scores alone. Its interval allows for overlap and drift.
    found: Estimate
    #: The scores' bound on the prior. Its interval allows for sampling error only.
    bound: Estimate
    #: Whether many labels on random rows stand behind the prior.
    is_labeled: bool = False
    #: Any conflict between the labels and the prior.
    findings: Sequence[Finding] = ()
    #: The share of P that scores below the negatives' `TOP` quantile.
    overlap: float = 0.0


@dataclass(frozen=True)
class SurveyModels:
    """The models behind a survey, which the blend builds on."""

    #: The map from the user's numbers to the surveyed ones.
    features: FeatureMap
    folds: Folds
    contraster: Contraster
    #: P against U_tr, and the share of U_tr with the top scores that is taken to be positive.
    source: Contrast
    removed: float
    #: U_te against the rest of U_tr, and the factors (n_folds, n_tr) that leave that rest.
    target: Contrast
    kept: Array


@dataclass(frozen=True)
class Survey:
    """What held-out scores reveal. It holds the sets, so it lives only as long as a fit."""

    #: The rows that were scored.
    sets: Sets
    source: PriorEvidence
    #: With no U_te, this is `source` and the rest is absent.
    target: PriorEvidence
    shift: str = "none"
    curve: Curve | None = None
    models: SurveyModels | None = None
    #: Whether U_te is U_tr, as after two ordinary labels.
    is_one_table: bool = False

    @property
    def is_prior_te_inflated(self) -> bool:
        """Whether the estimate of prior_te far exceeds prior_tr."""
        is_estimate = not (self.target.is_stated or self.target.is_labeled)
        return is_estimate and _far_exceeds(self.priors.b, self.priors.a)

    @property
    def priors(self) -> Priors:
        """The priors' values."""
        return Priors(self.source.prior.value, self.target.prior.value)


def _far_exceeds(b: float, a: float) -> bool:
    return bool(a) and b > 2 * a + SLACK


def _stated(prior: Any) -> Estimate | None:
    return None if is_open(prior) else Estimate.exactly(prior)


def _widened(estimate: Estimate, below: float, above: float) -> Estimate:
    return Estimate(estimate.value, max(estimate.low - below, 0.0), min(estimate.high + above, 1.0))


def _overlap_margin(overlap: float, share: float) -> float:
    """Return how far overlapping classes may have moved the estimate `share` of a prior.

    A small estimate rests on a thin tail of the scores, which holds few negatives too. So below a
    third, the margin shrinks in proportion to the estimate.
    """
    return OVERLAP_EFFECT * overlap * min(1.0, 3 * share)


def _is_labeled(sample: Sample, findings: Sequence[Finding]) -> bool:
    return sample.has_many_labels and all(f.kind != "labels_picked" for f in findings)


def is_large(sets: Samples) -> bool:
    """Tell whether there are so many rows that more folds and candidates would only cost time."""
    return max(sets.sizes) > SURVEY_ROWS / 8


def kept_weights(U_tr: Sample, scores: Sequence[Array], removed: float, seed: int) -> Array:
    """Return factors (n_scores, n_tr) that make U_tr stand for the negatives under each score."""
    kept = np.array(
        [surrogate_negatives(U_tr, g, removed, seed).weights > 0 for g in scores], float
    )
    # A few negatives may all fall into one fold, so the others keep a little of every row.
    kept = np.maximum(kept, 0.01 * (kept.sum(axis=1, keepdims=True) < FEW_ROWS))
    return kept / (kept @ U_tr.weights)[:, None]


def _source_evidence(
    sets: Sets, scores: Named[Array], stated: Estimate | None
) -> tuple[PriorEvidence, float]:
    """Settle prior_tr, and the share of U_tr to take out so that the negatives are left."""
    bound = narrow_share(scores, sets, "P", "U_tr")
    # A source positive left among the negatives does more harm than a negative taken out, so an
    # estimate gives way to that of a wider bin, which errs on the high side.
    wide = mixture_share(scores.pick("P", "U_tr"), sets.pick("P", "U_tr"))
    removed = stated.value if stated else max(clipped_prior(bound).value, clipped_prior(wide).value)
    negatives = surrogate_negatives(sets.U_tr, scores.U_tr, removed, sets.seed)
    # Negatives that score like P are counted as positives. The measured overlap understates how
    # many there are, so the interval reaches down by a multiple of it.
    overlap = overlap_of(scores, sets.P, negatives)
    found = _widened(clipped_prior(bound), 2 * _overlap_margin(overlap, bound.value), 0)
    prior, findings = with_labeled_share(stated or found, "prior_tr", sets.U_tr, [scores.U_tr])
    is_labeled = _is_labeled(sets.U_tr, findings)
    evidence = PriorEvidence(
        scores, prior, stated is not None, found, bound, is_labeled, findings, overlap
    )
    return evidence, prior.value if is_labeled else removed


def _least_overlap(source: PriorEvidence, sets: Sets) -> float:
    """Return the overlap that is left if U_tr holds more positives by chance than was stated.

    A few positives that stay among the negatives would pass for overlap.
    """
    if not source.is_stated:
        return source.overlap
    a = source.prior.value
    most = min(a + Z95 * np.sqrt(a * (1 - a) * sets.U_tr.unit_variance), (1 + a) / 2)
    negatives = surrogate_negatives(sets.U_tr, source.scores.U_tr, most, sets.seed)
    return overlap_of(source.scores, sets.P, negatives)


def _target_estimate(
    source: PriorEvidence, bound: Estimate, curve: Curve, shift: str, overlap: float
) -> Estimate:
    """Return the share of positives in U_te, with an interval that allows for overlap and drift."""
    a = source.prior.value
    if shift == "new":
        return Estimate(a or curve.target.mean(source.scores.U_te > 0), 0.0, 1.0)
    if shift == "remixed":
        # Any of the growth may be that of rare kinds of negative.
        return Estimate(float(curve(TOP)), 0.0, curve.height.high)
    # 1 − b is proportional to 1 − a, so an error of δ in a moves b by δ·(1 − b)/(1 − a).
    inherited = 0 if source.is_stated else (1 - bound.value) / (1 - a) * (source.prior.high - a)
    own = (bound.high - bound.low) / 2
    from_source = float(np.hypot(own, inherited)) - own
    # Where the classes lie apart, U_te's excess in the far tail is a less noisy floor than the wide
    # bin gives. A quarter of the margin stays, in case that floor lies above the estimate.
    floor = float(np.max(curve(_TAILS) - Z95 * curve.deviation(_TAILS)))
    bound = replace(bound, low=max(bound.low, min(floor, bound.value - own / 4)))
    below = from_source + _overlap_margin(overlap, bound.value)
    # Growth beyond the source's own share may as well be that of a new kind of negative.
    if _far_exceeds(bound.value, a):
        below = max(below, bound.low - a)
    return _widened(bound, below, from_source + _overlap_margin(overlap, bound.high))


def take_survey(
    sets: Sets,
    prior_tr: Any = "auto",
    prior_te: Any = "auto",
    *,
    wrapped: Any = None,
    cv: int = 5,
    n_jobs: int | None = None,
    may_shift: bool = True,
) -> Survey:
    """Tell P from U_tr to find the negatives, and then U_te from those.

    Each set holds finite numbers of shape (n_rows, n_columns), or any rows that the classifier
    `wrapped` takes. Each prior is a number or "auto".
    """
    # After two ordinary labels, one table serves as both unlabeled sets.
    is_one_table = sets.target is sets.U_tr
    sets, features = sets.sample(SURVEY_ROWS), FeatureMap()
    if wrapped is None:
        sets, features = in_single_precision(sets)
    folds = Folds.split(sets, min(cv, 3) if is_large(sets) else cv)
    contraster = Contraster(sets, wrapped, n_jobs)
    known = contraster.fit(folds, folds.weights(), ("P", "U_tr"))
    source, removed = _source_evidence(sets, known.scores, _stated(prior_tr))
    if not sets.has_target:
        return Survey(sets, source, source)

    negatives = surrogate_negatives(sets.U_tr, known.scores.U_tr, removed, sets.seed)
    # Each fold removes positives by its own model. The held-out scores come from models that were
    # trained on this fold's validation rows, so using them would leak into the second contrast.
    kept = kept_weights(
        sets.U_tr, [model(sets.U_tr.X) for model in known.models], removed, sets.seed
    )
    grown = contraster.fit(folds, folds.weights(kept), ("U_te", "U_tr"))
    scores, stated = grown.scores, _stated(prior_te)
    overlap, curve = source.overlap, Curve(scores.U_tr, negatives, scores.U_te, sets.U_te)
    shift = "none"
    if may_shift and not is_one_table:
        shift = curve.shift(overlap, stated.value if stated else None)
    bound = target_share(scores, negatives, sets.U_te)
    found = clipped_prior(
        _target_estimate(source, bound, curve, shift, _least_overlap(source, sets))
    )
    evidence = [expit(scores.U_te), scores.U_te, known.scores.U_te]
    prior, findings = with_labeled_share(stated or found, "prior_te", sets.U_te, evidence)
    target = PriorEvidence(
        scores,
        source.prior if is_one_table else prior,
        stated is not None,
        found,
        bound,
        _is_labeled(sets.U_te, findings),
        findings,
    )
    models = SurveyModels(features, folds, contraster, known, removed, grown, kept)
    return Survey(sets, source, target, shift, curve, models, is_one_table)

"""What two contrasts reveal of the sets: the priors, the negatives, and whether those moved."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from .._estimates.held_out import Priors
from .._estimates.rates import Estimate
from .._learning.contrast import Contrast, Contraster
from .._learning.step_one import ContrastStepOne
from .._models.fitted import FeatureMap
from .._models.scaling import in_single_precision
from .._sets.folds import Folds
from .._sets.named import Named
from .._sets.sets import Sample, Sets
from .._utils.checks import is_auto
from .._utils.findings import Finding
from .._utils.typing import Array
from .drift import OVERLAP_EFFECT, TOP, Curve, overlap_of
from .priors import with_labeled_share
from .shares import clipped_prior, mixture_share, source_share, target_share

#: The survey sees at most this many rows of each set. Rare positives need many.
SURVEY_ROWS = 16_000


@dataclass(frozen=True)
class Side:
    """What is known of the positives' share of one unlabeled set."""

    #: Each set's held-out scores, which are high for this one's positives.
    scores: Named[Array]
    #: The prior to go on with: stated or estimated, and then weighed against any labels.
    prior: Estimate
    is_stated: bool
    #: What the scores alone give, with all that they leave open.
    found: Estimate
    #: The same with sampling error alone.
    bound: Estimate
    #: Whether many labels on random rows stand behind the prior.
    is_labeled: bool = False
    #: What labels had to say against the prior.
    findings: Sequence[Finding] = ()


@dataclass(frozen=True)
class Groundwork:
    """The models behind a survey, which the blend builds on."""

    #: The map from the user's numbers to the surveyed ones.
    features: FeatureMap
    folds: Folds
    contraster: Contraster
    #: P against U_tr, and the negatives that it leaves.
    source: Contrast
    step_one: ContrastStepOne
    #: U_te against those negatives, and the weights (n_folds, n_tr) that make U_tr stand for them.
    target: Contrast
    negative_weights: Array


@dataclass(frozen=True)
class Survey:
    """What held-out scores reveal. It holds the sets, so it lives only as long as a fit."""

    #: The rows that were scored.
    sets: Sets
    source: Side
    #: With no U_te, this is `source` and the rest is absent.
    target: Side
    shift: str = "none"
    curve: Curve | None = None
    groundwork: Groundwork | None = None

    @property
    def priors(self) -> Priors:
        """The priors' values."""
        return Priors(self.source.prior.value, self.target.prior.value)


def _stated(prior: Any) -> Estimate | None:
    return None if is_auto(prior) else Estimate.exactly(prior)


def _widened(estimate: Estimate, below: float, above: float) -> Estimate:
    return Estimate(estimate.value, max(estimate.low - below, 0.0), min(estimate.high + above, 1.0))


def _is_labeled(sample: Sample, findings: Sequence[Finding]) -> bool:
    return sample.has_many_labels and all(f.kind != "labels_picked" for f in findings)


def _overlap(step_one: ContrastStepOne) -> float:
    return overlap_of(step_one.contrast.scores, step_one.source.P, step_one.negatives)


def _source_side(
    sets: Sets, contrast: Contrast, stated: Estimate | None, cv: int
) -> tuple[Side, ContrastStepOne]:
    """Settle prior_tr, and find the negatives."""
    scores = contrast.scores
    bound = source_share(scores, sets)
    # A source positive left among the negatives does more harm than a negative taken out, so an
    # estimate gives way to that of a wider bin, which errs on the high side.
    wide = mixture_share(scores.pick("P", "U_tr"), sets.pick("P", "U_tr"))
    removed = stated.value if stated else max(clipped_prior(bound).value, clipped_prior(wide).value)
    step_one = ContrastStepOne(sets.source, contrast, removed, cv)
    # Negatives among the positives pass for positives, and the overlap shows only a part of them.
    found = _widened(clipped_prior(bound), 2 * OVERLAP_EFFECT * _overlap(step_one), 0)
    prior, findings = with_labeled_share(stated or found, "prior_tr", sets.U_tr, [scores.U_tr])
    if _is_labeled(sets.U_tr, findings):
        step_one = ContrastStepOne(sets.source, contrast, prior.value, cv)
    return Side(
        scores, prior, stated is not None, found, bound, _is_labeled(sets.U_tr, findings), findings
    ), step_one


def _target_estimate(
    source: Side, bound: Estimate, curve: Curve, shift: str, overlap: float
) -> Estimate:
    """Return the share of positives in U_te, with all that the data cannot tell it from."""
    a = source.prior.value
    if shift == "new":
        return Estimate(a or curve.target.mean(source.scores.U_te > 0), 0.0, 1.0)
    if shift == "remixed":
        # Any of the growth may be that of rare kinds of negative.
        return Estimate(float(curve(TOP)), 0.0, curve.height.high)
    # The negatives' share of U_te scales with their share of U_tr.
    inherited = 0 if source.is_stated else (1 - bound.value) / (1 - a) * (source.prior.high - a)
    own = (bound.high - bound.low) / 2
    margin = float(np.hypot(own, inherited)) - own + OVERLAP_EFFECT * overlap
    return _widened(bound, margin, margin)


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
    folds, contraster = Folds.split(sets, cv), Contraster(sets, wrapped, n_jobs)
    known = contraster.fit(folds, folds.weights(), ("P", "U_tr"))
    source, step_one = _source_side(sets, known, _stated(prior_tr), cv)
    if not sets.has_target:
        return Survey(sets, source, source)

    negative_weights = step_one.negative_weights(folds)
    grown = contraster.fit(folds, folds.weights(negative_weights), ("U_te", "U_tr"))
    scores, stated, overlap = grown.scores, _stated(prior_te), _overlap(step_one)
    curve = Curve(scores.U_tr, step_one.negatives, scores.U_te, sets.U_te)
    shift = "none"
    if may_shift and not is_one_table:
        shift = curve.shift(overlap, stated.value if stated else None)
    bound = target_share(scores, step_one.negatives, sets.U_te)
    found = clipped_prior(_target_estimate(source, bound, curve, shift, overlap))
    evidence = [expit(scores.U_te), scores.U_te, known.scores.U_te]
    prior, findings = with_labeled_share(stated or found, "prior_te", sets.U_te, evidence)
    target = Side(
        scores,
        source.prior if is_one_table else prior,
        stated is not None,
        found,
        bound,
        _is_labeled(sets.U_te, findings),
        findings,
    )
    groundwork = Groundwork(features, folds, contraster, known, step_one, grown, negative_weights)
    return Survey(sets, source, target, shift, curve, groundwork)

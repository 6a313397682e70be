"""The first look at the sets: the priors, the source's negatives, and whether those moved.

It rests on two density ratios, which are cross-validated classifiers of one set against another. P
against U_tr gives each row of U_tr its probability of being negative. U_te against those negatives
shows what grew. `_posterior` turns the held-out scores of both into the priors. A third ratio, of P
to U_te, only sharpens the estimate of prior_tr.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit, logit, ndtri

from .._linear.fitted import FeatureMap
from .._linear.held_out import Estimate, Priors, match_share
from .._linear.scaling import in_single_precision
from .._ratios.cross_validated import DensityRatio, RatioFitter
from .._utils.checks import is_auto, is_open, is_range
from .._utils.compute import ESTIMATION_ROWS
from .._utils.findings import Finding
from .._utils.types import Array, Named
from .._validation.folds import Folds
from .._validation.sets import Sample, Samples, Sets, share_below
from ._drift import Curve
from ._likelihoods import SourceLikelihood, target_likelihood
from ._posterior import Candidates, GrowthSums, Posterior, joint_posterior, source_posterior
from ._shares import check_against_labels, clipped_prior, narrow_share, read_labels, target_share

# No row's weight as a negative is less, so that every fold is left with some negatives.
_LEAST_WEIGHT = 1e-4
# A positive left among the negatives does more harm than a negative taken out. Yet the posterior's
# spread leaves some weight on every positive, even where the classes part. This factor on the
# log-odds removes it.
_SHARPNESS = 2.0
# Beyond this many rows in a set, three folds are as accurate as five, in 3/4 of the time.
_LARGE = 1000


@dataclass(frozen=True)
class PriorEvidence:
    """What is known of the positives' share of one unlabeled set."""

    #: Each set's held-out scores, which are high for this one's positives.
    scores: Named[Array]
    #: The user's number, range or "auto". It is "auto" too where labels have overruled them.
    given: Any
    #: The prior to go on with, and what the scores alone would make of it.
    prior: Estimate
    found: Estimate
    #: All that is like P, or all that grew. Its interval allows for sampling error only.
    bound: Estimate
    #: Whether many labels on random rows stand behind the prior.
    is_labeled: bool = False
    #: Any conflict between the labels and the prior.
    findings: Sequence[Finding] = ()

    @property
    def is_guess(self) -> bool:
        """Whether nothing but the scores stands behind the prior."""
        return is_auto(self.given) and not self.is_labeled


@dataclass(frozen=True)
class EstimationModels:
    """The models behind a prior estimation, which step 1 and the blend build on."""

    #: The map from the user's numbers to those that the models read.
    features: FeatureMap
    folds: Folds
    ratio_fitter: RatioFitter
    #: P against U_tr.
    source: DensityRatio
    #: If there is a U_te: it against the negatives, and the factors (n_folds, n_tr) that leave
    #: those of U_tr.
    target: DensityRatio | None = None
    kept: Array | None = None


@dataclass(frozen=True)
class PriorEstimation:
    """What held-out scores reveal. It holds the sets, so it lives only as long as a fit."""

    #: The rows that were scored.
    sets: Sets
    source: PriorEvidence
    #: With no U_te, this is `source`, and there is no curve.
    target: PriorEvidence
    posterior: Posterior
    #: Each row's probability of being positive, if it were in the source.
    known: Named[Array]
    models: EstimationModels
    curve: Curve | None = None
    #: Whether U_te is U_tr, as after two ordinary labels.
    is_one_table: bool = False

    @property
    def priors(self) -> Priors:
        """The priors' values."""
        return Priors(self.source.prior.value, self.target.prior.value)

    @property
    def has_own_target(self) -> bool:
        """Whether there is a U_te, and it is not U_tr."""
        return self.sets.has_target and not self.is_one_table

    @property
    def shift(self) -> str:
        """What became of the negatives: "none", "remixed" or "new"."""
        return self.posterior.shift


def is_large(sets: Samples) -> bool:
    """Tell whether there are so many rows that more folds and candidates would only cost time."""
    return max(sets.sizes) > _LARGE


def _log_odds(probabilities: Array) -> Array:
    return np.asarray(logit(probabilities.clip(1e-12, 1 - 1e-12)))


def kept_weights(U_tr: Sample, scores: Sequence[Array], scored: Sample, known: Array) -> Array:
    """Return factors (n_scores, n_tr) that make U_tr stand for the negatives under each score.

    `known` holds the probabilities that the `scored` rows of U_tr are positive. A row gets 1 −
    that of the scored row of the same rank, once it is sharpened. A label overrules that.
    """
    ascending = np.sort(known)
    ranks = share_below(ascending, known, scored.weights)
    if share := scored.mean(known):
        offset = match_share(_SHARPNESS * _log_odds(known), scored.weights, share)
        ascending = expit(_SHARPNESS * _log_odds(ascending) + offset)
    kept = 1 - np.interp([share_below(g, g, U_tr.weights) for g in scores], ranks, ascending)
    kept[:, U_tr.labeled] = 1 - U_tr.classes
    kept = np.maximum(kept, _LEAST_WEIGHT)
    return kept / (kept @ U_tr.weights)[:, None]


def _weigh_labels(
    name: str, unlabeled: PriorEvidence, sample: Sample, scores: Sequence[Array]
) -> tuple[PriorEvidence, Candidates]:
    """Return the evidence after any labels, and the values that the prior may then take.

    Labels that contradict the user's prior, or else the scores', decide alone.
    """
    labeled, findings = read_labels(name, sample, scores)
    evidence = replace(
        unlabeled, findings=findings, is_labeled=labeled is not None and sample.has_many_labels
    )
    if labeled is None:
        return evidence, Candidates.of(evidence.given)
    believed = evidence.found
    if not is_auto(evidence.given):
        ends = np.min(evidence.given), np.max(evidence.given)
        believed = Estimate.exactly(np.clip(labeled.value, *ends))
    if conflict := check_against_labels(name, believed, labeled):
        prior = clipped_prior(labeled)
        evidence = replace(evidence, given="auto", prior=prior, findings=conflict)
        return evidence, Candidates.of(prior.value)
    return evidence, Candidates.of(evidence.given, labeled)


def _concluded(evidence: PriorEvidence, prior: Estimate) -> PriorEvidence:
    """Set the prior, unless labels have decided it.

    Only the model's shape speaks against the bound, so without labels the interval reaches it.
    """
    if any(finding.kind == "labels_prior" for finding in evidence.findings):
        return evidence
    if is_open(evidence.given) and not evidence.is_labeled:
        most = evidence.given[1] if is_range(evidence.given) else 1.0
        prior = replace(prior, high=float(max(prior.high, min(evidence.bound.value, most))))
    return replace(evidence, prior=prior)


def _with_mean(probabilities: Named[Array], U_tr: Sample, share: float) -> Named[Array]:
    """Shift the log-odds so that the probabilities average to `share` over U_tr."""
    if not share:
        return probabilities.map(np.zeros_like)
    log_odds = probabilities.map(_log_odds)
    offset = match_share(log_odds.U_tr, U_tr.weights, share)
    return log_odds.map(lambda z: expit(z + offset))


def _separation(scores: Named[Array], P: Sample, negatives: Sample) -> float:
    """Return ``√2·Φ⁻¹(AUC)``: the distance of two unit normals that rank as well."""
    auc = P.mean(share_below(scores.P, scores.U_tr, negatives.weights))
    return float(np.sqrt(2) * ndtri(np.clip(auc, 0.5, 1)))


def estimate_from_sets(
    sets: Sets,
    prior_tr: Any = "auto",
    prior_te: Any = "auto",
    *,
    wrapped: Any = None,
    cv: int = 5,
    n_jobs: int | None = None,
    may_shift: bool = True,
) -> PriorEstimation:
    """Tell P from U_tr to find the negatives, and then U_te from those.

    Each set holds finite numbers of shape (n_samples, n_features), or any rows that the classifier
    `wrapped` takes. Each prior is a number, a range or "auto".
    """
    # After two ordinary labels, one table serves as both unlabeled sets.
    is_one_table = sets.target is sets.U_tr
    sets, features = sets.sample(ESTIMATION_ROWS), FeatureMap()
    if wrapped is None:
        sets, features = in_single_precision(sets)
    folds = Folds.split(sets, min(cv, 3) if is_large(sets) else cv)
    ratio_fitter, auto = RatioFitter(sets, wrapped, n_jobs), Candidates.of("auto")

    like_P = ratio_fitter.fit(folds, folds.weights(), ("P", "U_tr"))
    s = like_P.scores
    likelihood = ranking = SourceLikelihood.fit(s, sets)
    if sets.has_target and not is_one_table:
        # Any score bounds prior_tr, and one that parts P from more negatives does so more tightly.
        # U_te holds such negatives, even where U_tr is mostly positives. But this score also marks
        # down the target's new positives, so it ranks no rows.
        second = ratio_fitter.quick(folds, folds.weights(), ("P", "U_te"))
        likelihood = SourceLikelihood.fit(s.map(np.add, second.scores), sets)
    found = auto.estimate(source_posterior(auto, likelihood))
    source = PriorEvidence(s, prior_tr, found, found, narrow_share(s, sets, "P", "U_tr"))
    source, a = _weigh_labels("prior_tr", source, sets.U_tr, [s.U_tr])
    a_posterior = source_posterior(a, likelihood)
    source = _concluded(source, a.estimate(a_posterior))
    removed = source.prior.value
    known = _with_mean(ranking.probabilities(a.log_odds, a_posterior), sets.U_tr, removed)
    posterior = Posterior(source.prior, source.prior, growth=removed)
    models = EstimationModels(features, folds, ratio_fitter, like_P)
    if not sets.has_target:
        return PriorEstimation(sets, source, source, posterior, known, models)

    # Each fold finds the negatives by its own model. The held-out scores come from models that were
    # trained on this fold's validation rows, so using them would leak into the second ratio.
    by_fold = [model(sets.U_tr.X) for model in like_P.models]
    held_out, *kept = kept_weights(sets.U_tr, [s.U_tr, *by_fold], sets.U_tr, known.U_tr)
    negatives = sets.U_tr.reweighted(held_out)
    grown = ratio_fitter.fit(folds, folds.weights(np.array(kept)), ("U_te", "U_tr"))
    g = grown.scores
    curve = Curve(g.U_tr, negatives, g.U_te, sets.U_te)
    models = replace(models, target=grown, kept=np.array(kept))
    if is_one_table:
        target = replace(source, scores=g)
        return PriorEstimation(sets, source, target, posterior, known, models, curve, is_one_table)

    separation = _separation(s, sets.P, negatives)
    sums = GrowthSums.of(target_likelihood(g, negatives, sets.U_te, separation), may_shift)
    known_growth = sets.U_te.mean(known.U_te) / (removed or 1)
    found = joint_posterior(a, a_posterior, auto, sums, removed, known_growth).prior_te
    target = PriorEvidence(g, prior_te, found, found, target_share(g, negatives, sets.U_te))
    target, b = _weigh_labels("prior_te", target, sets.U_te, [expit(g.U_te), g.U_te, s.U_te])
    posterior = joint_posterior(a, a_posterior, b, sums, removed, known_growth)
    source, target = _concluded(source, posterior.prior_tr), _concluded(target, posterior.prior_te)
    return PriorEstimation(sets, source, target, posterior, known, models, curve)

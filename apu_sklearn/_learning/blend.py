"""The blend's course: find the negatives, correct for their drift, learn, weigh and calibrate."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from .._estimates.calibration import TYPICAL_SLOPE, calibrate, refine
from .._estimates.held_out import HeldOut, Priors, match_share
from .._estimates.rates import quantile
from .._models.fitted import Blend, DecisionFunction, TargetShare
from .._models.scaling import as_single
from .._sets.blocks import join
from .._sets.folds import Folds
from .._sets.named import Named
from .._sets.sets import Pair, Sample, Sets
from .._utils.typing import Array
from .blending import mix, stacking_weights, weighted_sum
from .contrast import Contrast, Contraster
from .drift import TOP, rebalanced
from .labels import correct
from .learner import Learner, Member
from .members import IsolationLearner, RatioLearner, RiskLearner, member_of
from .step_one import ContrastStepOne
from .survey import SURVEY_ROWS, Survey
from .trees import boosting
from .wrapped import fit_ratio

# Above this posterior, a region holds next to no negatives.
_CERTAIN = 0.95
# Each fold of very many rows is large enough for three to do.
_LARGE_FOLDS = 3
# Members are weighed and calibrated on at most this many rows of each set.
_JUDGING_ROWS = 100_000
# About what boosting takes to tell U_te from the negatives on most tables.
_NOVELTY_ROUNDS = 40
# The weights of the source-only model and of isolation, where U_te misleads. The first is sure of
# known positives, and would crowd out new ones with more.
_LEANING = (0.1, 0.9)
# Labels train a member of their own once each class has this many.
_TRAINING_LABELS = 10


class Result(NamedTuple):
    """The blend's log-odds, and its members with their weights."""

    member: Member
    offset: float
    members: list[Member]
    weights: Array


def _doubtful_rows(scores: Named[Array], source: Sets, a: float) -> Named[Array]:
    """Mark the rows of P and U_tr that step 1's held-out scores allow to be negative."""
    values = source.map_names(scores.__getitem__)
    slope, _ = calibrate(HeldOut(values, source, Priors(a, a)))
    offset = match_share(slope * values.U_tr.astype(float), source.U_tr.weights, a)
    return values.map(lambda g: expit(slope * g + offset) < _CERTAIN)


def _at_share(member: Member, slope: float) -> float:
    """Return the offset that flags the prior's share of the target."""
    held_out = member.held_out
    return -slope * float(
        quantile(held_out.values.target, held_out.samples.target.weights, 1 - held_out.priors.b)
    )


def _flagging_the_prior(members: list[Member], weights: Array) -> Result:
    """Mix members that no held-out risk can calibrate."""
    blend = mix(members, weights)
    return Result(blend.rescaled(TYPICAL_SLOPE), _at_share(blend, TYPICAL_SLOPE), members, weights)


class Blender:
    """Builds the blend from a survey, on all the rows of the sets."""

    def __init__(self, survey: Survey, sets: Sets, cv: int) -> None:
        self.survey, self.contraster = survey, survey.contraster
        self.source, self.target = survey.source, survey.target
        if not survey.sets.is_subsample:
            self.sets, self.folds = survey.sets, survey.folds
            self.negatives, self.negative_weights = survey.negatives, survey.negative_weights
            return
        self.sets = sets = as_single(sets, survey.features)
        self.folds = Folds.split(sets, min(cv, _LARGE_FOLDS))
        self.source, self.target = (
            c.extended(survey.sets, sets) for c in (self.source, self.target)
        )
        # Step 1 has seen so small a part of these rows that it need not be fitted again in each
        # fold.
        kept = ContrastStepOne(sets.source, self.source, survey.step_one.prior, cv).weights
        self.negatives, self.negative_weights = (
            sets.U_tr.reweighted(kept),
            kept / sets.U_tr.mean(kept),
        )

    def _blank(self, sets: Sets, priors: Priors) -> HeldOut:
        blank = HeldOut.blank(sets, priors)
        return (
            blank.within(_doubtful_rows(self.source.scores, self.sets.source, self.survey.priors.a))
            if priors.a
            else blank
        )

    def _target_members(self) -> list[Member]:
        """Learn from U_te, against negatives that are rebalanced if their mix has changed."""
        sets, priors, folds, weights = (
            self.sets,
            self.survey.priors,
            self.folds,
            self.negative_weights,
        )
        known: Contrast | None = self.target
        if self.survey.negative_shift == "remixed":
            sets, a = rebalanced(sets, self.target.scores, self.negatives, priors.a)
            priors, folds, known = Priors(a, priors.b), Folds(sets, folds.masks), None
            weights = weights / folds.weights(weights).U_tr.sum(axis=1, keepdims=True)
        learners: list[Learner] = [
            RiskLearner(priors, self.target, self.survey.sets),
            RatioLearner(self.contraster, known),
        ]
        blank = self._blank(sets, priors)
        return [member for learner in learners for member in learner.learn(folds, weights, blank)]

    def _isolation(self, blank: HeldOut) -> Member:
        return IsolationLearner(self.contraster).learn(self.folds, self.negative_weights, blank)[0]

    def blend(self) -> Result:
        """Return the calibrated blend."""
        found = self._source_only() if self.survey.negative_shift == "new" else self._stacked()
        return self._with_labels(found) if len(self.sets.U_te.labeled) else found

    def _source_only(self) -> Result:
        """Fall back on the model of P against U_tr."""
        blank = HeldOut.blank(self.sets, self.survey.priors)
        return _flagging_the_prior([member_of(self.source, "SourceOnly", blank)], np.ones(1))

    def _stacked(self) -> Result:
        """Weigh the members by their held-out risk."""
        members, is_remixed = self._target_members(), self.survey.negative_shift == "remixed"
        blank, judged = members[0].held_out, self.sets.sample(_JUDGING_ROWS)
        source_only = member_of(self.source, "SourceOnly", blank)
        # It cannot see what rebalancing leaves of a drift, so the risk would then flatter it.
        members += [] if is_remixed else [source_only]
        weights = stacking_weights([member.held_out.on(judged) for member in members])
        b = self.survey.priors.b
        if is_remixed and (excess := float(self.survey.curve(TOP)) - b) > b:
            # All that learns from U_te flags more drifted negatives than positives.
            lean = 1 - (b / excess) ** 2
            members += [source_only, self._isolation(blank)]
            return _flagging_the_prior(
                members, np.r_[(1 - lean) * weights, lean * np.array(_LEANING)]
            )
        blend = mix(members, weights)
        held_out = blend.held_out.on(judged)
        slope, offset = refine(held_out, *calibrate(held_out, trust=0))
        if is_remixed:
            # The risk now trusts the rebalancing, and the flagged share the prior. Neither is
            # exact.
            offset = (offset + _at_share(blend, slope)) / 2
        return Result(blend.rescaled(slope), offset, members, weights)

    def _supervised(self, blank: HeldOut) -> list[Member]:
        """Learn from U_te's labeled rows alone, if there are enough."""
        U_te = self.sets.U_te
        rows = Named(P=U_te.labeled[U_te.classes == 1], U_tr=U_te.labeled[U_te.classes == 0])
        if min(rows.map(len)) < _TRAINING_LABELS:
            return []
        known = Sets(rows.map(U_te.take), self.sets.seed).as_whole()
        folds = Folds.split(known, 5)
        contraster = Contraster(known.sample(SURVEY_ROWS))
        parts = (
            [contraster.boosted(folds, folds.weights(), ("P", "U_tr"))]
            if contraster.sets.is_subsample
            else contraster.fit(folds, folds.weights(), ("P", "U_tr")).parts
        )
        members = []
        for part in parts:
            scores = self.sets.X.map(part.models[0])
            for name, own in rows.items():
                scores.U_te[own] = part.scores[name]
            terms = [(1 / len(part.models), model) for model in part.models]
            members.append(
                Member(terms, blank.with_values(scores), "Labels", part.description).standardised()
            )
        return members

    def _with_labels(self, found: Result) -> Result:
        """Let the labels shift the blend, and weigh every member again."""
        U_te, blank = self.sets.U_te, found.member.held_out
        has_drifted = self.survey.negative_shift != "none"
        members = [*found.members, *self._supervised(blank)]
        if has_drifted and "Isolation" not in (member.method for member in members):
            members.append(self._isolation(blank))
        before, *others = (m.held_out.values.U_te[U_te.labeled] for m in (found.member, *members))
        slope, offset, extra = correct(
            before + found.offset, U_te, blank.noise, others, has_drifted
        )
        blend = weighted_sum([found.member, *members], np.r_[slope, extra])
        weights = extra + slope * blank.moments()[1] * np.pad(
            found.weights, (0, len(members) - len(found.members))
        )
        return Result(
            blend, slope * found.offset + offset, members, weights / (np.abs(weights).sum() or 1)
        )

    def novelty(self) -> DecisionFunction:
        """Return trees that tell U_te from P and U_tr together."""
        sets = self.contraster.for_trees(self.survey.folds).sets
        source = Sample(join([sets.P.X, sets.U_tr.X]), np.r_[sets.P.weights, sets.U_tr.weights] / 2)
        pair = Pair.of(sets.U_te, source, sets.seed)
        ratio = fit_ratio(boosting(_NOVELTY_ROUNDS), pair.X, pair.weights, sets.seed)
        return Blend((TargetShare(ratio),), np.ones(1), features=self.contraster.tree_features)

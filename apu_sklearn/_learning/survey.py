"""What two contrasts reveal of the sets: the priors, the negatives, and whether those moved."""

from typing import Any

import numpy as np
from scipy.special import expit

from .._estimates.held_out import Priors
from .._estimates.rates import Estimate
from .._models.fitted import FeatureMap
from .._models.scaling import in_single_precision
from .._sets.folds import Folds
from .._sets.sets import Sets
from .._utils.checks import is_auto
from .best_bin import mixture_share, source_share, target_share, usable
from .contrast import Contraster
from .drift import OVERLAP_EFFECT, TOP, Curve, overlap_of
from .labels import with_labeled_share
from .step_one import ContrastStepOne

#: The survey sees at most this many rows of each set. Rare positives need many.
SURVEY_ROWS = 16_000
_FOLDS = 5


def _stated(prior: Any) -> Estimate | None:
    return None if is_auto(prior) else Estimate(*[float(prior)] * 3)


def _widened(estimate: Estimate, below: float, above: float) -> Estimate:
    return Estimate(estimate.value, max(estimate.low - below, 0.0), min(estimate.high + above, 1.0))


class Survey:
    """Tells P from U_tr to find the negatives, and then U_te from those.

    It holds the sets, so it lives only as long as a fit.
    """

    #: The priors to go on with: stated or estimated, and then weighed against any labels.
    prior_tr: Estimate
    prior_te: Estimate
    negative_shift = "none"

    def __init__(
        self,
        sets: Sets,
        prior_tr: Any = "auto",
        prior_te: Any = "auto",
        *,
        wrapped: Any = None,
        cv: int = _FOLDS,
        n_jobs: int | None = None,
        may_shift: bool = True,
    ) -> None:
        self.stated_tr, self.stated_te = _stated(prior_tr), _stated(prior_te)
        #: The rows that were surveyed, and the map from the user's numbers to them.
        self.sets, self.features = sets.sample(SURVEY_ROWS), FeatureMap()
        if wrapped is None:
            self.sets, self.features = in_single_precision(self.sets)
        self.folds = Folds.split(self.sets, cv)
        self.contraster = Contraster(self.sets, wrapped, n_jobs)
        self._survey_source(cv)
        self.prior_te = self.prior_tr
        if sets.has_target:
            self._survey_target(may_shift)

    @property
    def priors(self) -> Priors:
        """The priors' values."""
        return Priors(self.prior_tr.value, self.prior_te.value)

    def _survey_source(self, cv: int) -> None:
        sets = self.sets
        self.source = self.contraster.fit(self.folds, self.folds.weights(), ("P", "U_tr"))
        scores = self.source.scores
        #: The share of U_tr that is like P, with sampling error alone.
        self.source_share = source_share(scores, sets)
        prior = self.stated_tr or usable(self.source_share)
        # A source positive left among the negatives does more harm than a negative taken out, so
        # an estimate gives way to that of a wider bin, which errs on the high side.
        wide = usable(mixture_share(scores.pick("P", "U_tr"), sets.pick("P", "U_tr")))
        removed = prior.value if self.stated_tr else max(prior.value, wide.value)
        self._find_negatives(removed, cv)
        # Negatives among the positives pass for positives, and `overlap` sees only a part of them.
        self.found_tr = _widened(usable(self.source_share), 2 * OVERLAP_EFFECT * self.overlap, 0)
        self.prior_tr = with_labeled_share(
            self.stated_tr or self.found_tr, "prior_tr", sets.U_tr, [scores.U_tr]
        )
        if len(sets.U_tr.labeled):
            self._find_negatives(self.prior_tr.value, cv)

    def _find_negatives(self, share: float, cv: int) -> None:
        self.step_one = ContrastStepOne(self.sets.source, self.source, share, cv)
        self.negatives = self.sets.U_tr.reweighted(self.step_one.weights)
        self.overlap = overlap_of(self.source.scores, self.sets.P, self.negatives)

    def _survey_target(self, may_shift: bool) -> None:
        sets, folds = self.sets, self.folds
        self.negative_weights = self.step_one.negative_weights(folds)
        self.target = self.contraster.fit(
            folds, folds.weights(self.negative_weights), ("U_te", "U_tr")
        )
        scores = self.target.scores
        self.curve = Curve(scores.U_tr, self.negatives, scores.U_te, sets.U_te)
        #: The share of U_te that is unlike the negatives, with sampling error alone.
        self.target_share = target_share(scores, self.negatives, sets.U_te)
        if may_shift:
            self.negative_shift = self.curve.shift(
                self.overlap, self.stated_te.value if self.stated_te else None
            )
        self.found_te = usable(self._estimate_te())
        evidence = [expit(scores.U_te), scores.U_te, self.source.scores.U_te]
        self.prior_te = with_labeled_share(
            self.stated_te or self.found_te, "prior_te", sets.U_te, evidence
        )

    def _estimate_te(self) -> Estimate:
        """Return the share of positives in U_te, with all that the data cannot tell it from."""
        if self.negative_shift == "new":
            return Estimate(
                self.prior_tr.value or self.sets.U_te.mean(self.source.scores.U_te > 0), 0.0, 1.0
            )
        if self.negative_shift == "remixed":
            # Any of the growth may be that of rare kinds of negative.
            return Estimate(float(self.curve(TOP)), 0.0, self.curve.height.high)
        found, a = self.target_share, self.prior_tr.value
        # The negatives' share of U_te scales with their share of U_tr.
        inherited = 0 if self.stated_tr else (1 - found.value) / (1 - a) * (self.prior_tr.high - a)
        own = (found.high - found.low) / 2
        margin = float(np.hypot(own, inherited)) - own + OVERLAP_EFFECT * self.overlap
        return _widened(found, margin, margin)

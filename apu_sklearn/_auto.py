"""A blend of all the methods, weighed on held-out risk."""

from typing import Any

import numpy as np

from ._base.estimator import SetsClassifier
from ._estimates.calibration import calibrate, refine
from ._estimates.held_out import HeldOut
from ._learning.blending import mix, stacking_weights
from ._learning.learner import Learner, Member
from ._learning.members import RiskLearner, TreeLearner
from ._sets.arguments import FitInput
from ._sets.folds import TUNING_ROWS, Folds
from ._sets.sets import Sets
from ._utils.docstrings import document
from ._utils.typing import Array
from ._weighter import own_step_one


def _table(members: list[Member], weights: Array) -> dict[str, Array]:
    held_outs = [member.held_out for member in members]
    errors = [h.rescaled(*calibrate(h, trust=0)).error() for h in held_outs]
    return {
        "method": np.array([member.method for member in members]),
        "weight": weights,
        "held_out_risk": np.array([h.ranking_risk() for h in held_outs]),
        "estimated_error": np.clip(errors, 0, 1),
        "best_model": np.array([member.description for member in members]),
        "best_alpha": np.array([member.alpha for member in members]),
    }


@document
class AutoAPUClassifier(SetsClassifier):
    """Blend PURR, wUU, aPNU and extra trees by their held-out risk. Start with this one.

    ``fit(P, U_tr, U_te)`` cross-validates every method on the same folds and features, with step 1
    refitted inside each fold. It averages each method's near-best models, weighs the methods
    against each other, and calibrates the result. It learns from at most 8,000 rows of each set,
    drawn at random; the other classifiers use them all.

    Parameters
    ----------
    {prior_tr}
    {prior_te}
    {cv}
    {n_jobs}
    {random_state}
    {verbose}

    Attributes
    ----------
    {prior_attributes}
    cv_results_ : dict of ndarray
        A table for :class:`pandas.DataFrame`, with a row for each `method`: its `weight` in the
        blend; the `held_out_risk` behind that weight (a Brier risk, lower is better); its
        `estimated_error`; and its `best_model` and `best_alpha`. The same held-out rows chose the
        models, so the errors are a little optimistic.
    {input_attributes}

    Examples
    --------
    >>> from apu_sklearn import AutoAPUClassifier
    >>> from apu_sklearn.datasets import make_positive_shift
    >>> task = make_positive_shift(300, random_state=0)
    >>> clf = AutoAPUClassifier(random_state=0).fit(task.P, task.U_tr, task.U_te)
    >>> clf.predict([[-2, 0], [2, 0]]).tolist()
    [1, 0]
    >>> clf.cv_results_["method"].tolist()
    ['PURR', 'wUU', 'aPNU(rho=0.15)', 'aPNU(rho=0.8)', 'PlugIn']
    """

    def __init__(
        self,
        *,
        prior_tr: float | str = "auto",
        prior_te: float | str = "auto",
        cv: int = 5,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.prior_tr = prior_tr
        self.prior_te = prior_te
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _fit(self, inputs: FitInput, sets: Sets) -> None:
        priors = self._fit_priors(inputs, sets)
        sets = sets.sample(TUNING_ROWS).as_whole()
        step_one = own_step_one(None, sets.source, priors.a, "top_k", self.cv, self.n_jobs)
        folds = Folds.split(sets, self.cv)
        negative_weights = step_one.negative_weights(folds)
        blank = HeldOut.blank(sets, priors).within(step_one.doubtful_rows())
        learners: list[Learner] = [
            RiskLearner(priors, self.n_jobs, self._reporter()),
            TreeLearner(self.n_jobs),
        ]
        members = [m for learner in learners for m in learner.learn(folds, negative_weights, blank)]
        weights = stacking_weights(members)
        blend = mix(members, weights)
        slope, offset = refine(blend.held_out, *calibrate(blend.held_out, trust=0))
        self._score_ = blend.rescaled(slope).model(offset)
        self.cv_results_ = _table(members, weights)
        if report := self._reporter():
            for name, weight, risk, error, *_ in zip(*self.cv_results_.values(), strict=True):
                report(
                    f"{name:15} weight {weight:.2f}, held-out risk {risk:.4f}, error {error:.3f}"
                )
        self._warn_if_useless(sets, blend.held_out.rescaled(slope, offset))

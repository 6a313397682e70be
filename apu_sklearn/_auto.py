"""A blend of all the methods, weighed on held-out risk."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from . import _formulas
from ._base import SetsClassifier
from ._blending import Scored, average_near_best, mix, stacking_weights
from ._calibration import calibrate, refine
from ._call import Call
from ._columns import fit_topics, fit_units
from ._data import Sets, read
from ._docs import document
from ._estimates import Priors
from ._models import Blend, FeatureMap
from ._plug_in import cross_fit_target, default_forest
from ._solver import Solver
from ._spaces import PILOT_ROWS, Menu, Space
from ._tuning import Candidate, Trial, best_of, explore, masked_weights, training_masks
from ._typing import Array
from ._weighter import own_step_one

# One aPNU that mostly trusts P, for positives that have not moved, and one that mostly does not.
_RHOS = (0.15, 0.8)
# The folds' forests are averaged, so each can be small.
_TREES = 40
# Trees split one column at a time, so on wider data they get the leading singular vectors.
_TREE_WIDTH, _TREE_COMPONENTS = 400, 50


class _Member(NamedTuple):
    name: str
    scored: Scored
    best: Candidate | None = None


def _trials(
    priors: Priors,
    masks: list[Array],
    plain: list[Array],
    two_step: list[Array],
    doubtful: list[Array],
) -> dict[str, Trial]:
    a, b = priors
    methods = {
        "PURR": (partial(_formulas.purr, a=a, b=b), plain),
        "wUU": (partial(_formulas.wuu, b=b), two_step),
        **{f"aPNU(rho={r})": (partial(_formulas.apnu, b=b, rho=r), two_step) for r in _RHOS},
    }
    return {
        name: Trial(
            Solver(_formulas.Risk(formula, "sigmoid", "abs")),
            priors,
            masks,
            weights,
            region=doubtful,
        )
        for name, (formula, weights) in methods.items()
    }


def _table(members: list[_Member], weights: Array) -> dict[str, Array]:
    held_outs = [member.scored.held_out for member in members]
    best = [member.best for member in members]
    errors = [h.rescaled(*calibrate(h, trust=0)).error() for h in held_outs]
    return {
        "method": np.array([member.name for member in members]),
        "weight": weights,
        "held_out_risk": np.array([h.ranking_risk() for h in held_outs]),
        "estimated_error": np.clip(errors, 0, 1),
        "best_model": np.array([str(c.space) if c else "extra trees" for c in best]),
        "best_alpha": np.array([c.alpha if c else np.nan for c in best]),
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

    def _fit(self, call: Call, sets: Sets) -> None:
        priors = self._fit_priors(call, sets)
        sets = sets.sample(PILOT_ROWS)
        step_one = own_step_one(None, sets.source, priors.a, "top_k", self.cv, self.n_jobs)
        masks, doubtful = training_masks(sets, self.cv), step_one.doubtful_rows()
        two_step = masked_weights(sets, masks, step_one.negativity(None, masks))

        trials = _trials(priors, masks, masked_weights(sets, masks), two_step, doubtful)
        members = self._minimise(sets, trials)
        trees = self._grow_trees(sets, priors, masks, two_step)
        trees = Scored(trees.terms, trees.held_out.within(doubtful))
        members.append(_Member("PlugIn", trees.standardised()))
        weights = stacking_weights([member.scored for member in members])
        blend = mix([member.scored for member in members], weights)
        slope, offset = refine(blend.held_out, *calibrate(blend.held_out, trust=0))
        self._score_ = blend.rescaled(slope).model(offset)
        self.cv_results_ = _table(members, weights)
        if report := self._reporter():
            for name, weight, risk, error, *_ in zip(*self.cv_results_.values(), strict=True):
                report(
                    f"{name:15} weight {weight:.2f}, held-out risk {risk:.4f}, error {error:.3f}"
                )
        self._warn_if_useless(sets, blend.held_out.rescaled(slope, offset))

    def _minimise(self, sets: Sets, trials: dict[str, Trial]) -> list[_Member]:
        """Cross-validate every risk, building each space's features once."""

        def attempt(space: Space) -> tuple[float, list[tuple[str, Candidate, Scored]]]:
            design = space.design(sets)
            found = [
                (name, c, Scored([(1.0, design.model(c.folds.x.mean(axis=0)))], c.held_out))
                for name, trial in trials.items()
                for c in trial.run(space, design)
            ]
            risk = min(c.risk for _, c, _ in found)
            if report := self._reporter():
                report(f"{space}: best held-out risk {risk:.4f}")
            return risk, found

        found = [row for _, rows in explore(Menu.build(sets), attempt, self.n_jobs) for row in rows]
        members = []
        for name in trials:
            _, candidates, scored = zip(*(row for row in found if row[0] == name), strict=True)
            average = average_near_best(scored, np.array([c.risk for c in candidates]))
            members.append(_Member(name, average, best_of(candidates)))
        return members

    def _grow_trees(
        self, sets: Sets, priors: Priors, masks: list[Array], weights: list[Array]
    ) -> Scored:
        embedding, _ = fit_units(sets)
        if len(embedding.columns) > _TREE_WIDTH:
            embedding = fit_topics(sets, embedding, _TREE_COMPONENTS)
        rows = [embedding.transform(read(X, slice(0, X.shape[0]), sets.dtype)) for X in sets.X]
        forests, held_out = cross_fit_target(
            default_forest(_TREES),
            Sets(rows, sets.weights, sets.seed),
            priors,
            masks,
            weights,
            self.n_jobs,
        )
        shares = np.full(len(forests), 1 / len(forests))
        average = Blend(tuple(forests), shares, features=FeatureMap(embedding))
        return Scored([(1.0, average)], held_out)

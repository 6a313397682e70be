"""A blend of all the methods, weighed on held-out risk."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import Tags

from .._base.classifier import SetsClassifier
from .._base.explaining import ExplainingMixin
from .._explain.usual import find_usual
from .._linear.calibration import calibrate
from .._linear.fitted import Blend, LogRatio, TargetShare
from .._ratios.trees import boosting
from .._ratios.wrapped import fit_ratio
from .._utils.compute import NOVELTY_ROWS, STACKING_ROWS, join, normalised, one_thread_if_small
from .._utils.docstrings import document
from .._utils.types import Array, Prior, Table
from .._validation.arguments import FitInput
from .._validation.sets import Pair, Sample, Sets
from ..preprocessing._encoder import steps_of
from ..priors._checks import check_estimation, check_sizes
from ..priors._estimation import EstimationModels, PriorEstimation, estimate_from_sets
from ..priors._inference import InferredPriors, encode
from .learners import learn
from .log_odds import FinalModel, calibrated, final_model, learn_known
from .stacking import Ensemble, weigh
from .training import choose_policy, prepare_training_set

# --------------------------------------------------------------------------------------------------
# How unlike the source a row is.
# --------------------------------------------------------------------------------------------------


def fit_novelty(models: EstimationModels, b: float) -> Blend:
    """Return ``U_te / (U_te + U_tr + b·P)`` in densities, as a function of the user's numbers.

    P is added so that a known kind is not new even if U_tr lacks it.
    """
    sets = models.ratio_fitter.for_trees(models.folds).sets
    weights = normalised(np.r_[b * sets.P.weights, sets.U_tr.weights])
    pair = Pair.of(sets.U_te, Sample(join([sets.P.X, sets.U_tr.X]), weights), sets.seed)
    pair = pair.drawn(NOVELTY_ROWS)
    # A kind that is large enough to matter is found by the first trees.
    trees = boosting(20, learning_rate=0.3, n_leaves=16)
    ratio = LogRatio(fit_ratio(trees, pair.X, pair.weights, sets.seed).estimator, np.log1p(b))
    return models.features.then(models.ratio_fitter.tree_features.then(TargetShare(ratio)))


def _table(blend: Ensemble, sample: Sets) -> dict[str, Array]:
    learners = blend.learners
    held_outs = [learner.held_out.on(sample) for learner in learners]
    errors = [h.rescaled(*calibrate(h, trust=0)).error() for h in held_outs]
    return {
        "method": np.array([learner.name for learner in learners]),
        "weight": blend.weights / (np.abs(blend.weights).sum() or 1),
        "held_out_risk": np.array([h.ranking_risk() for h in held_outs]),
        "estimated_error": np.clip(errors, 0, 1),
        "best_model": np.array([learner.description for learner in learners]),
        "best_alpha": np.array([learner.alpha for learner in learners]),
    }


@document
class AutoAPUClassifier(SetsClassifier, ExplainingMixin):
    """Blend PURR, wUU, aPNU and tree models by their held-out risk. For three sets, start here.

    ``fit(P, U_tr, U_te)`` takes tables as they come, through a
    :class:`~apu_sklearn.preprocessing.TableEncoder`. It finds the source's negatives, checks
    whether they have moved, and cross-validates every method on the same folds. It then weighs the
    methods against each other and calibrates the result. Labels for a few rows, if you have any,
    correct all of this.

    Parameters
    ----------
    {prior_tr}
    {prior_te}
    negative_shift : "auto" or None, default="auto"
        ``"auto"`` looks for a shift of the negatives, corrects for it and warns. None takes the
        negatives for fixed.
    {cv}
        Above 2,000 rows a set, at most 3 are used.
    {n_jobs}
    {random_state}
    {verbose}

    Attributes
    ----------
    {prior_attributes}
    negative_shift_ : {"none", "remixed", "new"}
        What became of the negatives. If they have moved, rows like P stay on top, and what grew
        in U_te counts for less.
    {findings}
    encoder_ : TableEncoder
        The fitted step from the tables to numbers.
    cv_results_ : dict of ndarray
        A table for :class:`pandas.DataFrame`, with a row for each `method`: its `weight` in the
        blend, which labels can make negative; the `held_out_risk` behind that weight (a Brier risk,
        lower is better); its `estimated_error`; and its `best_model` and `best_alpha`. The same
        held-out rows chose the models, so the errors are a little optimistic. It leaves out the
        model of P alone, which takes over as far as U_te is misleading or small.
    {input_attributes}

    Examples
    --------
    >>> from apu_sklearn import AutoAPUClassifier
    >>> from apu_sklearn.datasets import make_positive_shift
    >>> task = make_positive_shift(300, random_state=0)
    >>> clf = AutoAPUClassifier(random_state=0).fit(task.P, task.U_tr, task.U_te)
    >>> clf.predict([[-2, 0], [2, 0]]).tolist()
    [1, 0]
    >>> clf.cv_results_["method"][:3].tolist(), clf.negative_shift_
    (['PURR', 'wUU', 'aPNU(rho=0.15)'], 'none')
    """

    def __init__(
        self,
        *,
        prior_tr: Prior = "auto",
        prior_te: Prior = "auto",
        negative_shift: str | None = "auto",
        cv: Any = 5,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.prior_tr = prior_tr
        self.prior_te = prior_te
        self.negative_shift = negative_shift
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _prepare_new(self, table: Table) -> Table:
        return steps_of(self.encoder_).encode(table, "X")

    def _fit(self, inputs: FitInput, seed: int) -> None:
        self.encoder_, inputs, sets, findings = encode(inputs, seed)

        # Estimate the priors, look for drift, and record what is wrong with the sets.
        priors, may_shift = self._stated_priors(), self.negative_shift is not None
        estimation = estimate_from_sets(
            sets, *priors, cv=self.cv, n_jobs=self.n_jobs, may_shift=may_shift
        )
        findings += check_sizes(sets)
        findings += check_estimation(estimation, inputs, sets)
        self._record_priors(
            InferredPriors(estimation.source.prior, estimation.target.prior, findings, estimation)
        )

        # Cross-validate every base estimator, and stack them on their held-out scores.
        policy = choose_policy(estimation)
        training = prepare_training_set(estimation, policy, sets)
        validation = sets.sample(STACKING_ROWS)
        mixture = weigh(learn(training, policy), validation, policy.even_share)
        blend = calibrated(mixture, validation)

        # Join them with a model of P alone, as far as U_te is misleading or noisy.
        known = learn_known(training, sets, estimation) if policy.needs_known else None
        final = final_model(blend, known, policy)
        self._note(final.findings)

        self._keep(estimation, final, sets)
        self._check_fit(sets, final.learners.held_out)

    def _keep(self, estimation: PriorEstimation, final: FinalModel, sets: Sets) -> None:
        """Store plain functions and arrays, and nothing that holds the sets."""
        self.negative_shift_ = estimation.shift
        model = replace(final.model, features=estimation.models.features)
        self._score_ = replace(model, offset=model.offset + self._offset_to_prior(model, sets))
        self._novelty_ = fit_novelty(estimation.models, estimation.priors.b)
        outputs = steps_of(self.encoder_).outputs()
        self._usual_ = find_usual(sets.U_te.X, final.scores, estimation.priors.b, outputs)
        self.cv_results_ = _table(final.learners, estimation.sets)
        if report := self._reporter():
            for name, weight, risk, error, *_ in zip(*self.cv_results_.values(), strict=True):
                report(
                    f"{name:15} weight {weight:.2f}, held-out risk {risk:.4f}, error {error:.3f}"
                )

    @one_thread_if_small
    def predict_novelty(self, X: Table) -> Array:
        """Return how unlike the source each row is, to tell new kinds of positive from known ones.

        It answers "if this row is positive, is it unlike P?", so read it only for flagged rows.

        Parameters
        ----------
        X : DataFrame, array, sparse matrix or list of str
            Rows with the columns that `fit` saw.

        Returns
        -------
        novelty : ndarray of shape (n_samples,)
            Near 1 where the source had no such rows, and 0.5 or less where it had as many as the
            target. It ranks rows, and is not a probability.
        """
        rows = self._new_rows(X)
        return np.asarray(self._novelty_(rows))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

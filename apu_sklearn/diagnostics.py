"""Checking what can be checked of the assumptions."""

import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from ._estimates.held_out import Priors
from ._estimates.predictions import stated_priors
from ._estimates.rates import Estimate, shares_above
from ._learning.best_bin import source_share, surrogate_rows, target_contrast, target_share
from ._learning.contrast import CONTRAST_ROWS, Contrast, contrast, mixture_share
from ._sets.arguments import read_fit_input
from ._sets.blocks import join
from ._sets.named import Named
from ._sets.sets import Pair, Sample, Sets
from ._utils.checks import draw_seed
from ._utils.docstrings import document
from ._utils.typing import Array, Matrix, Table

__all__ = ["check_assumptions"]

# Standard errors by which the data must contradict a claim. The worst of many thresholds is
# tested, so this is stricter than a single test would need.
_EVIDENCE = 3.5
# Priors are never known exactly, and on large data any discrepancy would be significant.
_SLACK = 0.025
# P must contain at least this share of U_tr's distribution to look like the unlabeled set.
_SWAP_SHARE = 0.05


@dataclass(frozen=True)
class Diagnosis:
    """The result of `check_assumptions`."""

    prior_tr_feasible: bool
    negatives_shifted: bool
    positives_shifted: bool
    swapped: bool
    max_prior_tr: Estimate
    min_prior_te: Estimate

    @property
    def priors_feasible(self) -> bool:
        """Whether the data allows both stated priors."""
        return self.prior_tr_feasible and not self.negatives_shifted

    @property
    def ok(self) -> bool:
        """Whether the data contradicts neither the assumption nor the stated priors."""
        return self.priors_feasible and not self.swapped

    def __str__(self) -> str:
        advice = []
        if self.swapped:
            advice.append(
                "P and U_tr look swapped: P contains rows like all of U_tr, but not the other way "
                "round. Pass the confirmed positives first."
            )
        if not self.prior_tr_feasible:
            advice.append(
                "prior_tr is not feasible: U_tr holds at most about "
                f"{self.max_prior_tr.value:.2f} of rows like P. Lower it, and check that P is a "
                "random sample of the source's positives."
            )
        if self.negatives_shifted:
            advice.append(
                "U_te holds too few rows like the source's negatives. Either the negatives have "
                "shifted, and these methods will flag the new ones as positive; or a prior is too "
                f"low (prior_te would have to be about {self.min_prior_te.value:.2f})."
            )
        if self.ok:
            advice.append(
                "The priors are feasible, and the negatives do not appear to have shifted. That is "
                "no proof: with prior_te set too high, new negatives would pass for positives."
            )
            advice.append(
                "The positives have shifted, so ordinary PU learning would be misled."
                if self.positives_shifted
                else "No shift of the positives was found, so ordinary PU learning (PUClassifier) "
                "may do."
            )
        verdict = "OK: the data does not contradict" if self.ok else "Not OK: the data contradicts"
        lines = (textwrap.fill(a, 88, initial_indent="- ", subsequent_indent="  ") for a in advice)
        return "\n".join([f"{verdict} the assumption and the stated priors.", *lines])


def _falls_below_zero(
    scores: Named[Array], samples: Named[Sample], coefficients: list[float]
) -> bool:
    """Tell whether Σ coefficient·(a set's share above a threshold) is clearly negative anywhere.

    Under the assumptions that sum is the mass of a distribution, so it cannot be.
    """
    c, n = np.array(coefficients), np.array([[sample.effective_size] for sample in samples])
    thresholds = np.quantile(np.concatenate(list(scores)), np.linspace(0.02, 0.98, 49))
    q = np.array(list(shares_above(scores, samples, thresholds)))
    deviation = np.sqrt(c**2 @ ((q * (1 - q) + 1 / n) / n))
    return bool((c @ q < -np.maximum(_EVIDENCE * deviation, _SLACK)).any())


def _all_of_U_tr(found: Contrast, U_tr: Matrix, negatives: Array, their_scores: Array) -> Array:
    """Score U_tr, keeping the held-out scores of the rows that `found` was trained on."""
    scores = found.score_others(U_tr)
    scores[negatives] = their_scores
    return scores


def _positives_shifted(sets: Sets, negatives: Array, priors: Priors) -> bool:
    """Test U_te against what it would be with the source's positives."""
    (a, b), (P, U_tr, _), n = priors, sets.X, len(sets.P)
    weights = np.r_[np.full(n, b / n), np.full(len(negatives), (1 - b) / len(negatives))]
    found = contrast(Pair.of(Sample(join([P, U_tr[negatives]]), weights), sets.U_te, sets.seed))
    unshifted, target = found.scores
    scores = [unshifted[:n], _all_of_U_tr(found, U_tr, negatives, unshifted[n:]), target]
    # b·P + (1−b)·(U_tr − a·P)/(1−a) − U_te has no mass anywhere if nothing has shifted.
    c = np.array([b - a * (1 - b) / (1 - a), (1 - b) / (1 - a), -1])
    gap = c @ [expit(s).mean() for s in scores]
    return bool(gap > _EVIDENCE * np.sqrt(c**2 @ [expit(s).var() / len(s) for s in scores]) + 1e-6)


@document
def check_assumptions(
    P: Table,
    U_tr: Table,
    U_te: Table,
    *,
    prior_tr: float,
    prior_te: float,
    random_state: Any = None,
) -> Diagnosis:
    """Look for evidence against the stated priors, and against unchanged negatives.

    U_tr must hold a share `prior_tr` of rows like P, and U_te a share ``1 − prior_te`` of rows like
    the source's negatives. State priors that you know from elsewhere: estimated ones pass by
    construction, because a shift of the negatives looks exactly like more positives.

    Parameters
    ----------
    {sets}
    {stated_priors}
    {random_state}

    Returns
    -------
    result : object
        It prints as advice. `ok` is false only if the data contradicts the assumption or the
        priors. The findings are `priors_feasible`, `prior_tr_feasible`, `negatives_shifted` (which
        a prior that is too low also sets), `positives_shifted` and `swapped`. `max_prior_tr` and
        `min_prior_te` are the data's bounds on the priors, each with a `value`, `low` and `high`.

    Examples
    --------
    >>> from apu_sklearn.datasets import make_positive_shift
    >>> from apu_sklearn.diagnostics import check_assumptions
    >>> task = make_positive_shift(500, random_state=0)
    >>> sets = task.P, task.U_tr, task.U_te
    >>> check_assumptions(*sets, prior_tr=0.5, prior_te=0.5, random_state=0).ok
    True
    >>> check_assumptions(*sets, prior_tr=0.8, prior_te=0.5, random_state=0).ok
    False
    """
    a, b = priors = stated_priors(prior_tr, prior_te)
    sets = read_fit_input(P, U_tr, [U_te]).numeric().sets(draw_seed(random_state), 3)
    sets = sets.sample(CONTRAST_ROWS)
    source = contrast(Pair.of(sets.P, sets.U_tr, sets.seed))
    forward = source_share(source)
    mirrored = source.scores.pick("second", "first").map(np.negative)
    backward = mixture_share(Contrast(mirrored, Pair.of(sets.U_tr, sets.P, sets.seed), []))
    feasible = not _falls_below_zero(source.scores, source.pair, [-a, 1])

    negatives = surrogate_rows(source, a)
    target = target_contrast(sets, negatives)
    scores = Named(
        P=target.score_others(sets.P.X),
        U_tr=_all_of_U_tr(target, sets.U_tr.X, negatives, target.scores.first),
        U_te=target.scores.second,
    )
    share = (1 - b) / (1 - a)
    return Diagnosis(
        prior_tr_feasible=feasible,
        # With an impossible prior_tr, the source's negatives are not known.
        negatives_shifted=feasible and _falls_below_zero(scores, sets, [a * share, -share, 1]),
        positives_shifted=_positives_shifted(sets, negatives, priors),
        swapped=backward.low > max(forward.high, _SWAP_SHARE) and forward.low < _SWAP_SHARE,
        max_prior_tr=forward,
        min_prior_te=target_share(target),
    )

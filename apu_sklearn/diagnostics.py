"""Checking what can be checked of the assumptions."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from ._linear.held_out import Estimate
from ._utils.compute import one_thread_if_small
from ._utils.docstrings import document
from ._utils.findings import EVIDENCE, warn_of
from ._utils.types import Named, Prior, Table
from ._validation.arguments import read_fit_input
from ._validation.sets import Sample
from .priors._checks import shifted_columns
from .priors._estimation import PriorEstimation
from .priors._inference import examine

__all__ = ["check_assumptions"]

_SHOWN_COLUMNS = 5


@dataclass(frozen=True)
class Diagnosis:
    """The result of `check_assumptions`."""

    prior_tr_feasible: bool
    negatives_shifted: bool
    positives_shifted: bool
    swapped: bool
    max_prior_tr: Estimate
    min_prior_te: Estimate
    negative_shift: str = "none"
    #: The columns that tell the domains' negatives apart, and by how much, from 0 to 1.
    columns: Sequence[Any] = ()
    column_gaps: tuple[float, ...] = ()
    #: At each share u of the negatives: u, b(u) and its standard error.
    curve: tuple[tuple[float, float, float], ...] = ()
    #: The first fault found, in the words of `fit`'s warning.
    cause: str = ""

    @property
    def priors_feasible(self) -> bool:
        """Whether the data allows the stated priors."""
        return self.prior_tr_feasible and not self.negatives_shifted

    @property
    def ok(self) -> bool:
        """Whether the data contradicts neither the assumption nor the stated priors."""
        return self.priors_feasible and not self.swapped and not self.cause

    def __str__(self) -> str:
        advice = [self.cause] if self.cause else []
        if self.negatives_shifted and self.columns:
            names = ", ".join(map(repr, self.columns[:_SHOWN_COLUMNS]))
            advice.append(f"The negatives differ most in these columns: {names}.")
        if self.ok:
            advice.append(
                "The negatives do not appear to have shifted. That is no proof: a new kind of "
                "negative beside the old ones would pass for positives."
            )
            advice.append(
                "The positives have shifted, so ordinary PU learning would be misled."
                if self.positives_shifted
                else "The positives seem unchanged, so ordinary PU learning (PUClassifier) may do."
            )
        verdict = "OK: the data does not contradict" if self.ok else "Not OK: the data contradicts"
        lines = (textwrap.fill(a, 88, initial_indent="- ", subsequent_indent="  ") for a in advice)
        return "\n".join([f"{verdict} the method or the priors.", *lines])


def _positives_shifted(estimation: PriorEstimation) -> bool:
    """Test U_te against what it would be with the source's positives."""
    sets, folds, (a, b) = estimation.sets, estimation.models.folds, estimation.priors
    scores = estimation.models.ratio_fitter.fit(
        folds, folds.weights(), ("U_te", "U_tr")
    ).scores.map(expit)
    # b·P + (1−b)·(U_tr − a·P)/(1−a) − U_te has no mass anywhere if nothing has shifted.
    factors = Named(P=b - a * (1 - b) / (1 - a), U_tr=(1 - b) / (1 - a), U_te=-1.0)
    terms = scores.map(np.multiply, factors)
    gap, variance = sum(sets.map(Sample.mean, terms)), sum(sets.map(Sample.variance, terms))
    # Scores that follow P absorb a difference in the priors, and so does their error.
    prior_error = (
        sum(e.high - e.low for e in (estimation.source.prior, estimation.target.prior)) / 2
    )
    return bool(
        -gap
        > EVIDENCE * np.sqrt(variance)
        + prior_error * abs(sets.P.mean(scores.P) - sets.U_tr.mean(scores.U_tr))
        + 1e-6
    )


@document
@one_thread_if_small
def check_assumptions(
    P: Table,
    U_tr: Table,
    U_te: Table,
    *,
    prior_tr: Prior = "auto",
    prior_te: Prior = "auto",
    groups: Any = None,
    y_tr: Any = None,
    y_te: Any = None,
    random_state: Any = None,
) -> Diagnosis:
    """Look for a shift of the negatives, sets in the wrong order, and impossible priors.

    A change in the negatives' mix shows without any priors. A new kind of negative beside the old
    ones looks exactly like more positives, and shows only against a stated `prior_te` or labels.

    Parameters
    ----------
    {raw_sets}
    prior_tr, prior_te : float, (float, float) or "auto", default="auto"
        The shares of positives, if you know them.
    {groups}
    {labels}
    {random_state}

    Returns
    -------
    result : object
        It prints as advice. `ok` is false only if the data contradicts the assumption or the
        priors. The findings are `priors_feasible`, `prior_tr_feasible`, `negatives_shifted` (which
        a prior that is too low also sets), `positives_shifted` and `swapped`. `max_prior_tr` and
        `min_prior_te` are the data's bounds on the priors, each with a `value`, `low` and `high`.
        `negative_shift` is ``"none"``, ``"remixed"`` or ``"new"``, and `columns` lists your columns
        that most tell the two domains' negatives apart, strongest first.

    Examples
    --------
    >>> from apu_sklearn.datasets import make_positive_shift
    >>> from apu_sklearn.diagnostics import check_assumptions
    >>> task = make_positive_shift(500, random_state=0)
    >>> sets = task.P, task.U_tr, task.U_te
    >>> check_assumptions(*sets, random_state=0).ok
    True
    >>> check_assumptions(*sets, prior_tr=0.8, prior_te=0.5, random_state=0).ok
    False
    """
    inputs = read_fit_input(P, U_tr, [U_te], groups=groups, y_tr=y_tr, y_te=y_te)
    advice = "A classifier corrects for that as far as the data allows."
    inputs, estimation, on_input, findings = examine(
        inputs, prior_tr, prior_te, random_state, advice
    )
    warn_of(on_input)
    kinds = {finding.kind for finding in findings}
    # With an impossible prior_tr, the source's negatives are not known.
    is_known = kinds.isdisjoint({"prior_tr", "swapped"})
    shift = estimation.shift if is_known else "none"
    is_shifted = shift != "none" or (is_known and "prior_te" in kinds)
    curve = estimation.curve
    assert curve is not None
    moved = shifted_columns(estimation, inputs.column_names)
    u = np.linspace(0.1, 0.98, 45)
    return Diagnosis(
        prior_tr_feasible="prior_tr" not in kinds,
        negatives_shifted=is_shifted,
        positives_shifted=_positives_shifted(estimation),
        swapped="swapped" in kinds,
        max_prior_tr=estimation.source.bound,
        min_prior_te=estimation.target.bound,
        negative_shift=shift,
        columns=list(moved),
        column_gaps=tuple(moved.values()),
        curve=tuple(zip(u.tolist(), curve(u).tolist(), curve.deviation(u).tolist(), strict=True)),
        cause=findings[0].message if findings else "",
    )

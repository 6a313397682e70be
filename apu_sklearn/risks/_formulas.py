"""The risks of Hammoudeh and Lowd (NeurIPS 2020), their losses, and their derivatives.

For scores g and a loss l, write ``S+`` for the mean of l(g) over a set S, and ``S-`` for that
of l(−g): the risk of taking all of S for positive, or for negative. In code they are `S.pos` and
`S.neg`.

    usually       here         meaning
    π_tr, π_te    a, b         the shares of positives in U_tr and U_te
    R_p           P            the source's positives
    R_tr-u        U_tr         the unlabeled source rows
    R_te-u        U_te         the unlabeled target rows
    R_n           N            the negatives, which both domains share
    |·|           c            the correction of a term that cannot truly be negative

The target's risk is ``b·(its positives)+ + (1 − b)·N-``. No target positive is labeled, but U_te is
a mixture, so the first part is ``U_te+ − (1 − b)·N+``. The methods differ in how they get N.

Derivatives are taken in forward mode, by dual numbers. A *term* is an array whose row 0 is a
value, and whose further rows are its partial derivatives in P+, P-, U_tr+, and so on. Sums and
multiples of terms are terms, and `_correct` applies the chain rule to c. So a formula is written
once, and gives its derivatives too. A term's columns are independent problems, such as folds.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._utils.types import Array

# --------------------------------------------------------------------------------------------------
# Pointwise losses l(z) of the margin z.
# --------------------------------------------------------------------------------------------------


class Loss(NamedTuple):
    """A loss whose mirror image is affine in it: l(-z) = sign·l(z) + tilt·z + shift.

    So one evaluation of l and l' per row serves both classes' risks.
    """

    value_and_slope: Callable[[Array], tuple[Array, Array]]
    sign: float
    tilt: float
    shift: float
    convex: bool


def _sigmoid(z: Array) -> tuple[Array, Array]:
    # tanh cannot overflow, and NumPy vectorises it, unlike scipy's expit.
    value = np.tanh(0.5 * z)
    value *= -0.5
    value += 0.5
    return value, value * (value - 1)


def _logistic(z: Array) -> tuple[Array, Array]:
    # The floor keeps exp away from subnormal numbers, which are slow.
    value = np.log1p(np.exp(np.maximum(-np.abs(z), -40)))
    value -= np.minimum(z, 0)
    slope = np.tanh(0.5 * z)
    slope *= 0.5
    slope -= 0.5
    return value, slope


def _squared(z: Array) -> tuple[Array, Array]:
    half_gap = 0.5 * (z - 1)
    return half_gap * half_gap, half_gap


LOSSES = {
    "sigmoid": Loss(_sigmoid, sign=-1, tilt=0, shift=1, convex=False),
    "logistic": Loss(_logistic, sign=1, tilt=1, shift=0, convex=True),
    "squared": Loss(_squared, sign=1, tilt=1, shift=0, convex=True),
}


# --------------------------------------------------------------------------------------------------
# The formulas.
# --------------------------------------------------------------------------------------------------

CORRECTIONS = ("abs", "nn", "none")
Correction = Callable[[Array], Array]


class Means(NamedTuple):
    """One set's mean loss if its rows were all positive, and if they were all negative."""

    pos: Array
    neg: Array


def pu(c: Correction, P: Means, U: Means, *, a: float) -> Array:
    """Ordinary PU learning, where U = a·P + (1 − a)·N: uPU, nnPU or abs-PU, by the choice of c."""
    return a * P.pos + c(U.neg - a * P.neg)


def purr(c: Correction, P: Means, U_tr: Means, U_te: Means, *, a: float, b: float) -> Array:
    """PURR, which gets N by subtraction: U_tr = a·P + (1 − a)·N."""
    N = Means((U_tr.pos - a * P.pos) / (1 - a), (U_tr.neg - a * P.neg) / (1 - a))
    return c(U_te.pos - (1 - b) * c(N.pos)) + (1 - b) * c(N.neg)


def wuu(c: Correction, P: Means, N: Means, U_te: Means, *, b: float) -> Array:
    """wUU, whose N is U_tr under the weights ``Pr_tr[y=0 | x] / (1 − a)`` of step 1."""
    return c(U_te.pos - (1 - b) * N.pos) + (1 - b) * N.neg


def apnu(c: Correction, P: Means, N: Means, U_te: Means, *, b: float, rho: float) -> Array:
    """aPNU: ρ times wUU, plus 1 − ρ times the supervised risk of P against the same N."""
    return (1 - rho) * b * P.pos + (1 - b) * N.neg + rho * c(U_te.pos - (1 - b) * N.pos)


def supervised(c: Correction, first: Means, second: Means) -> Array:
    """The supervised risk of telling one set from another, with equal weight on each."""
    return (first.pos + second.neg) / 2


class Several(NamedTuple):
    """A formula for each problem, so that several risks share their passes over the rows."""

    formulas: Sequence[Callable[..., Array]]
    #: Each problem's index into `formulas`. The pattern repeats for further problems.
    choices: Array

    def __call__(self, c: Correction, *means: Means) -> Array:
        """Return each problem's own term."""
        return np.choose(self.choices, [formula(c, *means) for formula in self.formulas])


def _correct(term: Array, correction: str, smoothing: float) -> Array:
    """Return c(v) with its derivatives, ``c′(v)·∂v``.

    |v| is ``√(v² + smoothing²)``, whose derivative is v/|v|; and max(v, 0) is (|v| + v)/2.
    """
    if correction == "none":
        return term
    size = np.hypot(term[0], smoothing)
    folded = term * np.divide(term[0], size, out=np.zeros_like(size), where=size > 0)
    folded[0] = size
    return folded if correction == "abs" else (folded + term) / 2


@dataclass(frozen=True)
class Risk:
    """A formula with its priors bound, a loss and a correction."""

    formula: "Callable[..., Array] | Several"
    loss: str
    correction: str

    def of(self, problems: Array) -> "Risk":
        """Return the risk of some of a batch's problems."""
        if not isinstance(self.formula, Several):
            return self
        formulas, choices = self.formula
        return replace(self, formula=Several(formulas, choices[problems % len(choices)]))

    def combine(
        self, losses: Array, scores: Array, masses: Array, smoothing: float = 0.0
    ) -> tuple[Array, Array, Array]:
        """Return the risk, and its derivatives in `losses` and in `scores`.

        The arguments, each of shape (n_sets, n_problems), are the weighted sums L of l(g), G of g
        and M of 1 over each set. `smoothing` rounds the corrections' kinks. By the identity of
        `Loss`, ``S+ = L`` and ``S- = sign·L + tilt·G + shift·M``. So

            ∂R/∂L = ∂R/∂S+ + sign·∂R/∂S-,    ∂R/∂G = tilt·∂R/∂S-.
        """
        loss = LOSSES[self.loss]
        n_sets, n_problems = losses.shape
        terms = np.zeros((2 * n_sets, 1 + 2 * n_sets, n_problems))
        terms[0::2, 0] = losses
        terms[1::2, 0] = loss.sign * losses + loss.tilt * scores + loss.shift * masses
        # Each mean has the derivative 1 in itself, and 0 in the others.
        terms[:, 1:] = np.eye(2 * n_sets)[:, :, None]
        c = partial(_correct, correction=self.correction, smoothing=smoothing)
        risk = self.formula(c, *map(Means, terms[0::2], terms[1::2]))
        by_pos, by_neg = risk[1::2], risk[2::2]
        return risk[0], by_pos + loss.sign * by_neg, loss.tilt * by_neg

"""How likely the held-out scores are under each share of positives, in the source and the target.

Both models read only the order of the scores, and both are evaluated on a grid.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, logsumexp, ndtr, ndtri, softmax

from .._utils.types import Array, Named
from .._validation.sets import Sample, quantile, share_below

#: The shares at which the likelihoods are computed, evenly spaced in log-odds from 0.1 to 99.8%.
LOG_ODDS = np.linspace(-7, 6, 79)
SHARES = expit(LOG_ODDS)
# No model of real scores is exact, so more rows than these must not make it any surer.
_MOST_ROWS = 4000
# For the same reason the likelihoods get the tails of Student's t, with these degrees of freedom.
_FREEDOM = 20

# The source's scores are counted between these normal quantiles.
_EDGES = np.linspace(-2.2, 2.2, 23)
# The slopes β, from a score that is all but useless to a step. They are equally likely a priori: a
# uniform log β keeps a useless score from saying anything of a.
_SLOPES = np.geomspace(0.05, 30, 30)
# The amounts κ of negatives that lie among the positives, and their prior probabilities. They are
# unlikely, so that only a ratio that clearly goes on rising lowers the estimate below its level.
_NEAR_AMOUNTS = np.array([0, 0.5, 1, 2])
_NEAR_PRIOR = np.array([0.97, *[0.01] * 3])
# Enough halvings to find α to within 0.01.
_BISECTIONS = 13
# A cell whose log-likelihood is this far below the best of the same a adds nothing to the sums.
_NEGLIGIBLE = 8

#: The shares d of the target's negatives that a change of mix has added. The first is no drift.
DRIFTS = np.r_[0, np.linspace(0.1, 0.9, 13), 0.95, 0.98]
# The target's scores are counted between these quantiles of the negatives' scores.
_LEVELS = np.array([0.05, 0.15, 0.3, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98, 0.99])
# The normal quantiles of the source's negatives from which on a grown kind may lie, and how blurred
# that edge is. Scores seldom part two kinds of negative cleanly.
_KIND_EDGES, _BLUR = np.r_[-1.25, np.linspace(0.25, 1.5, 6)], 0.5
# An edge below the median stands for a small kind that has gone, and takes a d of at least this. If
# the lowest scores only thin out, they may be positives of the source that did not come back.
_GONE = 0.95
# The distances of the new rows from the negatives, in standard deviations.
_DISTANCES = np.r_[np.linspace(0.6, 3, 9), 3.5, 4.5]
# Their own deviations σ. Real positives often have a long tail of hard ones, which is no drift.
_SPREADS = np.array([1.0, 1.6])
# The source's separation is measured up to this many deviations; beyond, the AUC is 1 either way.
_WELL_APART = 3.0
# The prior odds that the new positives hide within one kind of negative, if the source's overlap
# the negatives in full; and the shares s of them that may stand out even so.
_HIDDEN, _STANDING_OUT = 0.1, np.array([0.1, 0.3])


def _heavy_tailed(log_likelihood: Array) -> Array:
    """Return ``−(ν/2)·log(1 + 2Δ/ν)``, where Δ is the gap to the greatest log-likelihood."""
    return -_FREEDOM / 2 * np.log1p(2 * (log_likelihood.max() - log_likelihood) / _FREEDOM)


def _near_factor(t: Array) -> Array:
    """Return ``1 + κ·exp(−t/2)``, of shape (n_amounts, n_points)."""
    return 1 + _NEAR_AMOUNTS[:, None] * np.exp(-t / 2)


@dataclass(frozen=True)
class SourceLikelihood:
    """Lancaster and Imbens's case-control model with contaminated controls, for P and U_tr.

    Let t be a row's score as a normal quantile of both sets, pooled with equal weight. Then

        p_U(t) / p_P(t) = a·(1 + κ·exp(−t/2)) + exp(α − β·t).

    The last term is the negatives, so the ratio levels off at a. If it has not levelled off, any
    lesser a fits too. The term in κ allows for negatives that thin out only slowly among the
    positives. A cell of the grid over a, κ and β has the likelihood of each row's set, given its t,
    at the best α.

    That likelihood takes the sets' sizes for random, which blurs a though the classes may part
    cleanly. So a cell stands for the share of U_tr that it takes for positive, and not for its a.
    """

    #: Each set's t, (n_samples,).
    quantiles: Named[Array]
    #: The likely cells: their indices into the grid (3, n_cells), and their best α (n_cells,).
    cells: Array
    intercepts: Array
    #: Their log-likelihoods, with the prior of κ.
    fits: Array
    #: The log-odds of their shares of positives in U_tr, and the standard errors of those.
    log_odds: Array
    errors: Array

    @classmethod
    def fit(cls, scores: Named[Array], sets: Named[Sample]) -> "SourceLikelihood":
        """Take held-out scores (n_samples,) for each set, which are high for P."""

        def normal_quantile(points: Array) -> Array:
            P, U_tr = (share_below(points, scores[k], sets[k].weights) for k in ("P", "U_tr"))
            return ndtri(np.clip((P + U_tr) / 2, 1e-4, 1 - 1e-4))

        quantiles = scores.map(normal_quantile)

        def binned(name: str, values: Array | float) -> Array:
            bins = np.digitize(quantiles[name], _EDGES)
            return np.bincount(bins, values * sets[name].weights, len(_EDGES) + 1)

        P, U_tr = binned("P", 1), binned("U_tr", 1)
        sums, filled = binned("P", quantiles.P) + binned("U_tr", quantiles.U_tr), P + U_tr > 0
        t = sums[filled] / (P + U_tr)[filled]
        sizes = np.array([sets.P.effective_size, sets.U_tr.effective_size])
        n_P, n_U = sizes / (1 + sizes.min() / _MOST_ROWS)
        fits, intercepts = _profile(t, n_P * P[filled], n_U * U_tr[filled])
        fits += np.log(_NEAR_PRIOR)[:, None]
        shares = _probability(t, np.indices(fits.shape), intercepts) @ U_tr[filled]
        shares = shares.clip(SHARES[0], SHARES[-1])
        # Each cell also stands for the values up to its neighbours.
        spacing = np.gradient(logit(shares), axis=0)
        errors = np.sqrt(1 / (n_U * shares * (1 - shares) + 1) + spacing**2 / 4)
        likely = np.nonzero(fits > fits.max(axis=(1, 2), keepdims=True) - _NEGLIGIBLE)
        kept = (values[likely] for values in (intercepts, fits, logit(shares), errors))
        return cls(quantiles, np.array(likely), *kept)

    def _terms(self, log_odds: Array) -> Array:
        """Return the log-likelihood of each cell together with each a, (n_values, n_cells)."""
        gaps = (log_odds[:, None] - self.log_odds) / self.errors
        return np.asarray(self.fits - np.log(self.errors) - gaps**2 / 2)

    def log_likelihood(self, log_odds: Array) -> Array:
        """Return that of each a, given by its log-odds (n_values,), with κ and β integrated out."""
        return _heavy_tailed(logsumexp(self._terms(log_odds), axis=1))

    def probabilities(self, log_odds: Array, posterior: Array) -> Named[Array]:
        """Return each row's ``Pr_tr[y=1 | t]``, averaged over a `posterior` on those values."""
        weights, t = posterior @ softmax(self._terms(log_odds), axis=1), np.linspace(-4, 4, 321)
        curve = weights @ _probability(t, self.cells, self.intercepts)
        return self.quantiles.map(lambda own: np.asarray(np.interp(own, t, curve)))


def _probability(t: Array, cells: Array, alpha: Array) -> Array:
    """Return ``Pr_tr[y=1 | t] = a·p_P/p_U`` in some cells of the grid, (..., n_points)."""
    share, amount, slope = cells
    a, negatives = SHARES[share, None], np.exp(alpha[..., None] - _SLOPES[slope, None] * t)
    return np.asarray(a / (a * _near_factor(t)[amount] + negatives))


def _profile(t: Array, in_P: Array, in_U: Array) -> tuple[Array, Array]:
    """Return the log-likelihood of the counts in bins (n_bins,) at the best α, and that α.

    With o the odds that a row of a bin is of U_tr, it is ``Σ in_U·log(o) − Σ in_both·log(1 + o)``.
    """
    balance, in_both = in_U.sum() / in_P.sum(), in_P + in_U
    level = balance * SHARES[:, None, None, None] * _near_factor(t)[:, None]
    shape = balance * np.exp(-_SLOPES[:, None] * t)
    # Between these, the negatives go from nowhere to everywhere.
    low, high = _SLOPES * t.min() - 8, _SLOPES * t.max() + 8
    for _ in range(_BISECTIONS):
        alpha = (low + high) / 2
        negatives = np.exp(alpha)[..., None] * shape
        odds = level + negatives
        is_rising = (negatives / odds) @ in_U > (negatives / (1 + odds)) @ in_both
        low, high = np.where(is_rising, alpha, low), np.where(is_rising, high, alpha)
    return np.log(odds) @ in_U - np.log1p(odds) @ in_both, alpha


def _grown_kinds(u: Array) -> Array:
    """Return each possible kind's share (n_kinds, n_points) below the negatives' u-quantiles."""
    edges = np.linspace(0, 1, 201)
    density = ndtr((ndtri((edges[1:] + edges[:-1]) / 2) - _KIND_EDGES[:, None]) / _BLUR)
    return np.array([np.interp(u, edges, np.r_[0, own.cumsum()]) / own.sum() for own in density])


def target_likelihood(
    scores: Named[Array], negatives: Sample, U_te: Sample, separation: float
) -> Array:
    """Return the log-likelihood of each growth m of `SHARES` and each d of `DRIFTS`.

    The held-out `scores` of U_tr and U_te are high for U_te. Below the score under which a share u
    of the source's negatives lies, U_te should have the share

        F(u) = (1 − m)·((1 − d)·u + d·K(u)) + m·Φ((Φ⁻¹(u) − μ)/σ).

    The share m is rows of a new sort, μ deviations away from the negatives. The share d of the rest
    is a kind of negative that was there before and has grown. K is its distribution: that of the
    negatives above some score, so a d near 1 says that those below it have gone. The counts in bins
    are multinomial, and K, μ and σ are integrated out.

    New positives should stand out about as well as the source's, which lie `separation` deviations
    away. So a lesser μ has a normal prior of deviation 1 about that.

    With no drift, they may also hide within one kind of negative, as ``(1 − s)·K + s·Φ``. That is
    a μ of 0 to this prior. It looks like a change of mix, so the prior of b decides.
    """
    # A bin with fewer than a handful of negatives has no known size.
    levels = _LEVELS[: max(np.searchsorted(_LEVELS, 1 - 5 * negatives.unit_variance), 4)]
    cuts = np.unique(quantile(scores.U_tr, negatives.weights, levels))
    u = np.r_[0, share_below(cuts, scores.U_tr, negatives.weights, ties=1).clip(0, 1 - 1e-4), 1]
    seen = np.diff(np.r_[0, share_below(cuts, scores.U_te, U_te.weights, ties=1), 1])
    # The negatives' own noise counts only for the part of U_te that is like them. It counts for at
    # least a quarter, since it also blurs the upper cuts.
    like = np.clip(np.interp(0.8, u, np.r_[0, seen.cumsum()]) / 0.8, 0.25, 1)
    n = 1 / (like * negatives.unit_variance + U_te.unit_variance + 1 / _MOST_ROWS)

    def fit(shares: Array) -> Array:
        # The grid is large, and fresh memory for it takes longer than the logarithms.
        shares += 1e-12
        return np.asarray(np.log(shares, out=shares) @ (n * seen))

    grown = np.diff(_grown_kinds(u))[:, None]
    d, m = DRIFTS[:, None, None, None], SHARES[:, None, None, None, None]
    distances, spreads = (grid.ravel() for grid in np.meshgrid(_DISTANCES, _SPREADS))
    # At this μ, each spread gives the AUC that the distance stands for.
    mu = distances * np.sqrt((1 + spreads**2) / 2)
    new = np.diff(ndtr((ndtri(u) - mu[:, None]) / spreads[:, None]))
    separation = min(separation, _WELL_APART)
    is_possible = (_KIND_EDGES > 0) | (DRIFTS[:, None] >= _GONE)
    kinds = is_possible / is_possible.sum(axis=1, keepdims=True)
    prior = kinds[..., None] * softmax(-(np.maximum(separation - distances, 0) ** 2) / 2)
    cells = fit((1 - m) * ((1 - d) * np.diff(u) + d * grown) + m * new)
    fits = logsumexp(cells, axis=(2, 3), b=prior)

    s = _STANDING_OUT[:, None, None, None]
    cells = fit((1 - m) * np.diff(u) + m * ((1 - s) * grown + s * new))
    hidden = logsumexp(cells, axis=(1, 2, 3), b=prior[0] * _HIDDEN / len(s)) - separation**2 / 2
    fits[:, 0] = np.logaddexp(fits[:, 0], hidden)
    return _heavy_tailed(fits)

"""Fitting the model that counts the cases, under each hypothesis, and drawing from the mixture.

A hypothesis's weight is its prior chance times its evidence. The evidence is the product of the
chances with which each period's outcomes would have been foretold from those before it. So the
model's record on this table settles how volatile it is taken to be, and with that how wide the
intervals are.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax

from ..._linear.held_out import match_share
from ..._utils.types import Array, Matrix
from ..model.laplace import Approximation, Outcomes, approximate_posterior
from .formula import Predictors, design_effects, observed, outcome_chances
from .parameters import Block, Hypothesis, Layout, blocks, joint_prior, offsets
from .strata import Strata

# The volatilities, each with a jump, and their prior chances. A calm record does not rule a surge
# out. The other choices are first weighed at the usual one.
_VOLATILITIES = {(0.4, 0.0): 0.25, (1.0, 0.0): 0.35, (2.5, 0.0): 0.25, (0.4, 0.7): 0.15}
_USUAL = 1.0
# The prior chance of each way in which cases may get confirmed.
# Most teams review a case too late to stop it.
_SAMPLINGS = {"random": 0.6, "all": 0.15, "reviews": 0.15, "sorts": 0.1}
# A hypothesis with a smaller share of the weight would hardly move a quantile.
_NEGLIGIBLE = 0.01
# Enough to place the ends of a 95% interval to within a few per cent of its width.
_DRAWS = 1000


class Draws(NamedTuple):
    """Draws from the posterior, along the first axis."""

    #: (n_draws, n_strata) each.
    predictors: Predictors
    #: c, (n_draws,).
    rate: Array
    #: The coefficients of the `Timing`, (n_draws, n_coefficients).
    delays: Array


def _design(named: dict[str, Block], predictor: str, n_strata: int) -> Matrix:
    """Return a predictor's design over all the parameters."""
    parts = [
        block.designs.get(predictor, np.zeros((n_strata, len(block.prior.mean))))
        for block in named.values()
    ]
    return sparse.csr_matrix(np.hstack(parts))


class CountModel:
    """The likelihood of some strata, which is the same under every hypothesis."""

    def __init__(self, strata: Strata, layout: Layout) -> None:
        self.strata, self.layout, self.offsets = strata, layout, offsets(strata, layout)
        named = blocks(strata, layout, Hypothesis(layout.timing.regimes[0], "random", 1.0, None))
        #: The name of each parameter's block.
        self.names = np.repeat(list(named), [len(block.prior.mean) for block in named.values()])
        designs = {name: _design(named, name, len(strata.period)) for name in Predictors._fields}
        successes, trials = observed(strata)
        shares = (successes / trials.clip(1e-9)).clip(0, 1)
        self.outcomes = Outcomes(self._chances, designs, shares, trials / design_effects(strata))

    def _predictors(self, sums: dict[str, Array]) -> Predictors:
        return Predictors(**{name: sums[name] + self.offsets.get(name, 0.0) for name in sums})

    def _chances(self, **sums: Array) -> Array:
        return outcome_chances(self._predictors(sums), self.strata)

    def fit(self, hypothesis: Hypothesis, start: Array | None = None) -> Approximation:
        """Return the posterior under one hypothesis. By default, half the cases start as known."""
        strata = self.strata
        prior = joint_prior(blocks(strata, self.layout, hypothesis))
        if start is None:
            share = np.clip(2 * strata.known.sum() / strata.rows.sum(), 1e-4, 0.5)
            level = match_share(strata.log_odds, strata.rows / strata.rows.sum(), share)
            start = np.where(self.names == "levels", level, prior.mean)
        return approximate_posterior(self.outcomes, prior, start)

    def draws(self, theta: Array) -> Draws:
        """Return what draws of all the parameters (n_draws, n_parameters) amount to."""
        sums = {name: own.T for name, own in self.outcomes.predictors(theta.T).items()}
        rate = expit(theta[:, self.names == "rates"][:, 0])
        return Draws(self._predictors(sums), rate, theta[:, self.names == "delays"])


def _log_weight(hypothesis: Hypothesis, fit: Approximation) -> float:
    regime, sampling, volatility, _, jump = hypothesis
    prior = regime.chance * _SAMPLINGS[sampling] * _VOLATILITIES[volatility, jump]
    return float(np.log(prior) + fit.log_evidence)


def draw_posterior(strata: Strata, layout: Layout, rate: float | None) -> Draws:
    """Return draws from the mixture of the hypotheses' posteriors. `rate` is c, if it is stated."""
    model = CountModel(strata, layout)
    choices = product(layout.timing.regimes, _SAMPLINGS)
    hypotheses = [Hypothesis(regime, sampling, _USUAL, rate) for regime, sampling in choices]
    fits = [(hypothesis, model.fit(hypothesis)) for hypothesis in hypotheses]
    weights = softmax([_log_weight(*pair) for pair in fits])
    for hypothesis, usual in [fits[k] for k in np.flatnonzero(weights > _NEGLIGIBLE)]:
        others = (
            hypothesis._replace(volatility=v, jump=j) for v, j in _VOLATILITIES if v != _USUAL
        )
        fits += [(other, model.fit(other, usual.posterior.mean)) for other in others]

    # Draws come in pairs.
    sizes = 2 * np.round(softmax([_log_weight(*pair) for pair in fits]) * _DRAWS / 2).astype(int)
    parts = [
        fit.posterior.draws(size, seed)
        for seed, ((_, fit), size) in enumerate(zip(fits, sizes, strict=True))
        if size
    ]
    return model.draws(np.vstack(parts))

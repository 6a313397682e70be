import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

from apu_sklearn import risks

# Values and gradients as Hammoudeh and Lowd's program computes them, in float32.
CASES = json.loads(Path(__file__).with_name("reference_risks.json").read_text())
NAMES = ("pu", "purr", "wuu", "apnu")
LOSSES = {
    "sigmoid": lambda z: 1 / (1 + np.exp(z)),
    "logistic": lambda z: np.log(1 + np.exp(-z)),
    "squared": lambda z: (1 - z) ** 2 / 4,
}
CORRECTIONS = {"abs": abs, "nn": lambda v: max(v, 0), "none": lambda v: v}


def compute(name, P, U_tr, U_te, w, a, b, rho, **options):
    """Return the risk, and its gradient in the scores of all three sets."""
    if name == "pu":
        value, gradient = risks.pu_risk(P, U_tr, prior=a, **options)
        return value, np.r_[gradient, np.zeros(len(U_te))]
    options |= {"prior_tr": a, "prior_te": b}
    if name == "wuu":
        value, gradient = risks.wuu_risk(U_tr, U_te, weights=w, **options)
        return value, np.r_[np.zeros(len(P)), gradient]
    if name == "purr":
        return risks.purr_risk(P, U_tr, U_te, **options)
    return risks.apnu_risk(P, U_tr, U_te, weights=w, rho=rho, **options)


def by_formula(name, g, w, a, b, rho, loss, c):
    P, U_tr, U_te = np.split(g, 3)
    N = {s: (loss(s * U_tr).mean() - a * loss(s * P).mean()) / (1 - a) for s in (1, -1)}
    W = {s: (w * loss(s * U_tr)).mean() / (1 - a) for s in (1, -1)}
    target = c(loss(U_te).mean() - (1 - b) * W[1])
    return {
        "pu": a * loss(P).mean() + c((1 - a) * N[-1]),
        "purr": c(loss(U_te).mean() - (1 - b) * c(N[1])) + (1 - b) * c(N[-1]),
        "wuu": target + (1 - b) * W[-1],
        "apnu": (1 - rho) * b * loss(P).mean() + (1 - b) * W[-1] + rho * target,
    }[name]


@pytest.mark.parametrize("case", CASES)
def test_matches_the_authors_program(case):
    w = 1 - np.array(case["positive_posterior_U_tr"])
    constants = case["prior_tr"], case["prior_te"], case["rho"]
    for key, expected in case["expected"].items():
        name, loss, correction = key.split("/")
        value, gradient = compute(
            name, *case["scores"].values(), w, *constants, loss=loss, correction=correction
        )
        assert value == pytest.approx(expected["risk"], abs=1e-5), key
        assert_allclose(gradient, expected["gradient"], atol=1e-5, rtol=0, err_msg=key)


@pytest.mark.parametrize("correction", CORRECTIONS)
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("name", NAMES)
@given(seed=st.integers(0, 10**6))
def test_matches_the_formula_and_its_numerical_derivative(name, loss, correction, seed):
    rng = np.random.default_rng(seed)
    g = rng.normal(size=12) + np.repeat(rng.normal(scale=2, size=3), 4)
    w, (a, b, rho) = rng.random(4), rng.uniform(0.05, 0.95, 3)
    formula = partial(
        by_formula, name, w=w, a=a, b=b, rho=rho, loss=LOSSES[loss], c=CORRECTIONS[correction]
    )
    value, gradient = compute(name, *np.split(g, 3), w, a, b, rho, loss=loss, correction=correction)
    assert value == pytest.approx(formula(g), abs=1e-10)
    assert_allclose(gradient, approx_fprime(g, formula), atol=1e-5)


@pytest.mark.parametrize(("loss", "expected"), [("sigmoid", 1.5), ("logistic", 1.5e30)])
def test_extreme_scores_do_not_overflow(loss, expected):
    with np.errstate(all="raise"):
        value, gradient = risks.pu_risk([-1e30], [1e30], prior=0.5, loss=loss)
    assert value == pytest.approx(expected)
    assert np.isfinite(gradient).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"U_tr": []}, "U_tr"),
        ({"U_te": [np.nan]}, "U_te"),
        ({"weights": [-1.0]}, "weights"),
        ({"prior_tr": 40}, "prior_tr"),
        ({"loss": "hinge"}, "loss"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        risks.wuu_risk(
            **{"U_tr": [0], "U_te": [0], "weights": [1], "prior_tr": 0.5, "prior_te": 0.5} | change
        )

"""docs/formulas.md says what the code computes."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

from apu_sklearn import risks
from apu_sklearn._ensemble import stacking
from apu_sklearn._linear import graph, solver
from apu_sklearn.priors import _drift, _posterior

TEXT = (Path(__file__).parents[1] / "docs/formulas.md").read_text("utf-8")
RNG = np.random.default_rng(0)
P, U_TR, U_TE = RNG.normal(size=(3, 40)) + np.array([[4], [0], [1]])
W, A, B, RHO = RNG.random(40), 0.7, 0.2, 0.3
PRIORS = {"prior_tr": A, "prior_te": B}
CALLS = {
    "PU": lambda **how: risks.pu_risk(P, U_TR, prior=A, **how),
    "PURR": lambda **how: risks.purr_risk(P, U_TR, U_TE, **PRIORS, **how),
    "wUU": lambda **how: risks.wuu_risk(U_TR, U_TE, weights=W, **PRIORS, **how),
    "aPNU": lambda **how: risks.apnu_risk(P, U_TR, U_TE, weights=W, rho=RHO, **PRIORS, **how),
}


def evaluated(formula, **names):
    """Evaluate a formula as the page writes it, in which a sign just after a set is its own."""
    formula = re.sub(
        r"(?<=[PreNÑ])[+-]", lambda sign: "_pos" if sign[0] == "+" else "_neg", formula
    )
    python = formula.translate(str.maketrans({"·": "*", "−": "-", "²": "**2"}))
    return eval(python, {"exp": np.exp, "log": np.log, **names})


def cell_after(name):
    return re.search(rf'`"{name}"` \| (.*?) \|', TEXT)[1]


@pytest.mark.parametrize("correction", ["abs", "nn", "none"])
@pytest.mark.parametrize("loss", ["sigmoid", "logistic", "squared"])
@pytest.mark.parametrize("method", CALLS)
def test_each_risk_is_the_pages_formula(method, loss, correction):
    names = {"a": A, "b": B, "ρ": RHO, "c": lambda v: evaluated(cell_after(correction), v=v)}
    for sign, suffix in ((1, "_pos"), (-1, "_neg")):
        losses = [evaluated(cell_after(loss), z=sign * g) for g in (P, U_TR, U_TE)]
        names |= {
            f"{k}{suffix}": v.mean() for k, v in zip(("P", "Utr", "Ute"), losses, strict=True)
        }
        negatives = re.search(r"^N± +(.*?)  ", TEXT, re.M)[1].replace("±", suffix)
        names[f"N{suffix}"] = evaluated(negatives, **names)
        names[f"Ñ{suffix}"] = np.mean(W * losses[1]) / (1 - A)
    expected = evaluated(re.search(rf"^{method} +(.*)$", TEXT, re.M)[1], **names)
    assert CALLS[method](loss=loss, correction=correction)[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("words", "value"),
    [
        ("ε is # inside cross-validation", solver._ROUGH_SMOOTHING),
        ("and # in a fit to all the rows", solver._SMOOTHING),
        ("to its # nearest", graph._NEIGHBOURS),
        ("F ← #·Φ", graph._OWN_SHARE),
        ("normal about logit #", expit(_posterior._TYPICAL_LOG_ODDS)),
        ("with a deviation of #. With", _posterior._SPREAD),
        ("With a probability of #", _posterior._SURGE),
        ("deviation of #, or higher", _posterior._STEP),
        ("Drift has a probability of #", _posterior._DRIFT),
        ("ratio's #th percentile", 100 * _drift._CAP),
        ("With # standard errors added", stacking._STANDARD_ERRORS),
    ],
)
def test_each_constant_is_the_codes(words, value):
    before, after = map(re.escape, words.split("#"))
    found = re.search(rf"{before}(\d+(?:\.\d+)?){after}", " ".join(TEXT.split()))
    assert float(found[1]) == pytest.approx(value)

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder

from apu_sklearn import ReviewClassifier
from apu_sklearn._compat.migrations import _without_confirmations
from apu_sklearn._review.model.chances import Scores
from apu_sklearn._review.model.laplace import Gaussian
from apu_sklearn._review.model.posterior import Posterior, Rows
from apu_sklearn.exceptions import AssumptionWarning
from apu_sklearn.preprocessing import TableEncoder


def test_the_state_of_release_0_2_answers_as_it_did():
    one_hot = OneHotEncoder(min_frequency=2, handle_unknown="infrequent_if_exist")
    encoder = TableEncoder.__new__(TableEncoder)
    encoder.__setstate__(
        {
            "n_features_in_": 2,
            "_columns_": ["c", "n"],
            "kinds_": ["category", "number"],
            "_imputer_": SimpleImputer(add_indicator=True).fit([[7], [np.nan]]),
            "_steps_": {0: one_hot.fit([["1"], ["1"], ["web"], ["web"], ["app"]])},
            "_styles_": {1: (".", ())},
        }
    )
    batch = pd.DataFrame({"c": ["WEB", 1.0, "new"], "n": ["1.250", "2,5", None]})
    expected = [[1250, 0, 0, 1, 0], [2.5, 0, 1, 0, 0], [7, 1, 0, 0, 1]]
    assert encoder.transform(batch).tolist() == expected
    with pytest.warns(AssumptionWarning, match="'2,5'"):
        found = encoder.transform(pd.DataFrame({"c": "web", "n": ["1.250", "2,5", *range(20)]}))
    assert found[:2, 0].tolist() == [1.25, 7]


def test_a_migration_leaves_later_formats_alone():
    state = ReviewClassifier(entities=["shop"], value="amount").__getstate__()
    for saved, expected in ((3, (None, None)), (4, (["shop"], "amount"))):
        desk = ReviewClassifier.__new__(ReviewClassifier)
        desk.__setstate__(state | {"_format": saved})
        assert (desk.entities, desk.value) == expected


def test_a_posterior_of_format_4_keeps_the_distribution_of_its_first_parameters():
    rng = np.random.default_rng(0)
    prior, w = (Gaussian(rng.normal(size=9), np.cov(rng.normal(size=(9, 30)))) for _ in range(2))
    rows = Rows(np.empty((0, 1)), Scores(np.empty((0, 2)), np.empty(0)))
    new = _without_confirmations(Posterior(prior, np.ones((2, 1)), rows, np.empty((0, 0)), w))
    before, after = prior.root[:4], new.prior.root
    np.testing.assert_allclose(after @ new.coefficients.mean, before @ w.mean)
    np.testing.assert_allclose(
        after @ new.coefficients.covariance @ after.T, before @ w.covariance @ before.T
    )
    rate, at_once = 1 / (1 + np.exp(-prior.mean[[4, 7]]))
    assert new.unconfirmed_offset == pytest.approx(np.log(1 - rate * at_once))

import numpy as np
import pandas as pd
import pytest
from helpers import PRIORS, gaussian_task, may_warn, quick_purr, sets_of
from numpy.testing import assert_array_equal

from apu_sklearn import stack
from apu_sklearn.metrics import make_apu_scorer
from apu_sklearn.model_selection import GridSearchCV
from apu_sklearn.pipeline import make_pipeline
from apu_sklearn.preprocessing import TableEncoder

X, NAMES = stack(*sets_of(gaussian_task(100)))
ORDER = np.random.default_rng(0).permutation(300)
TABLE, MARKS = pd.DataFrame(X[ORDER]).add_prefix("x"), NAMES[ORDER]
SETS = [TABLE[name == MARKS] for name in ("P", "U_tr", "U_te")]
VALUES = pd.Series(1.0 + np.arange(300) % 7)
MODELS = [quick_purr(), make_pipeline(quick_purr()), GridSearchCV(quick_purr(), {})]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("argument", ["sample_weight", "groups"])
def test_a_series_in_another_order_is_refused(model, argument):
    with pytest.raises(ValueError, match=f"{argument} has the index of the sets in another order"):
        model.fit(*SETS, **{argument: VALUES})
    for estimator in (model, TableEncoder()):
        with pytest.raises(ValueError, match=f"{argument} has the index of X in another order"):
            estimator.fit(TABLE, MARKS, **{argument: VALUES[::-1]})


@pytest.mark.parametrize("model", MODELS)
def test_labels_of_a_stack_in_another_order_are_refused(model):
    with pytest.raises(ValueError, match="y_tr has the index of U_tr in another order"):
        model.fit(TABLE, MARKS, y_tr=pd.Series(0, SETS[1].index[::-1]))


@may_warn("noise alone")
def test_a_series_in_the_rows_order_or_with_other_labels_is_read_by_position():
    ordered = VALUES[pd.concat(SETS).index]
    model = quick_purr().fit(*SETS, sample_weight=ordered.to_numpy())
    for weights in (ordered, ordered.set_axis(range(1000, 1300))):
        assert_array_equal(quick_purr().fit(*SETS, sample_weight=weights).coef_, model.coef_)
    with pytest.raises(ValueError, match="another order"):
        make_apu_scorer(**PRIORS)(model, *SETS, sample_weight=VALUES)

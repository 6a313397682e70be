import numpy as np
import pandas as pd
import pytest
from helpers import ignoring, may_warn
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

from apu_sklearn import AutoAPUClassifier, ReviewClassifier, stack
from apu_sklearn.preprocessing import TableEncoder


def orders(n, share, seed, spell="M{}".format, n_merchants=1000):
    """A tenth of the merchants have all the cases."""
    rng = np.random.default_rng(seed)
    y = rng.random(n) < share
    ids = 10 * rng.integers(n_merchants // 10, size=n) + np.where(y, 0, rng.integers(1, 10, n))
    return pd.DataFrame({"shop_id": list(map(spell, ids)), "noise": rng.normal(size=n)}), y


def test_the_ratios_are_their_formula():
    (P, _), (U_tr, _) = orders(400, 1, 0), orders(2000, 0.1, 1)
    encoder = TableEncoder().set_output(transform="pandas").fit(*stack(P, U_tr))
    found = encoder.transform(pd.DataFrame({"shop_id": ["m10", "M11", "new"], "noise": 0}))
    known, source = (
        np.array([(X.shop_id == v).sum() for v in ("M10", "M11", "new")]) for X in (P, U_tr)
    )
    assert_allclose(found.shop_id_known, np.log((known + 1) / (source * 400 / 2000 + 1)))


@ignoring("number of cases cannot be told closely")
@pytest.mark.parametrize(
    ("spell", "is_rough"), [("M{}".format, False), (int, True), ("The Corner Shop {}".format, True)]
)
def test_both_classifiers_learn_merchants(spell, is_rough, request):
    # The spellings differ only in how they are read, so one of them is fitted in full.
    if is_rough:
        request.getfixturevalue("rough_fits")
    (old, y_old), (new, y) = orders(3000, 0.2, 0, spell), orders(1000, 0.2, 1, spell)
    confirmed = y_old & (np.arange(3000) % 3 > 0)
    blend = AutoAPUClassifier(cv=2, random_state=0).fit(old[confirmed], old, new)
    desk = ReviewClassifier(confirmation_rate=2 / 3, random_state=0)
    X, known = pd.concat([old, new], ignore_index=True), np.r_[confirmed, [False] * 1000]
    with pytest.warns(UserWarning, match="'shop_id' are many and recur"):
        desk.fit(X, known, periods=np.arange(4000) // 1000)
    for chances in (blend.predict_proba(new)[:, 1], desk.chances_):
        assert roc_auc_score(y, chances) > 0.95
    reasons = desk.queue(5).reason
    assert reasons.str.startswith("shop_id ").all()
    # A name of several words is read as text too, and its words may tie with its history.
    cites_history = reasons.str.match(r"shop_id .*\d0: \d+ confirmed cases")
    assert cites_history.any() if " " in str(spell(0)) else cites_history.all()


@pytest.mark.parametrize("copies", [1, 3])
def test_merchants_that_say_nothing_get_no_ratio_even_if_rows_repeat(copies):
    sets = [pd.concat([orders(n, 0.1, n)[0]] * copies) for n in (500, 2000, 2001)]
    names = TableEncoder().fit(*stack(*sets)).get_feature_names_out()
    assert not {"shop_id_known", "shop_id_growth"} & set(names)


@pytest.mark.usefixtures("rough_fits")
def test_records_are_read_by_name():
    X, y = orders(400, 0.2, 0, n_merchants=50)
    # Every order of five merchants is confirmed, which looks like a leak.
    with may_warn("cannot be told closely|'shop_id' alone tells"):
        desk = ReviewClassifier(random_state=0).fit(X.assign(month=1), y, periods="month")
    blend = AutoAPUClassifier(prior_tr=0.2, prior_te=0.2, cv=2, random_state=0).fit(X[y], X, X[::2])
    records = [{"other": [1], "Noise ": r["noise"], **r} for r in X[:9].to_dict("records")]
    del records[0]["noise"]
    for model in (desk, blend):
        assert_allclose(model.predict_proba(records), model.predict_proba(X)[:9], atol=1e-6)
        assert len(model.explain(records, n=1)["row"]) == 9
        with pytest.raises(ValueError, match="Row 1 of X lacks the key 'shop_id'"):
            model.predict([records[0], {"noise": 0}])

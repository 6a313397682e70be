"""Few confirmed rows and rare positives, with little shift or with negatives that drift."""

import numpy as np
import pytest
from helpers import error, gaussian_task, may_warn, sets_of
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score, roc_auc_score

from apu_sklearn import AutoAPUClassifier
from apu_sklearn.exceptions import AssumptionWarning
from apu_sklearn.priors import estimate_priors


def draw(rng, n, share, gap):
    """Return rows whose positives lie `gap` out in each of three columns, and their classes."""
    y, X = rng.random(n) < share, rng.normal(size=(n, 8))
    X[:, :3] += gap * y[:, None]
    return X, y


def unshifted(gap, seed=0):
    rng = np.random.default_rng(seed)
    sets = [draw(rng, n, share, gap)[0] for n, share in ((70, 1), (2100, 0.03), (1500, 0.04))]
    return sets, *draw(rng, 10_000, 0.04, gap)


def blend(*sets, **priors):
    with may_warn("cannot be told|negatives|noise alone|is constant"):
        return AutoAPUClassifier(cv=2, random_state=0, **priors).fit(*sets)


def test_a_prior_that_cannot_be_told_draws_a_warning_with_its_remedy():
    with pytest.warns(AssumptionWarning, match="factor of 3.*State the prior.*random rows"):
        found = estimate_priors(*unshifted(gap=1.1)[0], random_state=0)
    assert found.prior_te.low < 0.04 < found.prior_te.high
    assert 0.04 / 3 < found.prior_te.value < 0.04 * 3


def test_rare_positives_that_lie_apart_draw_no_warning():
    found = estimate_priors(*unshifted(gap=2.5)[0], random_state=0)
    assert found.prior_te.low < 0.04 < found.prior_te.high < 0.1


def test_with_no_shift_the_blend_ranks_as_well_as_a_model_of_P_with_priors_or_without():
    # In this draw, the members that learn from U_te are misled by its noise under the true priors.
    sets, X, y = unshifted(gap=0.9, seed=2)
    trees = HistGradientBoostingClassifier(learning_rate=0.05, max_leaf_nodes=8, random_state=0)
    trees.fit(np.vstack(sets), np.arange(sum(map(len, sets))) < 70)
    rival, best, estimated, stated = (
        average_precision_score(y, scores)
        for scores in (
            trees.decision_function(X),
            X[:, :3].sum(axis=1),
            blend(*sets).decision_function(X),
            blend(*sets, prior_tr=0.03, prior_te=0.04).decision_function(X),
        )
    )
    assert estimated > max(rival, 0.8 * best)
    assert stated > estimated - 0.02


def test_negatives_that_grew_beside_P_do_not_outrank_the_positives():
    rng = np.random.default_rng(0)

    def target(n):
        X, y = draw(rng, n, 0.03, 2.5)
        is_grown = ~y & (rng.random(n) < 0.3)
        # A tight cluster, which a model of the source alone takes for the surest of positives.
        X[is_grown] = rng.normal([4, 4, 4, 1, 1, 1, 1, 1], 0.2, (is_grown.sum(), 8))
        X[~y & ~is_grown & (rng.random(n) < 0.6), 7] += 2
        return X, y

    source = draw(rng, 150, 1, 2.5)[0], draw(rng, 1200, 0.03, 2.5)[0]
    model, (X, y) = blend(*source, target(1200)[0], prior_tr=0.03, prior_te=0.03), target(4000)
    assert model.negative_shift_ == "remixed"
    # Most of the growth is negatives, so the held-out risk has no say in the weights.
    weights = model.cv_results_["weight"]
    assert weights[weights > 0] == pytest.approx([1 / 6] * 6)
    assert average_precision_score(y, X[:, :3].sum(axis=1)) < 0.1
    assert average_precision_score(y, model.decision_function(X)) > 0.5


def test_a_target_that_is_all_new_is_judged_by_P_alone():
    rng = np.random.default_rng(0)
    P, U_tr = draw(rng, 150, 1, 2)[0], draw(rng, 500, 0.3, 2)[0]
    U_te, y = draw(rng, 500, 0.3, 2)
    U_te[:, :3] -= 0.5
    U_te[:, 7] += 10
    with may_warn("alone tells"):
        model = blend(P, U_tr, U_te, prior_tr=0.3, prior_te=0.3)
    assert model.negative_shift_ == "new"
    assert roc_auc_score(y, model.decision_function(U_te)) > 0.97
    assert np.mean(model.predict(U_te) != y) < 0.08


def test_new_positives_keep_their_class_when_the_stated_prior_is_somewhat_low():
    task = gaussian_task(150, prior_tr=0.24, prior_te=0.45)
    with may_warn("more than the stated"):
        model = blend(*sets_of(task), prior_tr=0.3, prior_te=0.3)
    assert error(model, task) < 0.12


def test_rows_like_P_outrank_a_small_new_kind_where_positives_are_rare():
    """The new kind may be positive, but so few rows cannot show that it is no kind of negative."""
    rng = np.random.default_rng(0)
    P, U_tr, (U_te, y) = (
        draw(rng, 70, 1, 3)[0],
        draw(rng, 1500, 0.03, 3)[0],
        draw(rng, 900, 0.03, 3),
    )
    is_new = ~y & (rng.random(900) < 0.03)
    U_te[is_new, 6:] += 6
    model = blend(P, U_tr, U_te)
    p = model.predict_proba(U_te)[:, 1]
    assert 0.5 < np.median(p[is_new]) < 0.9 < np.median(p[y])
    assert average_precision_score(y, p) > 0.9

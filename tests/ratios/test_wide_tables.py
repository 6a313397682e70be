"""Past 300 columns, the trees keep those that tell the sets apart."""

import numpy as np
import pytest
from helpers import monthly_job
from scipy import sparse, stats
from sklearn.metrics import roc_auc_score

from apu_sklearn._linear.feature_maps import Embeddings
from apu_sklearn._linear.scaling import _split_statistics, discriminative_columns
from apu_sklearn._ratios.trees import tree_embedding
from apu_sklearn._utils.types import Named
from apu_sklearn._validation.sets import Sample, Samples


def samples(**tables):
    return Samples(Named(**tables).map(lambda X: Sample(X, np.full(X.shape[0], 1 / X.shape[0]))), 0)


def wide(width=320):
    """P lies out in column 7, and a new kind, of 3% of U_te, in column 11."""
    rng = np.random.default_rng(0)
    tables = {k: rng.normal(size=(n, width)) for k, n in (("P", 70), ("U_tr", 800), ("U_te", 800))}
    tables["P"][:, 7] += 1.5
    tables["U_te"][:24, 11] -= 5
    return tables


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("P U_tr U_te", {7, 11}),
        ("P U_tr", {7}),
        ("U_tr U_te", {11}),
        ("P U_te", {7}),
        ("U_tr", set()),
    ],
)
def test_the_telling_columns_are_kept_whichever_sets_there_are(names, expected):
    tables = {name: X for name, X in wide().items() if name in names.split()}
    embedding = tree_embedding(Embeddings(samples(**tables)))
    kept = [] if embedding.beside is None else embedding.beside.columns.tolist()
    assert expected <= set(kept)
    X = next(iter(tables.values()))
    Z = embedding.transform(X)
    assert Z.shape[1] == 50 + len(kept)
    for j in expected:
        assert stats.spearmanr(Z[:, 50 + kept.index(j)], X[:, j]).statistic > 0.99


def test_little_noise_is_kept_however_wide_the_table():
    assert len(discriminative_columns(samples(**wide(3000)), np.arange(3000), is_text=False)) < 15


def test_a_sparse_table_keeps_its_telling_column():
    tables = {k: sparse.csr_matrix(X * (np.abs(X) > 2.3)) for k, X in wide(600).items()}
    found = Embeddings(samples(**tables))
    assert found.text_like and 7 in tree_embedding(found).beside.columns


def test_the_statistic_of_a_binary_column_is_the_g_test():
    table = [[30, 40], [200, 600]]
    first, second = samples(
        **{k: np.repeat([[1.0], [0]], n, axis=0) for k, n in zip("ab", table, strict=True)}
    )
    expected = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    assert _split_statistics(first, second, np.arange(1)) == pytest.approx([expected])


def test_the_loop_finds_its_cases_among_many_columns_of_noise():
    job = monthly_job()
    X = np.c_[job.X[["a", "b", "c"]], np.random.default_rng(0).normal(size=(len(job.y), 400))]
    # The cases lie 2 deviations out, which no singular vector of so much noise shows.
    X[:, 0] -= 3 * job.y
    assert roc_auc_score(job.y[job.now], job.fit(X).chances_) > 0.85

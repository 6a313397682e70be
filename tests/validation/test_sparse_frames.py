import numpy as np
import pandas as pd
import pytest
from helpers import may_warn, quick_purr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from apu_sklearn._validation.arguments import read_fit_input
from apu_sklearn._validation.tables import check_matrix
from apu_sklearn.pipeline import make_pipeline
from apu_sklearn.preprocessing import TableEncoder
from apu_sklearn.priors._inference import encode


def documents(n, width, first):
    rng = np.random.default_rng(first)
    words = np.c_[rng.integers(first, first + 10, (n, 2)), rng.integers(0, width, (n, 4))]
    return sparse.csr_matrix((np.ones(6 * n), (np.arange(6 * n) // 6, words.ravel())), (n, width))


# pandas 2.2 fills boolean columns with 0, and then warns of that.
@pytest.mark.filterwarnings("ignore:Allowing arbitrary scalar fill_value")
@pytest.mark.parametrize("dtype", [np.float32, np.int64, bool])
def test_a_frame_of_mostly_sparse_columns_gives_its_numbers(dtype):
    expected = documents(20, 12, 0).astype(dtype)
    frame = pd.DataFrame.sparse.from_spmatrix(expected)
    assert check_matrix(frame, "X").dtype == dtype
    frame.insert(3, "dense", np.arange(20.0))
    found = check_matrix(frame, "X").toarray()
    assert_array_equal(found, np.insert(expected.toarray().astype(float), 3, range(20), axis=1))
    frame.loc[5, "dense"] = np.nan
    with pytest.raises(ValueError, match="NaN in column 'dense'"):
        check_matrix(frame, "X")


@pytest.mark.usefixtures("rough_fits")
@may_warn("")
def test_a_sparse_frame_gives_the_model_of_its_matrix():
    matrices = [documents(100, 50, first) for first in (0, 5, 30)]
    frames = [pd.DataFrame.sparse.from_spmatrix(X) for X in matrices]
    expected = quick_purr().fit(*matrices).decision_function(matrices[2])
    pipe = make_pipeline(TableEncoder(), quick_purr())
    for model in (quick_purr(), pipe):
        assert_allclose(model.fit(*frames).decision_function(frames[2]), expected)
    assert sparse.issparse(pipe[0].transform(frames[2]))


def test_raw_tables_that_are_sparse_frames_stay_sparse_and_keep_their_names():
    frames = [pd.DataFrame.sparse.from_spmatrix(documents(30, 12, k)) for k in range(3)]
    P, U_tr, U_te = (frame.add_prefix("w") for frame in frames)
    found = encode(read_fit_input(P, U_tr, [U_te]), 0)
    assert all(map(sparse.issparse, found.sets.X))
    assert found.inputs.column_names == list(P.columns)

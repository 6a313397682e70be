"""What a user would try first. Each gives a score that flags a row above one half."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import sets_of
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import HistGradientBoostingClassifier, IsolationForest, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, OneHotEncoder

from apu_sklearn import stack

Score = Callable[[Any], np.ndarray]


def _encoder(task: Any, seed: int) -> Score:
    """Fit what one would write by hand: medians, one-hot columns and an SVD of text."""
    X, _ = stack(*sets_of(task))
    if sparse.issparse(X):
        return make_pipeline(TruncatedSVD(100, random_state=seed), Normalizer()).fit(X).transform
    if not isinstance(X, pd.DataFrame):
        return np.asarray
    numbers = X.select_dtypes("number").columns.tolist()
    texts = [c for c in X if c not in numbers and X[c].nunique() > len(X) / 2]
    as_text = FunctionTransformer(partial(np.asarray, dtype=str))
    one_hot = OneHotEncoder(handle_unknown="ignore", max_categories=100, sparse_output=False)
    topics = make_pipeline(as_text, TfidfVectorizer(), TruncatedSVD(50, random_state=seed))
    steps = make_column_transformer(
        (SimpleImputer(strategy="median"), numbers),
        (
            make_pipeline(as_text, one_hot),
            X.columns.difference(numbers + texts),
        ),
        *((topics, column) for column in texts),
    )
    return steps.fit(X).transform


def _at_the_prior(score: Score, task: Any) -> Score:
    """Flag the true share of U_te, which is more than a user would know."""
    scores = score(task.U_te)
    cut = np.quantile(scores, 1 - task.prior_te)
    return lambda X: 0.5 + np.arctan((score(X) - cut) / scores.std()) / np.pi


def isolation(task: Any, labels: int, seed: int) -> Score:
    """IsolationForest on U_tr."""
    encode = _encoder(task, seed)
    forest = IsolationForest(random_state=seed).fit(encode(task.U_tr))
    return _at_the_prior(lambda X: -forest.score_samples(encode(X)), task)


def boosted(first: str, task: Any, labels: int, seed: int) -> Score:
    """Boosted trees on one set against U_tr."""
    encode, (X, names) = _encoder(task, seed), stack(getattr(task, first), task.U_tr)
    trees = HistGradientBoostingClassifier(early_stopping=True, random_state=seed).fit(
        encode(X), names == "P"
    )
    return _at_the_prior(lambda X: trees.decision_function(encode(X)), task)


def labels_alone(task: Any, labels: int, seed: int) -> Score:
    """Boosted trees on U_te's labeled rows."""
    encode, y = _encoder(task, seed), task.y_te[:labels]
    if len(set(y)) == 1:
        return lambda X: np.full(X.shape[0], float(y[0]))
    trees = HistGradientBoostingClassifier(random_state=seed).fit(encode(task.U_te)[:labels], y)
    return lambda X: trees.predict_proba(encode(X))[:, 1]


def elkan_noto(task: Any, labels: int, seed: int) -> Score:
    """pulearn's Elkan-Noto classifier with a random forest, on P and U_tr."""
    from pulearn import ElkanotoPuClassifier

    encode, (X, names) = _encoder(task, seed), stack(task.P, task.U_tr)
    model = ElkanotoPuClassifier(RandomForestClassifier(random_state=seed), random_state=seed)
    model.fit(encode(X), (names == "P").astype(int))
    return lambda X: model.predict_proba(encode(X))[:, 1].clip(0, 1)


RIVALS = {
    "IsolationForest": isolation,
    "trees, P": partial(boosted, "P"),
    "trees, U_te": partial(boosted, "U_te"),
    "trees, labels": labels_alone,
    "pulearn": elkan_noto,
}

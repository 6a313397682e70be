"""scikit-learn's Pipeline, taking the sets one by one as well as stacked."""

from typing import Any

import numpy as np
from sklearn import pipeline
from sklearn.utils.metaestimators import available_if

from ._estimates.predictions import groups_to_last_step
from ._sets.gaps import check_filled, filled_rows_of
from ._sets.stacking import as_stacked
from ._sets.tables import as_table, take
from ._utils.saving import SavedFormatMixin
from ._utils.threads import one_thread_if_small
from ._utils.typing import Table

__all__ = ["Pipeline", "make_pipeline"]


def stacked_with_labels(
    X: Table, y: Any, rest: Any, params: dict[str, Any]
) -> tuple[Table, Any, dict[str, Any]]:
    """Stack the sets, and move `y_tr` and `y_te` from the parameters into the set names."""
    X, y = as_stacked(X, y, rest, **params)
    others = {key: value for key, value in params.items() if key not in ("y_tr", "y_te")}
    return X, y, others


def _without_empty_rows(
    X: Table, y: Any, params: dict[str, Any]
) -> tuple[Table, Any, dict[str, Any]]:
    """Drop the rows that a step would fill with usual values, and their part of each vector."""
    if not np.ndim(y) or (filled := filled_rows_of(X, len(y))).all():
        return X, y, params
    rows = np.flatnonzero(check_filled(filled, "X"))
    kept = {
        key: np.asarray(value)[rows] if np.shape(value) == filled.shape else value
        for key, value in params.items()
    }
    return take(as_table(X, "X"), rows), np.asarray(y)[rows], kept


class TakesSets(SavedFormatMixin):
    """Stacks the sets, then calls the scikit-learn class that comes next among the bases."""

    @one_thread_if_small
    def _on_stack(self, method: str, X: Table, y: Any, rest: Any, params: dict[str, Any]) -> Any:
        if isinstance(self, pipeline.Pipeline) and method != "score":
            params = groups_to_last_step(self, params)
        X, y, params = stacked_with_labels(X, y, rest, params)
        if isinstance(self, pipeline.Pipeline) and method != "fit_transform":
            X, y, params = _without_empty_rows(X, y, params)
        return getattr(super(), method)(X, y, **params)

    def fit(self, X: Table, y: Any = None, *U_te: Table, **params: Any) -> Any:
        """Fit, as ``fit(P, U_tr, U_te, /)`` or as ``fit(X, sets)``.

        Parameters
        ----------
        X, y, *U_te : array, sparse matrix, DataFrame or list of str
            The sets, one by one or stacked.
        **params : dict
            As in scikit-learn. Values for each row go in stack order. `groups` reaches the
            classifier, and a search's folds too. `y_tr` and `y_te` are as in the classifiers.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        return self._on_stack("fit", X, y, U_te, params)

    def score(self, X: Table, y: Any = None, *U_te: Table, **params: Any) -> float:
        """Score, as ``score(P, U_tr, U_te, /)``, ``score(X, sets)`` or ``score(X, true_labels)``.

        Parameters
        ----------
        X, y, *U_te : array, sparse matrix, DataFrame or list of str
            Rows that the model was not fitted on.
        **params : dict
            As in scikit-learn. Values for each row go in stack order.

        Returns
        -------
        score : float
            By default the target accuracy, estimated if sets were given.
        """
        return float(self._on_stack("score", X, y, U_te, params))


def _ends_in_transformer(steps: pipeline.Pipeline) -> bool:
    last = steps.steps[-1][1]
    return (
        last in (None, "passthrough")
        or hasattr(last, "transform")
        or hasattr(last, "fit_transform")
    )


class Pipeline(TakesSets, pipeline.Pipeline):
    """A :class:`sklearn.pipeline.Pipeline` whose `fit` and `score` take ``(P, U_tr, U_te)``.

    Each step is fitted once, to the rows of all the sets, with the set names as `y`. Wholly empty
    rows are left out.

    Parameters
    ----------
    steps : list of (str, estimator)
        As in scikit-learn, like the other parameters.
    transform_input : list of str, default=None
        Metadata that is transformed along with the rows.
    memory : str or joblib.Memory, default=None
        Where to cache fitted transformers.
    verbose : bool, default=False
        Whether to print each step's time.

    Examples
    --------
    >>> from sklearn.impute import SimpleImputer
    >>> from apu_sklearn import PURRClassifier
    >>> from apu_sklearn.datasets import make_positive_shift
    >>> from apu_sklearn.pipeline import Pipeline
    >>> task = make_positive_shift(300, random_state=0)
    >>> clf = PURRClassifier(prior_tr=0.5, prior_te=0.5, kernel="linear", random_state=0)
    >>> pipe = Pipeline([("fill", SimpleImputer()), ("clf", clf)])
    >>> pipe.fit(task.P, task.U_tr, task.U_te).predict([[-2, float("nan")]]).tolist()
    [1]
    """

    @available_if(_ends_in_transformer)
    def fit_transform(self, X: Table, y: Any = None, *U_te: Table, **params: Any) -> Table:
        """Fit, then transform the rows of all the sets.

        Parameters
        ----------
        X, y, *U_te, **params : object
            As for `fit`.

        Returns
        -------
        Xt : array, sparse matrix or DataFrame
            In stack order.
        """
        return self._on_stack("fit_transform", X, y, U_te, params)

    score = available_if(lambda pipe: hasattr(pipe.steps[-1][1], "score"))(TakesSets.score)


def make_pipeline(*steps: Any, **params: Any) -> Pipeline:
    """Build a :class:`Pipeline`, naming each step after its class.

    Parameters
    ----------
    *steps : estimators
        The steps, in order.
    **params : dict
        The other parameters of :class:`Pipeline`.

    Returns
    -------
    pipeline : Pipeline
        The unfitted pipeline.

    Examples
    --------
    >>> from sklearn.feature_extraction.text import TfidfVectorizer
    >>> from apu_sklearn import PURRClassifier
    >>> from apu_sklearn.pipeline import make_pipeline
    >>> list(make_pipeline(TfidfVectorizer(), PURRClassifier()).named_steps)
    ['tfidfvectorizer', 'purrclassifier']
    """
    return Pipeline(pipeline.make_pipeline(*steps).steps, **params)

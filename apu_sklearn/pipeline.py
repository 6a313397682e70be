"""scikit-learn's Pipeline, taking the sets one by one as well as stacked."""

from typing import Any

import numpy as np
from sklearn import pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.metaestimators import available_if

from ._base.callers import check_steps, learns_from_names
from ._base.estimator import SetsEstimator
from ._utils.compute import one_thread_if_small
from ._utils.saving import SavedFormatMixin
from ._utils.types import Array, Table
from ._validation.arguments import read_fit_input, read_labels, stacked_with_labels, stated_weights
from ._validation.folds import Folds
from ._validation.routing import by_row, is_routing_on, params_of_rows, to_steps
from ._validation.tables import as_table, check_filled, filled_rows_of, take
from .metrics._predictions import unwrap

__all__ = ["Pipeline", "make_pipeline"]


Call = tuple[Table, Any, dict[str, Any]]


def _on_rows(X: Table, y: Any, params: dict[str, Any], rows: Array) -> Call:
    return take(as_table(X, "X"), rows), np.asarray(y)[rows], params_of_rows(params, rows, len(y))


def _without_void_rows(X: Table, y: Any, params: dict[str, Any], weights: Any = None) -> Call:
    """Drop the rows of weight 0, and the empty ones, which a step would fill with usual values."""
    if not np.ndim(y):
        return X, y, params
    kept = check_filled(filled_rows_of(X, len(y)), "X")
    if weights is not None:
        stated_weights(weights, read_labels(y, len(y)).rows)
        kept = kept & (np.asarray(weights, float) > 0)
    return (X, y, params) if kept.all() else _on_rows(X, y, params, np.flatnonzero(kept))


def _params_for(part: pipeline.Pipeline, params: dict[str, Any]) -> dict[str, Any]:
    """Return the parameters of `fit` that belong to some of a pipeline's steps."""
    if is_routing_on():
        return {key: params[key] for key in get_routing_for_object(part).consumes("fit", params)}
    return {key: value for key, value in params.items() if key.split("__")[0] in part.named_steps}


class TakesSets(SavedFormatMixin):
    """The `fit` and `score` of a scikit-learn class, taking the sets one by one too."""

    def _fit_stack(self, X: Table, y: Any, params: dict[str, Any]) -> None:
        raise NotImplementedError

    def _score_stack(self, X: Table, y: Any, params: dict[str, Any]) -> float:
        raise NotImplementedError

    @one_thread_if_small
    def fit(self, X: Table, y: Any = None, *U_te: Table, **params: Any) -> Any:
        """Fit, as ``fit(P, U_tr, U_te, /)`` or as ``fit(X, sets)``.

        Parameters
        ----------
        X, y, *U_te : array, sparse matrix, DataFrame or list of str
            The sets, one by one or stacked.
        **params : dict
            As in scikit-learn. Values for each row go in stack order. `sample_weight` and
            `groups` reach every step that takes them, and a search's scorers and folds. `y_tr` and
            `y_te` are as in the classifiers.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._fit_stack(*stacked_with_labels(X, y, U_te, params))
        return self

    @one_thread_if_small
    def score(
        self, X: Table, y: Any = None, *U_te: Table, sample_weight: Any = None, **params: Any
    ) -> float:
        """Score, as ``score(P, U_tr, U_te, /)``, ``score(X, sets)`` or ``score(X, true_labels)``.

        Parameters
        ----------
        X, y, *U_te : array, sparse matrix, DataFrame or list of str
            Rows that the model was not fitted on.
        sample_weight : array-like of shape (n_samples,), default=None
            One weight for each row, in stack order.
        **params : dict
            As in scikit-learn.

        Returns
        -------
        score : float
            By default the target accuracy, estimated if sets were given.
        """
        params |= {} if sample_weight is None else {"sample_weight": sample_weight}
        return float(self._score_stack(*stacked_with_labels(X, y, U_te, params)))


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
    rows and those of weight 0 are left out. A step that learns from the names, such as
    ``SelectKBest``, would make its own rows' sets look further apart than they are. So the steps up
    to it are fitted to a third of the rows, and the classifier to the rest.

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

    def _fit_stack(self, X: Table, y: Any, params: dict[str, Any]) -> None:
        check_steps(self)
        params, last = to_steps(self, params), unwrap(self)[1]
        if _ends_in_transformer(self) or not isinstance(last, SetsEstimator):
            X, y, params = _without_void_rows(X, y, params)
            pipeline.Pipeline.fit(self, X, y, **params)
            return
        weights = by_row(self, params).get("sample_weight")
        X, y, params = _without_void_rows(X, y, params, weights)
        if ends := [
            i + 1 for i, (_, step) in enumerate(self.steps[:-1]) if learns_from_names(step)
        ]:
            self._fit_apart(max(ends), X, y, params)
        else:
            pipeline.Pipeline.fit(self, X, y, **params)

    def _fit_apart(self, n_steps: int, X: Table, y: Any, params: dict[str, Any]) -> None:
        """Fit the first steps to a third of each set, and the others to the rest."""
        groups = by_row(self, params).get("groups")
        inputs = read_fit_input(X, y, (), groups=groups, need_target=False)
        masks = Folds.split(inputs.sets(0, len(inputs.rows.names)), 3).masks
        rest = np.sort(np.concatenate(list(inputs.rows.map(lambda r, m: r[m[0]], masks))))
        head, tail = self[:n_steps], self[n_steps:]
        some_X, some_y, some = _on_rows(X, y, params, np.delete(np.arange(len(y)), rest))
        pipeline.Pipeline.fit(head, some_X, some_y, **_params_for(head, some))
        X, y, params = _on_rows(X, y, params, rest)
        tail.fit(head.transform(X), y, **_params_for(tail, params))
        self.steps = [*head.steps, *tail.steps]

    def _score_stack(self, X: Table, y: Any, params: dict[str, Any]) -> float:
        X, y, params = _without_void_rows(X, y, params)
        return pipeline.Pipeline.score(self, X, y, **params)

    @available_if(_ends_in_transformer)
    @one_thread_if_small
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
        check_steps(self)
        X, y, params = stacked_with_labels(X, y, U_te, params)
        return super().fit_transform(X, y, **to_steps(self, params))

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

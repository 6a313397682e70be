"""scikit-learn's Pipeline, taking the sets one by one as well as stacked."""

from typing import Any

from sklearn import pipeline
from sklearn.utils.metaestimators import available_if

from ._sets.stacking import as_stacked
from ._utils.typing import Table

__all__ = ["Pipeline", "make_pipeline"]


class TakesSets:
    """Stacks the sets, then calls the scikit-learn class that comes next among the bases."""

    def _on_stack(self, method: str, X: Table, y: Any, rest: Any, params: dict[str, Any]) -> Any:
        return getattr(super(), method)(*as_stacked(X, y, rest), **params)

    def fit(self, X: Table, y: Any = None, *U_te: Table, **params: Any) -> Any:
        """Fit, as ``fit(P, U_tr, U_te, /)`` or as ``fit(X, sets)``.

        Parameters
        ----------
        X, y, *U_te : array, sparse matrix, DataFrame or list of str
            The sets, one by one or stacked.
        **params : dict
            As in scikit-learn. Values for each row go in stack order.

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

    Each step is fitted once, to the rows of all the sets, with the set names as `y`.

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

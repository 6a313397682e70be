"""scikit-learn's searches, scoring every candidate under one pair of priors."""

import time
import warnings
from functools import partial
from inspect import signature
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import config_context, model_selection
from sklearn.base import BaseEstimator, clone
from sklearn.utils.metadata_routing import process_routing
from sklearn.utils.validation import check_is_fitted

from ._base.classifier import estimate_for_scoring
from ._base.estimator import SetsEstimator
from ._linear.held_out import Priors
from ._utils.checks import check_count, check_option, check_prior, draw_seed, is_open, unfitted_copy
from ._utils.docstrings import document
from ._utils.findings import once_each, warn
from ._utils.types import Array, Named, Table
from ._validation.arguments import (
    FitInput,
    holds_set_names,
    missing_set,
    read_fit_input,
    read_labels,
)
from ._validation.folds import Folds, check_groups, find_groups
from ._validation.routing import by_row, is_routing_on, params_of_rows, to_steps
from ._validation.sets import Sample, Sets
from ._validation.tables import as_table, is_plain, take
from .exceptions import AssumptionWarning
from .metrics._contradictions import CONTRADICTED
from .metrics._predictions import describes_sets, needs_target, unwrap, warn_of_two_labels
from .metrics._scorers import METRICS, Scorer
from .pipeline import Pipeline, TakesSets

__all__ = ["GridSearchCV", "RandomizedSearchCV"]


_PRIORS = ("prior", "prior_tr", "prior_te")


class _PriorEstimator(SetsEstimator):
    """Takes a classifier's place after its preprocessing, and only infers the priors."""

    _n_sets, cv = 2, 5

    def __init__(self, prior_tr: Any, prior_te: Any, reader: Any, random_state: int) -> None:
        self.prior_tr, self.prior_te = prior_tr, prior_te
        self.reader, self.random_state = reader, random_state

    def _fit(self, inputs: FitInput, _: int) -> None:
        stated = self.prior_tr, self.prior_te
        inferred = estimate_for_scoring(inputs, *stated, self.reader, self.random_state)
        self._note(inferred.findings)
        self.priors_ = inferred.priors


def _settled(
    estimator: Any, stated: Any, X: Table, y: Any, params: dict[str, Any], seed: int
) -> Priors:
    """Return the `stated` priors or else the estimator's, with the open ones estimated."""
    steps, last = unwrap(estimator)
    if stated is None:
        a = getattr(last, "prior_tr", getattr(last, "prior", "auto"))
        has_target = read_labels(y, len(y)).rows.has_target
        stated = a, getattr(last, "prior_te", "auto") if has_target else a
    elif not isinstance(stated, tuple | list | np.ndarray) or len(stated) != 2:
        raise ValueError(f"scoring_priors must be None or (prior_tr, prior_te), but is {stated!r}.")
    a, b = stated
    check_prior("prior_tr", a, auto=True)
    check_prior("prior_te", b, auto=True)
    if not (is_open(a) or is_open(b)):
        return Priors(float(a), float(b))
    wrapped = last._wrapped() if isinstance(last, SetsEstimator) else None
    parts = *map(clone, steps), _PriorEstimator(a, b, wrapped, seed)
    with config_context(enable_metadata_routing=False):
        pipe = Pipeline([(f"step{i}", part) for i, part in enumerate(parts)])
        return pipe.fit(X, y, **by_row(estimator, params))[-1].priors_


def _folds(X: Table, y: Any, rows: Named[Array], groups: Any, n_folds: int, seed: int) -> Any:
    """Return shuffled folds, stratified by set, that keep groups and copies of a row together."""
    for name, found in rows.items():
        if len(found) < n_folds:
            raise ValueError(
                f"{name} has {len(found)} rows, too few for cv={n_folds} folds. Lower cv, or "
                "collect more rows."
            )
    tables = read_fit_input(X, y, (), need_target=False).given
    together = find_groups(
        tables, check_groups(groups, rows), all(map(is_plain, tables)), trusts_P=False
    )
    if together is None:
        return model_selection.StratifiedKFold(n_folds, shuffle=True, random_state=seed)
    samples = together.map(lambda found: Sample(None, np.ones(len(found)), found))
    order, masks = np.concatenate(list(rows)), Folds.split(Sets(samples, seed), n_folds).masks
    return [(order[mask], order[~mask]) for mask in np.hstack(list(masks))]


def _splitter(cv: Any, X: Table, y: Any, rows: Named[Array], groups: Any, seed: int) -> Any:
    """Return the search's splitter, once it is known to give every fold rows of every set."""
    if cv is None or isinstance(cv, Integral):
        check_count("cv", 5 if cv is None else cv, 2)
        cv = _folds(X, y, rows, groups, int(cv or 5), seed)
    splits = list(model_selection.check_cv(cv).split(X, y, groups))
    for sides in splits:
        for name, found in rows.items():
            if not all(np.isin(side, found).any() for side in sides):
                raise ValueError(
                    f"cv leaves one side of a split with no rows of {name}. Pass a smaller number "
                    "of folds, or a splitter that is stratified by set."
                )
    return splits


class _OnRowNumbers(BaseEstimator):
    """A candidate that is given row numbers, and looks up their rows, weights and groups itself.

    With routing off, scikit-learn gives groups to no estimator, and a step's weights to no scorer.
    """

    def __init__(self, estimator: Any, X: Table, params: dict[str, Any]) -> None:
        self.estimator, self.X, self.params = estimator, X, params

    def __sklearn_clone__(self) -> "_OnRowNumbers":
        return _OnRowNumbers(clone(self.estimator), self.X, self.params)

    def set_params(self, **params: Any) -> "_OnRowNumbers":
        self.estimator.set_params(**params)
        return self

    def _at(self, rows: Array) -> tuple[Table, dict[str, Any]]:
        return take(self.X, rows), params_of_rows(self.params, rows, self.X.shape[0])

    def fit(self, rows: Array, y: Any) -> "_OnRowNumbers":
        X, params = self._at(rows)
        self.estimator.fit(X, y, **params)
        return self

    def score(self, rows: Array, y: Any, *, scorer: Any) -> Any:
        X, params = self._at(rows)
        weights = by_row(self.estimator, params).get("sample_weight")
        if weights is None or "sample_weight" not in signature(scorer).parameters:
            return scorer(self.estimator, X, y)
        return scorer(self.estimator, X, y, sample_weight=weights)


def _cross_validate(search: Any, X: Table, y: Any, params: dict[str, Any]) -> dict[str, Any]:
    """Run the stock search with no refit. Return the parameters that a candidate's `fit` gets."""
    estimator, scoring, stock_fit = search.estimator, search.scoring, super(TakesSets, search).fit
    if not isinstance(unwrap(estimator)[1], SetsEstimator):
        params = {key: value for key, value in params.items() if key != "groups"}
    if is_routing_on() or not params:
        stock_fit(X, y, **params)
        return dict(process_routing(search, "fit", **params).estimator.fit) if params else {}
    params = to_steps(estimator, params)
    search.estimator = _OnRowNumbers(estimator, as_table(X, "X"), params)
    search.scoring = (
        {key: partial(_OnRowNumbers.score, scorer=scorer) for key, scorer in scoring.items()}
        if isinstance(scoring, dict)
        else partial(_OnRowNumbers.score, scorer=scoring)
    )
    stock_fit(np.arange(len(y)), y)
    search.scorer_ = scoring
    return params


def _is_infeasible(model: Any) -> bool:
    """Tell whether a fit has found that the data rule out one of its priors."""
    return any(finding.kind in _PRIORS for finding in getattr(unwrap(model)[1], "_findings_", ()))


def _refit(search: Any, X: Table, y: Any, params: dict[str, Any]) -> None:
    """Fit the best candidate whose priors are feasible, or the best of all if none is.

    Priors that are far off may cost so little accuracy that noise would let them win.
    """
    results, refit = search.cv_results_, search.refit
    metric = refit if search.multimetric_ else "score"
    if callable(refit):
        order = [refit(results)]
    elif f"rank_test_{metric}" in results:
        order = np.argsort(results[f"rank_test_{metric}"], kind="stable").tolist()
    else:
        raise ValueError(f"With several metrics, refit must name one of them, but is {refit!r}.")
    start, tried, best = time.perf_counter(), set(), None
    for index in order:
        model = clone(search.estimator).set_params(**clone(results["params"][index], safe=False))
        if (priors := repr([getattr(unwrap(model)[1], name, 0) for name in _PRIORS])) in tried:
            continue
        tried.add(priors)
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            model.fit(X, y, **params)
        if best is None or not _is_infeasible(model):
            best = index, model, said
        if not _is_infeasible(model):
            break
    assert best is not None
    search.best_index_, search.best_estimator_, said = best
    search.best_params_ = results["params"][search.best_index_]
    search.refit_time_ = time.perf_counter() - start
    if not callable(refit):
        search.best_score_ = results[f"mean_test_{metric}"][search.best_index_]
    if hasattr(search.best_estimator_, "feature_names_in_"):
        search.feature_names_in_ = search.best_estimator_.feature_names_in_
    for warning in said:
        warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)


class _FixedPriorSearch(TakesSets):
    """Runs the stock search with label-free scorers and shuffled, stratified folds."""

    estimator: Any
    scoring: Any
    scoring_priors: Any
    cv: Any
    refit: Any
    scorer_: Any

    @once_each()
    def _fit_stack(self, X: Table, y: Any, params: dict[str, Any]) -> None:
        rows, classes, _ = read_labels(y, 0 if y is None else len(y))
        if classes is None and not rows.has_target and needs_target(self.estimator):
            raise missing_set("U_te")
        # A grid has no random_state of its own, and is repeatable as scikit-learn's is.
        seed = draw_seed(getattr(self, "random_state", 0))
        groups = by_row(self.estimator, params).get("groups")
        draft = unfitted_copy(self)
        draft.cv, draft.refit = _splitter(self.cv, X, y, rows, groups, seed), False
        draft.scoring, priors = self._scorers(X, y, params, seed)
        with warnings.catch_warnings():
            # What the fits find is said once, of the chosen model.
            if self.refit:
                warnings.filterwarnings("ignore", f"(?!{CONTRADICTED})", AssumptionWarning)
            params = _cross_validate(draft, X, y, params)
        vars(draft).update(vars(unfitted_copy(self)))
        if self.refit:
            _refit(draft, X, y, params)
        self.__dict__ = draft.__dict__
        self.scoring_priors_ = None if priors is None else tuple(priors)

    def _scorers(
        self, X: Table, y: Any, params: dict[str, Any], seed: int
    ) -> tuple[Any, Priors | None]:
        """Return `scoring` with each metric's name replaced by its scorer, and the priors used."""
        scoring = "accuracy" if self.scoring is None else self.scoring
        single = isinstance(scoring, str) or callable(scoring)
        if isinstance(scoring, dict):
            wanted = scoring
        else:
            wanted = {"score": scoring} if single else {name: name for name in scoring}
        names = [metric for metric in wanted.values() if not callable(metric)]
        for name in names:
            check_option("scoring", name, METRICS)
        pairs = {metric.priors for metric in wanted.values() if isinstance(metric, Scorer)}
        if self.scoring_priors is not None and not (names or pairs):
            warn("scoring_priors is ignored, since scoring is your own. Leave one of them out.")
        elif self.scoring_priors is not None or (names and not pairs):
            pairs.add(_settled(self.estimator, self.scoring_priors, X, y, params, seed))
        if len(pairs) > 1:
            raise ValueError("scoring and scoring_priors state different priors. Use one pair.")
        if not names:
            return scoring, next(iter(pairs), None)
        priors = pairs.pop()
        scorers = {
            key: metric if callable(metric) else Scorer(metric, priors, not holds_set_names(y))
            for key, metric in wanted.items()
        }
        return scorers["score"] if single else scorers, priors

    def _score_stack(self, X: Table, y: Any, params: dict[str, Any]) -> float:
        check_is_fitted(self)
        scorer = self.scorer_.get(self.refit) if isinstance(self.scorer_, dict) else self.scorer_
        if not (isinstance(scorer, Scorer) and self.refit):
            return super(TakesSets, self).score(X, y, **params)  # type: ignore[misc]
        if describes_sets(X, y, ()):
            return scorer(self, X, y, **params)
        if scorer.reads_labels:
            warn_of_two_labels()
        return scorer.on_true_labels(self, X, y, **params)


@document
class GridSearchCV(_FixedPriorSearch, model_selection.GridSearchCV):
    """A :class:`sklearn.model_selection.GridSearchCV` that needs no labels.

    `fit` and `score` take ``(P, U_tr, U_te)``. Every candidate is scored under the same priors, so
    the grid may include the priors themselves. That finds a good classifier; it does not estimate
    them. A candidate whose refit finds its priors infeasible gives way to the next best. The
    parameters not listed here are scikit-learn's.

    Parameters
    ----------
    estimator : estimator
        A classifier of this package, or a pipeline that ends in one.
    param_grid : dict or list of dict
        The values to try.
    {search}

    {search_attributes}

    Examples
    --------
    >>> from apu_sklearn import PURRClassifier
    >>> from apu_sklearn.datasets import make_positive_shift
    >>> from apu_sklearn.model_selection import GridSearchCV
    >>> task = make_positive_shift(300, random_state=0)
    >>> clf = PURRClassifier(prior_tr=0.5, prior_te=0.5, kernel="linear", random_state=0)
    >>> search = GridSearchCV(clf, {"alpha": [1e-3, 1e-2], "prior_te": [0.4, 0.6]})
    >>> search.fit(task.P, task.U_tr, task.U_te).scoring_priors_
    (0.5, 0.5)
    """

    def __init__(
        self,
        estimator: Any,
        param_grid: Any,
        *,
        scoring: Any = None,
        scoring_priors: tuple[Any, Any] | None = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: float | str = "raise",
        return_train_score: bool = False,
    ) -> None:
        super().__init__(
            estimator,
            param_grid,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.scoring_priors = scoring_priors


@document
class RandomizedSearchCV(_FixedPriorSearch, model_selection.RandomizedSearchCV):
    """A :class:`sklearn.model_selection.RandomizedSearchCV` that needs no labels.

    It scores as :class:`GridSearchCV` does. The parameters not listed here are scikit-learn's.

    Parameters
    ----------
    estimator : estimator
        A classifier of this package, or a pipeline that ends in one.
    param_distributions : dict or list of dict
        The distributions or lists to draw from.
    {search}

    {search_attributes}

    Examples
    --------
    >>> from scipy.stats import loguniform
    >>> from apu_sklearn import PURRClassifier
    >>> from apu_sklearn.datasets import make_positive_shift
    >>> from apu_sklearn.model_selection import RandomizedSearchCV
    >>> task = make_positive_shift(300, random_state=0)
    >>> clf = PURRClassifier(prior_tr=0.5, prior_te=0.5, kernel="linear", random_state=0)
    >>> search = RandomizedSearchCV(clf, {"alpha": loguniform(1e-4, 1e-2)}, n_iter=3)
    >>> search.fit(task.P, task.U_tr, task.U_te).predict([[-2, 0]]).tolist()
    [1]
    """

    def __init__(
        self,
        estimator: Any,
        param_distributions: Any,
        *,
        n_iter: int = 10,
        scoring: Any = None,
        scoring_priors: tuple[Any, Any] | None = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: Any = None,
        error_score: float | str = "raise",
        return_train_score: bool = False,
    ) -> None:
        super().__init__(
            estimator,
            param_distributions,
            n_iter=n_iter,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            random_state=random_state,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.scoring_priors = scoring_priors

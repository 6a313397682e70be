"""scikit-learn's searches, scoring every candidate under one pair of priors."""

import copy
import warnings
from numbers import Integral
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn import config_context, get_config, model_selection
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from ._base.classifier import SetsClassifier
from ._base.estimator import SetsEstimator
from ._base.settling import settle_priors
from ._diagnosis.entry import encode
from ._estimates.contradictions import CONTRADICTED
from ._estimates.held_out import Priors
from ._estimates.predictions import (
    describes_sets,
    groups_to_last_step,
    needs_target,
    stated_priors,
    unwrap,
    warn_of_two_labels,
)
from ._estimates.scorer import METRICS, Scorer
from ._sets.arguments import read_fit_input
from ._sets.folds import Folds
from ._sets.groups import check_groups, find_groups
from ._sets.numeric import is_plain
from ._sets.sets import Sample, Sets
from ._sets.stacking import holds_set_names, missing_set, read_labels, set_names
from ._utils.checks import check_count, check_option, check_prior, draw_seed, is_auto
from ._utils.docstrings import document
from ._utils.findings import warn_of
from ._utils.named import Named
from ._utils.threads import one_thread_if_small
from ._utils.typing import Array, Table
from ._utils.warnings import once_each, warn
from .exceptions import AssumptionWarning
from .pipeline import TakesSets, stacked_with_labels

__all__ = ["GridSearchCV", "RandomizedSearchCV"]


def _base_priors(estimator: Any, X: Table, y: Any, by_row: dict[str, Any], seed: int) -> Priors:
    """Return the estimator's stated priors, estimating those it leaves open."""
    steps, last = unwrap(estimator)
    a = getattr(last, "prior_tr", getattr(last, "prior", "auto"))
    has_target = holds_set_names(y) and bool((set_names(y) == "U_te").any())
    b = getattr(last, "prior_te", "auto") if has_target else a
    check_prior("prior_tr", a, auto=True)
    check_prior("prior_te", b, auto=True)
    if not (is_auto(a) or is_auto(b)):
        return Priors(float(a), float(b))
    for step in steps:
        X = clone(step).fit_transform(X, y)
    inputs = read_fit_input(
        X, y, (), by_row.get("sample_weight"), groups=by_row.get("groups"), need_target=False
    )
    wrapped = last._wrapped() if isinstance(last, SetsEstimator) else None
    n_sets = len(inputs.tables.names)
    if wrapped is None:
        _, inputs, sets, findings = encode(inputs, seed, n_sets)
    else:
        sets, findings = inputs.sets(seed, n_sets), []
    settled = settle_priors(inputs, sets, a, b, wrapped)
    warn_of([*findings, *settled.findings])
    return settled.priors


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


def _run(search: Any, X: Table, y: Any, params: dict[str, Any]) -> None:
    """Run the stock search, which passes `groups` on to a classifier only if routing is on."""
    estimator = search.estimator
    if not isinstance(unwrap(estimator)[1], SetsEstimator):
        params = {key: value for key, value in params.items() if key != "groups"}
    params = groups_to_last_step(estimator, params)
    if "groups" not in params or get_config()["enable_metadata_routing"]:
        TakesSets.fit(search, X, y, **params)
        return
    with config_context(enable_metadata_routing=True):
        search.estimator = clone(estimator).set_fit_request(sample_weight=True)
        TakesSets.fit(search, X, y, **params)


def _rescore_best(search: Any, X: Table, y: Any, params: dict[str, Any]) -> None:
    """Score the best candidate on one split in this process, so that its scorers can warn."""
    grid = {name: [value] for name, value in search.best_params_.items()}
    again = GridSearchCV(
        search.estimator,
        grid,
        scoring=search.scoring,
        refit=False,
        cv=search.cv[:1],
        error_score=search.error_score,
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", f"(?!{CONTRADICTED})")
        _run(again, X, y, params)


class _FixedPriorSearch(TakesSets):
    """Runs the stock search with label-free scorers and shuffled, stratified folds."""

    estimator: Any
    scoring: Any
    scoring_priors: Any
    cv: Any
    refit: Any
    n_jobs: int | None
    scorer_: Any

    @one_thread_if_small
    def fit(self, X: Table, y: Any = None, *U_te: Table, **params: Any) -> Any:
        with once_each():
            return self._fit(*stacked_with_labels(X, y, U_te, params))

    def _fit(self, X: Table, y: Any, params: dict[str, Any]) -> Any:
        rows, classes, _ = read_labels(y, 0 if y is None else len(y))
        if classes is None and not rows.has_target and needs_target(self.estimator):
            raise missing_set("U_te")
        # A grid has no random_state of its own, and is repeatable as scikit-learn's is.
        seed = draw_seed(getattr(self, "random_state", 0))
        by_row = {key.split("__")[-1]: value for key, value in params.items()}
        draft = copy.copy(self)
        draft.cv = _splitter(self.cv, X, y, rows, by_row.get("groups"), seed)
        draft.scoring, priors = self._scorers(X, y, by_row, seed)
        # Other processes would each print their own warnings, so only the best model's is shown.
        is_parallel = effective_n_jobs(self.n_jobs) > 1 and bool(self.refit)
        with warnings.catch_warnings():
            if is_parallel:
                warnings.simplefilter("ignore", AssumptionWarning)
            _run(draft, X, y, params)
        if is_parallel and priors is not None:
            _rescore_best(draft, X, y, params)
        best = unwrap(getattr(draft, "best_estimator_", None))[1]
        if isinstance(best, SetsClassifier):
            best._priors_changed = False
            if is_parallel:
                warn_of(best._findings_)
        vars(self).update(vars(draft), estimator=self.estimator, scoring=self.scoring, cv=self.cv)
        self.scoring_priors_ = None if priors is None else tuple(priors)
        return self

    fit.__doc__ = TakesSets.fit.__doc__

    def _scorers(
        self, X: Table, y: Any, by_row: dict[str, Any], seed: int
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
        elif self.scoring_priors is not None:
            if np.shape(self.scoring_priors) != (2,):
                raise ValueError(
                    f"scoring_priors must be None or (prior_tr, prior_te), but is "
                    f"{self.scoring_priors!r}."
                )
            pairs.add(stated_priors(*self.scoring_priors))
        if len(pairs) > 1:
            raise ValueError("scoring and scoring_priors state different priors. Use one pair.")
        if not names:
            return scoring, next(iter(pairs), None)
        priors = pairs.pop() if pairs else _base_priors(self.estimator, X, y, by_row, seed)
        scorers = {
            key: metric if callable(metric) else Scorer(metric, priors, not holds_set_names(y))
            for key, metric in wanted.items()
        }
        return scorers["score"] if single else scorers, priors

    def score(self, X: Table, y: Any = None, *U_te: Table, **params: Any) -> float:
        check_is_fitted(self)
        scorer = self.scorer_.get(self.refit) if isinstance(self.scorer_, dict) else self.scorer_
        if isinstance(scorer, Scorer) and not describes_sets(X, y, U_te):
            if scorer.reads_labels:
                warn_of_two_labels()
            return scorer.on_true_labels(self, X, y, **params)
        return super().score(X, y, *U_te, **params)

    score.__doc__ = TakesSets.score.__doc__


@document
class GridSearchCV(_FixedPriorSearch, model_selection.GridSearchCV):
    """A :class:`sklearn.model_selection.GridSearchCV` that needs no labels.

    `fit` and `score` take ``(P, U_tr, U_te)``. Every candidate is scored under the same priors, so
    the grid may include the priors themselves. That finds a good classifier; it does not estimate
    them. The parameters not listed here are scikit-learn's.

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
        scoring_priors: tuple[float, float] | None = None,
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
        scoring_priors: tuple[float, float] | None = None,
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

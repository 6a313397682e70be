"""What the estimators of sets share: one way into `fit`."""

from typing import Any, ClassVar, TypeVar

from sklearn.utils.metadata_routing import UNUSED

from .._diagnosis.checks.sizes import check_sizes
from .._diagnosis.checks.source import check_label_order
from .._learning.wrapped import naming_bad_input
from .._models.fitted import DecisionFunction
from .._sets.arguments import FitInput, read_fit_input
from .._sets.columns import record_columns
from .._sets.numeric import check_matrix
from .._sets.sets import Sets
from .._utils.checks import draw_seed, is_open
from .._utils.docstrings import document
from .._utils.drafts import unfitted_copy
from .._utils.findings import warn_of
from .._utils.named import Named
from .._utils.threads import one_thread_if_small
from .._utils.typing import Array, Table
from .callers import check_callers, names_from_pipeline
from .constraints import check_effort, check_params
from .rows import RowsEstimator
from .settling import Settled, settle_priors

Self = TypeVar("Self", bound="SetsEstimator")


class SetsEstimator(RowsEstimator):
    """Validates a call to `fit`, and leaves the computing to `_fit`."""

    #: How many sets the estimator learns from.
    _n_sets: ClassVar[int] = 3
    # Groups that were passed are never meant to be ignored. Labels travel in the set names.
    __metadata_request__fit: ClassVar[dict[str, Any]] = {
        "groups": True,
        "y_tr": UNUSED,
        "y_te": UNUSED,
    }
    cv: Any
    random_state: Any
    _score_: DecisionFunction

    @document
    @one_thread_if_small
    def fit(
        self: Self,
        X: Table,
        y: Any,
        *U_te: Table,
        sample_weight: Any = None,
        groups: Any = None,
        y_tr: Any = None,
        y_te: Any = None,
    ) -> Self:
        """Fit to the sets, passed one by one or as the ``(X, y)`` that `stack` returns.

        That is ``fit(P, U_tr, U_te, /)``, or ``fit(P, U, /)`` for the estimators of two sets.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame
            P, or the stacked rows of all the sets.
        y : array, sparse matrix or DataFrame
            U_tr, or the set name of each stacked row. Two ordinary labels mean PU data with no
            shift: the greater label marks P, and the other rows serve as both unlabeled sets.
        *U_te : array, sparse matrix or DataFrame
            U_te, by position only. The estimators of two sets go without.
        sample_weight : array-like of shape (n_rows,), default=None
            One weight for each row, in stack order. It is normalised within each set.
        {groups}
        {labels}

        Returns
        -------
        self : object
            The fitted estimator. If the fit fails, the estimator stays as it was.
        """
        check_params(params := self.get_params(deep=False))
        priors = (value for name, value in params.items() if name.startswith("prior"))
        check_callers(X, y, U_te, has_open_priors=any(map(is_open, priors)))
        wrapped = self._wrapped()
        inputs = read_fit_input(
            X,
            y,
            U_te,
            sample_weight,
            groups=groups,
            y_tr=y_tr,
            y_te=y_te,
            need_target=self._n_sets == 3,
        )
        if inputs.column_names is None and (names := names_from_pipeline(self)):
            inputs = inputs._replace(origins=names)
        draft = unfitted_copy(self)
        # During the fit, cv is a number, and the rows carry any splitter's folds.
        inputs, draft.cv = inputs.split_by(self.cv)
        with naming_bad_input(wrapped, inputs.tables):
            draft._fit_input(inputs, draw_seed(self.random_state))
        draft.cv = self.cv
        warn_of(draft._findings_)
        self.__dict__ = draft.__dict__
        return self

    def _fit_input(self, inputs: FitInput, seed: int) -> None:
        record_columns(self, inputs.template)
        self._findings_ = []
        check_effort(self.get_params(deep=False), inputs)
        self._note(check_label_order(inputs.classes))
        self._fit(inputs, seed)

    def _fit(self, inputs: FitInput, seed: int) -> None:
        """Set `_score_` and the public fitted attributes."""
        raise NotImplementedError

    def _settle(self, inputs: FitInput, sets: Sets, prior_tr: Any, prior_te: Any) -> Settled:
        """Settle the priors, with this estimator's own folds and threads."""
        n_jobs = getattr(self, "n_jobs", None)
        return settle_priors(inputs, sets, prior_tr, prior_te, self._wrapped(), self.cv, n_jobs)

    def _wrapped(self) -> Any:
        """Return the user's classifier, if there is one. It gets rows as the user gave them."""
        return None

    def _read_sets(self, inputs: FitInput, seed: int) -> tuple[FitInput, Sets]:
        """Return the input as numbers, unless a wrapped classifier takes it, and its sets."""
        inputs = inputs.numeric() if self._wrapped() is None else inputs
        sets = inputs.sets(seed, self._n_sets)
        self._note(check_sizes(sets))
        return inputs, sets

    def _prepare_new(self, table: Table) -> Table:
        """Return new rows in the form that `_score_` takes."""
        return check_matrix(table, "X") if self._wrapped() is None else table

    @one_thread_if_small
    def _scores(self, X: Table) -> Array:
        rows = self._new_rows(X)
        with naming_bad_input(self._wrapped(), Named(X=rows)):
            return self._score_(rows)

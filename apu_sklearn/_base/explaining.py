"""Reasons for the classifiers that take raw tables."""

from .._explain.reasons import Explainer
from .._explain.usual import Usual
from .._linear.fitted import DecisionFunction
from .._utils.checks import check_count
from .._utils.compute import one_thread_if_small
from .._utils.types import Array, Table
from .._validation.tables import as_frame, backend_of, index_of
from ..preprocessing._encoder import TableEncoder, steps_of
from .estimator import RowsEstimator


class ExplainingMixin(RowsEstimator):
    """Adds `explain` to a classifier whose `_score_` gives the log-odds of encoded rows."""

    encoder_: TableEncoder
    _score_: DecisionFunction
    _usual_: Usual

    def _explain(self, X: Table, n: int) -> tuple[Table, dict[str, Array]]:
        """Return the checked table, and the lines of `explain`."""
        table, steps = self._checked(X), steps_of(self.encoder_)
        columns, explainer = steps.read(table, "X"), Explainer(steps, self._score_, self._usual_)
        return table, explainer.explain(steps.encode(table, "X", columns), columns, n)

    @one_thread_if_small
    def explain(self, X: Table, n: int = 3) -> Table:
        """Return for each row the columns that most raise its chance, the strongest first.

        Parameters
        ----------
        X : DataFrame, array, sparse matrix or list of str
            Rows with the columns that `fit` saw.
        n : int, default=3
            How many columns for each row.

        Returns
        -------
        reasons : DataFrame or dict of ndarray
            In X's library and under its index, if X is a frame, with n lines for each `row`, its
            position in X. A line has the `column`, its `value` and what is `usual` in words: a
            range, or how rare a category or a gap is. The `effect` is what the value adds to the
            log-odds, against the most common one. For text, the value is the words that count
            most. An effect describes the model, and is no cause.
        """
        check_count("n", n, 1)
        table, lines = self._explain(X, n)
        index = index_of(table)
        labels = None if index is None else (index.to_numpy()[lines["row"]], index.names)
        return as_frame(lines, backend_of(table), labels)

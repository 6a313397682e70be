"""Documentation that several public names share, written once."""

import inspect
import re
import textwrap
from typing import TypeVar

T = TypeVar("T")

_PARTS = {
    "prior_tr": """
        prior_tr : float, (float, float) or "auto", default="auto"
            The share of positives in U_tr, or 0 if it holds confirmed negatives only. ``"auto"``
            estimates it, as :func:`~apu_sklearn.priors.estimate_priors` does, and ``(low, high)``
            estimates it within that range.
        """,
    "prior_te": """
        prior_te : float, (float, float) or "auto", default="auto"
            The share of positives in U_te: a number, a range, or left to be estimated.
        """,
    "prior": """
        prior : float, (float, float) or "auto", default="auto"
            The share of positives in U: a number, a range, or left to be estimated.
        """,
    "stated_priors": """
        prior_tr, prior_te : float
            The shares of positives in U_tr and in U_te.
        """,
    "priors_or_labels": """
        prior_tr, prior_te : float, default=None
            The shares of positives in U_tr and in U_te. They are needed unless labels are given.
        """,
    "model": """
        kernel : str or callable, default="auto"
            ``"linear"``, ``"rbf"``, ``"graph"``, another name that
            :func:`~sklearn.metrics.pairwise.pairwise_kernels` knows, or a function of two
            matrices or of two rows. ``"graph"`` smooths RBF features over the training rows'
            nearest neighbours, and keeps up to 20,000 of those rows. ``"auto"`` chooses among
            linear, RBF and graph models on held-out risk (PUc among the first two), and tries
            text-like data on its leading singular vectors.
        alpha : float or "auto", default="auto"
            The penalty in ``risk + (alpha/2)·‖w‖²``. The features are centred and scaled to a
            total variance of 1, so 1e-6 to 1e-2 suits most data. ``"auto"`` tries several.
        gamma : float or "auto", default="auto"
            The coefficient of a kernel that has one. A number acts on your columns as they are,
            and makes ``kernel="auto"`` mean ``"rbf"``. ``"auto"`` brings the columns to common
            units or ranks, and chooses a width on held-out risk.
        n_components : int or "auto", default="auto"
            The number of training rows that a kernel model keeps as landmarks; with no more rows
            than this, it is exact. ``"auto"`` is 1,000, or 400 for the graph and 300 for PUc.
        """,
    "risk": """
        loss : {"sigmoid", "logistic", "squared"}, default="sigmoid"
            ``1/(1 + exp(z))``, ``log(1 + exp(−z))`` or ``(1 − z)²/4``.
        correction : {"abs", "nn", "none"}, default="abs"
            What is done to a term that cannot truly be negative: ``|v|``, ``max(v, 0)`` or nothing.
        """,
    "references": """
        References
        ----------
        .. [1] Z. Hammoudeh and D. Lowd, "Learning from Positive and Unlabeled Data with Arbitrary
           Positive Shift", NeurIPS 2020.
        """,
    "symbols": """
        Here a and b are `prior_tr` and `prior_te`, and c is the `correction`. For scores g and the
        `loss` l, ``S+`` is the mean of l(g) over a set S, and ``S-`` is the mean of l(−g).
        """,
    "rho": """
        rho : float, default=0.5
            From 0, which takes P for the target's positives, to 1, which ignores P as wUU does.
        """,
    "weighter": """
        weighter : SurrogateNegativeWeighter, default=None
            Step 1. It is cloned, takes this classifier's prior and seed unless it has its own, and
            is refitted inside each fold. Wrap a fitted one in
            :class:`~sklearn.frozen.FrozenEstimator` to use it as it is.
        """,
    "cv": """
        cv : int, splitter or list of splits, default=5
            The folds behind the choices made on held-out rows. A number gives shuffled ones. Splits
            are of the stacked rows, and must test each once. Groups and copies stay together.
        """,
    "calibration": """
        calibration : "auto" or None, default="auto"
            ``"auto"`` fits a slope and an offset to held-out scores, with no labels, so that
            `predict_proba` gives probabilities. None leaves the scores as they are.
        """,
    "solver": """
        max_iter : int, default=500
            The most L-BFGS steps in one minimisation.
        tol : float, default=1e-4
            Stop after three steps that each lower the objective by less than this share of it.
            Fits inside cross-validation use ten times this.
        """,
    "n_jobs": """
        n_jobs : int, default=None
            The number of threads that fit candidates or folds side by side. With more than one,
            each gets a single BLAS and OpenMP thread.
        """,
    "random_state": """
        random_state : int, RandomState or None, default=None
            The seed of all random choices. Equal seeds give equal results.
        """,
    "verbose": """
        verbose : int, default=0
            Above 0, print progress.
        """,
    "prior_attributes": """
        prior_tr_, prior_te_ : float
            The priors used: stated, estimated, or taken from labels that contradict those.
        prior_tr_interval_, prior_te_interval_ : tuple of float
            The ``(low, high)`` that the data leaves possible for each.
        """,
    "findings": """
        findings_ : list
            All that the checks found. Each has a `kind`, a `message`, the `columns` that it is
            about, and what it `affects`: a tuple of ``"ranking"``, ``"counts"`` or both.
        """,
    "model_attributes": """
        kernel_ : str or callable
            The kernel used.
        alpha_ : float
            The penalty used.
        gamma_ : float or None
            The kernel's coefficient. One that was chosen is shown in the units of your columns,
            which is only a guide if those differ in scale.
        coef_ : ndarray of shape (1, n_features)
            Linear models only: ``decision_function(X)`` is ``X @ coef_.T + intercept_``.
        intercept_ : ndarray of shape (1,)
            Linear models only.
        """,
    "fit_attributes": """
        risk_ : float
            The final training risk, before calibration, with no penalty and no smoothing. A model
            chosen by cross-validation is an average of fold models, and this is the mean over
            the folds at `alpha_`.
        risk_trace_ : ndarray of shape (n_steps + 1,)
            That risk at the start and after each step. On kernel features that overflow
            ``working_memory``, all but the last few steps see only a sample of the rows.
        n_iter_ : int
            The number of steps.
        """,
    "input_attributes": """
        classes_ : ndarray of shape (2,)
            ``[0, 1]``, or the two labels of `y` if it held ordinary labels.
        n_features_in_ : int
            The number of columns.
        feature_names_in_ : ndarray of str
            Their names, if they had any.
        """,
    "sets": """
        P, U_tr, U_te : array, sparse matrix or DataFrame
            Source positives, unlabeled source rows and unlabeled target rows.
        """,
    "raw_sets": """
        P, U_tr, U_te : DataFrame, array, sparse matrix or list of str
            Source positives, unlabeled source rows and unlabeled target rows, as they come:
            :class:`~apu_sklearn.preprocessing.TableEncoder` is applied to them.
        """,
    "groups": """
        groups : array-like of shape (n_samples,), default=None
            A value for each row of every set, in stack order. Rows that share one, such as a
            customer's, stay in one fold and count once in every variance. Exact copies of a row
            are treated so without being asked.
        """,
    "labels": """
        y_tr, y_te : array-like of shape (n_samples of U_tr,) and (n_samples of U_te,), default=None
            The true class of some rows: 1, 0, or -1, NaN or None where it is unknown. They say
            what share is positive only if the rows were picked at random; for verdicts on a queue,
            see `ReviewClassifier`.
        """,
    "held_out_sets": """
        estimator : fitted classifier
            Any binary classifier or pipeline for the target domain.
        P, U_tr, U_te : array, sparse matrix, DataFrame or list of str
            Rows of each set **that the model was not fitted on**. On its own training rows a
            model looks better than it is.
        """,
    "negative_weights": """
        weights : array-like of shape (n_samples of U_tr,)
            The probability that each row of U_tr is negative.
        """,
    "risk_returns": """
        Returns
        -------
        value : float
            The risk.
        gradient : ndarray
            Its derivative in each score, with the sets in the order of the arguments.
        """,
    "task_returns": """
        Returns
        -------
        task : Bunch
            The sets `P`, `U_tr` and `U_te`; more target rows, `X_test`; the true 0/1 labels
            `y_tr`, `y_te` and `y_test`, for scoring only; and `prior_tr` and `prior_te`.
        """,
    "search": """
        scoring : str, callable, list or dict, default=None
            Names are the metrics of :func:`~apu_sklearn.metrics.make_apu_scorer`, and None is
            ``"accuracy"``. A callable is used as it is.
        scoring_priors : tuple of two priors, default=None
            The `prior_tr` and `prior_te` to score under; by default, those of `estimator`. One that
            is ``"auto"`` or a range is estimated once, after a pipeline's preprocessing.
        cv : int or splitter, default=None
            A number of folds, 5 by default, which are shuffled and stratified by set.
        error_score : "raise" or float, default="raise"
            With NaN, a search whose scores all fail would silently pick its first candidate.
        """,
    "search_attributes": """
        Attributes
        ----------
        scoring_priors_ : (float, float) or None
            The priors that every candidate was scored under; None if `scoring` is a callable of
            your own. The other attributes are scikit-learn's.
        """,
    "curve": """
        Parameters
        ----------
        x, y : ndarray
            The curve, clipped into [0, 1].
        low, high : ndarray
            A band around y that holds each threshold's 95% intervals for both axes.
        label : str
            The curve's name in the legend.
        """,
    "display_returns": """
        Returns
        -------
        display : object
            What was computed, with `ax_` and `figure_`.
        """,
    "plot_example": """
        >>> from apu_sklearn import PURRClassifier, datasets, plotting
        >>> task = datasets.make_positive_shift(300, random_state=0)
        >>> sets, priors = (task.P, task.U_tr, task.U_te), {"prior_tr": 0.5, "prior_te": 0.5}
        >>> clf = PURRClassifier(kernel="linear", random_state=0, **priors).fit(*sets)
        """,
    "held_out_example": """
        >>> new = datasets.make_positive_shift(300, random_state=1)
        >>> held_out = new.P, new.U_tr, new.U_te
        """,
    "ax": """
        ax : matplotlib Axes, default=None
            Where to draw. By default, a new figure.
        """,
    "display_attributes": """
        ax_ : matplotlib Axes
            The axes drawn on.
        figure_ : matplotlib Figure
            Their figure.
        """,
}


def document(documented: T) -> T:
    """Replace each line ``{name}`` of a docstring by the shared text of that name."""
    if documented.__doc__:
        documented.__doc__ = re.sub(
            r"^\{(\w+)\}$",
            lambda match: textwrap.dedent(_PARTS[match[1]]).strip(),
            inspect.cleandoc(documented.__doc__),
            flags=re.MULTILINE,
        )
    return documented

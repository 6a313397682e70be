"""The package's own category of warning."""

__all__ = ["AssumptionWarning"]


class AssumptionWarning(UserWarning):
    """The data contradicts the method or the stated priors, so the result may be wrong.

    Examples
    --------
    To stop a scheduled job rather than let it go on:

    >>> import warnings
    >>> from apu_sklearn.exceptions import AssumptionWarning
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", AssumptionWarning)
    """

"""Positive-unlabeled learning when the positives drift, for scikit-learn."""

from . import (
    _legacy,
    datasets,
    diagnostics,
    exceptions,
    metrics,
    model_selection,
    pipeline,
    plotting,
    preprocessing,
    priors,
    risks,
)
from ._apu import PU2aPNUClassifier, PU2wUUClassifier, PURRClassifier
from ._blend.classifier import AutoAPUClassifier
from ._estimates.rates import Estimate
from ._plug_in import PlugInClassifier
from ._pu import PUClassifier, PUSBClassifier
from ._puc import PUcClassifier
from ._review.classifier import ReviewClassifier
from ._review.replay import replay
from ._review.report.front import Report
from ._sets import stack
from ._utils.findings import Finding
from ._weighter import SurrogateNegativeWeighter

__version__ = "0.4.0"

_legacy.register()

__all__ = [
    "AutoAPUClassifier",
    "Estimate",
    "Finding",
    "PU2aPNUClassifier",
    "PU2wUUClassifier",
    "PUClassifier",
    "PURRClassifier",
    "PUSBClassifier",
    "PUcClassifier",
    "PlugInClassifier",
    "Report",
    "ReviewClassifier",
    "SurrogateNegativeWeighter",
    "datasets",
    "diagnostics",
    "exceptions",
    "metrics",
    "model_selection",
    "pipeline",
    "plotting",
    "preprocessing",
    "priors",
    "replay",
    "risks",
    "stack",
]

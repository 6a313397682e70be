"""Positive-unlabeled learning when the positives drift, for scikit-learn."""

from . import (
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
from ._baselines._plug_in import PlugInClassifier
from ._baselines._pu import PUClassifier, PUSBClassifier
from ._baselines._puc import PUcClassifier
from ._classifiers import PU2aPNUClassifier, PU2wUUClassifier, PURRClassifier
from ._compat.names import register as _register_saved_names
from ._ensemble.classifier import AutoAPUClassifier
from ._linear.held_out import Estimate
from ._review.classifier import ReviewClassifier
from ._review.replay import replay
from ._review.report.front import Report
from ._utils.findings import Finding
from ._validation.arguments import stack
from ._weighter import SurrogateNegativeWeighter

__version__ = "0.5.0"

_register_saved_names()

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

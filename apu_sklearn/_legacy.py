"""Opening what earlier releases saved: their class names, and their estimators' states.

A pickle names each class by its module. To move or rename a class that is saved, add its old name
to `SAVED_NAMES`. To change an estimator's state, add a function to `_migrations`.
"""

import sys
from types import ModuleType, SimpleNamespace

from . import _migrations
from ._blend.classifier import AutoAPUClassifier
from ._estimates.held_out import Priors
from ._estimates.rates import Estimate
from ._estimates.scorer import Scorer
from ._models import fitted
from ._review.classifier import ReviewClassifier
from ._review.model.detectors import Detectors
from ._review.model.kinds import Group
from ._review.model.laplace import Gaussian
from ._review.report.front import Report
from ._review.report.summary import BacktestResult, Kind, Period
from ._utils.saving import MIGRATIONS
from .preprocessing import TableEncoder

#: Each name that a release saved and that has since moved, with today's class. A record
#: whose fields have changed opens as a plain one, for its estimator's migration to read.
SAVED_NAMES: dict[str, type] = {
    # 0.1.0
    "_auto.AutoAPUClassifier": AutoAPUClassifier,
    "_estimates.Priors": Priors,
    "_models.Blend": fitted.Blend,
    "_models.Embedding": fitted.Embedding,
    "_models.FeatureMap": fitted.FeatureMap,
    "_models.LinearScore": fitted.LinearScore,
    "_models.LogRatio": fitted.LogRatio,
    "_models.PlugInOdds": fitted.PlugInOdds,
    "_models.TargetShare": fitted.TargetShare,
    "_models.WeightRule": fitted.WeightRule,
    "_rates.Estimate": Estimate,
    "_scorer.Scorer": Scorer,
    # 0.2.0 added no name that has moved. 0.3.0:
    "_explain.kinds.Group": Group,
    "_report.summary.Kind": Kind,
    "_report.summary.Period": Period,
    "_report.summary.Report": Report,
    "_report.summary.Trial": BacktestResult,
    "_review.backtest.Detectors": Detectors,
    "_review.belief.Belief": SimpleNamespace,
    "_review.belief.Rows": _migrations.SavedRows,
    "_review.ledger.Ledger": SimpleNamespace,
    "_review.likelihood.Gaussian": Gaussian,
    "_review_classifier.ReviewClassifier": ReviewClassifier,
    # 0.4.0
    "_review.model.chances.Parameters": _migrations.SavedParameters,
}


def _module(name: str) -> ModuleType:
    """Return a module of the package. One that no longer exists is made, and so are its parents."""
    if name not in sys.modules:
        _module(name.rpartition(".")[0])
        sys.modules[name] = ModuleType(name, "Holds names that an earlier release saved.")
    return sys.modules[name]


def register() -> None:
    """Let pickle find the old names, and the estimators their migrations."""
    for saved, today in SAVED_NAMES.items():
        module, _, name = f"{__package__}.{saved}".rpartition(".")
        setattr(_module(module), name, today)
    MIGRATIONS[:] = [
        (TableEncoder, 3, _migrations.table_encoder),
        (ReviewClassifier, 3, _migrations.review_classifier),
        (ReviewClassifier, 4, _migrations.review_record),
    ]

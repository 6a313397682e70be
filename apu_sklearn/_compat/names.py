"""Opening what earlier releases saved: their class names, and their estimators' states.

A pickle names each class by its module. To move or rename a class that is saved, add its old name
to `SAVED_NAMES`. To change an estimator's state, add a function to `migrations`.
"""

import sys
from types import ModuleType, SimpleNamespace
from typing import Any

from .._base.classifier import SetsClassifier
from .._baselines._plug_in import PlugInClassifier
from .._baselines._pu import PUClassifier, PUSBClassifier
from .._baselines._puc import PUcClassifier
from .._classifiers import PU2aPNUClassifier, PU2wUUClassifier, PURRClassifier
from .._ensemble.classifier import AutoAPUClassifier
from .._linear import fitted
from .._linear.held_out import Estimate, Priors
from .._review.classifier import ReviewClassifier
from .._review.model.detectors import Detectors
from .._review.model.kinds import Group
from .._review.model.laplace import Gaussian
from .._review.report.front import Report
from .._review.report.summary import BacktestResult, Kind, Period
from .._utils.saving import MIGRATIONS
from .._validation.arguments import stack
from .._weighter import WeightRule
from ..metrics._evaluate import Evaluation
from ..metrics._scorers import Scorer
from ..preprocessing import TableEncoder
from . import migrations

#: Each name that a release saved and that has since moved, with today's class. A record
#: whose fields have changed opens as a plain one, for its estimator's migration to read.
SAVED_NAMES: dict[str, Any] = {
    # 0.1.0
    "_apu.PU2aPNUClassifier": PU2aPNUClassifier,
    "_apu.PU2wUUClassifier": PU2wUUClassifier,
    "_apu.PURRClassifier": PURRClassifier,
    "_auto.AutoAPUClassifier": AutoAPUClassifier,
    "_estimates.Priors": Priors,
    "_models.Blend": fitted.Blend,
    "_models.Embedding": fitted.Embedding,
    "_models.FeatureMap": fitted.FeatureMap,
    "_models.LinearScore": fitted.LinearScore,
    "_models.LogRatio": fitted.LogRatio,
    "_models.PlugInOdds": fitted.PlugInOdds,
    "_models.TargetShare": fitted.TargetShare,
    "_models.WeightRule": WeightRule,
    "_plug_in.PlugInClassifier": PlugInClassifier,
    "_pu.PUClassifier": PUClassifier,
    "_pu.PUSBClassifier": PUSBClassifier,
    "_puc.PUcClassifier": PUcClassifier,
    "_rates.Estimate": Estimate,
    "_scorer.Scorer": Scorer,
    "_sets.stack": stack,
    "metrics.Evaluation": Evaluation,
    # 0.2.0
    "_blend.classifier.AutoAPUClassifier": AutoAPUClassifier,
    "_estimates.held_out.Priors": Priors,
    "_estimates.rates.Estimate": Estimate,
    "_estimates.scorer.Scorer": Scorer,
    "_models.fitted.Blend": fitted.Blend,
    "_models.fitted.Bounded": fitted.Bounded,
    "_models.fitted.Either": fitted.Either,
    "_models.fitted.Embedding": fitted.Embedding,
    "_models.fitted.FeatureMap": fitted.FeatureMap,
    "_models.fitted.LinearScore": fitted.LinearScore,
    "_models.fitted.LogRatio": fitted.LogRatio,
    "_models.fitted.PlugInOdds": fitted.PlugInOdds,
    "_models.fitted.TargetShare": fitted.TargetShare,
    "_models.fitted.Zero": fitted.Zero,
    "_models.fitted.Isolation": migrations.Isolation,
    "_models.fitted.WeightRule": WeightRule,
    "_sets.stacking.stack": stack,
    # 0.3.0
    "_explain.kinds.Group": Group,
    "_report.summary.Kind": Kind,
    "_report.summary.Period": Period,
    "_report.summary.Report": Report,
    "_report.summary.Trial": BacktestResult,
    "_review.backtest.Detectors": Detectors,
    "_review.belief.Belief": SimpleNamespace,
    "_review.belief.Rows": migrations.SavedRows,
    "_review.ledger.Ledger": SimpleNamespace,
    "_review.likelihood.Gaussian": Gaussian,
    "_review_classifier.ReviewClassifier": ReviewClassifier,
    # 0.4.0
    "_review.model.chances.Parameters": migrations.SavedParameters,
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
        module, _, name = f"apu_sklearn.{saved}".rpartition(".")
        setattr(_module(module), name, today)
    MIGRATIONS[:] = [
        (SetsClassifier, 4, migrations.sets_classifier),
        (AutoAPUClassifier, 3, migrations.blend),
        (AutoAPUClassifier, 4, migrations.blend_usual),
        (TableEncoder, 3, migrations.table_encoder),
        (TableEncoder, 4, migrations.earlier_steps),
        (ReviewClassifier, 3, migrations.review_classifier),
        (ReviewClassifier, 4, migrations.review_record),
    ]

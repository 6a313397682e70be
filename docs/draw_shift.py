"""Draw the README's picture."""

from pathlib import Path

import matplotlib.pyplot as plt

from apu_sklearn import PUClassifier, PURRClassifier
from apu_sklearn.datasets import make_positive_shift
from apu_sklearn.plotting import DecisionBoundaryDisplay

task = make_positive_shift((1000, 1000, 1000, 20_000), random_state=0)
sets, linear = (task.P, task.U_tr, task.U_te), {"kernel": "linear", "random_state": 0}
models = {
    "Ordinary PU learning": PUClassifier(prior=0.5, **linear).fit(*sets[:2]),
    "PURR": PURRClassifier(prior_tr=0.5, prior_te=0.5, **linear).fit(*sets),
}
figure, axes = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
for ax, (name, model) in zip(axes, models.items(), strict=True):
    DecisionBoundaryDisplay.from_estimator(model, *sets, ax=ax)
    ax.set_title(f"{name}: {1 - model.score(task.X_test, task.y_test):.0%} target error", pad=28)
figure.savefig(Path(__file__).with_name("shift.png"), dpi=90)

"""A label-free search over priors, beside the default model given the true ones."""

import warnings
from typing import Any

import numpy as np
from common import draw, error, names_in, parse, print_table, priors_of, sets_of
from sklearn.preprocessing import MaxAbsScaler
from tasks import sized

from apu_sklearn import PURRClassifier
from apu_sklearn.model_selection import GridSearchCV
from apu_sklearn.pipeline import Pipeline

TASKS = ("digits", "a9a", "phishing", "landsat", "forest-cover")


def search(task: Any, seed: int) -> list[float]:
    """Search both priors and alpha, and compare with the default model given the true priors."""
    priors, truth = sized([0.1, 0.3, 0.5, 0.7, 0.9], [0.5]), priors_of(task)
    alphas, n_jobs = sized([1e-3, 1e-4, 1e-5], [1e-3]), sized(2, 1)
    grid = {"clf__prior_tr": priors, "clf__prior_te": priors, "clf__alpha": alphas}
    # Each search takes 375 fits, so its model is smaller than the default.
    small = PURRClassifier(n_components=200, cv=3, random_state=seed)
    pipe = Pipeline([("scale", MaxAbsScaler()), ("clf", small)])
    models = [
        PURRClassifier(**truth, random_state=seed),
        GridSearchCV(pipe, grid, scoring_priors=tuple(truth.values()), n_jobs=n_jobs),
        GridSearchCV(pipe, grid, n_jobs=n_jobs),
    ]
    return [error(model.fit(*sets_of(task)), task) for model in models]


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    args = parse(__doc__, ["search"])
    rows = (
        [name, *np.mean([search(draw(name, seed), seed) for seed in args.seeds], axis=0)]
        for name in names_in(args, "numeric")
        if name in TASKS
    )
    print_table(
        "Search: error, %",
        ["task", "true priors", "search, scoring_priors true", "search, none"],
        rows,
    )

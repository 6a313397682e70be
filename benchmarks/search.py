"""Label-free searches over alpha and the priors, beside the same model given the true priors."""

import warnings
from typing import Any

import numpy as np
from common import draw, error, names_in, parse, print_table, priors_of, sets_of
from joblib import Memory, Parallel, delayed
from sklearn import model_selection
from sklearn.base import clone
from tasks import sized

from apu_sklearn import PURRClassifier, stack
from apu_sklearn.model_selection import GridSearchCV


def is_infeasible(model: Any) -> bool:
    """Tell whether the fit found that the data rule out a prior."""
    return any(finding.kind in ("prior_tr", "prior_te") for finding in model.findings_)


def search(name: str, seed: int) -> list[float]:
    """Return the three errors, and then 100 for each model whose priors are infeasible."""
    warnings.simplefilter("ignore", UserWarning)
    truth = priors_of(task := draw(name, seed))
    # Half, once and twice the true odds. Neither search is told which is which.
    factors = sized([0.5, 1, 2], [1])
    grid = {key: [f * p / (f * p + 1 - p) for f in factors] for key, p in truth.items()}
    grid["alpha"] = sized([1e-3, 1e-4], [1e-3])
    # Each search takes 55 fits, so its model is smaller than the default.
    small = PURRClassifier(kernel="rbf", n_components=200, cv=3, random_state=seed)
    folds = model_selection.StratifiedKFold(3, shuffle=True, random_state=seed)
    stock = model_selection.GridSearchCV(small, grid, cv=folds)
    models = [
        clone(small).set_params(**truth).fit(*sets_of(task)),
        GridSearchCV(small, grid, cv=folds).fit(*sets_of(task)).best_estimator_,
        stock.fit(*stack(*sets_of(task))).best_estimator_,
    ]
    return [error(model, task) for model in models] + [100.0 * is_infeasible(m) for m in models]


if __name__ == "__main__":
    args = parse(__doc__, ["search"])
    names, cached = names_in(args, "numeric"), Memory(args.cache, verbose=0).cache(search)
    rows = Parallel(args.jobs)(delayed(cached)(name, s) for name in names for s in args.seeds)
    means = np.reshape(rows, (len(names), len(args.seeds), -1)).mean(axis=1)
    found = dict(zip(names, means, strict=True))
    found["**mean**"] = np.mean(list(found.values()), axis=0)
    header = ["task", "true priors", "our search", "scikit-learn's"]
    print_table("Search: error, %", header, ([name, *row[:3]] for name, row in found.items()))
    print_table("Search: infeasible priors, %", header, [["**mean**", *found["**mean**"][3:]]])

"""How well the label-free tools do: the search, the priors, the intervals and the diagnostics."""

from typing import Any

import numpy as np
from common import error, load_tasks, mean_over_seeds, parser, print_table, priors_of, sets_of
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import MaxAbsScaler

from apu_sklearn import PURRClassifier
from apu_sklearn.diagnostics import check_assumptions
from apu_sklearn.metrics import evaluate
from apu_sklearn.model_selection import GridSearchCV
from apu_sklearn.pipeline import Pipeline
from apu_sklearn.priors import estimate_priors

SEARCH_TASKS = ("a9a", "phishing", "landsat", "forest-cover")
NEGATIVES_SHIFT = "spam-drift-ham-too"
DRAWS = 100


def search(task: Any, seed: int) -> list[float]:
    """Search both priors and alpha, and compare with the default model given the true priors."""
    priors, truth = [0.1, 0.3, 0.5, 0.7, 0.9], priors_of(task)
    grid = {"clf__prior_tr": priors, "clf__prior_te": priors, "clf__alpha": [1e-3, 1e-4, 1e-5]}
    # Each search takes 375 fits, so its model is smaller than the default.
    small = PURRClassifier(n_components=200, cv=3, random_state=seed)
    pipe = Pipeline([("scale", MaxAbsScaler()), ("clf", small)])
    models = [
        PURRClassifier(**truth, random_state=seed),
        GridSearchCV(pipe, grid, scoring_priors=tuple(truth.values()), n_jobs=2),
        GridSearchCV(pipe, grid, n_jobs=2),
    ]
    return [error(model.fit(*sets_of(task)), task) for model in models]


def priors(task: Any, seed: int) -> list[float]:
    """Measure the error of each estimated prior, and whether its interval holds the truth."""
    found = estimate_priors(*sets_of(task), random_state=seed)
    pairs = [(getattr(found, key), truth) for key, truth in priors_of(task).items()]
    return [abs(e.value - t) for e, t in pairs] + [e.low <= t <= e.high for e, t in pairs]


class _Recorded:
    """A classifier whose rows are its own scores, so that a draw needs no predictions."""

    classes_ = (0, 1)

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return X[:, 0]

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X[:, 0] > 0


def _coverage(model: Any, task: Any, rng: np.random.Generator, exact_counts: bool) -> np.ndarray:
    """Treat the task's rows as the population, and draw sets of 300, 700 and 700 from it."""
    source, test = (model.decision_function(X) for X in (task.P, task.X_test))
    target, negative = test[task.y_test == 1], test[task.y_test == 0]
    truths = np.mean((test > 0) != task.y_test), roc_auc_score(task.y_test, test)

    def draw(positive: np.ndarray, n: int, prior: float) -> np.ndarray:
        k = round(n * prior) if exact_counts else rng.binomial(n, prior)
        return np.r_[rng.choice(positive, k), rng.choice(negative, n - k)][:, None]

    covered = []
    for _ in range(DRAWS):
        sets = (
            draw(source, 300, 1),
            draw(source, 700, task.prior_tr),
            draw(target, 700, task.prior_te),
        )
        found = evaluate(_Recorded(), *sets, **priors_of(task))
        pairs = zip((found.error, found.roc_auc), truths, strict=True)
        covered.append([estimate.low <= truth <= estimate.high for estimate, truth in pairs])
    return 100 * np.mean(covered, axis=0)


def intervals(task: Any, seed: int) -> list[float]:
    """Measure how often the 95% intervals for error and AUC hold the truth."""
    model = PURRClassifier(**priors_of(task), kernel="rbf", alpha=1e-4, random_state=seed)
    model.fit(*sets_of(task))
    rng = np.random.default_rng(seed)
    return [*_coverage(model, task, rng, False), *_coverage(model, task, rng, True)]


def diagnostics(task: Any, seed: int) -> list[float]:
    """Run check_assumptions under the true priors."""
    found = check_assumptions(*sets_of(task), **priors_of(task), random_state=seed)
    return [not found.ok, found.positives_shifted]


# Each part's title, columns and digits.
TABLES = {
    priors: (
        "Estimated priors: mean absolute error, and share of intervals that hold the truth",
        ["prior_tr error", "prior_te error", "prior_tr covered", "prior_te covered"],
        3,
    ),
    intervals: (
        f"Coverage of {DRAWS} draws for each task and seed, %",
        ["error", "AUC", "error, exact class counts", "AUC, exact class counts"],
        1,
    ),
    diagnostics: ("Diagnostics: share of draws", ["not ok", "positives shifted"], 2),
    search: (
        "Search: target error, %",
        ["true priors", "search, scoring_priors true", "search, none"],
        1,
    ),
}


def main() -> None:
    """Run the chosen parts."""
    parts = {part.__name__: part for part in TABLES}
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    args = options.parse_args()
    for part in (parts[name] for name in args.parts):
        names = [name for name in load_tasks(args) if part is not search or name in SEARCH_TASKS]
        if not names:
            continue
        results = mean_over_seeds(part, args, names)
        if sound := [row for name, row in results.items() if name != NEGATIVES_SHIFT]:
            results[f"**mean, without {NEGATIVES_SHIFT}**"] = np.mean(sound, axis=0)
        title, header, digits = TABLES[part]
        print_table(title, ["task", *header], ([k, *row] for k, row in results.items()), digits)


if __name__ == "__main__":
    main()

"""How well the label-free tools do: the search, the priors, the intervals and the diagnostics."""

from collections.abc import Callable
from typing import Any

import numpy as np
from common import error, load_tasks, parser, print_table, priors_of, sets_of
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import MaxAbsScaler

from apu_sklearn import PURRClassifier
from apu_sklearn.diagnostics import check_assumptions
from apu_sklearn.metrics import evaluate
from apu_sklearn.model_selection import GridSearchCV
from apu_sklearn.pipeline import Pipeline
from apu_sklearn.priors import estimate_priors

Tasks = dict[str, Callable[..., Any]]
SEARCH_TASKS = ("a9a", "phishing", "landsat", "forest-cover")
NEGATIVES_SHIFT = "spam-drift-ham-too"
DRAWS = 100


def _with_mean(rows: list[list[Any]]) -> list[list[Any]]:
    return [*rows, ["**mean**", *np.mean([row[1:] for row in rows], axis=0)]]


def search(tasks: Tasks, seeds: list[int]) -> None:
    """Search both priors and alpha, and compare with the default model given the true priors."""
    priors = [0.1, 0.3, 0.5, 0.7, 0.9]
    grid = {"clf__prior_tr": priors, "clf__prior_te": priors, "clf__alpha": [1e-3, 1e-4, 1e-5]}
    rows = []
    for name in filter(tasks.__contains__, SEARCH_TASKS):
        errors = []
        for seed in seeds:
            task = tasks[name](seed=seed)
            truth = priors_of(task)
            pipe = Pipeline([("scale", MaxAbsScaler()), ("clf", PURRClassifier(random_state=seed))])
            models = [
                PURRClassifier(**truth, random_state=seed),
                GridSearchCV(pipe, grid, scoring_priors=tuple(truth.values()), n_jobs=2),
                GridSearchCV(pipe, grid, n_jobs=2),
            ]
            errors.append([error(model.fit(*sets_of(task)), task) for model in models])
        rows.append([name, *np.mean(errors, axis=0)])
    header = ["task", "true priors", "search, scoring_priors true", "search, none"]
    print_table("Search: target error, %", header, _with_mean(rows))


def priors(tasks: Tasks, seeds: list[int]) -> None:
    """Measure the error of each estimated prior, and how often its interval holds the truth."""
    rows = []
    for name in (name for name in tasks if name != NEGATIVES_SHIFT):
        results = []
        for seed in seeds:
            task = tasks[name](seed=seed)
            found = estimate_priors(*sets_of(task), random_state=seed)
            pairs = [(getattr(found, key), truth) for key, truth in priors_of(task).items()]
            results.append(
                [abs(e.value - t) for e, t in pairs] + [e.low <= t <= e.high for e, t in pairs]
            )
        rows.append([name, *np.mean(results, axis=0)])
    header = ["task", "prior_tr error", "prior_te error", "prior_tr covered", "prior_te covered"]
    print_table("Estimated priors: mean absolute error", header, _with_mean(rows), digits=3)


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


def intervals(tasks: Tasks, seeds: list[int]) -> None:
    """Measure how often the 95% intervals for error and AUC hold the truth."""
    rows = []
    for name in (name for name in tasks if name != NEGATIVES_SHIFT):
        results = []
        for seed in seeds:
            task, rng = tasks[name](seed=seed), np.random.default_rng(seed)
            model = PURRClassifier(**priors_of(task), kernel="rbf", alpha=1e-4, random_state=seed)
            model.fit(*sets_of(task))
            results.append(
                np.r_[_coverage(model, task, rng, False), _coverage(model, task, rng, True)]
            )
        rows.append([name, *np.mean(results, axis=0)])
    header = ["task", "error", "AUC", "error, exact class counts", "AUC, exact class counts"]
    print_table(f"Coverage of {DRAWS * len(seeds)} draws a task, %", header, _with_mean(rows))


def diagnostics(tasks: Tasks, seeds: list[int]) -> None:
    """Count the draws that check_assumptions flags under the true priors."""
    rows = []
    for name, draw in tasks.items():
        drawn = ((draw(seed=seed), seed) for seed in seeds)
        found = [check_assumptions(*sets_of(t), **priors_of(t), random_state=s) for t, s in drawn]
        rows.append([name, sum(not d.ok for d in found), sum(d.positives_shifted for d in found)])
    print_table(
        f"Diagnostics: draws out of {len(seeds)}", ["task", "not ok", "positives shifted"], rows
    )


def main() -> None:
    """Run the chosen parts."""
    parts = {part.__name__: part for part in (priors, intervals, diagnostics, search)}
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    args = options.parse_args()
    for name in args.parts:
        parts[name](load_tasks(args), args.seeds)


if __name__ == "__main__":
    main()

"""Check the working tree against a release: its saved models, its parameters and its programs.

    python .ci/release_check.py COMMIT [COMMIT ...]
    python .ci/release_check.py COMMIT --loop

The release is unpacked with `git archive`, and this script runs once more under it to save things.
`--loop` checks only the saved ReviewClassifiers and Reports, and does not refit them. It keeps them
in build/, so that its next run takes seconds.
"""

import argparse
import doctest
import html
import inspect
import os
import pickle
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

import apu_sklearn as apu

ROOT = Path(__file__).resolve().parents[1]
PRIORS = {"prior_tr": 0.5, "prior_te": 0.5}
QUICK = {"cv": 2, "random_state": 0}
# Releases have most of their models and programs in common, and that work is done once.
REFITTED_CLONES: dict[str, tuple[int, set[str]]] = {}
PROGRAMS_RUN: set[str] = set()


def public_objects() -> Iterator[tuple[str, Any]]:
    """Yield every public class and function, with its dotted name."""
    for name in apu.__all__:
        member = getattr(apu, name)
        if inspect.ismodule(member):
            yield from ((f"{name}.{inner}", getattr(member, inner)) for inner in member.__all__)
        else:
            yield name, member


def signatures(*packages: str) -> dict[str, list[tuple[str, str, bool]]]:
    """Return the name, kind and need of each parameter, for the packages' public callables."""
    found = {}
    for name, member in public_objects():
        methods = inspect.getmembers(member, callable) if inspect.isclass(member) else []
        for label, function in [(name, member), *((f"{name}.{k}", v) for k, v in methods)]:
            is_ours = (getattr(function, "__module__", None) or "").startswith(packages)
            if is_ours and "._" not in label and not _is_exception(function):
                parameters = inspect.signature(function).parameters.values()
                found[label] = [(p.name, p.kind.name, p.default is p.empty) for p in parameters]
    return found


def _is_exception(member: Any) -> bool:
    return inspect.isclass(member) and issubclass(member, Exception)


def models(sets: list[Any]) -> Iterator[tuple[Any, list[Any]]]:
    """Yield every kind of estimator, with the sets to fit it to."""
    small = {"n_components": 30, **QUICK}
    linear = apu.PURRClassifier(**PRIORS, kernel="linear", alpha=1e-3, **QUICK)
    frames = [pd.DataFrame(X, columns=["a", "b"]) for X in sets]
    noise = sparse.random(len(sets[0]), 900, density=0.01, random_state=0)
    words = [sparse.hstack([X, noise], format="csr") for X in sets]
    weighter = apu.SurrogateNegativeWeighter(prior_tr=0.5, **QUICK)
    frozen = FrozenEstimator(clone(weighter).fit(*sets))
    pipe = apu.pipeline.make_pipeline(StandardScaler(), clone(linear))
    grid = {"purrclassifier__prior_te": [0.4, 0.5]}
    three = [
        linear,
        apu.PURRClassifier(kernel="rbf", **small),
        apu.PU2wUUClassifier(**PRIORS, **small),
        apu.PU2aPNUClassifier(**PRIORS, weighter=frozen, **small),
        apu.PUcClassifier(prior_tr=0.5, **small),
        apu.PlugInClassifier(**PRIORS, **QUICK),
        apu.PlugInClassifier(LogisticRegression(), calibration=None, **PRIORS, **QUICK),
        pipe,
        apu.model_selection.GridSearchCV(pipe, grid, cv=2),
        apu.model_selection.RandomizedSearchCV(
            pipe, grid, n_iter=2, scoring=["f1", "roc_auc"], refit="f1", **QUICK
        ),
    ]
    two = [
        apu.PUClassifier(prior=0.5, **small),
        apu.PUSBClassifier(prior=0.5, **small),
        weighter,
        apu.SurrogateNegativeWeighter(LogisticRegression(), method="top_k", **QUICK),
    ]
    yield from ((model, sets) for model in three)
    yield from ((model, sets[:2]) for model in two)
    for tables in (sets, frames, words):
        yield apu.AutoAPUClassifier(**QUICK), tables
        yield apu.PURRClassifier(**PRIORS, **small), tables


def raw_table(X: np.ndarray) -> pd.DataFrame:
    """Write two columns of numbers as categories, typed numbers, dates and text."""
    rng, (a, b) = np.random.default_rng(len(X)), X.T
    words = [f"{first}{second}x" for first in "abcdefghi" for second in "abcdefghi"]
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, len(X)), "D")
    return pd.DataFrame(
        {
            "side": np.where(a > 0, "East ", "west"),
            "code": pd.Categorical(rng.choice(["10", "20", "x3"], len(X))),
            "amount": [f"${1000 * np.exp(v / 3):,.2f}" for v in a],
            "rate": [f"{v:.2f}".replace(".", ",") for v in b],
            "height": np.where(rng.random(len(X)) < 0.1, np.nan, b),
            "typed day": days.strftime("%d/%m/%Y"),
            "moment": days + pd.to_timedelta(rng.integers(0, 1440, len(X)), "min"),
            "note": [" ".join(rng.choice(words, 6)) for _ in a],
        }
    )


def models_since_0_2(sets: list[Any]) -> Iterator[tuple[Any, list[Any], dict[str, Any]]]:
    """Yield the fits that 0.2.0 added, each with its sets and the other arguments of `fit`."""
    tables, (P, U_tr, U_te) = list(map(raw_table, sets)), sets
    rng = np.random.default_rng(0)
    kinds = zip(sets, (0.15, 0.15, 0.7), strict=True)
    remixed = [np.c_[X, 6 * (rng.random(len(X)) < share)] for X, share in kinds]
    for drifted, shift in ((remixed, "remixed"), ([P, U_tr, U_te - 30], "new")):
        model = apu.AutoAPUClassifier(**QUICK)
        yield model, drifted, {}
        assert model.negative_shift_ == shift
    labels = np.where(np.arange(len(U_te)) < 60, U_te[:, 0] < 0, -1)
    groups = np.arange(sum(map(len, sets))) // 2
    yield apu.AutoAPUClassifier(**QUICK), sets, {"y_te": labels, "groups": groups}
    yield apu.AutoAPUClassifier(**QUICK), tables, {}
    linear = apu.PURRClassifier(**PRIORS, kernel="linear", alpha=1e-3, **QUICK)
    yield apu.pipeline.make_pipeline(apu.preprocessing.TableEncoder(), linear), tables, {}


def outputs(model: Any, X: Any) -> np.ndarray:
    """Return what a model says of the rows."""
    if hasattr(model, "negative_shift_"):
        return np.c_[model.predict_proba(X), model.predict_novelty(X)]
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.transform(X)


def dated_job() -> tuple[Any, Any, np.ndarray, dict[str, Any], np.ndarray]:
    """Return a job on a log with entities, values and dated confirmations, as of 0.4.0."""
    log = pd.DataFrame(apu.datasets.make_payment_log(6, 1000, random_state=0))
    desk = apu.ReviewClassifier(
        period="week", entities=["customer", "terminal"], value="amount", random_state=0
    )
    dates = {"periods": "time", "confirmed_at": "chargeback"}
    X, truth = log.drop(columns="fraud"), log["fraud"].to_numpy()
    return desk, X, log["chargeback"].notna().to_numpy(), dates, truth


def review_jobs() -> Iterator[tuple[Any, Any, np.ndarray, dict[str, Any], np.ndarray]]:
    """Yield each unfitted ReviewClassifier with its X, y, other arguments and true labels."""
    rng, month = np.random.default_rng(0), np.repeat([1, 2, 3], 400)
    is_old = rng.random(len(month)) < 0.1
    is_new = ~is_old & (month == 3) & (rng.random(len(month)) < 0.1)
    X = rng.normal(size=(len(month), 2)) + np.c_[3 * is_old, 5 * is_new]
    truth, confirmed = is_old | is_new, is_old & (rng.random(len(month)) < 0.6)
    table = raw_table(X).assign(
        shop=[f"shop {number}" for number in rng.integers(0, 150, len(X)) // (1 + 4 * is_old)],
        month=[f"2024-0{number}" for number in month],
    )
    table.index = pd.Index([f"order {row}" for row in range(len(X))], name="order")
    earlier = confirmed & (month < 3)
    yield apu.ReviewClassifier(random_state=0), table, earlier, {"periods": "month"}, truth
    stated = apu.ReviewClassifier(confirmation_rate=0.6, random_state=0)
    yield stated, X, earlier, {"periods": month}, truth
    yield apu.ReviewClassifier(random_state=0), X[:400], confirmed[:400], {}, truth[:400]
    if hasattr(apu, "replay"):
        desk, log, y, dates, truth = dated_job()
        # The last week is still running.
        yield desk, log, y, dates | {"now": log["time"].max() - pd.Timedelta(days=2)}, truth


def reviewed(verdicts: np.ndarray, picks: Any, truth: np.ndarray) -> np.ndarray:
    """Return the column of verdicts, with those on the rows of a queue or an audit added."""
    return np.where(np.isin(np.arange(len(truth)), picks["row"]), truth, verdicts)


def loops() -> Iterator[dict[str, Any]]:
    """Yield each ReviewClassifier in mid-period, after a queue and an audit, with what it says."""
    for desk, X, y, options, truth in review_jobs():
        verdicts, draw_chances = np.full((2, len(y)), np.nan)
        verdicts = reviewed(verdicts, desk.fit(X, y, **options).queue(15), truth)
        audit = desk.update(verdicts).audit(25, random_state=0)
        verdicts = reviewed(verdicts, audit, truth)
        draw_chances[audit["row"]] = audit["draw_chance"]
        desk.update(verdicts, draw_chances=draw_chances)
        yield {
            "desk": desk,
            "data": (X, y, options, truth, verdicts, draw_chances),
            "predicted": desk.predict_proba(X),
            "chances": desk.chances_.copy(),
            "queue": desk.queue(30),
            "report": (report := desk.report()),
            "rules": [kind.rule for kind in report.kinds],
            "parameters": desk.get_params(),
            "attributes": [name for name in vars(desk) if name[0] != "_"],
        }


def check_report(report: Any, rules: list[str], page: Path) -> None:
    """Require that a report prints and writes its page, and that both name its kinds."""
    page.unlink(missing_ok=True)
    report.to_html(page)
    texts = str(report), html.unescape(page.read_text("utf-8"))
    assert repr(report) and texts[0] and "<svg" in texts[1]
    assert sorted(kind.rule for kind in report.kinds) == sorted(rules)
    assert all(rule in text for rule in rules for text in texts), rules


def check_loop(saved: dict[str, Any], page: Path, refit: bool) -> None:
    """Go on with a saved period. The counts and the queue's wording are free to improve."""
    desk, (X, y, options, truth, verdicts, draw_chances) = saved["desk"], saved["data"]
    name = f"{desk!r} on {type(X).__name__} {X.shape}"
    alike = partial(np.testing.assert_allclose, rtol=0, atol=1e-6, err_msg=name)
    alike(desk.predict_proba(X), saved["predicted"])
    alike(desk.chances_, saved["chances"])
    queue, expected = desk.queue(30), saved["queue"]
    assert type(queue) is type(expected) and set(expected) <= set(queue), name
    np.testing.assert_array_equal(queue["row"], expected["row"], err_msg=name)
    alike(queue["chance"], expected["chance"])
    if isinstance(expected, pd.DataFrame):
        pd.testing.assert_index_equal(queue.index, expected.index)
    assert saved["parameters"].items() <= desk.get_params().items(), name
    assert all(hasattr(desk, attribute) for attribute in saved["attributes"]), name
    assert desk.audited_cases_ is not None, name
    check_report(saved["report"], saved["rules"], page)

    verdicts = reviewed(verdicts, queue, truth)
    desk.update(verdicts, draw_chances=draw_chances)
    assert not np.allclose(desk.chances_, saved["chances"]), f"{name} learnt nothing"
    assert np.isnan(verdicts[desk.queue(30)["row"]]).all(), f"{name} repeats a row"
    for count in (desk.cases_, desk.audited_cases_):
        assert count.low <= count.value <= count.high, name
    check_report(desk.report(), saved["rules"], page)

    for other in (clone(desk), desk) if refit else ():
        other.fit(X, y, **options, verdicts=verdicts, draw_chances=draw_chances)
        assert other.chances_.shape == saved["chances"].shape, name
        assert all(hasattr(other, attribute) for attribute in saved["attributes"]), name


def replayed() -> tuple[Any, Any]:
    """Return a replay of the dated log, with a copy of its table."""
    desk, X, y, dates, _ = dated_job()
    result = apu.replay(desk, X, y, **dates, against={"amount": X["amount"]}, n_periods=2)
    return result, result.table.copy()


def check_replay(result: Any, table: Any) -> None:
    """Require that a saved replay keeps its figures, prints and plots."""
    pd.testing.assert_frame_equal(result.table, table)
    assert all(gap.low <= gap.value <= gap.high for gap in result.differences.values())
    assert "'amount'" in str(result) and len(result.plot().lines) == table["ranking"].nunique()


def plain(result: Any) -> Any:
    """Return a result object as nested dicts."""
    if not is_dataclass(result):
        return result
    return {field.name: plain(getattr(result, field.name)) for field in fields(result)}


def models_and_results() -> dict[str, Any]:
    """Return all that is saved besides the loop, with what it gives under the release."""
    task = apu.datasets.make_positive_shift(120, source_centers=[[2, 5]], random_state=0)
    sets = [task.P, task.U_tr, task.U_te]
    fitted = [(model.fit(*tables), tables) for model, tables in models(sets)]
    if apu.__version__ != "0.1.0":
        larger = apu.datasets.make_positive_shift(300, source_centers=[[2, 5]], random_state=0)
        added = models_since_0_2([larger.P, larger.U_tr, larger.U_te])
        fitted += [(model.fit(*tables, **options), tables) for model, tables, options in added]
    first, scorer = fitted[0][0], apu.metrics.make_apu_scorer("f1", **PRIORS)
    results = [
        apu.metrics.evaluate(first, *sets, **PRIORS),
        apu.priors.estimate_priors(*sets, random_state=0),
        apu.diagnostics.check_assumptions(*sets, **PRIORS, random_state=0),
    ]
    return {
        "models": [
            (model, tables, outputs(model, tables[-1]), list(model.get_params()), list(vars(model)))
            for model, tables in fitted
        ],
        "scorer": (scorer, first, sets, scorer(first, *sets)),
        "results": [(result, plain(result)) for result in results],
        "signatures": signatures("apu_sklearn"),
        "examples": {
            name: "".join(e.source for e in doctest.DocTestParser().get_examples(member.__doc__))
            for name, member in public_objects()
        },
    }


def save(folder: Path, only_loop: bool) -> None:
    """Under the release: write what later versions must still read."""
    assert Path(apu.__file__).is_relative_to(folder), "the release was not imported"
    saved = {} if only_loop else models_and_results()
    saved["loops"] = list(loops()) if hasattr(apu, "ReviewClassifier") else []
    saved["replays"] = [replayed()] if hasattr(apu, "replay") else []
    assert not saved["loops"] or saved["loops"][0]["rules"], "the table's new kind was not found"
    (folder / "saved.pickle").write_bytes(pickle.dumps(saved))
    joblib.dump(saved, folder / "saved.joblib")


def refitted(model: Any, tables: list[Any]) -> tuple[int, set[str]]:
    """Fit a model. Return its number of outputs on the last table, and its attributes' names."""
    return len(outputs(model.fit(*tables), tables[-1])), set(dir(model))


def refitted_clone(model: Any, tables: list[Any]) -> tuple[int, set[str]]:
    """The same for a clone, which is fitted once however many releases lead to it."""
    fresh = clone(model)
    key = joblib.hash((fresh, tables))
    if key not in REFITTED_CLONES:
        REFITTED_CLONES[key] = refitted(fresh, tables)
    return REFITTED_CLONES[key]


def check_saved(saved: dict[str, Any], refit: bool) -> None:
    """Under the working tree: use everything that the release saved."""
    for model, tables, expected, parameters, attributes in saved["models"]:
        assert isinstance(model, BaseEstimator)
        name = repr(model)
        np.testing.assert_allclose(outputs(model, tables[-1]), expected, atol=1e-5, err_msg=name)
        assert set(parameters) <= set(model.get_params()), name
        if hasattr(model, "score"):
            assert np.isfinite(model.score(*tables)), name
        for fit in (refitted_clone, refitted) if refit else ():
            n_outputs, present = fit(model, tables)
            assert n_outputs == len(expected), name
            lost = {key for key in attributes if key[0] != "_"} - present
            # A refit may choose a kernel where the release chose a linear model.
            assert lost <= {"coef_", "intercept_"}, f"{name} no longer sets {lost}"
    scorer, model, sets, expected = saved["scorer"]
    assert np.isclose(scorer(model, *sets), expected), repr(scorer)
    for result, values in saved["results"]:
        assert str(result) and repr(result)
        assert values.items() <= plain(result).items(), result


def check_signatures(released: dict[str, list[tuple[str, str, bool]]]) -> None:
    """Require that every call which the release took is still taken."""
    # A method that the release overrode may now be inherited.
    current = signatures("apu_sklearn", "sklearn")
    for label, old in released.items():
        assert label in current, f"{label} is gone"
        new = {name: (kind, needed) for name, kind, needed in current[label]}
        for name, kind, needed in old:
            assert name in new and new[name][0] == kind, f"{label} lost its parameter {name}"
            assert needed or not new[name][1], f"{label} now requires {name}"
        ordered = [name for name, kind, _ in old if kind == "POSITIONAL_OR_KEYWORD"]
        assert list(new)[: len(ordered)] == ordered, f"{label} reordered its parameters"
        for name in set(new) - {name for name, _, _ in old}:
            kind, needed = new[name]
            assert kind.startswith("VAR") or not needed, f"{label} now requires {name}"


def run_programs(release: Path, examples: dict[str, str]) -> None:
    """Run the release's quickstart, its pages' code and its docstring examples."""
    quickstart = release / "examples/quickstart.py"
    programs = {"quickstart": quickstart.read_text("utf-8"), **examples}
    for page in [release / "README.md", *release.glob("docs/*.md")]:
        blocks = re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)
        programs[page.name] = "\n".join(blocks)
    # The quickstart finds its table next to itself, and the pages find it under examples/.
    names = {"__name__": "__main__", "__file__": str(quickstart), "print": lambda *_, **__: None}
    os.chdir(release)
    # The quickstart may import its neighbours.
    sys.path.insert(0, str(quickstart.parent))
    for name, code in programs.items():
        reads_the_release = "__file__" in code or "examples" in code
        if reads_the_release or code not in PROGRAMS_RUN:
            exec(compile(code, name, "exec"), dict(names))
            PROGRAMS_RUN.add(code)
    os.chdir(ROOT)


def unpack_and_save(commit: str, folder: Path, *options: str) -> None:
    """Unpack a release into a folder, and have it save its models there."""
    subprocess.run(["git", "archive", "-o", folder / "tar", commit], cwd=ROOT, check=True)
    subprocess.run(["tar", "-xf", "tar"], cwd=folder, check=True)
    command = [sys.executable, __file__, commit, "--save", folder, *options]
    subprocess.run(command, env={**os.environ, "PYTHONPATH": str(folder)}, check=True)


def check_everything(commit: str, folder: Path) -> None:
    """Hold the working tree to a release's models, parameters and programs."""
    unpack_and_save(commit, folder)
    pickled = pickle.loads((folder / "saved.pickle").read_bytes())
    check_signatures(pickled["signatures"])
    # Both files hold the same estimators, so only those of one are refitted.
    for saved, refit in ((pickled, True), (joblib.load(folder / "saved.joblib"), False)):
        check_saved(saved, refit)
        for loop in saved["loops"]:
            check_loop(loop, folder / "page.html", refit)
        for result, table in saved["replays"]:
            check_replay(result, table)
    run_programs(folder, pickled["examples"])
    print(f"The models, parameters and programs of {commit} still work.")


def check_only_loops(commit: str, folder: Path) -> None:
    """Hold the working tree to a release's loops, saved anew if this script has changed."""
    kept = ROOT / "build" / f"loops-{commit}.pickle"
    if not kept.exists() or kept.stat().st_mtime < Path(__file__).stat().st_mtime:
        unpack_and_save(commit, folder, "--loop")
        kept.parent.mkdir(exist_ok=True)
        kept.write_bytes((folder / "saved.pickle").read_bytes())
    saved = pickle.loads(kept.read_bytes())["loops"]
    assert saved, f"{commit} has no ReviewClassifier"
    for loop in saved:
        check_loop(loop, folder / "page.html", refit=False)
    print(f"The saved loops of {commit} still work.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Check the working tree against a release.")
    parser.add_argument("commits", nargs="+")
    parser.add_argument("--loop", action="store_true", help="check only the saved review loops")
    parser.add_argument("--save", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    # A new warning breaks no promise.
    warnings.simplefilter("ignore")
    os.environ["MPLBACKEND"] = "agg"
    if arguments.save:
        save(arguments.save, arguments.loop)
    else:
        assert Path(apu.__file__).is_relative_to(ROOT), "install this checkout with pip install -e"
        check = check_only_loops if arguments.loop else check_everything
        for commit in arguments.commits:
            with tempfile.TemporaryDirectory() as name:
                check(commit, Path(name))

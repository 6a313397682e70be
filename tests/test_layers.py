import ast
import sys
from importlib.util import resolve_name
from pathlib import Path

import apu_sklearn

ROOT = Path(apu_sklearn.__file__).parent
# From the bottom up. A module may import from its own line and from those before it.
LAYERS = [
    "_utils exceptions",
    "_validation",
    "risks datasets",
    "_linear preprocessing",
    "_ratios",
    "priors _explain",
    "metrics",
    "_base",
    "_baselines._pu",
    "_weighter",
    "_classifiers _baselines",
    "_review.data",
    "_review.model",
    "_review.counting",
    "_review.outputs",
    "_review.report",
    "_review _ensemble",
    "pipeline model_selection diagnostics plotting",
    "_compat",
    "__init__",
]
LEVEL = {name: level for level, line in enumerate(LAYERS) for name in line.split()}
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in ROOT.rglob("*.py")
}


def imports_of(module):
    """Yield the package's modules that a module imports, for its types too."""
    package = f"apu_sklearn.{module}".rpartition(".")[0]
    for node in ast.walk(ast.parse(FILES[module].read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            source = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                inner = f"{source}.{alias.name}".removeprefix("apu_sklearn.")
                outer = source.removeprefix("apu_sklearn.")
                names = inner, f"{inner}.__init__", outer, f"{outer}.__init__"
                yield next(name for name in names if name in FILES)


def level_of(module):
    parts = module.split(".")
    return LEVEL.get(".".join(parts[:2]), LEVEL[parts[0]])


def test_imports_point_only_down():
    for module in FILES:
        for imported in imports_of(module):
            assert level_of(imported) <= level_of(module), f"{module} imports {imported}"


def test_nothing_else_imports_the_loop_or_the_blend():
    for module in FILES:
        own, imported = module.split(".")[0], {name.split(".")[0] for name in imports_of(module)}
        assert own in ("_compat", "__init__") or not imported & ({"_review", "_ensemble"} - {own})


def test_a_linear_fit_crosses_few_files():
    task, files = apu_sklearn.datasets.make_positive_shift(300, random_state=0), set()
    model = apu_sklearn.PURRClassifier(prior_tr=0.5, prior_te=0.5, kernel="linear", alpha=1e-3)
    sys.setprofile(lambda frame, *_: files.add(Path(frame.f_code.co_filename)))
    try:
        model.set_params(random_state=0).fit(task.P, task.U_tr, task.U_te)
    finally:
        sys.setprofile(None)
    assert 0 < len(files & set(FILES.values())) <= 25

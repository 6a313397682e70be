import ast
from importlib.util import resolve_name
from pathlib import Path

import apu_sklearn

ROOT = Path(apu_sklearn.__file__).parent
# From the bottom up. A module may import from its own line and from those before it.
LAYERS = [
    "_utils exceptions",
    "_sets",
    "risks datasets",
    "_models preprocessing",
    "_solver",
    "_estimates",
    "_learning",
    "_survey",
    "_checks _ensemble _explain _report",
    "_base _review",
    "_apu _auto _review_classifier _plug_in _pu _puc _weighter priors metrics _rates _scorer",
    "pipeline model_selection diagnostics plotting",
    "__init__",
]
LEVEL = {name: level for level, line in enumerate(LAYERS) for name in line.split()}


def test_imports_point_only_down():
    for path in ROOT.rglob("*.py"):
        parts = path.relative_to(ROOT.parent).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level and node.module:
                target = resolve_name("." * node.level + node.module, ".".join(parts[:-1]))
                assert LEVEL[target.split(".")[1]] <= LEVEL[parts[1]], f"{path} imports {target}"


def test_no_subfolder_has_over_twelve_files():
    assert max(len(list(init.parent.glob("*.py"))) for init in ROOT.glob("*/__init__.py")) <= 12


def test_few_private_files_lie_at_the_top():
    assert len(list(ROOT.glob("_[!_]*.py"))) <= 10

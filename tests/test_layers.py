import ast
from importlib.util import resolve_name
from pathlib import Path

import apu_sklearn

ROOT = Path(apu_sklearn.__file__).parent
# From the bottom up. A module may import from its own line and from those before it.
LAYERS = [
    "_utils exceptions",
    "_sets",
    "risks datasets _payments",
    "_models preprocessing",
    "_solver",
    "_estimates",
    "_learning",
    "_diagnosis _explain",
    "_base",
    "_review.data",
    "_review.model",
    "_review.counting",
    "_review.outputs",
    "_review.report",
    "_review _blend _apu _plug_in _pu _puc _weighter priors metrics",
    "pipeline model_selection diagnostics plotting",
    "_legacy _migrations",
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


def test_the_loop_and_the_blend_are_two_systems():
    for module in FILES:
        systems = {name.split(".")[0] for name in (module, *imports_of(module))}
        assert not {"_review", "_blend"} <= systems or level_of(module) > LEVEL["_review"]

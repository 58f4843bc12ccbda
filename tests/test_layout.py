"""The folders show the architecture: imports point one way, and no folder is crowded."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# A module may import from its own layer and from those below it.
LAYERS = [
    "cart",
    "cart._export",
    "cart._inspect",
    "cart._estimators",
    "cart._dask",
    "cart._engine",
    "cart._engine.grow",
    "cart._splitter",
    "cart._engine.search",
    "cart._engine.node",
    "cart._engine.parameters",
    "cart._engine.tuning",
    "cart._engine.criteria",
    "cart._engine.data",
    "cart._model",
    "cart._tree",
    "cart._input",
    "cart._utils",
]
MAX_ENTRIES = 13
SOURCES = sorted(
    path for path in ROOT.glob("cart/**/*") if path.suffix in {".py", ".pyi", ".pyx", ".pxd"}
)
IMPORT = re.compile(
    r"^(?P<indent> *)(?:from (?P<package>\.[\w.]*|cart\b[\w.]*) c?import (?P<names>\([^)]*|.*)"
    r"|c?import (?P<module>cart\b[\w.]*))",
    re.MULTILINE,
)


def layer_of(module):
    return max((layer for layer in LAYERS if f"{module}.".startswith(f"{layer}.")), key=len)


def upward_imports(module, source):
    """The layers above that of `module` which its source imports."""
    layer, found = layer_of(module), set()
    for match in IMPORT.finditer(re.sub(r'""".*?"""|#[^\n]*', "", source, flags=re.DOTALL)):
        if match["module"]:
            imported = [match["module"]]
        else:
            assert not match["package"].startswith("."), f"{module} has a relative import"
            names = re.findall(r"(\w+)(?: as \w+)?", match["names"])
            imported = [f"{match['package']}.{name}" for name in names]
        for other in map(layer_of, imported):
            # An estimator displays itself by importing an export inside the method.
            is_display = match["indent"] and (layer, other) == ("cart._estimators", "cart._export")
            if LAYERS.index(other) < LAYERS.index(layer) and not is_display:
                found.add(other)
    return found


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts)


def test_imports_point_down_the_layers():
    found = {
        str(path.relative_to(ROOT)): upward_imports(module_name(path), path.read_text("utf-8"))
        for path in SOURCES
    }
    assert {path: layers for path, layers in found.items() if layers} == {}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("from cart._engine.search.scan cimport scan", {"cart._engine.search"}),
        (
            "from cart._engine import (\n    data,\n    grow as g,\n)",
            {"cart._engine.data", "cart._engine.grow"},
        ),
        ("def f():\n    import cart._export.text", {"cart._export"}),
        ("cimport cart._splitter", {"cart._splitter"}),
        ("from cart import load", {"cart"}),
        ("from cart import _tree\nfrom cart._utils.errors import refuse", set()),
    ],
)
def test_every_form_of_import_is_checked(source, expected):
    assert upward_imports("cart._model.tree", source) == expected


def test_every_module_belongs_to_a_layer_and_every_layer_exists():
    layers = {layer_of(module_name(p)) for p in SOURCES if p != ROOT / "cart/__init__.py"}
    assert layers == set(LAYERS[1:])


def test_no_folder_has_more_than_about_twelve_entries():
    # x.pyx, x.pxd and x.pyi count as one. __init__.py, caches and built files do not count.
    counts = {
        str(folder.relative_to(ROOT)): len(
            {path.name.partition(".")[0] for path in folder.iterdir() if path.suffix != ".so"}
            - {"", "__init__", "__pycache__"}
        )
        for pattern in ("cart/**/", "benchmarks/**/", "examples/**/", "tests/*/**/")
        for folder in ROOT.glob(pattern)
        if folder.name != "__pycache__"
    }
    assert {folder: count for folder, count in counts.items() if count > MAX_ENTRIES} == {}


def test_the_package_does_not_use_long_double():
    # It is no wider than a double on Windows, or on macOS with Apple's processors.
    pattern = re.compile(r"long ?double")
    assert [path.name for path in SOURCES if pattern.search(path.read_text("utf-8"))] == []

"""The manual's code runs, and the reference is whole."""

import inspect
import re
import sys
import warnings
from pathlib import Path

import matplotlib
import pytest

import cart
from cart._inspect.explain import Step
from cart._inspect.segments import Segment
from cart._model.tree import Surrogate, Tree

ROOT = Path(__file__).parents[1]


def code_of(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))


PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CLASSES = [own for own in map(vars(cart).get, cart.__all__) if inspect.isclass(own)]
CALLABLES = {name: vars(cart)[name] for name in cart.__all__ if vars(cart)[name] not in CLASSES} | {
    member.__qualname__: member
    for kind in [*CLASSES, Tree]
    for name, member in inspect.getmembers(kind, inspect.isfunction)
    if not name.startswith("_")
}


@pytest.mark.parametrize("page", [page for page in PAGES if code_of(page)], ids=lambda p: p.name)
def test_the_code_on_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("Agg")
    if "import shap" in code_of(page):
        with warnings.catch_warnings(action="ignore"):  # SHAP's import is not free of deprecations.
            pytest.importorskip("shap")
    names = {}
    exec(code_of(page), names)
    assert names["cart"] is cart


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_pages_and_headings(page):
    for target, heading in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert heading in [title.lower().replace(" ", "-") for title in titles]


@pytest.mark.parametrize("name", CALLABLES)
def test_a_docstring_covers_the_parameters_and_the_result(name):
    text, signature = inspect.getdoc(CALLABLES[name]), inspect.signature(CALLABLES[name])
    listed = text.partition("Parameters\n----------\n")[2]
    for parameter in set(signature.parameters) - {"self"}:
        assert re.search(rf"^[\w*, ]*\b{parameter}\b", listed, re.MULTILINE), parameter
    assert ("Returns\n-------\n" in text) == (signature.return_annotation is not None)


@pytest.mark.parametrize("kind", [Step, Segment, Surrogate, *CLASSES[:4]])
def test_a_docstring_covers_the_fields(kind):
    text = inspect.getdoc(kind) + inspect.getdoc(
        getattr(cart, kind.__name__.removesuffix("CV"), kind)
    )
    assert [name for name in inspect.signature(kind).parameters if name not in text] == []


def test_the_reference_names_every_public_name():
    text = (ROOT / "docs/api.md").read_text("utf-8")
    names = {*cart.__all__, *(name.rpartition(".")[2] for name in CALLABLES)}
    assert [name for name in names if not re.search(rf"`{name}\b", text)] == []


@pytest.mark.parametrize(
    ("module", "extra", "call"),
    [
        ("matplotlib", "plot", cart.plot_tree),
        ("onnx", "onnx", cart.export_onnx),
        ("sklearn", "sklearn", cart.to_sklearn),
        ("scipy", "scipy", lambda model: model.decision_path([[0]])),
        ("scipy", "scipy", lambda model: cart.error_bound(model, [[0]], [0])),
        ("tqdm", "progress", lambda model: model.set_params(verbose=True).fit([[0]], [0])),
    ],
)
def test_a_missing_extra_says_what_to_install(module, extra, call, monkeypatch):
    model = cart.DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    for name in [module, *(name for name in sys.modules if name.startswith(f"{module}."))]:
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(ModuleNotFoundError, match=rf'needs {module}.*pip install "\.\[{extra}\]"'):
        call(model)

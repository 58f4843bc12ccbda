"""The examples in the manual and the docstrings run and show their real output."""

import doctest
import inspect
import re
import sys
import warnings
from importlib.util import find_spec
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

import cart

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PUBLIC = {name: getattr(cart, name) for name in cart.__all__}
RESULTS = {cls.__name__: cls for cls in (cart.Segment, cart.Step, cart.Surrogate, cart.Tree)}
CALLABLES = {name: value for name, value in PUBLIC.items() if inspect.isfunction(value)} | {
    member.__qualname__: member
    for cls in filter(inspect.isclass, [*PUBLIC.values(), cart.Tree])
    for name, member in inspect.getmembers(cls, inspect.isfunction)
    if not name.startswith("_")
}
DOCUMENTED = PUBLIC | RESULTS | CALLABLES
# A block of code, and what it prints if a block of text comes straight after it.
EXAMPLE = re.compile(
    r"^```python\n(.*?)^```$(?:\s*^```text\n(.*?)^```$)?", re.DOTALL | re.MULTILINE
)


def examples_on(page):
    return [match.groups() for match in EXAMPLE.finditer(page.read_text("utf-8"))]


def can_run(code):
    """onnxruntime has no build for the newest Python."""
    if "import shap" in code:
        with warnings.catch_warnings(action="ignore"):  # SHAP's import is not free of deprecations.
            pytest.importorskip("shap")
    return "onnxruntime" not in code or find_spec("onnxruntime") is not None


@pytest.fixture
def sandbox(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("Agg")
    yield
    pyplot.close("all")


def check_examples(examples, capsys):
    names = {}
    for code, shown in examples:
        if can_run(code):
            exec(code, names)
            printed = capsys.readouterr().out
            if shown is not None:
                assert trimmed_lines(printed) == trimmed_lines(shown), code
    return names


def trimmed_lines(text):
    return [line.rstrip() for line in text.rstrip().splitlines()]


@pytest.mark.usefixtures("sandbox")
@pytest.mark.parametrize("page", list(filter(examples_on, PAGES)), ids=lambda page: page.name)
def test_the_code_on_a_page_prints_what_the_page_shows(page, capsys):
    assert check_examples(examples_on(page), capsys)["cart"] is cart


def test_wrong_output_on_a_page_is_noticed(tmp_path, capsys):
    page = tmp_path / "page.md"
    page.write_text("```python\nx = 1\n```\nSo:\n```python\nprint(x)\n```\n\n```text\n2\n```\n")
    assert examples_on(page) == [("x = 1\n", None), ("print(x)\n", "2\n")]
    with pytest.raises(AssertionError, match=r"print\(x\)"):
        check_examples(examples_on(page), capsys)


@pytest.mark.usefixtures("sandbox")
@pytest.mark.parametrize(
    "name", [name for name in DOCUMENTED if name in PUBLIC or ">>>" in DOCUMENTED[name].__doc__]
)
def test_a_docstring_has_an_example_that_runs(name):
    text = inspect.getdoc(DOCUMENTED[name])
    assert "Examples\n--------\n" in text
    test = doctest.DocTestParser().get_doctest(text, {}, name, None, None)
    if not can_run("".join(example.source for example in test.examples)):
        pytest.skip("needs onnxruntime")
    result = doctest.DocTestRunner(verbose=False).run(test)
    assert result.attempted > result.skipped == result.failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_pages_and_headings(page):
    for target, heading in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert heading in [title.lower().replace(" ", "-") for title in titles]


def names_listed(value, heading):
    """The names that have an entry in a section of a numpydoc docstring."""
    section = inspect.getdoc(value).partition(f"{heading}\n{'-' * len(heading)}\n")[2]
    entries = re.findall(r"^[\w*][^:\n]*", re.split(r"\n\w+\n---", section)[0], re.MULTILINE)
    return {name.strip(" *") for entry in entries for name in entry.split(",")}


@pytest.mark.parametrize("name", CALLABLES)
def test_a_docstring_covers_the_parameters_and_the_result(name):
    text, signature = inspect.getdoc(CALLABLES[name]), inspect.signature(CALLABLES[name])
    assert names_listed(CALLABLES[name], "Parameters") == set(signature.parameters) - {"self"}
    assert ("Returns\n-------\n" in text) == (signature.return_annotation is not None)


@pytest.mark.parametrize("cls", [cart.Segment, cart.Step, cart.Surrogate])
def test_a_docstring_covers_the_fields(cls):
    assert set(inspect.signature(cls).parameters) <= names_listed(cls, "Attributes")


@pytest.mark.parametrize("name", [name for name in PUBLIC if hasattr(PUBLIC[name], "fit")])
def test_a_docstring_covers_the_parameters_of_an_estimator(name):
    listed = names_listed(PUBLIC[name], "Parameters")
    if "parameters" in listed:  # The entry that refers the reader to the classifier.
        listed |= names_listed(cart.DecisionTreeClassifier, "Parameters")
    assert set(inspect.signature(PUBLIC[name]).parameters) <= listed


def test_the_reference_names_every_public_name():
    text = (ROOT / "docs/api.md").read_text("utf-8")
    listed = set(re.findall(r"`(?:cart\.)?(\w+)[`(]", text))
    assert {*PUBLIC, *(name.rpartition(".")[2] for name in CALLABLES)} - listed == set()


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

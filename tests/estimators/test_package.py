"""What tools expect of an ordinary package and of ordinary classes."""

import abc
import inspect
import subprocess
import sys
import typing
from importlib import metadata

import pytest
from sklearn.base import clone

import cart
from cart._engine.parameters import CLASSIFICATION, REGRESSION


def output_of(program, *options):
    command = [sys.executable, "-P", *options, "-c", program]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.split()


def test_the_version_is_the_distributions():
    assert cart.__version__ == metadata.version("cart-trees")
    assert not hasattr(cart, "version")


def test_import_leaves_slow_modules_unloaded():
    loaded = output_of("import sys, cart; print(*sys.modules)")
    assert {"importlib.metadata", "dask", "sklearn", "pandas"}.isdisjoint(loaded)


@pytest.mark.parametrize("name", [*cart.__all__, "Tree", "Surrogate", "Segment", "Step"])
def test_the_source_can_be_read(name):
    keyword = "class" if inspect.isclass(getattr(cart, name)) else "def"
    assert f"{keyword} {name}(" in inspect.getsource(getattr(cart, name))


LAZY_PROGRAM = """
import pickle
import cart
from sklearn.exceptions import NotFittedError

try:
    cart.DecisionTreeClassifier().predict([[0]])
except NotFittedError:
    print("caught")
model = cart.DecisionTreeClassifierCV().fit([["a"], ["b"]] * 10, [0, 1] * 10)
content = pickle.dumps((model, model.tree_, cart.segments(model), cart.export_text))
print(b"cart._" in content, *pickle.loads(content)[0].predict([["b"], ["a"]]))
print(cart.__version__, "x0" in cart.export_text(model))
"""


def test_it_works_when_all_imports_are_lazy():
    # Python 3.14 ignores the option, and must give the same output.
    expected = ["caught", "False", "1", "0", cart.__version__, "True"]
    assert output_of(LAZY_PROGRAM, "-X", "lazy_imports=all") == expected


@pytest.mark.parametrize(
    ("cls", "name", "choices"),
    [
        (cart.DecisionTreeClassifier, "criterion", CLASSIFICATION),
        (cart.DecisionTreeRegressorCV, "criterion", REGRESSION),
        (cart.DecisionTreeClassifierCV, "rule", ["1se", "min"]),
    ],
)
def test_the_signature_lists_the_options(cls, name, choices):
    parameter = inspect.signature(cls).parameters[name]
    assert parameter.kind == parameter.KEYWORD_ONLY
    assert set(typing.get_args(parameter.annotation)) == set(choices)


def test_a_subclass_may_add_a_parameter_and_an_abstract_base():
    class Named(cart.DecisionTreeClassifier, abc.ABC):
        def __init__(self, name="", max_depth=None):
            super().__init__(max_depth=max_depth)
            self.name = name

    model = clone(Named("churn", 1)).fit([[0], [1], [2]], [0, 1, 0])
    assert repr(model) == "Named(max_depth=1, name='churn')"
    assert model.get_n_leaves() == 2

"""The DOT export, drawn by Graphviz."""

import io
import shutil
import subprocess
from xml.etree import ElementTree

import pandas as pd
import pytest
from export_cases import CASES, HOSTILE, deep, fitted

import cart


def drawn_texts(dot):
    program = shutil.which("dot") or pytest.skip("Graphviz is not installed")
    result = subprocess.run([program, "-Tsvg"], input=dot.encode(), capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")
    return [each.text for each in ElementTree.fromstring(result.stdout).findall(".//{*}text")]


def hostile_model(name):
    X = pd.DataFrame({name: [name, "z", "z"]})
    return cart.DecisionTreeClassifier().fit(X, [name, "z", "z"])


@pytest.mark.parametrize("name", HOSTILE[:5])
def test_dot_shows_names_categories_and_labels_as_typed(name):
    texts = drawn_texts(cart.export_graphviz(hostile_model(name), filled=True))
    assert name in texts
    assert f"{name} = {name}" in " ".join(" ".join(texts).split())


@pytest.mark.parametrize("name", CASES)
def test_dot_draws_every_node_to_the_depth_asked_for(name):
    model = fitted(name)[0]
    flags = ["filled", "leaves_parallel", "node_ids", "rotate", "rounded", "special_characters"]
    texts = drawn_texts(cart.export_graphviz(model, max_depth=4, **dict.fromkeys(flags, True)))
    expected = [
        f"node {n}" for n, depth in enumerate(model.tree_.compute_node_depths()) if depth <= 5
    ]
    assert sorted(text for text in texts if text.startswith("node ")) == sorted(expected)


def test_dot_of_a_deep_tree_goes_to_a_path_or_a_file(tmp_path):
    model, file = deep()[0], io.StringIO()
    assert cart.export_graphviz(model, tmp_path / "tree.dot") is None
    cart.export_graphviz(model, file)
    assert file.getvalue() == (tmp_path / "tree.dot").read_text(encoding="utf-8")
    assert file.getvalue().count(" -> ") == 10_000

"""DOT through Graphviz, and the HTML page in Chromium."""

import io
import json
import os
import re
import shutil
import subprocess
from html import unescape
from xml.etree import ElementTree

import pandas as pd
import pytest
from export_cases import CASES, HOSTILE, deep, fitted

import cart

CHROMIUM_FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
]


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def drawn_texts(dot):
    result = subprocess.run([program("dot"), "-Tsvg"], input=dot.encode(), capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")
    return [each.text for each in ElementTree.fromstring(result.stdout).findall(".//{*}text")]


def in_browser(page, script, folder):
    """What the script returns once the page has run."""
    report = f"<script>document.title = JSON.stringify((() => {{ {script} }})())</script>"
    (folder / "page.html").write_text(page + report, encoding="utf-8")
    command = [program("chromium"), *CHROMIUM_FLAGS, f"--user-data-dir={folder / 'profile'}"]
    command += ["--dump-dom", (folder / "page.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(unescape(re.search("<title>(.*?)</title>", dom)[1]))


def hostile_model(name):
    X = pd.DataFrame({name: [name, "z", "z"]})
    return cart.DecisionTreeClassifier().fit(X, [name, "z", "z"])


@pytest.mark.parametrize("name", HOSTILE[:5])
def test_dot_shows_names_levels_and_labels_as_typed(name):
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


def test_the_page_folds_and_shows_text_as_typed(tmp_path):
    model, X, _ = fitted("classes")
    script = """
        const rows = () => [...document.querySelectorAll("tbody tr")];
        document.getElementById("fold").click();
        const folded = rows().length;
        document.querySelector("tbody button").click();
        const opened = rows().length;
        document.getElementById("unfold").click();
        const cells = rows().map(row => [...row.cells].map(cell => cell.textContent));
        return [folded, opened, cells, performance.getEntriesByType("resource").length];
    """
    folded, opened, cells, n_loaded = in_browser(cart.export_html(model), script, tmp_path)
    assert (folded, opened, len(cells), n_loaded) == (1, 3, model.tree_.node_count, 0)
    assert [cells[leaf][2] for leaf in model.apply(X)] == model.predict(X).tolist()
    assert [int(row[1]) for row in cells] == model.tree_.n_node_samples.tolist()
    for name in HOSTILE:
        assert any(name in row[0] for row in cells)


def test_the_page_unfolds_a_tree_five_thousand_deep(tmp_path):
    script = """
        document.body.hidden = true;
        document.getElementById("unfold").click();
        return document.querySelectorAll("tr.leaf").length;
    """
    assert in_browser(cart.export_html(deep()[0]), script, tmp_path) == 5001


def test_the_page_names_no_address_and_no_training_value():
    page = cart.export_html(cart.DecisionTreeClassifier().fit([[1234567.0], [7654321.0]], [0, 1]))
    assert not re.search(r"https?:|src=|href=|url\(|1234567|7654321", page)

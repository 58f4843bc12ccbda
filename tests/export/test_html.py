"""The HTML page, run in Chromium."""

import json
import os
import re
import shutil
import subprocess
from html import unescape

import pytest
from export_cases import HOSTILE, deep, fitted

import cart

CHROMIUM_FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
]


def in_browser(page, script, folder):
    """What the script returns once the page has run."""
    chromium = shutil.which("chromium") or pytest.skip("chromium is not installed")
    report = f"<script>document.title = JSON.stringify((() => {{ {script} }})())</script>"
    (folder / "page.html").write_text(page + report, encoding="utf-8")
    command = [chromium, *CHROMIUM_FLAGS, f"--user-data-dir={folder / 'profile'}"]
    command += ["--dump-dom", (folder / "page.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(unescape(re.search("<title>(.*?)</title>", dom)[1]))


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

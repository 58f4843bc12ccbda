"""Deep trees, damaged nodes, forks and threads cause no crash, hang or recursion error."""

import copy
import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from helpers import forced

import cart

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60_000, 6))
Y = X[:, 0] * X[:, 1] + RNG.normal(size=len(X))


@pytest.mark.parametrize("tuning", ["automatic", "histogram"])
def test_a_tree_five_thousand_deep_fits_predicts_and_pickles(tuning):
    x, y = np.arange(5001)[:, None], np.arange(5001) % 2
    with forced(tuning):
        model = pickle.loads(pickle.dumps(cart.DecisionTreeClassifier().fit(x, y)))
    assert model.get_depth() == 5000
    assert (model.predict(x) == y).all()
    assert model.decision_path(x[-1:]).sum() == 5001


@pytest.mark.parametrize(
    ("field", "value"),
    [("to_right", -1), ("to_right", 1), ("to_right", 2**31 - 1), ("feature", -1), ("feature", 6)],
)
def test_a_tampered_node_is_refused(field, value):
    state = copy.deepcopy(cart.DecisionTreeRegressor(max_depth=3).fit(X, Y).__getstate__())
    state["tree"]["nodes"][field][1] = value
    with pytest.raises(ValueError, match="damaged"):
        cart.DecisionTreeRegressor().__setstate__(state)


def test_the_node_arrays_are_read_only():
    tree = cart.DecisionTreeRegressor(max_depth=3).fit(X, Y).tree_
    for name in ("children_left", "children_right", "feature", "threshold", "value"):
        with pytest.raises(ValueError, match="read-only"):
            getattr(tree, name)[0] = 99


def count_leaves(_):
    return cart.DecisionTreeRegressor(max_depth=6, n_jobs=2).fit(X, Y).get_n_leaves()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_forked_process_can_fit_after_its_parent():
    expected = count_leaves(None)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(count_leaves, [None]).get(timeout=120) == expected


def test_many_threads_can_predict_at_once():
    model = cart.DecisionTreeRegressor().fit(X, Y)
    with ThreadPoolExecutor(8) as pool:
        for predictions in pool.map(model.predict, [X] * 16):
            assert (predictions == Y).all()


def test_importing_the_source_folder_explains_itself():
    command = [sys.executable, "-S", "-c", "import cart"]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert "hides the installed package" in result.stderr

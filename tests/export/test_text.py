"""`export_text`, and what all views share."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from export_cases import HOSTILE, deep, fitted, old_model

import cart


def test_text_names_columns_categories_missing_values_and_rates():
    X = pd.DataFrame({"age": [20, 30, np.nan, 50, 50, 50, 50], "plan": list("bbbabbb")})
    model = cart.DecisionTreeClassifier().fit(X, ["no"] * 4 + ["yes", "yes", "no"])
    assert cart.export_text(model) == (
        "|--- age <= 40.00 or missing\n"
        "|   |--- class: no (3 rows, 0.0% yes)\n"
        "|--- age > 40.00\n"
        "|   |--- plan = a\n"
        "|   |   |--- class: no (1 row, 0.0% yes)\n"
        "|   |--- plan != a\n"
        "|   |   |--- class: yes (3 rows, 66.7% yes)\n"
    )
    options = {"feature_names": ["A", "P"], "class_names": ["N", "Y"], "show_weights": True}
    assert cart.export_text(model, max_depth=0, spacing=1, decimals=0, **options).endswith(
        "|- A > 40\n| |- truncated branch of 2 leaves (4 rows, 50% Y, weights: [2; 2])\n"
    )


def test_a_tree_five_thousand_deep_is_put_in_words():
    model, x, _ = deep()
    assert cart.export_text(model, max_depth=None, spacing=1).count("class:") == 5001
    assert cart.segments(model)[7].rule == "6.5 < x0 <= 7.5"
    assert len(cart.explain(model, x[-1:])[0]) == 5000


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, X: cart.export_text("model"), "one of cart's estimators"),
        (lambda model, X: cart.export_text(type(model)()), "not fitted"),
        (lambda model, X: cart.export_text(model, feature_names=["a"]), "feature_names"),
        (lambda model, X: cart.export_text(model, class_names=["a"]), "class_names"),
        (lambda model, X: cart.export_text(model, max_depth=-1), "max_depth"),
        (lambda model, X: cart.segments(model, y=[0]), "needs X"),
        (lambda model, X: cart.segments(model, X[:1], [7]), "label 7"),
        (lambda model, X: cart.explain(model, X[["day"]]), "lacks the column"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(*fitted("costs")[:2])


def test_importing_cart_loads_no_optional_package(tmp_path):
    heavy = {"matplotlib", "onnx", "scipy", "sklearn", "pandas", "narwhals"}
    code = f"import sys, cart; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).strip() == b"[]"


def test_text_shows_a_small_threshold_between_its_neighbours():
    model = cart.DecisionTreeClassifier().fit([[0.001], [0.002], [0.004], [0.005]], [0, 0, 1, 1])
    assert 0.002 <= float(re.search(r"<= (\S+)", cart.export_text(model))[1]) < 0.004


@pytest.mark.parametrize("name", HOSTILE)
def test_text_shows_a_name_as_typed(name):
    model = cart.DecisionTreeClassifier().fit(pd.DataFrame({name: [0, 1]}), [name, "z"])
    assert cart.export_text(model).startswith(f"|--- {name} <= 0\n|   |--- class: {name} (")


def test_a_chi_square_tree_calls_its_impurity_gini():
    model = cart.DecisionTreeClassifier(criterion="chi_square").fit([[0], [1]], [0, 1])
    assert "gini 0.5" in cart.export_graphviz(model)


def test_text_tells_apart_a_number_and_its_text_in_an_old_model():
    text = cart.export_text(old_model("mixed"))
    assert 'x = "0"' in text
    assert 'x != "0"' in text

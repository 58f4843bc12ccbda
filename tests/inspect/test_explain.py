"""`explain` follows the path that `predict` takes."""

import numpy as np
import pandas as pd
import pytest
from export_cases import (
    ALLOWS_UNSEEN,
    CASES,
    CONVERTED,
    converted,
    fitted,
    probes,
    zero_and_its_text,
)
from scipy import sparse

import cart


@pytest.mark.filterwarnings(ALLOWS_UNSEEN)
@pytest.mark.parametrize("name", CASES)
def test_explain_follows_the_decision_path(name):
    model, X = fitted(name)[0], probes(name)[::7]
    nodes, predictions = model.decision_path(X).tolil().rows, model.predict(X)
    for row, steps in enumerate(cart.explain(model, X)):
        assert [step.node for step in steps] == nodes[row][:-1]
        assert [step.after for step in steps[:-1]] == [step.before for step in steps[1:]]
        for step in steps:
            is_missing = pd.isna(X[step.feature].iloc[row])
            assert (step.value is None) == is_missing
            assert not is_missing or step.condition.startswith(f"{step.feature} is missing")
        if "classes_" not in vars(model):
            np.testing.assert_array_equal(steps[-1].after, predictions[row])
    assert cart.export_text(model, max_depth=None).count(" row") == model.get_n_leaves()


def test_explain_gives_the_exact_threshold_where_the_rounded_one_would_mislead():
    model = cart.DecisionTreeRegressor().fit([[0], [0.6662]], [0, 1])
    (far,), (near,) = cart.explain(model, sparse.csr_array([[0.1], [0.332]]))
    assert (far.condition, far.value, far.before, far.after) == ("x0 <= 0.33", 0.1, 0.5, 0)
    assert near.condition == "x0 <= 0.3331"


def test_explain_reads_long_doubles():
    x = 1 + np.finfo(np.longdouble).eps * np.array([[0], [3]], np.longdouble)
    (low,), (high,) = cart.explain(cart.DecisionTreeRegressor().fit(x, [0, 1]), x)
    assert low.condition.replace("<=", ">") == high.condition


def test_explain_and_text_name_the_surrogate():
    X = pd.DataFrame({"a": [1, 2, 3, 4], "b": [9, 8, 2, 1]})
    model = cart.DecisionTreeRegressor(missing="surrogate").fit(X, [0, 0, 1, 1])
    [[step]] = cart.explain(model, pd.DataFrame({"a": [None], "b": [7]}))
    assert (step.condition, step.after) == ("a is missing, and b > 5", 0)
    assert "a <= 2  [without a: b > 5; then" in cart.export_text(model)


@pytest.mark.parametrize("name", CONVERTED)
def test_explain_reads_a_converted_column_in_any_table(name):
    model, X, y = converted(name)
    for table in (X, X[["x"]], X[["x"]].to_dict("list"), X[["x"]].to_dict("records")):
        paths = cart.explain(model, table)
        assert [steps[-1].after for steps in paths] == y
        assert not any("unseen here" in step.condition for steps in paths for step in steps)
    assert cart.explain(model, {"x": X.x[2]}) == paths[2:3]


def test_explain_treats_a_number_and_its_text_as_one_category():
    model, X, expected = zero_and_its_text()
    steps = [step for [step] in cart.explain(model, X)]
    assert [step.after for step in steps] == pytest.approx(expected)
    assert [step.condition for step in steps] == ["x != a"] * 9 + ["x = a"] * 4


def test_explain_compares_nanoseconds_with_a_threshold_in_microseconds():
    X = pd.DataFrame({"x": pd.to_datetime(["2024-03-01 09:10", "2024-03-01 10:30"])})
    model = cart.DecisionTreeRegressor().fit(X, [0, 1])
    rounded = pd.Timestamp("2024-03-01 10:00").as_unit("ns")
    [at], [after] = cart.explain(model, pd.DataFrame({"x": [rounded, rounded + pd.Timedelta(1)]}))
    assert (at.condition, after.condition) == ("x > 2024-03-01 09:50", "x > 2024-03-01 10:00")

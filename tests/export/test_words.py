"""`export_text`, `segments` and `explain`: their words, read back, agree with `predict`."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from export_cases import ALLOWS_UNSEEN, CASES, HOSTILE, deep, fitted, probes
from scipy import sparse

import cart


def rules(column, y, **options):
    model = cart.DecisionTreeClassifier(**options).fit(pd.DataFrame({"x": column}), y)
    return [segment.rule for segment in cart.segments(model)]


def test_text_names_columns_levels_gaps_and_rates():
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


@pytest.mark.parametrize(
    ("column", "first"),
    [
        ([2.4, 2.5], "x <= 2.45"),
        ([1.00001, 1.00002], "x <= 1.000015"),
        ([1e-30, 3e-30], "x <= 2e-30"),
        ([-np.inf, 0], "x <= -inf"),
        ([2**62 + 1, 2**62 + 2], f"x <= {2**62 + 1}"),
        ([False, True], "x is false"),
        ([1, np.nan], "x is not missing"),
        (pd.to_datetime(["2024-03-01", "2024-03-04"]).date, "x <= 2024-03-02"),
        (pd.to_datetime(["2024-03-01 09:10", "2024-03-01 10:30"]), "x <= 2024-03-01 10:00"),
        (pd.to_datetime([10, 13], unit="ns", utc=True), "x <= 1970-01-01 00:00:00.000000011 UTC"),
        (pd.to_timedelta(["25h", "27h"]), "x <= 1 day 2:00:00"),
        (["a, b", "line\nbreak"], 'x = "a, b"'),
    ],
)
def test_a_condition_is_in_the_terms_of_its_column(column, first):
    assert rules(column, [0, 1])[0] == first


def test_ranges_and_levels_are_merged():
    assert rules([1, 2, 3, 4, 5, 6], [0, 0, 1, 1, 0, 0]) == ["x <= 2", "2 < x <= 4", "x > 4"]
    assert set(rules(list("abbcccc"), [0, 1, 1, 2, 2, 2, 2])) == {
        "x = a",
        "x = b",
        "x not in {a, b}",
    }


def meets(X, condition):
    """Reads one column's part of a rule as a person would."""
    first, *others = condition.removeprefix("(").removesuffix(")").split(" or ")
    name = re.search(r"\b(u|v|level|grade)\b", first)[0]
    column = X[name]
    if first.endswith("missing"):
        holds = column.notna() if "not" in first else pd.Series(False, X.index)
        others += ["missing"] * ("not" not in first)
    elif name in "uv":
        holds = X.eval(first)
    else:
        listed = re.findall(r"[A-Z]", first)
        if "..." in first:
            listed = list(map(chr, range(ord(listed[0]), ord(listed[1]) + 1)))
        holds = column.notna() & (column.isin(listed) != bool(re.search("!=|not in", first)))
    return holds | (column.isna() & ("missing" in others))


@pytest.mark.parametrize("seed", range(3))
def test_each_rule_selects_just_the_training_rows_of_its_leaf(seed):
    rng, letters = np.random.default_rng(seed), list("ABCDEFGH")
    X = pd.DataFrame({"u": rng.normal(size=300), "v": 1 + 1e-9 * rng.random(300)})
    X["level"] = rng.choice(letters, 300)
    X["grade"] = pd.Categorical(rng.choice(letters, 300), letters, ordered=True)
    X = X.mask(rng.random(X.shape) < 0.1)
    model = cart.DecisionTreeRegressor(categorical_penalty=0, min_samples_leaf=3)
    leaves = model.fit(X, rng.normal(size=300)).apply(X)
    for segment in cart.segments(model):
        selected = np.all([meets(X, part) for part in segment.rule.split(" and ")], axis=0)
        np.testing.assert_array_equal(selected, leaves == segment.leaf, segment.rule)


def test_segment_rates_are_without_class_weights_priors_or_costs():
    model, X, y = fitted("costs")
    leaves = model.apply(X)
    for segment in cart.segments(model):
        own = leaves == segment.leaf
        assert (segment.rows, segment.share) == (own.sum(), own.mean())
        assert segment.rates == pytest.approx({0: 1 - y[own].mean(), 1: y[own].mean()})
        assert segment.prediction == model.predict(X[own])[0]


@pytest.mark.parametrize("name", ["costs", "numbers"])
def test_segments_of_given_rows_have_their_figures(name):
    model, X, y = fitted(name)
    table = pd.DataFrame(cart.segments(model, X[:60], y[:60])).set_index("leaf")
    expected = pd.Series(y[:60]).groupby(model.apply(X[:60])).mean().reindex(table.index)
    means = table.prediction if name == "numbers" else table.rates.map(lambda rates: rates[1])
    np.testing.assert_allclose(means, expected)
    assert table.rows.sum() == 60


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


def test_explain_gives_the_exact_cut_where_the_rounded_one_would_mislead():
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
        (lambda model, X: cart.explain(model, X.drop(columns="day")), "'day'"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(*fitted("costs")[:2])


def test_importing_cart_loads_no_optional_package(tmp_path):
    heavy = {"matplotlib", "onnx", "scipy", "sklearn", "pandas", "narwhals"}
    code = f"import sys, cart; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).strip() == b"[]"


def test_text_shows_a_small_cut_between_its_neighbours():
    model = cart.DecisionTreeClassifier().fit([[0.001], [0.002], [0.004], [0.005]], [0, 0, 1, 1])
    assert 0.002 <= float(re.search(r"<= (\S+)", cart.export_text(model))[1]) < 0.004


@pytest.mark.parametrize("name", HOSTILE)
def test_text_shows_a_name_as_typed(name):
    model = cart.DecisionTreeClassifier().fit(pd.DataFrame({name: [0, 1]}), [name, "z"])
    assert cart.export_text(model).startswith(f"|--- {name} <= 0\n|   |--- class: {name} (")


def test_segments_of_no_rows_are_empty():
    model = cart.DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    assert [own.rows for own in cart.segments(model, np.empty((0, 1)), [])] == [0, 0]


def test_a_chi_square_tree_calls_its_impurity_gini():
    model = cart.DecisionTreeClassifier(criterion="chi_square").fit([[0], [1]], [0, 1])
    assert "gini 0.5" in cart.export_graphviz(model)

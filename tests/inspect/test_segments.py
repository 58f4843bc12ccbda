"""The rules of `segments`, read back, agree with `predict`."""

import re

import numpy as np
import pandas as pd
import pytest
from export_cases import CONVERTED, converted, fitted

import cart


def rules(column, y, **options):
    model = cart.DecisionTreeClassifier(**options).fit(pd.DataFrame({"x": column}), y)
    return [segment.rule for segment in cart.segments(model)]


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
def test_a_condition_is_written_to_suit_its_column(column, first):
    assert rules(column, [0, 1])[0] == first


def test_ranges_and_categories_are_merged():
    assert rules([1, 2, 3, 4, 5, 6], [0, 0, 1, 1, 0, 0]) == ["x <= 2", "2 < x <= 4", "x > 4"]
    assert set(rules(list("abbcccc"), [0, 1, 1, 2, 2, 2, 2])) == {
        "x = a",
        "x = b",
        "x not in {a, b}",
    }


def meets(X, condition):
    """Reads one column's part of a rule as a person would."""
    first, *others = condition.removeprefix("(").removesuffix(")").split(" or ")
    name = re.search(r"\b(u|v|town|grade)\b", first)[0]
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
    X["town"] = rng.choice(letters, 300)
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
def test_segments_of_given_rows_have_their_own_counts_and_means(name):
    model, X, y = fitted(name)
    table = pd.DataFrame(cart.segments(model, X[:60], y[:60])).set_index("leaf")
    expected = pd.Series(y[:60]).groupby(model.apply(X[:60])).mean().reindex(table.index)
    means = table.prediction if name == "numbers" else table.rates.map(lambda rates: rates[1])
    np.testing.assert_allclose(means, expected)
    assert table.rows.sum() == 60


def test_segments_of_no_rows_are_empty():
    model = cart.DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    assert [own.rows for own in cart.segments(model, np.empty((0, 1)), [])] == [0, 0]


@pytest.mark.parametrize("name", CONVERTED)
def test_segments_count_the_rows_of_a_converted_column(name):
    model, X, y = converted(name)
    segments = cart.segments(model, X[["x"]].to_dict("records"), y)
    assert segments == cart.segments(model)
    assert sorted(segment.prediction for segment in segments) == y

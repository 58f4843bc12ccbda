"""A category is its value, however a reader spelt or typed it."""

import datetime as dt
import io
import pickle
import re
from ast import literal_eval
from decimal import Decimal
from pathlib import PurePosixPath

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import cart
from cart._input.schema import restore_schema


def column(values):
    return pd.DataFrame({"x": pd.Series(values, dtype=object)})


def fit(values, y=None):
    model = cart.DecisionTreeRegressor(categorical_features=["x"])
    return model.fit(column(values), np.arange(len(values)) if y is None else y)


def categories_of(model):
    return model.tree_._schema.features[0].categories


def as_released(model):
    """The model as a file of format 2 would give it."""
    state = model.tree_._schema.state()
    del state["features"][0]["converts_values"]
    model.tree_._schema = restore_schema(state)
    return model


def test_a_number_and_its_text_are_one_category():
    X, y = column([0] * 6 + ["0"] * 3 + ["a"] * 4), [10] * 6 + [20] * 3 + [0] * 4
    model = cart.DecisionTreeRegressor().fit(X, y)
    assert model.predict(column([0, "0", "a"])) == pytest.approx([120 / 9, 120 / 9, 0])


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("same", "name"),
    [
        ([1, 1.0, "1", True, b"1", Decimal("1.00"), np.int8(1), np.str_("1")], "1"),
        ([1.0, "1.0"], "1.0"),
        ([True, np.True_, "True"], "True"),
        ([0.0, -0.0], "0.0"),
        ([Decimal("1.50"), 1.5, np.float32(1.5)], "1.5"),
        ([(1, 2), (1.0, 2.0), (np.int64(1), 2)], "(1, 2)"),
        ([pd.Interval(0, 1), pd.Interval(0.0, 1.0)], "(0, 1]"),
        ([PurePosixPath("01"), "01"], "01"),
        ([dt.date(2024, 3, 1), pd.Timestamp("2024-03-01"), "2024-03-01"], "2024-03-01"),
    ],
)
def test_equal_values_are_one_category_in_any_row_order(same, name, order):
    model = fit([*same[::order], "z", "z"], [*range(len(same)), 99, 99])
    assert categories_of(model) == (name, "z")
    for value in same:
        assert model.predict({"x": [value]}) == pytest.approx([(len(same) - 1) / 2])


def test_different_texts_stay_different_categories():
    texts = ["01", "1", "1.0", " 1", "True", "a", "A"]
    assert fit(texts).predict({"x": texts}).tolist() == list(range(7))
    assert fit(["01", 1, "a"]).predict({"x": ["01", 1, "1"]}).tolist() == [0, 1, 1]


@pytest.mark.parametrize("text", ["12", "007", "1.50", "1e3", "true", "-3", str(2**60 + 1)])
def test_a_text_category_is_found_when_a_one_row_csv_parses_it(text):
    model = fit(["A1", text, "B2", str(2**60)])
    row = pd.read_csv(io.StringIO(f"x\n{text}\n"))
    assert row["x"].dtype.kind in "fib"
    assert pickle.loads(pickle.dumps(model)).predict(row).tolist() == [1]


def test_a_numeric_category_is_found_when_it_arrives_as_text():
    model = fit([12, 1.5, 7, None])
    assert model.predict({"x": ["12", "1.50", "007", "", 12]}).tolist() == [0, 1, 2, 3, 0]
    with pytest.raises(ValueError, match=r"'x' held numbers .* \(row 1: 'seven'\)"):
        model.predict({"x": ["12", "seven"]})


@pytest.mark.parametrize(("trained", "new"), [(["12", "a", "a"], 13), ([12, 5, 5], "13")])
def test_a_new_category_of_the_other_type_is_unseen(trained, new):
    with pytest.warns(cart.UnseenCategoryWarning, match="13"):
        assert fit(trained, [0, 1, 1]).predict({"x": new}).tolist() == [1]


def test_a_number_that_two_categories_spell_is_refused():
    with pytest.raises(ValueError, match=r"'x' holds 1, which could be .* '1' or '01'.* dtype=str"):
        fit(["01", "1"]).predict({"x": 1})


def test_numbers_that_no_one_type_holds_become_text():
    values = [0.5, 2**53, 2**53 + 1, 2**70]
    X = pd.DataFrame({"x": pd.Categorical(column(values)["x"], pd.Index(values, dtype=object))})
    model = cart.DecisionTreeRegressor().fit(X, range(4))
    assert set(categories_of(model)) == set(map(str, values))
    assert model.predict(X).tolist() == [0, 1, 2, 3]


def test_an_older_model_matches_values_as_it_did():
    model = as_released(fit(["12", "a", "a"], [0, 1, 1]))
    assert model.predict({"x": "12"}).tolist() == [0]
    with pytest.raises(ValueError, match="'x' held text"):
        model.predict({"x": 12})


@pytest.mark.parametrize("listed", ["from_dtype", ["floor"], None])
def test_the_remedy_for_postcodes_works_in_one_step(listed):
    X = pd.DataFrame(
        {
            "home": ["01234", "02345", "03456"],
            "town": ["a", "b", "c"],
            "work": ["11234", "12345", "13456"],
            "floor": pd.Categorical([1, 2, 3]),
            "age": [30, 40, 50],
        }
    )
    model = cart.DecisionTreeClassifier(categorical_features=listed)
    with pytest.raises(ValueError, match=r"'home' holds text.*'work' holds text") as caught:
        model.fit(X, [0, 1, 0])
    remedy = literal_eval(re.search(r"categorical_features=(\[.*\])", str(caught.value))[1])
    model.set_params(categorical_features=remedy).fit(X, [0, 1, 0])
    assert model.is_categorical_.tolist() == [True, True, True, listed is not None, False]


def test_text_need_not_be_listed_beside_a_listed_column():
    X = [["01234", "a"], ["02345", "b"]]
    with pytest.raises(ValueError, match=r"categorical_features=\[0\]"):
        cart.DecisionTreeClassifier().fit(X, [0, 1])
    assert (
        cart.DecisionTreeClassifier(categorical_features=[0]).fit(X, [0, 1]).is_categorical_.all()
    )


@pytest.mark.parametrize("first", [2**53, 10**30])
@pytest.mark.parametrize("table", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_long_decimal_ids_stay_different_categories(table, first):
    ids = [first, first + 1, first + 2]
    X = table({"x": [*map(Decimal, ids), None]})
    model = cart.DecisionTreeRegressor(categorical_features=["x"]).fit(X, range(4))
    assert [int(category) for category in categories_of(model)] == ids
    assert model.predict(X).tolist() == [0, 1, 2, 3]
    assert fit([*map(str, ids), None]).predict(X).tolist() == [0, 1, 2, 3]


def test_released_models_still_round_long_decimals():
    model = as_released(fit([2**60, 2**61, 2**62]))
    assert model.predict(column([Decimal(2**n + 1) for n in (60, 61, 62)])).tolist() == [0, 1, 2]

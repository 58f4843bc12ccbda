"""How columns, rows and class labels are matched up between the things a user passes."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.model_selection import KFold, cross_val_score

import cart
from cart._input.targets import check_same_row_order

X = pd.DataFrame({"age": [20, 30, 40, None], "town": ["a"] * 4, "score": 0.0})
MODEL = cart.DecisionTreeRegressor().fit(X, [0, 1, 2, 3])


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("unused", [{}, {"town": ["new"]}, {"town": [7], "score": [["a", "b"]]}])
def test_an_unused_column_may_be_absent_or_hold_anything(make, unused):
    assert MODEL.predict(make(unused | {"age": [30]})).tolist() == [1]


def test_an_unused_column_may_be_repeated():
    assert MODEL.predict(pd.concat([X, X["town"]], axis=1)).tolist() == [0, 1, 2, 3]


def test_a_column_that_only_a_surrogate_uses_is_needed():
    frame = pd.DataFrame({"a": [0, 1, 2, 3], "b": [0, 1, 2, 3]})
    model = cart.DecisionTreeRegressor(missing="surrogate").fit(frame, [0, 0, 1, 1])
    with pytest.raises(ValueError, match="lacks the column 'b'"):
        model.predict(frame[["a"]])


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"age": 30}, [1]),
        ({"age": None}, [3]),
        ({"age": np.int8(30), "tags": ["a", "b"]}, [1]),
        ({"age": [40, 20], "note": "text"}, [2, 0]),
        ({"age": np.ma.masked_array([40, 20], [0, 1])}, [2, 3]),
        ({"age": range(20, 50, 10)}, [0, 1, 2]),
        ({"age": []}, []),
        ([], []),
        ([{"town": "b", "age": 40}, {"age": 20, "other": {}}, {"town": "a"}], [2, 0, 3]),
    ],
)
def test_dicts_are_rows_or_columns(given, expected):
    assert MODEL.predict(given).tolist() == expected


@pytest.mark.parametrize(("given", "n_rows"), [({}, 1), ({"other": [1, 2]}, 2), ([{}] * 3, 3)])
def test_a_tree_of_one_leaf_needs_no_column(given, n_rows):
    assert cart.DecisionTreeRegressor().fit(X, [7] * 4).predict(given).tolist() == [7] * n_rows


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"a": 1}, "lacks the column 'b'"),
        ([{"a": 1}, {"a": 1, "B": 1}], "lacks the column 'b'"),
        ({"a": [1, 2], "b": [1]}, r"X\['a'\] has 2 values but X\['b'\] has 1"),
        ({"a": 1, "b": [1, 2]}, r"X\['a'\] is a scalar"),
        ({"a": pd.Series([1, 2]), "b": pd.Series([1, 2], [1, 0])}, "different orders"),
        ([{"a": 1, "b": 1}, [1, 1]], "row 1 is not"),
        (pd.Series({"a": 1, "b": 1}), r"X.to_frame\(\).T"),
    ],
)
def test_bad_dicts_are_explained(given, message):
    model = cart.DecisionTreeRegressor().fit({"a": [0, 0, 1], "b": [0, 1, 1]}, [0, 1, 2])
    with pytest.raises((TypeError, ValueError), match=message):
        model.predict(given)


def test_a_dict_is_never_matched_by_position():
    model = cart.DecisionTreeRegressor().fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match="fitted without column names"):
        model.predict({"age": 1})


@pytest.mark.parametrize("make", [np.array, list, sparse.csr_array, sparse.dok_array])
def test_an_array_after_a_fit_on_names_warns_at_the_callers_line(make):
    model = cart.DecisionTreeRegressor().fit(pd.DataFrame({"a": [0, 1]}), [0, 1])
    message = "X does not have valid feature names, but DecisionTreeRegressor was fitted with"
    with pytest.warns(UserWarning, match=message) as caught:
        assert model.predict(make([[1], [0]])).tolist() == [1, 0]
    assert [warning.filename for warning in caught] == [__file__]


INDEXES = [
    pd.RangeIndex(3),
    pd.Index([0, None, 2], dtype="Int64"),
    pd.Index([0, 1, 2], dtype="int64[pyarrow]"),
    pd.Index([5, 5, 6]),
    pd.Index(list("abc")),
    pd.CategoricalIndex(list("abc")),
    pd.MultiIndex.from_tuples([(0, "a"), (0, "b"), (1, "a")]),
    pd.date_range("2024", periods=3, tz="UTC"),
]


@pytest.mark.parametrize("index", INDEXES)
def test_only_the_same_labels_in_another_order_are_refused(index):
    frame, y = pd.DataFrame({"a": [0, 1, 2]}, index), pd.Series([2, 1, 0], index[::-1])
    with pytest.raises(ValueError, match=r"index of y .* another order.* y.to_numpy\(\)") as caught:
        check_same_row_order(frame, y, "y")
    assert ("y.loc[X.index]" in str(caught.value)) == index.is_unique
    for other in INDEXES:
        assert check_same_row_order(frame, pd.Series(0, other), "y") is None


LABELS = np.array(["a", "b"] * 6 + ["rare"])
COSTS = pd.DataFrame([[0, 1, 9], [4, 0, 1], [1, 1, 0]], *[["rare", "a", "b"]] * 2)


@pytest.mark.parametrize(
    ("by_label", "in_order"),
    [
        ({"class_weight": {"a": 1, "b": 3, "rare": 9}}, {"class_weight": {"b": 3}}),
        ({"class_weight": pd.Series({"rare": 9, "b": 3, "a": 1})}, {"class_weight": {"b": 3}}),
        ({"priors": {"rare": 0.2, "b": 0.6, "a": 0.2}}, {"priors": [1, 3]}),
        ({"priors": pd.Series({"rare": 0.2, "b": 0.6, "a": 0.2})}, {"priors": [1, 3]}),
        ({"cost_matrix": COSTS * [1, 3, 1]}, {"cost_matrix": [[0, 1], [3, 0]]}),
        ({"cost_matrix": (COSTS * [1, 3, 1]).to_dict("index")}, {"cost_matrix": [[0, 1], [3, 0]]}),
    ],
)
def test_parameters_by_label_survive_a_fold_that_lacks_a_class(by_label, in_order):
    rows, model = np.zeros((13, 1)), cart.DecisionTreeClassifier(**by_label)
    expected = cart.DecisionTreeClassifier(**in_order).fit(rows[:12], LABELS[:12])
    model.fit(rows[:12], LABELS[:12])
    assert model.predict([[0]]).tolist() == ["b"]
    assert model.predict_proba([[0]]) == pytest.approx(expected.predict_proba([[0]]))
    assert np.isfinite(cross_val_score(model, rows, LABELS, cv=KFold(3), error_score="raise")).all()


@pytest.mark.parametrize("y", [["a", "b"], ["a", "a"]])
def test_a_class_may_be_costly_to_confuse_only_with_an_absent_one(y):
    costs = COSTS.copy()
    costs.loc["a", "b"] = 0
    model = cart.DecisionTreeClassifier(cost_matrix=costs).fit([[0], [1]], y)
    assert model.predict([[0], [1]]).tolist() == y


def test_a_weight_for_only_an_absent_class_warns_and_fits():
    model = cart.DecisionTreeClassifier(class_weight={"rare": 9})
    with pytest.warns(UserWarning, match=r"names \['rare'\], which y lacks"):
        assert model.fit([[0], [0]], ["a", "b"]).predict_proba([[0]]).tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize(
    ("options", "y"),
    [
        ({"class_weight": {"1": 5}}, [0, 1]),
        ({"class_weight": {1: 5}}, ["no", "yes"]),
        ({"class_weight": {"Yes": 5}}, ["no", "yes"]),
        ({"priors": {"no": 1, "Yes": 5}}, ["no", "yes"]),
        ({"cost_matrix": pd.DataFrame(1 - np.eye(2), *[["Yes", "no"]] * 2)}, ["no", "yes"]),
        ({"cost_matrix": 1 - np.eye(3)}, ["no", "yes"]),
    ],
)
def test_a_mistaken_label_is_refused(options, y):
    with pytest.raises(ValueError, match=next(iter(options))):
        cart.DecisionTreeClassifier(**options).fit([[0], [1]], y)


def test_a_date_labels_the_same_class_in_any_type():
    y = np.array(["2024-01-01", "2025-01-01"], "M8[us]")
    model = cart.DecisionTreeClassifier(class_weight={dt.date(2025, 1, 1): 3}).fit([[0], [0]], y)
    assert model.predict_proba([[0]]).tolist() == [[0.25, 0.75]]

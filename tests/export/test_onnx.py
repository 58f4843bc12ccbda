"""The ONNX export, run in onnxruntime."""

import numpy as np
import pandas as pd
import pytest
from export_cases import (
    ALLOWS_UNSEEN,
    CASES,
    CONVERTED,
    ONE_LEAF,
    converted,
    deep,
    fitted,
    old_model,
    old_tables,
    one_leaf,
    pooled,
    probes,
    zero_and_its_text,
)

import cart

onnx = pytest.importorskip("onnx")
pytestmark = pytest.mark.filterwarnings(ALLOWS_UNSEEN)


def run(model, X):
    proto = cart.export_onnx(model)
    onnx.checker.check_model(proto, full_check=True)
    onnxruntime = pytest.importorskip("onnxruntime")
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    if isinstance(X, pd.DataFrame):
        notes = {each.name: each.doc_string for each in proto.graph.input}
        feed = {
            each.name: vector(X[each.name], each.type, notes[each.name])
            for each in session.get_inputs()
        }
    else:
        feed = X if isinstance(X, dict) else {"X": X}
    return session.run(None, feed)


def vector(series, kind, note):
    if series.dtype == "period[Q-DEC]":
        series = series.dt.start_time
    if note.startswith("A count of us"):
        is_duration = series.name == "span" or ":" in str(series.iloc[0])[:3]
        times = (
            pd.to_timedelta(series)
            if is_duration
            else pd.to_datetime(series, utc=True, format="ISO8601")
        )
        return times.dt.as_unit("us").array.asi8
    if kind == "tensor(string)":
        return series.astype(str).to_numpy(object, na_value="_" if series.name == "label" else "")
    if kind == "tensor(int64)":
        return series.to_numpy(np.int64, na_value=-(2**63))
    return series.to_numpy(np.float64, na_value=np.nan)


@pytest.mark.parametrize("name", [name for name in CASES if name != "surrogates"])
def test_onnx_scores_thresholds_missing_values_and_new_categories_bit_for_bit(name):
    model, X = fitted(name)[0], probes(name)
    *outputs, leaves = run(model, X)
    np.testing.assert_array_equal(leaves, model.apply(X))
    if "classes_" in vars(model):
        np.testing.assert_array_equal(np.squeeze(outputs[::2]).T, model.predict(X))
        np.testing.assert_array_equal(np.squeeze(outputs[1::2]), model.predict_proba(X))
    else:
        np.testing.assert_array_equal(outputs[0], model.predict(X))


def test_onnx_sends_a_missing_value_the_way_that_was_learned():
    x, y = np.array([[1], [2], [3], [4], [5], [np.nan]]), [0, 0, 1, 1, 1, 0]
    model = cart.DecisionTreeClassifier().fit(x, y)
    assert run(model, x)[0].tolist() == y
    assert run(model, x[:0])[1].shape == (0, 2)


def test_onnx_runs_for_a_tree_five_thousand_deep():
    model, x, y = deep()
    np.testing.assert_array_equal(run(model, x[::49])[0], y[::49])


@pytest.mark.parametrize(("dtype", "start"), [("i8", -(2**62)), ("i8", 2**53), ("u8", 2**64 - 20)])
def test_onnx_separates_neighbouring_64_bit_integers(dtype, start):
    X, y = np.array([[start + i, i // 4] for i in range(12)], dtype), np.arange(12) % 2
    np.testing.assert_array_equal(run(cart.DecisionTreeClassifier().fit(X, y), X)[0], y)


def test_onnx_takes_an_array_of_text_and_numbers_as_text():
    X = np.array([["a", 0.1], ["a", 0.2], ["b", 0.1], ["b", np.nan]], object)
    model = cart.DecisionTreeClassifier().fit(X, [0, 1, 1, 0])
    assert run(model, X.astype(str).astype(object))[0].tolist() == [0, 1, 1, 0]


def test_onnx_has_an_input_only_for_each_used_column():
    X = pd.DataFrame({"unused": [0.0] * 4, "leaf": [1.0, 2, 3, 4]})
    graph = cart.export_onnx(cart.DecisionTreeRegressor().fit(X, [0, 0, 1, 1])).graph
    assert [each.name for each in graph.input] == ["leaf"]
    assert [each.name for each in graph.output] == ["prediction", "leaf_"]


def test_onnx_refuses_surrogates():
    with pytest.raises(ValueError, match="surrogate"):
        cart.export_onnx(fitted("surrogates")[0])


def test_onnx_pools_ids_like_the_model():
    model, X = pooled()
    assert [feature.pools for feature in model.tree_._schema.features] == [True] * 3
    np.testing.assert_array_equal(run(model, X)[-1], model.apply(X))


@pytest.mark.parametrize("name", ONE_LEAF)
def test_onnx_scores_one_leaf(name):
    model, X, _ = one_leaf(name)
    *outputs, leaves = run(model, X)
    assert leaves.tolist() == [0] * len(X)
    predictions = np.transpose(outputs[::2]) if name == "two labels" else outputs[0]
    np.testing.assert_array_equal(predictions, model.predict(X))


@pytest.mark.parametrize("name", CONVERTED)
def test_onnx_scores_a_converted_column(name):
    model, X, y = converted(name)
    assert run(model, X)[0].tolist() == y


def test_onnx_treats_a_number_and_its_text_as_one_category():
    model, X, expected = zero_and_its_text()
    assert run(model, X)[0] == pytest.approx(expected)


@pytest.mark.parametrize("name", ["mixed_distinct", "iso_text"])
def test_onnx_scores_an_old_model_as_it_was_trained(name):
    model, X = old_model(name), old_tables()[name][1]
    np.testing.assert_array_equal(run(model, X)[0], model.predict(X))


def test_onnx_refuses_an_old_model_with_a_number_and_its_text():
    with pytest.raises(ValueError, match="categories 0 and '0' of column 'x'"):
        cart.export_onnx(old_model("mixed"))


def test_onnx_refuses_a_category_that_is_its_marker_for_missing_values():
    X = np.array([[1], [2**64 - 1]], np.uint64)
    model = cart.DecisionTreeClassifier(categorical_features=[0]).fit(X, [0, 1])
    with pytest.raises(ValueError, match=f"missing value as {2**64 - 1}, which is a category"):
        cart.export_onnx(model)

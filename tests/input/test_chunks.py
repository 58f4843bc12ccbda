"""Long columns are read in chunks, with the same result as in one piece."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import cart
from cart._input import chunks
from cart._input.targets import read_targets


@pytest.mark.parametrize("dtype", [np.int64, np.float64, "U6", "M8[s]"])
@pytest.mark.parametrize("n_distinct", [1, 50, 10**6])
@pytest.mark.parametrize("n_rows", [0, 1, 100, 5001])
def test_distinct_values_equal_numpys(n_rows, n_distinct, dtype, monkeypatch):
    monkeypatch.setattr(chunks, "NUMBERS_PER_CHUNK", 100)
    monkeypatch.setattr(chunks, "OBJECTS_PER_CHUNK", 100)
    array = np.random.default_rng(0).integers(0, n_distinct, n_rows).astype(dtype)
    expected = np.unique(array, return_inverse=True)
    np.testing.assert_equal(chunks.unique_inverse(array), expected)


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_each_chunk_may_meet_the_categories_in_another_order(make):
    y = np.repeat([2, 0, 1, 2, 3], chunks.NUMBERS_PER_CHUNK // 4 + 1)
    X = make({"x": np.array(["b", "a", "c", None], object)[y].tolist()})
    model = cart.DecisionTreeClassifier().fit(X, y)
    assert model.predict({"x": ["b", "a", "c", None]}).tolist() == [0, 1, 2, 3]
    assert model.tree_.n_node_samples[0] == len(y)


def test_a_large_integer_stays_exact_when_a_later_chunk_has_floats():
    rows = [[2**60, 0], [2**60 + 1, 0]] + [[0, 0]] * 2 * chunks.OBJECTS_PER_CHUNK + [[0, 0.5]]
    model = cart.DecisionTreeClassifier().fit(rows, [1, 2] + [0] * (len(rows) - 2))
    assert model.predict(rows[:3]).tolist() == [1, 2, 0]


@pytest.mark.parametrize(
    "make",
    [
        pd.Index,
        lambda labels: pd.Index(labels.astype(str)),
        lambda labels: pd.MultiIndex.from_arrays([labels // 2, labels % 2]),
    ],
)
def test_labels_may_move_between_the_chunks_of_an_index(make):
    labels = np.arange(chunks.OBJECTS_PER_CHUNK + 2)
    X, model = pd.DataFrame({"x": 0}, make(labels)), cart.DecisionTreeRegressor()
    with pytest.raises(ValueError, match="another order"):
        model.fit(X, pd.Series(1, make(np.roll(labels, 1))))
    for other in (labels, labels + 1):
        assert model.fit(X, pd.Series(1, make(other))).predict(X[:1]).tolist() == [1]


def test_several_outputs_are_copied_whole_across_chunks():
    y = np.arange(600_000.0).reshape(-1, 3)
    assert np.array_equal(read_targets(y, len(y), are_labels=False).values, y)

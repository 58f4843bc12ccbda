"""However a column of X, y or the weights is stored, it gives the same tree as a plain list."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import assert_same_tree

import cart

CODES = [2, 0, 1, 1, 3, 0, 2, 2]
Y = np.array([5.0, 1, 9, 9, 3, 1, 5, 5])
INTS = [1, 2, 3, 40]
BIG_INTS = [2**60 + step for step in range(4)]
FLOATS = [0.5, 1.5, 2.0, 8.0]
DECIMALS = [Decimal(text) for text in ("0.1", "0.7", "2.0", "3.3")]
TEXTS = ["a", "b", "c", "d"]
BYTES = [text.encode() for text in TEXTS]
DATES = [dt.date(2024, 3, day) for day in INTS[:3]] + [dt.date(9999, 1, 1)]
TIMES = [dt.datetime(2024, 3, 1, 0, 0, second) for second in INTS]
ZONED = [time.replace(tzinfo=dt.UTC) for time in TIMES]
CLOCKS = [time.time() for time in TIMES]
DURATIONS = [dt.timedelta(seconds=second) for second in INTS]
BOOLEANS = [False, True, False, True]

ARROW_TYPES = [
    (INTS, pa.int8()),
    (BIG_INTS, pa.uint64()),
    (FLOATS, pa.float16()),
    (FLOATS, pa.float64()),
    (BOOLEANS, pa.bool_()),
    (DECIMALS, pa.decimal32(5, 1)),
    (DECIMALS, pa.decimal256(50, 1)),
    (TEXTS, pa.string()),
    (TEXTS, pa.large_string()),
    (TEXTS, pa.string_view()),
    (TEXTS, pa.json_()),
    (BYTES, pa.binary()),
    (BYTES, pa.binary(1)),
    (BYTES, pa.binary_view()),
    (TEXTS, pa.dictionary(pa.uint8(), pa.string())),
    (TEXTS, pa.dictionary(pa.int64(), pa.large_string())),
    (TEXTS, pa.run_end_encoded(pa.int16(), pa.string())),
    (BIG_INTS, pa.run_end_encoded(pa.int32(), pa.int64())),
    (DATES, pa.date32()),
    (DATES, pa.date64()),
    (TIMES, pa.timestamp("s")),
    (ZONED, pa.timestamp("ns", "Asia/Tokyo")),
    (CLOCKS, pa.time32("s")),
    (CLOCKS, pa.time64("ns")),
    (DURATIONS, pa.duration("ms")),
]
POLARS_TYPES = [
    (INTS, pl.UInt8),
    (BIG_INTS, pl.Int64),
    (BIG_INTS, pl.Int128),
    (BIG_INTS, pl.UInt128),
    (FLOATS, pl.Float16),
    (BOOLEANS, pl.Boolean),
    (DECIMALS, pl.Decimal(10, 1)),
    (TEXTS, pl.String),
    (TEXTS, pl.Categorical),
    (TEXTS, pl.Object),
    (TEXTS, pl.Extension("example.code", pl.String)),
    (BYTES, pl.Binary),
    (DATES, pl.Date),
    (TIMES, pl.Datetime("ms")),
    (ZONED, pl.Datetime("ns", "Asia/Tokyo")),
    (CLOCKS, pl.Time),
    (DURATIONS, pl.Duration("ns")),
]
PANDAS_TYPES = [
    (INTS, "UInt8"),
    (BIG_INTS, "Int64"),
    (FLOATS, "Float32"),
    (BOOLEANS, "boolean"),
    (TEXTS, "str"),
    (TEXTS, "string[python]"),
    (TEXTS, "category"),
    (TEXTS, pd.SparseDtype(object)),
    (FLOATS, pd.SparseDtype(float)),
    (FLOATS, pd.SparseDtype(float, 0.5)),
    (TIMES, "M8[s]"),
    (ZONED, "datetime64[ns, UTC]"),
    (DURATIONS, "m8[s]"),
]


def arrow_chunks(values, dtype):
    """The first chunk is a slice, and the second is empty."""
    first = pa.array(values[-1:] + values[:3], dtype)[1:]
    return pa.chunked_array([first, first[:0], pa.array(values[3:], dtype)])


def pandas_on_arrow(values, dtype):
    return pd.Series(pd.arrays.ArrowExtensionArray(arrow_chunks(values, dtype)))


def polars_chunks(values, dtype):
    return pl.concat([pl.Series(part, dtype=dtype) for part in (values[:3], values[3:])])


def pandas_series(values, dtype):
    return pd.Series(values, dtype=dtype)


FRAMES = {
    arrow_chunks: pa.table,
    pandas_on_arrow: pd.DataFrame,
    polars_chunks: pl.DataFrame,
    pandas_series: pd.DataFrame,
}
STORAGES = [
    pytest.param(make, distinct, dtype, id=f"{make.__name__}-{dtype}")
    for make, types in zip(FRAMES, [ARROW_TYPES] * 2 + [POLARS_TYPES, PANDAS_TYPES], strict=True)
    for distinct, dtype in types
]


@pytest.mark.parametrize("has_missing", [False, True])
@pytest.mark.parametrize(("make", "distinct", "dtype"), STORAGES)
def test_every_storage_of_x_gives_the_same_tree(make, distinct, dtype, has_missing):
    values = [None if has_missing and code == 1 else distinct[code] for code in CODES]
    X, plain = FRAMES[make]({"x": make(values, dtype)}), {"x": values}
    expected = cart.DecisionTreeRegressor().fit(plain, Y)
    assert expected.get_n_leaves() == len(set(values))
    assert_same_tree(expected, cart.DecisionTreeRegressor().fit(X, Y))
    assert expected.apply(X).tolist() == expected.apply(plain).tolist()
    assert expected.apply(X[:0]).tolist() == []


@pytest.mark.parametrize(("make", "distinct", "dtype"), STORAGES)
def test_every_storage_of_y_and_weights_is_read(make, distinct, dtype):
    X, values = np.c_[CODES], [distinct[code] for code in CODES]
    column, with_missing = make(values, dtype), make([*values[:5], None, *values[6:]], dtype)
    if distinct is not FLOATS:
        model = cart.DecisionTreeClassifier().fit(X, column)
        assert model.predict_proba(X).argmax(axis=1).tolist() == [
            sorted(set(values)).index(value) for value in values
        ]
        with pytest.raises(ValueError, match=r"y contains NaN.* row 5"):
            model.fit(X, with_missing)
    if any(distinct is own for own in (INTS, BIG_INTS, FLOATS, DECIMALS, BOOLEANS)):
        numbers = np.array(values, float)
        assert cart.DecisionTreeRegressor().fit(X, column).predict(X).tolist() == numbers.tolist()
        mean = cart.DecisionTreeRegressor().fit(0 * X, Y, column).predict([[0]])
        assert mean == pytest.approx(np.average(Y, weights=numbers))
        with pytest.raises(ValueError, match=r"sample_weight contains NaN.* row 5"):
            cart.DecisionTreeRegressor().fit(X, Y, with_missing)
    else:
        with pytest.raises(ValueError, match=r"y must hold (real )?numbers"):
            cart.DecisionTreeRegressor().fit(X, column)


def test_a_null_may_be_in_an_arrow_dictionary():
    parts = [pa.array(own).dictionary_encode("encode") for own in (["a", None], [None, "b"])]
    X = pa.table({"x": pa.chunked_array(parts), "empty": pa.nulls(4)})
    model = cart.DecisionTreeRegressor().fit(X, [1, 2, 2, 3])
    assert model.predict({"x": ["b", None, "a"]}).tolist() == [3, 2, 1]


@pytest.mark.parametrize("dtype", [bool, np.uint8, float])
def test_sparse_dummies_give_the_dense_tree_without_python_objects(dtype, monkeypatch):
    dense, sparse = (pd.get_dummies(CODES, dtype=dtype, sparse=own) for own in (False, True))
    expected = cart.DecisionTreeRegressor().fit(dense, Y)
    monkeypatch.delattr("cart._input.readers.objects.read_objects")
    assert_same_tree(expected, cart.DecisionTreeRegressor().fit(sparse, Y))


def test_sparse_integers_with_missing_values_stay_exact():
    column = pd.arrays.SparseArray.from_indices(
        [2**60, 2**60 + 1], indices=[1, 2], length=3, fill_value=np.nan
    )
    X = pd.DataFrame({"x": column})
    model = cart.DecisionTreeRegressor().fit(X, [1, 2, 3])
    assert model.predict({"x": [None, 2**60, 2**60 + 1]}).tolist() == [1, 2, 3]


def test_one_row_of_a_large_categorical_is_matched_by_value():
    dtype = pd.CategoricalDtype(TEXTS[::-1])
    model = cart.DecisionTreeRegressor().fit({"x": [*TEXTS, None]}, range(5))
    for values, expected in ((["b"], [1]), ([None, "c"], [4, 2]), ([None], [4])):
        assert model.predict(pd.DataFrame({"x": values}, dtype=dtype)).tolist() == expected


@pytest.mark.parametrize("n_rows", [2, 12])
@pytest.mark.parametrize("dtype", [np.int64, np.float32, str])
def test_unused_categories_change_neither_the_tree_nor_the_classes(dtype, n_rows):
    categories = np.arange(20).astype(dtype)
    column = pd.Series(pd.Categorical.from_codes([3, 7] * (n_rows // 2), categories))
    model = cart.DecisionTreeClassifier().fit({"x": column}, column)
    assert model.tree_.left_categories(0) == (categories[3],)
    assert model.predict({"x": column}).tolist() == column.tolist()
    assert model.classes_.dtype == {np.int64: np.int64, np.float32: float, str: object}[dtype]

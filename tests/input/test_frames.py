"""The same data gives the same tree, however it is held."""

import datetime as dt
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from dateutil.tz import tzoffset
from helpers import assert_same_tree

import cart

RNG = np.random.default_rng(0)
N = 600


def with_missing(values):
    return [None if RNG.random() < 0.1 else value for value in values]


COLUMNS = {
    "float": with_missing(RNG.normal(size=N).tolist()),
    "int": with_missing((2**60 + RNG.integers(0, 9, N)).tolist()),
    "flag": with_missing((RNG.random(N) < 0.5).tolist()),
    "price": with_missing([Decimal(int(cents)).scaleb(-2) for cents in RNG.integers(0, 9999, N)]),
    "text": with_missing(RNG.choice(list("abcdefg"), N).tolist()),
    "day": with_missing(
        [dt.date(2024, 1, 1) + dt.timedelta(int(d)) for d in RNG.integers(0, 90, N)]
    ),
    "time": with_missing(
        [dt.datetime(2024, 1, 1) + dt.timedelta(0, int(s)) for s in RNG.integers(0, 1e6, N)]
    ),
    "zoned": with_missing(
        [dt.datetime.fromtimestamp(int(s), dt.UTC) for s in RNG.integers(0, 1e9, N)]
    ),
    "wait": with_missing([dt.timedelta(0, int(s)) for s in RNG.integers(0, 1e4, N)]),
}
Y = RNG.normal(size=N)
ARROW = pa.table(COLUMNS)
NULLABLE = {
    pa.int64(): pd.Int64Dtype(),
    pa.bool_(): pd.BooleanDtype(),
    pa.float64(): pd.Float64Dtype(),
}
PANDAS = ARROW.to_pandas(types_mapper=NULLABLE.get)
POLARS = pl.DataFrame(COLUMNS)
MODEL = cart.DecisionTreeRegressor().fit(ARROW, Y)
FORMS = {
    "pandas": PANDAS,
    "pandas on arrow": ARROW.to_pandas(types_mapper=pd.ArrowDtype),
    "pandas objects": pd.DataFrame(COLUMNS, dtype=object),
    "pandas category": PANDAS.astype({"text": pd.CategoricalDtype(list("zgfedcba"))}),
    "other units": PANDAS.astype(
        {"time": "M8[ns]", "wait": "m8[s]", "day": "M8[ms]", "zoned": "datetime64[ns, Asia/Tokyo]"}
    ),
    "polars": POLARS,
    "polars category": POLARS.with_columns(pl.col("text").cast(pl.Categorical)),
    "arrow chunks": pa.concat_tables(
        part.set_column(4, "text", part["text"].dictionary_encode())
        for part in (ARROW[:7], ARROW[7:])
    ),
    "dict of columns": COLUMNS,
    "list of dicts": ARROW.to_pylist(),
}
ROWS = list(zip(*COLUMNS.values(), strict=True))


def test_every_kind_of_column_is_used_and_fitted_exactly():
    assert (MODEL.feature_importances_ > 0).all()
    assert (MODEL.predict(ARROW) == Y).all()
    assert MODEL.feature_names_in_.tolist() == list(COLUMNS)
    assert MODEL.is_categorical_.tolist() == [name == "text" for name in COLUMNS]


@pytest.mark.parametrize("form", FORMS)
def test_every_library_gives_the_same_tree_and_predictions(form):
    assert_same_tree(MODEL, cart.DecisionTreeRegressor().fit(FORMS[form], Y))
    assert (MODEL.predict(FORMS[form]) == Y).all()


@pytest.mark.parametrize("X", [ROWS, np.array(ROWS, object)])
def test_rows_without_names_match_by_position_with_a_warning(X):
    assert_same_tree(MODEL, cart.DecisionTreeRegressor().fit(X, Y))
    with pytest.warns(UserWarning, match="X does not have valid feature names") as caught:
        assert (MODEL.predict(X) == Y).all()
    assert [warning.filename for warning in caught] == [__file__]


def test_columns_match_by_name_and_extra_ones_are_ignored():
    shuffled = PANDAS.iloc[:, ::-1].assign(extra=[[1]] * N)
    assert (pickle.loads(pickle.dumps(MODEL)).predict(shuffled) == Y).all()


def test_integer_labels_of_columns_match_too():
    X = pd.DataFrame(RNG.normal(size=(N, 3)))
    assert (cart.DecisionTreeRegressor().fit(X, Y).predict(X[[2, 0, 1]]) == Y).all()


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("empty", [None, np.nan, pd.NaT, pd.Series([None] * N, dtype="string")])
def test_an_empty_column_is_just_missing(name, empty):
    expected = MODEL.predict(POLARS.with_columns(pl.lit(None, POLARS[name].dtype).alias(name)))
    assert (MODEL.predict(PANDAS.assign(**{name: empty})) == expected).all()
    assert (MODEL.predict(POLARS.with_columns(pl.lit(None).alias(name))) == expected).all()


@pytest.mark.parametrize("missing", [None, np.nan])
def test_a_column_that_was_empty_in_training_may_hold_anything(missing):
    model = cart.DecisionTreeRegressor().fit(PANDAS.assign(note=missing), Y)
    assert (model.predict(PANDAS.assign(note="text")) == Y).all()


def test_complex_numbers_are_refused():
    with pytest.raises(ValueError, match="'z' must hold real numbers"):
        cart.DecisionTreeRegressor().fit(PANDAS.assign(z=1j), Y)


def test_no_rows_give_no_predictions():
    assert MODEL.predict(PANDAS[:0]).shape == MODEL.predict(POLARS[:0]).shape == (0,)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        (PANDAS.drop(columns="price"), "lacks the column 'price'"),
        (PANDAS.assign(float="1.234,50"), "'float' held numbers .* holds text .*'1.234,50'"),
        (PANDAS.assign(time=PANDAS["zoned"]), "'time' held times with no zone .* with a zone"),
        (PANDAS.assign(zoned=PANDAS["time"]), "'zoned' held times with a zone"),
        (PANDAS.assign(wait=1), "'wait' held durations .* holds numbers"),
        (PANDAS.assign(text=1), "'text' held text .* holds numbers"),
        (pd.concat([PANDAS, PANDAS["float"]], axis=1), "duplicate column names.*'float'"),
    ],
)
def test_a_column_that_changed_is_named(changed, message):
    with pytest.raises(ValueError, match=message):
        MODEL.predict(changed)


def test_categories_match_by_value():
    model = cart.DecisionTreeClassifier(categorical_features=["code"])
    model.fit(pd.DataFrame({"code": [1, 2, 3]}), ["a", "b", "a"])
    assert model.tree_.left_categories(0) == (1, 3)
    for codes in ([3.0, 2.0], pd.Categorical([3, 2], [9, 3, 2]), [Decimal(3), Decimal("2.0")]):
        assert model.predict(pd.DataFrame({"code": codes})).tolist() == ["a", "b"]


def test_new_categories_follow_the_heavier_child_with_one_warning():
    X = pd.DataFrame({"town": ["a", "b", "b", None], "size": ["s"] * 4})
    model = cart.DecisionTreeClassifier().fit(X, [0, 1, 1, 0], [1, 2, 2, 1])
    with pytest.warns(cart.UnseenCategoryWarning, match=r"'town' \('new'\)\.$") as caught:
        predictions = model.predict(pd.DataFrame({"town": ["new", None], "size": ["xl", "s"]}))
    assert predictions.tolist() == [1, 0]
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    "make",
    [
        lambda values, order: pd.DataFrame({"x": pd.Categorical(values, order, ordered=True)}),
        lambda values, order: pl.DataFrame({"x": pl.Series(values, dtype=pl.Enum(order))}),
        lambda values, order: pa.table({"x": pd.Categorical(values, order, ordered=True)}),
    ],
)
def test_ordered_categories_split_by_their_order(make):
    X = make(["low", "mid", "mid", "top"], ["low", "mid", "high", "top"])
    tree = cart.DecisionTreeRegressor(max_depth=1).fit(X, [1, 0, 0, 2]).tree_
    assert (tree.left_categories(0), tree.right_categories(0)) == (("low", "mid", "high"), ("top",))
    assert np.isnan(tree.threshold[0])
    with pytest.warns(cart.UnseenCategoryWarning):
        assert tree.apply(pd.DataFrame({"x": ["top", "high", "new"]})).tolist() == [2, 1, 1]


def test_times_a_nanosecond_apart_are_parted_in_any_unit():
    times = pd.Timestamp("2024-03-01").as_unit("ns") + pd.to_timedelta([0, 1, 1000], unit="ns")
    model = cart.DecisionTreeClassifier().fit(pd.DataFrame({"t": times}), [0, 1, 2])
    assert model.predict(pd.DataFrame({"t": times})).tolist() == [0, 1, 2]
    coarse = np.array(["1000-01-01", "2024-03-01", "9999-12-31"], "M8[s]")
    assert model.predict(pd.DataFrame({"t": coarse})).tolist() == [0, 0, 2]
    model.fit(pd.DataFrame({"t": times[[0, 2]]}), [0, 1])
    fine = times[0] + pd.to_timedelta([500, 501], unit="ns")
    assert model.predict(pd.DataFrame({"t": fine})).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("spelling", "what"),
    [
        ("{0:,.2f}", "numbers"),
        ("{0}.97", "numbers"),
        ("{0}%", "numbers"),
        (" ${0} ", "numbers"),
        ("({0})", "numbers"),
        ("{0},5 €", "numbers"),
        ("{0} kg", "numbers"),
        ("{0}/03/01", "dates"),
        ("01/03/{0} 14:05", "dates"),
        ("1 Mar {0}", "dates"),
        ("{0}-02-30", "dates"),
    ],
)
def test_unparsed_text_is_refused_unless_declared(spelling, what):
    values = [spelling.format(2000 + row // 2) for row in range(100)] + ["n/a"]
    X, y = pd.DataFrame({"amount": values}), np.arange(101) // 2 % 2
    with pytest.raises(ValueError, match=f"'amount' holds text that looks like {what}"):
        cart.DecisionTreeClassifier().fit(X, y)
    assert cart.DecisionTreeClassifier(categorical_features=["amount"]).fit(X, y).score(X, y) == 1
    assert cart.DecisionTreeClassifier().fit(X.astype("category"), y).score(X, y) == 1


@pytest.mark.parametrize(
    "labels", [["0", "1", "2", "3+"], ["9th", "10th", "11th"], ["18-25", "26-35"], ["May", "June"]]
)
def test_labels_with_digits_are_not_mistaken_for_numbers(labels):
    X = pd.DataFrame({"x": labels})
    assert cart.DecisionTreeClassifier().fit(X, labels).predict(X).tolist() == labels


@pytest.mark.parametrize("given", [["b"], [1], [False, True], np.array([False, True])])
def test_categorical_features_takes_names_indices_or_a_mask(given):
    X = pd.DataFrame({"a": [0, 0, 0], "b": [1, 2, 3]})
    model = cart.DecisionTreeClassifier(categorical_features=given).fit(X, [0, 1, 0])
    assert model.get_n_leaves() == 2


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (None, "'text' holds text"),
        (["nope"], "names 'nope'"),
        ([True], "mask of 9"),
        ("text", "list of names"),
    ],
)
def test_bad_categorical_features_are_named(given, message):
    with pytest.raises(ValueError, match=message):
        cart.DecisionTreeRegressor(categorical_features=given).fit(PANDAS, Y)


@pytest.mark.parametrize(
    "series",
    [
        pd.Series,
        pl.Series,
        pa.array,
        lambda v: pa.chunked_array([v]),
        lambda v: pd.Series(v, dtype="category"),
    ],
)
def test_y_and_weights_may_be_series(series):
    X, labels = [[0], [1], [1]], ["b", "a", "c"]
    model = cart.DecisionTreeClassifier().fit(X, series(labels), series([1, 1, 3]))
    assert model.predict(X).tolist() == ["b", "c", "c"]
    assert model.score(X, series(labels)) == 2 / 3
    with pytest.raises(ValueError, match=r"y contains NaN.* row 1"):
        model.fit(X, series(["a", None, "b"]))


def test_a_refit_on_an_array_forgets_the_names():
    model = cart.DecisionTreeRegressor().fit(PANDAS, Y).fit(Y[:, None], Y)
    assert not hasattr(model, "feature_names_in_")


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_short_frames_of_numbers_are_matched_by_name_and_read_exactly(make):
    columns = {"a": np.array([0.5, 0.5], np.float32), "b": np.array([2**60, 2**60 + 1])}
    model = cart.DecisionTreeClassifier().fit(make(columns), [0, 1])
    assert model.predict(make(columns)).tolist() == [0, 1]
    assert model.predict(make({"b": columns["b"], "a": columns["a"]})).tolist() == [0, 1]
    columns["b"] = np.array([2**30, 2**30 + 1], np.int32)
    assert model.fit(make(columns), [0, 1]).predict(make(columns)).tolist() == [0, 1]
    with pytest.raises(ValueError, match="'b' held numbers"):
        model.predict(make(columns | {"b": np.array([0, 1], "M8[us]")}))


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_long_text_columns_may_bring_a_category_late(make):
    X = make({"a": ["x", None] * 40_000 + ["late"], "b": ["u"] * 80_001})
    y = np.r_[[0, 1] * 40_000, 2]
    assert (cart.DecisionTreeClassifier().fit(X, y).predict(X) == y).all()


@pytest.mark.parametrize(
    ("trained", "given"), [(["a", 0], [0, "b"]), ([10, 20], [20, 30]), ([0, 1], [1, 2])]
)
def test_an_absent_column_is_an_error_whatever_its_label(trained, given):
    model = cart.DecisionTreeClassifier().fit(pd.DataFrame(np.eye(2), columns=trained), [0, 1])
    with pytest.raises(ValueError, match=f"lacks the column '{trained[0]}'"):
        model.predict(pd.DataFrame(np.eye(2), columns=given))


def test_parameters_in_a_series_are_matched_by_name(tmp_path):
    X = pd.DataFrame({"a": [0, 1, 2], "b": 0})
    model = cart.DecisionTreeRegressor(monotonic_cst=pd.Series({"b": 0, "a": 1}))
    assert model.fit(X, [2, 1, 0]).predict(X).tolist() == [1, 1, 1]
    assert cart.to_sklearn(model).monotonic_cst == [1, 0]
    model.set_params(categorical_features=pd.Series({"b": True, "a": False}))
    cart.save(model.fit(X, [2, 1, 0]), tmp_path / "model.json")
    model = cart.load(tmp_path / "model.json").fit(X, [2, 1, 0])
    assert (model.is_categorical_.tolist(), model.get_n_leaves()) == ([False, True], 1)


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(
            [dt.datetime(2024, 3, day, tzinfo=tzoffset("CET", 3600)) for day in (1, 2)],
            dtype=object,
        ),
        pd.arrays.ArrowExtensionArray(pa.array(["a", "b"]).dictionary_encode()),
    ],
)
def test_dateutil_zones_and_arrow_categories_are_read(column):
    X = pd.DataFrame({"x": column})
    assert cart.DecisionTreeClassifier().fit(X, [0, 1]).predict(X).tolist() == [0, 1]


def test_the_callers_frame_is_not_changed():
    X = PANDAS.copy(deep=True)
    cart.DecisionTreeRegressor(missing="surrogate").fit(X, Y).predict(X)
    pd.testing.assert_frame_equal(X, PANDAS)


def test_duplicate_columns_are_refused_by_fit():
    with pytest.raises(ValueError, match="'a'"):
        cart.DecisionTreeClassifier().fit(pd.DataFrame(np.eye(2), columns=["a", "a"]), [0, 1])


def test_a_missing_value_in_a_category_of_integers_is_missing_in_a_short_frame():
    X = pd.DataFrame({"a": [0, 5, 5], "b": 0})
    model = cart.DecisionTreeRegressor().fit(X, [0, 1, 1])
    assert model.predict(X.assign(a=pd.Categorical([0, None, 5]))).tolist() == [0, 1, 1]

"""Lazy predictions equal those of one process, and stay with their rows."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask_cases import REORDERINGS, ROWS, SAME_ORDER, in_partitions

import cart

COLUMNS = ["a", "b"]
MATRIX = ROWS[COLUMNS].to_numpy()
WORDS = ROWS["y"].map({True: "yes", False: "no"})
TARGETS = {
    "booleans": ROWS["y"],
    "text": WORDS,
    "numpy text": WORDS.to_numpy(str),
    "integers": ROWS["key"] + 1,
    "outputs": pd.DataFrame({"word": WORDS, "key": ROWS["key"]}),
}
METHODS = ["predict", "predict_proba", "predict_log_proba", "apply"]
MODEL = cart.DecisionTreeRegressor().fit(ROWS[COLUMNS], ROWS["c"])  # It predicts c exactly.


@pytest.fixture(scope="module")
def parquet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rows")
    dd.from_pandas(ROWS, 4).to_parquet(folder, write_index=False)
    return folder


def as_list(result):
    return result if isinstance(result, list) else [result]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("target", TARGETS)
def test_an_array_gives_a_lazy_array(target, method):
    predict = getattr(cart.DecisionTreeClassifier(max_depth=3).fit(MATRIX, TARGETS[target]), method)
    results = predict(da.from_array(MATRIX, ((100, 0, 200), 1)))
    for result, expected in zip(as_list(results), as_list(predict(MATRIX)), strict=True):
        assert isinstance(result, da.Array)
        assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_array_equal(result.compute(), expected, strict=True)


def test_masked_cells_are_missing():
    X = np.ma.masked_greater(MATRIX, 1)
    model = cart.DecisionTreeRegressor(max_depth=4).fit(X, ROWS["a"])
    lazy = da.from_array(X, 70, asarray=False)
    np.testing.assert_array_equal(model.predict(lazy).compute(), model.predict(X))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("target", TARGETS)
def test_a_frame_gives_a_lazy_frame_with_its_index(target, method):
    X = ROWS[COLUMNS].set_axis([f"row {row % 9}" for row in ROWS.index])
    y = TARGETS[target]
    model = cart.DecisionTreeClassifier(max_depth=3).fit(ROWS[COLUMNS], y)
    results = as_list(getattr(model, method)(in_partitions(X, [0, 100, 100])))
    labels = as_list(model.classes_) if "proba" in method else [getattr(y, "columns", None)]
    for result, own, names in zip(results, as_list(getattr(model, method)(X)), labels, strict=True):
        expected = pd.Series(own, X.index) if own.ndim == 1 else pd.DataFrame(own, X.index, names)
        dd.assert_eq(result, expected, sort_results=False)


@pytest.mark.usefixtures("_each_scheduler")
@pytest.mark.parametrize("step", [*REORDERINGS, "filter"])
def test_a_prediction_can_be_assigned_to_its_frame(parquet, step):
    table = (REORDERINGS | SAME_ORDER)[step](dd.read_parquet(parquet))
    table["selected"] = MODEL.predict(table[COLUMNS])
    rows = table.compute()
    assert len(rows) > 100
    assert (rows["selected"] == rows["c"]).all()


@pytest.mark.parametrize(
    "features",
    [lambda t: t, lambda t: t[COLUMNS], lambda t: t.drop(columns="c").fillna(0)],
    ids=["all", "selected", "derived"],
)
@pytest.mark.parametrize("step", ["shuffle", "merge", "sort", "set_index"])
def test_optimizing_later_steps_keeps_a_prediction_with_its_row(parquet, step, features):
    table = REORDERINGS[step](dd.read_parquet(parquet))
    table = table.assign(p=MODEL.predict(features(table)))
    for later in (table[["p", "c"]], table[table["d"] > 0][["p", "c"]]):
        rows = later.compute(scheduler="threads", num_workers=4)
        assert len(rows) > 100
        assert (rows["p"] == rows["c"]).all()


@pytest.mark.parametrize("target", ["booleans", "text", "integers"])
def test_labels_leaves_and_a_probability_can_be_assigned(parquet, target):
    model = cart.DecisionTreeClassifier(max_depth=3).fit(ROWS[COLUMNS], TARGETS[target])
    table = REORDERINGS["merge"](dd.read_parquet(parquet, filters=[("key", ">", 4)]))
    X, label = table[COLUMNS], model.classes_.tolist()[1]
    table = table.assign(
        label=model.predict(X), leaf=model.apply(X), p=model.predict_proba(X)[label]
    )
    rows = table.compute(scheduler="threads", num_workers=4)
    assert len(rows) == (ROWS["key"] > 4).sum()
    np.testing.assert_array_equal(rows["label"], model.predict(rows))
    np.testing.assert_array_equal(rows["leaf"], model.apply(rows))
    np.testing.assert_array_equal(rows["p"], model.predict_proba(rows)[:, 1])


def test_a_lazy_prediction_outlives_a_refit():
    model = cart.DecisionTreeRegressor().fit(ROWS[COLUMNS], ROWS["c"])
    X = dd.from_pandas(ROWS[COLUMNS], 2)
    first = model.predict(X)
    second = model.fit(ROWS[COLUMNS], ROWS["d"]).predict(X)
    np.testing.assert_array_equal(dask.compute(first, second), ROWS[["c", "d"]].T)


def test_a_wrong_column_is_named_before_any_work():
    with pytest.raises(ValueError, match="'b'"):
        MODEL.predict(dd.from_pandas(ROWS[["a"]], 2))


def test_a_column_that_no_split_uses_may_be_absent():
    model = cart.DecisionTreeClassifier().fit(ROWS[COLUMNS], ROWS["y"])
    np.testing.assert_array_equal(model.predict(dd.from_pandas(ROWS[["a"]], 2)), ROWS["y"])


def test_an_array_after_a_fit_on_names_warns_at_the_call():
    with pytest.warns(UserWarning, match="feature names"):
        MODEL.predict(da.from_array(MATRIX, 100))


def predict_with(X, model):
    return model.predict(np.asarray(X))


def test_models_with_equal_parameters_are_told_apart(client):
    models = [cart.DecisionTreeRegressor().fit(MATRIX, ROWS[name]) for name in "cd"]
    frame, array = dd.from_pandas(ROWS[COLUMNS], 2), da.from_array(MATRIX, (150, 2))
    for make in (
        lambda model: frame.map_partitions(predict_with, model, meta=np.empty(0)),
        lambda model: array.map_blocks(predict_with, model, drop_axis=1, dtype=float),
        lambda model: array.map_blocks(model.predict, drop_axis=1, dtype=float),
        lambda model: dask.delayed(predict_with, pure=True)(MATRIX, model),
    ):
        np.testing.assert_array_equal(dask.compute(*map(make, models)), ROWS[["c", "d"]].T)
    futures = [client.submit(predict_with, MATRIX, model) for model in models]
    np.testing.assert_array_equal(client.gather(futures), ROWS[["c", "d"]].T)


def test_a_model_passes_through_compute():
    (result,) = dask.compute({"model": MODEL, "lazy": dask.delayed(1)})
    np.testing.assert_array_equal(result["model"].predict(ROWS), ROWS["c"])

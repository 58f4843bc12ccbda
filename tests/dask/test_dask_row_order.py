"""X, y, weights and groups stay in step, or are refused."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask_cases import REORDERINGS, ROWS, SAME_ORDER
from helpers import assert_same_tree

import cart

MODEL = cart.DecisionTreeClassifier().fit(ROWS[["a"]].to_numpy(), ROWS["y"].to_numpy())
NAMED = cart.DecisionTreeClassifier().fit(ROWS[["a"]], ROWS["y"])
FORMS = {
    "frame": lambda values: values,
    "values": lambda values: values.values,
    "array": lambda values: values.to_dask_array(lengths=True).rechunk(70),
    "pandas": lambda values: values.compute(),
    "numpy": lambda values: values.compute().to_numpy(),
}
MIXES = [
    ("frame", "values"),
    ("values", "frame"),
    ("values", "array"),
    ("frame", "pandas"),
    ("values", "numpy"),
    ("pandas", "frame"),
    ("numpy", "values"),
]
OUT_OF_STEP = "do not come from the same run"


def calls(X, y):
    model = NAMED if hasattr(X, "columns") else MODEL
    return [
        lambda: cart.DecisionTreeClassifier().fit(X, y).get_n_leaves() == 2,
        lambda: model.score(X, y) == 1,
        lambda: [own.rates[True] for own in cart.segments(model, X, y)] == [0, 1],
        # With no errors in n rows, the bound is 1 - 0.05 ** (1 / n). One error is 1.58 times that.
        lambda: cart.error_bound(model, X, y) < 1.01 * (1 - 0.05 ** (1 / np.asarray(y).size)),
    ]


@pytest.mark.usefixtures("_each_scheduler")
@pytest.mark.parametrize("step", REORDERINGS)
def test_columns_of_one_frame_stay_in_step(step):
    table = REORDERINGS[step](dd.from_pandas(ROWS, 4))
    assert all(call() for call in calls(table[["a"]].repartition(npartitions=2), table["y"]))


@pytest.mark.usefixtures("_each_scheduler")
def test_weights_and_groups_stay_in_step():
    table = REORDERINGS["merge"](dd.from_pandas(ROWS, 4))

    def fit(rows):
        model = cart.DecisionTreeRegressorCV(cv=2, max_depth=2)
        return model.fit(rows[["a", "b"]], rows["a"] + rows["c"], rows["d"].abs(), rows["key"])

    expected, model = fit(ROWS), fit(table)
    assert_same_tree(expected, model)
    np.testing.assert_allclose(model.cv_results_["mean_loss"], expected.cv_results_["mean_loss"])


@pytest.mark.parametrize(("X_form", "y_form"), MIXES)
@pytest.mark.parametrize("step", REORDERINGS)
def test_separate_runs_of_a_shuffle_are_refused(step, X_form, y_form):
    table = REORDERINGS[step](dd.from_pandas(ROWS, 4))
    for call in calls(FORMS[X_form](table[["a"]]), FORMS[y_form](table["y"])):
        with pytest.raises(ValueError, match=f"X and y {OUT_OF_STEP}"):
            call()


@pytest.mark.parametrize("step", REORDERINGS)
def test_separate_runs_are_refused_on_a_cluster(client, step):
    table = REORDERINGS[step](dd.from_pandas(ROWS, 4))
    with pytest.raises(ValueError, match=OUT_OF_STEP):
        cart.DecisionTreeClassifier().fit(table[["a"]], table["y"].values)


@pytest.mark.parametrize("name", ["sample_weight", "groups"])
def test_weights_and_groups_from_another_run_are_refused(name):
    table = dd.from_pandas(ROWS, 4).shuffle("key")
    with pytest.raises(ValueError, match=f"X and {name} {OUT_OF_STEP}"):
        cart.DecisionTreeClassifierCV().fit(table[["a"]], table["y"], **{name: table["key"].values})


@pytest.mark.parametrize(("X_form", "y_form"), MIXES)
@pytest.mark.parametrize("step", [*SAME_ORDER, "persisted"])
def test_any_mix_works_where_the_order_is_fixed(step, X_form, y_form):
    table = dd.from_pandas(ROWS, 4)
    table = table.shuffle("key").persist() if step == "persisted" else SAME_ORDER[step](table)
    assert all(call() for call in calls(FORMS[X_form](table[["a"]]), FORMS[y_form](table["y"])))


@pytest.mark.parametrize("step", REORDERINGS)
def test_persisting_first_is_a_remedy(step):
    table = REORDERINGS[step](dd.from_pandas(ROWS, 4)).persist(scheduler="threads")
    assert all(call() for call in calls(table[["a"]].values, table["y"].compute()))


def test_a_persisted_shuffle_on_a_cluster_takes_any_mix(client):
    table = REORDERINGS["merge"](dd.from_pandas(ROWS, 4)).persist()
    assert all(call() for call in calls(table[["a"]], table["y"].values))


@pytest.mark.usefixtures("_each_scheduler")
def test_slices_of_one_array_stay_in_step():
    array = dd.from_pandas(ROWS.astype(float), 4).shuffle("key")[["a", "y"]].values
    assert cart.DecisionTreeClassifier().fit(array[:, :1], array[:, 1]).get_n_leaves() == 2


@pytest.mark.parametrize("is_lazy", [False, True])
def test_the_same_index_labels_in_another_order_are_refused(is_lazy):
    rows = ROWS.sample(frac=1, random_state=0)
    X = dd.from_pandas(rows[["a"]], 4)  # It sorts the rows by their labels.
    y = dd.from_pandas(rows["y"], 3, sort=False) if is_lazy else rows["y"]
    for call in calls(X, y):
        with pytest.raises(ValueError, match="index of y has the labels of X's index"):
            call()


def test_unrelated_index_labels_are_paired_by_position():
    X = dd.from_pandas(ROWS[["a"]], 4).reset_index(drop=True)
    assert all(call() for call in calls(X, ROWS["y"]))


@pytest.mark.parametrize(
    "y",
    [
        ROWS["y"].tolist(),
        ROWS["y"].map({True: "yes", False: "no"}).tolist(),
        pd.Categorical(ROWS["y"]),
        pd.DataFrame({"word": ROWS["y"].astype(str), "key": ROWS["key"]}),
    ],
)
def test_labels_in_memory_are_read_as_in_one_process(y):
    X = ROWS[["a"]].to_numpy()
    expected = cart.DecisionTreeClassifier(max_depth=2).fit(X, y)
    model = cart.DecisionTreeClassifier(max_depth=2).fit(da.from_array(X, 70), y)
    assert_same_tree(expected, model)
    np.testing.assert_array_equal(model.predict(X), expected.predict(X), strict=True)


def test_a_missing_label_among_text_is_refused():
    with pytest.raises(ValueError, match="y contains NaN"):
        cart.DecisionTreeClassifier().fit(da.zeros((4, 1), chunks=2), ["a", "b", "a", np.nan])


def test_lengths_that_differ_are_refused():
    with pytest.raises(ValueError, match="y has 3 rows but X has 4"):
        cart.DecisionTreeClassifier().fit(da.zeros((4, 1), chunks=2), da.zeros(3))

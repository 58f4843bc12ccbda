"""Dask collections give the tree of one process."""

from unittest import mock

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask_cases import FRAME, LABELS, NUMBERS, N, distributed_above, in_partitions, lazy_frame
from helpers import CRITERIA, assert_same_tree, estimator, random_case

import cart
from cart._dask import ranges


def check_random_case(criterion, option, seed):
    rng = np.random.default_rng(seed)
    extra = {
        "random": {"splitter": "random"},
        "drawn": {"max_features": 1},
        "classes": {}
        if criterion in ("squared_error", "poisson")
        else {"class_weight": "balanced"},
    }
    X, y, weights, parameters = random_case(
        rng, criterion, "plain" if option in extra else option, 150
    )
    parameters |= extra.get(option, {}) | {"missing": "learn", "random_state": seed}
    parameters.setdefault("max_depth", 5)
    if criterion == "chi_square" and y.ndim == 1 and seed % 2:
        parameters["max_p_value"] = 0.9
    chunks = tuple(np.diff([0, *np.sort(rng.integers(0, 150, 2)), 150]))
    with (
        distributed_above(rng.choice([0, 60]), max_bins=6),
        mock.patch.object(ranges, "MAX_LISTED_ROWS", 8),
    ):
        model = estimator(criterion, **parameters).fit(da.from_array(X, (chunks, 2)), y, weights)
    assert_same_tree(estimator(criterion, **parameters).fit(X, y, weights), model)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "option", ["plain", "categories", "outputs", "monotonic", "random", "drawn", "classes"]
)
@pytest.mark.parametrize("criterion", [name for name in CRITERIA if name != "absolute_error"])
def test_every_criterion_and_option_gives_the_local_tree(criterion, option, seed):
    check_random_case(criterion, option, seed)


@pytest.mark.parametrize(
    ("n_partitions", "y"), [(1, LABELS), (7, LABELS), (7, NUMBERS), (20, LABELS)]
)
def test_a_frame_on_a_cluster_gives_the_local_tree(client, n_partitions, y):
    model = estimator(
        "gini" if y is LABELS else "squared_error", max_depth=4, categorical_penalty=0.1
    )
    X, lazy_y = lazy_frame(y, n_partitions)
    with distributed_above(N * 2):
        lazy = estimator(**model.get_params()).fit(X, lazy_y)
        predictions = lazy.predict(X).compute()
    assert_same_tree(model.fit(FRAME, y), lazy)
    assert (predictions == lazy.predict(FRAME)).all()


@pytest.mark.parametrize("options", [{"criterion": "absolute_error"}, {"missing": "surrogate"}])
def test_what_needs_rows_together_is_refused_before_any_work(options):
    X = da.from_delayed(dask.delayed(pytest.fail)("X was computed"), (4, 1), float)
    with pytest.raises(ValueError, match=next(iter(options.values()))):
        cart.DecisionTreeRegressor(**options).fit(X, [0, 1, 2, 3])


def test_ordered_categories_must_agree_between_partitions():
    X = dd.from_pandas(pd.DataFrame({"s": list("aabbccdd")}), 2).astype("category")
    with pytest.raises(ValueError, match="'s' differ between partitions"):
        cart.DecisionTreeRegressor().fit(X.assign(s=X["s"].cat.as_ordered()), np.arange(8))


def test_ids_are_pooled_as_in_one_process():
    ids = np.where(np.arange(N) % 500 == 0, "guest", FRAME["who"]).astype(object)
    ids[:1000] = None
    ids[1::500], weights = "staff", np.arange(N) != 1
    X = FRAME[["sorted"]].assign(who=ids, ticket=FRAME["who"].where(np.arange(N) >= 1000))
    expected = cart.DecisionTreeRegressor(max_depth=4).fit(X, NUMBERS, weights)
    model = cart.DecisionTreeRegressor(max_depth=4).fit(dd.from_pandas(X, 3), NUMBERS, weights)
    assert model.tree_._schema.features == expected.tree_._schema.features
    assert model.tree_._schema.features[1].categories == ("staff", "(other)")
    assert_same_tree(expected, model)


DAYS = pd.date_range("2024-01-01", periods=12)
ISO = DAYS.strftime("%Y-%m-%d").tolist()
COLUMNS = {
    "dates as text": pd.array(ISO, "str"),
    "dates, then times": pd.array([*ISO[:8], *(f"{day}T10:00:00.000000001" for day in ISO[8:])]),
    "dates, then words": pd.array([*ISO[:4], *"abababab"], "str"),
    "missing, then dates": pd.array([None] * 4 + ISO[4:], "str"),
    "blank, then dates": pd.array([""] * 4 + ISO[4:], "str"),
    "periods": DAYS.to_period("D").array,
    "numbers, then text": np.array([0, 0, 1, 2, "0", "a", "a", "a", 2.5, 1, 1, 1], object),
    "booleans, then text": np.array([True, False] * 4 + ["True", "a", "a", "a"], object),
    "booleans, then numbers": np.array([True, False] * 2 + [2, 3.5] * 4, object),
    "date objects, then text": np.array([*DAYS.date[:4], *ISO[4:]], object),
    "date objects, then times": np.array([*DAYS.date[:4], *DAYS[4:] + pd.Timedelta("1h")], object),
    "missing, then text": np.array([None] * 4 + [np.nan] * 4 + list("abab"), object),
}


@pytest.mark.parametrize("ends", [[4, 8], [0, 5], range(1, 12)], ids=["thirds", "uneven", "rows"])
@pytest.mark.parametrize("case", COLUMNS)
def test_a_column_is_read_alike_however_it_is_partitioned(case, ends):
    X, y = pd.DataFrame({"x": COLUMNS[case]}), np.arange(12.0) ** 2
    expected = cart.DecisionTreeRegressor().fit(X, y)
    model = cart.DecisionTreeRegressor().fit(in_partitions(X, ends), y)
    assert model.tree_._schema.features == expected.tree_._schema.features
    assert_same_tree(expected, model)
    np.testing.assert_array_equal(model.predict(in_partitions(X, ends)), expected.predict(X))


@pytest.mark.parametrize("listed", ["from_dtype", [0]])
def test_an_object_array_is_read_as_in_one_process(listed):
    X, y = COLUMNS["numbers, then text"][:, None], np.arange(12.0)
    expected = cart.DecisionTreeRegressor(categorical_features=listed).fit(X, y)
    model = cart.DecisionTreeRegressor(categorical_features=listed).fit(da.from_array(X, 4), y)
    assert model.tree_._schema.features == expected.tree_._schema.features
    assert_same_tree(expected, model)


def test_text_in_rows_of_zero_weight_does_not_spoil_dates():
    X, y, weights = pd.DataFrame({"x": ["unknown", *ISO[1:]]}), np.arange(12.0), np.arange(12) > 0
    model = cart.DecisionTreeRegressor().fit(in_partitions(X, [4, 8]), y, weights)
    assert_same_tree(cart.DecisionTreeRegressor().fit(X[1:], y[1:]), model)

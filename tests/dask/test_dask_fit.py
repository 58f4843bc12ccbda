"""Dask collections give the tree of one process."""

from unittest import mock

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask_cases import FRAME, LABELS, NUMBERS, N, distributed_above, lazy_frame
from helpers import CRITERIA, assert_same_tree, estimator, random_case

import cart
from cart._dask import cells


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
        mock.patch.object(cells, "MAX_LISTED_ROWS", 8),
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

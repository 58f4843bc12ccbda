"""Dask collections give the tree of one process."""

import gc
import time
from unittest import mock

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from helpers import CRITERIA, assert_same_tree, estimator, random_case
from sklearn.model_selection import TimeSeriesSplit

import cart
from cart._dask import cells
from cart._dask.growth import Growth
from cart._engine import tuning as _engine

RNG = np.random.default_rng(0)
N = 3000
FRAME = pd.DataFrame(
    {
        "sorted": np.sort(RNG.normal(size=N)),
        "gappy": np.where((np.arange(N) < 500) | (RNG.random(N) < 0.2), np.nan, RNG.normal(size=N)),
        "town": np.r_[RNG.choice(list("abcd"), N - 20), ["rare"] * 20],
        "many": RNG.integers(0, 300, N).astype(str).astype(object) + "x" + "y",
        "who": [f"row {row}" for row in range(N)],
        "when": pd.Timestamp("2024-01-01").as_unit("ns")
        + pd.to_timedelta(RNG.integers(0, 10**17, N)),
        "size": pd.Categorical.from_codes(RNG.integers(-1, 3, N), ["s", "m", "l"], ordered=True),
    }
).assign(many=lambda X: "k" + X["many"])
NUMBERS = (
    FRAME["sorted"] + (FRAME["town"] > "b") + FRAME["gappy"].fillna(1) + FRAME["when"].dt.year / 2
).to_numpy() + RNG.normal(size=N)
LABELS = np.r_[np.where(np.median(NUMBERS) < NUMBERS, "high", "low")[:-9], ["last"] * 9]


def spread(task_cells, **tuning):
    """Keeps small nodes on the driver, as only large ones would be."""
    return mock.patch.object(_engine, "TUNING", _engine.Tuning(task_cells=task_cells, **tuning))


@pytest.fixture(autouse=True)
def _no_pool():
    with dask.config.set(scheduler="sync"):
        yield


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=50,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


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
    with spread(rng.choice([0, 60]), max_bins=6), mock.patch.object(cells, "MAX_LISTED_ROWS", 8):
        model = estimator(criterion, **parameters).fit(da.from_array(X, (chunks, 2)), y, weights)
    assert_same_tree(estimator(criterion, **parameters).fit(X, y, weights), model)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "option", ["plain", "levels", "outputs", "monotonic", "random", "drawn", "classes"]
)
@pytest.mark.parametrize("criterion", [name for name in CRITERIA if name != "absolute_error"])
def test_every_criterion_and_option_gives_the_local_tree(criterion, option, seed):
    check_random_case(criterion, option, seed)


def lazy_frame(y, n_partitions):
    ends = [0, 0, *np.sort(RNG.integers(0, N, n_partitions - 2)), N] if n_partitions > 1 else [0, N]
    whole = FRAME.assign(y=y)
    X = dd.from_map(lambda first, end: whole[first:end], ends[:-1], ends[1:], meta=whole[:0])
    return X.drop(columns="y"), X["y"]


@pytest.mark.parametrize(
    ("n_partitions", "y"), [(1, LABELS), (7, LABELS), (7, NUMBERS), (64, LABELS)]
)
def test_a_frame_on_a_cluster_gives_the_local_tree(client, n_partitions, y):
    model = estimator(
        "gini" if y is LABELS else "squared_error", max_depth=4, categorical_penalty=0.1
    )
    X, lazy_y = lazy_frame(y, n_partitions)
    with spread(N * 2), dask.config.set(scheduler=client):
        spread_out = estimator(**model.get_params()).fit(X, lazy_y)
        predictions = spread_out.predict(X).compute()
    assert_same_tree(model.fit(FRAME, y), spread_out)
    assert (predictions == spread_out.predict(FRAME)).all()


def held_keys(client):
    for _ in range(200):
        gc.collect()
        keys = client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.tasks))
        if not keys:
            break
        time.sleep(0.02)
    return keys


def after_a_few_rounds(action):
    divide, calls = Growth._divide, []

    def divide_then_act(*arguments):
        calls.append(None)
        buds = divide(*arguments)
        if len(calls) == 2:
            action()
        return buds

    return mock.patch.object(Growth, "_divide", divide_then_act)


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_a_failed_fit_leaves_nothing_on_the_cluster(client, error):
    with (
        spread(0),
        dask.config.set(scheduler=client),
        after_a_few_rounds(mock.Mock(side_effect=error)),
    ):
        with pytest.raises(error) as caught:
            cart.DecisionTreeClassifier().fit(*lazy_frame(LABELS, 4))
        assert not held_keys(client)
    assert caught.traceback


def test_bad_data_in_one_partition_is_named(client):
    X, y = lazy_frame(np.r_[NUMBERS[1:], np.nan], 4)
    with dask.config.set(scheduler=client), pytest.raises(ValueError, match="y contains NaN"):
        cart.DecisionTreeRegressor().fit(X, y)
    assert not held_keys(client)


def test_killing_a_worker_in_mid_fit_gives_the_same_tree(client):
    def kill():
        worker = next(iter(client.cluster.workers.values()))
        client.cluster.sync(worker.process.process.kill)

    with spread(N), dask.config.set(scheduler=client), after_a_few_rounds(kill):
        model = cart.DecisionTreeRegressor(max_depth=5).fit(*lazy_frame(NUMBERS, 7))
    assert_same_tree(cart.DecisionTreeRegressor(max_depth=5).fit(FRAME, NUMBERS), model)


@pytest.mark.parametrize(
    ("kind", "y", "options"),
    [
        (cart.DecisionTreeClassifierCV, LABELS, {"cv": 3, "priors": [0.2, 0.1, 0.7]}),
        (cart.DecisionTreeRegressorCV, NUMBERS, {"cv": TimeSeriesSplit(2)}),
    ],
)
def test_cross_validation_picks_the_local_tree(kind, y, options):
    expected = kind(max_depth=5, **options).fit(FRAME, y)
    with spread(N * 4):
        model = kind(max_depth=5, **options).fit(*lazy_frame(y, 4))
    assert_same_tree(expected, model)
    for name, values in expected.cv_results_.items():
        np.testing.assert_allclose(model.cv_results_[name], values, 1e-9)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "apply"])
def test_predictions_are_lazy(method):
    X = RNG.normal(size=(N, 4))
    model = cart.DecisionTreeClassifier(max_depth=3).fit(X, LABELS)
    result = getattr(model, method)(da.from_array(X, (700, 3)))
    assert isinstance(result, da.Array)
    np.testing.assert_array_equal(result.compute(), getattr(model, method)(X))
    assert model.score(da.from_array(X, 700), da.from_array(LABELS, 500)) == model.score(X, LABELS)


@pytest.mark.parametrize("options", [{"criterion": "absolute_error"}, {"missing": "surrogate"}])
def test_what_needs_rows_together_is_refused_before_any_work(options):
    X = da.from_delayed(dask.delayed(pytest.fail)("X was computed"), (4, 1), float)
    with pytest.raises(ValueError, match=next(iter(options.values()))):
        cart.DecisionTreeRegressor(**options).fit(X, [0, 1, 2, 3])


def test_rows_keep_their_labels_through_a_shuffle():
    # Each run of a shuffle on threads may put the rows in another order.
    rows = pd.DataFrame({"a": np.arange(400.0), "key": np.arange(400) % 7})
    keys = dd.from_pandas(pd.DataFrame({"key": range(7), "z": 1}), 6)
    table = dd.from_pandas(rows.assign(y=rows["a"] > 199), 6).merge(keys, on="key")
    with dask.config.set(scheduler="threads", num_workers=4):
        for _ in range(5):
            model = cart.DecisionTreeClassifier().fit(table[["a"]], table["y"])
            assert model.get_n_leaves() == 2
            assert model.score(table[["a"]], table["y"]) == 1
            rates = [own.rates[True] for own in cart.segments(model, table[["a"]], table["y"])]
            assert rates == [0, 1]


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

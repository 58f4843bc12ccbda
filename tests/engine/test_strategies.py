"""Forced strategies really run, builders share a dataset, and parameters are checked first."""

import numpy as np
import pytest
from brute_force import NUMERIC, Oracle
from helpers import CRITERIA, TUNINGS, assert_same_tree, estimator, forced
from scipy.sparse import csc_array

import cart
from cart._engine.data import dataset
from cart._engine.data.sample import make_sample
from cart._engine.grow.builder import TreeBuilder
from cart._engine.parameters import Parameters
from cart._engine.tuning import Tuning
from cart._input.schema import learn_schema
from cart._input.sources import open_source
from cart._input.targets import read_targets
from cart._utils.thread_pool import ThreadPool

WITH_BOUNDS = [name for name in CRITERIA if name != "absolute_error"]


def noise(criterion, n_rows, seed=0):
    """X with some missing values, and a y that is unrelated, so that few bins are ruled out."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    X[rng.random(n_rows) < 0.1, 3] = np.nan
    return X, rng.random(n_rows) if criterion in NUMERIC else rng.integers(0, 2 + seed % 2, n_rows)


@pytest.mark.parametrize("name", [name for name, own in TUNINGS.items() if own.strategy])
@pytest.mark.parametrize("criterion", WITH_BOUNDS)
def test_a_forced_strategy_searches_every_split(criterion, name):
    X, y = noise(criterion, 300)
    with forced(name) as searches:
        tree = estimator(criterion, n_jobs=3).fit(X, y).tree_
    is_large = tree.n_node_samples > TUNINGS[name].small_rows
    assert searches[TUNINGS[name].strategy] >= (is_large & (tree.feature >= 0)).sum() > 10
    others = {"histogram", "sort", "presort"} - {TUNINGS[name].strategy}
    if TUNINGS[name].small_rows:
        assert searches["presort"] > 0
        others.remove("presort")
    assert not any(searches[other] for other in others)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("n_sub_bins", [37, 128])
@pytest.mark.parametrize("criterion", WITH_BOUNDS)
def test_many_sub_bins_give_the_brute_force_tree(criterion, n_sub_bins, seed):
    X, y = noise(criterion, 120, seed)
    weights = np.random.default_rng(seed).random(len(X)) if seed > 1 else None
    with forced(f"{n_sub_bins} sub-bins") as searches:
        model = estimator(criterion, max_depth=3).fit(X, y, weights)
    assert searches[f"{n_sub_bins} sub-bins"] > 10
    Oracle(model, X, y, weights).check()


def test_a_long_table_uses_more_than_four_sub_bins_and_gives_the_tree_of_plain_sorting():
    X, y = noise("gini", 150_000)
    with forced("automatic") as searches:
        model = estimator("gini", max_depth=4).fit(X, y)
    assert searches["6 sub-bins"] > 0  # The root of 150,000, divided by 64.
    with forced("sort"):
        assert_same_tree(estimator("gini", max_depth=4).fit(X, y), model)


def test_a_sparse_table_uses_the_sparse_search():
    X, y = noise("gini", 300)
    with forced("automatic") as searches:
        model = estimator("gini").fit(csc_array(X), y)
    assert +searches == {"sparse": model.get_n_leaves() - 1}


@pytest.mark.parametrize("options", [{"missing": "surrogate"}, {"max_p_value": 0.9}])
def test_presorting_has_surrogates_and_p_values(options):
    X, _ = noise("gini", 400)
    y = np.digitize(X[:, 0] + np.nan_to_num(X[:, 3]), [-0.5, 0.5])
    with forced("presort") as searches:
        model = estimator("chi_square", **options).fit(X, y)
    assert set(+searches) == {"presort"}
    assert model.get_n_leaves() > 4
    with forced("sort"):
        assert_same_tree(estimator("chi_square", **options).fit(X, y), model)


@pytest.mark.parametrize("storage", [np.asarray, csc_array])
def test_builders_share_a_dataset_and_a_sample_without_changing_them(storage, monkeypatch):
    X, y = noise("squared_error", 20_000)
    encodings = []
    for name in ("encode", "SparseEntries"):
        real = getattr(dataset, name)
        monkeypatch.setattr(dataset, name, lambda *a, f=real: encodings.append(f) or f(*a))
    given = Parameters("squared_error", max_depth=6)
    schema, table = learn_schema(open_source(storage(X)), given._asdict(), lambda: 1, None)
    sample = make_sample(read_targets(y, len(y), are_labels=False), None, given._asdict())
    shared, parameters = dataset.Dataset(table), given.resolve(schema, len(y), 0, 1)

    def grow(_):
        return TreeBuilder(shared, sample, parameters, Tuning(), ThreadPool()).build()[0].tobytes()

    with ThreadPool(3) as pool:
        trees = pool.map(grow, range(6))
    assert len(encodings) == 1
    assert set(trees) == {
        cart.DecisionTreeRegressor(max_depth=6).fit(storage(X), y).tree_._nodes.tobytes()
    }


class Unreadable:
    def __array__(self, *arguments, **options):
        pytest.fail("X was read before the parameters were checked.")


@pytest.mark.parametrize("cls", [cart.DecisionTreeClassifier, cart.DecisionTreeClassifierCV])
def test_every_parameter_is_checked_before_x_is_read(cls):
    for name in cls().get_params().keys() - {"verbose"}:
        with pytest.raises((ValueError, TypeError), match=name):
            cls(**{name: "nonsense"}).fit(Unreadable(), [0, 1])


@pytest.mark.parametrize("options", [{"splitter": "random"}, {"max_features": 2}])
@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_random_draws_grow_the_same_full_tree_under_every_strategy(criterion, n_outputs, options):
    X, y = noise(criterion, 100)
    y = np.column_stack([y, y[::-1]][:n_outputs]).squeeze()
    first = estimator(criterion, random_state=1, **options).fit(X, y)
    np.testing.assert_allclose(first.predict(X), y)
    for name in TUNINGS:
        with forced(name):
            model = estimator(criterion, random_state=1, n_jobs=3, **options).fit(X, y)
        assert_same_tree(first, model)

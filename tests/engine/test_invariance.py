"""The tree does not depend on row order, the number of threads, or the scale of the data."""

import numpy as np
import pytest
from helpers import (
    CRITERIA,
    TUNINGS,
    assert_same_splits,
    assert_same_tree,
    estimator,
    forced,
    random_table,
    random_weights,
)

import cart


def column(*values, dtype=None):
    return np.array(values, dtype)[:, None]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("criterion", CRITERIA)
def test_row_order_does_not_change_the_tree(criterion, seed):
    rng = np.random.default_rng(seed)
    X, y = random_table(rng, criterion, 5000, 4)
    weights = random_weights(rng, len(X)) if seed % 2 else np.ones(len(X))
    order = rng.permutation(len(X))
    assert_same_tree(
        estimator(criterion, max_depth=12).fit(X, y, weights),
        estimator(criterion, max_depth=12).fit(X[order], y[order], weights[order]),
    )


@pytest.mark.parametrize("max_features", [None, 3])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_threads_give_a_bitwise_identical_tree(criterion, max_features):
    X, y = random_table(np.random.default_rng(1), criterion, 80_000, 6)
    limits = {"max_depth": 12, "max_features": max_features, "random_state": 0}
    one, many = (estimator(criterion, n_jobs=n, **limits).fit(X, y) for n in (1, 5))
    assert_same_splits(one, many)
    np.testing.assert_array_equal(one.tree_.value, many.tree_.value)
    np.testing.assert_array_equal(one.apply(X), many.apply(X))


def test_random_state_matters_only_when_columns_are_drawn():
    X, y = random_table(np.random.default_rng(0), "gini", 300, 8)

    def features(**parameters):
        return cart.DecisionTreeClassifier(**parameters).fit(X, y).tree_.feature.tolist()

    assert features(random_state=1) == features(random_state=2)
    assert features(max_features=2, random_state=1) == features(max_features=2, random_state=1)
    assert features(max_features=2, random_state=1) != features(max_features=2, random_state=2)


@pytest.mark.parametrize("tuning", TUNINGS)
@pytest.mark.parametrize("criterion", CRITERIA)
def test_weight_three_equals_three_copies_and_zero_equals_none(criterion, tuning):
    rng = np.random.default_rng(2)
    X, y = random_table(rng, criterion, 200, 3)
    copies = rng.integers(0, 4, len(X))
    copies[np.unique(y, return_index=True)[1]] += 1
    with forced(tuning):
        weighted = estimator(criterion).fit(X, y, copies)
        copied = estimator(criterion).fit(X.repeat(copies, axis=0), y.repeat(copies))
    assert_same_tree(weighted, copied)


@pytest.mark.parametrize("factor", [1e-300, 0.1, 3, 1e280])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_scaling_the_weights_keeps_the_tree(criterion, factor):
    rng = np.random.default_rng(4)
    X, y = random_table(rng, criterion, 400, 3)
    weights = rng.integers(1, 4, len(X))
    plain, scaled = (estimator(criterion).fit(X, y, w) for w in (weights, weights * factor))
    assert_same_tree(plain, scaled)
    assert scaled.tree_.weighted_n_node_samples[0] == pytest.approx(weights.sum() * factor)


@pytest.mark.parametrize(("factor", "shift"), [(1e-300, 0), (1e300, 0), (-0.1, 0), (1, 2.0**50)])
def test_scaling_or_shifting_y_keeps_the_splits(factor, shift):
    rng = np.random.default_rng(5)
    X = rng.normal(size=(6000, 3))
    y = (3 * X[:, 0] + rng.normal(size=len(X))).round()
    plain, moved = (cart.DecisionTreeRegressor().fit(X, t) for t in (y, y * factor + shift))
    assert_same_splits(plain, moved)
    np.testing.assert_allclose(plain.feature_importances_, moved.feature_importances_, rtol=1e-9)


@pytest.mark.parametrize("tuning", TUNINGS)
@pytest.mark.parametrize(
    "X",
    [
        column(0, 10, 20, 30) + 1_800_000_000,
        column(1e-300, 1e-300, 2e-300, 2e-300),
        column(1, 1, np.nextafter(1, 2), np.nextafter(1, 2)),
        column(0, 0, 1, 1) + 2**53,
        column(0, 1, 2, 3) + np.iinfo(np.int64).min,
        np.iinfo(np.uint64).max - column(3, 2, 1, 0, dtype=np.uint64),
        1 + column(0, 0, 1, 1, dtype=np.longdouble) * np.finfo(np.longdouble).eps,
        column(-np.inf, -np.inf, np.inf, np.inf),
        column(-np.inf, 1e300, np.inf, np.inf),
        column(0, 1.6e308, 1.7e308, np.inf),
    ],
)
def test_the_closest_and_the_largest_values_are_separated(X, tuning):
    with forced(tuning):
        model = cart.DecisionTreeClassifier().fit(X, [0, 0, 1, 1])
    assert model.get_n_leaves() == 2
    assert model.predict(X).tolist() == [0, 0, 1, 1]
    assert model.predict(np.tile(X, (100, 1))).tolist() == [0, 0, 1, 1] * 100


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_threshold_goes_left_and_the_next_float_right(dtype):
    model = cart.DecisionTreeClassifier().fit(column(2.2, 2.4, dtype=dtype), [0, 1])
    threshold = model.tree_.threshold[0]
    assert threshold == (float(dtype(2.2)) + float(dtype(2.4))) / 2
    assert model.predict(column(threshold, np.nextafter(threshold, 3))).tolist() == [0, 1]


def test_a_large_offset_in_y_costs_no_digits():
    y = 1e10 + np.array([0, 0, 0, 1, 1, 1, 1, 1])
    tree = cart.DecisionTreeRegressor(max_depth=1).fit(np.arange(8)[:, None], y).tree_
    assert (tree.threshold[0], tree.impurity[0]) == (2.5, 15 / 64)


@pytest.mark.parametrize(("size", "impurity"), [(1e300, np.inf), (1e-300, 0)])
def test_extreme_targets_give_two_leaves(size, impurity):
    X, y = np.arange(100)[:, None], np.repeat([size, 2 * size], 50)
    model = cart.DecisionTreeRegressor().fit(X, y)
    assert (model.get_n_leaves(), model.tree_.impurity[0]) == (2, impurity)
    assert (model.predict(X) == y).all()
    assert model.score(X, y) == 1


@pytest.mark.parametrize("weight", [1, 0.1, 0.3])
@pytest.mark.parametrize("criterion", [name for name in CRITERIA if name != "absolute_error"])
def test_a_tie_goes_to_the_lowest_threshold(criterion, weight):
    model = estimator(criterion, max_depth=1)
    model.fit(np.arange(6)[:, None], [1, 1, 2, 2, 1, 1], np.full(6, weight))
    assert model.tree_.threshold[0] == 1.5


@pytest.mark.parametrize("criterion", CRITERIA)
def test_weights_over_thirty_orders_of_magnitude_lose_no_row(criterion):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(5000, 2)), rng.integers(1, 3, 5000)
    model = estimator(criterion).fit(X, y, 10 ** rng.uniform(-15, 15, len(X)))
    assert (model.predict(X) == y).all()


@pytest.mark.parametrize(
    ("criterion", "factor", "shift"),
    [
        ("absolute_error", 1e-300, 0),
        ("absolute_error", 1e300, 0),
        ("absolute_error", 1, 2.0**50),
        ("poisson", 1e-300, 0),
        ("poisson", 1e300, 0),
    ],
)
def test_scaling_y_keeps_the_splits_of_other_criteria(criterion, factor, shift):
    rng = np.random.default_rng(5)
    X = rng.normal(size=(1000, 3))
    y = np.abs(3 * X[:, 0] + rng.normal(size=len(X))).round()
    assert_same_splits(*(estimator(criterion).fit(X, target) for target in (y, y * factor + shift)))


@pytest.mark.parametrize("order", ["abcd", "dcba", "cadb"])
@pytest.mark.parametrize("split", ["subset", "one_vs_rest"])
def test_categories_tie_in_sorted_order(split, order):
    # Each category has a class of its target, so isolating any one gains the same.
    model = cart.DecisionTreeClassifier(max_depth=1, categorical_split=split)
    assert model.fit([[category] for category in order], [0, 1, 2, 3]).tree_.left_categories(0) == (
        "a",
    )


@pytest.mark.parametrize("max_leaf_nodes", [3, 40, 700])
def test_best_first_growth_gives_the_same_bits_on_any_threads(max_leaf_nodes):
    rng = np.random.default_rng(6)
    X, y, weights = rng.normal(size=(40_000, 5)), rng.integers(0, 3, 40_000), rng.random(40_000)
    one, three = (
        cart.DecisionTreeClassifier(max_leaf_nodes=max_leaf_nodes, n_jobs=n).fit(X, y, weights)
        for n in (1, 3)
    )
    assert one.get_n_leaves() == max_leaf_nodes
    assert_same_splits(one, three)
    assert (one.tree_.value == three.tree_.value).all()


@pytest.mark.parametrize("tuning", TUNINGS)
@pytest.mark.parametrize("y", [[0, 0, 0, 1, 1], [0, 0, 0, 1, 2]])
def test_a_class_is_split_off_even_if_its_proportion_underflows(y, tuning):
    with forced(tuning):
        model = estimator("gini").fit(column(*range(5)), y, [1e165] * 3 + [1e-165] * 2)
    assert model.tree_.threshold[0] == 2.5

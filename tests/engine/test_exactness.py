"""Trees are exact: every split is the one that brute force finds, whatever the search strategy."""

import numpy as np
import pytest
from brute_force import NUMERIC, Oracle
from helpers import (
    CRITERIA,
    OPTIONS,
    TUNINGS,
    assert_same_tree,
    estimator,
    forced,
    random_case,
    random_table,
)
from scipy.sparse import csc_array
from sklearn import tree as sklearn_tree

import cart


def check_random_case(criterion, option, seed):
    rng = np.random.default_rng([seed, OPTIONS.index(option)])
    X, y, weights, parameters = random_case(rng, criterion, option, rng.integers(2, 70))
    first = estimator(criterion, **parameters).fit(X, y, weights)
    Oracle(first, X, y, weights).check()
    for tuning in TUNINGS:
        with forced(tuning):
            model = estimator(criterion, n_jobs=3, **parameters).fit(X, y, weights)
        assert_same_tree(first, model)
    if "categorical_features" not in parameters:
        assert_same_tree(first, estimator(criterion, **parameters).fit(csc_array(X), y, weights))


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize("criterion", CRITERIA)
def test_every_strategy_gives_the_brute_force_tree(criterion, option, seed):
    check_random_case(criterion, option, seed)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("criterion", CRITERIA)
def test_gain_bounds_never_rule_out_the_best_threshold(criterion, seed):
    # With this many rows in each bin, the upper bounds on gain rule out most bins.
    rng = np.random.default_rng(seed)
    X, y = random_table(rng, criterion, 600, 2)
    weights = rng.random(len(X)) if seed % 2 else None
    with forced("blocks of bins"):
        model = estimator(criterion, max_depth=3).fit(X, y, weights)
    Oracle(model, X, y, weights).check()


def check_large_case(criterion, option, seed, n_rows):
    rng = np.random.default_rng([seed, OPTIONS.index(option)])
    X, y, weights, parameters = random_case(rng, criterion, option, n_rows)
    parameters.setdefault("max_depth", 7)
    with forced("sort"):
        expected = estimator(criterion, n_jobs=1, **parameters).fit(X, y, weights)
    assert_same_tree(expected, estimator(criterion, n_jobs=2, **parameters).fit(X, y, weights))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize("criterion", [name for name in CRITERIA if name != "absolute_error"])
def test_large_tables_give_the_tree_of_plain_sorting(criterion, option, seed):
    check_large_case(criterion, option, seed, 70_000)


@pytest.mark.parametrize("tuning", TUNINGS)
@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_drawn_column_is_split_at_its_best_threshold(criterion, tuning):
    X, y = random_table(np.random.default_rng(3), criterion, 60, 6)
    with forced(tuning):
        model = estimator(criterion, max_features=2, random_state=0).fit(X, y)
    oracle, tree, paths = Oracle(model, X, y), model.tree_, model.decision_path(X).toarray()
    for node in range(tree.node_count):
        rows = np.flatnonzero(paths[:, node])
        if tree.children_left[node] < 0:
            assert not oracle.best_splits(rows, 0)
        else:
            best = oracle.best_splits(rows, 0, [tree.feature[node]])[0]
            assert tree.threshold[node] == best.threshold


@pytest.mark.parametrize("has_missing", [False, True])
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
def test_float32_rows_are_split_as_scikit_learn_splits_them(criterion, has_missing):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 4)).astype(np.float32)
    y = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=len(X))
    y = np.exp(y / 2) if criterion in NUMERIC else np.digitize(y, [-1, 1])
    X[rng.random(X.shape) < 0.1 * has_missing] = np.nan
    weights = rng.random(len(X)) + 0.5
    ours = estimator(criterion).fit(X, y, weights)
    peer = getattr(sklearn_tree, type(ours).__name__)(criterion=criterion, random_state=0)
    peer.fit(X, y, weights)
    our_rows, peer_rows = (model.decision_path(X).toarray().T > 0 for model in (ours, peer))

    oracle, stack, n_compared = Oracle(ours, X, y, weights), [(0, 0)], 0
    while stack:
        node, peer_node = stack.pop()
        splits = oracle.best_splits(np.flatnonzero(our_rows[node]), 0)
        if len({(split.goes_left ^ split.goes_left[0]).tobytes() for split in splits}) != 1:
            continue  # scikit-learn breaks ties at random.
        peer_children = [peer.tree_.children_left[peer_node], peer.tree_.children_right[peer_node]]
        for child in (ours.tree_.children_left[node], ours.tree_.children_right[node]):
            same = [other for other in peer_children if (peer_rows[other] == our_rows[child]).all()]
            assert len(same) == 1
            stack.append((child, same[0]))
        n_compared += 1
    assert n_compared > 60


@pytest.mark.parametrize("n_rows", [200, 500, 1000, 3000, 9000])
@pytest.mark.parametrize("limits", [{"max_depth": 3}, {"max_depth": 10, "max_leaf_nodes": 200}])
def test_tables_near_a_change_of_strategy_give_the_tree_of_plain_sorting(n_rows, limits):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(n_rows, 5)), rng.integers(0, 2, n_rows)
    with forced("sort"):
        expected = estimator("gini", **limits).fit(X, y)
    assert_same_tree(expected, estimator("gini", **limits).fit(X, y))


@pytest.mark.parametrize("tuning", TUNINGS)
def test_xor_is_learned_through_a_split_of_zero_gain(tuning):
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 5)
    with forced(tuning):
        model = cart.DecisionTreeClassifier().fit(X, X[:, 0] ^ X[:, 1])
    assert model.predict(X[:4]).tolist() == [0, 1, 1, 0]
    assert model.feature_importances_.tolist() == [0, 1]


@pytest.mark.parametrize("tuning", TUNINGS)
def test_the_first_column_within_the_tie_tolerance_of_the_best_gain_wins(tuning):
    # Column j isolates row j, and gains 0.6 of the tolerance more than column j - 1.
    X = np.eye(40)[:, :6]
    y = np.r_[np.ones(6), np.zeros(34)]
    y[:6] += np.arange(6) * 0.6 * 2.0**-40 * (6 * 0.85) / (2 * 0.85)
    with forced(tuning):
        model = cart.DecisionTreeRegressor(max_depth=1).fit(X, y)
    assert model.tree_.feature[0] == 4
    Oracle(model, X, y).check()


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
def test_sub_bins_reused_by_a_child_give_the_tree_of_plain_sorting(criterion):
    # With no signal, splits are lopsided, so the larger child reuses its parent's sub-bins.
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(70_000, 8)), rng.integers(0, 2, 70_000)
    X[rng.random(X.shape) < [0, 0, 0, 0, 0, 0, 0.1, 0.5]] = np.nan
    with forced("sort"):
        expected = estimator(criterion, max_depth=8).fit(X, y)
    assert_same_tree(expected, estimator(criterion, max_depth=8).fit(X, y))


@pytest.mark.parametrize("scale", [1e-300, 1e-3, 1, 1e6, 1e200])
def test_values_on_and_next_to_bin_edges_are_split_exactly(scale):
    rng = np.random.default_rng(0)
    points = np.ldexp(rng.integers(-900, 900, 9000), np.frexp(scale)[1])
    x = np.r_[points, 0, 0] * 1.0
    X = np.r_[x, np.nextafter(x, np.inf), np.nextafter(x, -np.inf)][:, None]
    y = rng.integers(0, 2, len(X)) | (X[:, 0] > 0)
    with forced("sort"):
        expected = estimator("gini", max_depth=6).fit(X, y)
    assert_same_tree(expected, estimator("gini", max_depth=6).fit(X, y))

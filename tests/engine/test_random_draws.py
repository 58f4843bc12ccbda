"""Random draws are fair, and independent between seeds, columns and nodes.

Each test compares the draws of many seeded fits with their exact distribution.
"""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from helpers import CRITERIA, TUNINGS, assert_same_splits, estimator, forced, random_table
from scipy import sparse, stats

import cart

N_SEEDS = 1500
MIN_P_VALUE = 1e-4  # With about a hundred checks, 99% of fair generators pass them all.
SEEDINGS = {
    "consecutive ints": lambda: range(N_SEEDS),
    "ints that differ in their high bits": lambda: range(0, N_SEEDS << 32, 1 << 32),
    "ints that differ past 64 bits": lambda: range(0, N_SEEDS << 64, 1 << 64),
    "new Generators": lambda: map(np.random.default_rng, range(N_SEEDS)),
    "new RandomStates": lambda: map(np.random.RandomState, range(N_SEEDS)),
    "one Generator": lambda: [np.random.default_rng(0)] * N_SEEDS,
    "one RandomState": lambda: [np.random.RandomState(0)] * N_SEEDS,
}


def seeded_trees(X, y, seeds=range(N_SEEDS), **parameters):
    models = (cart.DecisionTreeRegressor(random_state=seed, **parameters) for seed in seeds)
    return [model.fit(X, y).tree_ for model in models]


def assert_distribution(draws, probabilities):
    """Pearson's test of the draws against a dict of each outcome's probability."""
    counts = Counter(draws)
    assert counts.keys() <= probabilities.keys()
    observed = [counts[outcome] for outcome in probabilities]
    expected = [counts.total() * probability for probability in probabilities.values()]
    assert stats.chisquare(observed, expected).pvalue > MIN_P_VALUE


def assert_uniform_and_independent(n_outcomes, *draws):
    """Every combination of the draws, each from `range(n_outcomes)`, is equally likely."""
    outcomes = list(itertools.product(range(n_outcomes), repeat=len(draws)))
    assert_distribution(zip(*draws, strict=True), dict.fromkeys(outcomes, 1 / len(outcomes)))


def assert_uniform_on_unit_interval(values):
    assert stats.kstest(values, "uniform").pvalue > MIN_P_VALUE


def quarter(values):
    return (4 * np.asarray(values)).astype(int)


def identical_columns(n_columns, n_rows=8):
    """X and y in which all columns tie at every node, so the tree shows the first one drawn."""
    y = np.arange(n_rows, dtype=float)
    return np.tile(y[:, None], n_columns), y


def test_neighbouring_seeds_pick_the_same_root_no_more_often_than_chance():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(50, 100)), rng.normal(size=50)
    roots = np.array([t.feature[0] for t in seeded_trees(X, y, max_features="sqrt", max_depth=1)])
    # The column with the k-th best gain wins if it is drawn with nine of the 100 - k worse ones.
    chance = sum((math.comb(100 - k, 9) / math.comb(100, 10)) ** 2 for k in range(1, 101))
    for first in (0, 1):
        is_same = roots[first:-1:2] == roots[first + 1 :: 2]
        assert stats.binomtest(is_same.sum(), len(is_same), chance).pvalue > MIN_P_VALUE


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_no_column_of_noise_is_favoured(splitter):
    rng = np.random.default_rng(0)
    counts = []
    for seed in range(150):
        model = estimator("gini", splitter=splitter, max_features="sqrt", random_state=seed)
        features = model.fit(rng.normal(size=(200, 25)), rng.integers(0, 2, 200)).tree_.feature
        counts.append(np.bincount(features[features >= 0], minlength=25))
    # Splits within a tree are dependent, so the tests take each tree as one observation.
    counts = np.array(counts)
    first_minus_last = counts[:, :5].sum(axis=1) - counts[:, -5:].sum(axis=1)
    assert stats.ttest_1samp(first_minus_last, 0).pvalue > MIN_P_VALUE
    assert stats.friedmanchisquare(*counts.T).pvalue > MIN_P_VALUE


@pytest.mark.parametrize("seeding", SEEDINGS)
def test_the_column_drawn_is_uniform_and_independent_between_seeds(seeding):
    trees = seeded_trees(*identical_columns(5), SEEDINGS[seeding](), max_features=2, max_depth=1)
    roots = [tree.feature[0] for tree in trees]
    assert_uniform_and_independent(5, roots[::2], roots[1::2])


@pytest.mark.parametrize("seeding", SEEDINGS)
def test_a_random_threshold_is_uniform_and_independent_between_seeds(seeding):
    trees = seeded_trees([[0], [1], [10]], [0, 1, 2], SEEDINGS[seeding](), splitter="random")
    fractions = [tree.threshold[0] / 10 for tree in trees]
    assert_uniform_on_unit_interval(fractions)
    assert_uniform_and_independent(4, quarter(fractions[::2]), quarter(fractions[1::2]))


@pytest.mark.parametrize("growth", [{"max_depth": 2}, {"max_leaf_nodes": 4}])
def test_a_parent_and_its_two_children_draw_independent_columns(growth):
    trees = seeded_trees(*identical_columns(3), max_features=2, **growth)
    parent, left, right = np.array([tree.feature[[0, 1, 4]] for tree in trees]).T
    assert_uniform_and_independent(3, parent, left, right)


def test_the_four_grandchildren_of_the_root_draw_independent_columns():
    trees = seeded_trees(*identical_columns(3), max_features=1)
    assert_uniform_and_independent(3, *np.array([t.feature[[2, 5, 9, 12]] for t in trees]).T)


def test_no_seed_repeats_the_draws_of_another_at_a_different_node():
    trees = seeded_trees(*identical_columns(4), max_features=1, max_depth=2)
    features = np.array([tree.feature[[0, 1, 4]] for tree in trees])
    for node, other_node in itertools.permutations(range(3), 2):
        assert_uniform_and_independent(4, features[::2, node], features[1::2, other_node])


def test_constant_columns_do_not_bias_the_draw_among_the_others():
    X, y = identical_columns(12)
    usable = [0, 1, 7, 11]
    X[:, np.setdiff1d(range(12), usable)] = 0
    roots = [tree.feature[0] for tree in seeded_trees(X, y, max_features=2, max_depth=1)]
    assert_distribution(roots, dict.fromkeys(usable, 1 / 4))


def test_a_parent_and_its_two_children_draw_independent_thresholds():
    x = np.linspace(0, 1, 300)
    fractions = []
    for tree in seeded_trees(x[:, None], x, splitter="random", max_depth=2):
        if tree.n_leaves == 4:
            root, left, right = tree.threshold[[0, 1, 4]]
            left_end, right_start = x[x <= root].max(), x[x > root].min()
            fractions.append((root, left / left_end, (right - right_start) / (1 - right_start)))
    assert len(fractions) > 0.98 * N_SEEDS
    assert_uniform_and_independent(4, *quarter(fractions).T)


def test_columns_draw_independent_thresholds():
    # With y = x, the threshold nearest the middle has the best gain. Its distance from the middle
    # is then the minimum of three independent uniform variables, which has a beta distribution.
    X, y = identical_columns(3, n_rows=1001)
    trees = seeded_trees(X, y, splitter="random", max_depth=1)
    distances = [abs(tree.threshold[0] / 500 - 1) for tree in trees]
    assert stats.kstest(distances, stats.beta(1, 3).cdf).pvalue > MIN_P_VALUE
    assert_uniform_and_independent(3, [tree.feature[0] for tree in trees])


def test_the_threshold_is_independent_of_the_column_drawn():
    trees = seeded_trees(*identical_columns(4, n_rows=2), splitter="random", max_features=1)
    thresholds = quarter([tree.threshold[0] for tree in trees])
    assert_uniform_and_independent(4, [tree.feature[0] for tree in trees], thresholds)


def test_missing_values_go_to_a_random_side_whatever_the_threshold_or_previous_seed():
    trees = seeded_trees([[0], [1], [np.nan]], [0, 1, 1], splitter="random", max_depth=1)
    sides = [tree.missing_go_to_left[0] for tree in trees]
    assert_uniform_and_independent(2, sides, [tree.threshold[0] > 0.5 for tree in trees])
    assert_uniform_and_independent(2, sides[::2], sides[1::2])


def root_partitions(n_categories, has_missing, categorical_split):
    """For each seed, the rows that the root separates from row 0. Each row is one category."""
    X = np.arange(n_categories, dtype=float)[:, None]
    if has_missing:
        X[-1] = np.nan
    options = {"categorical_features": [0], "categorical_split": categorical_split}
    y = np.eye(len(X))  # All splits tie, so gains play no part in the result.
    trees = seeded_trees(X, y, splitter="random", max_depth=1, **options)
    leaves = (tree.apply(X) for tree in trees)
    return [frozenset(np.flatnonzero(leaf != leaf[0]).tolist()) for leaf in leaves]


@pytest.mark.parametrize("has_missing", [False, True])
def test_a_random_subset_has_a_uniform_size_and_favours_no_category(has_missing):
    probabilities = {
        frozenset(subset): 2 / (4 * math.comb(5, size))  # Either side may hold the subset.
        for size in range(1, 5)
        for subset in itertools.combinations(range(1, 5), size)
    }
    assert_distribution(root_partitions(5, has_missing, "subset"), probabilities)


@pytest.mark.parametrize("has_missing", [False, True])
@pytest.mark.parametrize("categorical_split", ["subset", "one_vs_rest"])
def test_random_categories_are_independent_between_seeds(categorical_split, has_missing):
    # Each of the three ways to split three rows isolates one of them.
    isolated = {frozenset({1, 2}): 0, frozenset({1}): 1, frozenset({2}): 2}
    draws = [isolated[rows] for rows in root_partitions(3, has_missing, categorical_split)]
    assert_uniform_and_independent(3, draws[::2], draws[1::2])


@pytest.mark.parametrize("categorical_split", ["subset", "one_vs_rest"])
def test_columns_draw_independent_categories(categorical_split):
    # Isolating category 2 has the best gain, and each column draws that a third of the time.
    X, _ = identical_columns(2, n_rows=3)
    options = {"categorical_features": [0, 1], "categorical_split": categorical_split}
    trees = seeded_trees(X, [0, 1, 9], splitter="random", max_depth=1, **options)
    is_best = [9 in tree.value for tree in trees]
    assert_distribution(is_best, {True: 1 - (2 / 3) ** 2, False: (2 / 3) ** 2})


@pytest.mark.parametrize("seeding", [int, np.random.default_rng, np.random.RandomState])
def test_equal_seeds_give_equal_trees(seeding):
    X, y = random_table(np.random.default_rng(0), "gini", 200, 6)
    options = {"splitter": "random", "max_features": 2}
    assert_same_splits(
        *(estimator("gini", random_state=seeding(7), **options).fit(X, y) for _ in range(2))
    )


@pytest.mark.parametrize("tuning", TUNINGS)
@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_tie_goes_to_the_first_column_drawn_under_every_strategy(criterion, tuning):
    # A tree that draws one column at each node shows which column is drawn first.
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.normal(size=(300, 1)), 7), rng.integers(1, 4, 300)
    for seed, max_features in enumerate((2, 4, 6)):
        first_drawn = estimator(criterion, max_features=1, random_state=seed).fit(X, y)
        assert set(first_drawn.tree_.feature) == {-2, *range(7)}
        model = estimator(criterion, max_features=max_features, random_state=seed, n_jobs=3)
        with forced(tuning):
            assert_same_splits(first_drawn, model.fit(X, y))


@pytest.mark.parametrize(
    ("convert", "options"),
    [
        (sparse.csc_array, {}),
        (np.asarray, {"categorical_features": list(range(7))}),
        (np.asarray, {"missing": "surrogate"}),
        (np.asarray, {"max_leaf_nodes": 20}),
    ],
)
def test_a_tie_goes_to_the_first_column_drawn_with_any_kind_of_search(convert, options):
    rng = np.random.default_rng(0)
    X, y = convert(np.tile(rng.integers(0, 30, (300, 1)), 7)), rng.normal(size=300)
    one, several = (
        cart.DecisionTreeRegressor(max_features=n, random_state=0, **options).fit(X, y)
        for n in (1, 5)
    )
    assert len(set(one.tree_.feature)) > 4
    assert_same_splits(one, several)

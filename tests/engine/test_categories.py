"""Categorical splits, with more categories than the exactness tests use."""

import numpy as np
import pandas as pd
import pytest
from brute_force import NUMERIC, Oracle, gains
from helpers import CRITERIA, TUNINGS, assert_same_tree, estimator, forced, shared_file

import cart


def categorical_table(criterion, n_categories, n_classes, n_rows=400):
    rng = np.random.default_rng(n_categories)
    x = rng.integers(0, n_categories, n_rows)
    y = rng.normal(size=n_categories)[x] + rng.normal(size=n_rows)
    if criterion in NUMERIC:
        return x[:, None], np.exp(y)
    return x[:, None], np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))


@pytest.mark.parametrize("criterion", CRITERIA)
def test_twelve_categories_get_the_best_of_all_subsets(criterion):
    X, y = categorical_table(criterion, 12, 4, 120)
    model = estimator(criterion, max_depth=1, min_samples_leaf=50, categorical_features=[0])
    Oracle(model.fit(X, y), X, y).check()


@pytest.mark.parametrize("criterion", [name for name in CRITERIA if name != "absolute_error"])
def test_ordering_more_than_twelve_categories_finds_the_best_subset(criterion):
    X, y = categorical_table(criterion, 13, 2, 80)
    Oracle(estimator(criterion, max_depth=1, categorical_features=[0]).fit(X, y), X, y).check()


@pytest.mark.parametrize("criterion", ["gini", "entropy", "absolute_error"])
def test_the_heuristic_beats_each_category_alone_and_random_subsets(criterion):
    X, y = categorical_table(criterion, 40, 5)
    model = estimator(criterion, max_depth=1, categorical_features=[0]).fit(X, y)
    subsets = np.vstack([np.eye(40, dtype=bool), np.random.default_rng(0).random((500, 40)) < 0.5])
    left = np.vstack([model.apply(X) == 1, subsets[:, X[:, 0]]])
    assert gains(criterion, y, np.ones(len(y)), left, ~left).argmax() == 0


@pytest.mark.parametrize("tuning", TUNINGS)
@pytest.mark.parametrize("criterion", CRITERIA)
def test_hundreds_of_categories_give_one_tree_under_every_strategy(criterion, tuning):
    X, y = categorical_table(criterion, 300, 20, 3000)
    X = np.column_stack([X, X % 17, np.arange(len(X)) % 50])
    model = estimator(criterion, max_depth=6, categorical_features=[0, 1], categorical_penalty=0)
    with forced(tuning):
        other = estimator(**model.get_params()).fit(X, y)
    assert_same_tree(model.fit(X, y), other)


def test_a_full_tree_on_many_categories_predicts_its_rows():
    # Small nodes get no lookup table of categories, so this also tests prediction without one.
    y = np.random.default_rng(0).normal(size=20_000)
    X = np.arange(len(y))[:, None]
    assert (cart.DecisionTreeRegressor(categorical_features=[0]).fit(X, y).predict(X) == y).all()


def test_a_category_that_a_node_never_saw_follows_its_heavier_child():
    X = pd.DataFrame({"x": [0, 0, 0, 1, 1], "c": list("abbcc")})
    model = cart.DecisionTreeRegressor().fit(X, [0, 1, 1, 9, 9])
    assert model.predict(pd.DataFrame({"x": [0], "c": ["c"]})).tolist() == [1]


@pytest.mark.parametrize(
    ("criterion", "target", "drop"),
    [
        ("gini", "target", 0.003),
        ("entropy", "target", 0.003),
        ("gini", "occupation", 0.003),
        ("entropy", "occupation", 0.003),
        ("squared_error", "age", 0.003),
    ],
)
def test_a_noise_column_of_200_categories_barely_changes_the_score(criterion, target, drop):
    X = pd.read_parquet(shared_file("data/adult.parquet")).dropna(subset=target)
    y, scores = X.pop(target), []
    noise = pd.Categorical(np.random.default_rng(0).integers(0, 200, len(X)))
    for table in (X, X.assign(noise=noise)):
        model = estimator(criterion, max_leaf_nodes=60).fit(table[:32_000], y[:32_000])
        scores.append(model.score(table[32_000:], y[32_000:]))
    assert abs(scores[0] - scores[1]) < drop

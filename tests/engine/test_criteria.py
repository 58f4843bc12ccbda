"""Chi-square p-values, monotonic constraints, random splits and several outputs."""

import numpy as np
import pytest
from brute_force import NUMERIC
from helpers import CRITERIA, estimator, random_table
from scipy import stats

import cart


def test_with_two_classes_chi_square_grows_ginis_tree():
    X, y = random_table(np.random.default_rng(0), "squared_error", 500, 3)
    gini, chi = (estimator(name).fit(X, y > np.median(y)).tree_ for name in ("gini", "chi_square"))
    np.testing.assert_array_equal(gini.threshold, chi.threshold)


@pytest.mark.parametrize("proportions", [[0.5, 0.5], [0.98, 0.02], [0.9, 0.05, 0.05]])
@pytest.mark.parametrize("n_columns", [1, 5])
def test_noise_splits_the_root_in_at_most_five_percent_of_draws(proportions, n_columns):
    rng = np.random.default_rng(0)
    model = cart.DecisionTreeClassifier(criterion="chi_square", max_p_value=0.05, max_depth=1)
    draws = (
        (rng.normal(size=(200, n_columns)), rng.choice(len(proportions), 200, p=proportions))
        for _ in range(400)
    )
    assert np.mean([model.fit(X, y).get_n_leaves() > 1 for X, y in draws]) <= 0.05


@pytest.mark.parametrize(
    "table", [[[30, 10], [12, 28]], [[20, 5, 10], [8, 17, 10]], [[9, 5, 9, 1], [3, 9, 3, 9]]]
)
def test_the_p_value_is_pearsons_times_the_number_of_thresholds(table):
    x, y = np.indices(np.shape(table)).reshape(2, -1).repeat(np.ravel(table), axis=1)
    X = np.column_stack([x, np.arange(len(x)) % 3])  # The columns have 1 + 2 thresholds.
    p_value = 3 * stats.chi2_contingency(table, correction=False).pvalue
    for factor, n_leaves in ((1.001, 2), (0.999, 1)):
        model = estimator("chi_square", max_p_value=factor * p_value, max_depth=1)
        assert model.fit(X, y, np.full(len(y), 7)).get_n_leaves() == n_leaves


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_predictions_obey_a_monotonic_constraint(criterion, splitter):
    rng = np.random.default_rng(0)
    X = rng.random((4000, 3))
    y = np.exp(X[:, 0] - X[:, 1] + np.sin(9 * X[:, 0]) + rng.normal(size=len(X)))
    y = y if criterion in NUMERIC else y > 1
    model = estimator(criterion, splitter=splitter, monotonic_cst=[1, -1, 0], random_state=0)
    model.fit(X, y)
    predict = model.predict if criterion in NUMERIC else lambda X: model.predict_proba(X)[:, 1]
    assert model.get_n_leaves() > 50
    for step in ([0.05, 0, 0], [0, -0.05, 0]):
        assert (predict(X + step) >= predict(X) - 1e-15).all()


@pytest.mark.parametrize("criterion", CRITERIA)
def test_random_splits_repeat_with_their_seed_and_separate_every_row(criterion):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 3)), rng.integers(1, 4, 300)
    X[:, 1], X[::7, 2], X[:5, 0] = rng.integers(0, 5, 300), np.nan, [np.inf, -np.inf, 0, 1, 2]
    first, again, other = (
        estimator(criterion, splitter="random", categorical_features=[1], random_state=seed).fit(
            X, y
        )
        for seed in (0, 0, 1)
    )
    assert (first.predict(X) == y).all()
    assert first.tree_.feature.tolist() == again.tree_.feature.tolist()
    assert first.tree_.feature.tolist() != other.tree_.feature.tolist()


def test_several_outputs_of_labels_keep_their_own_types():
    y = np.array([["a", 1], ["b", 1], ["b", 2]], object)
    model = cart.DecisionTreeClassifier().fit([[0], [1], [2]], y)
    assert model.predict([[0], [1], [2]]).tolist() == y.tolist()
    assert [output.tolist() for output in model.predict_proba([[1]])] == [[[0, 1]], [[1, 0]]]

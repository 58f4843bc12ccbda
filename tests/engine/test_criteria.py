"""Impurity measures, p-values, monotonic constraints and random splits."""

import math

import numpy as np
import pytest
from brute_force import NUMERIC, gains
from helpers import CRITERIA, estimator, random_table
from scipy import stats

import cart


@pytest.mark.parametrize(
    ("proportions", "gini", "nats"),
    [
        ([1], 0, 0),
        ([0.1, 0.9], 0.18, 0.32508),
        ([0.5, 0.5], 0.5, 0.69315),
        ([1 / 3] * 3, 0.66667, 1.09861),
        ([0.25] * 4, 0.75, 1.38629),
        ([0.2] * 5, 0.8, 1.60944),
    ],
)
def test_impurities_have_their_textbook_values(proportions, gini, nats):
    assert cart.impurity(proportions, "gini") == pytest.approx(gini, abs=5e-6)
    assert cart.impurity(proportions, "entropy", base=math.e) == pytest.approx(nats, abs=5e-6)
    assert cart.impurity(proportions, "entropy") == pytest.approx(nats / math.log(2), abs=1e-5)
    assert cart.impurity(proportions, "error_rate") == pytest.approx(1 - max(proportions))


@pytest.mark.parametrize("table", [[[8, 6], [2, 4]], [[5, 0, 9], [2, 4, 1], [3, 3, 7]]])
def test_chi_square_is_pearsons_statistic(table):
    expected = stats.chi2_contingency(table, correction=False).statistic
    groups, y = np.indices(np.shape(table)).reshape(2, -1).repeat(np.ravel(table), axis=1)
    assert cart.impurity(table, "chi_square") == pytest.approx(expected)
    assert cart.information_gain(y, groups, "chi_square") == pytest.approx(expected)


@pytest.mark.parametrize("criterion", [name for name in CRITERIA if name != "chi_square"])
def test_information_gain_is_the_drop_in_impurity(criterion):
    rng = np.random.default_rng(0)
    y, left, weights = rng.integers(0, 4, 50), rng.random(50) < 0.4, rng.random(50)
    expected = gains(criterion, y, weights, left[None], ~left[None])[0] / weights.sum()
    groups = np.where(left, "a", None)
    gain = cart.information_gain(y, groups, criterion, sample_weight=weights)
    assert gain == pytest.approx(float(expected))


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

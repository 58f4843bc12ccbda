"""`cart.impurity` and `cart.information_gain`."""

import math

import numpy as np
import pytest
from brute_force import gains
from helpers import CRITERIA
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

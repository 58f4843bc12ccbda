"""The bounds on a classifier's error."""

import math

import numpy as np
import pytest
from scipy import stats

import cart


@pytest.mark.parametrize("confidence", [0.5, 0.95, 0.999])
@pytest.mark.parametrize(("n_wrong", "n_rows"), [(0, 1), (0, 300), (7, 100), (99, 100), (5, 5)])
def test_the_error_bound_is_clopper_pearsons(n_wrong, n_rows, confidence):
    model = cart.DecisionTreeClassifier().fit([[0]], [0])
    X, y = np.zeros((n_rows, 1)), (np.arange(n_rows) < n_wrong).astype(int)
    expected = stats.binomtest(n_wrong, n_rows, alternative="less").proportion_ci(confidence).high
    assert cart.error_bound(model, X, y, confidence=confidence) == pytest.approx(expected)


def test_the_sample_size_matches_the_worked_example():
    n_trees = 429 * 20**7 * 2**8
    assert math.ceil(math.log(n_trees / 0.05) / 0.05) == 712
    assert cart.pac_sample_size(8, 20, epsilon=0.05, delta=0.05) == 712


def test_a_bad_probability_is_named():
    with pytest.raises(ValueError, match="epsilon"):
        cart.pac_sample_size(8, 20, epsilon=5, delta=0.05)

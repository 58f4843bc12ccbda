"""Surrogate splits, against brute force."""

import numpy as np
import pytest
from helpers import TUNINGS, estimator, forced, random_case


def best_agreement(x, is_categorical, goes_left, weights):
    """The most weight that any split of x sends to the side that `goes_left` gives."""
    values = np.unique(x[~np.isnan(x)])
    if is_categorical:
        return sum(
            max(weights @ ((x == v) & side) for side in (goes_left, ~goes_left)) for v in values
        )
    sides = [(x <= value, x > value) for value in values]
    return max(
        (
            weights @ (left & goes_left | right & ~goes_left)
            for below, above in sides
            for left, right in ((below, above), (above, below))
            if min(left.sum(), right.sum()) >= 2
        ),
        default=0,
    )


def surrogate_side(surrogates, row):
    """Whether the surrogates send the row left, or None if none of them applies to it."""
    for surrogate in surrogates:
        value = row[surrogate.feature]
        if value in surrogate.left_categories + surrogate.right_categories:
            return value in surrogate.left_categories
        if not np.isnan([value, surrogate.threshold]).any():
            return (value <= surrogate.threshold) == surrogate.below_goes_left
    return None


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("tuning", TUNINGS)
def test_surrogates_are_the_best_and_route_missing_values(tuning, seed):
    rng = np.random.default_rng(seed)
    X, y, _, parameters = random_case(rng, "squared_error", "categories", 200)
    X = np.column_stack([X, X[:, -1].argsort().argsort() + rng.normal(0, 40, 200)])
    X[rng.random(X.shape) < 0.15], weights = np.nan, rng.integers(1, 4, 200)
    categorical = parameters["categorical_features"]
    model = estimator(
        "squared_error",
        missing="surrogate",
        max_surrogates=2,
        max_depth=3,
        categorical_features=categorical,
    )
    with forced(tuning):
        tree = model.fit(X, y, weights).tree_
    paths = model.decision_path(X).toarray().T > 0
    assert (paths.sum(axis=1) == tree.n_node_samples).all()
    for node in np.flatnonzero(tree.children_left > 0):
        is_missing = np.isnan(X[:, tree.feature[node]])
        rows, surrogates = paths[node] & ~is_missing, tree.surrogates(node)
        left, row_weights = paths[node + 1][rows], weights[rows]
        majority = max(row_weights @ left, row_weights @ ~left)
        agreements = {
            column: best_agreement(X[rows, column], column in categorical, left, row_weights)
            for column in range(X.shape[1])
            if column != tree.feature[node]
        }
        best = sorted(
            (c for c in agreements if agreements[c] > majority), key=lambda c: -agreements[c]
        )
        assert [surrogate.feature for surrogate in surrogates] == best[:2]
        for surrogate in surrogates:
            sides = [surrogate_side([surrogate], row) for row in X[rows]]
            agreement = agreements[surrogate.feature]
            assert row_weights @ (sides == left) == agreement
            assert surrogate.agreement == pytest.approx(agreement / row_weights.sum())
        is_left_heavier = row_weights @ left > row_weights @ ~left
        for row in np.flatnonzero(paths[node] & is_missing):
            side = surrogate_side(surrogates, X[row])
            assert paths[node + 1, row] == (is_left_heavier if side is None else side)

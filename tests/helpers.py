"""Seeded tables, ways to force each search strategy, and comparisons of trees."""

from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from brute_force import NUMERIC

import cart
from cart._engine import tuning
from cart._engine.tuning import Tuning

CRITERIA = ["gini", "entropy", "chi_square", "error_rate", *NUMERIC]
SHARED = Path(__file__).resolve().parents[2] / "shared"
OPTIONS = ["plain", "categories", "outputs", "monotonic", "surrogates"]
THREADED = {"min_threaded_values": 0, "min_parallel_work": 0}
TUNINGS = {
    "automatic": Tuning(),
    "presort": Tuning("presort"),
    "sort": Tuning("sort"),
    "histogram": Tuning("histogram"),
    "few bins": Tuning("histogram", max_bins=4),
    "blocks of bins": Tuning("histogram", max_bins=20),
    "sub-bins": Tuning("histogram", max_bins=7, sub_bin_fraction=0, min_sub_bin_rows=0),
    "little memory": Tuning("histogram", max_bins=9, cache_bytes=0, batch_bytes=16),
    "threads, bins": Tuning("histogram", small_rows=8, max_bins=6, **THREADED),
    "threads, sort": Tuning("sort", small_rows=8, **THREADED),
    "37 sub-bins": Tuning(
        "histogram", max_bins=3, n_sub_bins=37, sub_bin_fraction=0, min_sub_bin_rows=0
    ),
    "128 sub-bins": Tuning(
        "histogram", max_bins=5, n_sub_bins=128, sub_bin_fraction=0, min_sub_bin_rows=0
    ),
}


def shared_file(name):
    """The path of a data file kept outside the project. Skips the test if it is absent."""
    if not (SHARED / name).exists():
        pytest.skip(f"needs ../shared/{name}")
    return SHARED / name


@contextmanager
def forced(name):
    """A context in which every fit uses the named tuning. It gives a count of each search run."""
    with mock.patch.object(tuning, "TUNING", TUNINGS[name]._replace(searches=Counter())) as own:
        yield own.searches


def estimator(criterion, **parameters):
    kind = cart.DecisionTreeRegressor if criterion in NUMERIC else cart.DecisionTreeClassifier
    return kind(criterion=criterion, **parameters)


def random_column(rng, n_rows):
    kinds = [
        lambda: rng.normal(size=n_rows),
        lambda: rng.integers(0, rng.integers(1, 12), n_rows).astype(float),
        lambda: rng.normal(size=n_rows).round(1),
        lambda: np.exp(rng.normal(size=n_rows) * 30),
        lambda: rng.normal(size=n_rows) * (rng.random(n_rows) < 0.2),
        lambda: rng.choice([-np.inf, -1e308, -0.0, 0.0, 5e-324, 1e308, 1.7e308, np.inf], n_rows),
        lambda: 1 + rng.integers(0, 30, n_rows) * 2.0**-52,
    ]
    column = kinds[rng.integers(len(kinds))]()
    column[rng.random(n_rows) < rng.choice([0, 0, 0, 0.1, 0.5, 0.95])] = np.nan
    return column


def random_table(rng, criterion, n_rows, n_columns):
    """X with ties, missing values and repeated columns, and a y that depends on it a little."""
    X = np.column_stack([random_column(rng, n_rows) for _ in range(n_columns)])
    if rng.random() < 0.3:
        X[:, -1] = rng.choice([-1, 1]) * X[:, 0]
    return X, random_target(rng, criterion, X)


def random_target(rng, criterion, X):
    n_rows, n_columns = X.shape
    ranks = X[:, rng.integers(n_columns)].argsort().argsort() / n_rows
    signal = np.sin(6 * ranks) + rng.normal(size=n_rows) * rng.choice([0.1, 1, 10])
    if criterion not in NUMERIC:
        quantiles = rng.random(rng.choice([1, 1, 2, 5, 30]))
        return np.searchsorted(np.sort(np.quantile(signal, quantiles)), signal)
    kinds = [signal, signal.round(), 1e9 + signal.round(), signal**9, 1e8 * (ranks > 0.5) + signal]
    y = kinds[rng.integers(len(kinds))]
    return np.r_[abs(y[0]) + 1, y[1:].clip(0)] if criterion == "poisson" else y


def random_case(rng, criterion, option, n_rows):
    """X, y, weights and parameters that use `option`, and sometimes other options too."""
    options = {option, *(other for other in OPTIONS if rng.random() < 0.12)}
    X, y = random_table(rng, criterion, n_rows, rng.integers(1, 5))
    weights = random_weights(rng, n_rows) if rng.random() < 0.4 else None
    parameters, categorical = random_limits(rng), []
    if "categories" in options:
        categorical = sorted({0, int(rng.integers(X.shape[1]))})
        for column in categorical:
            codes = np.unique(X[:, column], return_inverse=True)[1] % rng.integers(2, 7)
            X[:, column] = np.where(np.isnan(X[:, column]), np.nan, codes)
        parameters["categorical_features"] = categorical
        parameters["categorical_penalty"] = rng.choice([0, 1, 1])
        parameters["categorical_split"] = ["subset", "subset", "one_vs_rest"][rng.integers(3)]
    if "outputs" in options and option != "monotonic":
        y = np.column_stack([y, random_target(rng, criterion, X)])
    elif "monotonic" in options:
        y = y if criterion in NUMERIC else (y > y.min()).astype(int)
        directions = rng.integers(-1, 2, X.shape[1])
        directions[categorical] = 0
        parameters["monotonic_cst"] = directions.tolist()
    if "surrogates" in options:
        parameters["missing"] = "surrogate"
    return X, y, weights, parameters


def random_weights(rng, n_rows):
    kinds = [
        lambda: rng.integers(0, 4, n_rows).astype(float),
        lambda: rng.choice([0.1, 0.3], n_rows),
        lambda: rng.random(n_rows),
        lambda: 10 ** rng.uniform(-15, 15, n_rows),
    ]
    weights = kinds[rng.integers(len(kinds))]()
    weights[0] = weights[0] or 1
    return weights


def random_limits(rng):
    choices = {
        "max_depth": [1, 2, 4],
        "min_samples_split": [5, 0.3],
        "min_samples_leaf": [2, 7, 0.1],
        "min_weight_fraction_leaf": [0.05, 0.25],
        "max_leaf_nodes": [2, 5, 12],
        "min_impurity_decrease": [0.003, 0.03],
    }
    return {
        name: values[rng.integers(len(values))]
        for name, values in choices.items()
        if rng.random() < 0.2
    }


def assert_same_splits(first, second):
    for name in ("children_right", "feature", "threshold", "missing_go_to_left"):
        np.testing.assert_array_equal(getattr(first.tree_, name), getattr(second.tree_, name), name)
    for node in np.flatnonzero(first.tree_.split_kind == 1):
        assert first.tree_.left_categories(node) == second.tree_.left_categories(node)


def assert_same_tree(first, second):
    assert_same_splits(first, second)
    scale = np.abs(first.tree_.value).max()
    np.testing.assert_allclose(first.tree_.value, second.tree_.value, rtol=0, atol=1e-13 * scale)
    np.testing.assert_allclose(first.tree_.impurity, second.tree_.impurity, rtol=1e-11)

"""Seeded synthetic tables for the benchmarks."""

import numpy as np

SIGNAL_COLUMNS = 10


def make_features(rows, columns, dtype=np.float32, seed=0):
    """Standard normal features, drawn without a temporary copy."""
    return np.random.default_rng(seed).standard_normal((rows, columns), dtype=dtype)


def make_target(X, classes, seed=0):
    """A noisy nonlinear function of ten columns, cut into equal classes unless `classes` is 0."""
    x = [X[:, j % X.shape[1]] for j in range(SIGNAL_COLUMNS)]
    y = np.random.default_rng(seed + 1).standard_normal(len(X))
    y += x[0] * x[1] + 2 * np.sin(x[2]) + np.abs(x[3]) + 0.5 * x[4] ** 2
    y += x[5] - 0.7 * x[6] + (x[7] > 0.5) * x[8] + 0.3 * x[9]
    if not classes:
        return y
    return np.searchsorted(np.quantile(y, np.arange(1, classes) / classes), y)


def make_table(rows, columns, classes, dtype=np.float32, seed=0):
    X = make_features(rows, columns, dtype, seed)
    return X, make_target(X, classes, seed)


def make_noise(rows, columns, seed=0):
    return make_features(rows, columns, seed=seed), np.random.default_rng(seed + 1).integers(
        2, size=rows
    )

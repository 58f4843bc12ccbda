"""The benchmarks' tables: seeded synthetic ones, and real ones if their files are present."""

import gzip
from pathlib import Path

import numpy as np

SIGNAL_COLUMNS = 10
FLIGHTS = Path(__file__).resolve().parents[2] / "shared/data/flights.parquet"
FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist.


def make_features(rows, columns, dtype=np.float32, seed=0):
    """Standard normal features, drawn without a temporary copy."""
    return np.random.default_rng(seed).standard_normal((rows, columns), dtype=dtype)


def make_target(X, classes, seed=0):
    """A noisy nonlinear function of ten columns, in equal classes unless `classes` is 0."""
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


def make_counts():
    X, y = make_table(200_000, 20, 0)
    return X, np.random.default_rng(2).poisson(np.exp(y / 4))


def make_outputs():
    X = make_features(200_000, 20)
    return X, np.column_stack([make_target(X[:, first:], 0, first) for first in range(3)])


def make_sparse(rows=200_000, columns=20_000, density=0.001, seed=0):
    from scipy import sparse

    rng = np.random.default_rng(seed)
    X = sparse.random_array(
        (rows, columns), density=density, format="csc", dtype=np.float32, rng=rng
    )
    effects = rng.normal(size=columns) * (rng.random(columns) < 0.1)
    return X, (X @ effects + 0.1 * rng.normal(size=rows) > 0).astype(int)


def load_flights(noise_categories=0):
    import pandas as pd

    if not FLIGHTS.exists():
        raise NotImplementedError(f"needs {FLIGHTS}")
    X = pd.read_parquet(FLIGHTS)
    if noise_categories:
        codes = np.random.default_rng(0).integers(noise_categories, size=len(X))
        X["noise"] = pd.Categorical.from_codes(codes, [f"n{i}" for i in range(noise_categories)])
    return X, X.pop("target")


def load_mixed():
    X = load_flights()[0].sample(50_000, random_state=0)
    noise = np.random.default_rng(0).normal(size=len(X))
    return X, X["distance"] / 100 + X["carrier"].cat.codes + 3 * noise


def load_fashion_mnist():
    if not FASHION_MNIST.exists():
        raise NotImplementedError(f"needs {FASHION_MNIST}")
    images, labels = (
        np.frombuffer(gzip.decompress((FASHION_MNIST / name).read_bytes()), np.uint8)
        for name in ("train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz")
    )
    return images[16:].reshape(-1, 784).copy(), labels[8:].astype(int)

"""The sweep: shapes, values and interfaces that the main cases leave out."""

import math
from functools import partial
from typing import NamedTuple

import narwhals as nw
import numpy as np
from scipy.sparse import csc_matrix, csr_matrix

from . import datasets
from .cases import Case

ROWS, COLUMNS, SEED = 400_000, 24, 11


def table(rows=ROWS, columns=COLUMNS, classes=2, depth=10, change=None, **options):
    """`change` takes X, y and a generator, and returns another X and y."""

    def load():
        X, y = datasets.make_table(rows, columns, classes, seed=SEED)
        return (X, y) if change is None else change(X, y, np.random.default_rng(SEED + 2))

    return Case(load, classes, depth, **options)


def converted(convert, **options):
    return table(change=lambda X, y, rng: (convert(X), y), **options)


def shuffle_y(X, y, rng):
    return X, rng.permutation(y)


def make_rare(X, y, rng):
    scores = datasets.make_target(X, 0, SEED)
    return X, (scores > np.quantile(scores, 0.999)).astype(int)


def add_outliers(X, y, rng):
    return X, y + rng.standard_cauchy(len(y))


def sort_rows(X, y, rng):
    order = X[:, 5].argsort()
    return X[order], y[order]


def repeat_rows(X, y, rng):
    rows = rng.integers(len(X) // 50, size=len(X))
    return X[rows], y[rows]


def drop_half(X, y, rng):
    return np.where(rng.random(X.shape) < 0.5, np.float32("nan"), X), y


def heavy_tails(X):
    return X / np.abs(X[::-1]) ** 0.5 + X**5


def uneven_weights(rows):
    return np.random.default_rng(SEED).lognormal(size=rows)


def as_frame(backend, X, n_text=0):
    columns = {f"x{j}": np.ascontiguousarray(X[:, j]) for j in range(X.shape[1])}
    for name, n_categories in zip(list(columns)[:n_text], [4, 12, 60, 200] * n_text, strict=False):
        categories = np.array([f"group {code}" for code in range(n_categories)], object)
        codes = (columns[name] * n_categories / 4).astype(int) % n_categories
        columns[name] = categories[codes].tolist()
    return nw.from_dict(columns, backend=backend).to_native()


def sparse(layout, rows=100_000, columns=3_000, density=0.01):
    def load():
        X, y = datasets.make_sparse(rows, columns, density, SEED)
        return layout(X), y

    return Case(load, 2, 10)


SHAPES = {
    "100 rows, full": table(100, 8, depth=None),
    "3,000 rows, full": table(3_000, 12, depth=None),
    "3,000 rows, regression": table(3_000, 12, 0),
    "20,000 rows": table(20_000, 12),
    "200,000 rows": table(200_000, 12),
    "2M rows": table(2_000_000, 12),
    "20M rows": table(20_000_000, 12),
    "2 columns": table(2_000_000, 2),
    "300 columns": table(50_000, 300),
    "2,000 columns, regression": table(8_000, 2_000, 0),
    "10,000 columns": table(2_000, 10_000),
    "10,000 columns, 200 rows": table(200, 10_000, depth=None),
    "stump": table(depth=1),
    "depth 4, regression": table(classes=0, depth=4),
    "depth 10": table(),
    "depth 16": table(depth=16),
    "full": table(depth=None),
    "full, regression": table(classes=0, depth=None),
    "31 leaves": table(depth=None, leaves=31),
    "5,000 leaves, regression": table(classes=0, depth=None, leaves=5_000),
    "10 classes": table(classes=10),
    "10 classes, full": table(150_000, classes=10, depth=None),
    "1,000 classes": table(100_000, classes=1_000),
    "1,000 classes, full": table(30_000, classes=1_000, depth=None),
    "rare positives": table(change=make_rare),
}
VALUES = {
    "random labels": table(change=shuffle_y),
    "random labels, full": table(100_000, depth=None, change=shuffle_y),
    "random targets": table(classes=0, change=shuffle_y),
    "log-normal columns": converted(lambda X: np.exp(2 * X)),
    "heavy-tailed columns": converted(heavy_tails),
    "log-normal target": table(classes=0, change=lambda X, y, rng: (X, np.exp(y / 2))),
    "heavy-tailed target": table(classes=0, change=add_outliers),
    "dominant value": converted(lambda X: np.where(X < 1.3, 0, X)),
    "dominant value, full": converted(lambda X: np.where(X < 1.3, 0, X), rows=150_000, depth=None),
    "sorted rows": table(change=sort_rows),
    "duplicate rows": table(change=repeat_rows),
    "duplicate rows, full": table(depth=None, change=repeat_rows),
    "binary columns": converted(lambda X: (X > 0.3).astype(np.float32)),
    "binary columns, full": converted(lambda X: (X > 0.3).astype(np.float32), depth=None),
    "half missing": table(change=drop_half),
    "uneven weights": table(make_weights=uneven_weights),
    "uneven weights, regression": table(classes=0, make_weights=uneven_weights),
    "uneven weights, full": table(150_000, depth=None, make_weights=uneven_weights),
}
INTERFACES = {
    "float64": converted(lambda X: X.astype(np.float64)),
    "int8": converted(lambda X: (4 * X).astype(np.int8)),
    "int64": converted(lambda X: (500 * X).astype(np.int64)),
    "Fortran order": converted(np.asfortranarray),
    "pandas": converted(partial(as_frame, "pandas")),
    "pandas, 1,000 rows": converted(partial(as_frame, "pandas"), rows=1_000),
    "pandas, 2,000 columns": converted(partial(as_frame, "pandas"), rows=2_000, columns=2_000),
    "Polars": converted(partial(as_frame, "polars")),
    "Arrow": converted(partial(as_frame, "pyarrow")),
    "pandas with text": converted(partial(as_frame, "pandas", n_text=8)),
    "Polars with text": converted(partial(as_frame, "polars", n_text=8)),
    "CSR": sparse(csr_matrix),
    "CSC": sparse(csc_matrix),
}
FITS = SHAPES | VALUES | INTERFACES
GRID_CASE, GRID = table(40_000), {"max_depth": [4, 10]}  # For GridSearchCV.


class Call(NamedTuple):
    """A method of a model that was fitted on the first rows of a case."""

    case: Case
    method: str = "predict"
    rows: float = math.inf
    training_rows = 50_000


CALLS = {f"predict, {name}": Call(case) for name, case in INTERFACES.items()} | {
    "predict, stump": Call(FITS["stump"]),
    "predict, depth 10": Call(FITS["depth 10"]),
    "predict, full": Call(FITS["full"]),
    "predict, full, regression": Call(FITS["full, regression"]),
    "predict, rare positives": Call(FITS["rare positives"]),
    "predict, half missing": Call(FITS["half missing"]),
    "predict, 2 columns": Call(FITS["2 columns"]),
    "predict, 300 columns": Call(FITS["300 columns"]),
    "predict, 100 rows": Call(FITS["depth 10"], rows=100),
    "predict, 10,000 rows": Call(FITS["depth 10"], rows=10_000),
    "predict_proba": Call(FITS["depth 10"], "predict_proba"),
    "predict_proba, 10 classes": Call(FITS["10 classes"], "predict_proba"),
    "predict_proba, 1,000 classes": Call(FITS["1,000 classes"], "predict_proba", 20_000),
    "apply": Call(FITS["depth 10"], "apply"),
    "decision_path": Call(FITS["depth 10"], "decision_path"),
    "one row": Call(FITS["depth 10"], rows=1),
    "one row, pandas": Call(FITS["pandas"], rows=1),
    "one row, pandas with text": Call(FITS["pandas with text"], rows=1),
    "one row, Polars": Call(FITS["Polars"], rows=1),
    "one row, Arrow": Call(FITS["Arrow"], rows=1),
    "one row, CSR": Call(FITS["CSR"], rows=1),
}

"""Random small fits, checked against brute force and every export.

Run many with: python tests/fuzz_trees.py FIRST_SEED COUNT
"""

import pickle
import sqlite3
import sys
import tempfile
import traceback
import warnings
from contextlib import closing
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from brute_force import NUMERIC, TIE, Oracle, loss
from helpers import CRITERIA, OPTIONS, TUNINGS, assert_same_tree, estimator, forced, random_case
from scipy import sparse

import cart

UNSEEN_CATEGORY = 25
HAS_ONNXRUNTIME = find_spec("onnxruntime") is not None  # It has no build for Python 3.15.


class ManualToleranceOracle(Oracle):
    """Uses the manual's tolerance for monotonic constraints.

    Weights 30 orders of magnitude apart give means so close that the exact tolerance matters.
    """

    def tolerance(self, rows):
        criterion, y, weights = self.model.criterion, self.y[rows], self.weights[rows]
        if criterion not in NUMERIC:
            return TIE
        spread = self.loss(rows) / weights.sum()
        if criterion != "absolute_error":
            spread = np.sqrt(loss("squared_error", y, weights)[0] / weights.sum())
        return TIE * spread + 2.0**-50 * abs(self.mean(rows))


def as_columns(X):
    return {f"x{j}": X[:, j] for j in range(X.shape[1])}


def as_masked(X):
    return np.ma.array(np.where(np.isnan(X), 7, X), mask=np.isnan(X))


DENSE_KINDS = {
    "Fortran": np.asfortranarray,
    "strided": lambda X: X[::-1].repeat(2, axis=1)[::-1, ::2],
    "masked": as_masked,
    "objects": lambda X: np.where(np.isnan(X), None, X),
    "pandas": lambda X: pd.DataFrame(as_columns(X)),
    "Polars": lambda X: pl.DataFrame(as_columns(X), nan_to_null=True),
    "Arrow": lambda X: pa.table(
        {k: pa.array(v, from_pandas=True) for k, v in as_columns(X).items()}
    ),
}
KINDS = DENSE_KINDS | {"CSR": sparse.csr_array, "CSC": sparse.csc_matrix}


def pick(rng, choices):
    return list(choices)[rng.integers(len(choices))]


def make_probes(rng, model, X, categorical):
    """The training rows, and copies with a value at or just past a threshold, missing or unseen."""
    tree, paths, probes = model.tree_, model.decision_path(X).tocsc(), [X]
    for node in rng.permutation(np.flatnonzero(tree.feature >= 0))[:4]:
        column, threshold = tree.feature[node], tree.threshold[node]
        if column in categorical:
            values = [UNSEEN_CATEGORY, 0, 1]
        else:
            values = [threshold, np.nextafter(threshold, np.inf)]
        rows = X[[paths.indices[paths.indptr[node]]] * (len(values) + 1)]
        rows[:, column] = [*values, np.nan]
        probes.append(rows)
    return np.concatenate(probes)


@cache
def duckdb_connection():
    return duckdb.connect(config={"threads": 1})


def check_sql(rng, model, probes, leaves):
    names = list(as_columns(probes))
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE probes ({', '.join(f'{name} REAL' for name in names)})")
        marks = ", ".join("?" * len(names))
        connection.executemany(f"INSERT INTO probes VALUES ({marks})", probes.tolist())
        query = f"SELECT {cart.export_sql(model, dialect='sqlite', output='leaf')} FROM probes"
        assert [row[0] for row in connection.execute(query)] == leaves
    dialect = pick(rng, ["ansi", "duckdb"])
    table = DENSE_KINDS["Arrow"](probes) if dialect == "ansi" else pa.table(as_columns(probes))
    expression = cart.export_sql(model, dialect=dialect, output="leaf")
    relation = duckdb_connection().from_arrow(table).project(expression)
    assert [row[0] for row in relation.fetchall()] == leaves


def check_onnx(model, probes, leaves):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(cart.export_onnx(model).SerializeToString(), options)
    inputs = (
        probes.astype(str).astype(object) if "string" in session.get_inputs()[0].type else probes
    )
    first, *_, onnx_leaves = session.run(None, {"X": inputs})
    assert onnx_leaves.tolist() == leaves
    expected = model.predict(probes)
    is_one_of_several = hasattr(model, "classes_") and model.n_outputs_ > 1
    assert (first == (expected[:, 0] if is_one_of_several else expected)).all()


def check_sklearn(model, probes):
    rounded = probes.clip(-1e38, 1e38).astype(np.float32)
    converted = cart.to_sklearn(model)
    assert (converted.tree_.apply(rounded) == model.apply(rounded)).all()
    np.testing.assert_allclose(converted.tree_.value, model.tree_.value, 1e-13)


def check_views(model, probes, leaves):
    tree = model.tree_
    counts = {segment.leaf: segment.rows for segment in cart.segments(model, probes)}
    assert counts == {leaf: leaves.count(leaf) for leaf in np.flatnonzero(tree.feature < 0)}
    path = model.decision_path(probes[-1:]).indices.tolist()
    assert [step.node for step in cart.explain(model, probes[-1:])[0]] == path[:-1]
    assert cart.export_text(model, max_depth=None).count(" row") == tree.n_leaves
    assert cart.export_graphviz(model).count(" -> ") == tree.node_count - 1
    assert f"{tree.n_leaves} lea" in cart.export_html(model)


def check_storage(model, probes, leaves, folder):
    cart.save(model, folder / "model.json")
    for restored in (cart.load(folder / "model.json"), pickle.loads(pickle.dumps(model))):
        assert restored.apply(probes).tolist() == leaves
        assert (restored.tree_.value == model.tree_.value).all()


def check_case(seed, folder):
    rng = np.random.default_rng([seed, 9])
    criterion, option = pick(rng, CRITERIA), pick(rng, OPTIONS)
    X, y, weights, parameters = random_case(rng, criterion, option, rng.integers(2, 32))
    categorical = parameters.get("categorical_features", [])
    given = X
    if rng.random() < 0.2:
        with np.errstate(over="ignore", under="ignore"):
            given = X.astype(np.float32)
        X = given.astype(np.float64)
    model = estimator(criterion, **parameters).fit(given, y, weights)
    ManualToleranceOracle(model, X, y, weights).check()

    convert = KINDS[pick(rng, DENSE_KINDS if categorical else KINDS)]
    with forced(pick(rng, TUNINGS)):
        other = estimator(criterion, n_jobs=2, **parameters).fit(convert(given), y, weights)
    assert_same_tree(model, other)

    with warnings.catch_warnings(), np.errstate(over="ignore", under="ignore"):
        warnings.simplefilter("ignore", cart.UnseenCategoryWarning)
        warnings.filterwarnings("ignore", "scikit-learn rounds X")
        probes = make_probes(rng, model, X, categorical)
        leaves = model.apply(probes).tolist()
        assert other.apply(convert(probes)).tolist() == leaves
        check_sql(rng, model, probes, leaves)
        check_views(model, probes, leaves)
        check_storage(model, probes, leaves, folder)
        splits = np.flatnonzero(model.tree_.feature >= 0)
        if not any(model.tree_.surrogates(node) for node in splits):
            if HAS_ONNXRUNTIME:
                check_onnx(model, probes, leaves)
            if not (model.tree_.split_kind == 1).any():
                check_sklearn(model, probes)


def main(first, count):
    warnings.simplefilter("error")
    failures = []
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first, first + count):
            try:
                check_case(seed, Path(folder))
            except Exception:
                failures.append(seed)
                print(f"Seed {seed}:\n{traceback.format_exc(-2)}", flush=True)
    print(f"{count:,} cases, of which {len(failures)} failed: {failures}")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

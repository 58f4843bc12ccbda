"""Damaged models, loaded or unpickled and then used. Best run on a build with sanitizers.

Run for a while with: python tests/fuzz_models.py FIRST_SEED SECONDS
"""

import copy
import faulthandler
import json
import pickle
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import cart

HANG_SECONDS = 30
INTEGERS = [-(2**31), -2, -1, 0, 1, 2, 3, 5, 127, 255, 2**15 - 1, 2**27, 2**31 - 1]
FLOATS = [-np.inf, -1e308, -1.0, 0.0, 5e-324, 0.5, 2.0, 1e9, 2.0**63, 1e308, np.inf, np.nan]
JSON_VALUES = [*INTEGERS, 2**70, 0.5, 1e308, None, True, "", "nan", "inf", "id", "category", [], {}]


@cache
def originals():
    """Models that between them use every side table, each with rows to predict."""
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(300, 4)) * (rng.random((300, 4)) < 0.8)
    frame = pd.DataFrame(
        {
            "number": np.where(numbers[:, 0] < -1, np.nan, numbers[:, 0]),
            "correlated": numbers[:, 0] + numbers[:, 1] / 3,
            "text": np.array(list("abcde"))[(numbers[:, 0] * 2).astype(int) % 5],
            "size": pd.Categorical.from_codes(rng.integers(-1, 3, 300), list("sml"), ordered=True),
            "time": pd.to_datetime(rng.integers(0, 10**18, 300)),
        }
    )
    y, labels = rng.normal(size=300) + numbers[:, 0], rng.integers(0, 3, 300)
    Classifier, Regressor = cart.DecisionTreeClassifier, cart.DecisionTreeRegressor
    cases = [
        (Classifier(categorical_penalty=0, cost_matrix=1 - np.eye(3)), frame, labels),
        (Regressor(missing="surrogate"), frame, y),
        (Regressor(), numbers, np.c_[y, labels]),
        (Classifier(), sparse.csr_array(numbers), np.c_[y > 0, labels]),
        (Classifier(monotonic_cst=[1, -1, 0, 0]), sparse.csc_array(numbers), y > 0),
        (cart.DecisionTreeClassifierCV(cv=2, rule="min"), frame, y > 0),
    ]
    return [(model.set_params(max_depth=4).fit(X, y), X) for model, X, y in cases]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def damage(rng, value):
    """Change one value somewhere inside a dict, list or array."""
    keys = list(value) if isinstance(value, dict) else range(len(value))
    if not len(keys):
        return
    # The kernels read these, so most of the damage goes there.
    favoured = [key for key in ("tree", "nodes", "annexes", "values") if key in keys]
    key = pick(rng, favoured if favoured and rng.random() < 0.7 else keys)
    if isinstance(value, np.ndarray):
        choices = FLOATS if value.dtype.kind == "f" else INTEGERS
        value[key] = np.array(pick(rng, [*choices, *value[:8].ravel().tolist()])).astype(
            value.dtype
        )
    elif isinstance(value[key], dict | list | np.ndarray) and rng.random() < 0.97:
        damage(rng, value[key])
    elif rng.random() < 0.1:
        del value[key]
    elif rng.random() < 0.3:
        value[key] = copy.deepcopy(value[pick(rng, keys)])
    else:
        value[key] = pick(rng, JSON_VALUES)


def uses(model, X):
    yield lambda: model.predict(X)
    yield lambda: model.decision_path(X)
    yield lambda: model.feature_importances_
    yield lambda: model.prune(n_leaves=3).predict(X)
    yield lambda: cart.export_text(model)
    yield lambda: cart.export_sql(model, dialect="duckdb")
    if hasattr(model, "predict_proba"):
        yield lambda: model.predict_proba(X)


def check_file(rng, model, X, path):
    """`load`, and the model that it returns, may raise nothing but ValueError."""
    cart.save(model, path)
    if rng.random() < 0.15:
        content = bytearray(path.read_bytes())
        content[rng.integers(len(content))] = pick(rng, b'0123456789-e."[]{},\xff')
        path.write_bytes(content[: None if rng.random() < 0.9 else rng.integers(len(content))])
    else:
        document = json.loads(path.read_text())
        for _ in range(rng.integers(1, 3)):
            damage(rng, document)
        path.write_text(json.dumps(document))
    try:
        restored = cart.load(path)
    except ValueError:
        return "file refused"
    for use in uses(restored, X):
        with suppress(ValueError):
            use()
    return "file used"


class PickledState:
    """Pickles as a model with the given state."""

    def __init__(self, kind, state):
        self.kind, self.state = kind, state

    def __reduce__(self):
        return self.kind, (), self.state


def check_pickle(rng, model, X):
    """A pickle is trusted, so damage may raise anything. It must not crash."""
    state = copy.deepcopy(model.__getstate__())
    with suppress(Exception):
        for _ in range(rng.integers(1, 4)):
            damage(rng, state["tree"])
    try:
        restored = pickle.loads(pickle.dumps(PickledState(type(model), state)))
    except Exception:
        return "pickle refused"
    for use in uses(restored, X):
        with suppress(Exception):
            use()
    return "pickle used"


def check_bare_tree(rng, model, X):
    """A damaged pickle of `tree_` alone must not crash either."""
    restored, tree = copy.copy(model), copy.deepcopy(model.tree_)
    tree._nodes = tree._nodes.copy()
    records = pick(rng, [tree._nodes, tree._nodes, *tree._side_tables.values()])
    for _ in range(rng.integers(1, 4)):
        damage(rng, records[pick(rng, records.dtype.names)])
    try:
        restored.tree_ = pickle.loads(pickle.dumps(tree))
    except ValueError:
        return "tree refused"
    for use in uses(restored, X):
        with suppress(Exception):
            use()
    return "tree used"


def check_case(seed, folder):
    rng = np.random.default_rng(seed)
    model, X = pick(rng, originals())
    with warnings.catch_warnings(action="ignore"):
        if seed % 3 == 0:
            return check_file(rng, model, X, folder / "model.json")
        return (check_pickle if seed % 3 == 1 else check_bare_tree)(rng, model, X)


def main(seed, seconds):
    outcomes, end = Counter(), time.monotonic() + seconds
    with tempfile.TemporaryDirectory() as folder:
        while time.monotonic() < end:
            faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
            try:
                outcomes[check_case(seed, Path(folder))] += 1
            except Exception:
                outcomes["failed"] += 1
                print(f"Seed {seed}:\n{traceback.format_exc(-2)}", flush=True)
            seed += 1
    print(f"{outcomes.total():,} cases: {dict(outcomes)}")
    return "failed" in outcomes


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

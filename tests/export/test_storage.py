"""`save` and `load`. Run as a script, this writes the fixture of the current format."""

import copy
import datetime as dt
import json
import os
import tracemalloc
from contextlib import suppress
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from export_cases import (
    ALLOWS_UNSEEN,
    CASES,
    CONVERTED,
    FIXTURES,
    converted,
    deep,
    fitted,
    old_model,
    old_tables,
    pooled,
    probes,
)

import cart
from cart._model.state import FORMAT_VERSION

pytestmark = pytest.mark.filterwarnings(ALLOWS_UNSEEN)
SMALL_X = pd.DataFrame(
    {
        "age": [20, 25, np.nan, 60, 65, 70, 75, 80],
        "plan": ["a", "b", "b", "a", "a", "b", "b", "b"],
        "joined": pd.to_datetime(["2024-03-01"] * 8),
    }
)
SMALL_Y = ["no", "no", "no", "no", "yes", "yes", "yes", "yes"]
FIXTURE_Y = ["no", "no", "no", "yes", "yes", "maybe", "maybe", "maybe"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def reloaded(model, path):
    cart.save(model, path)
    json.loads(path.read_text(), parse_constant=pytest.fail)
    return cart.load(path)


def assert_identical(first, second):
    assert type(first) is type(second)
    if isinstance(first, dict):
        assert first.keys() == second.keys()
        first, second = list(first.values()), [second[key] for key in first]
    if isinstance(first, np.ndarray):
        assert (first.dtype, first.shape) == (second.dtype, second.shape)
        if first.dtype != object:
            assert first.tobytes() == second.tobytes()
            return
    if isinstance(first, list | tuple | np.ndarray):
        for pair in zip(first, second, strict=True):
            assert_identical(*pair)
    else:
        assert first == second


@pytest.mark.parametrize("name", CASES)
def test_a_model_comes_back_bit_for_bit(name, path):
    model, X = fitted(name)[0], probes(name)
    restored = reloaded(model, path)
    assert_identical(model.__getstate__(), restored.__getstate__())
    np.testing.assert_array_equal(restored.predict(X), model.predict(X))


@pytest.mark.parametrize(
    "labels",
    [
        np.array([True, False]),
        np.array([1, 2], np.float32),
        np.array([0, 2**64 - 1], np.uint64),
        np.array([b"a", b"\xff"]),
        np.array(["2024-01-01", "2025-01-01"], "M8[ns]"),
        np.array([dt.date(2024, 1, 1), dt.date(2025, 1, 1)]),
        np.array([Decimal("1.10"), Decimal(2)]),
        np.array(["\ud800", "$"], object),
    ],
)
def test_labels_keep_their_type(labels, path):
    model = cart.DecisionTreeClassifier(class_weight={labels[0]: np.float32(2)})
    model.fit([[0], [1]], labels)
    assert_identical(model.__getstate__(), reloaded(model, path).__getstate__())


def test_cv_results_a_deep_tree_and_pooled_ids_come_back(path):
    validated = cart.DecisionTreeClassifierCV(cv=2).fit(SMALL_X, SMALL_Y)
    for model in (validated, deep()[0], pooled()[0]):
        assert_identical(model.__getstate__(), reloaded(model, path).__getstate__())


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_a_random_state_goes_on_from_where_it_was(make, path):
    model = cart.DecisionTreeClassifier(random_state=make(0)).fit(SMALL_X, SMALL_Y)
    assert reloaded(model, path).random_state.random() == model.random_state.random()


def test_pandas_parameters_keep_their_meaning_and_a_splitter_its_name(path):
    from sklearn.model_selection import KFold

    order = ["yes", "no"]
    model = cart.DecisionTreeClassifierCV(
        cv=KFold(2),
        priors=pd.Series([0.9, 0.1], order),
        cost_matrix=pd.DataFrame([[0, 5], [1, 0]], order, order),
    )
    restored = reloaded(model.fit(SMALL_X, SMALL_Y[::2] * 2), path)
    assert restored.cv == repr(KFold(2))
    assert restored.priors == {"yes": 0.9, "no": 0.1}
    assert restored.cost_matrix.tolist() == [[0, 1], [5, 0]]


@pytest.mark.parametrize("labels", [["yes", "no"], ["yes", "maybe", "no"], ["z", "a"]])
def test_a_loaded_model_refits_with_the_same_costs(labels, path):
    costs = np.arange(1, len(labels) + 1) * (1 - np.eye(len(labels)))
    model = cart.DecisionTreeClassifier(
        cost_matrix=pd.DataFrame(costs, labels, labels), class_weight=[pd.Series({"yes": 3})]
    )
    refitted = reloaded(model.fit(SMALL_X, SMALL_Y), path).fit(SMALL_X, SMALL_Y)
    assert_identical(model.__getstate__()["tree"], refitted.__getstate__()["tree"])


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_file_of_each_format_loads(version):
    model = cart.load(FIXTURES / f"format_{version}.json")
    assert model.predict(SMALL_X).tolist() == FIXTURE_Y
    assert model.feature_names_in_.tolist() == ["age", "plan", "joined"]


@pytest.mark.parametrize("name", old_tables())
def test_a_format_2_file_gives_the_answers_of_its_release(name, path):
    expected = json.loads((FIXTURES / "format_2" / "answers.json").read_text())[name]
    model, X = old_model(name), old_tables()[name][1]
    assert model.predict(X).tolist() == expected
    assert reloaded(model, path).predict(X).tolist() == expected


@pytest.mark.parametrize("name", CONVERTED)
def test_a_loaded_model_converts_its_columns_as_before(name, path):
    model, X, y = converted(name)
    assert reloaded(model, path).predict(X[["x"]].to_dict("records")).tolist() == y


def array(dtype, shape, values):
    return {"$": "array", "dtype": dtype, "shape": shape, "values": values}


@pytest.mark.parametrize(
    "value",
    [
        [array("U25000000", [1], ["a"])] * 3,
        [array("U10000", [1], ["a"])] * 1000,
        array("S99999999", [1], [{"$": "bytes", "value": "61"}]),
        array("U99999999", [0], []),
        array("U5000", [5000], ["a" * 5000] + [""] * 4999),
        {"$": "scalar", "value": array("U25000000", [], ["a"])},
        {"$": "tuple", "value": array("f8", [10**6, 0], [])},
        {"$": "tuple", "value": array("f8", [10**6, -1], [])},
    ],
)
def test_declared_sizes_take_no_more_memory_than_the_file_justifies(value, path):
    document = json.loads((FIXTURES / "format_2.json").read_text())
    document["attributes"]["class_weight"] = value
    path.write_text(json.dumps(document))
    assert peak_bytes_to_load(path) < 10**6 + 40 * path.stat().st_size


def test_a_declared_number_of_columns_takes_no_memory(path):
    cart.save(cart.DecisionTreeClassifier().fit([[0], [1]], [0, 1]), path)
    document = json.loads(path.read_text())
    document["attributes"]["n_features_in_"] = document["tree"]["schema"]["n_features"] = 2**27
    document["tree"]["nodes"]["feature"]["values"][0] = 2**27 - 1
    path.write_text(json.dumps(document))
    assert peak_bytes_to_load(path) < 10**6


def peak_bytes_to_load(path):
    tracemalloc.start()
    try:
        with suppress(ValueError):
            cart.load(path)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_labels_of_a_very_wide_dtype_still_load(path):
    model = cart.DecisionTreeClassifier().fit([[0], [1]], np.array(["a", "b"], "U100000"))
    assert reloaded(model, path).predict([[0], [1]]).tolist() == ["a", "b"]


def test_a_failed_save_leaves_the_earlier_file(path, monkeypatch):
    def fail(descriptor):
        raise OSError("disk full")

    path.write_text("earlier")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="disk full"):
        cart.save(fitted("costs")[0], path)
    assert path.read_text() == "earlier"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"format": 99, "tree": {"$": "novelty"}}', "newer format"),
        (b'{"format": 1, "estimator": "os.system"}', "damaged"),
        (b"[" * 100_000, "damaged"),
        (b"\x80\x04\x95", "damaged"),
        (b"", "damaged"),
    ],
    ids=["newer", "foreign", "nested", "pickle", "empty"],
)
def test_other_files_are_refused(content, message, path):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=message):
        cart.load(path)


def key_paths(value, trail=()):
    yield trail
    keys = value if isinstance(value, dict) else range(len(value) if type(value) is list else 0)
    for key in list(keys)[: None if isinstance(value, dict) else 3]:
        yield from key_paths(value[key], (*trail, key))


@pytest.mark.parametrize("missing", ["learn", "surrogate"])
def test_a_tampered_file_is_refused_or_still_predicts(missing, path):
    model = cart.DecisionTreeClassifier(missing=missing, cost_matrix=1 - np.eye(3))
    cart.save(model.fit(SMALL_X, FIXTURE_Y), path)
    document, n_refused = json.loads(path.read_text()), 0
    for *trail, key in list(key_paths(document))[1:]:
        for value in (-1, 2, 2**31 - 1, None, "nan", []):
            damaged = parent = copy.deepcopy(document)
            for step in trail:
                parent = parent[step]
            parent[key] = value
            path.write_text(json.dumps(damaged))
            try:
                restored = cart.load(path)
                n_rows = len(restored.predict(SMALL_X)), len(restored.predict_proba(SMALL_X))
            except ValueError:
                n_refused += 1
            else:
                assert n_rows == (8, 8)
    assert n_refused > 1000


if __name__ == "__main__":
    model = cart.DecisionTreeClassifier().fit(SMALL_X, FIXTURE_Y)
    cart.save(model, FIXTURES / f"format_{FORMAT_VERSION}.json")

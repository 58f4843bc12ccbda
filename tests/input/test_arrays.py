"""Arrays and lists of any dtype or layout give the same tree, however missing values are marked."""

import numpy as np
import pytest
from helpers import assert_same_tree, forced

import cart

RNG = np.random.default_rng(0)
X = RNG.integers(0, 100, (700, 4)).astype(float)
Y = (X[:, 0] + X[:, 1] + RNG.normal(0, 20, len(X)) > 100).astype(int)
IS_MISSING = RNG.random(X.shape) < 0.1
WITH_NANS = np.where(IS_MISSING, np.nan, X)


def assert_read_as(given, plain):
    expected = cart.DecisionTreeClassifier().fit(plain, Y)
    for tuning in ("presort", "histogram"):
        with forced(tuning):
            assert_same_tree(expected, cart.DecisionTreeClassifier().fit(given, Y))
    np.testing.assert_array_equal(expected.apply(given), expected.apply(plain))


@pytest.mark.parametrize("dtype", [*"bhilBHILefdgO", ">f4", ">i8"])
def test_every_real_dtype_gives_the_same_tree(dtype):
    assert_read_as(X.astype(dtype), X)


def test_booleans_are_zero_and_one():
    assert_read_as(X > 50, (X > 50) * 1.0)


def read_only(array):
    array.flags.writeable = False
    return array


def unaligned(array):
    records = np.zeros(array.shape, [("pad", "u1"), ("cell", array.dtype)])
    records["cell"] = array
    return records["cell"]


@pytest.mark.parametrize(
    "given",
    [
        np.asfortranarray(WITH_NANS),
        WITH_NANS[::-1, ::-1].copy()[::-1, ::-1],
        WITH_NANS.repeat(2, axis=1)[:, ::2],
        unaligned(WITH_NANS),
        read_only(WITH_NANS.astype(np.float32)),
        WITH_NANS.astype(np.float16),
        np.ma.masked_array(X, IS_MISSING),
        np.ma.masked_array(X.astype(np.uint8), IS_MISSING),
        WITH_NANS.tolist(),
        np.where(IS_MISSING, None, X).tolist(),
    ],
)
def test_every_layout_and_kind_of_missing_value_gives_the_same_tree(given):
    assert_read_as(given, WITH_NANS)


def test_a_memory_map_is_read(tmp_path):
    np.save(tmp_path / "X.npy", WITH_NANS)
    assert_read_as(np.load(tmp_path / "X.npy", mmap_mode="r"), WITH_NANS)


def test_the_callers_arrays_are_left_alone():
    given = [WITH_NANS.copy(), Y.astype(float), np.arange(len(X), dtype=float)]
    cart.DecisionTreeRegressor().fit(*given)
    cart.DecisionTreeClassifier(class_weight="balanced").fit(*given)
    for array, original in zip(given, [WITH_NANS, Y, np.arange(len(X))], strict=True):
        np.testing.assert_array_equal(array, original)


@pytest.mark.parametrize(
    "classes",
    [
        np.array(["no", "yes"]),
        np.array(["no", "yes"], object),
        np.array(["no", "yes"], np.dtypes.StringDType()),
        np.array([b"no", b"yes"]),
        np.array([False, True]),
        np.array([-128, 127], np.int8),
        np.array([2**63, 2**63 + 1], np.uint64),
        np.array([-1.0, 7.0]),
        np.array(["2024-01-01", "2025-01-01"], "M8[D]"),
    ],
)
def test_labels_of_any_type_come_back_as_given(classes):
    model = cart.DecisionTreeClassifier().fit(X, classes[Y])
    np.testing.assert_array_equal(model.classes_, classes)
    np.testing.assert_array_equal(model.predict(X), classes[Y])
    assert model.score(X, classes[Y]) == 1


def test_no_rows_give_empty_predictions():
    model = cart.DecisionTreeClassifier().fit(X, Y)
    assert model.predict(X[:0]).shape == model.apply(X[:0]).shape == (0,)
    assert model.predict_proba(X[:0]).shape == (0, 2)
    assert model.decision_path(X[:0]).shape == (0, model.tree_.node_count)


@pytest.mark.parametrize("heavier", [0, 1])
def test_a_missing_value_that_training_lacked_follows_the_heavier_child(heavier):
    model = cart.DecisionTreeClassifier().fit([[0], [1]], [0, 1], np.eye(2)[heavier] + 1)
    assert model.predict([[np.nan]]).tolist() == [heavier]


def test_missing_values_can_be_split_from_all_others():
    model = cart.DecisionTreeClassifier().fit([[3], [5], [8], [None], [None]], [0, 0, 0, 1, 1])
    assert model.get_n_leaves() == 2
    assert model.predict([[np.inf], [-np.inf], [np.nan]]).tolist() == [0, 0, 1]

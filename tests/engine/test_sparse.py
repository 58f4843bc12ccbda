"""Sparse input gives the dense tree."""

import numpy as np
import pytest
from helpers import CRITERIA, assert_same_tree, estimator, random_target
from scipy import sparse

import cart

RNG = np.random.default_rng(0)
DENSE = RNG.choice([0, np.nan, -2, -1, 1, 2, 3], (500, 30), p=[0.88, *[0.02] * 6])
Y = np.nan_to_num(DENSE[:, :5]).sum(axis=1) + RNG.normal(size=len(DENSE))


@pytest.mark.parametrize("options", [{}, {"max_features": 4}, {"splitter": "random"}])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_sparse_tree_is_the_dense_one(criterion, is_weighted, options):
    rng = np.random.default_rng(1)
    y, weights = (
        random_target(rng, criterion, DENSE),
        rng.integers(0, 4, 500) if is_weighted else None,
    )
    dense, from_sparse = (
        estimator(criterion, random_state=0, **options).fit(X, y, weights)
        for X in (DENSE, sparse.csc_array(DENSE))
    )
    assert_same_tree(dense, from_sparse)


def with_long_indices(X):
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def non_canonical(X):
    """CSR with duplicate entries, unsorted indices and an explicit zero in each row."""
    rows = [np.r_[0, np.tile(np.flatnonzero(row)[::-1], 2)] for row in X]
    data = [np.r_[0, row[columns[1:]] / 2] for row, columns in zip(X, rows, strict=True)]
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.concatenate(data), np.concatenate(rows), starts), X.shape)


@pytest.mark.parametrize(
    "make",
    [
        sparse.csr_array,
        sparse.csr_matrix,
        sparse.csc_matrix,
        sparse.coo_array,
        lambda X: with_long_indices(sparse.csc_array(X, dtype=np.float32)),
        lambda X: with_long_indices(sparse.csr_array(X)),
        non_canonical,
    ],
)
def test_every_format_fits_and_predicts_alike_and_is_not_modified(make):
    X = make(DENSE)
    data, expected = X.data.copy(), cart.DecisionTreeRegressor().fit(DENSE, Y)
    assert_same_tree(expected, cart.DecisionTreeRegressor().fit(X, Y))
    np.testing.assert_array_equal(expected.apply(X), expected.apply(DENSE))
    np.testing.assert_array_equal(X.data, data)


def test_a_matrix_too_large_to_be_dense_fits():
    size = 500_000
    X = sparse.coo_array(([1.0, 1.0], ([5, 9], [size - 1, 7])), (size, size))
    y = np.isin(np.arange(size), [5, 9])
    assert (cart.DecisionTreeClassifier().fit(X, y).predict(X) == y).all()


def test_a_matrix_with_no_entries_gives_one_leaf():
    X = sparse.csr_array((4, 3))
    assert cart.DecisionTreeRegressor().fit(X, [0, 1, 2, 3]).predict(X).tolist() == [1.5] * 4


def test_indices_out_of_range_are_refused():
    X = sparse.csc_array(np.eye(3))
    X.indices[1] = 99
    with pytest.raises(ValueError, match="indices"):
        cart.DecisionTreeRegressor().fit(X, [0, 1, 2])


@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_predict_sums_duplicates_sorts_indices_and_refuses_those_out_of_range(layout):
    model = cart.DecisionTreeClassifier().fit([[0, 3], [0, 1]], [1, 0])
    kind = getattr(sparse, f"{layout}_array")
    indices, starts = ([1, 0, 1], [0, 3, 3]) if layout == "csr" else ([0, 0, 0], [0, 1, 3])
    X = kind(([1.5, 1.5, 1.5], indices, starts), shape=(2, 2))
    assert model.predict(X).tolist() == [1, 0]
    assert X.indices.tolist() == indices
    X = kind(np.ones((2, 2)))
    X.indices[-1] = 2
    with pytest.raises(ValueError, match="indices must be < 2"):
        model.predict(X)

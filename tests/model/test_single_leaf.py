"""Every method and attribute works on a tree that has no split."""

import pickle

import numpy as np
import pytest
from scipy import sparse

import cart

ZEROS, NOISE = np.zeros((20, 2)), np.random.default_rng(0).normal(size=(20, 2))
Y = np.arange(20) % 2
C, R = cart.DecisionTreeClassifier, cart.DecisionTreeRegressor
CCV, RCV = cart.DecisionTreeClassifierCV, cart.DecisionTreeRegressorCV
COSTS = [[0, 1], [3, 0]]
# The model, X, y, the value of the leaf, and its risk.
CASES = {
    "constant X": (C(), ZEROS, Y, [[0.5, 0.5]], 0.5),
    "missing X": (C(missing="surrogate"), ZEROS * np.nan, Y, [[0.5, 0.5]], 0.5),
    "sparse X": (C(max_leaf_nodes=3), sparse.csr_array(ZEROS), Y, [[0.5, 0.5]], 0.5),
    "one category": (C(), np.full((20, 2), "a"), Y, [[0.5, 0.5]], 0.5),
    "one class": (C(ccp_risk="error"), NOISE, Y * 0, [[1]], 0),
    "one row": (C(ccp_alpha=1), ZEROS[:1], Y[:1], [[1]], 0),
    "costs": (C(ccp_risk="error", cost_matrix=COSTS), ZEROS, Y, [[0.5, 0.5]], 0.5),
    "monotonic": (C(monotonic_cst=[1, 0]), ZEROS, Y, [[0.5, 0.5]], 0.5),
    "several labels": (C(ccp_risk="error"), ZEROS, np.c_[Y, Y * 0], [[0.5, 0.5], [1, 0]], 0.25),
    "constant y": (R(criterion="poisson"), NOISE, Y * 0 + 3, [[3]], 0),
    "pruned": (R(ccp_alpha=9), NOISE, Y, [[0.5]], 0.25),
    "median": (R(criterion="absolute_error"), ZEROS, Y, [[0.5]], 0.5),
    "several numbers": (R(), ZEROS, np.c_[Y, 3 * Y], [[0.5], [1.5]], 1.25),
    "CV on noise": (CCV(), NOISE, Y, [[0.5, 0.5]], 0.5),
    "CV on constant X": (CCV(cv_loss="error", ccp_risk="error"), ZEROS, Y, [[0.5, 0.5]], 0.5),
    "CV on one class": (CCV(cv_loss="log_loss"), NOISE, Y * 0, [[1]], 0),
    "CV on one row": (RCV(), ZEROS[:1], [4], [[4]], 0),
    "CV of numbers": (RCV(cv_loss="poisson"), ZEROS, np.c_[Y, 0 * Y], [[0.5], [0]], 0.125),
}
pytestmark = pytest.mark.parametrize(
    ("model", "X", "y", "value", "risk"), CASES.values(), ids=CASES
)


def test_the_path_has_one_step(model, X, y, value, risk):
    path = model.fit(X, y).pruning_path()
    assert (path.ccp_alphas.tolist(), path.n_leaves.tolist()) == ([0], [1])
    assert path.impurities.tolist() == pytest.approx([risk])
    assert model.cost_complexity_pruning_path(X, y).impurities[-1] == pytest.approx(risk)
    for column in getattr(model, "cv_results_", {}).values():
        assert np.isfinite(column).all()


def test_every_row_reaches_the_root(model, X, y, value, risk):
    model.fit(X, y)
    copies = [model.prune(n_leaves=1), model.prune(n_leaves=5), model.prune(ccp_alpha=1)]
    for same in (model, *copies, pickle.loads(pickle.dumps(model))):
        assert (same.get_depth(), same.get_n_leaves()) == (0, 1)
        np.testing.assert_allclose(same.tree_.value, [value])
        np.testing.assert_array_equal(same.predict(X), model.predict(X[:1]).repeat(len(y), 0))
        for owner in (same, same.tree_):
            assert owner.apply(X).tolist() == [0] * len(y)
            assert owner.decision_path(X).toarray().tolist() == [[1]] * len(y)
            assert owner.decision_path(X[:0]).shape == (0, 1)
    if hasattr(model, "classes_"):
        first = np.exp(model.predict_log_proba(X)[0]).reshape(-1, len(value[0]))[0]
        np.testing.assert_allclose(first, value[0])


def test_no_feature_matters(model, X, y, value, risk):
    tree = model.fit(X, y).tree_
    for importances in (model.feature_importances_, tree.compute_feature_importances(False)):
        assert (importances.tolist(), importances.dtype) == ([0, 0], np.float64)
    assert (tree.compute_node_depths().tolist(), tree.surrogates(0)) == ([1], [])
    assert (tree.children_left[0], tree.feature[0], tree.split_kind[0]) == (-1, -2, -1)
    with pytest.raises(ValueError, match="not a categorical split"):
        tree.left_categories(0)
    if model.is_categorical_ is None:
        tree.compute_partial_dependence([[0], [1]], [0], out := np.zeros(2))
        np.testing.assert_allclose(out, value[0][0])

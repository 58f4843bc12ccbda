"""The methods and attributes of the estimators, against arithmetic and scikit-learn."""

import pickle

import numpy as np
import pytest
from brute_force import NUMERIC
from helpers import CRITERIA, assert_same_tree, estimator
from sklearn import metrics
from sklearn import tree as sklearn_tree

import cart

RNG = np.random.default_rng(0)
X = RNG.normal(size=(2000, 30)).astype(np.float32)
NUMBERS = X[:, 0] * X[:, 1] + X[:, 2] + RNG.normal(size=len(X))
LABELS = np.digitize(NUMBERS, [-1, 0.5])
WEIGHTS = RNG.random(len(X))


def target(criterion):
    return np.exp(NUMBERS / 3) if criterion in NUMERIC else LABELS


@pytest.mark.parametrize("criterion", ["gini", "entropy", *NUMERIC])
def test_every_output_equals_scikit_learns(criterion):
    limits = {"max_depth": 4, "min_samples_leaf": 30}
    ours = estimator(criterion, **limits).fit(X, target(criterion), WEIGHTS)
    peer = getattr(sklearn_tree, type(ours).__name__)(criterion=criterion, **limits)
    peer.fit(X, target(criterion), WEIGHTS)
    for name in [
        *("children_left", "children_right", "feature", "threshold", "impurity", "value"),
        *("n_node_samples", "weighted_n_node_samples", "node_count", "max_depth", "n_leaves"),
        *("n_classes", "n_features"),
    ]:
        np.testing.assert_allclose(getattr(ours.tree_, name), getattr(peer.tree_, name), 1e-9)
    np.testing.assert_allclose(ours.feature_importances_, peer.feature_importances_, 1e-9)
    assert (ours.get_depth(), ours.get_n_leaves()) == (peer.get_depth(), peer.get_n_leaves())
    assert (ours.decision_path(X) != peer.decision_path(X)).nnz == 0
    for method in ("apply", "predict", "predict_proba", "predict_log_proba"):
        if hasattr(peer, method):
            with np.errstate(divide="ignore"):
                expected = getattr(peer, method)(X)
            np.testing.assert_allclose(getattr(ours, method)(X), expected, 1e-9)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_scores_are_accuracy_and_r_squared(weights):
    classifier = cart.DecisionTreeClassifier(max_depth=3).fit(X, LABELS)
    regressor = cart.DecisionTreeRegressor(max_depth=3).fit(X, NUMBERS)
    assert classifier.score(X, LABELS, weights) == pytest.approx(
        metrics.accuracy_score(LABELS, classifier.predict(X), sample_weight=weights)
    )
    assert regressor.score(X, NUMBERS, weights) == pytest.approx(
        metrics.r2_score(NUMBERS, regressor.predict(X), sample_weight=weights)
    )


@pytest.mark.parametrize(
    ("given", "count"), [(None, 30), (7, 7), (0.5, 15), ("sqrt", 5), ("auto", 5), ("log2", 4)]
)
def test_max_features_takes_counts_fractions_and_names(given, count):
    model = cart.DecisionTreeClassifier(max_features=given, max_depth=1).fit(X, LABELS)
    assert model.max_features_ == count


def test_class_weights_multiply_the_sample_weights():
    def fit(weights, class_weight=None):
        model = cart.DecisionTreeClassifier(max_depth=6, class_weight=class_weight)
        return model.fit(X, LABELS, weights)

    assert_same_tree(fit(WEIGHTS, {0: 5, 2: 0.1}), fit(WEIGHTS * np.array([5, 1, 0.1])[LABELS]))
    balanced = fit(WEIGHTS, "balanced")
    assert_same_tree(balanced, fit(WEIGHTS / np.bincount(LABELS, WEIGHTS)[LABELS]))
    assert balanced.tree_.weighted_n_node_samples[0] == pytest.approx(WEIGHTS.sum())


def test_twenty_thousand_classes_fit():
    rng = np.random.default_rng(0)
    y = np.arange(40_000) // 2
    X = np.column_stack([y // 200, y % 200]) + rng.random((len(y), 2)) / 2
    model = cart.DecisionTreeClassifier().fit(X, y)
    assert (model.predict(X) == y).all()
    assert model.predict_proba(X[:3]).argmax(axis=1).tolist() == [0, 0, 1]


def test_parameters_round_trip():
    model = cart.DecisionTreeRegressor(max_depth=3)
    assert model.set_params(min_samples_leaf=5) is model
    twin = cart.DecisionTreeRegressor(**model.get_params())
    assert repr(twin) == "DecisionTreeRegressor(max_depth=3, min_samples_leaf=5)"


@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_pickle_restores_the_model(criterion):
    model = estimator(criterion, max_depth=8).fit(X, target(criterion), WEIGHTS)
    restored = pickle.loads(pickle.dumps(model))
    assert_same_tree(model, restored)
    assert restored.get_params() == model.get_params()
    np.testing.assert_array_equal(restored.predict(X), model.predict(X))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model.tree_)).value, model.tree_.value)


def test_verbose_draws_a_bar_to_the_end(capsys):
    cart.DecisionTreeClassifier(verbose=True).fit(X, LABELS)
    assert "100%" in capsys.readouterr().err


def test_a_subclass_may_pass_keywords_on():
    class Shallow(cart.DecisionTreeRegressor):
        def __init__(self, max_depth=2, **parameters):
            super().__init__(max_depth=max_depth, **parameters)

    assert Shallow().get_params() == {"max_depth": 2}

"""Bad input gets an error that names its cause, and nothing is lost."""

import numpy as np
import pytest
from helpers import CRITERIA, estimator

import cart

X = np.arange(8.0).reshape(4, 2)
Y = [0, 0, 1, 1]


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, Y, [1, -1, 1, 1]), "sample_weight is negative at row 1"),
        ((X, Y, [1, 1, np.nan, 1]), "sample_weight contains NaN.* row 2"),
        ((X, Y, [1, 1, 1, np.inf]), "sample_weight contains infinity.* row 3"),
        ((X, Y, [0, 0, 0, 0]), "sample_weight is zero for every row"),
        ((X, Y, [1, 1]), "sample_weight has 2 rows but X has 4"),
        ((X, [0, np.nan, 1, 1]), "y contains NaN.* row 1"),
        ((X, [0, None, 1, 1]), "y contains NaN.* row 1"),
        ((X, ["a", "b", np.nan, "a"]), "y contains NaN.* row 2"),
        ((X, np.ma.masked_equal([0, 1, 1, 1], 0)), "y contains NaN.* row 0"),
        ((X, [0, np.inf, 1, 1]), "y contains infinity"),
        ((X, Y[:3]), "y has 3 rows but X has 4"),
        ((X[:0], []), "X has 0 sample"),
        ((X[:, :0], Y), "X has 0 feature"),
        ((X[:, 0], Y), "Reshape your data"),
        (([[10**400]] * 4, Y), "column 0 holds a number too large"),
        ((X * 1j, Y), "real numbers"),
    ],
)
def test_bad_data_is_named_and_the_earlier_model_stays(criterion, arguments, message):
    model = estimator(criterion).fit(X[:, :1], [5, 5, 6, 6])
    with pytest.raises(ValueError, match=message):
        model.fit(*arguments)
    assert model.predict(X[:, :1]).tolist() == [5, 5, 6, 6]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("criterion", "squared_error"),
        ("max_depth", 0),
        ("max_depth", 2.5),
        ("max_depth", True),
        ("min_samples_split", 1),
        ("min_samples_leaf", 1.0),
        ("min_weight_fraction_leaf", 0.6),
        ("max_features", "all"),
        ("max_features", 0.0),
        ("max_leaf_nodes", 1),
        ("min_impurity_decrease", np.nan),
        ("random_state", "seed"),
        ("class_weight", "even"),
        ("class_weight", {0: -1}),
        ("class_weight", {"0": 2}),
        ("n_jobs", 0),
        ("splitter", "fast"),
        ("missing", "drop"),
        ("max_surrogates", -1),
        ("categorical_split", "all"),
        ("categorical_penalty", -1),
        ("max_p_value", 2),
        ("ccp_alpha", -1),
        ("ccp_risk", "cost"),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        cart.DecisionTreeClassifier(**{name: value}).fit(X, Y)


def test_a_continuous_target_is_sent_to_the_regressor():
    with pytest.raises(ValueError, match="DecisionTreeRegressor"):
        cart.DecisionTreeClassifier().fit(X, [0.5, 1, 2, 3])


def test_labels_of_mixed_types_are_refused():
    with pytest.raises(TypeError, match="all text or all numbers"):
        cart.DecisionTreeClassifier().fit(X, [1, "1", 2, "2"])


def test_scoring_against_labels_of_another_type_is_refused():
    with pytest.raises(ValueError, match="type it had in training"):
        cart.DecisionTreeClassifier().fit(X, Y).score(X, ["0", "0", "1", "1"])


def test_predict_needs_a_fit_and_the_same_columns():
    with pytest.raises(cart.NotFittedError):
        cart.DecisionTreeRegressor().predict(X)
    with pytest.raises(ValueError, match=r"X has 1 features.* expecting 2"):
        cart.DecisionTreeRegressor().fit(X, Y).predict(X[:, :1])


def test_a_model_from_a_newer_release_is_refused():
    state = cart.DecisionTreeClassifier().fit(X, Y).__getstate__()
    with pytest.raises(ValueError, match="Upgrade cart"):
        cart.DecisionTreeClassifier().__setstate__(state | {"format": 99})


def test_labels_keep_their_identity_in_fit_and_score():
    labels = [2**63 + 1, 2**63 + 2, -1, -1]
    assert cart.DecisionTreeClassifier().fit(X, labels).predict(X).tolist() == labels
    days = np.array(Y, "M8[D]")
    assert cart.DecisionTreeClassifier().fit(X, days.tolist()).score(X, days.astype("M8[ns]")) == 1


def test_a_bad_confidence_is_named():
    with pytest.raises(ValueError, match="confidence"):
        cart.error_bound(cart.DecisionTreeClassifier().fit(X, Y), X, Y, confidence=95)

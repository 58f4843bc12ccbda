"""`to_sklearn`, run through scikit-learn and SHAP."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from export_cases import CONVERTED, converted, deep, fitted

import cart
from cart._engine.criteria.table import CRITERIA
from cart._engine.parameters import CLASSIFICATION

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(300, 4)).astype(np.float32), columns=list("abcd"))
X = X.mask(RNG.random(X.shape) < 0.1)
Y = RNG.normal(size=(300, 2)) + X.fillna(2).to_numpy()[:, :2]


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (cart.DecisionTreeClassifier(criterion="chi_square"), np.where(Y[:, 0] > 0, "yes", "no")),
        (
            cart.DecisionTreeClassifier(class_weight="balanced", max_depth=4),
            Y.clip(0, 2).astype(int),
        ),
        (cart.DecisionTreeRegressorCV(), Y[:, 0]),
        (cart.DecisionTreeRegressor(), Y),
    ],
)
def test_the_result_predicts_the_same(model, y):
    result = pickle.loads(pickle.dumps(cart.to_sklearn(model.fit(X, y))))
    np.testing.assert_array_equal(result.apply(X), model.apply(X))
    np.testing.assert_array_equal(result.predict(X), model.predict(X))
    np.testing.assert_allclose(result.feature_importances_, model.feature_importances_)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_criterion_is_kept_or_becomes_the_default_so_that_the_result_refits(criterion):
    is_classifier = criterion in CLASSIFICATION
    kind = cart.DecisionTreeClassifier if is_classifier else cart.DecisionTreeRegressor
    result = cart.to_sklearn(kind(criterion=criterion).fit([[0], [1]], [1, 2]))
    is_shared = criterion in ("entropy", "log_loss", "absolute_error", "poisson")
    assert result.criterion == (criterion if is_shared else type(result)().criterion)
    assert result.fit([[0], [1]], [2, 1]).predict([[0], [1]]).tolist() == [2, 1]


def test_shap_values_add_up_to_the_prediction():
    with warnings.catch_warnings(action="ignore"):  # SHAP's import is not free of deprecations.
        shap = pytest.importorskip("shap")
    model = cart.DecisionTreeRegressor(max_depth=5).fit(X, Y[:, 0])
    explainer = shap.TreeExplainer(cart.to_sklearn(model))
    totals = explainer.shap_values(X).sum(axis=1) + explainer.expected_value
    np.testing.assert_allclose(totals, model.predict(X), atol=1e-9)


def test_a_tree_five_thousand_deep_converts():
    model, x, y = deep()
    np.testing.assert_array_equal(cart.to_sklearn(model).predict(x), y)


def test_it_warns_where_float32_changes_the_routing():
    x = [[1e9], [1e9 + 1]]
    with pytest.warns(UserWarning, match="float32.*'x0'"):
        result = cart.to_sklearn(cart.DecisionTreeClassifier().fit(x, [0, 1]))
    assert result.predict(x).tolist() == [0, 0]


def test_it_warns_where_costs_change_the_label():
    model = cart.DecisionTreeClassifier(cost_matrix=[[0, 1], [9, 0]]).fit([[0]] * 3, [0, 0, 1])
    with pytest.warns(UserWarning, match="cost_matrix"):
        result = cart.to_sklearn(model)
    np.testing.assert_array_equal(result.predict_proba([[0]]), model.predict_proba([[0]]))


@pytest.mark.parametrize(("column", "cause"), [("label", "categories"), ("stamp", "times")])
def test_it_refuses_categories_and_times(column, cause):
    _, frame, y = fitted("numbers")
    with pytest.raises(ValueError, match=f"'{column}' holds {cause}"):
        cart.to_sklearn(cart.DecisionTreeRegressor(max_depth=1).fit(frame[[column]], y))


def test_it_refuses_surrogates():
    with pytest.raises(ValueError, match="surrogate"):
        cart.to_sklearn(fitted("surrogates")[0])


@pytest.mark.parametrize("name", CONVERTED)
def test_it_refuses_columns_that_are_read_as_times_or_categories(name):
    with pytest.raises(ValueError, match=f"holds {'categories' if name == 'mixed' else 'times'}"):
        cart.to_sklearn(converted(name)[0])

"""Columns of ids: no model or export holds them, but their common values are still learned."""

import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_splits

import cart

N = 200
RNG = np.random.default_rng(0)
X = pd.DataFrame({"x": RNG.normal(size=N)})
Y = RNG.normal(size=N)


@pytest.mark.parametrize("dtype", [str, "category"])
@pytest.mark.parametrize("n_ids", [N, N - 1, N - 15])
def test_ids_change_nothing_and_are_not_kept_though_a_few_repeat(n_ids, dtype):
    who = pd.Series([f"customer-{row % n_ids}" for row in range(N)], dtype=dtype)
    model = cart.DecisionTreeRegressor().fit(X.assign(who=who), Y)
    assert_same_splits(cart.DecisionTreeRegressor().fit(X, Y), model)
    assert b"customer-" not in pickle.dumps(model)


def test_whether_a_row_has_an_id_is_learned():
    tickets = [f"ticket-{row}" if row % 3 else None for row in range(N)]
    model = cart.DecisionTreeClassifier().fit(X.assign(ticket=tickets), np.arange(N) % 3 > 0)
    assert model.predict(X[:2].assign(ticket=["new", None])).tolist() == [True, False]
    assert [segment.rule for segment in cart.segments(model)] == [
        "ticket is not missing",
        "ticket is missing",
    ]
    assert b"ticket-" not in pickle.dumps(model)


def test_a_common_value_among_ids_is_learned():
    who = ["guest" if row % 4 == 0 else f"customer-{row}" for row in range(N)]
    model = cart.DecisionTreeClassifier().fit(X.assign(who=who), np.arange(N) % 4 == 0)
    assert model.tree_.left_categories(0) == ("guest",)
    assert model.predict(X[:2].assign(who=["guest", "new"])).tolist() == [True, False]
    assert b"customer-" not in pickle.dumps(model)


@pytest.mark.parametrize("options", [{"categorical_penalty": 0}, {"categorical_features": ["who"]}])
def test_ids_are_categories_where_that_is_asked_for(options):
    frame = pd.DataFrame({"x": 0, "who": [f"customer-{row}" for row in range(N)]})
    assert (cart.DecisionTreeRegressor(**options).fit(frame, Y).predict(frame) == Y).all()


def test_a_category_of_deleted_rows_is_not_kept():
    frame = pd.DataFrame({"category": ["a", "b", "deleted"]})
    model = cart.DecisionTreeRegressor().fit(frame, [0, 1, 2], [1, 1, 0])
    assert b"deleted" not in pickle.dumps(model)
    with pytest.warns(cart.UnseenCategoryWarning, match="deleted"):
        model.predict(frame)


def test_ids_of_another_type_than_the_common_value_are_pooled():
    frame = X.assign(who=pd.Categorical(["guest"] * 50 + list(range(N - 50))))
    y = np.arange(N) < 50
    assert cart.DecisionTreeClassifier().fit(frame, y).score(frame, y) == 1


def test_ids_that_no_split_uses_need_not_be_passed():
    frame = X.assign(who=[None, *(f"customer-{row}" for row in range(1, N))])
    model = cart.DecisionTreeClassifier().fit(frame, X["x"] > 0)
    assert model.score(X, X["x"] > 0) == 1

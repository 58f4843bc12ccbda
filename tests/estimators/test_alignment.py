"""Rows that may be in another order are refused, and outputs are matched by name."""

import pickle

import numpy as np
import pandas as pd
import pytest

import cart

X = pd.DataFrame({"x": np.arange(20.0)})
Y = pd.DataFrame({"low": X.x // 10, "high": 5 + X.x // 5})
PLAIN = [cart.DecisionTreeClassifier, cart.DecisionTreeRegressor]
CV = [cart.DecisionTreeClassifierCV, cart.DecisionTreeRegressorCV]


@pytest.mark.parametrize("cls", PLAIN + CV)
@pytest.mark.parametrize("method", ["fit", "score", "cost_complexity_pruning_path"])
@pytest.mark.parametrize("name", ["y", "sample_weight"])
def test_labels_in_another_order_are_refused(cls, method, name):
    model, arguments = cls().fit(X, Y.low), {"y": Y.low, "sample_weight": Y.high}
    with pytest.raises(ValueError, match=rf"{name}\.loc\[X\.index\]"):
        getattr(model, method)(X, **arguments | {name: arguments[name][::-1]})
    assert model.score(X, Y.low[::-1].loc[X.index]) == 1


@pytest.mark.parametrize("cls", CV)
def test_groups_in_another_order_are_refused(cls):
    with pytest.raises(ValueError, match=r"groups\.loc\[X\.index\]"):
        cls().fit(X, Y.low, groups=Y.high[::-1])


def test_an_error_bound_aligns_rows_and_outputs():
    model = cart.DecisionTreeClassifier().fit(X, Y)
    assert cart.error_bound(model, X, Y[["high", "low"]]) == pytest.approx(1 - 0.05 ** (1 / 20))
    with pytest.raises(ValueError, match="another order"):
        cart.error_bound(model, X, Y[::-1])


@pytest.mark.parametrize("cls", PLAIN)
@pytest.mark.parametrize(
    ("library", "constructor"),
    [("pandas", "DataFrame"), ("polars", "DataFrame"), ("pyarrow", "table")],
)
def test_outputs_are_matched_by_name(cls, library, constructor):
    table = getattr(pytest.importorskip(library), constructor)
    columns = Y.to_dict("list")
    swapped = table({"note": ["text"] * 20} | dict(reversed(columns.items())))
    assert cls().fit(X, Y).score(X, swapped) == 1
    assert cls().fit(X, table(columns)).score(X, Y[["high", "low"]]) == 1


def test_output_names_survive_pruning_and_saving(tmp_path):
    model = cart.DecisionTreeRegressorCV(rule="min").fit(X, Y)
    cart.save(model, tmp_path / "model.json")
    loaded, unpickled = cart.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))
    for same in (model, model.prune(ccp_alpha=0), loaded, unpickled):
        assert same.output_names_.tolist() == ["low", "high"]
        assert same.score(X, Y[["high", "low"]]) == 1
    assert not hasattr(model.fit(X, Y.to_numpy()), "output_names_")


def test_columns_without_names_are_matched_by_position():
    named, numbered = (
        cart.DecisionTreeRegressor().fit(X, y) for y in (Y, pd.DataFrame(Y.to_numpy()))
    )
    assert named.score(X, Y.to_numpy()) == named.score(X, pd.DataFrame(Y.to_numpy())) == 1
    assert numbered.score(X, Y) == numbered.score(X, pd.DataFrame(Y.to_numpy())[[1, 0]]) == 1


def test_a_single_output_may_have_any_name():
    model = cart.DecisionTreeRegressor().fit(X, Y[["low"]])
    assert model.score(X, Y[["low"]].rename(columns={"low": "truth"})) == 1


def test_an_absent_output_is_named():
    with pytest.raises(ValueError, match=r"y lacks the column 'low'.*\['low', 'high'\]"):
        cart.DecisionTreeRegressor().fit(X, Y).score(X, Y.rename(columns={"low": "other"}))


def test_labels_in_another_order_than_a_dict_of_series_are_refused():
    X, y = {"a": pd.Series(range(4))[::-1]}, pd.Series([0, 0, 1, 1])
    with pytest.raises(ValueError, match=r"y\.loc\[X\['a'\]\.index\]"):
        cart.DecisionTreeClassifier().fit(X, y)
    model = cart.DecisionTreeClassifier().fit(X, y.loc[X["a"].index])
    assert model.predict({"a": [0, 3]}).tolist() == [0, 1]

"""Pickles name only `cart`, and those of earlier releases give the answers they gave then.

Run as a script with a release installed, this writes the fixture of that release's format.
"""

import copy
import io
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cart

FIXTURES = Path(__file__).parents[1] / "fixtures"
ROWS = np.arange(60)
X = pd.DataFrame(
    {
        "age": np.where(ROWS % 7, ROWS * 37 % 61, np.nan),
        "income": ROWS * 37 % 61 + ROWS % 5 * 3.5,
        "plan": np.array(["a", "b", "c", None])[ROWS % 4],
        "joined": pd.to_datetime(ROWS * 11 % 60, unit="D"),
    }
)
NUMBERS = ROWS * 37 % 61 // 20 + (ROWS % 4 == 1) * 2.5 + (ROWS * 11 % 60 > 40)
LABELS = np.array(["low", "middle", "high"])[np.digitize(NUMBERS, [1, 3])]
NEW_X = X.assign(age=X.age[::-1].to_numpy() + 0.5, plan=X.plan.replace("c", "new"))


def fitted_models():
    return [
        cart.DecisionTreeClassifier(max_depth=3, cost_matrix=[[0, 1, 4], [1, 0, 1], [2, 1, 0]]).fit(
            X, LABELS
        ),
        cart.DecisionTreeRegressor(max_depth=3, missing="surrogate").fit(
            X, pd.DataFrame({"first": NUMBERS, "second": ROWS % 4})
        ),
        cart.DecisionTreeClassifierCV(rule="min").fit(X, LABELS, 1 + ROWS % 3),
        cart.DecisionTreeRegressorCV(criterion="poisson").fit(X, NUMBERS),
    ]


def answers_of(model):
    methods = [name for name in ("predict", "predict_proba", "apply") if hasattr(model, name)]
    answers = {name: getattr(model, name)(NEW_X) for name in methods}
    answers["pruned"] = model.prune(n_leaves=2).predict(NEW_X)
    answers["importances"] = model.feature_importances_
    return answers | model.pruning_path() | getattr(model, "cv_results_", {})


def test_a_format_1_pickle_gives_the_same_answers():
    model = pickle.loads((FIXTURES / "format_1.pickle").read_bytes())
    assert model.predict([[0.5], [np.nan], [9]]).tolist() == ["a", "a", "b"]
    assert model.predict_proba([[9]]).tolist() == [[0.25, 0.75]]
    assert model.get_params() == cart.DecisionTreeClassifier(**model.get_params()).get_params()


@pytest.mark.filterwarnings("ignore::cart.UnseenCategoryWarning")
def test_format_2_pickles_give_the_same_answers():
    cases = pickle.loads((FIXTURES / "format_2.pickle").read_bytes())
    assert len({type(model) for model, _ in cases}) == 4
    for model, expected in cases:
        np.testing.assert_equal(answers_of(model), expected)
        np.testing.assert_equal(answers_of(pickle.loads(pickle.dumps(model))), expected)


def test_a_format_2_model_has_no_output_names_and_scores_by_position():
    model, _ = pickle.loads((FIXTURES / "format_2.pickle").read_bytes())[1]
    assert model.score(X, pd.DataFrame(model.predict(X), columns=["second", "first"])) == 1


def modules_named_in(content):
    modules = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module)
            return super().find_class(module, name)

    Recorder(io.BytesIO(content)).load()
    return {module for module in modules if module.partition(".")[0] == "cart"}


def raised_by(call):
    with pytest.raises(ValueError, match=r"fitted|max_depth") as caught:
        call()
    return caught.value


@pytest.mark.parametrize("protocol", [0, 2, pickle.HIGHEST_PROTOCOL])
def test_pickles_name_no_private_module(protocol):
    import sklearn.exceptions  # noqa: F401  The errors are then also scikit-learn's.

    model = (models := fitted_models())[1]
    surrogates = [model.tree_.surrogates(node) for node in range(model.tree_.node_count)]
    for value in [
        *models,
        *(getattr(cart, name) for name in cart.__all__),
        *(model.tree_, model.predict, model.pruning_path(), surrogates),
        *(cart.segments(model), cart.explain(model, X[:1]), cart.UnseenCategoryWarning("new")),
        raised_by(lambda: cart.DecisionTreeClassifier().predict(X)),
        raised_by(lambda: cart.DecisionTreeClassifier(max_depth=0).fit(X, LABELS)),
    ]:
        assert modules_named_in(pickle.dumps(value, protocol)) == {"cart"}, value


class Subclass(cart.DecisionTreeRegressor):
    pass


def test_a_subclass_is_pickled_as_itself():
    cloudpickle = pytest.importorskip("cloudpickle")

    class DecisionTreeRegressor(cart.DecisionTreeRegressor):
        is_local = True

    assert type(pickle.loads(pickle.dumps(Subclass().fit(X, NUMBERS)))) is Subclass
    content = cloudpickle.dumps(DecisionTreeRegressor().fit(X, NUMBERS))
    assert pickle.loads(content).is_local
    assert modules_named_in(content) == {"cart"}


def test_a_tree_alone_has_a_versioned_state():
    tree = fitted_models()[1].tree_
    for restored in (pickle.loads(pickle.dumps(tree)), copy.deepcopy(tree)):
        assert type(restored) is cart.Tree
        np.testing.assert_array_equal(restored.predict(X), tree.predict(X))
    with pytest.raises(ValueError, match="Upgrade cart"):
        copy.copy(tree).__setstate__(tree.__getstate__() | {"format": 99})


if __name__ == "__main__":
    cases = [(model, answers_of(model)) for model in fitted_models()]
    version = cases[0][0].__getstate__()["format"]
    (FIXTURES / f"format_{version}.pickle").write_bytes(pickle.dumps(cases))

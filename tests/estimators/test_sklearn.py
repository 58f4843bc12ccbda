"""cart as a drop-in for scikit-learn's trees."""

import inspect
import pickle

import numpy as np
import pytest
import sklearn
from sklearn import calibration, ensemble, exceptions, inspection, model_selection, pipeline
from sklearn import tree as sklearn_tree
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import cart

RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 4)).astype(np.float32)
NUMBERS = X[:, 0] + X[:, 1] ** 2 + 0.3 * RNG.normal(size=len(X))
LABELS = (NUMBERS > 1).astype(int)
WEIGHTS = RNG.random(len(X))
LIMITS = {"max_depth": 3, "min_samples_leaf": 20}

with pytest.warns(UserWarning, match="does not inherit"):
    ALL_CHECKS = parametrize_with_checks(
        [
            cart.DecisionTreeClassifier(),
            cart.DecisionTreeRegressor(),
            cart.DecisionTreeClassifierCV(),
            cart.DecisionTreeRegressorCV(),
        ]
    )


@ALL_CHECKS
@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "DecisionTreeRegressor"])
def test_every_parameter_method_and_attribute_is_there(name):
    ours, peer = (getattr(module, name)().fit(X, LABELS) for module in (cart, sklearn_tree))
    expected = peer.get_params() | {"categorical_features": "from_dtype"}
    assert expected.items() <= ours.get_params().items()
    for own, other in ((ours, peer), (ours.tree_, peer.tree_)):
        assert {name for name in dir(other) if name[0] != "_"} <= set(dir(own))
    for method in ("fit", "predict", "apply", "decision_path", "score"):
        arguments = [list(inspect.signature(getattr(m, method)).parameters) for m in (ours, peer)]
        assert arguments[0] == arguments[1]


def assert_works_alike(wrap, method, y=LABELS):
    kinds = (cart.DecisionTreeClassifier, sklearn_tree.DecisionTreeClassifier)
    ours, peer = (getattr(wrap(kind(**LIMITS)).fit(X, y), method)(X) for kind in kinds)
    np.testing.assert_allclose(ours, peer, atol=1e-9)


def test_in_a_pipeline():
    assert_works_alike(lambda tree: pipeline.make_pipeline(StandardScaler(), tree), "predict_proba")


def test_in_a_grid_search_with_worker_processes():
    grid = {"max_depth": [1, 2, 3]}
    assert_works_alike(lambda tree: model_selection.GridSearchCV(tree, grid, n_jobs=2), "predict")


def test_in_calibration():
    assert_works_alike(calibration.CalibratedClassifierCV, "predict_proba")


@pytest.mark.parametrize("kind", [ensemble.BaggingClassifier, ensemble.AdaBoostClassifier])
def test_in_ensembles(kind):
    assert_works_alike(lambda tree: kind(tree, n_estimators=5, random_state=0), "predict_proba")


def test_in_permutation_importance_and_partial_dependence():
    ours, peer = (m.DecisionTreeRegressor(**LIMITS).fit(X, NUMBERS) for m in (cart, sklearn_tree))
    np.testing.assert_allclose(
        *(
            inspection.permutation_importance(m, X, NUMBERS, random_state=0).importances
            for m in (ours, peer)
        )
    )
    np.testing.assert_allclose(
        *(inspection.partial_dependence(m, X, [1], method="brute").average for m in (ours, peer))
    )
    results = np.zeros((2, 20))
    for model, out in zip((ours, peer), results, strict=True):
        model.tree_.compute_partial_dependence(X[:20, :1].copy(), np.array([1], np.intp), out)
    np.testing.assert_allclose(*results)


@pytest.mark.parametrize(
    ("name", "y", "options"),
    [
        ("DecisionTreeRegressor", np.c_[NUMBERS, X[:, 3]], {}),
        ("DecisionTreeRegressor", np.c_[NUMBERS, X[:, 3]], {"criterion": "absolute_error"}),
        ("DecisionTreeRegressor", NUMBERS, {"monotonic_cst": [1, 1, 0, 0]}),
        ("DecisionTreeRegressor", NUMBERS, {"ccp_alpha": 0.1}),
        ("DecisionTreeClassifier", LABELS, {"monotonic_cst": [1, -1, 0, 0]}),
        (
            "DecisionTreeClassifier",
            np.c_[LABELS, X[:, 2].round()],
            {"class_weight": [{0: 2, 1: 1}, {}]},
        ),
    ],
)
def test_options_give_scikit_learns_tree(name, y, options):
    ours, peer = (
        getattr(m, name)(**LIMITS, **options).fit(X, y, WEIGHTS) for m in (cart, sklearn_tree)
    )
    for array in ("threshold", "value", "impurity"):
        np.testing.assert_allclose(
            getattr(ours.tree_, array), getattr(peer.tree_, array), atol=1e-9
        )
    np.testing.assert_allclose(ours.predict(X), peer.predict(X))


def test_metadata_is_routed_to_fit_and_score():
    def scores(kind):
        model = (
            kind(**LIMITS).set_fit_request(sample_weight="w").set_score_request(sample_weight=False)
        )
        return model_selection.cross_val_score(model, X, NUMBERS, params={"w": WEIGHTS})

    with sklearn.config_context(enable_metadata_routing=True):
        np.testing.assert_allclose(
            scores(cart.DecisionTreeRegressor), scores(sklearn_tree.DecisionTreeRegressor)
        )


def test_errors_are_scikit_learns_too_and_survive_pickling():
    with pytest.raises(exceptions.NotFittedError) as caught:
        cart.DecisionTreeClassifier().predict(X)
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), cart.NotFittedError)


@pytest.mark.parametrize("name", ["export_text", "export_graphviz", "plot_tree"])
def test_an_export_takes_scikit_learns_arguments(name):
    ours, theirs = (
        inspect.signature(getattr(own, name)).parameters for own in (cart, sklearn_tree)
    )
    described = [[(p.name, p.kind, p.default) for p in own.values()] for own in (ours, theirs)]
    assert described[0] == described[1]


def test_weights_are_routed_unasked_just_where_scikit_learn_routes_them():
    def is_routed(module):
        model, weights = module.DecisionTreeClassifier(), {"sample_weight": WEIGHTS}
        try:
            model_selection.cross_val_score(model, X, LABELS, params=weights, error_score="raise")
        except exceptions.UnsetMetadataPassedError:
            return False
        return True

    with sklearn.config_context(enable_metadata_routing=True):
        assert is_routed(cart) == is_routed(sklearn_tree)

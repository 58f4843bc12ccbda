"""Tools that cache by hash tell models apart by their trees as well as their parameters."""

import joblib
import numpy as np
import pytest

import cart

dask = pytest.importorskip("dask")

X = np.arange(8.0)[:, None]
Y = np.arange(8.0)


@pytest.mark.parametrize(
    "hash_of",
    [joblib.hash, dask.base.tokenize, lambda model: dask.base.tokenize(model.predict)],
    ids=["joblib", "dask", "bound method"],
)
@pytest.mark.parametrize("cls", [cart.DecisionTreeClassifier, cart.DecisionTreeRegressorCV])
def test_the_hash_follows_the_tree_and_the_parameters(cls, hash_of):
    model = cls()
    hashes = [hash_of(model), hash_of(model.fit(X, Y))]
    model.predict(X)
    assert hash_of(model) == hashes[1]
    hashes += [hash_of(model.prune(n_leaves=1)), hash_of(model.fit(X, -Y))]
    hashes.append(hash_of(model.set_params(max_depth=9)))
    assert len(set(hashes)) == 5


def test_models_pass_through_dask_whole():
    models = {sign: cart.DecisionTreeRegressor().fit(X, sign * Y) for sign in (1, -1)}
    predict = dask.delayed(lambda model: model.predict(X), pure=True)
    computed, predictions = dask.compute(models, {s: predict(m) for s, m in models.items()})
    for sign in models:
        np.testing.assert_array_equal(computed[sign].predict(X), sign * Y)
        np.testing.assert_array_equal(predictions[sign], sign * Y)


def test_joblibs_cache_tells_models_apart(tmp_path):
    predict = joblib.Memory(tmp_path, verbose=0).cache(cart.DecisionTreeRegressor.predict)
    for sign in (1, -1):
        model = cart.DecisionTreeRegressor().fit(X, sign * Y)
        np.testing.assert_array_equal(predict(model, X), sign * Y)

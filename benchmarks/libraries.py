"""One tree from raw input in each library, behind one signature.

A fitter takes (X, y, weights, case, threads) and returns an object with `predict`, which gives
class labels, or numbers when the case has no classes. It has scikit-learn's other methods where
the library has an equivalent.
"""

import math
from functools import partial
from importlib.util import find_spec
from types import SimpleNamespace

import narwhals as nw
import numpy as np
from scipy.sparse import csr_matrix


def _estimator(module, case, **parameters):
    kind = module.DecisionTreeClassifier if case.classes else module.DecisionTreeRegressor
    limits = {"max_depth": case.depth, "max_leaf_nodes": case.leaves}
    return kind(random_state=0, **limits | case.options, **parameters)


def _columns_of(X, *dtypes):
    frame = nw.from_native(X, pass_through=True)
    schema = frame.schema if isinstance(frame, nw.DataFrame) else {}
    return [name for name, dtype in schema.items() if dtype in dtypes]


def _as_categories(X):
    """Text as pandas categories, which is how the peers want it."""
    if not (names := _columns_of(X, nw.String)):
        return X
    return nw.from_native(X).with_columns(nw.col(names).cast(nw.Categorical)).to_pandas()


def _booster(score, leaves, case, X):
    prepare = _as_categories if _columns_of(X, nw.String) else lambda X: X
    return SimpleNamespace(
        predict=lambda X: score(prepare(X)) > 0.5 if case.classes else score(prepare(X)),
        predict_proba=lambda X: score(prepare(X)),
        apply=leaves,
    )


def fit_cart(X, y, weights, case, threads):
    import cart

    return _estimator(cart, case, n_jobs=threads).fit(X, y, weights)


def fit_sklearn(X, y, weights, case, threads):
    from sklearn import tree

    if not _columns_of(X, nw.String, nw.Categorical):
        return _estimator(tree, case).fit(X, y, weights)
    # scikit-learn takes at most 255 categories, so a column with more is passed as its codes.
    X = _as_categories(X)
    too_many = [name for name in X.select_dtypes("category") if len(X[name].cat.categories) > 255]

    def with_codes(X):
        return X.assign(**{name: X[name].cat.codes for name in too_many})

    model = _estimator(tree, case, categorical_features="from_dtype").fit(with_codes(X), y, weights)
    return SimpleNamespace(predict=lambda X: model.predict(with_codes(_as_categories(X))))


def fit_ydf(X, y, weights, case, threads):
    import ydf

    def as_columns(X):
        if isinstance(X, np.ndarray):
            return {f"x{j}": X[:, j] for j in range(X.shape[1])}
        return {series.name: series.to_numpy() for series in nw.from_native(X).iter_columns()}

    weighting = {} if weights is None else {"weights": weights}
    model = ydf.CartLearner(
        label="y",
        weights=None if weights is None else "weights",
        task=ydf.Task.CLASSIFICATION if case.classes else ydf.Task.REGRESSION,
        max_depth=-1 if case.depth is None else case.depth + 1,  # YDF counts the root.
        min_examples=1,
        validation_ratio=0.0,
        num_threads=threads,
    ).train({**as_columns(X), "y": np.asarray(y), **weighting}, verbose=0)
    predict = model.predict_class if case.classes else model.predict
    return SimpleNamespace(
        predict=lambda X: predict(as_columns(X)).astype(int if case.classes else float),
        predict_proba=lambda X: model.predict(as_columns(X)),
    )


def fit_lightgbm(X, y, weights, case, threads):
    import lightgbm

    parameters = {
        "objective": "regression",
        "learning_rate": 1.0,
        "max_depth": case.depth or -1,
        "num_leaves": case.leaves or 2**case.depth,
        "min_data_in_leaf": 1,
        "num_threads": threads,
        "verbose": -1,
    }
    data = lightgbm.Dataset(_as_categories(X), y, weight=weights)
    booster = lightgbm.train(parameters, data, num_boost_round=1)
    return _booster(booster.predict, lambda X: booster.predict(X, pred_leaf=True), case, X)


def fit_xgboost(X, y, weights, case, threads):
    import xgboost

    parameters = {"eta": 1.0, "lambda": 0.0, "max_depth": case.depth or 0, "nthread": threads}
    if case.leaves:
        parameters |= {"max_leaves": case.leaves, "grow_policy": "lossguide"}
    data = xgboost.QuantileDMatrix(
        _as_categories(X), y, weight=weights, nthread=threads, enable_categorical=True
    )
    booster = xgboost.train(parameters, data, num_boost_round=1)

    def leaves(X):
        return booster.predict(xgboost.DMatrix(X), pred_leaf=True)

    def scores(X):
        return booster.inplace_predict(csr_matrix(X) if hasattr(X, "nnz") else X)

    return _booster(scores, leaves, case, X)


def fit_onedal(X, y, weights, case, threads):
    from sklearnex import ensemble

    kind = ensemble.RandomForestClassifier if case.classes else ensemble.RandomForestRegressor
    forest = kind(
        n_estimators=1,
        max_features=None,
        bootstrap=False,
        max_depth=case.depth,
        max_leaf_nodes=case.leaves,
        n_jobs=threads,
        random_state=0,
    ).fit(X, y, weights)
    return SimpleNamespace(
        predict=forest.predict, predict_proba=getattr(forest, "predict_proba", None)
    )


FITTERS = {
    "cart": fit_cart,
    "scikit-learn": fit_sklearn,
    "YDF": fit_ydf,
    "LightGBM": fit_lightgbm,
    "XGBoost": fit_xgboost,
    "oneDAL": fit_onedal,
}
MODULES = {
    "cart": "cart",
    "scikit-learn": "sklearn.tree",
    "YDF": "ydf",
    "LightGBM": "lightgbm",
    "XGBoost": "xgboost",
    "oneDAL": "sklearnex",
}
# YDF has no build for Python 3.15, and oneDAL none for Arm.
PEERS = [name for name in FITTERS if name != "cart" and find_spec(MODULES[name].split(".")[0])]


def first_rows(X, count):
    return X[:count] if count < X.shape[0] else X


def fitter(library, case, X, y, threads, rows=math.inf):
    """A call that fits the library on the first `rows` rows."""
    X, y = first_rows(X, rows), first_rows(y, rows)
    weights = case.make_weights and case.make_weights(len(y))
    return partial(FITTERS[library], X, y, weights, case, threads)


def can_fit(library, case, X):
    if case.options:
        return library == "scikit-learn" and case.baseline is None
    if library in ("LightGBM", "XGBoost"):
        # One round of squared-error boosting is a tree only for one target and a bounded size.
        return case.classes <= 2 and (case.depth or case.leaves) is not None
    if hasattr(X, "nnz"):
        return library == "scikit-learn"
    return library != "oneDAL" or not _columns_of(X, nw.String, nw.Categorical)


def training_loss(predictions, y, classes):
    y = np.asarray(y)
    return np.mean(predictions != y) if classes else np.mean((predictions - y) ** 2)

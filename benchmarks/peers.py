"""One tree from raw arrays in each library, behind one signature.

A fitter takes (X, y, classes, depth, threads) and returns a function from X to predictions:
class labels, or numbers when `classes` is 0.
"""

import numpy as np


def _estimator(module, classes, **parameters):
    kind = module.DecisionTreeClassifier if classes else module.DecisionTreeRegressor
    return kind(**parameters)


def _labels_from_scores(predict, classes):
    return (lambda X: (predict(X) > 0.5).astype(int)) if classes else predict


def fit_cart(X, y, classes, depth, threads):
    import cart

    return _estimator(cart, classes, max_depth=depth, n_jobs=threads).fit(X, y).predict


def fit_sklearn(X, y, classes, depth, threads):
    from sklearn import tree

    return _estimator(tree, classes, max_depth=depth, random_state=0).fit(X, y).predict


def fit_ydf(X, y, classes, depth, threads):
    import ydf

    def as_columns(X):
        return {f"x{j}": X[:, j] for j in range(X.shape[1])}

    model = ydf.CartLearner(
        label="y",
        task=ydf.Task.CLASSIFICATION if classes else ydf.Task.REGRESSION,
        max_depth=-1 if depth is None else depth + 1,  # YDF counts the root as depth 1.
        min_examples=1,
        validation_ratio=0.0,
        num_threads=threads,
    ).train({**as_columns(X), "y": y}, verbose=0)
    if classes:
        return lambda X: model.predict_class(as_columns(X)).astype(int)
    return lambda X: model.predict(as_columns(X))


def fit_lightgbm(X, y, classes, depth, threads):
    import lightgbm

    parameters = {
        "objective": "regression",
        "learning_rate": 1.0,
        "max_depth": depth,
        "num_leaves": 2**depth,
        "min_data_in_leaf": 1,
        "num_threads": threads,
        "verbose": -1,
    }
    booster = lightgbm.train(parameters, lightgbm.Dataset(X, y), num_boost_round=1)
    return _labels_from_scores(booster.predict, classes)


def fit_xgboost(X, y, classes, depth, threads):
    import xgboost

    parameters = {"eta": 1.0, "lambda": 0.0, "max_depth": depth, "nthread": threads}
    data = xgboost.QuantileDMatrix(X, y, nthread=threads)
    booster = xgboost.train(parameters, data, num_boost_round=1)
    return _labels_from_scores(booster.inplace_predict, classes)


def fit_onedal(X, y, classes, depth, threads):
    from sklearnex import ensemble

    kind = ensemble.RandomForestClassifier if classes else ensemble.RandomForestRegressor
    forest = kind(
        n_estimators=1,
        max_features=None,
        bootstrap=False,
        max_depth=depth,
        n_jobs=threads,
        random_state=0,
    )
    return forest.fit(X, y).predict


FITTERS = {
    "cart": fit_cart,
    "scikit-learn": fit_sklearn,
    "YDF": fit_ydf,
    "LightGBM": fit_lightgbm,
    "XGBoost": fit_xgboost,
    "oneDAL": fit_onedal,
}


def can_fit(library, case, X):
    """One round of squared-error boosting is a tree only for one target and a bounded depth."""
    return library not in ("LightGBM", "XGBoost") or (case.classes <= 2 and case.depth is not None)


def training_loss(predictions, y, classes):
    return np.mean(predictions != y) if classes else np.mean((predictions - y) ** 2)

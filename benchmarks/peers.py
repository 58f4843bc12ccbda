"""One tree from raw input in each library, behind one signature.

A fitter takes (X, y, case, threads) and returns a function from X to predictions: class labels,
or numbers when the case has no classes.
"""

import numpy as np


def _estimator(module, case, **parameters):
    kind = module.DecisionTreeClassifier if case.classes else module.DecisionTreeRegressor
    return kind(max_depth=case.depth, random_state=0, **case.options, **parameters)


def _is_frame(X):
    return hasattr(X, "columns")


def _labels_from_scores(predict, classes):
    return (lambda X: (predict(X) > 0.5).astype(int)) if classes else predict


def fit_cart(X, y, case, threads):
    import cart

    return _estimator(cart, case, n_jobs=threads).fit(X, y).predict


def fit_sklearn(X, y, case, threads):
    from sklearn import tree

    if not _is_frame(X):
        return _estimator(tree, case).fit(X, y).predict
    # It takes at most 255 levels, so a wider column goes in as its codes.
    wide = [name for name in X.select_dtypes("category") if len(X[name].cat.categories) > 255]

    def narrowed(X):
        return X.assign(**{name: X[name].cat.codes for name in wide})

    model = _estimator(tree, case, categorical_features="from_dtype").fit(narrowed(X), y)
    return lambda X: model.predict(narrowed(X))


def fit_ydf(X, y, case, threads):
    import ydf

    def as_columns(X):
        if _is_frame(X):
            return {name: X[name].to_numpy() for name in X}
        return {f"x{j}": X[:, j] for j in range(X.shape[1])}

    model = ydf.CartLearner(
        label="y",
        task=ydf.Task.CLASSIFICATION if case.classes else ydf.Task.REGRESSION,
        max_depth=-1
        if case.depth is None
        else case.depth + 1,  # YDF counts the root as case.depth 1.
        min_examples=1,
        validation_ratio=0.0,
        num_threads=threads,
    ).train({**as_columns(X), "y": np.asarray(y)}, verbose=0)
    if case.classes:
        return lambda X: model.predict_class(as_columns(X)).astype(int)
    return lambda X: model.predict(as_columns(X))


def fit_lightgbm(X, y, case, threads):
    import lightgbm

    parameters = {
        "objective": "regression",
        "learning_rate": 1.0,
        "max_depth": case.depth,
        "num_leaves": 2**case.depth,
        "min_data_in_leaf": 1,
        "num_threads": threads,
        "verbose": -1,
    }
    booster = lightgbm.train(parameters, lightgbm.Dataset(X, y), num_boost_round=1)
    return _labels_from_scores(booster.predict, case.classes)


def fit_xgboost(X, y, case, threads):
    import xgboost

    parameters = {"eta": 1.0, "lambda": 0.0, "max_depth": case.depth, "nthread": threads}
    data = xgboost.QuantileDMatrix(X, y, nthread=threads, enable_categorical=True)
    booster = xgboost.train(parameters, data, num_boost_round=1)
    return _labels_from_scores(booster.inplace_predict, case.classes)


def fit_onedal(X, y, case, threads):
    from sklearnex import ensemble

    kind = ensemble.RandomForestClassifier if case.classes else ensemble.RandomForestRegressor
    forest = kind(
        n_estimators=1,
        max_features=None,
        bootstrap=False,
        max_depth=case.depth,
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
    if case.options or hasattr(X, "nnz"):
        return library == "scikit-learn" and case.rival is None
    if library in ("LightGBM", "XGBoost"):
        # One round of squared-error boosting is a tree only for one target and a bounded depth.
        return case.classes <= 2 and case.depth is not None
    return library != "oneDAL" or not _is_frame(X)


def training_loss(predictions, y, classes):
    y = np.asarray(y)
    return np.mean(predictions != y) if classes else np.mean((predictions - y) ** 2)

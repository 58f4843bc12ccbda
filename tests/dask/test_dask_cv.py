"""Cross-validation on Dask collections."""

import threading

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask_cases import FRAME, LABELS, NUMBERS, ROWS, N, distributed_above, lazy_frame
from helpers import assert_same_tree
from sklearn import model_selection

import cart

TABLE = dd.from_pandas(ROWS.assign(word=ROWS["y"].map({True: "yes", False: "no"})), 3)


class Splitter:
    def __init__(self, look):
        self.look = look

    def split(self, X, y, groups=None):
        self.seen = self.look(X, y, groups)
        yield np.arange(100), np.arange(100, len(X))


def assert_same_choice(expected, model):
    assert_same_tree(expected, model)
    for name, values in expected.cv_results_.items():
        np.testing.assert_allclose(model.cv_results_[name], values, 1e-9)


@pytest.mark.parametrize(
    ("kind", "y", "options"),
    [
        (cart.DecisionTreeClassifierCV, LABELS, {"cv": 3, "priors": [0.2, 0.1, 0.7]}),
        (cart.DecisionTreeRegressorCV, NUMBERS, {"cv": model_selection.TimeSeriesSplit(2)}),
    ],
)
def test_cross_validation_picks_the_local_tree(kind, y, options):
    with distributed_above(N * 4):
        model = kind(max_depth=5, **options).fit(*lazy_frame(y, 4))
    assert_same_choice(kind(max_depth=5, **options).fit(FRAME, y), model)


@pytest.mark.parametrize("is_array", [False, True])
@pytest.mark.parametrize(
    "cv",
    [
        model_selection.KFold(2, shuffle=True, random_state=0),
        model_selection.StratifiedKFold(2),
        model_selection.RepeatedStratifiedKFold(n_splits=2, n_repeats=1, random_state=0),
        model_selection.StratifiedShuffleSplit(1, random_state=0),
        model_selection.PredefinedSplit(ROWS["key"] % 2),
        model_selection.GroupKFold(2),
        model_selection.StratifiedGroupKFold(2),
        model_selection.GroupShuffleSplit(1, random_state=0),
        [(np.arange(200), np.arange(200, 300))],
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_splitters_that_do_not_read_X_give_the_local_folds(cv, is_array):
    def fit(rows):
        X = rows[["b", "c"]].values if is_array else rows[["b", "c"]]
        groups = rows["key"] if "Group" in type(cv).__name__ else None
        return cart.DecisionTreeClassifierCV(cv=cv, max_depth=2).fit(X, rows["word"], None, groups)

    assert_same_choice(fit(TABLE.compute()), fit(TABLE))


@pytest.mark.usefixtures("_each_scheduler")
def test_a_splitter_gets_the_real_y_and_groups_on_the_callers_thread():
    cv = Splitter(lambda X, y, groups: (threading.current_thread(), X.shape, y, groups))
    model = cart.DecisionTreeClassifierCV(cv=cv)
    model.fit(TABLE[["a", "b"]], TABLE["word"], groups=TABLE["key"].values)
    thread, shape, y, groups = cv.seen
    assert (thread, shape) == (threading.current_thread(), (300, 2))
    pd.testing.assert_series_equal(y, TABLE["word"].compute())
    np.testing.assert_array_equal(groups, ROWS["key"])


@pytest.mark.parametrize(
    ("X", "read"),
    [
        (TABLE[["a"]], lambda X: X["a"]),
        (TABLE[["a"]], lambda X: X.a),
        (TABLE[["a"]], lambda X: X.index),
        (TABLE[["a"]], lambda X: getattr(X, "columns", None)),
        (TABLE[["a"]], pd.DataFrame),
        (da.zeros((300, 1)), lambda X: X[:, 0]),
        (da.zeros((300, 1)), lambda X: X.sum(axis=1)),
        (da.zeros((300, 1)), np.asarray),
        (da.zeros((300, 1)), list),
    ],
)
def test_a_splitter_that_reads_X_is_refused(X, read):
    model = cart.DecisionTreeClassifierCV(cv=Splitter(lambda X, *_: read(X)))
    with pytest.raises(TypeError, match=r"cv reads X.*groups"):
        model.fit(X, ROWS["y"].to_numpy())

"""Predictions for Dask collections."""

import copy
import sys
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import dask.array as da
import numpy as np

from cart._dask import alignment
from cart._dask.cluster import map_tasks, share, unwrap


def predict_lazily(model: Any, method: str, X: Any) -> Any:
    """Return a Dask array for an array, and a Dask Series or DataFrame for a DataFrame."""
    shared, example = _prepare(model, method, X)
    if isinstance(X, da.Array):
        axes, new_axes = ("i", {}) if example.ndim == 1 else ("ik", {"k": example.shape[1]})
        inputs = alignment.whole_rows(X), "ij"[: X.ndim], shared, None, method, None
        result = da.blockwise(_predict, axes, *inputs, new_axes=new_axes, meta=example)
    else:
        # Dask's optimizer assumes that a step needs only the columns that it returns. Unless this
        # one claims X's columns, it can get a shuffle of its own, and so another order of rows.
        result = X.map_partitions(_with_index, shared, method, meta=X._meta, enforce_metadata=False)

    def select(first: int, end: int | None, labels: Any) -> Any:
        if isinstance(X, da.Array):
            return result[..., first:end]
        meta = _to_pandas((example, None), first, end, labels).iloc[:0].set_axis(X._meta.index)
        return result.map_partitions(_to_pandas, first, end, labels, meta=meta)

    if not method.endswith("_proba"):
        return select(0, None, getattr(model, "output_names_", None))
    if model.n_outputs_ == 1:
        return select(0, None, model.classes_)
    ranges = pairwise(accumulate(model.n_classes_, initial=0))
    return [select(*span, classes) for span, classes in zip(ranges, model.classes_, strict=True)]


def call_aligned(model: Any, method: str, X: Any, others: Sequence[Any]) -> tuple[Any, ...]:
    """Return the method's result for X, and y and the weights for the same rows, in memory."""
    shared, _ = _prepare(model, method, X)
    tasks = map_tasks(_with_index, alignment.to_partitions(X), shared, method)
    results, others = alignment.compute_together(X, others, tasks)
    predictions, indexes = zip(*results, strict=True)
    if not isinstance(X, da.Array):
        labels = alignment.concatenate([index.to_series() for index in indexes])
        alignment.check_index_order([alignment.index_differences(labels, *others)])
    return alignment.concatenate(predictions), *others


def _prepare(model: Any, method: str, X: Any) -> tuple[Any, Any]:
    """Return a task that holds the model, and one row with the type and shape of its results."""
    # Predicting no rows reports a wrong column now, rather than in a task.
    no_rows = np.empty((0, *X.shape[1:]), X.dtype) if isinstance(X, da.Array) else X._meta
    empty = _predict(no_rows, model, method)
    example = np.zeros((1, *empty.shape[1:]), empty.dtype)
    if example.dtype == object:  # pandas infers the type of such labels from their values.
        example[0] = model.classes_[0] if empty.ndim == 1 else [own[0] for own in model.classes_]
    # Dask has its own threads.
    return share(copy.copy(model).set_params(n_jobs=model.n_jobs or 1)), example


def _predict(X: Any, model: Any, method: str) -> Any:
    X = X[0] if isinstance(X, list) else X  # `blockwise` gives a list of one block.
    result = getattr(unwrap(model), method)(unwrap(X))
    return np.hstack(result) if isinstance(result, list) else result


def _with_index(X: Any, model: Any, method: str) -> tuple[Any, Any]:
    return _predict(X, model, method), getattr(X, "index", None)


def _to_pandas(result: tuple[Any, Any], first: int, end: int | None, labels: Any) -> Any:
    (values, index), pandas = result, sys.modules["pandas"]
    if values.ndim == 1:
        return pandas.Series(values, index)
    return pandas.DataFrame(values[:, first:end], index, labels)
